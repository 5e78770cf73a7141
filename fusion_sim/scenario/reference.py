"""The schema for people and for editors."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from fusion_sim.scenario.fields import Section
from fusion_sim.scenario.forms import FEATURE_MODELS, SHORTHAND, Form, describe, forms_of, keys_of
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import Fault
from fusion_sim.scenario.sensor_checks import FAULTS
from fusion_sim.scenario.strategy import NODES, PRESETS, Node, Strategy, rule_names

_INTRODUCTION = """\
# Scenario reference

Every key of a scenario file. Times are seconds. [Input](input.md) has the shorthands, the forms of
table that are read, and the limits.

This page is generated from the schema:
`python -m fusion_sim.scenario > docs/scenario-reference.md`.
"""


def json_schema() -> dict[str, Any]:
    """The JSON Schema of scenario files as they may be typed, shorthands and all."""
    schema = Scenario.model_json_schema(by_alias=True)
    sections = schema["$defs"]
    for section in (schema, *sections.values()):
        for key, value in section["properties"].items():
            section["properties"][key] = _loosened(value)
    for kind, key in SHORTHAND.items():
        bare = sections[kind.__name__]
        sections[kind.__name__] = {"anyOf": [bare, bare["properties"][key]]}
    for model in FEATURE_MODELS.values():
        sections[model.__name__]["required"] = [
            key for key in sections[model.__name__]["required"] if key != "model"
        ]
    sections["Strategy"]["anyOf"] = [{"required": ["name"]}, {"required": ["preset"]}]
    del sections["Strategy"]["required"]

    # `examples` offers names for completion and still allows those of extensions.
    for kind, key, names in (
        (Node, "classifier", NODES),
        (Fault, "kind", FAULTS),
        (Strategy, "preset", PRESETS),
        (Strategy, "over_sensors", rule_names()),
        (Strategy, "over_time", rule_names()),
    ):
        section = sections[kind.__name__]
        section = section["anyOf"][0] if kind in SHORTHAND else section
        section["properties"][key]["examples"] = list(names)
    schema["properties"]["strategies"]["anyOf"][1]["examples"] = list(PRESETS)
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, **schema, "patternProperties": {"^x-": {}}}


def _loosened(schema: dict[str, Any]) -> dict[str, Any]:
    """A name may look like a number, and a single plain item needs no list around it."""
    schema = dict(schema)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _loosened(schema[key])
    if "anyOf" in schema:
        schema["anyOf"] = [_loosened(option) for option in schema["anyOf"]]
    if schema.get("type") == "string" and "minLength" in schema:
        schema["type"] = ["string", "number", "boolean"]
    section = schema.get("items", {}).get("$ref", "").rpartition("/")[2]
    if "items" in schema and section in ("", *(kind.__name__ for kind in SHORTHAND)):
        notes: dict[str, Any] = {
            key: schema.pop(key) for key in ("title", "description") if key in schema
        }
        single = {**schema["items"], "not": {"type": ["object", "array"]}}
        return {**notes, "anyOf": [schema, single]}
    return schema


def reference_page() -> str:
    """The Markdown page that lists every key."""
    sections: dict[type[Section], None] = {}
    _collect(forms_of(Scenario), sections)
    return "\n".join([_INTRODUCTION, *map(_section_text, sections)])


def _collect(forms: list[Form], sections: dict[type[Section], None]) -> None:
    for form in forms:
        if form.is_section:
            sections[form.kind] = None
            for _, _, inner in keys_of(form.kind).values():
                _collect(inner, sections)
        elif form.kind in (list, dict):
            _collect(form.items, sections)


def _section_text(section: type[Section]) -> str:
    lines = [f"## {section.__name__}", "", _one_line(section.__doc__), ""]
    lines += ["| key | value | default | meaning |", "|---|---|---|---|"]
    for key, (_, field, forms) in keys_of(section).items():
        value = describe(forms, lambda kind: f"[{kind.__name__}](#{kind.__name__.lower()})")
        lines.append(f"| `{key}` | {value} | {_default(field)} | {_one_line(field.description)} |")
    return "\n".join(lines) + "\n"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or isinstance(value, list | dict | BaseModel) or value == "":
        return ""
    return f"`{value:g}`" if isinstance(value, float) else f"`{json.dumps(value).strip(chr(34))}`"


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())
