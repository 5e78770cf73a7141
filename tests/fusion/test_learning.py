import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.stats import binom

from fusion_sim.fusion import Reliability
from fusion_sim.fusion.reliability import learn_reliability
from fusion_sim.fusion.thresholds import Scores, conformal_quantile


def test_novelty_gives_the_information_in_ar1_looks():
    rho, n = 0.8, 30
    information = np.linalg.inv(toeplitz(rho ** np.arange(n))).sum()
    assert n * Reliability(novelty=(1 - rho) / (1 + rho)).factor(n) == pytest.approx(information)


def test_persistence_gives_the_information_in_looks_with_a_shared_error():
    information = np.linalg.inv(0.7 * np.eye(12) + 0.3).sum()
    assert 12 * Reliability(persistence=0.3).factor(12) == pytest.approx(information)


def test_learning_recovers_what_each_sensor_is_worth():
    """An exact sensor, one that overstates threefold, one of noise, and one that repeats itself."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=4000)
    noise = rng.normal(size=(4000, 8, 4))
    noise[:, :, 3] = noise[:, :1, 3]
    ratios = 0.6 * (0.6 * (labels - 0.5)[:, None, None] * [1, 1, 0, 1] + noise) * [1, 3, 1, 1]
    scores = np.stack([np.zeros_like(ratios), ratios.cumsum(axis=1)], axis=-1).reshape(-1, 4, 2)
    looks = np.tile(np.arange(1.0, 9)[:, None], (4000, 4))
    learned = learn_reliability(scores, looks, labels.repeat(8), np.full(32000, 1 / 8))
    assert [each.factor(8) for each in learned] == pytest.approx([1, 1 / 3, 0, 1 / 8], abs=0.12)


@pytest.mark.parametrize(("n", "risk"), [(400, 0.05), (1500, 0.01), (80, 0.2)])
def test_the_threshold_is_the_lowest_that_keeps_the_risk_nine_times_in_ten(n, risk):
    above = n - 1 - int(conformal_quantile(np.arange(float(n)), risk))
    assert binom.cdf(above, n, risk) <= 0.1 < binom.cdf(above + 1, n, risk)


def test_a_run_counts_by_its_worst_target_and_a_class_by_its_own_tracks():
    gap = np.full((8, 1, 2), -np.inf)
    gap[::2, 0, 0], gap[1::2, 0, 1] = [1, 2, 3, 4], [9, 0, 0, 0]
    scores = Scores(np.repeat(np.arange(4), 2), gap, np.zeros(8))
    assert scores.margins(0.2).tolist() == [[9, 9]]
    assert scores.margins_by_class(0.2).tolist() == [[4, 9]]
    assert np.isinf(scores.margins(0.19)).all()
