"""The forms in which a value of the schema can be written, read off its annotation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter
from pydantic.fields import FieldInfo

from fusion_sim.scenario.fields import Section
from fusion_sim.scenario.schema import Data, Target
from fusion_sim.scenario.sensor import CustomFeatures, Fault, Gaussian, Mixture, Student
from fusion_sim.scenario.strategy import Node

# The key that a section's bare name stands for, as in `node: pooled_knn`.
SHORTHAND: dict[type, str] = {Node: "classifier", Fault: "kind", Target: "name", Data: "file"}
FEATURE_MODELS: dict[str, type[Section]] = {
    "gaussian": Gaussian,
    "student": Student,
    "mixture": Mixture,
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


@dataclass(frozen=True, eq=False)
class Form:
    """One alternative of a union."""

    kind: Any  # a section's class, dict, list, tuple, Literal, Any or the type of a scalar
    annotation: Any
    arguments: tuple[Any, ...]
    bounds: dict[str, Any]

    @cached_property
    def is_section(self) -> bool:
        return isinstance(self.kind, type) and issubclass(self.kind, Section)

    @cached_property
    def items(self) -> list["Form"]:
        """The forms of what a list, a tuple or a map holds."""
        return forms_of(self.arguments[-1])

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
        return TypeAdapter(self.annotation, config=config)

    def words(self, call: Callable[[type], str]) -> str:
        if self.is_section:
            return call(self.kind)
        if self.kind is Literal:
            return " or ".join(map(repr, self.arguments))
        if self.kind is tuple:
            return "a pair of numbers [x, y]"
        if self.kind is list:
            return f"a list of {_plural(describe(self.items, call))}"
        if self.kind is dict:
            return f"a map from names to {_plural(describe(self.items, call))}"
        if self.kind in (int, float):
            noun = "a whole number" if self.kind is int else "a number"
            bounds = [f"{_BOUNDS[b]} {self.bounds[b]:g}" for b in _BOUNDS if b in self.bounds]
            return f"{noun} {' and '.join(bounds)}".strip().replace("number at", "number of at")
        if self.kind is str:
            return "a name" if self.bounds else "text"
        return "a path" if self.kind is Path else "any value"


def forms_of(annotation: Any, constraints: tuple[Any, ...] = ()) -> list[Form]:
    """The alternatives that an annotation allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner = [c for note in arguments[1:] for c in getattr(note, "metadata", [note])]
        return forms_of(arguments[0], (*constraints, *inner))
    if origin in (Union, UnionType):
        return [form for option in arguments for form in forms_of(option, constraints)]
    names = (*_BOUNDS, "min_length")
    bounds = {name: getattr(c, name) for c in constraints for name in names if hasattr(c, name)}
    whole = Annotated[annotation, *constraints] if constraints else annotation
    return [Form(origin or annotation, whole, arguments, bounds)]


@cache
def keys_of(section: type[Section]) -> dict[str, tuple[str, FieldInfo, list[Form]]]:
    """By key as it is written: the attribute, its field and its forms."""
    return {
        field.alias or name: (name, field, forms_of(field.annotation, tuple(field.metadata)))
        for name, field in section.model_fields.items()
    }


def describe(forms: list[Form], call: Callable[[type], str] = lambda _: "a map of keys") -> str:
    """What is expected, in words. `call` gives those for a section.

    >>> describe(keys_of(Fault)["probability"][2])
    'a number of at least 0 and at most 1'
    """
    options = (form.words(call) for form in forms if form.kind is not NoneType)
    return ", or ".join(dict.fromkeys(options))


def _plural(words: str) -> str:
    return re.sub(r"(^|, or )(?:a|any) (whole number|\w+)", r"\1\2s", words)


def choose(forms: list[Form], value: Any) -> tuple[Form | None, Any]:
    """The form that a value is written in, and the value with any shorthand written out."""
    by_kind = {form.kind: form for form in forms}
    section = next((form for form in forms if form.is_section), None)
    if Any in by_kind:
        return by_kind[Any], value
    if isinstance(value, list):
        return by_kind.get(list) or by_kind.get(tuple), value
    if isinstance(value, dict):
        if CustomFeatures in by_kind:
            model = str(value.get("model") or ("mixture" if "modes" in value else "gaussian"))
            return by_kind[FEATURE_MODELS.get(model, CustomFeatures)], {**value, "model": model}
        return section or by_kind.get(dict), value
    for form in forms:
        if form.kind in (int, float, str, Path):
            return form, value
        if form.kind is Literal:
            for option in form.arguments:
                if str(option) == str(value):
                    return form, option
    if section and section.kind in SHORTHAND:
        return section, {SHORTHAND[section.kind]: value}
    if list in by_kind and choose(by_kind[list].items, value)[0]:
        return by_kind[list], [value]
    return None, value
