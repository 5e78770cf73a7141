"""The scenarios that come with the package."""

from pathlib import Path

import pytest

from fusion_sim.scenario import bundled_scenarios, load_scenario
from fusion_sim.world import build_world

MANUAL = Path(__file__).parents[2] / "docs" / "world.md"
CROWDED = ("airfield", "crossing", "fan", "harbour", "tasking")


@pytest.mark.parametrize("name", bundled_scenarios())
def test_a_bundled_scenario_is_described_small_and_uses_every_sensor(name):
    scenario = load_scenario(name)
    assert scenario.name == name and scenario.description
    assert f"`{name}`" in MANUAL.read_text(encoding="utf-8")
    world = build_world(scenario)
    reports = world.observe([0], "evaluation", world.fold_of(0)).observations.reports
    counts = [len(each.track) for each in reports.values()]
    assert min(counts) > 0
    assert sum(counts) <= world.reports_per_run <= (3000 if name in CROWDED else 300)
