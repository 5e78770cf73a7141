"""Sensors that declare a class."""

import numpy as np
import pytest

from fusion_sim import InputError, calibrate, compare, run
from fusion_sim.scenario import load_scenario
from fusion_sim.world import build_world

CLASSES = ["a", "b", "c"]
MATRIX = np.array([[0.7, 0.3, 0], [0.1, 0.5, 0.4], [0.2, 0.2, 0.6]])
ROWS = {
    c: dict(zip(CLASSES, row, strict=True)) for c, row in zip(CLASSES, MATRIX.tolist(), strict=True)
}


def declaring(confusion=ROWS, sensor=None, **changes):
    return {
        "duration": 12,
        "classes": CLASSES,
        "sensors": [{"name": "eye", "confusion": confusion} | (sensor or {})],
        "fusion": {"calibration_runs": 100},
    } | changes


@pytest.fixture(autouse=True)
def few_field_runs(monkeypatch):
    monkeypatch.setattr("fusion_sim.world.simulation.QUICK_REPORTS", 20_000)


@pytest.mark.parametrize(
    ("confusion", "expected"), [(ROWS, MATRIX), (0.7, 0.15 + 0.55 * np.eye(3))]
)
def test_declarations_follow_the_matrix(confusion, expected):
    scene = build_world(load_scenario(declaring(confusion))).observe(range(900), "evaluation")
    counts = np.zeros((3, 3))
    declared = scene.observations.reports["eye"].features[:, 0].astype(int)
    np.add.at(counts, (scene.truth.report_labels["eye"], declared), 1)
    assert counts / counts.sum(axis=1, keepdims=True) == pytest.approx(expected, abs=0.03)
    assert not counts[expected == 0].any()


def test_textbook_gives_the_declared_class_its_accuracy_and_the_default_its_likelihoods():
    textbook, default = (calibrate(declaring(), name, jobs=1) for name in ("textbook", "dempster"))
    assert textbook.classify("eye", "b")[0].to_singletons() == pytest.approx([0, 0.5, 0, 0.5])
    assert default.classify("eye", "b")[0].probability("plausibility") == pytest.approx(
        [0.3, 0.5, 0.2]
    )
    for wrong, cause in (("d", "unknown class 'd'"), (1.5, "one of the classes")):
        with pytest.raises(InputError, match=cause):
            default.observe("eye", "t", 1, wrong)


def test_the_oracle_knows_of_a_spoof_of_sticking_and_of_lost_reports():
    faults = [{"kind": "spoof", "as": "a", "end": 4}, {"kind": "stuck", "start": 9}]
    scenario = declaring(sensor={"faults": faults, "link": {"loss": 0.3}})
    reports = build_world(load_scenario(scenario)).observe([0], "evaluation").observations.reports
    seconds, declared = reports["eye"].measured / 1e6, reports["eye"].features[:, 0].astype(int)
    assert 8 in seconds and len(seconds) < 12  # the look that sticks has arrived, and some have not
    likelihood = MATRIX[:, declared[(seconds >= 4) & (seconds < 9)]].prod(axis=1)
    (timeline,) = run(scenario, "oracle", jobs=1).timelines
    assert timeline.probability[-1] == pytest.approx(likelihood / likelihood.sum())


def test_beside_a_knn_sensor_it_adds_what_it_knows(small):
    scenario = small()
    kite = {"jet": {"jet": 0.9, "kite": 0.1}, "drone": {"jet": 0.9, "kite": 0.1}}
    confusion = kite | {"kite": {"jet": 0.1, "kite": 0.9}}
    scenario["sensors"][1] = {"name": "eye", "confusion": confusion}
    result = compare(scenario, ["dempster", "best_sensor", "oracle"], 200, jobs=1)
    accuracy = result.runs.groupby("strategy")["accuracy"].mean()
    assert accuracy["best_sensor"] < 0.75 < accuracy["oracle"] - 0.03 < accuracy["dempster"]


@pytest.mark.parametrize(("accuracy", "aside"), [(0.95, {}), (1, {}), (0.5, {"eye": "stuck"})])
def test_repeats_are_a_fault_only_when_they_are_beyond_chance(accuracy, aside):
    live = calibrate(declaring(accuracy), jobs=1)
    for time in range(1, 61):
        live.observe("eye", "t", time, "a")
    assert live.estimate("t").set_aside == aside


@pytest.mark.parametrize(
    ("sensor", "key", "cause"),
    [
        ({"faults": [{"kind": "drift", "rate": 1}]}, "kind", "'drift' acts on features"),
        ({"faults": [{"kind": "noise", "std": 1}]}, "kind", "'noise' acts on features"),
        ({"faults": [{"kind": "stuck", "value": 1}]}, "value", "use 'spoof'"),
        ({"bias": 1}, "bias", "has no effect"),
        ({"node": "enn"}, "node", "has no effect"),
        ({"confusion": ROWS | {"a": {"a": 0.5}}}, "a", "sum to 0.5"),
        ({"confusion": ROWS | {"a": {"d": 1}}}, "d", "unknown declared class"),
        ({"confusion": {"a": {"a": 1}}}, "confusion", "none for 'b'"),
        ({"confusion": 75}, "confusion", "found '75'"),
    ],
)
def test_what_makes_no_sense_is_refused(problems, sensor, key, cause):
    (problem,) = problems(declaring(sensor=sensor))
    assert problem.key.endswith(key) and cause in problem.message
