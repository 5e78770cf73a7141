"""The output tells the truth: verdicts, results by class, and times."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy import stats

from fusion_sim import Strategy, compare, run, save, show
from fusion_sim.experiment import METRICS
from fusion_sim.experiment.scoring.intervals import exact_bounds, paired
from fusion_sim.experiment.scoring.promise import verdict
from fusion_sim.experiment.scoring.samples import Sample
from fusion_sim.fusion import Status


def lost(count, among):
    return Sample(np.arange(among)).mean(1.0 * (np.arange(among) < count), np.ones(among))


def shown(result):
    console = Console(file=io.StringIO(), width=200)
    show(result, console)
    return console.file.getvalue()


def test_bounds_are_clopper_and_pearsons():
    expected = stats.binomtest(9, 60).proportion_ci(0.95, "exact")
    assert exact_bounds(lost(9, 60), 0.025) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("overall", "hard", "expected", "named"),
    [
        (lost(40, 1000), lost(5, 100), "kept", "4.0% lost"),
        (lost(150, 1000), lost(15, 100), "broken", "15.0% lost"),
        (lost(44, 1000), lost(21, 100), "broken", "21.0% for class hard"),
        (lost(0, 20), lost(0, 10), "unproven", "up to 16.8%"),
        (lost(55, 1000), lost(5, 100), "unproven", "5.5% lost"),
        (lost(40, 1000), lost(0, 5), "unproven", "class hard has only 5"),
    ],
)
def test_verdicts(overall, hard, expected, named):
    found, reason = verdict(overall, {"class hard": hard, "class easy": lost(0, 500)}, 0.05)
    assert found == expected and named in reason


def test_a_difference_of_shares_stays_within_a_hundred_points():
    assert paired(lost(2, 2), METRICS["accuracy"])[2] == 1


def test_a_hard_class_has_its_own_margin_and_its_own_results(small, tmp_path):
    means = {"jet": 0, "drone": 0.6, "kite": 20}
    sensors = [{"name": "s", "library": 60, "features": {"mean": means}}]
    scenario = small(sensors=sensors, targets=["x", "y"], fusion={"calibration_runs": 900})
    result = compare(scenario, ["dempster", "textbook"], 900, jobs=1)
    save(result, tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["promise"] == {"dempster": "kept", "textbook": "broken"}
    assert result.ranking == ("dempster", "textbook")
    margins = summary["calibration"]["dempster"]["margins"][0]
    assert margins[2] == 0 < min(margins[:2])

    rows = result.runs.query("strategy == 'textbook'")
    for label, own in rows.groupby("truth"):
        expected = own.groupby("run")["true_class_lost"].mean().mean()
        assert summary["by_class"]["textbook"][label]["true_class_lost"]["mean"] == pytest.approx(
            expected
        )
    any_lost = rows.groupby("run")["true_class_lost"].max().mean()
    assert summary["strategies"]["textbook"]["any_lost"]["mean"] == pytest.approx(any_lost)
    assert "for class" in summary["promise_reasons"]["textbook"] and "broken" in shown(result)


def test_came_back_is_what_the_timeline_shows(small):
    rows = compare(small(), ["textbook"], 30, jobs=1).runs
    for number in (rows["came_back"].idxmax(), rows["came_back"].idxmin()):
        (timeline,) = run(small(), "textbook", number=number, jobs=1).timelines
        returned = (timeline.in_set[1:] & ~timeline.in_set[:-1]).any()
        assert returned == rows["came_back"][number] == (number == rows["came_back"].idxmax())


def test_times_count_from_a_targets_appearance(small):
    sensors = [
        {"name": "s", "library": 20, "features": {"mean": {"jet": 0, "drone": 20, "kite": 40}}}
    ]
    result = run(
        small(duration=60, sensors=sensors, targets=[{"name": "t", "appears": 49.5}]), jobs=1
    )
    assert result.metrics["time_to_single"].item() == 0.5


def test_a_target_that_never_has_one_class_is_shown_as_such(small, tmp_path):
    deaf = small({"link": {"loss": 1}})
    save(run(deaf, jobs=1), tmp_path)
    metrics = json.loads((tmp_path / "summary.json").read_text())["targets"]["target"]["metrics"]
    assert metrics["time_to_single"] is None and metrics["never_single"] == 1
    assert "never</td>" in (tmp_path / "report.html").read_text()
    assert " never " in shown(compare(deaf, ["dempster"], 5, jobs=1)).split("Accuracy")[1]
    assert re.search(r">\d", shown(compare(small(), ["dempster"], 50, jobs=1)))


def test_a_change_between_two_estimates_is_timed_from_when_it_happened(small):
    target = {"name": "t", "class": "jet", "changes": [{"time": 4.5, "class": "kite"}]}
    result = run(small(targets=[target], duration=20), jobs=1)
    ((change,), (timeline,)) = result.timelines[0].changes, result.timelines
    led = timeline.times[(timeline.times > 4.5) & (timeline.gap[:, 2] == 0)][0]
    assert (change.time, change.label, change.delay) == (4.5, "kite", led - 4.5)
    assert result.metrics["change_delay"].item() == change.delay


def test_in_a_recording_whose_label_changes_a_stretch_is_the_unit(tmp_path):
    rows = np.arange(4 * 20 * 6)  # four days, each of twenty stretches of six rows
    label = rows // 6 % 2
    table = pd.DataFrame({"day": rows // 120, "time": rows % 120, "label": label})
    table["x"] = 6 * label + np.random.default_rng(0).normal(size=len(rows))
    table.to_csv(tmp_path / "days.csv", index=False)
    data = {"file": str(tmp_path / "days.csv"), "episode": "day", "time": "time", "folds": 4}
    scenario = {"data": data, "sensors": [{"name": "s", "columns": ["x"]}]}
    result = compare(scenario, ["dempster"], jobs=1)
    assert result.n_runs == 4 and result.runs["start"].tolist() == list(range(0, 120, 6)) * 4
    assert result.confusion["dempster"].to_numpy().tolist() == [[40, 0], [0, 40]]
    assert (
        result.runs["final_set_size"].mean() < 1.1 and result.runs["true_class_lost"].mean() < 0.1
    )


def test_the_correction_learns_from_as_many_field_looks_as_it_is_given(small):
    def study(looks):
        scenario = small({"bias": 1.5}, {"field_looks": looks})
        return compare(scenario, ["dempster", "uncorrected"], 100, jobs=1)

    none, some = study(0), study(90)
    assert not none.differences["mean"].any()
    assert some.calibration["dempster"]["sensors"]["radar"]["field_looks"] == 90
    assert some.differences.set_index("metric").loc["accuracy", "high"] < -0.2


def test_a_study_is_the_same_in_scenes_of_any_length(small, monkeypatch):
    faults = [{"kind": "stuck", "start": 4, "end": 9}, {"kind": "noise", "std": 9, "start": 15}]
    targets = [{"name": "t", "changes": [{"time": 12.5}]}, {"name": "u", "appears": 7}]
    scenario = small({"link": {"jitter": 3}}, {"calibration_runs": 1}, targets=targets, duration=24)
    scenario["sensors"][0]["faults"] = faults
    scenario["fusion"] |= {"forgetting": {"half_life": 4}}
    strategies = [Strategy(name="fixed", set_rule="fixed")]
    monkeypatch.setattr("fusion_sim.world.simulation.QUICK_REPORTS", 1000)
    monkeypatch.setattr("fusion_sim.world.simulation.BLOCK_RUNS", 1)
    whole = compare(scenario, strategies, 6, jobs=1)
    monkeypatch.setattr("fusion_sim.world.world.SCENE_REPORTS", 20)
    cut = compare(scenario, strategies, 6, jobs=1)
    for table in ("runs", "curves", "reports"):
        pd.testing.assert_frame_equal(getattr(cut, table), getattr(whole, table), atol=1e-6)


def test_many_runs_of_a_few_people_prove_no_more_than_the_people_do():
    assert verdict(lost(10, 1000), {}, 0.05)[0] == "kept"
    of_people = replace(lost(10, 1000), independent=30)
    assert verdict(of_people, {}, 0.05, "group")[0] == "unproven"


def test_a_class_that_was_only_ever_in_its_grace_leaves_the_promise_unproven():
    assert verdict(lost(10, 1000), {"class b": lost(0, 0)}, 0.05)[0] == "unproven"


def test_a_change_before_a_target_appears_earns_no_grace(small):
    target = {"name": "t", "appears": 4, "changes": [{"time": 3}]}
    rows = compare(small(targets=[target], fusion={"grace": 3}), ["textbook"], 50, jobs=1).runs
    assert rows["lost_after_grace"].equals(rows["true_class_lost"]) and rows["any_lost"].any()


def test_a_sensor_that_is_stuck_far_from_its_library_is_stuck(small):
    scenario = small()
    scenario["sensors"][0]["faults"] = [{"kind": "stuck", "start": 3, "value": 99}]
    (timeline,) = run(scenario, jobs=1).timelines
    assert timeline.status[4:, 0].tolist() == [Status.STUCK] * 4
