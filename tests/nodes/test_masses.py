"""Sensors whose looks are masses, or a classifier's probabilities."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from fusion_sim import Frame, InputError, Mass, calibrate, combine, compare, run
from fusion_sim.nodes import MassesNode
from fusion_sim.scenario import load_scenario
from fusion_sim.scenario.table import load_table

CLASSES = ["a", "b", "c"]
FRAME = Frame(CLASSES)
EPISODES, LOOKS = 60, 5
LABELS = np.repeat(np.arange(EPISODES) % 3, LOOKS)
OWN = dict(zip(CLASSES, CLASSES, strict=True))


@pytest.fixture
def recorded(tmp_path):
    def recorded(rows, masses=OWN, **changes):
        table = pd.DataFrame(rows, columns=list(masses.values()))
        table["episode"], table["time"] = np.divmod(table.index, LOOKS)
        table.assign(label=np.take(CLASSES, LABELS)).to_csv(tmp_path / "looks.csv", index=False)
        data = {"file": str(tmp_path / "looks.csv"), "episode": "episode", "time": "time"}
        return {
            "data": data | {"folds": 2},
            "sensors": [{"name": "net", "masses": masses}],
        } | changes

    return recorded


def posteriors(shift=(0, 0, 0)):
    """Exact for unit normal features around 1.5 on the true class's axis, unless shifted."""
    features = 1.5 * np.eye(3)[LABELS] + np.random.default_rng(0).normal(size=(len(LABELS), 3))
    return softmax(1.5 * features + shift, axis=1)


def test_bayes_without_a_correction_is_the_normalised_product(recorded):
    rows = posteriors()
    scenario = recorded(rows, strategies=[{"preset": "bayes", "correction": "none"}])
    product = rows[:LOOKS].cumprod(axis=0)
    (timeline,) = run(scenario, jobs=1).timelines
    assert timeline.probability == pytest.approx(product / product.sum(axis=1)[:, None], abs=1e-8)


def test_masses_on_overlapping_categories_combine_as_they_are_given(recorded):
    rows = np.random.default_rng(1).dirichlet(np.ones(4), len(LABELS))
    plain = {"preset": "textbook", "forgetting": {}}
    scenario = recorded(
        rows,
        {"a": "a", "low": "low", "slow": "slow", "any": "rest"},
        categories={"low": ["a", "b"], "slow": ["b", "c"]},
        strategies=[plain, {"name": "fading", "forgetting": {"half_life": 2}}],
    )
    sets = ["a", ("a", "b"), ("b", "c"), FRAME.all]
    fused = combine(Mass(FRAME, dict(zip(sets, row, strict=True))) for row in rows[:LOOKS])
    (timeline,) = run(scenario, jobs=1).timelines
    assert timeline.belief[-1] == pytest.approx(fused.belief())
    assert timeline.plausibility[-1] == pytest.approx(fused.plausibility())
    (timeline,) = run(scenario, "fading", jobs=1).timelines
    first = np.array([rows[0] @ holds for holds in ([1, 1, 0, 1], [0, 1, 1, 1], [0, 0, 1, 1])])
    assert timeline.looks["net"].support[0] == pytest.approx(first / first.sum())


def test_nested_sets_stay_exact_under_any_strategy():
    node = MassesNode.of(FRAME, "xyz", (("a",), ("a", "b"), ("a", "b", "c")), kept_whole=False)
    mass = Mass.from_weights(FRAME, node.given(np.array([[0.2, 0.5, 0.3]]))[0], node.sets)
    assert [mass.mass("a"), mass.mass(("a", "b"))] == pytest.approx([0.2, 0.5])


def test_a_correction_is_kept_where_it_helps_and_only_there(recorded):
    def accuracies(shift):
        runs = compare(recorded(posteriors(shift)), ["dempster", "uncorrected"], jobs=1).runs
        return runs.groupby("strategy")[["step_accuracy", "brier"]].mean().to_numpy()

    corrected, plain = accuracies((0, 0, 0))
    assert corrected == pytest.approx(plain)
    corrected, plain = accuracies((4, 0, 0))
    assert corrected[0] > 0.85 > 0.6 > plain[0]


def test_blanks_are_zero_where_the_rest_sums_to_one_and_no_column_is_dropped(recorded):
    rows = np.tile([0.67, 0.34, np.nan], (len(LABELS), 1))
    rows[:3] = [0.2, 0.3, 0.5], [0.2, np.nan, 0.5], [np.nan] * 3
    looks = load_table(load_scenario(recorded(rows))).features["net"]
    assert np.isnan(looks).any(axis=1).nonzero()[0].tolist() == [1, 2]
    assert looks[3].tolist() == [0.67, 0.34, 0]


def test_live_looks_are_matched_by_column_and_checked(recorded):
    live = calibrate(recorded(posteriors()), "uncorrected", jobs=1)
    mass, _ = live.classify("net", {"c": 0.5, "a": 0.2, "b": 0.3})
    assert mass.belief() == pytest.approx([0.2, 0.3, 0.5])
    with pytest.raises(InputError, match=r"'net'.*sum to 1"):
        live.observe("net", "t", 0, [2.0, -1.0, 0.0])


@pytest.mark.parametrize(
    ("row", "masses", "cause"),
    [
        ([0.5, 0.2, 0.1], OWN, "looks.csv, line 4"),
        ([1.2, -0.2, 0], OWN, "found 1.2, -0.2, 0"),
        ([1, 0, 0], {"a": "a", "b": "b", "d": "c"}, "unknown class or category 'd'"),
    ],
)
def test_what_is_no_mass_is_refused(recorded, problems, row, masses, cause):
    rows = posteriors()
    rows[2] = row
    (problem,) = problems(recorded(rows, masses))
    assert cause in str(problem)


def test_drawn_rows_mix_with_a_knn_sensor_under_a_spoof_and_a_lossy_link(recorded):
    scenario = recorded(posteriors(), duration=6, fusion={"calibration_runs": 100})
    scenario["data"] = {"file": scenario["data"]["file"], "folds": 2}
    scenario["targets"] = [{"name": "t", "class": "a"}]
    spoof = {"kind": "spoof", "as": "c"}
    scenario["sensors"][0] |= {"faults": [spoof], "link": {"loss": 0.5}}
    scenario["sensors"].append({"name": "knn", "columns": ["a", "b"], "node": "textbook"})
    result = compare(scenario, ["dempster", "oracle"], 60, jobs=1)
    alone = result.sensors.query("case == 'alone' and metric == 'accuracy'").set_index("sensor")
    assert alone.loc["net", "mean"] < 0.1 and alone.loc["knn", "mean"] > 0.9
    assert result.reports.loc["net", "lost"] > 100 and "oracle is left out" in result.notes[0]
