"""Recurrences along the steps of many tracks at once. Each goes on from its state `before`."""

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers


def first_step(times: Integers, track: Integers, ticks: Integers) -> Integers:
    """For each item, the first of its track's `times`, (tracks, steps), at or after `ticks`."""
    if len(times) == 1 or (times == times[0]).all():
        return np.asarray(times[0].searchsorted(ticks))
    distinct = np.unique(times)
    lanes = np.arange(len(times)) * (len(distinct) + 1)
    in_line = (distinct.searchsorted(times) + lanes[:, None]).ravel()
    return in_line.searchsorted(distinct.searchsorted(ticks) + lanes[track]) - track * len(times.T)


def latch(on: Flags, off: Flags, before: Flags) -> Flags:
    """A flag, (tracks, steps, ...), that stays as it is until it is switched. `on` wins a tie.

    >>> on, off = np.array([[0, 1, 0, 0, 0]], bool), np.array([[0, 0, 0, 1, 0]], bool)
    >>> latch(on, off, np.array([False])).astype(int)
    array([[0, 1, 1, 0, 0]])
    """
    if on.shape[1] == 1:
        return on | (before[:, None] & ~off)
    # Each switch is numbered by its step, and is odd if it is on. The latest is the largest.
    steps = np.arange(2, 2 * on.shape[1] + 2, 2, dtype=np.int32).reshape(-1, *[1] * (on.ndim - 2))
    latest = np.maximum.accumulate(np.maximum((on | off) * steps + on, before[:, None]), axis=1)
    return np.asarray(latest & 1, bool)


def bounded_sum(increments: Floats, before: Floats, most: float) -> Floats:
    """s[t] = clip(s[t − 1] + increments[t], 0, most), for increments (tracks, steps).

    Two maps x ↦ clip(x + shift, low, high) make another, so the steps are composed by doubling.

    >>> bounded_sum(np.array([[2.0, 2, -1, -5, 1]]), np.zeros(1), 3)
    array([[2., 3., 2., 0., 1.]])
    """
    shift = increments.T.copy()
    bounds = np.zeros((2, *shift.shape))
    bounds[1] = most
    for reach in (2**power for power in range(max(len(shift) - 1, 0).bit_length())):
        moved = bounds[:, :-reach] + shift[reach:]
        bounds[:, reach:] = np.minimum(np.maximum(moved, bounds[0, reach:]), bounds[1, reach:])
        shift[reach:] = shift[reach:] + shift[:-reach]
    return np.asarray(np.minimum(np.maximum(before + shift, bounds[0]), bounds[1]).T)
