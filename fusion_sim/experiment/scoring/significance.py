"""Whether classifiers really differ: on one table, and over several.

- On one table, folds share most of their training rows, so their J differences are not
  independent. The variance of their mean is (1/J + test rows / training rows) · s², and not s²/J
  (Nadeau and Bengio, Machine Learning 52, 2003).
- Several tests at once are adjusted by Holm's method (Scandinavian Journal of Statistics 6, 1979).
- Over several tables only ranks count: Friedman's test in Iman and Davenport's form, and Nemenyi's
  critical difference (Demšar, JMLR 7, 2006).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtr, stdtrit

from fusion_sim.core.arrays import Floats, Integers

LEVEL = 0.05  # the accepted chance of calling any difference real that is not


@dataclass(frozen=True)
class PairedTest:
    """A mean difference with its 95% interval, and the two-sided p-value of its being 0."""

    mean: float
    low: float
    high: float
    p: float


def corrected_t_test(differences: Floats, folds: Integers, units: Integers, k: int) -> PairedTest:
    """From each run's difference, its fold among all the repeats, and its row or group.

    The rows were dealt into `k` folds. A few folds can agree by luck, so the variance is never
    taken to be less than the choice of test rows alone gives. With a single fold that is all of it.
    """
    mean = float(differences.mean())
    units, folds = (np.unique(each, return_inverse=True)[1] for each in (units, folds))
    n_units, n_folds = units.max() + 1, folds.max() + 1
    if n_units < 2:
        return PairedTest(mean, np.nan, np.nan, 1.0)
    by_unit = np.bincount(units, differences - mean) / len(differences)
    variance, freedom = by_unit @ by_unit * n_units / (n_units - 1), n_units - 1
    if n_folds > 1:
        by_fold = np.bincount(folds, differences) / np.bincount(folds)
        variance = max(variance, (1 / n_folds + 1 / (k - 1)) * by_fold.var(ddof=1))
        freedom = min(freedom, n_folds - 1)
    error = float(np.sqrt(variance))
    if error < 1e-12:  # every row differs alike, which a sign test judges
        return PairedTest(mean, mean, mean, 1.0 if abs(mean) < 1e-12 else 0.5 ** (n_units - 1))
    half = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    p = 2 * float(stdtr(freedom, -abs(mean) / error))
    return PairedTest(mean, max(mean - half, -1), min(mean + half, 1), p)


def holm(p: Floats) -> Floats:
    """P-values that allow for their number.

    >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def ranks(scores: pd.DataFrame) -> pd.DataFrame:
    """Within each row: 1 for the highest score, and the mean of their places for equal ones."""
    return scores.round(12).rank(axis=1, ascending=False)


def friedman(mean_ranks: Floats, data_sets: int) -> tuple[float, float]:
    """Iman and Davenport's F, and the p-value of all the strategies' being alike."""
    k, n = len(mean_ranks), data_sets
    if k < 2 or n < 2:
        return np.nan, np.nan
    chi_squared = 12 * n / (k * (k + 1)) * (mean_ranks @ mean_ranks - k * (k + 1) ** 2 / 4)
    rest = n * (k - 1) - chi_squared
    f = (n - 1) * chi_squared / rest if rest > 1e-9 else np.inf
    # No outcome is rarer than that all data sets rank alike, whatever the approximation says.
    rarest = np.exp(-(n - 1) * np.log(np.arange(1, k + 1)).sum())
    return float(f), max(float(fdtrc(k - 1, (k - 1) * (n - 1), max(f, 0))), float(rarest))


def critical_difference(strategies: int, data_sets: int) -> float:
    """The gap between two mean ranks past which they really differ."""
    from scipy.stats import studentized_range  # slow to import

    if strategies < 2:
        return np.nan
    q = studentized_range.ppf(1 - LEVEL, strategies, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(strategies * (strategies + 1) / (6 * data_sets)))


def auroc(struck: Floats, sound: Floats) -> float:
    """The chance that a struck row has a higher value than a sound one. A tie counts as half."""
    ordered = np.sort(sound)
    below = ordered.searchsorted(struck, "left") + ordered.searchsorted(struck, "right")
    return float(below.mean() / (2 * len(sound)))
