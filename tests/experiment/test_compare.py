import numpy as np
import pytest
from scipy import stats

from fusion_sim import EvidentialKNN, InputError, compare, sweep, sweep_result, with_values
from fusion_sim.experiment import METRICS
from fusion_sim.experiment.evaluation import plan
from fusion_sim.experiment.scoring.intervals import interval, paired
from fusion_sim.experiment.scoring.samples import Sample
from fusion_sim.recogniser.ablation import CASES


def mean_of(values):
    return Sample(np.arange(len(values))).mean(values, np.ones(len(values)))


def test_intervals_match_wilson_and_student():
    hits = np.r_[np.ones(43), np.zeros(7)]
    wilson = stats.binomtest(43, 50).proportion_ci(method="wilson")
    assert interval(mean_of(hits), METRICS["accuracy"]) == pytest.approx((0.86, *wilson))
    times = np.random.default_rng(0).exponential(5, 30)
    student = stats.ttest_1samp(times, 0).confidence_interval()
    found = interval(mean_of(times), METRICS["time_to_single"])
    assert found == pytest.approx((times.mean(), *student))


def test_a_handful_of_disagreements_is_within_the_noise():
    assert paired(mean_of(np.r_[np.ones(4), np.zeros(1996)]), METRICS["accuracy"])[1] < 0
    assert paired(mean_of(np.r_[np.ones(12), np.zeros(1988)]), METRICS["accuracy"])[1] > 0


def test_runs_and_not_targets_are_the_unit(small):
    result = compare(small(targets=[{"name": n} for n in "xyz"]), ["dempster", "vote"], 40, jobs=1)
    by_run = result.runs.pivot_table("time_to_single", "run", "strategy")
    expected = stats.ttest_rel(by_run["vote"], by_run["dempster"]).confidence_interval()
    row = result.differences.set_index("metric").loc["time_to_single"]
    assert (row["low"], row["high"]) == pytest.approx(expected)
    assert row["within_noise"] == (expected.low < 0 < expected.high)
    last = result.curves.query("strategy == 'vote' and metric == 'set_size'").iloc[-1]
    final = result.runs.query("strategy == 'vote'")["final_set_size"].mean()
    assert (last["time"], last["mean"]) == pytest.approx((8, final))
    assert result.confusion["vote"].to_numpy().sum() == 120


def test_each_sensor_is_weighed_alone_and_by_its_absence(small):
    table = compare(small(), ["dempster"], 300, jobs=1).sensors.query("metric == 'accuracy'")
    # Either sensor tells one class from the other two, and guesses between those.
    assert table["mean"].tolist() == pytest.approx([2 / 3] * 2 * len(CASES), abs=0.08)
    assert (table["change_high"] < -0.2).all()


def test_strategies_on_the_same_nodes_add_no_classification(small, monkeypatch):
    looks, predict = [], EvidentialKNN.predict_weights
    monkeypatch.setattr(
        EvidentialKNN, "predict_weights", lambda self, X: looks.append(len(X)) or predict(self, X)
    )
    compare(small(), ["dempster"], 20, jobs=1)
    once = sum(looks)
    compare(small(), ["dempster", "uncorrected", "yager", "vote"], 20, jobs=1)
    assert sum(looks) == 2 * once


def test_jobs_and_chunks_change_no_bit(small):
    settings = [{"jobs": 1}, {"jobs": 1, "chunk_size": 5000}, {"jobs": 2, "chunk_size": 7}]
    first, *others = (compare(small(), ["dempster", "pcr6"], 1200, **each) for each in settings)
    for other in others:
        assert other.runs.equals(first.runs) and other.curves.equals(first.curves)


def test_a_broken_study_resumes_to_the_same_result(small, tmp_path):
    def interrupt(stage, done, total):
        if stage == "Running" and done:
            raise KeyboardInterrupt

    study, seen = (small(), ["dempster"], 1600), []
    with pytest.raises(KeyboardInterrupt):
        compare(*study, jobs=1, checkpoint=tmp_path, progress=interrupt)
    (tmp_path / "block-1.npz").write_bytes(b"PK\x03\x04 cut short")
    resumed = compare(*study, jobs=1, checkpoint=tmp_path, progress=lambda *at: seen.append(at))
    whole = compare(*study, jobs=1)
    assert resumed.runs.equals(whole.runs) and resumed.calibration == whole.calibration
    assert ("Running", 500, 1600) in seen and ("Running", 0, 1600) not in seen
    for changed, cause in [(small(duration=9), "scenario"), (small(seed=4), "seed")]:
        with pytest.raises(InputError, match=f"the {cause} changed"):
            compare(changed, *study[1:], jobs=1, checkpoint=tmp_path)


def test_changed_data_refuses_to_resume(tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text("x,label\n" + "".join(f"{i % 2 + i / 99},{i % 2}\n" for i in range(40)))
    scenario = {
        "duration": 1,
        "data": {"file": str(table), "folds": 2},
        "sensors": [{"name": "s", "columns": ["x"]}],
    }
    compare(scenario, ["dempster"], 4, jobs=1, checkpoint=tmp_path / "kept")
    table.write_text(table.read_text() + "0.5,1\n")
    with pytest.raises(InputError, match="the data changed"):
        compare(scenario, ["dempster"], 4, jobs=1, checkpoint=tmp_path / "kept")


def test_a_sweep_equals_separate_comparisons_and_refits_only_what_changed(small, monkeypatch):
    fits, fit = [], EvidentialKNN.fit
    monkeypatch.setattr(
        EvidentialKNN, "fit", lambda *given: fits.append(len(given[1])) or fit(*given)
    )
    grid = {"sensors.radar.features.std": [1, 2], "sensors.*.link.loss": ["0", "0.5"]}
    table = sweep(small(), grid, runs=30, jobs=1)
    assert fits.count(120) == 3  # sonar once, and radar for each noise level
    alone = compare(
        with_values(small(), dict(zip(grid, [2, 0.5], strict=True))), "dempster", 30, jobs=1
    )
    point = table[(table[list(grid)] == [2, 0.5]).all(axis=1)].reset_index(drop=True)
    assert point[alone.metrics.columns].equals(alone.metrics)


def test_a_wrong_point_is_refused_before_any_work(small, monkeypatch):
    monkeypatch.setattr(plan, "train", lambda *_: pytest.fail("training began"))
    with pytest.raises(InputError, match="loss"):
        sweep(small(), {"sensors.*.link.loss": [0, 2]}, jobs=1)
    with pytest.raises(InputError, match="did you mean 'dempster'"):
        compare(small(), ["dempstr"], jobs=1)


def test_work_of_an_unknown_study_is_not_reused(small, tmp_path):
    compare(small(), ["dempster"], 20, jobs=1, checkpoint=tmp_path)
    (tmp_path / "study.json").write_text("")
    deaf = compare(small({"link": {"loss": 1}}), ["dempster"], 20, jobs=1, checkpoint=tmp_path)
    assert set(deaf.runs["decision"]) == {"(tie)"}


def test_strategies_can_be_swept(small):
    table = sweep(small(), {"strategies": [["vote"], ["yager"]]}, runs=5, jobs=1)
    assert table["strategy"].unique().tolist() == ["vote", "yager"]


def test_keys_that_override_each_other_are_refused(small):
    with pytest.raises(InputError, match="the same study"):
        sweep(small(), {"sensors.radar.library": [5, 9], "sensors.*.library": [10, 20]}, jobs=1)


def test_a_sweep_of_grace_has_the_promised_metric_throughout_and_places_its_notes(small):
    scenario = small(targets=[{"name": "t", "changes": [{"time": 4}]}])
    result = sweep_result(scenario, {"fusion.grace": [0, 3]}, runs=50, jobs=1)
    lost = result.table.set_index(["fusion.grace", "metric"])["mean"]
    assert lost[0, "lost_after_grace"] == lost[0, "true_class_lost"]
    assert lost[3, "lost_after_grace"] < lost[3, "true_class_lost"]
    assert result.notes[0].startswith("At 'fusion.grace=0'")
