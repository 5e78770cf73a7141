"""Seeded Monte Carlo checks of the promise. Run them with `pytest -m statistical`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from fusion_sim import Strategy, calibrate, compare, load_scenario, with_values
from fusion_sim.world import build_world

pytestmark = pytest.mark.statistical
RUNS = 2000
CASES = Path(__file__).parent / "cases"


def study(scenario, strategies=("dempster",), runs=RUNS):
    return compare(scenario, strategies, runs, jobs=1)


def means(result):
    return result.metrics.pivot(index="strategy", columns="metric", values="mean")


def at_most(risk, cases):
    """The measured rate that a true rate of `risk` exceeds once in a thousand studies."""
    return binom.ppf(0.999, cases, risk) / cases


def assert_kept(result, strategy="dempster", metric="true_class_lost"):
    """The stated risk, within its sampling error: overall, for each class and for each target."""
    rows, risk = result.runs[result.runs["strategy"] == strategy], result.scenario.fusion.risk
    for name, own in [("all", rows), *rows.groupby("truth"), *rows.groupby("target")]:
        assert own[metric].mean() <= at_most(risk, len(own)), (strategy, name)


@pytest.mark.parametrize(("name", "risk"), [("clean", 0.01), ("correlated", 0.2)])
def test_other_risks_hold_and_textbook_breaks_them(name, risk):
    scenario = with_values(name, {"fusion.risk": risk, "seed": 11, "duration": 20})
    result = study(scenario, ["dempster", "textbook"])
    assert_kept(result)
    lost = means(result)["true_class_lost"]
    assert lost["dempster"] > risk / 4 and lost["textbook"] > 2 * risk


def test_every_kind_of_calibrated_preset_holds_it_on_a_bad_link(small):
    sensor = {"correlation": 0.5, "bias": 0.4, "link": {"jitter": 3, "loss": 0.2}}
    presets = (
        "dempster uncorrected yager pcr6 murphy cautious bayes vote best_sensor resilient oracle"
    )
    result = study(small(sensor, {"calibration_runs": 3000}, duration=20), presets.split())
    for name in result.ranking:
        assert_kept(result, name)


@pytest.mark.parametrize("case", ["hard_class", "named_targets"])
def test_it_holds_for_a_hard_class_and_for_each_of_unlike_targets(case):
    assert_kept(study(CASES / f"{case}.yaml", runs=4000))


def test_it_holds_for_a_rare_class(tmp_path):
    lost = []
    for seed in range(6):
        rng, episode = np.random.default_rng(seed), np.repeat(np.arange(400), 5)
        rare = episode % 10 == 0
        table = pd.DataFrame({"episode": episode, "time": np.tile(np.arange(5), 400)})
        table["label"] = np.where(rare, "rare", "common")
        table["x"] = rare + rng.normal(size=400)[episode] * (0.3 + rare) + rng.normal(size=2000)
        table.to_csv(tmp_path / "rows.csv", index=False)
        data = {
            "file": str(tmp_path / "rows.csv"),
            "episode": "episode",
            "time": "time",
            "folds": 2,
        }
        scenario = {
            "data": data,
            "sensors": [{"name": "s", "columns": "x"}],
            "fusion": {"risk": 0.1},
        }
        lost += study(scenario, runs=None).runs.query("truth == 'rare'")["true_class_lost"].tolist()
    assert np.mean(lost) <= at_most(0.1, len(lost))


def episodes(counts, rng):
    """Ten rows an episode, of three classes that each have a column of their own."""
    labels = np.repeat(np.arange(3), counts)
    episode = np.repeat(np.arange(len(labels)), 10)
    offsets = np.eye(3)[labels] + rng.normal(0, 0.35, (len(labels), 3))
    table = pd.DataFrame(offsets[episode] + rng.normal(size=(len(episode), 3)), columns=list("uvw"))
    names, times = np.array(list("abc"))[labels[episode]], np.arange(len(episode)) % 10
    return table.assign(episode=episode, time=times, label=names)


@pytest.mark.parametrize("counts", [(50, 4, 4), (50, 5, 3)])
def test_it_nearly_holds_for_each_class_of_a_small_lopsided_table(tmp_path, counts):
    data = {"file": str(tmp_path / "rows.csv"), "episode": "episode", "time": "time"}
    sensors = [{"name": name, "columns": name} for name in "uvw"]
    lost = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        episodes(counts, rng).to_csv(data["file"], index=False)
        live = calibrate({"data": data, "sensors": sensors, "fusion": {"risk": 0.1}}, jobs=1)
        episodes((40, 40, 40), rng).to_csv(tmp_path / "new.csv", index=False)
        rows = live.recognise(tmp_path / "new.csv")
        own = rows[rows["class"] == np.array(list("abc"))[rows["target"].astype(int) // 40]]
        lost.append(1 - own.groupby(["class", "target"])["in_set"].all().groupby("class").mean())
    # Eight rare episodes allow one loss in nine, and ten calibrations leave some noise.
    assert pd.DataFrame(lost).mean().max() <= 0.17


@pytest.mark.parametrize("case", ["decoy", "ten_targets"])
def test_a_promise_that_calibration_could_not_keep_is_reported_as_broken(case):
    assert study(CASES / f"{case}.yaml", runs=300).promise["verdict"].item() == "broken"


@pytest.mark.parametrize(("grace", "metric"), [(0, "true_class_lost"), (6, "lost_after_grace")])
def test_it_holds_through_a_change_of_class(small, grace, metric):
    targets = [{"name": "t", "changes": [{"time": 15}]}]
    fusion = {"calibration_runs": 3000, "grace": grace}
    result = study(small(fusion=fusion, targets=targets, duration=30))
    assert_kept(result, metric=metric)
    assert means(result)["false_alarm"].item() <= at_most(0.01, RUNS)


def test_it_holds_for_a_named_change_between_unlike_classes():
    target = {"name": "t", "class": "fighter", "changes": [{"time": 10, "class": "airliner"}]}
    assert_kept(study(with_values("clean", {"duration": 20, "targets": [target]})))


@pytest.mark.parametrize(
    ("name", "accuracy", "slowdown"),
    [
        ("clean", 0.99, 1.25),
        ("correlated", 0.91, 1.25),
        ("imbalanced", 0.99, 1.3),
        ("biased", 0.99, 1.25),
    ],
)
def test_the_default_is_close_to_the_bayes_limit(name, accuracy, slowdown):
    result = study(name, ["dempster", "oracle"])
    assert_kept(result)
    default, oracle = (means(result).loc[each] for each in ("dempster", "oracle"))
    assert default["accuracy"] >= accuracy and default["came_back"] <= 0.12
    assert default["time_to_single"] <= slowdown * oracle["time_to_single"]


@pytest.mark.parametrize(
    ("sensor", "fault"),
    [
        ("infrared", {"kind": "stuck"}),
        ("acoustic", {"kind": "noise", "std": 4}),
        ("radar", {"kind": "drift", "rate": 0.2}),
    ],
)
def test_a_broken_sensor_is_set_aside(sensor, fault):
    scenario = with_values("clean", {f"sensors.{sensor}.faults": [fault | {"start": 3}]})
    table = means(study(scenario, ["dempster", Strategy(name="blind", health="ignored")], 1000))
    default = table.loc["dempster"]
    assert default["accuracy"] >= 0.97 and default["false_alarm"] <= 0.03
    assert default["true_class_lost"] <= min(0.09, table.loc["blind", "true_class_lost"])


def test_resilient_holds_it_against_a_liar():
    result = study("spoofed", ["dempster", "resilient"], 1000)
    assert_kept(result, "resilient")
    assert result.promise["verdict"].tolist() == ["broken", "kept"]
    table = means(result)
    assert table.loc["resilient", "final_set_size"] <= 2.5 and table["accuracy"].min() >= 0.97


def test_it_holds_live_read_at_every_look_of_a_long_track():
    sensor = {"name": "s", "period": 0.25, "features": {"mean": {"a": 0, "b": 0.2}}, "library": 100}
    scenario = load_scenario({"duration": 2, "classes": ["a", "b"], "sensors": [sensor]})
    live, world = calibrate(scenario, jobs=1), build_world(with_values(scenario, {"duration": 8}))
    scene, lost = world.observe(range(300), "evaluation"), set()
    reports = scene.observations.reports["s"]
    for track, tick, features in zip(
        reports.track, reports.measured, reports.features, strict=True
    ):
        live.observe("s", track, tick / 1e6, features)
        if "ab"[scene.truth.labels[track, 0]] not in live.estimate(track).hypotheses:
            lost.add(track)
    assert 0 < len(lost) / 300 <= at_most(0.05, 300)


def test_it_holds_on_a_real_recording(benchmark_scenarios):
    result = study(benchmark_scenarios / "hydraulic.yaml", runs=None)
    assert_kept(result)
    assert means(result)["step_accuracy"].item() > 0.94


@pytest.mark.parametrize("looks", [1, 30])
def test_it_holds_on_average_over_small_tables_of_weak_features(tmp_path, looks):
    lost, labels = [], np.arange(200) % 3
    for seed in range(8):
        a, b = np.random.default_rng(seed).normal(size=(2, 200))
        table = pd.DataFrame({"label": labels, "a": a + 0.7 * labels, "b": b + 0.7 * (labels == 1)})
        table.to_csv(tmp_path / "rows.csv", index=False)
        scenario = {
            "duration": looks,
            "data": {"file": str(tmp_path / "rows.csv"), "folds": 3},
            "sensors": [{"name": name, "columns": [name]} for name in "ab"],
            "fusion": {"calibration_runs": 600},
        }
        lost.append(means(study(scenario, runs=600))["true_class_lost"].item())
    assert np.mean(lost) <= at_most(0.05, 8 * 200)  # the tables' rows are what is independent
