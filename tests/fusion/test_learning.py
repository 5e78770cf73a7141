from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.stats import binom

from fusion_sim.fusion import Reliability
from fusion_sim.fusion.reliability import learn_reliability
from fusion_sim.fusion.thresholds import Confidence, Coverage, WorstCases, conformal_quantile

PRIOR = {"spread": 1, "spread_between": 0.25}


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
    learned = learn_reliability(scores, looks, labels.repeat(8), np.full(32000, 1 / 8), **PRIOR)
    assert [each.factor(8) for each in learned] == pytest.approx([1, 1 / 3, 0, 1 / 8], abs=0.12)


@pytest.mark.parametrize(("n", "risk"), [(400, 0.05), (1500, 0.01), (80, 0.2)])
def test_the_threshold_is_the_lowest_that_keeps_the_risk_nine_times_in_ten(n, risk):
    above = (
        n - 1 - int(conformal_quantile(np.arange(float(n)), risk, confidence=Confidence(0.9, 10)))
    )
    assert binom.cdf(above, n, risk) <= 0.1 < binom.cdf(above + 1, n, risk)


def scores_of(label, gap, situation=0, group=-1):
    label, gap = np.array(label), np.array(gap, float)[:, None]
    return WorstCases(label, situation + 0 * label, group + 0 * label, *[gap] * 7)


def test_each_class_has_the_margin_of_its_hardest_situation():
    gap = [1, 2, 3, 4, 9, 0, 0, 0]
    assert scores_of([0] * 4 + [1] * 4, gap).margins(2, 0.2).tolist() == [[4, 9]]
    easy, hard = np.arange(19) / 100, [5, 6, 7, 8]
    mixed = scores_of([0] * 23, [*easy, *hard], np.repeat([0, 1], [19, 4]))
    assert mixed.margins(1, 0.2).item() == 8 > conformal_quantile(mixed.gap[:, 0], 0.2)


def test_a_class_with_too_few_cases_goes_beyond_its_largest_gap():
    scores = scores_of([0] * 9 + [1] * 2 + [2] * 2, [*range(9), 0, 1, 22, 23])
    # Two cases leave a chance of 1/3, and the risk is 1/5. The other class gets the margin of all.
    assert scores.margins(3, 0.2)[0] == pytest.approx([7, 22, 23 + np.log(5 / 3)])
    assert np.isinf(scores.margins(3, 0.05)).all()


def test_runs_that_draw_a_few_rows_count_as_those_rows():
    scores = scores_of([0] * 1000, np.arange(1000) // 100)
    assert scores.margins(1, 0.3).item() == 7
    assert replace(scores, rows=(4,)).margins(1, 0.3).item() == 8  # (4 + 1) · 0.3 − 1 rows above


def test_scores_from_one_group_count_as_one():
    gap, group = np.arange(400.0), np.arange(400) // 100
    assert conformal_quantile(gap, 0.1, group) == np.inf
    assert conformal_quantile(gap, 0.3, group) == 349  # (4 + 1) · 0.3 − 1 = half a group above


def scales(ratios, labels):
    """The scales learned from one look a track, as (tracks, sensors) log-odds of class 1."""
    scores = np.stack([np.zeros_like(ratios), ratios], axis=-1)
    learned = learn_reliability(
        scores, np.ones(ratios.shape), labels, np.ones(len(labels)), **PRIOR
    )
    return np.array([each.scale for each in learned])


def test_a_few_tracks_hardly_set_sensors_apart():
    labels = np.arange(4) % 2
    right, wrong = scales(np.outer(labels - 0.5, [2, -2]), labels)
    assert 0.5 * right < wrong < right


def test_sensors_that_all_seem_useless_still_name_a_leader():
    labels = np.arange(400) % 2
    assert np.all(scales(np.outer(labels - 0.5, [-1, -2]), labels) > 0)


def test_margins_go_over_to_those_without_a_sensor_as_it_falls_short_of_its_looks():
    without = np.array([[5.0, 1], [2, 4]])
    coverage, margins = Coverage(without, np.array([1, 0.5]), 20, 0, 3.0), np.full((1, 2), 2.0)

    def widened(looks, age):
        return coverage.widened(margins, np.array(looks, float), np.array(age, float))[0].tolist()

    assert widened([10, 5], 10) == widened([11, 5], 11) == [2, 2]
    assert widened([0, 5], 10) == [5, 2] and widened([5, 5], 10) == [3.5, 2]
    assert widened([10, 0], 10) == [2, 4]
    assert widened([0, 0], 10) == [5, 4] and widened([30, 15], 30) == [3, 3]
