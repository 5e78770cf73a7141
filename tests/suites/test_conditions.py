"""Conditions, against closed forms. tests/laws/test_conditions.py has the risk in each."""

import json

import numpy as np
import pytest

from fusion_sim import (
    ScenarioError,
    calibrate,
    compare,
    design,
    load_recogniser,
    load_scenario,
    sweep_result,
)
from fusion_sim.experiment.evaluation import blocks
from fusion_sim.experiment.training import train
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import calibration
from fusion_sim.report import save
from fusion_sim.report.figures import design as figures
from fusion_sim.world import build_world, choices, conditions

FOG = {"name": "fog", "set": {"sensors.s0.detection": 0.1}}
SENSORS = [{"detection": 0.5, "price": 1}, {"detection": 0.4, "price": 2}]


def timely(*detections):
    return 1 - np.prod(1 - np.array(detections)) ** 3


def test_a_comparison_judges_the_worst_condition(spotters):
    scenario = spotters(*SENSORS, conditions=[{"name": "clear"}, FOG, "any_one_down"])
    result = compare(scenario, runs=300, jobs=1)
    expected = {
        "clear": timely(0.5, 0.4),
        "fog": timely(0.1, 0.4),
        "s0 down": timely(0.4),
        "s1 down": timely(0.5),
    }
    measured = result.conditions.set_index("condition")["mean"].to_dict()
    assert list(measured) == list(expected) and measured == pytest.approx(expected, abs=0.04)
    (row,) = result.requirements.to_dict("records")
    assert (row["condition"], row["mean"]) == ("s0 down", measured["s0 down"])


def test_a_sweep_judges_them_and_can_vary_one(spotters, tmp_path):
    key = "conditions.fog.set.sensors.s0.detection"
    result = sweep_result(
        spotters(SENSORS[0], conditions=[FOG]), {key: [0.1, 0.4]}, runs=80, jobs=1
    )
    assert result.requirements["verdict"].tolist() == ["missed", "met"]
    assert result.conditions["condition"].tolist() == ["as written", "fog"] * 2


@pytest.fixture(scope="module")
def designed(spotters):
    scenario = spotters(*SENSORS, conditions=[FOG, "any_one_down"])
    return design(scenario, runs=100, jobs=1)


def test_a_suite_passes_only_if_it_passes_in_all(designed, tmp_path):
    assert designed.best == ("s0", "s1")
    verdicts = designed.suite_conditions.groupby("sensors", sort=False)["verdict"].agg(list)
    assert verdicts.tolist() == [
        ["met", "missed", "missed", "met"],
        ["met", "met", "met", "missed"],
        ["met"] * 4,
    ]
    save(designed, tmp_path)
    assert "in the worst condition (s0 down)" in (tmp_path / "report.html").read_text()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["conditions"]["fog"]["requirements"]["soon"]["verdict"] == "met"
    assert load_scenario(tmp_path / "scenario.yaml") == designed.scenario


def test_every_suite_in_a_chart_has_its_name(designed, monkeypatch):
    for draw in (figures.design_figure, figures.conditions_figure):
        names = [each.get_text() for each in draw(designed).axes[0].get_yticklabels()]
        assert names == ["s0", "s1", "s0 + s1"]
    monkeypatch.setattr(figures, "MOST_SUITES", 1)
    assert figures.charted(designed)["sensors"].tolist() == [designed.best]


def test_sharing_work_between_conditions_changes_no_result(designed, monkeypatch):
    monkeypatch.setattr(conditions, "_changed", lambda *_: frozenset({"s0", "s1"}))
    assert design(designed.scenario, jobs=1).suite_conditions.equals(designed.suite_conditions)


def test_not_pointing_a_sensor_that_is_down_changes_nothing(spotters, monkeypatch):
    sensors = [{"confusion": 0.7, "link": {"jitter": 2}}, {"confusion": 0.8, "capacity": 1}]
    scenario = spotters(*sensors, conditions="any_one_down", strategies=["dempster"])
    shared = compare(scenario, runs=40, jobs=1).conditions
    monkeypatch.setattr(blocks, "_not_pointing", lambda recogniser, _: recogniser)
    assert compare(scenario, runs=40, jobs=1).conditions.equals(shared)
    assert shared["time_to_single"].nunique() == 3


def test_the_outage_of_a_sensor_whose_silence_counts_makes_every_target_look_dark(spotters):
    detection = {"a": 0.02, "b": 0.9, "c": 0.9}
    scenario = spotters(
        {"detection": detection, "silence": "evidence"},
        conditions="any_one_down",
        requirements=[{"name": "dark", "declare": "a", "within": 8, "probability": 0.5}],
    )
    result = compare(scenario, runs=100, jobs=1).conditions.set_index("condition")
    assert result["accuracy"]["as written"] > 0.95
    assert result["accuracy"]["s0 down"] == pytest.approx(1 / 3, abs=0.08)
    # Silence then proves nothing, even while the sensor works, so it takes a report to declare.
    assert result["true_class_lost"].max() <= 0.05
    assert result["mean"].tolist() == pytest.approx([1 - 0.98**8, 0], abs=0.06)
    alone = compare(scenario | {"conditions": []}, runs=100, jobs=1)
    assert alone.requirements["mean"][0] > 0.8


def test_the_worth_of_such_a_sensor_on_the_day_it_fails_is_that_of_its_outage(spotters):
    beacon = {"detection": {"a": 0.02, "b": 0.9, "c": 0.9}, "silence": "evidence"}
    scenario = spotters(beacon, {"confusion": 0.8}, conditions="any_one_down")
    result = compare(scenario, runs=100, jobs=1)
    failed = result.sensors.query("case == 'failed' and metric == 'accuracy'")["mean"].tolist()
    assert failed == pytest.approx(result.conditions["accuracy"][1:].tolist()) and failed[0] < 0.6


def test_training_sees_the_faults_of_a_condition_and_no_others(spotters):
    early, late = {"kind": "outage", "end": 3}, {"kind": "outage", "start": 7}
    storm = {"name": "storm", "set": {"sensors.s0.faults": [early, late]}}
    variant = build_world(load_scenario(spotters({"faults": [early]}, conditions=[storm])))
    variant = variant.variants["storm"]

    def looks(world, purpose):
        return len(world.observe([0], purpose).observations.reports["s0"].track) / 4

    assert looks(variant.in_training, "calibration") == 6
    assert looks(variant.world, "evaluation") == 4


def test_it_trains_saves_and_runs_live_with_the_margins_of_the_hardest(spotters, tmp_path):
    glare = {"name": "glare", "set": {"sensors.s0.confusion": 0.6}}
    plain = spotters({"confusion": 0.9})
    calibrate(plain | {"conditions": [glare]}, jobs=1).save(tmp_path / "r.fsim")
    sizes = []
    for live in (calibrate(plain, jobs=1), load_recogniser(tmp_path / "r.fsim")):
        for time in (1, 2):
            live.observe("s0", "x", time, "a")
        sizes.append(len(live.estimate("x").hypotheses))
    assert sizes == [1, 3]


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ([{"name": "x", "set": {"fusion.risk": 0.1}}], "'fusion.risk' cannot differ"),
        ([{"name": "x", "set": {"sensors.s0.period": 2}}], "sensors.s0.period cannot differ"),
        ([{"name": "x", "set": {"sensors.s0.name": "z"}}], "has the same sensors"),
        ([{"name": "x", "set": {"sensors.s0.rnge": 2}}], "conditions.x.set.*did you mean 'range'"),
        ([{"name": "x", "set": {"sensors.s0.range": -2}}], "conditions.x.set.*above 0"),
        ([FOG, FOG], "'fog' is repeated"),
        (["any_one_down", {"name": "s0 down"}], "'s0 down' is repeated"),
        (["any_one_dwn"], "any_one_down"),
    ],
)
def test_mistakes_are_named(spotters, listed, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario(spotters({}, conditions=listed))


def test_margins_with_a_sensor_left_out_are_those_that_its_outage_would_give(spotters, monkeypatch):
    """So it is safe to leave out the calibration runs of that outage."""
    sensors = [{"confusion": each} for each in (0.6, 0.7, 0.8)]
    scenario = spotters(*sensors, conditions="any_one_down", strategies=["dempster"])
    world = build_world(load_scenario(scenario))

    def centre():
        strategies = choices.strategies_named(world.scenario, ["dempster"])
        return train(world, strategies, 0, Workers(1)).fits["dempster"].recogniser.centre

    spared = centre()
    monkeypatch.setattr(calibration, "learns_from", lambda *_: True)
    widest = np.vstack([spared.margins, spared.coverage.without]).max(axis=0)
    assert (widest > spared.margins[0]).any()
    assert centre().margins[0] == pytest.approx(widest, abs=1e-3)


def test_a_condition_may_change_the_targets_and_the_traffic(spotters, tmp_path):
    raid = {"name": "raid", "set": {"targets.t.count": 8, "traffic.c": 50}}
    scenario = spotters({}, traffic={"a": 1, "b": 1, "c": 5}, conditions=[raid])
    first, resumed = (compare(scenario, runs=60, jobs=1, checkpoint=tmp_path) for _ in range(2))
    assert resumed.conditions.equals(first.conditions)
    usual, raided = first.conditions.to_dict("records")
    assert raided["targets"] == pytest.approx(2 * usual["targets"], rel=0.2)
    assert raided["false_per_day_high"] == pytest.approx(50 * raided["false_ever_high"])


def test_of_suites_that_fail_alike_at_worst_the_closest_is_the_best_elsewhere(spotters):
    sensors = {"detection": 0.01, "price": 1}, {"detection": 0.9, "price": 2}
    result = design(spotters(*sensors, conditions=["any_one_down"], budget=2), runs=50, jobs=1)
    assert result.best is None and result.shown == ("s1",)
