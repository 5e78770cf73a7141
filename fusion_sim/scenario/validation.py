"""Validates a document, and words each of pydantic's errors for the line that it concerns."""

from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fusion_sim.core.problems import Key, listed, nearest, quoted, suggestion
from fusion_sim.scenario.document import Document
from fusion_sim.scenario.fields import PARTIAL
from fusion_sim.scenario.forms import Form, describe, keys, options, part_of, scenario_form
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor_kinds import KIND_WITH, KINDS, kind_keys

_NUMBER_HINTS = {
    ":": "times are plain seconds, such as 90",
    ",": "decimals take a point, and a list takes [brackets]",
    "%": "write 5% as 0.05",
}


def validate(document: Document) -> Scenario:
    """The scenario. Faulty keys are reported and left out, so that the rest can be checked."""
    try:
        return Scenario.model_validate(document.data)
    except ValidationError as failure:
        errors = failure.errors()
    found: dict[Key, str] = {}
    # Every member of a union objects. An error about the value says more than one about its type,
    # and one about a part more than one about the whole.
    for error in sorted(errors, key=lambda error: error["type"].endswith("_type")):
        key, message = _explain(error, document.data)
        found.setdefault(key, message)
    wholes = {key[:end] for key in found for end in range(len(key))}
    for key, message in found.items():
        if message and key not in wholes:
            document.report(key, message)
    return Scenario.model_validate(document.data, context=PARTIAL)


def _explain(error: ErrorDetails, value: Any) -> tuple[Key, str]:
    """The key as it was typed, without the steps for unions and shorthands, and what is wrong."""
    key: Key = ()
    form, valid, last = scenario_form(), {}, error["loc"][-1]
    holder: Any = None
    for part in error["loc"]:
        parts = range(len(value)) if isinstance(value, list) else value
        if isinstance(value, list | dict) and part in parts:
            key, valid = (*key, part), keys(form, value)
            holder = value
            form, value = part_of(form, value, part), value[part]  # type: ignore[index]
    match error["type"], error.get("ctx", {}):
        case "extra_forbidden", _ if _is_sensor(key[:-1]) and last in KIND_WITH:
            return key, _of_another_kind(str(last), kind_keys(holder))
        case "missing", _ if _is_sensor(error["loc"][:-2]) and last in KINDS:
            is_misspelt = isinstance(value, dict) and bool(kind_keys(value))
            return key[:2], "" if is_misspelt else f"expected one of {listed([*KINDS])}; found none"
        case "extra_forbidden", _:
            hint = suggestion(str(last), valid)
            if value is None and (str(last).isdigit() or ":" in str(last)):
                hint = "write decimals with a point, and a space after each key's colon"
            return key, f"unknown key {quoted(last)}; {hint}"
        case "missing", _ if isinstance(value, dict):
            valid = keys(form, value)
            misspelt = last in [nearest(name, valid) for name in value if name not in valid]
            expected = describe(part_of(form, value, last))
            return (*key, last), "" if misspelt else f"missing; expected {expected}"
        case "value_error", {"error": reason}:
            return key, str(reason)
        case "string_too_long", {"max_length": most}:
            return key, f"longer than the limit of {most} characters"
        case "too_long", {"field_type": "List", "max_length": most}:
            return key, f"{len(value):,} of them are more than the limit of {most:,}"
        case "too_short", {"field_type": "List"}:
            return key, "expected at least one item, found an empty list"
    return key, "; ".join([_mismatch(form, value), *_hints(form, value)])


def _is_sensor(key: Key) -> bool:
    return len(key) == 2 and key[0] == "sensors"


def _of_another_kind(key: str, named: list[str]) -> str:
    """What is wrong with a key that a sensor lacks, given the keys that name its kind."""
    if key in KINDS:
        return f"expected one of {listed([*KINDS])}; found {listed(named)}"
    owners = " or ".join(repr(name) for name, kind in KINDS.items() if key in kind.model_fields)
    sensor = f"with {named[0]!r}" if named else "of no kind"
    return f"has no effect for a sensor {sensor}; it is for one with {owners}"


def _mismatch(form: Form, value: Any) -> str:
    shape = (
        "array" if isinstance(value, list) else "object" if isinstance(value, dict) else "number"
    )
    fitting = [option for option in options(form) if option.get("type") == shape]
    found = {"array": "a list", "object": "a map"}.get(shape, quoted(value))
    expected = describe({"anyOf": fitting} if fitting else form)
    return f"expected {expected}, found {'nothing' if value is None else found}"


def _hints(form: Form, value: Any) -> list[str]:
    kinds = [option.get("type") for option in options(form)]
    choices = [str(choice) for option in options(form) for choice in option.get("enum", ())]
    if isinstance(value, dict) and any("items" in option for option in options(form)):
        return ["start each item with '- '"]
    if isinstance(value, str) and nearest(value, choices):
        return [suggestion(value, choices)]
    if isinstance(value, str) and value[:1].isdigit() and {"number", "array"} & {*kinds}:
        return [hint for mark, hint in _NUMBER_HINTS.items() if mark in value]
    return []
