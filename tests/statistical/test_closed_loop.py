"""The risk holds for each class when the centre chooses where sensors look."""

import pytest
from scipy.stats import binom

from fusion_sim import compare

pytestmark = pytest.mark.statistical


@pytest.mark.parametrize("label", ["random", "c"], ids=["a mix", "all of the hard class"])
def test_the_risk_holds_for_each_class(label):
    means = {"a": [0, 0], "b": [1.5, 0], "c": [0.7, 0.7], "d": [0, 1.6]}
    camera = {"name": "camera", "capacity": 1, "features": {"mean": means}, "library": 100}
    scenario = {
        "duration": 30,
        "classes": list(means),
        "targets": [{"name": "t", "count": 5, "class": label, "appears": {"between": [0, 10]}}],
        "sensors": [
            camera | {"node": "gaussian_bayes", "slew": 1, "period": 0.5, "link": {"delay": 1}},
            {"name": "radar", "confusion": 0.35},
        ],
        "fusion": {"calibration_runs": 1000},
    }
    rows = compare(scenario, ["dempster"], 1000, jobs=1).runs
    for _, lost in rows.groupby("truth")["true_class_lost"]:
        assert 0.015 * len(lost) < lost.sum() <= binom.ppf(0.999, len(lost), 0.05)
