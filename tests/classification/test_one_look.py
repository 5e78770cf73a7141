"""A table with no `duration`: each row is tested once, by nodes that never saw it."""

import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from rich.console import Console
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from fusion_sim import (
    InputError,
    ScenarioError,
    Strategy,
    calibrate,
    compare,
    load_recogniser,
    load_scenario,
    recognise,
    run,
    save,
    sweep,
)
from fusion_sim.report import show
from fusion_sim.scenario import dump_scenario
from fusion_sim.world import build_world

PLAIN = "textbook_dempster"
CORRUPTION = {"wrong_class": 0.4, "noisy": 0.2}


def world_of(scenario):
    return build_world(load_scenario(scenario))


def shown(world, fold):
    """The rows that a fold tests, their runs, and what each sensor reports of them."""
    runs = [each for each in world.run_numbers(None) if world.fold_of(each) == fold]
    reports = world.observe(runs, "evaluation", fold).observations.reports
    features = np.hstack([each.features for each in reports.values()])
    return world.repeats_and_rows(runs)[1], runs, features


@pytest.fixture(scope="module")
def result(one_look):
    scenario = one_look(folds=2, repeats=2, corruption=CORRUPTION)
    return compare(scenario, ["dempster", PLAIN], jobs=1)


def test_each_row_is_tested_once_a_repeat_in_folds_that_differ(result, rows):
    folds = result.runs.query("strategy == 'dempster'").pivot(
        index="row", columns="repeat", values="fold"
    )
    assert folds.shape == (60, 2) and (folds[0] != folds[1]).sum() > 15
    assert list(result.runs["truth"]) == list(rows["label"]) * 4
    assert (result.n_runs, result.n_units, result.unit) == (120, 60, "row")


def test_the_metrics_are_those_of_the_decisions(result):
    metrics = result.metrics.set_index(["strategy", "metric"])
    for name, own in result.runs.groupby("strategy"):
        repeats = [(each["truth"], each["decision"]) for _, each in own.groupby("repeat")]
        for metric, values in {
            "accuracy": [np.mean(truth == decision) for truth, decision in repeats],
            "macro_f1": [f1_score(*pair, average="macro") for pair in repeats],
        }.items():
            found = metrics.loc[name, metric]
            assert found["mean"] == pytest.approx(np.mean(values))
            assert found["deviation"] == pytest.approx(np.std(values, ddof=1))
            assert found["low"] < found["mean"] < found["high"]


def test_one_sensor_with_one_neighbour_is_scikit_learns_classifier(one_look, rows):
    scenario = one_look(folds=3) | {"sensors": [{"name": "all", "columns": "*"}]}
    node = {"classifier": "textbook", "parameters": {"n_neighbors": 1}}
    runs = compare(scenario, [Strategy(name="nn", preset="textbook", node=node)], jobs=1).runs
    x = rows.drop(columns="label")
    for fold in range(3):
        out = runs["fold"] == fold
        expected = KNeighborsClassifier(1).fit(x[~out], rows["label"][~out]).predict(x[out])
        assert list(runs["decision"][out]) == list(expected)


def test_detection_is_the_auroc_against_sound_rows(result):
    own = result.runs.query("strategy == 'dempster' and (wrong_class or not noisy)")
    found = result.detection.set_index(["strategy", "rows"]).loc["dempster", "wrong_class"]
    assert found["count"] == 2 * 24 and found["conflict"] > 0.6
    for signal in ("ignorance", "conflict", "misfit"):
        assert found[signal] == pytest.approx(roc_auc_score(own["wrong_class"], own[signal]))


def test_the_report_says_nothing_of_time(result, tmp_path):
    names = {path.name for path in save(result, tmp_path)}
    assert {"signals.png", "detection.csv"} < names and "curves.csv" not in names
    for name in ("comparison.md", "runs.csv", "summary.json"):
        text = (tmp_path / name).read_text("utf-8")
        assert not re.search(r"time_to|step.accuracy|over time|[Tt]ime to|\d s\b", text), name
    main = (tmp_path / "comparison.tex").read_text("utf-8")
    assert main.count(r"\begin{table}") == 1 and r"$\pm$" in main
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    assert 0 < summary["differences"][PLAIN]["accuracy"]["p_holm"] <= 1
    assert load_scenario(tmp_path / "scenario.yaml") == result.scenario


def test_a_run_is_that_row_of_the_comparison(result):
    row = result.runs.query("strategy == @PLAIN and repeat == 1 and noisy").iloc[0]
    (timeline,) = run(result.scenario, PLAIN, number=int(row["run"]), jobs=1).timelines
    assert timeline.truth == (row["truth"],)
    assert timeline.conflict == pytest.approx([row["conflict"]])


def test_corruption_strikes_its_share_of_test_rows_and_no_library(one_look, rows):
    x, labels = rows.drop(columns="label").to_numpy(), rows["label"].to_numpy()
    world, struck = world_of(one_look(folds=2, repeats=2, corruption={"wrong_class": 0.5})), 0
    for fold in (2, 3):
        tested, runs, features = shown(world, fold)
        differs = features != x[tested]
        assert list(differs.sum(axis=1)) == list(world.corruptions(runs)["wrong_class"])
        for place, column in zip(*np.nonzero(differs), strict=True):
            (donor,) = np.flatnonzero(x[:, column] == features[place, column])
            assert donor in tested and labels[donor] != labels[tested[place]]
        assert np.array_equal(world.library("x", fold).features[:, 0], np.delete(x[:, 0], tested))
        struck += differs.sum()
    assert struck == 30


def test_noise_is_a_share_of_each_columns_range(one_look, rows):
    x = rows.drop(columns="label").to_numpy()
    corruption = {"noisy": 1, "noise": 0.2, "noisy_sensors": 2}
    world = world_of(one_look(folds=2, repeats=5, corruption=corruption))
    folds = [shown(world, fold) for fold in range(10)]
    added = np.vstack([features - x[tested] for tested, _, features in folds]) / np.ptp(x, axis=0)
    assert set((added != 0).sum(axis=1)) == {2}
    assert added[added != 0].std() == pytest.approx(0.2, rel=0.1)


def test_faulty_and_unknown_rows_are_kinds_of_their_own(one_look):
    scenario = one_look(folds=2) | {"unknown_classes": ["c"]}
    scenario["sensors"][0]["faults"] = [{"kind": "spoof", "as": "random", "probability": 0.2}]
    found = compare(scenario, [PLAIN], jobs=1).detection.set_index("rows")
    assert list(found.index) == ["sound", "faulty", "unknown"]
    assert found["count"]["unknown"] == 10 and 15 < found["count"]["faulty"] < 35


def test_copies_are_tested_beside_their_originals_and_count_once(one_look, rows):
    result = compare(one_look(pd.concat([rows, rows]), folds=2), [PLAIN], jobs=1)
    assert len(result.runs) == 120 and result.n_units == 60
    assert list(result.runs["fold"][:60]) == list(result.runs["fold"][60:])


def test_a_group_stays_in_one_fold_of_each_repeat(one_look, rows):
    scenario = one_look(rows.assign(who=np.arange(60) % 6), folds=2, repeats=2, group="who")
    result = compare(scenario, [PLAIN, "textbook_murphy"], jobs=1)
    assert set(result.runs.groupby(["repeat", "group"])["fold"].nunique()) == {1}
    assert (result.unit, result.n_units) == ("group", 6)


def test_a_fixed_split_tests_its_test_rows_and_learns_no_copy_of_them(one_look, rows):
    table = rows.assign(part=np.where(np.arange(60) % 3 == 2, "Test", "train"))
    table = pd.concat([table[2:3].assign(part="train"), table])
    world = world_of(one_look(table, split="part"))
    assert world.n_folds == 1 and world.sensors == ("x", "y [m]", "z")
    assert list(shown(world, 0)[0]) == list(range(3, 61, 3))
    assert list(world.library("x").rows) == [row for row in range(61) if row % 3]
    assert len(world.library("x", -1).labels) == 60
    assert len(compare(world.scenario, [PLAIN, "vote"], jobs=1).runs) == 40


def test_a_split_may_come_from_the_files_names(one_look, rows, tmp_path):
    rows[::2].to_csv(tmp_path / "d.train.csv", index=False)
    rows[1::2].to_csv(tmp_path / "d.test.csv", index=False)
    world = world_of(one_look(file=str(tmp_path / "d.{split}.csv"), split="split"))
    assert shown(world, 0)[2][:, 0] == pytest.approx(rows["x"][1::2].to_numpy())


def test_a_sweep_has_no_metric_of_time(one_look):
    table = sweep(one_look(folds=2), {"data.corruption.wrong_class": [0, 1]}, [PLAIN], jobs=1)
    clean, corrupted = table.query("metric == 'accuracy'")["mean"]
    assert clean > corrupted + 0.05 and "time_to_single" not in set(table["metric"])


def test_a_trained_recogniser_judges_each_new_row_alone(one_look, rows):
    live = calibrate(one_look(), PLAIN, jobs=1)
    new = pd.DataFrame(3 * np.eye(3)[[2, 0, 1]], columns=rows.columns[:3])
    timelines = recognise(live, new).timelines
    assert [each.probability.argmax(axis=1).tolist() for each in timelines] == [[2], [0], [1]]


def test_the_report_on_single_rows_says_nothing_of_time(one_look, rows, tmp_path):
    new = pd.DataFrame(3 * np.eye(3)[[2, 0]], columns=rows.columns[:3]).assign(label=["c", "b"])
    recognised = recognise(calibrate(one_look(), PLAIN, jobs=1), new)
    printed = []
    for result in (recognised, run(one_look(), PLAIN, number=59, jobs=1)):
        console = Console(file=io.StringIO(), width=200)
        show(result, console)
        printed.append(console.file.getvalue())
        assert not re.search(r"\d s\b|stretch|episode|[Ss]tep|[Tt]ime", printed[-1])
    assert re.search(r"2 +b +a ", printed[0]) and re.search(r"Accuracy +50.0%", printed[0])
    assert re.search(r"run 59 +c ", printed[1])


def test_the_default_allows_for_how_common_each_class_is(one_look, tmp_path):
    labels = np.repeat([0, 1], [180, 20])
    x = np.random.default_rng(0).normal(size=(200, 2)) + 0.5 * labels[:, None]
    scenario = one_look(pd.DataFrame(x, columns=["x", "y"]).assign(label=labels), folds=2)
    assert compare(scenario, ["dempster"], jobs=1).runs["accuracy"].mean() > 0.87
    alike = scenario | {"priors": {"0": 1, "1": 1}}
    assert compare(alike, ["dempster"], jobs=1).runs["accuracy"].mean() < 0.8
    calibrate(scenario, jobs=1).save(tmp_path / "r.fsim")
    between = pd.DataFrame({"x": [0.4], "y": [0.4]})
    (timeline,) = recognise(load_recogniser(tmp_path / "r.fsim"), between).timelines
    assert timeline.probability[0, 0] > 0.8 and timeline.hindsight[0, 0] > 0.8


def test_sensors_per_column_are_written_out_and_blamed_as_typed(one_look):
    scenario = load_scenario(one_look() | {"strategies": [{"name": "z", "sensors": ["z"]}]})
    assert [each.columns for each in scenario.sensors] == [["x"], ["y [m]"], ["z"]]
    assert load_scenario(yaml.safe_load(dump_scenario(scenario))) == scenario
    wrong = one_look()
    wrong["sensors"][0]["phase"] = 0.5
    with pytest.raises(ScenarioError) as error:
        load_scenario(wrong)
    assert len(error.value.problems) == 1


@pytest.mark.parametrize(
    ("data", "more", "message"),
    [
        ({"repeats": 2}, {"duration": 3}, "unless each row is tested once"),
        ({"corruption": {"noise": 1}}, {}, "without 'noisy'"),
        ({"corruption": {"noisy": 1, "noisy_sensors": 5}}, {}, "at most"),
        ({"split": "part"}, {}, "found 'valid' on line 4"),
        ({"split": "part", "folds": 3}, {}, "beside 'split'"),
        ({"split": "none"}, {}, "no column 'none'"),
        ({}, {"fusion": {"period": 2}}, "each row is then one look"),
        ({}, {"targets": [{"name": "t", "count": 2}]}, "each row is then one look"),
    ],
)
def test_what_cannot_hold_is_refused(one_look, rows, data, more, message):
    table = rows.assign(part=["train", "test", "valid"] * 20) if "split" in data else rows
    with pytest.raises(ScenarioError, match=message):
        load_scenario(one_look(table, **data) | more)


def test_several_scenarios_make_one_table(one_look, rows, tmp_path):
    ours = {"name": "ours", "preset": "textbook_murphy", "sensors": ["x"]}
    first = one_look(folds=2) | {"name": "first", "strategies": [PLAIN, ours]}
    first["display_names"] = {"ours": "Θ rule"}
    second = one_look(rows[10:], folds=2) | {"name": "second"}
    league = compare([first, second], jobs=1, checkpoint=tmp_path / "work")
    assert league.mean_ranks.to_dict() == {PLAIN: 1, "ours": 2}
    assert league.critical_difference == pytest.approx(1.96 / 2**0.5, abs=1e-3)
    alone = compare(second, [PLAIN], jobs=1).metrics["mean"][0]
    assert league.table.query("scenario == 'second'")["mean"].iloc[0] == alone
    again = compare([first, second], jobs=1, checkpoint=tmp_path / "work")
    pd.testing.assert_frame_equal(again.table, league.table)
    save(league, tmp_path)
    main = (tmp_path / "comparison.tex").read_text("utf-8")
    assert main.count(r"\begin{table}") == 1 and r"& $\Theta$ rule \\" in main
    assert rf"second & \textbf{{{100 * alone:.2f}}}" in main
    assert r"Mean rank & \textbf{1.00} & 2.00" in main
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 2 * (60 + 50)
    assert league.comparisons["second"].scenario.display_names == {"ours": "Θ rule"}


def test_each_of_several_scenarios_is_saved_and_runs_again(one_look, rows, tmp_path):
    scenarios = [one_look(rows[i:], folds=2) | {"name": name} for i, name in enumerate("ba")]
    league = compare(scenarios, [PLAIN], jobs=1)
    save(replace(league, comparisons=league.comparisons | {"c": league.comparisons["a"]}), tmp_path)
    (tmp_path / "scenario-mine.yaml").write_text("mine")
    save(league, tmp_path)
    *saved, mine = sorted(tmp_path.glob("scenario*"))
    assert mine.read_text() == "mine" and len(saved) == 2
    pd.testing.assert_frame_equal(compare(saved, jobs=1).table, league.table)


@pytest.mark.parametrize(
    ("display_names", "message"),
    [
        ({"textbook_pcr7": "PCR6"}, "display_names.textbook_pcr7: unknown strategy"),
        ({"vote": "Ours", "dempster": "Ours"}, "'Ours' is repeated"),
        ({"vote": "dempster"}, "'dempster' is repeated"),
    ],
)
def test_display_names_that_would_mislead_are_refused(one_look, display_names, message):
    with pytest.raises(ScenarioError, match=message):
        compare(one_look() | {"display_names": display_names}, jobs=1)


def test_a_strategy_that_is_not_chosen_takes_its_display_name_along(one_look):
    scenario = one_look() | {"strategies": [{"name": "ours"}], "display_names": {"ours": "Ours"}}
    assert run(scenario, PLAIN, jobs=1).scenario.display_names == {}


def test_scenarios_that_cannot_share_a_table_are_refused(one_look):
    def named(name, sensor):
        return one_look() | {"name": name, "strategies": [{"name": "s", "sensors": [sensor]}]}

    with pytest.raises(InputError, match="two scenarios are called 'a'"):
        compare([named("a", "x"), named("a", "x")])
    with pytest.raises(InputError, match="has other parts in 'b'"):
        compare([named("a", "x"), named("b", "z")])
