"""A sensor's kind is told by the key that is written."""

from pathlib import Path

import pytest
import yaml

from fusion_sim.scenario import Scenario, ScenarioError, dump_scenario, load_scenario, with_values

RELEASED = Path(__file__).parents[1] / "released" / "kinds" / "scenario.yaml"
KINDS = ["SimulatedSensor", "DeclaringSensor", "ColumnsSensor", "MassesSensor"]


def kinds(scenario):
    return [type(sensor).__name__ for sensor in scenario.sensors]


def test_a_released_dump_with_every_key_for_every_kind_loads(write):
    scenario = load_scenario(RELEASED)
    assert kinds(scenario) == KINDS
    assert kinds(Scenario.model_validate(yaml.safe_load(RELEASED.read_text()))) == KINDS
    assert load_scenario(write(dump_scenario(scenario))) == scenario


def test_a_kind_can_be_set():
    values = {"sensors.radar.confusion": 0.9, "sensors.radar.features": None}
    assert kinds(with_values(load_scenario(RELEASED), values))[0] == "DeclaringSensor"


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("net.window", 2, "has no effect for a sensor with 'masses'; it is for one with 'columns'"),
        ("eye.library", 5, "with 'confusion'; it is for one with 'features'"),
        ("eye.masses", {"a": "pa"}, "found 'confusion', 'masses'"),
        ("eye.confusion", None, "found none"),
    ],
)
def test_a_key_of_another_kind_is_one_problem(key, value, words):
    with pytest.raises(ScenarioError) as caught:
        with_values(RELEASED, {f"sensors.{key}": value})
    (problem,) = caught.value.problems
    assert words in problem.message
