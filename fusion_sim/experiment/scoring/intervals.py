"""95% intervals around a mean whose variance is known. `samples` says how that is found.

A share gets Wilson's interval, which stays honest at 0 and 1, for the number of independent
yes-or-no outcomes that would have the same variance (Korn and Graubard, Survey Methodology 24,
1998). Anything else gets Student's.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from fusion_sim.experiment.scoring.metrics import Metric

_UPPER = 0.975  # the quantile at the top of a 95% interval
_Z = float(ndtri(_UPPER))

Interval = tuple[float, float, float]  # a mean, and its low and high bounds


@dataclass(frozen=True)
class Mean:
    """A mean, and what it rests on. Things of unequal weight count as fewer."""

    value: float
    variance: float  # of the mean itself
    observations: float  # the targets, stretches or rows of a table behind it
    independent: float  # the runs, rows, episodes or groups that those fall into


def interval(mean: Mean, metric: Metric) -> Interval:
    """The mean with its bounds.

    >>> from fusion_sim.experiment import METRICS
    >>> [round(each, 4) for each in interval(Mean(1.0, 0.0, 10, 10), METRICS["accuracy"])]
    [1.0, 0.7225, 1.0]
    """
    if np.isnan(mean.value):
        return np.nan, np.nan, np.nan
    if metric.kind == "share":
        low, high = _wilson(mean.value, _sample_size(mean, yes_or_no=metric.yes_or_no))
    else:
        low, high = _student(mean.value, mean.variance, mean.independent)
    return mean.value, max(low, metric.least), high


def paired(difference: Mean, metric: Metric) -> Interval:
    """The mean of paired differences, with its bounds.

    Where outcomes are yes or no, a few disagreements prove little, so half an observation is added
    to each of the four pairs of outcomes (Agresti and Min, Statistics in Medicine 24, 2005).
    """
    centre, variance, count = difference.value, difference.variance, difference.observations
    if metric.yes_or_no:
        centre = centre * count / (count + 2)
        variance = (count**2 * variance + 1) / (count + 2) ** 2
    low, high = _student(centre, variance, difference.independent)
    if metric.kind == "share":
        low, high = max(low, -1), min(high, 1)
    return difference.value, min(low, difference.value), max(high, difference.value)


def excludes_zero(bounded: Interval) -> bool:
    _, low, high = bounded
    return bool(low > 0 or high < 0)


def exact_bounds(share: Mean, error: float, most: float = np.inf) -> tuple[float, float]:
    """Clopper and Pearson's bounds, each wrong with a chance of `error`.

    The share is taken to rest on no more than `most` yes-or-no outcomes.
    """
    size = min(_sample_size(share, yes_or_no=True), most)
    hits, misses = share.value * size, (1 - share.value) * size
    low = betaincinv(hits, misses + 1, error) if hits else 0.0
    high = betaincinv(hits + 1, misses, 1 - error) if misses else 1.0
    return float(low), float(high)


def _sample_size(share: Mean, *, yes_or_no: bool) -> float:
    """How many independent yes-or-no outcomes would be as sure as this share."""
    count, spread = share.observations, share.value * (1 - share.value)
    if spread <= 0 or share.independent < 1.5:
        # Nothing shows how alike the observations of one run or group are, so they count as one.
        return share.independent
    # A variance that comes from a few groups is itself unsure, as Student's quantile shows.
    variance = share.variance * (_quantile(share.independent) / _quantile(count)) ** 2
    # One made-up yes-or-no observation keeps a few equal fractions from looking certain.
    size = count * (count + 1) * spread / (count * (count - 1) * variance + spread)
    return min(size, count) if yes_or_no else size


def _wilson(share: float, size: float) -> tuple[float, float]:
    shrink = 1 + _Z**2 / size
    centre = (share + _Z**2 / (2 * size)) / shrink
    half = _Z * (max(share * (1 - share), 0) / size + _Z**2 / (4 * size**2)) ** 0.5 / shrink
    return min(max(centre - half, 0), share), max(min(centre + half, 1), share)


def _student(centre: float, variance: float, independent: float) -> tuple[float, float]:
    half = _quantile(independent) * variance**0.5
    return centre - half, centre + half


def _quantile(independent: float) -> float:
    """Student's, or NaN where there is only one value to go by."""
    return float(stdtrit(max(independent - 1, 1), _UPPER)) if independent > 1 + 1e-9 else np.nan
