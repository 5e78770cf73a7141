"""Every rule's name is a strategy, in two forms, and results say what each is made of."""

import io
import json
from functools import reduce

import pytest
from rich.console import Console

from fusion_sim import Frame, Mass, Strategy, combine, compare, run, save, show, with_values
from fusion_sim.scenario import filled_in
from fusion_sim.scenario.strategy import rule_names

FRAME = Frame(["a", "b", "c"])
ACCURACIES = {"ear": 0.6, "eye": 0.8}
PAIR = {
    "duration": 4,
    "classes": list(FRAME),
    "sensors": [{"name": name, "confusion": share} for name, share in ACCURACIES.items()],
    "fusion": {"calibration_runs": 60},
}


@pytest.fixture(autouse=True)
def few_field_runs(monkeypatch):
    monkeypatch.setattr("fusion_sim.world.simulation.QUICK_REPORTS", 2000)


@pytest.mark.parametrize("rule", ["dempster", "pcr5", "deng", "yager"])
def test_the_plain_form_is_the_rule_on_the_looks_and_nothing_else(rule):
    scenario = with_values(PAIR, {"fusion.forgetting": {"half_life": 1}})
    (timeline,) = run(scenario, f"textbook_{rule}", jobs=1).timelines
    looks = [
        [
            Mass(FRAME, {FRAME.classes[declared]: share, FRAME.all: 1 - share})
            for declared in timeline.looks[sensor].support.argmax(axis=1)
        ]
        for sensor, share in ACCURACIES.items()
    ]
    periods = [combine(both, rule) for both in zip(*looks, strict=True)]
    expected = reduce(lambda before, news: combine([before, news], rule), periods)
    assert timeline.belief[-1] == pytest.approx(expected.belief())


def test_every_rule_runs_in_both_forms():
    names = [form + rule for rule in rule_names() for form in ("", "textbook_")]
    result = compare(PAIR, names, 60, jobs=1)
    assert result.calibration["xiao"]["over_sensors"] == "xiao"
    assert set(result.ranking) == set(names)
    assert result.runs.groupby("strategy")["step_accuracy"].mean().min() > 0.5  # chance is 1/3


def test_a_name_implies_its_rule_unless_it_is_that_of_the_rule_over_time():
    assert filled_in(Strategy(name="deng", correction="none")).over_sensors == "deng"
    folded = Strategy(name="deng", order="sensors_first", over_time="deng")
    assert filled_in(folded).over_sensors == "dempster"


def test_results_say_what_ran(small, tmp_path):
    own = Strategy(name="own", correction="contextual", forgetting={"window": 3}, sensors=["radar"])
    result = compare(small(), ["murphy", "textbook_murphy", own], 20, jobs=1)
    save(result, tmp_path, figure_formats=[])
    parts = json.loads((tmp_path / "summary.json").read_text())["made_of"]
    assert parts["murphy"] == {
        "evidence": "evidential_knn nodes, corrected by a matrix on log-evidence",
        "combination": "dempster over time, then murphy over sensors; learned reliability; "
        "broken sensors set aside",
        "decision": "calibrated set",
    }
    assert parts["textbook_murphy"]["evidence"] == "denoeux nodes, uncorrected"
    assert parts["own"]["evidence"].endswith("discounted by class")
    assert "window 3 s" in parts["own"]["combination"]
    show(result, Console(file=(terminal := io.StringIO()), width=400), details=True)
    pages = [(tmp_path / name).read_text() for name in ("report.html", "comparison-details.tex")]
    assert all(parts["murphy"]["combination"] in text for text in [terminal.getvalue(), *pages])


def test_pcr5_and_the_default_follow_switches_of_type_that_plain_dempster_misses():
    scenario = with_values("type_tracking", {"fusion.calibration_runs": 200})
    curves = compare(scenario, runs=100, jobs=1).curves
    late = curves.query("metric == 'accuracy' and time in (40, 78, 110)").groupby("strategy")[
        "mean"
    ]
    assert late.min()[["dempster", "textbook_pcr5"]].min() > 0.85
    assert late.max()["textbook_dempster"] < 0.05
