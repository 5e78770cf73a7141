"""The true class's curves, kept timelines, and many runs from one training."""

import numpy as np
import pandas as pd
import pytest

from fusion_sim import InputError, compare, run, run_many, save
from fusion_sim.experiment.evaluation.blocks import Outcome
from fusion_sim.experiment.evaluation.plan import Outcomes
from fusion_sim.experiment.runs import one_run

EYE = {"duration": 4, "classes": ["a", "b"], "sensors": [{"name": "eye", "confusion": 0.8}]}
EYE |= {"fusion": {"calibration_runs": 50}}
TWO = EYE | {"targets": ["y", {"name": "x", "appears": 2, "changes": [{"time": 3}]}]}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("fusion_sim.world.simulation.QUICK_REPORTS", 2000)
    monkeypatch.setattr("fusion_sim.world.simulation.BLOCK_RUNS", 100)


def test_the_first_look_has_the_expected_belief_plausibility_and_probability():
    curves = compare(EYE, ["textbook"], 2000, jobs=1).curves.set_index(["time", "metric"])
    # Right four times in five, with 0.8 on the declared class and 0.2 on the frame.
    for name, right, wrong in [
        ("belief", 0.8, 0),
        ("plausibility", 1, 0.2),
        ("probability", 0.9, 0.1),
    ]:
        row = curves.loc[1, f"true_class_{name}"]
        assert row.low < 0.8 * right + 0.2 * wrong < row.high < row.low + 0.035


def test_curves_are_the_means_of_the_timelines_which_are_those_of_single_runs(tmp_path):
    result = compare(TWO, ["dempster", "textbook_pcr5"], 250, jobs=1, timelines=True)
    save(result, tmp_path, figure_formats=[])
    kept, curves = (pd.read_csv(tmp_path / name) for name in ("timelines.csv", "curves.csv"))
    assert list(curves) == ["strategy", "time", "metric", "mean", "low", "high"]
    true = kept[kept["class"] == kept["truth"]].groupby(["strategy", "time"])
    for name in ("belief", "plausibility", "probability"):
        means = curves[curves["metric"] == f"true_class_{name}"]["mean"]
        assert means.to_numpy() == pytest.approx(true[name].mean().to_numpy())

    save(run(TWO, "textbook_pcr5", number=170, jobs=1), tmp_path, figure_formats=[])
    own = kept.query("strategy == 'textbook_pcr5' and run == 170").iloc[:, 2:]
    single = pd.read_csv(tmp_path / "timeline.csv")
    pd.testing.assert_frame_equal(own.reset_index(drop=True), single, check_dtype=False)


def test_timelines_are_kept_only_if_asked_for_also_on_resuming(tmp_path):
    assert compare(EYE, ["textbook"], 120, jobs=1, checkpoint=tmp_path).timelines is None
    for _ in range(2):
        resumed = compare(EYE, ["textbook"], 120, jobs=1, checkpoint=tmp_path, timelines=True)
        assert len(resumed.timelines) == 120 * 4 * 2
    with pytest.raises(InputError, match="24,000,000 rows"):
        compare(EYE, ["textbook"], 3_000_000, timelines=True)


def test_only_one_block_holds_curves_and_their_order_of_arrival_changes_no_digit():
    values, outcomes = [1e16, 1.0, -1e16, 1.0], Outcomes()
    for index in (2, 0, 3, 1):
        outcomes[index] = Outcome(*[np.array([values[index]])] * len(Outcome.__dataclass_fields__))
    assert [outcomes[index].curves.tolist() for index in range(4)] == [0, 0, 0, [1.0]]


def test_many_runs_come_from_one_training(monkeypatch):
    single, trainings, train = run(TWO, number=7, jobs=1), [], one_run.train
    monkeypatch.setattr(one_run, "train", lambda *given: trainings.append(1) or train(*given))
    many = run_many(TWO, [9, 7, 8], jobs=1)
    assert [each.number for each in many] == [9, 7, 8] and len(trainings) == 1
    assert many[1].scenario == single.scenario
    assert np.array_equal(many[1].timelines[0].belief, single.timelines[0].belief)
    with pytest.raises(InputError, match=r"range\(100\)"):
        run_many(TWO, 5)
