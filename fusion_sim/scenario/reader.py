"""From a document to sections, value by value, so that one mistake does not hide the next."""

import math
from types import NoneType
from typing import Any, Literal

from pydantic import ValidationError

from fusion_sim import extensions
from fusion_sim.scenario import limits
from fusion_sim.scenario.checking import REFUSED
from fusion_sim.scenario.document import Document, Unquoted
from fusion_sim.scenario.fields import Section, composed
from fusion_sim.scenario.forms import FEATURE_MODELS, Form, choose, describe, keys_of
from fusion_sim.scenario.problems import Key, quoted, suggestion, unknown
from fusion_sim.scenario.sensor import CustomFeatures
from fusion_sim.scenario.strategy import PRESETS, Strategy

_SECONDS = {"duration", "period", "phase", "jitter", "delay", "every", "length", "start", "end"}
_SECONDS |= {"time", "appears", "leaves", "grace", "half_life", "window"}


def read(document: Document, forms: list[Form], value: Any, key: Key = ()) -> Any:
    """A value as the schema has it. Each part that is wrong is reported, and becomes `REFUSED`."""
    if _is_null(value) and any(form.kind is NoneType for form in forms):
        return None
    form, value = choose(forms, value)
    if form is not None and form.kind is Any:
        return _read_free(document, value, key)
    if form is None or value is None:
        return _refuse(document, key, _mismatch(forms, value))
    if form.is_section:
        return _read_section(document, form.kind, value, key)
    if form.kind is dict:
        return {composed(n): read(document, form.items, v, (*key, n)) for n, v in value.items()}
    if form.kind not in (list, tuple):
        return _read_scalar(document, form, value, key)
    if form.kind is tuple and len(value) != len(form.arguments):
        return _refuse(document, key, f"expected {describe([form])}, found a list of {len(value)}")
    if len(value) < form.bounds.get("min_length", 0):
        return _refuse(document, key, "expected at least one item, found an empty list")
    return form.kind(read(document, form.items, v, (*key, i)) for i, v in enumerate(value))


def _read_section(document: Document, section: type[Section], given: Any, key: Key) -> Any:
    keys = keys_of(section)
    if section is CustomFeatures:
        models = [*FEATURE_MODELS, *extensions.names("feature_model")]
        if given["model"] not in models:
            return _refuse(document, (*key, "model"), unknown("model", given["model"], models))
    if section is Strategy:
        given = _with_name_and_preset(given)

    values, misspelt = {}, set()
    for written in given:
        if written not in keys and (key or not written.startswith("x-")):
            hint = suggestion(written, keys)
            misspelt |= {name for name in keys if hint == f"did you mean {name!r}?"}
            if given[written] is None and (written.isdigit() or ":" in written):
                hint = "write decimals with a point, and a space after each key's colon"
            document.report((*key, written), f"unknown key {quoted(written)}; {hint}")
    for written, (name, field, forms) in keys.items():
        # `faults:` with every item commented out means no faults, but a number may not be blank.
        is_container = forms[0].is_section or forms[0].kind in (list, dict)
        blank = is_container and not field.is_required() and _is_null(given.get(written))
        blank |= written == "description" and given.get(written) is None
        if written in given and not blank:
            values[name] = read(document, forms, given[written], (*key, written))
        elif written in misspelt:
            values[name] = REFUSED
        elif field.is_required():
            values[name] = _refuse(
                document, (*key, written), f"missing; expected {describe(forms)}"
            )
    return section.model_construct(**values)


def _with_name_and_preset(strategy: dict[str, Any]) -> dict[str, Any]:
    """`{name: pcr6}` starts from that preset, and `{preset: pcr6}` has that name."""
    if isinstance(name := strategy.get("name"), str) and name in PRESETS:
        return {"preset": name, **strategy}
    if isinstance(preset := strategy.get("preset"), str):
        return {"name": preset, **strategy}
    return strategy


def _read_scalar(document: Document, form: Form, value: Any, key: Key) -> Any:
    is_number = form.kind in (int, float)
    plain = str(value) if isinstance(value, str) else value
    if is_number and isinstance(value, str):
        plain = Unquoted(value.replace("−", "-")).guess()  # so that 1e3 is a whole number too
    try:
        result = REFUSED if isinstance(plain, bool) else form.adapter.validate_python(plain)
    except ValidationError:
        result = REFUSED
    if result is REFUSED:
        return _refuse(document, key, _mismatch([form], value))
    if form.kind is float and abs(result) > limits.MAGNITUDE:
        return _refuse(document, key, f"beyond the limit of {limits.MAGNITUDE:g} for a number")
    if form.kind is float and key[-1] in _SECONDS and result > limits.SECONDS:
        return _refuse(document, key, f"beyond the limit of {limits.SECONDS:g} seconds")
    if form.kind is str and form.bounds and len(result) > limits.NAME_LENGTH:
        return _refuse(document, key, f"longer than the limit of {limits.NAME_LENGTH} characters")
    return composed(result) if form.kind is str else result


def _read_free(document: Document, value: Any, key: Key) -> Any:
    """A value in `parameters`, where only its spelling tells its type."""
    if isinstance(value, dict):
        return {name: _read_free(document, v, (*key, name)) for name, v in value.items()}
    if isinstance(value, list):
        return [_read_free(document, v, (*key, i)) for i, v in enumerate(value)]
    if isinstance(value, Unquoted):
        value = value.guess()
    if isinstance(value, float) and math.isnan(value):
        return _refuse(document, key, "expected a number, found NaN")
    if not isinstance(value, str | int | float | None):
        found = type(value).__name__
        return _refuse(document, key, f"expected numbers, text, lists or maps, found a {found}")
    return value


def _is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Unquoted) and value.guess() is None)


def _mismatch(forms: list[Form], value: Any) -> str:
    shapes: dict[type, str] = {NoneType: "nothing", list: "a list", dict: "a map"}
    message = f"expected {describe(forms)}, found {shapes.get(type(value)) or quoted(value)}"
    kinds = {form.kind: form for form in forms}
    if isinstance(value, dict) and list in kinds:
        return f"{message}; start each item with '- '"
    if not isinstance(value, str):
        return message
    if Literal in kinds:
        hint = suggestion(value, map(str, kinds[Literal].arguments))
        return f"{message}; {hint}" if hint.endswith("?") else message
    if float in kinds and value[:1].isdigit():
        hints = {
            ":": "times are plain seconds, such as 90",
            ",": "decimals take a point, and a list takes [brackets]",
            "%": "write 5% as 0.05",
        }
        return "; ".join([message, *(hint for mark, hint in hints.items() if mark in value)])
    return message


def _refuse(document: Document, key: Key, message: str) -> Any:
    document.report(key, message)
    return REFUSED
