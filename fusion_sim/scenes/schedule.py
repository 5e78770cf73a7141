"""When estimates are due in a recording, which may have pauses of any length."""

import numpy as np

from fusion_sim.core.arrays import Integers

QUIET_STEPS = 1000  # of a silence that are stepped through; after them, the next report's is next


def period_ends(ticks: Integers, period: int) -> Integers:
    """The end of the period that each tick is in. The first takes in 0."""
    return np.asarray(np.maximum(-(-ticks // period), 1) * period)


def every_period(ticks: Integers, period: int) -> Integers:
    """The ends of the periods from the first tick's to the last's, but for most of a long pause."""
    busy = np.unique(period_ends(ticks, period)) // period
    lengths = np.minimum(np.diff(busy, append=busy[-1:] + 1), QUIET_STEPS)
    places = np.arange(lengths.sum()) - (np.cumsum(lengths) - lengths).repeat(lengths)
    return np.asarray((busy.repeat(lengths) + places) * period)
