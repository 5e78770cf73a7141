"""Whether what a file holds is of the kind that its class declares."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

_NEVER_NEGATIVE = {"scale", "novelty", "persistence", "unit", "half_life", "window"}


def require_meaningful(parts: Mapping[str, Any]) -> None:
    """Refuse parts that would fail only later, on some looks or in some uses."""
    for name in _NEVER_NEGATIVE & parts.keys():
        if isinstance(parts[name], int | float) and parts[name] < 0:
            raise ValueError(f"{name} cannot be negative")
    if not _fits(parts.get("names", ()), tuple[str, ...]):
        raise ValueError("names must be a list of texts")


def require_declared(cls: type, values: Mapping[str, Any]) -> None:
    """Refuse values for a dataclass's fields that are not of their types."""
    for name, value in values.items():
        if not _fits(value, _declared(cls).get(name, Any)):
            raise ValueError(f"{cls.__name__}.{name} cannot be {value!r:.40}")


def require_in_range(parts: Mapping[str, Any]) -> None:
    """Refuse a fitted object's parts that are out of range. Compiled code trusts its labels."""
    for name in {"labels", "columns"} & parts.keys():
        numbers = parts[name]
        if (
            not isinstance(numbers, np.ndarray)
            or numbers.dtype.kind not in "iu"
            or numbers.ndim != 1
        ):
            raise ValueError(f"a classifier's {name} must be a list of whole numbers")
        if (numbers < 0).any():
            raise ValueError(f"a classifier's {name} cannot be negative")
    if not 0 <= parts.get("sufficiency", 0) <= 1:
        raise ValueError("a correction's sufficiency must be a share")
    if "labels" in parts:
        rows = len(parts["points"].library)
        classes = len(parts["classes"]) if "classes" in parts else rows
        if len(parts["labels"]) != rows or parts["labels"].max() >= classes:
            raise ValueError("a library's labels do not fit it")
        if "kernel" in parts and np.shape(parts["kernel"].gamma) != (classes,):
            raise ValueError("a kernel needs one gamma for each class")


@cache
def _declared(cls: type) -> dict[str, Any]:
    return get_type_hints(cls) if is_dataclass(cls) else {}


def _fits(value: Any, kind: Any) -> bool:
    """Lists come back as tuples, and whole numbers may stand for floats."""
    kind = getattr(kind, "__value__", kind) if get_origin(kind) is None else kind
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in arguments)
    if kind is float:
        return isinstance(value, int | float) and value == value
    if origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
        return isinstance(value, np.ndarray)
    if origin in (dict, Mapping):
        return isinstance(value, dict) and all(_fits(each, arguments[1]) for each in value.values())
    if origin in (tuple, list, Sequence):
        is_even = origin is not tuple or arguments[1:] == (...,)
        return isinstance(value, tuple) and (
            not is_even or all(_fits(each, arguments[0]) for each in value)
        )
    is_class = isinstance(origin, type) and origin not in (Any, object)
    return not is_class or getattr(origin, "_is_protocol", False) or isinstance(value, origin)
