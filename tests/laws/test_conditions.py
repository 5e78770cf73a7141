"""One recogniser keeps its risk in each of random conditions, and still rules classes out."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from fusion_sim import compare
from fusion_sim.experiment.evaluation.checkpoint import Checkpoint
from fusion_sim.experiment.studies.comparison import Study
from fusion_sim.parallel.workers import Workers

pytestmark = pytest.mark.statistical

RISK, RUNS, CLASSES = 0.05, 1200, ["a", "b", "c"]


def random_scenario(seed):
    """Odd seeds have a camera to point, so that outages take calibration runs of their own."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return round(float(rng.uniform(low, high)), 2)

    means = dict(zip(CLASSES, (rng.permutation(3) * between(1.2, 1.8)).tolist(), strict=True))
    detection = dict(zip(CLASSES, rng.permutation([0.1, 0.6, 0.9]).tolist(), strict=True))
    return {
        "seed": seed,
        "duration": 10,
        "classes": CLASSES,
        "targets": [{"name": "t", "count": 2}],
        "sensors": [
            {"name": "radar", "features": {"mean": means}, "library": 60},
            {"name": "camera", "confusion": between(0.75, 0.9), "capacity": seed % 2 or None},
            {"name": "beacon", "confusion": 0.7, "detection": detection, "silence": "evidence"},
        ],
        "conditions": [
            {"name": "rain", "set": {"sensors.radar.features.std": between(1.5, 2.5)}},
            {"name": "drift", "set": {"sensors.radar.bias": between(0.5, 1)}},
            {"name": "glare", "set": {"sensors.camera.confusion": between(0.45, 0.6)}},
            "any_one_down",
        ],
        "fusion": {"risk": RISK, "calibration_runs": 900},
    }


@pytest.mark.parametrize("seed", range(4))
def test_the_risk_holds_for_every_class_in_every_condition(seed):
    scenario = random_scenario(seed)
    # A single requirement for each class counts the targets that end with that class alone.
    scenario["requirements"] = [
        {"name": name, "declare": name, "within": 10, "probability": 0.5} for name in CLASSES
    ]
    study = Study(scenario, ["dempster"], RUNS, None)
    plan = replace(study.plan, baseline="")
    with Workers(1) as workers:
        (standing,) = plan.standings(plan.carry_out(workers, Checkpoint())).values()
    assert len(standing) == 7
    for condition, scores in standing.items():
        for label, name in enumerate(CLASSES):
            lost = scores.rows["true_class_lost"][scores.rows["label"] == label]
            assert lost.sum() <= binom.isf(0.001, len(lost), RISK), (condition, name)
        # Sets that never shrink would keep any risk.
        assert scores.requirements["mean"].mean() > 0.6, condition
    assert max(each.rows["true_class_lost"].mean() for each in standing.values()) > RISK / 4


def test_a_recogniser_that_was_not_calibrated_for_them_breaks_it():
    """So the conditions above are hard enough for that test to fail."""
    scenario = random_scenario(0) | {"conditions": []}
    scenario["sensors"][2]["faults"] = ["outage"]
    assert compare(scenario, ["dempster"], 200, jobs=1).promise["verdict"].tolist() == ["broken"]
