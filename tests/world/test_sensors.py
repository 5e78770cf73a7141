"""When sensors look, and the statistics of what they measure."""

import numpy as np
import pytest
from scipy import stats

SECOND = 1_000_000
ONLY_B = [{"name": "t", "class": "b"}]


def reports(world, runs=1, sensor="eye"):
    return world.observe(range(runs), "evaluation").observations.reports[sensor]


def test_periods_meet_exactly_and_include_the_end(simulate):
    slow = {"name": "slow", "period": 0.3}
    world = simulate({"period": 0.1}, [slow], duration=0.9, fusion={"period": 0.3})
    seen = world.observe([0], "evaluation").observations
    assert seen.times.tolist() == [[300_000, 600_000, 900_000]]
    assert (seen.reports["slow"].arrived == seen.times[0]).all()
    assert (seen.reports["eye"].arrived[2::3] == seen.times[0]).all()
    assert world.reports_per_run == 12


def test_phase_and_jitter_shift_the_looks(simulate):
    measured = reports(simulate({"phase": 0.25, "jitter": 0.5}), 100).measured.reshape(100, 9)
    shifts = measured / SECOND - np.arange(1, 10)
    assert stats.kstest(shifts.ravel(), stats.uniform(0.25, 0.5).cdf).pvalue > 0.001


def test_reports_are_in_order_even_if_jitter_exceeds_the_period(simulate):
    assert (np.diff(reports(simulate({"jitter": 5}, duration=50)).measured) > 0).all()


def test_a_sensor_may_never_report(simulate):
    eye = {"detection": 0, "correlation": 0.5, "faults": [{"kind": "stuck"}]}
    world = simulate({**eye, "link": {"bandwidth": 1, "burst": {"every": 1, "length": 1}}})
    scene = world.observe([0, 1], "evaluation", oracle=True)
    assert scene.observations.reports["eye"].features.shape == (0, 2)
    assert scene.observations.reports["eye"].log_likelihoods.shape == (0, 3)


def test_detection_is_a_chance_per_look(simulate):
    count = len(reports(simulate({"detection": 0.3}), 500).track)
    assert stats.binomtest(count, 5000, 0.3).pvalue > 0.001


def test_bias_and_correlation_are_in_the_field_only(simulate):
    features = {"mean": {"a": [0, 0], "b": [3, -1], "c": [1, 1]}, "std": [2, 0.5]}
    eye = {"features": features, "bias": [1, -2], "correlation": 0.8, "library": 4000}
    world = simulate(eye, targets=ONLY_B, duration=4)
    noise = (reports(world, 4000).features.reshape(4000, 4, 2) - [4, -3]) / [2, 0.5]
    lags = np.abs(np.subtract.outer(range(4), range(4)))
    moments = np.einsum("rif,rjf->ij", noise, noise) / 8000
    assert moments == pytest.approx(0.8**lags, abs=0.05)
    library = world.library("eye", 0)
    samples = library.features[library.labels == 1]
    assert samples.mean(axis=0) == pytest.approx([3, -1], abs=0.1)
    assert abs(np.corrcoef(samples[1:, 0], samples[:-1, 0])[0, 1]) < 0.05


def test_full_covariance_by_class(simulate):
    covariance = {"a": [[1, 0], [0, 1]], "b": [[4, -1.5], [-1.5, 1]], "c": [[1, 0], [0, 1]]}
    features = {"mean": {name: [0, 0] for name in "abc"}, "covariance": covariance}
    drawn = reports(simulate({"features": features}, targets=ONLY_B), 1000).features
    assert np.cov(drawn.T) == pytest.approx(np.array(covariance["b"]), rel=0.06)


def test_student_features_are_multivariate_t(simulate):
    features = {"model": "student", "dof": 3, "std": 2, "mean": {name: [1, 1] for name in "abc"}}
    noise = (reports(simulate({"features": features}), 500).features - 1) / 2
    assert stats.kstest((noise**2).mean(axis=1), stats.f(2, 3).cdf).pvalue > 0.001


def test_a_mixture_draws_its_modes_by_weight(simulate):
    modes = {"a": [{"mean": [0]}], "c": [{"mean": [0]}] * 3}
    modes["b"] = [{"mean": [-5], "weight": 3}, {"mean": [5]}]
    world = simulate({"features": {"model": "mixture", "modes": modes}}, targets=ONLY_B)

    def cdf(x):
        return 0.75 * stats.norm.cdf(x, -5) + 0.25 * stats.norm.cdf(x, 5)

    assert stats.kstest(reports(world, 500).features[:, 0], cdf).pvalue > 0.001


def test_features_and_library_may_be_given_by_group(simulate):
    eye = {
        "groups": {"slow": ["a", "c"], "fast": ["b"]},
        "features": {"mean": {"slow": [0], "fast": [100]}, "std": {"slow": 1, "fast": 2}},
        "library": {"slow": 11, "fast": 4},
    }
    library = simulate(eye).library("eye", 0)
    assert np.bincount(library.labels).tolist() == [6, 4, 5]
    assert ((library.features[:, 0] > 50) == (library.labels == 1)).all()


def test_a_larger_library_starts_with_the_smaller(simulate):
    small = simulate({"library": {"a": 5, "b": 9, "c": 2}}).library("eye", 0)
    large = simulate({"library": 20}).library("eye", 0)
    assert np.bincount(small.labels).tolist() == [5, 9, 2]
    assert (small.features[small.labels == 1] == large.features[large.labels == 1][:9]).all()
