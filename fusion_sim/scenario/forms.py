"""The forms in which each value of a scenario can be written, as its JSON Schema has them."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor_kinds import kind_of
from fusion_sim.scenario.simulated_sensors import feature_section
from fusion_sim.scenario.target import is_by_class

Form = dict[str, Any]  # a JSON Schema
_BOUNDS = {
    "exclusiveMinimum": "above",
    "minimum": "at least",
    "exclusiveMaximum": "below",
    "maximum": "at most",
}


@cache
def scenario_form() -> Form:
    """The schema of a scenario without shorthands."""
    return Scenario.model_json_schema()


def options(form: Form, value: Any = None) -> list[Form]:
    """The alternatives but null. A map that is given decides among those that it could be."""
    if "$ref" in form:
        return [scenario_form()["$defs"][form["$ref"].rpartition("/")[2]]]
    if not (union := form.get("anyOf") or form.get("oneOf")):
        return [] if form.get("type") == "null" else [form]
    found = [option for member in union for option in options(member)]
    if is_by_class(value) and (maps := [o for o in found if o.get("additionalProperties")]):
        return maps
    chosen = isinstance(value, dict) and feature_section(value)
    return [option for option in found if option.get("title") == chosen] or found


def keys(form: Form, value: Any = None) -> dict[str, Form]:
    """The keys that a section may have. A sensor has every kind's, since its kind can be set."""
    own_kind = kind_of(value).__name__
    own_last = sorted(options(form, value), key=lambda option: option.get("title") == own_kind)
    return {key: part for option in own_last for key, part in option.get("properties", {}).items()}


def part_of(form: Form, value: Any, part: str | int) -> Form:
    """The form of one key or item of a value. It is empty where anything goes."""
    if isinstance(part, str) and part in (known := keys(form, value)):
        return known[part]
    holds = "items" if isinstance(part, int) else "additionalProperties"
    found = (option.get(holds) or option.get("prefixItems", [0])[0] for option in options(form))
    return next((inner for inner in found if isinstance(inner, dict)), {})


def describe(form: Form, call: Callable[[str], str] = lambda _: "a map of keys") -> str:
    """What is expected, in words. `call` gives those for a section.

    >>> describe({"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 9}})
    'a list of whole numbers of at least 0 and at most 9'
    """
    return ", or ".join(dict.fromkeys(_words(option, call) for option in options(form)))


def _words(form: Form, call: Callable[[str], str]) -> str:
    match form:
        case {"properties": _}:
            return call(form["title"])
        case {"enum": _} | {"const": _}:
            return " or ".join(map(repr, form.get("enum") or [form["const"]]))
        case {"prefixItems": _}:
            return "a pair of numbers [x, y]"
        case {"type": "array" | "object" as kind}:
            item = describe(part_of(form, None, 0 if kind == "array" else ""), call)
            items = re.sub(r"(^|, or )(?:a|any) (whole number|\w+)", r"\1\2s", item)
            return f"a list of {items}" if kind == "array" else f"a map from names to {items}"
        case {"type": "integer" | "number" as kind}:
            noun = "a number" if kind == "number" else "a whole number"
            bounds = [f"{words} {form[name]:g}" for name, words in _BOUNDS.items() if name in form]
            return f"{noun} {' and '.join(bounds)}".strip().replace("number at", "number of at")
        case {"type": "string"}:
            return "a path" if "format" in form else "a name" if "minLength" in form else "text"
    return "true or false" if form.get("type") == "boolean" else "any value"
