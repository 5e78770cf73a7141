"""Errors that more looks do not average out, and the ceiling that they put on accuracy."""

import numpy as np
import pytest
from scipy import stats

SECOND = 1_000_000


@pytest.fixture
def two_classes(load):
    def two_classes(duration, **eye):
        return load(duration=duration, classes=["a", "b"], sensors=[{"name": "eye", **eye}])

    return two_classes


def assert_oracle_accuracy(world, expected, runs=3000):
    scene = world.observe(range(runs), "evaluation", oracle=True)
    sums = scene.observations.reports["eye"].log_likelihoods.reshape(runs, -1, 2).sum(axis=1)
    right = (sums.argmax(axis=1) == scene.truth.labels[:, 0]).sum()
    assert stats.binomtest(int(right), runs, expected).pvalue > 0.001


@pytest.mark.parametrize("looks", [1, 30])
def test_spread_caps_the_accuracy(two_classes, looks):
    """Φ(d / 2σ) with σ² = spread² + std² / looks, so never above Φ(d / (2 spread))."""
    world = two_classes(looks, features={"mean": {"a": 0, "b": 2}, "std": 2, "spread": 1})
    assert_oracle_accuracy(world, stats.norm.cdf(1 / np.sqrt(1 + 4 / looks)))


def test_a_sensor_that_always_repeats_is_as_good_as_its_first_look(two_classes):
    assert_oracle_accuracy(two_classes(30, confusion=0.8, correlation=1), 0.8)


def test_a_target_keeps_its_traits_and_each_library_sample_has_its_own(simulate):
    features = {"mean": {"a": [0, 0], "b": [0, 0], "c": [0, 0]}, "spread": [2, 0]}
    world = simulate({"features": features, "library": 2000}, duration=2)
    reports = world.observe(range(4000), "evaluation").observations.reports["eye"]
    expected = [[5, 0, 4, 0], [0, 1, 0, 0], [4, 0, 5, 0], [0, 0, 0, 1]]
    assert np.cov(reports.features.reshape(4000, 4).T) == pytest.approx(
        np.array(expected), abs=0.35
    )
    assert world.library("eye").features.var(axis=0) == pytest.approx([5, 1], rel=0.06)


def test_repeats_leave_the_confusion_matrix_as_it_is(simulate):
    eye = {"features": None, "confusion": 0.7, "correlation": 0.6}
    world = simulate(eye, targets=[{"name": "t", "class": "a"}], duration=5)
    reports = world.observe(range(4000), "evaluation").observations.reports["eye"]
    right = reports.features.reshape(4000, 5) == 0
    assert right.mean(axis=0) == pytest.approx(0.7, abs=0.025)
    assert np.corrcoef(right.T)[0] == pytest.approx(0.6 ** np.arange(5), abs=0.05)


def test_a_declaration_is_not_repeated_once_the_class_has_changed(simulate):
    target = {"name": "t", "class": "a", "changes": [{"time": 3, "class": "c"}]}
    eye = {"features": None, "confusion": 1, "correlation": 1}
    scene = simulate(eye, targets=[target], duration=4).observe([0], "evaluation")
    assert scene.observations.reports["eye"].features[:, 0].tolist() == [0, 0, 2, 2]
