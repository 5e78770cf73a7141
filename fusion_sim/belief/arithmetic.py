"""Sums and differences of non-negative numbers, held as they are or as logarithms.

The transforms are written once, over an `Arithmetic`. Plain numbers are several times faster;
logarithms never underflow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fusion_sim.core.arrays import Floats

LOG_TINY = -650.0  # above this, exp() keeps full precision (it turns subnormal at −708)
NOISE = 1e-14  # a difference this small, relative to its terms, is taken for rounding error


def log(values: Floats) -> Floats:
    """The logarithm, with log 0 = −inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def log_sum(logs: Floats) -> Floats:
    """log Σ exp over the first axis. SciPy's logsumexp costs 100 µs a call, too much for `&`."""
    if len(logs) == 1:
        return np.asarray(logs[0])
    if logs.size < 256:
        return np.asarray(np.logaddexp.reduce(logs, axis=0))
    peak = finite_or_zero(logs.max(axis=0))
    return np.asarray(peak + log(np.exp(logs - peak).sum(axis=0)))


def log_rescale(logs: Floats) -> Floats:
    """Rescale to a sum of one over the first axis; NaN where the sum is zero."""
    with np.errstate(invalid="ignore"):
        logs = logs - logs.max(axis=0)  # first, so that the small correction is not rounded away
    return np.asarray(logs - np.log(np.exp(np.maximum(logs, LOG_TINY)).sum(axis=0)))


def log_floor(logs: Floats) -> float:
    """A lower bound on every non-zero sum that includes the last row, such as a commonality."""
    floor = float(logs[-1] if logs.ndim == 1 else logs[-1].min(initial=0.0))
    return floor if floor > -np.inf else float(finite_or_zero(logs).min(initial=0.0))


def finite_or_zero(logs: Floats) -> Floats:
    """A shift that is safe to subtract: −inf − −inf would be NaN."""
    return np.where(logs > -np.inf, logs, 0.0)


def log_difference(whole: Floats, part: Floats, noise: float) -> Floats:
    """log(exp(whole) − exp(part)); −inf where that is negative or within `noise` of zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        share = -np.expm1(np.fmin(part - whole, 0.0))
        if noise:  # a large logarithm has fewer digits after the point
            share = np.where(share > noise * np.clip(np.abs(whole) / 8, 1, 1e8), share, 0.0)
        return whole + np.log(share)


def _sum(values: Floats) -> Floats:
    total: Floats = values[0] if len(values) == 1 else values.sum(axis=0)
    return total


def _difference(whole: Floats, part: Floats, noise: float) -> Floats:
    rest = whole - part
    return np.where(rest > noise * whole, rest, 0.0) if noise else np.maximum(rest, 0.0)


class Arithmetic(NamedTuple):
    zero: float
    add: np.ufunc
    total: Callable[[Floats], Floats]  # over the first axis
    subtract: Callable[[Floats, Floats, float], Floats]  # whole, part, noise


LOG = Arithmetic(-np.inf, np.logaddexp, log_sum, log_difference)
LINEAR = Arithmetic(0.0, np.add, _sum, _difference)
SIGNED = LINEAR._replace(subtract=lambda whole, part, noise: whole - part)  # for weights
