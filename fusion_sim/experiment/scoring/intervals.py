"""95% intervals. Each value is one run's: its looks and targets are not independent."""

import numpy as np
from scipy.special import betaincinv, stdtrit

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment.scoring.metrics import Metric

Z = 1.959963984540054


def from_moments(count: Floats, total: Floats, squares: Floats, share: bool) -> Floats:
    """Mean, low and high along the first axis, from the sums of 1, x and x² over runs.

    A share gets Wilson's interval, which stays honest at 0 and 1; its sample size is the one that
    would give a yes-or-no outcome the variance seen. Anything else gets Student's.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = total / count
        variance = np.maximum(squares / count - mean**2, 0)
        if not share:
            half = stdtrit(count - 1, 0.975) * np.sqrt(variance / (count - 1))
            return np.stack([mean, mean - half, mean + half])
        most = np.maximum(mean * (1 - mean), 0)
        size = _as_yes_or_no(count, most, variance)
        centre = (mean + Z**2 / (2 * size)) / (1 + Z**2 / size)
        half = Z * np.sqrt(most / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    return np.stack([mean, np.clip(centre - half, 0, mean), np.clip(centre + half, mean, 1)])


def interval(values: Floats, metric: Metric) -> tuple[float, float, float]:
    """The mean over runs, with its bounds.

    >>> from fusion_sim.experiment import METRICS
    >>> [round(each, 4) for each in interval(np.ones(10), METRICS["accuracy"])]
    [1.0, 0.7225, 1.0]
    """
    mean, low, high = from_moments(*_moments(values), share=metric.kind == "share").tolist()
    return mean, max(low, metric.least), high


def paired(differences: Floats, metric: Metric) -> tuple[float, float, float]:
    """The mean of run-by-run differences, with its bounds.

    Where outcomes are yes or no, a few disagreements prove little, so half a made-up run is added
    to each of the four pairs of outcomes (Agresti and Min's adjustment).
    """
    count, total, squares = _moments(differences)
    mean, low, high = from_moments(count, total, squares, share=False).tolist()
    if metric.yes_or_no:
        _, low, high = from_moments(count + 2, total, squares + 1, share=False).tolist()
    if metric.kind == "share":
        low, high = max(low, -1), min(high, 1)
    return mean, min(low, mean), max(high, mean)


def exact_bounds(shares: Floats, error: float, independent: float = np.inf) -> tuple[float, float]:
    """Clopper and Pearson's bounds on the mean of shares, each wrong with a chance of `error`."""
    mean = shares.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        size = _as_yes_or_no(np.array(len(shares)), mean * (1 - mean), shares.var())
    hits, misses = np.array([mean, 1 - mean]) * min(float(size), independent)
    low = betaincinv(hits, misses + 1, error) if hits else 0.0
    return float(low), float(betaincinv(hits + 1, misses, 1 - error) if misses else 1.0)


def _as_yes_or_no(count: Floats, most: Floats, variance: Floats) -> Floats:
    """How many yes-or-no outcomes, of variance `most`, would be as sure as `count` shares."""
    # One made-up yes-or-no run keeps a few equal fractions from looking certain.
    return np.where(most > 0, count * most * (count + 1) / (count * variance + most), count)


def _moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    values = values[~np.isnan(values)]
    return np.array(float(len(values))), values.sum(), (values**2).sum()
