"""Requirements, a sensor's worth, costs and curves, against closed forms."""

import json

import numpy as np
import pandas as pd
import pytest

from fusion_sim import Frame, Mass, ScenarioError, compare, load_scenario, run, save, sweep_result
from fusion_sim.experiment.scoring.requirements import requirements_table
from fusion_sim.experiment.scoring.samples import Sample
from fusion_sim.recogniser.decision import Decider
from fusion_sim.report import story

CLOSING = {"name": "t", "count": 4, "position": [100, 0], "velocity": [-10, 0]}
NEAR = {"name": "near", "declare": "bad", "before": {"range": 45}, "probability": 0.9}


@pytest.fixture(scope="module")
def comparison(spotters):
    """Targets appear between two looks. They are within 80 for the last 3 or 4 before the zone."""
    sensors = {"detection": 0.2}, {"detection": 0.3, "range": 80}
    scenario = spotters(*sensors, targets=[CLOSING | {"appears": {"between": [0, 3]}}])
    scenario["requirements"].append(NEAR)
    extras = {"duration": 40, "curves_from": "appearance", "costs": {"undecided": 0.1}}
    return compare(scenario | extras, runs=600, jobs=1)


def test_probabilities_and_verdicts(comparison, tmp_path):
    save(comparison, tmp_path)
    found = json.loads((tmp_path / "summary.json").read_text())["requirements"]["plain"]
    expected = {"soon": 1 - 0.8**3 * 0.7, "near": 1 - (0.8**5 * 0.7**3 + 0.8**6 * 0.7**4) / 2}
    for name, probability in expected.items():
        assert found[name]["low"] < probability < found[name]["high"] < found[name]["low"] + 0.05
        assert found[name]["false_mean"] == 0
    assert [found[name]["verdict"] for name in expected] == ["met", "undecided"]


def test_time_and_range_at_declaration(comparison):
    declared = comparison.declarations.query("requirement == 'near' and belongs").dropna()
    assert declared["range"].to_numpy() == pytest.approx(abs(100 - 10 * declared["time"]))
    assert (declared["time"] <= 2).mean() == pytest.approx(1 - 0.8**2, abs=0.04)


def test_curves_count_from_appearance(comparison):
    sizes = comparison.curves.query("metric == 'set_size'").set_index("time")["mean"]
    assert sizes[[1, 2, 3]].tolist() == pytest.approx([2.6, 2.28, 1 + 2 * 0.8**3 * 0.7], abs=0.06)


def test_a_sensor_is_worth_time_and_requirements_where_accuracy_shows_nothing(comparison):
    worth = comparison.sensors.query("sensor == 's1' and case == 'without'").set_index("metric")
    assert worth.loc["accuracy", "change_low"] < 0 < worth.loc["accuracy", "change_high"]
    assert worth.loc["time_to_single", "mean"] == pytest.approx(1 / 0.2 - 0.5, abs=0.25)
    assert worth.loc["time_to_single", "change_low"] > 1
    assert worth.loc["requirement:soon", "change"] == pytest.approx(-0.3 * 0.8**3, abs=0.025)


def test_a_sweep_of_positions_reports_requirements_and_false_declarations(spotters, tmp_path):
    liar = {"detection": 0.4, "range": 80, "faults": [{"kind": "spoof", "as": "a"}]}
    scenario = spotters(liar, targets=[CLOSING], requirements=[NEAR | {"probability": 0.7}])
    places = {"sensors.s0.position": ["[0, 0]", "[-25, 0]"]}
    result = sweep_result(scenario, places, runs=300, jobs=1)
    for column in ("mean", "false_mean"):
        assert result.requirements[column].tolist() == pytest.approx([1 - 0.6**4, 0.4], abs=0.05)
    assert result.requirements["verdict"].tolist() == ["met", "missed"]
    save(result, tmp_path)
    assert pd.read_csv(tmp_path / "sweep.csv")["metric"].tolist().count("requirement:near") == 2


def test_the_interval_covers_when_targets_of_a_run_go_together(spotters):
    scenario, rng, covered = load_scenario(spotters({})), np.random.default_rng(0), 0
    rest = {"requirement": "soon", "truth": "a", "reached": True, "time": 1.0, "range": 1.0}
    rest["false"] = False
    for _ in range(150):
        sizes = rng.choice([1, 9], 80)  # crowded runs do worse: the share is (0.9 + 9 · 0.4) / 10
        run_of = np.repeat(np.arange(80), sizes)
        in_time = (rng.random(80) < np.where(sizes == 1, 0.9, 0.4))[run_of]
        table = pd.DataFrame({"run": run_of, "belongs": True, "in_time": in_time} | rest)
        (row,) = requirements_table(table, scenario, Sample(run_of)).itertuples()
        covered += row.low < 0.45 < row.high
    assert 134 <= covered < 150


def test_a_set_within_a_category_is_declared_though_no_class_is(spotters, tmp_path):
    sensor = {"confusion": {"a": {"a": 0.5, "b": 0.5}, "b": {"a": 0.5, "b": 0.5}, "c": {"c": 1}}}
    result = run(spotters(sensor, targets=[{"name": "t", "class": "b", "appears": 2.5}]), jobs=1)
    lines = [(line.time, line.text) for line in story.story(result, result.timelines[0], 9)[0]]
    assert (3, "declared bad, which is right") in lines and "undecided" in lines[-1][1]
    assert result.declarations[["in_time", "time"]].to_numpy().tolist() == [[True, 0.5]]
    save(result, tmp_path)
    table = pd.read_csv(tmp_path / "categories.csv")
    assert table["belief"].min() > 0.99 and table["declared"].all()


def test_the_decision_has_the_least_expected_cost(spotters):
    matrix = {"a": {"c": 2}, "bad": {"c": 9}, "c": {"bad": 3}}
    costs = {"decisions": ["bad", "c"], "matrix": matrix, "undecided": 1}
    scenario = load_scenario(spotters({}, costs=costs, priors={"a": 1, "b": 2, "c": 7}))
    likelihoods = np.random.default_rng(0).dirichlet([1, 1, 1], 300)
    mass = Mass.from_singletons(Frame(["a", "b", "c"]), np.c_[likelihoods, np.zeros(300)])
    a, b, c = (likelihoods * [1, 2, 7]).T
    expected = np.argmin([a + b + c, 3 * c, 2 * a + 9 * b], axis=0)
    assert len(set(expected)) == 3
    actions = Decider.of(scenario).decide(mass, np.zeros(300, bool), np.ones((300, 3), bool))
    assert (actions == expected).all()


def test_mean_cost_and_priors_that_leave_the_margins_alone(spotters):
    noisy = spotters({"confusion": 0.7}, duration=1, requirements=[], costs={"undecided": 0.2})
    even = compare(noisy, runs=10, jobs=1)
    skewed = compare(noisy | {"priors": {"a": 8, "b": 1, "c": 1}}, runs=500, jobs=1)
    assert even.calibration == skewed.calibration
    assert set(even.runs["action"]) == {"(undecided)"}
    # Only a declared a is sure enough. It comes with a chance of 0.56 + 0.03, the latter wrongly.
    assert set(skewed.runs["action"]) == {"a", "(undecided)"}
    assert skewed.runs["cost"].mean() == pytest.approx(0.03 + 0.41 * 0.2, abs=0.012)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"requirements": [NEAR]}, "needs a target with a 'position'"),
        ({"requirements": [NEAR | {"within": 3}]}, "either 'within' or 'before'"),
        ({"requirements": [NEAR | {"declare": "bda"}]}, "unknown class or category 'bda'"),
        ({"priors": {"a": 1}}, "missing for 'b', 'c'"),
        ({"costs": {"matrix": {"a": {"bad": 1}}}}, "list it in 'costs.decisions'"),
    ],
)
def test_mistakes_are_named(spotters, keys, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario(spotters({}, **keys))
