"""The reference page, the stated limits and the JSON Schema follow the code."""

import json
from pathlib import Path

from fusion_sim.scenario import json_schema, limits
from fusion_sim.scenario.reference import reference_page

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
