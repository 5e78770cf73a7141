"""Users' own feature models, faults, nodes and rules, which scenario files refer to by name.

A scenario file never imports code: it can only name what a program has registered, or what an
installed package offers in the entry point group ``fusion_sim.<kind>``.
"""

from collections.abc import Callable
from importlib.metadata import entry_points
from inspect import signature
from typing import Any, Literal, get_args

from fusion_sim.errors import InputError

Kind = Literal["feature_model", "fault", "node", "rule"]

_registered: dict[str, dict[str, Callable[..., Any]]] = {kind: {} for kind in get_args(Kind)}


def register(kind: Kind, name: str, extension: Callable[..., Any]) -> None:
    """Make `extension` available to scenarios under `name`. Built-in names keep their meaning."""
    if kind not in _registered:
        raise ValueError(f"unknown kind of extension {kind!r}; expected one of {get_args(Kind)}")
    _registered[kind][name] = extension


def names(kind: Kind) -> list[str]:
    """The names of all extensions of one kind, without loading any."""
    return sorted({*_registered[kind], *entry_points(group=f"fusion_sim.{kind}").names})


def load(kind: Kind, name: str) -> Callable[..., Any]:
    """The extension called `name`."""
    if name in _registered[kind]:
        return _registered[kind][name]
    try:
        extension: Callable[..., Any] = entry_points(group=f"fusion_sim.{kind}")[name].load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"the installed {kind} {name!r} cannot be loaded: {error}") from error
    return extension


def require_parameters(
    title: str, extension: Callable[..., Any], positional: int, parameters: dict[str, Any]
) -> None:
    """Refuse `parameters` that the extension would not take after its positional arguments."""
    try:
        signature(extension).bind(*[None] * positional, **parameters)
    except TypeError as error:
        raise InputError(f"{title}: wrong parameters: {error}") from None
