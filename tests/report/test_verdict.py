from dataclasses import replace

import numpy as np
import pytest

from fusion_sim import with_values
from fusion_sim.experiment import Lead
from fusion_sim.report import story
from fusion_sim.report.descriptions.answer import conclusion
from fusion_sim.report.descriptions.comparison import remarks
from fusion_sim.report.figures import style


def verdict(comparison):
    answer = conclusion(comparison)
    return " ".join([answer.sentence, *answer.reasons])


def test_a_strategy_keeps_its_pen_between_studies():
    few = style.strategy_pens(["mine", "vote"])
    many = style.strategy_pens(["oracle", "vote", "dempster", "resilient", "textbook", "mine"])
    assert few == {name: many[name] for name in few}


@pytest.mark.parametrize("count", [4, 60])
def test_no_two_strategies_of_a_study_look_alike(count):
    names = ["dempster", "yager", "bayes", "oracle", *(f"rule {i}" for i in range(count))]
    pens = style.strategy_pens(names).values()
    assert len(set(pens)) == len(names)
    assert len({pen.colour for pen in pens}) == min(len(names), 11)


def test_the_verdict_passes_over_the_oracle(make_comparison):
    comparison = make_comparison(("oracle", "dempster", "vote"))
    scenario = with_values(comparison.scenario, {"strategies": list(comparison.ranking)})
    lead = Lead("dempster", "vote", "time_to_single", -2, -3, -1, within_noise=False)
    assert verdict(replace(comparison, scenario=scenario, lead=lead)) == (
        "dempster ranks first: it comes down to one class in 14.0 s on average, and keeps the "
        "promised risk of 5%. Its lead over vote in time to a single class is real, as both were "
        "trained from this seed: -2.0 s (-3.0 to -1.0)."
    )


@pytest.mark.parametrize(
    ("verdicts", "said"),
    [
        ("kept kept kept", "dempster ranks first, within the noise of yager: it"),
        ("unproven broken broken", "it comes down to one class in 12.0 s on average, but"),
        ("kept kept kept", "It is not shown to be better than yager."),
        ("kept unproven unproven", "ahead of yager only as that one's promise is unproven"),
        ("broken broken broken", "breaks the promised risk of 5%, as all the ranked strategies do"),
    ],
)
def test_the_verdict_claims_no_more_than_was_measured(comparison, verdicts, said):
    promise = comparison.promise.assign(verdict=verdicts.split())
    assert said in verdict(replace(comparison, promise=promise))


@pytest.mark.parametrize(
    ("overall", "said"), [(0.3, "50.0% lost for class truck"), (0.9, "90.0% lost")]
)
def test_a_broken_promise_is_not_understated(comparison, overall, said):
    comparison.promise["verdict"] = ["kept", "kept", "broken"]
    lost = "strategy == 'vote' and metric == 'true_class_lost'"
    comparison.metrics.loc[comparison.metrics.eval(lost), "mean"] = overall
    truck = comparison.by_class.eval(lost) & (comparison.by_class["class"] == "truck")
    comparison.by_class.loc[truck, ["mean", "low", "high"]] = 0.5, 0.4, 0.6
    assert next(remarks(comparison)) == f"vote breaks the promise: {said}."


def test_injected_faults_are_listed_by_sensor(run):
    faults = [
        {"kind": "spoof", "as": "car", "start": 5},
        {"kind": "outage", "start": 1, "end": 3, "probability": 0.3},
    ]
    run = replace(run, scenario=with_values(run.scenario, {"sensors.camera.faults": faults}))
    assert story.faults(run) == {
        "camera": [
            story.FaultSpell(1, 3, "outage, 30% of looks"),
            story.FaultSpell(5, np.inf, "spoof as car"),
        ]
    }
    assert story.faults(replace(run, number=None)) == {}
