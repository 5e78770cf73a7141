"""Recurrences along the steps of many tracks at once. Each goes on from its state `before`."""

from typing import Self

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers, some


class Forkable:
    """Holds the state of a recurrence, whose parts it replaces and never changes in place."""

    def fork(self) -> Self:
        """A copy that can go on without changing this one."""
        forked = object.__new__(type(self))
        forked.__dict__ = self.__dict__.copy()  # in a third of the time of `copy.copy`
        return forked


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
    # flag[t] = on[t] | (flag[t − 1] & ~off[t]). With all the tracks end to end, and no flag lasting
    # into a first step, each pass doubles the number of steps over which a flag has been carried.
    steps_last = (*range(2, on.ndim), 0, 1)
    flags, lasts = (each.transpose(steps_last).copy() for each in np.broadcast_arrays(on, ~off))
    flags[..., 0] |= np.moveaxis(before, 0, -1) & lasts[..., 0]
    lasts[..., 0] = False
    in_line, lasts = flags.reshape(-1), lasts.reshape(-1)
    for reach in _doublings(on.shape[1]):
        in_line[reach:] |= in_line[:-reach] & lasts[reach:]
        lasts[reach:] = lasts[reach:] & lasts[:-reach]
    return flags.transpose(np.argsort(steps_last))


def count_since(counted: Flags, restarts: Flags | None, before: Floats) -> Floats:
    """How many steps, (tracks, steps), have been `counted` after the latest that `restarts`.

    >>> count_since(np.array([[1, 0, 1, 1]], bool), np.array([[0, 0, 1, 0]], bool), np.array([5.0]))
    array([[6., 6., 0., 1.]])
    """
    counts = before[:, None] + (counted if counted.shape[1] == 1 else counted.cumsum(axis=1))
    if restarts is None or not some(restarts):
        return counts
    return counts - np.maximum.accumulate(counts * restarts, axis=1)


def bounded_sum(increments: Floats, before: Floats, most: float) -> Floats:
    """s[t] = clip(s[t − 1] + increments[t], 0, most), for increments (tracks, steps).

    Two maps x ↦ clip(x + shift, low, high) make another, so the steps are composed by doubling.

    >>> bounded_sum(np.array([[2.0, 2, -1, -5, 1]]), np.zeros(1), 3)
    array([[2., 3., 2., 0., 1.]])
    """
    shift = increments.T.copy()
    bounds = np.zeros((2, *shift.shape))
    bounds[1] = most
    for reach in _doublings(len(shift)):
        moved = bounds[:, :-reach] + shift[reach:]
        bounds[:, reach:] = np.minimum(np.maximum(moved, bounds[0, reach:]), bounds[1, reach:])
        shift[reach:] = shift[reach:] + shift[:-reach]
    return np.asarray(np.minimum(np.maximum(before + shift, bounds[0]), bounds[1]).T)


def _doublings(steps: int) -> list[int]:
    """1, 2, 4 and so on, below `steps`."""
    return [2**power for power in range(max(steps - 1, 0).bit_length())]
