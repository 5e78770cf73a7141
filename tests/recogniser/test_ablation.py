import pytest

from fusion_sim import load_scenario
from fusion_sim.experiment.training import train
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser.ablation import MOST_REFITS
from fusion_sim.scenario import filled_in
from fusion_sim.world import build_world


def weighed(useless):
    chances = {f"blind{i}": 0.5 for i in range(useless)}
    chances |= {f"sharp{i}": 0.7 for i in range(MOST_REFITS)}
    sensors = [{"name": name, "period": 1, "confusion": p} for name, p in chances.items()]
    scenario = {"classes": ["a", "b"], "duration": 5, "sensors": sensors}
    world = build_world(load_scenario(scenario | {"fusion": {"calibration_runs": 100}}))
    with Workers(1) as workers:
        fit = train(world, [filled_in("dempster")], 0, workers, weighed="dempster").fits["dempster"]
    return chances, fit


def test_only_the_sensors_that_are_missed_most_are_weighed(monkeypatch):
    monkeypatch.setattr("fusion_sim.recogniser.ablation.MOST_WEIGHED", MOST_REFITS)
    chances, fit = weighed(useless=3)
    assert {sensor for sensor, _ in fit.ablations} == {s for s in chances if s.startswith("sharp")}


@pytest.mark.parametrize("useless", [0, 3])
def test_the_others_are_refitted_without_the_sensors_that_are_missed_most(useless):
    chances, fit = weighed(useless)
    for sensor in chances:
        without = fit.ablations[sensor, "without"]
        others = {s: r for s, r in fit.recogniser.centre.reliability.items() if s != sensor}
        assert without.sensors == tuple(others) and without.margins is not None
        assert (without.reliability == others) == sensor.startswith("blind")
