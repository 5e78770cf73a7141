"""Paired tests against their stated error rates, and ranks against published values."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

from fusion_sim.experiment.scoring.significance import (
    auroc,
    corrected_t_test,
    critical_difference,
    friedman,
    holm,
    ranks,
)
from fusion_sim.experiment.studies.classification import macro_f1

# Demšar, JMLR 7 (2006), table 6: four kinds of C4.5 on 14 data sets. The last two of the 13th row
# are both printed as .975, and are ranked apart.
DEMSAR = [
    [0.763, 0.768, 0.771, 0.798],
    [0.599, 0.591, 0.590, 0.569],
    [0.954, 0.971, 0.968, 0.967],
    [0.628, 0.661, 0.654, 0.657],
    [0.882, 0.888, 0.886, 0.898],
    [0.936, 0.931, 0.916, 0.931],
    [0.661, 0.668, 0.609, 0.685],
    [0.583, 0.583, 0.563, 0.625],
    [0.775, 0.838, 0.866, 0.875],
    [1.000, 1.000, 1.000, 1.000],
    [0.940, 0.962, 0.965, 0.962],
    [0.619, 0.666, 0.614, 0.669],
    [0.972, 0.981, 0.9751, 0.975],
    [0.957, 0.978, 0.946, 0.970],
]


def test_demsars_example():
    mean_ranks = ranks(pd.DataFrame(DEMSAR)).mean().to_numpy()
    assert mean_ranks == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    f, p = friedman(mean_ranks, 14)
    assert f == pytest.approx(3.69, abs=5e-3) and p == pytest.approx(stats.f.sf(f, 3, 39))
    assert critical_difference(4, 14) == pytest.approx(1.25, abs=5e-3)


def test_demsars_table_of_critical_values():
    published = [1.960, 2.343, 2.569, 2.728, 2.850, 2.949, 3.031, 3.102, 3.164]
    found = [critical_difference(k, 1) / np.sqrt(k * (k + 1) / 6) for k in range(2, 11)]
    assert found == pytest.approx(published, abs=1e-3)


def test_winning_on_three_data_sets_is_as_likely_as_three_like_coins():
    assert friedman(np.array([1.0, 2.0]), 3)[1] == pytest.approx(1 / 4)


def test_the_corrected_test_is_nadeau_and_bengios():
    wins = np.array([9, 1, 7, 0, 8, 2, 10, 1, 6, 3])  # of 20 rows, in 5 folds dealt twice
    differences = (np.arange(20) < wins[:, None]).ravel() * 1.0
    test = corrected_t_test(differences, np.arange(10).repeat(20), np.arange(200) % 100, 5)
    error = np.sqrt((1 / 10 + 20 / 80) * np.var(wins / 20, ddof=1))
    assert test.p == pytest.approx(2 * stats.t.sf(0.235 / error, 9))
    assert test.high - test.mean == pytest.approx(stats.t.ppf(0.975, 9) * error)


def test_a_fixed_split_gets_a_paired_t_test():
    differences = np.repeat([1.0, -1, 0], [12, 4, 84])
    test = corrected_t_test(differences, np.zeros(100, int), np.arange(100), 1)
    assert test.p == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)


def test_one_row_more_in_each_fold_proves_nothing():
    folds, rows = np.arange(100) % 5, np.arange(100)
    assert corrected_t_test((rows < 5) * 1.0, folds, rows, 5).p > 0.05
    assert corrected_t_test(np.zeros(100), folds, rows, 5).p == 1


def cross_validated(rng, separations, rows=100, k=5, repeats=5):
    """Whether nearest-mean classifiers are right, each on features of its own, and the folds."""
    labels = np.arange(rows) % 2
    x = rng.normal(size=(len(separations), rows, 4))
    x += np.array(separations)[:, None, None] * labels[:, None]
    folds = np.array([rng.permutation(rows) % k for _ in range(repeats)])
    learns = folds[:, :, None] != folds[:, None, :]  # (repeats, tested row, training row)
    means = [
        (own / own.sum(axis=-1, keepdims=True)) @ x[:, None]
        for own in (learns & (labels == 0), learns & (labels == 1))
    ]
    near, far = (((x[:, None] - mean) ** 2).sum(axis=-1) for mean in means)
    right = ((far < near) == labels).reshape(len(x), -1) * 1.0
    return right, (folds + k * np.arange(repeats)[:, None]).ravel(), np.tile(range(rows), repeats)


def test_equal_classifiers_are_seldom_told_apart():
    rng, corrected, naive = np.random.default_rng(0), [], []
    for _ in range(300):
        (base, *others), folds, rows = cross_validated(rng, [0.6] * 5)
        corrected.append([corrected_t_test(each - base, folds, rows, 5).p for each in others])
        naive.append(np.bincount(folds, others[0] - base))
    corrected, naive = np.array(corrected), stats.ttest_1samp(naive, 0, axis=1).pvalue
    with_any_error = np.mean([holm(each).min() < 0.05 for each in corrected])
    assert np.mean(naive < 0.05) > 0.3
    assert np.mean(corrected < 0.05) < 0.05
    assert with_any_error < 0.05 < np.mean(corrected.min(axis=1) < 0.05)  # without Holm's method


def test_a_better_classifier_is_mostly_found():
    rng, found = np.random.default_rng(1), []
    for _ in range(50):
        (worse, better), folds, rows = cross_validated(rng, [0.5, 1.3])
        found.append(corrected_t_test(better - worse, folds, rows, 5).p < 0.05)
    assert np.mean(found) > 0.8


def test_auroc_is_scikit_learns():
    rng = np.random.default_rng(0)
    struck, sound = rng.integers(1, 6, 30) * 1.0, rng.integers(0, 5, 50) * 1.0
    expected = roc_auc_score(np.arange(80) < 30, np.append(struck, sound))
    assert auroc(struck, sound) == pytest.approx(expected)


def test_macro_f1_is_scikit_learns_and_knows_its_own_spread():
    rng, means, variances = np.random.default_rng(0), [], []
    for _ in range(400):
        truth = rng.choice(3, 300, p=[0.7, 0.2, 0.1])
        chosen = np.where(rng.random(300) < 0.7, truth, rng.integers(0, 3, 300))
        values = macro_f1(truth, chosen)
        means.append(values.mean())
        variances.append(values.var() / 300)
    assert means[-1] == pytest.approx(f1_score(truth, chosen, average="macro"))
    assert np.std(means) == pytest.approx(np.sqrt(np.mean(variances)), rel=0.1)
