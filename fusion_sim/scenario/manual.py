"""The schema for people, as the manual's reference page, and for their editors."""

from collections.abc import Iterator
from typing import Any

from fusion_sim.scenario.faults import FAULT_KINDS
from fusion_sim.scenario.forms import Form, describe, options, part_of, scenario_form
from fusion_sim.scenario.sensor import Sensor
from fusion_sim.scenario.sensor_kinds import KINDS
from fusion_sim.scenario.strategy import NODES, preset_names, rule_names

_INTRODUCTION = """\
# Scenario reference

Every key of a scenario file. Times are seconds. [Input](input.md) has the shorthands and the
limits, and [Recordings](recordings.md) the forms of table that are read.

This page is generated from the schema:
`python -m fusion_sim.scenario > docs/scenario-reference.md`.
"""


def json_schema() -> dict[str, Any]:
    """The JSON Schema of scenario files as they may be typed, shorthands and all."""
    schema = _as_typed(scenario_form())
    sections = {name: _as_typed(section) for name, section in schema["$defs"].items()}
    sections["Strategy"]["anyOf"] = [{"required": ["name"]}, {"required": ["preset"]}]
    del sections["Strategy"]["required"]
    # `examples` offers names for completion and still allows those of extensions.
    for name, key, examples in (
        ("Node", "classifier", NODES),
        ("Fault", "kind", FAULT_KINDS),
        ("Strategy", "preset", preset_names()),
        ("Strategy", "over_sensors", rule_names()),
        ("Strategy", "over_time", rule_names()),
    ):
        sections[name]["properties"][key]["examples"] = list(examples)
    schema["properties"]["strategies"]["examples"] = preset_names()
    for name, section in sections.items():
        if key := section.pop("shorthand"):
            sections[name] = {"anyOf": [section, section["properties"][key]]}
    del schema["shorthand"]
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, **schema, "$defs": sections, "patternProperties": {"^x-": {}}}


def _as_typed(form: Form) -> Form:
    """A name may look like a number, one item needs no list, and a list or map may be blank."""
    form = dict(form)
    for key in ("items", "additionalProperties"):
        if isinstance(form.get(key), dict):
            form[key] = _as_typed(form[key])
    if union := form.pop("oneOf", None) or form.get("anyOf"):
        form["anyOf"] = [_as_typed(option) for option in union]
    if "properties" in form:
        form["properties"] = {key: _as_typed(inner) for key, inner in form["properties"].items()}
        for key in form.pop("blank"):
            form["properties"][key] = _or(form["properties"][key], {"type": "null"})
    if form.get("type") == "string" and not form.keys() & {"enum", "const"}:
        form["type"] = ["string", "number", "boolean"]
    if "items" in form:
        return _or(form, {**form["items"], "not": {"type": ["object", "array"]}})
    return form


def _or(form: Form, other: Form) -> Form:
    notes: Form = {key: form[key] for key in ("title", "description", "default") if key in form}
    return {**notes, "anyOf": [{key: form[key] for key in form if key not in notes}, other]}


def reference_page() -> str:
    """The Markdown page that lists every key."""
    sections: dict[str, Form] = {}
    kinds, shared = [kind.__name__ for kind in KINDS.values()], Sensor.model_json_schema()
    for section in _sections(scenario_form()):
        if section["title"] in kinds:  # the keys that they share are listed once, before them
            sections.setdefault("Sensor", shared)
            own = {k: v for k, v in section["properties"].items() if k not in Sensor.model_fields}
            sections[section["title"]] = section | {"properties": own}
        else:
            sections[section["title"]] = section
    return "\n".join([_INTRODUCTION, *map(_section_text, sections.values())])


def _sections(form: Form) -> Iterator[Form]:
    for option in options(form) if form else ():
        if "properties" in option:
            yield option
        for part in option.get("properties", (0, "")):
            yield from _sections(part_of(option, None, part))


def _section_text(section: Form) -> str:
    lines = [f"## {section['title']}", "", " ".join(section["description"].split()), ""]
    lines += ["| key | value | default | meaning |", "|---|---|---|---|"]
    for key, form in section["properties"].items():
        value = describe(form, lambda title: f"[{title}](#{title.lower()})")
        default = "required" if key in section.get("required", ()) else _shown(form.get("default"))
        meaning = " ".join(form.get("description", "").split())
        lines.append(f"| `{key}` | {value} | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def _shown(default: Any) -> str:
    if default in (None, "") or "{" in str(default):
        return ""
    return f"`{default:g}`" if isinstance(default, float) else f"`{default}`"
