"""The reference page, the stated limits and the JSON Schema follow the code."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from fusion_sim.core import limits
from fusion_sim.scenario import bundled_scenarios, json_schema, load_scenario
from fusion_sim.scenario.manual import reference_page

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_page_is_current():
    page = (DOCS / "scenario-reference.md").read_text(encoding="utf-8")
    assert page == reference_page(), (
        "run: python -m fusion_sim.scenario > docs/scenario-reference.md"
    )
    assert "|  |\n" not in page, "every key needs a docstring"


def test_every_limit_is_stated():
    page = (DOCS / "input.md").read_text(encoding="utf-8")
    for name in filter(str.isupper, vars(limits)):
        value = getattr(limits, name)
        assert (f"| {value:,} |" if isinstance(value, int) else f"| {value:g} |") in page, name


def test_the_json_schema_has_keys_as_they_are_typed():
    schema = json.loads(json.dumps(json_schema()))
    fault, shorthand = schema["$defs"]["Fault"]["anyOf"]
    assert schema["required"] == ["sensors"]
    assert "as" in fault["properties"]
    assert fault["additionalProperties"] is False
    assert "spoof" in shorthand["examples"]
    assert schema["$defs"]["Link"]["properties"]["loss"]["maximum"] == 1


@pytest.fixture(scope="module")
def editor():
    return jsonschema.Draft202012Validator(json_schema())


def test_the_json_schema_accepts_the_bundled_scenarios(editor, everything):
    for path in [everything, *bundled_scenarios().values()]:
        editor.validate(yaml.safe_load(path.read_text("utf-8")))


def with_key(top="", sensor="", features=""):
    text = f"duration: 5\nclasses: [a, 1]\n{top}\nsensors:\n- name: s\n  {sensor}\n"
    return text + f"  features:\n    {features}\n    mean: {{a: 0, 1: [1]}}\n"


@pytest.mark.parametrize(
    "text",
    [
        *(with_key(sensor=f"{key}:") for key in ("faults", "link", "node", "groups", "period")),
        *(with_key(f"{key}:") for key in ("targets", "fusion", "strategies", "data")),
        *(with_key(f"{key}:") for key in ("description", "unknown_classes", "x-anchors")),
        with_key(sensor="node: {parameters: }"),
        with_key(sensor="link: {burst: }"),
        with_key(sensor="faults: outage"),
        with_key("targets: [{name: t, changes: , waypoints: }]"),
        with_key("strategies: [{preset: pcr6, node: enn, sensors: s}]"),
        with_key(features="names:"),
    ],
)
def test_the_json_schema_accepts_blanks_and_shorthands(editor, write, text):
    load_scenario(write(text))
    editor.validate(json.loads(json.dumps(yaml.safe_load(text))))


@pytest.mark.parametrize(
    "text", [with_key("seed:"), with_key(sensor="phase:"), with_key(sensor="link: {lost: 1}")]
)
def test_the_json_schema_refuses_what_loading_does(editor, write, problems, text):
    assert len(problems(write(text))) == 1
    assert not editor.is_valid(json.loads(json.dumps(yaml.safe_load(text))))
