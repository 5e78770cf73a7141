"""Traffic, false declarations a day, budgets and alternatives, against closed forms."""

import json

import numpy as np
import pytest

from fusion_sim import InputError, ScenarioError, compare, design, load_scenario, with_values
from fusion_sim.experiment.designing import designs
from fusion_sim.experiment.scoring.requirements import requirements_table
from fusion_sim.experiment.scoring.samples import Sample
from fusion_sim.report.descriptions.design import reasons, recommendation
from fusion_sim.report.export.summary import comparison_summary

TRAFFIC = {"a": 1, "b": 30, "c": 170}
STOP = {"name": "stop", "declare": "a", "within": 1, "probability": 0.6}


@pytest.fixture
def one_look(spotters):
    """A single look, in which 30% of b pass for a. With a risk of 40% that declares them."""
    confusion = {"a": {"a": 1}, "b": {"a": 0.3, "b": 0.7}, "c": {"c": 1}}

    def make(limit):
        return spotters(
            {"confusion": confusion, "price": 1},
            duration=1,
            traffic=TRAFFIC,
            fusion={"calibration_runs": 300, "risk": 0.4},
            requirements=[STOP | {"false_per_day": limit}],
        )

    return make


def test_rare_classes_get_their_runs_and_results_are_weighted_back(one_look):
    result = compare(one_look(20), runs=900, jobs=1)
    assert result.runs["truth"].value_counts().min() > 1100
    (row,) = result.requirements.to_dict("records")
    assert row["false_per_day"] == pytest.approx(0.3 * 30, rel=0.1)
    assert row["false_per_day_low"] < 9 < row["false_per_day_high"] < 13
    assert row["false_share"] == pytest.approx(9 / 10, abs=0.02) and row["verdict"] == "met"
    accuracy = result.metrics.set_index("metric")["mean"]["accuracy"]
    assert accuracy == pytest.approx(1 - 9 / 201, abs=0.006)
    summary = json.loads(comparison_summary(result))["requirements"]["plain"]["stop"]
    assert summary["false_per_day"] == {
        "mean": row["false_per_day"],
        "low": row["false_per_day_low"],
        "high": row["false_per_day_high"],
    }


def test_design_names_the_risk_that_a_limit_needs(one_look):
    result = design(one_look(5), runs=300, jobs=1)
    assert result.best is None and result.requirements["verdict"].tolist() == ["missed"]
    assert result.requirements["mean"].tolist() == [1] and result.risks_needed == {"stop": 0.025}
    assert any("Set fusion.risk to 0.025 or less" in each for each in reasons(result))
    advised = design(with_values(one_look(5), {"fusion.risk": 0.025}), runs=300, jobs=1)
    assert advised.requirements["false_per_day_high"][0] < 5 and not advised.risks_needed


def test_no_false_declaration_is_no_weaker_a_proof_than_one(one_look):
    result = compare(one_look(20), runs=100, jobs=1)
    table, sample = result.declarations.assign(false=False), Sample(result.runs["run"].to_numpy())
    table["time"] = table["time"].where(table["belongs"])
    none = requirements_table(table, result.scenario, sample)
    table.loc[(table["truth"] == "b").idxmax(), "false"] = True
    one = requirements_table(table, result.scenario, sample)
    assert 0 < none["false_per_day_high"][0] <= one["false_per_day_high"][0]
    # Nor does it prove that few alarms are false, as a day has 200 others and 1 of class a.
    assert none["false_share_high"][0] > 0.4


def test_a_class_that_never_comes_leaves_the_daily_number_unknown(one_look):
    targets = [{"name": name, "class": name} for name in "ac"]
    result = compare(one_look(20) | {"targets": targets}, runs=50, jobs=1)
    (row,) = result.requirements.to_dict("records")
    assert np.isnan(row["false_per_day"]) and row["verdict"] == "undecided"
    assert any("never among the targets" in note for note in result.notes)


def test_priors_follow_the_traffic_unless_they_are_given(one_look):
    scenario = load_scenario(one_look(1))
    assert scenario.priors == TRAFFIC
    assert with_values(scenario, {"traffic.a": 7}).priors == TRAFFIC | {"a": 7}
    own = dict.fromkeys("abc", 1)
    assert load_scenario(one_look(1) | {"priors": own}).priors == own


@pytest.mark.parametrize("most_to_try_all", [10, 0])
def test_a_suite_has_at_most_one_of_some_alternatives(spotters, monkeypatch, most_to_try_all):
    monkeypatch.setattr(designs, "MOST_TO_TRY_ALL", most_to_try_all)
    sensors = [{"detection": d, "price": p} for d, p in ((0.2, 1), (0.2, 2), (0.5, 4))]
    result = design(spotters(*sensors, alternatives=[["s0", "s1"]]), runs=100, jobs=1)
    assert result.best == ("s2",)  # s0 and s1 together would do, and be cheaper
    assert not any({"s0", "s1"} <= set(each) for each in result.suites["sensors"])


def test_no_suite_is_past_the_budget(spotters):
    scenario = spotters({"detection": 0.1, "price": 2}, {"detection": 0.5, "price": 4})
    result = design(scenario, runs=100, budget=3, jobs=1)
    assert result.suites["sensors"].tolist() == [("s0",)]
    assert recommendation(result).startswith("FAIL. No suite within the budget of 3 meets")
    with pytest.raises(InputError, match="the cheapest costs 2"):
        design(scenario | {"budget": 1})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"traffic": {"a": 1}}, "missing for 'b', 'c'"),
        ({"requirements": [STOP | {"false_per_day": 1}]}, "needs 'traffic'"),
        ({"alternatives": [["s0", "s9"]]}, "unknown sensor 's9'"),
        ({"alternatives": [["s0", "s1"]]}, "'s1' needs a 'price'"),
        ({"alternatives": ["s0", "s1"]}, "two or more sensors in each list"),
    ],
)
def test_mistakes_are_named(spotters, keys, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario(spotters({"price": 1}, {}, **keys))
