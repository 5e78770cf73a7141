"""Seeded Monte Carlo checks of the promises. Run them with `pytest -m statistical`."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from fusion_sim import compare, with_values
from fusion_sim.scenario import PRESETS

pytestmark = pytest.mark.statistical
RUNS = 2000


def means(scenario, strategies, runs=RUNS):
    metrics = compare(scenario, strategies, runs).metrics
    return metrics.pivot(index="strategy", columns="metric", values="mean")


def at_most(risk, runs=RUNS):
    """The measured rate that a true rate of `risk` exceeds once in a thousand studies."""
    return binom.ppf(0.999, runs, risk) / runs


@pytest.mark.parametrize("risk", [0.01, 0.05, 0.2])
@pytest.mark.parametrize("name", ["clean", "correlated"])
def test_the_risk_holds_and_textbook_breaks_it(name, risk):
    scenario = with_values(name, {"fusion.risk": risk, "seed": 11, "duration": 30})
    lost = means(scenario, ["dempster", "textbook"])["true_class_lost"]
    assert risk / 4 < lost["dempster"] <= at_most(risk)
    assert lost["textbook"] > 2 * risk


def test_every_calibrated_preset_holds_it_on_a_bad_link(small):
    sensor = {"correlation": 0.5, "bias": 0.4, "link": {"jitter": 3, "loss": 0.2}}
    scenario = small(sensor, {"calibration_runs": 3000}, duration=20)
    assert means(scenario, list(PRESETS))["true_class_lost"].drop("textbook").max() <= at_most(0.05)


def test_it_holds_for_a_whole_run_of_named_hard_targets(small):
    targets = [{"name": name, "class": "drone"} for name in "xyz"]
    scenario = small(fusion={"calibration_runs": 3000}, targets=targets)
    rows = compare(scenario, ["dempster"], RUNS).runs
    assert 0.01 < rows.groupby("run")["true_class_lost"].max().mean() <= at_most(0.05)


@pytest.mark.parametrize(("grace", "metric"), [(0, "true_class_lost"), (6, "lost_after_grace")])
def test_it_holds_through_a_change_of_class(small, grace, metric):
    targets = [{"name": "t", "changes": [{"time": 15}]}]
    scenario = small(
        fusion={"calibration_runs": 3000, "grace": grace}, targets=targets, duration=30
    )
    result = means(scenario, ["dempster"]).iloc[0]
    assert result[metric] <= at_most(0.05) and result["false_alarm"] <= at_most(0.01)


@pytest.mark.parametrize(
    ("name", "accuracy", "slowdown"),
    [
        ("clean", 0.99, 1.25),
        ("correlated", 0.91, 1.25),
        ("imbalanced", 0.99, 1.5),
        ("biased", 0.99, 1.5),
    ],
)
def test_the_default_is_close_to_the_bayes_limit(name, accuracy, slowdown):
    table = means(name, ["dempster", "oracle"])
    default, oracle = table.loc["dempster"], table.loc["oracle"]
    assert default["true_class_lost"] <= 0.07 and default["accuracy"] >= accuracy
    assert default["time_to_single"] <= slowdown * oracle["time_to_single"]


def test_resilient_holds_it_against_a_liar():
    table = means("spoofed", ["dempster", "resilient"])
    assert (
        table.loc["resilient", "true_class_lost"] <= 0.07 < table.loc["dempster", "true_class_lost"]
    )
    assert table.loc["resilient", "final_set_size"] <= 2.5 and table["accuracy"].min() >= 0.97


def test_it_holds_on_a_real_recording(benchmark_scenarios):
    table = means(benchmark_scenarios / "hydraulic.yaml", ["dempster", "best_sensor"], None)
    assert table.loc["dempster", "true_class_lost"] <= at_most(0.05, 144)
    assert table.loc["dempster", "step_accuracy"] > max(
        0.94, table.loc["best_sensor", "step_accuracy"]
    )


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
        lost.append(means(scenario, ["dempster"], 600)["true_class_lost"].item())
    assert np.mean(lost) <= 0.07


def test_it_holds_for_a_named_change_between_unlike_classes():
    target = {"name": "t", "class": "fighter", "changes": [{"time": 10, "class": "airliner"}]}
    scenario = with_values("clean", {"duration": 20, "targets": [target]})
    assert means(scenario, ["dempster"])["true_class_lost"].item() <= at_most(0.05)
