"""Accumulation over time: what the centre holds of one sensor at each estimate.

A report counts from when it arrives, and ages from when it was measured. Sums and maxima do not
care about order, so a late report ends up exactly where a punctual one would have been.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array

from fusion_sim.belief import Frame
from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.fusion.evidence import (
    TIE,
    Evidence,
    Floats,
    Integers,
    SensorEvidence,
    Sets,
    contour,
    gaps,
    singletons,
)
from fusion_sim.scenario.strategy import Forgetting


@dataclass(frozen=True)
class Total:
    """One sensor's accumulated evidence, over any leading axes."""

    sets: Sets
    weights: Floats  # (..., sets)
    looks: Floats  # (...) the reports behind it, each counted as far as it is remembered
    misfit: Floats  # (..., classes)


def statistic(frame: Frame, sets: Sets, weights: Floats, rule: str) -> tuple[Sets, Floats]:
    """What a rule over time keeps of each report."""
    if rule != "vote":
        return sets, weights
    # Every leading class gets a whole vote: sharing one would favour the smallest group.
    ballots = (gaps(contour(frame, sets, weights)) <= TIE).astype(float)
    ballots[np.ptp(ballots, axis=-1) == 0] = 0  # a report that favours nothing abstains
    return singletons(frame), ballots


def retained(age: Integers, forgetting: Forgetting) -> Floats:
    """The share of a weight that is left after `age` ticks."""
    half_life = (forgetting.half_life or np.inf) * TICKS_PER_SECOND
    return np.exp2(-age / half_life)


def first_step(times: Integers, track: Integers, ticks: Integers) -> Integers:
    """For each report, the first of its track's estimates at or after `ticks`."""
    steps = np.empty(len(track), np.int64)
    bounds = np.searchsorted(track, np.arange(len(times) + 1))
    for due, (start, stop) in zip(times, pairwise(bounds), strict=True):
        steps[start:stop] = due.searchsorted(ticks[start:stop])
    return steps


def total(evidence: Evidence, sensor: str, rule: str, forgetting: Forgetting) -> Total:
    """A sensor's reports accumulated at every estimate, with leading axes (tracks, steps)."""
    key = (sensor, "dempster" if rule == "bayes" else rule, forgetting)
    if key not in evidence.sums:
        reports = evidence.sensors[sensor]
        sets, weights = statistic(evidence.frame, reports.sets, reports.weights, rule)
        memory = _Memory(evidence.times, reports, forgetting)
        evidence.sums[key] = Total(
            sets,
            memory.maximum(weights) if rule == "cautious" else np.maximum(memory.sum(weights), 0),
            np.maximum(memory.sum(np.ones((len(weights), 1)))[..., 0], 0),
            memory.sum(reports.misfit),
        )
    result: Total = evidence.sums[key]
    return result


class _Memory:
    """Each report is held from step `start` up to, but not including, step `stop`."""

    def __init__(self, times: Integers, reports: SensorEvidence, forgetting: Forgetting) -> None:
        self.times, self.reports, self.forgetting = times, reports, forgetting
        self.start = first_step(times, reports.track, reports.arrived)
        self.stop = np.full_like(self.start, times.shape[1])
        if forgetting.window is not None:
            expires = reports.measured + to_ticks(forgetting.window)
            self.stop = first_step(times, reports.track, expires)
        self.held = self.start < self.stop

    def sum(self, values: Floats) -> Floats:
        changes = self._placed(values, self.start)
        if self.forgetting.window is None:
            return self._running(np.add, changes)
        sums = self._running(np.add, changes - self._placed(values, self.stop))
        entered = np.zeros((len(self.times), self.times.shape[1] + 1), np.int64)
        for steps, sign in ((self.start, 1), (self.stop, -1)):
            np.add.at(entered, (self.reports.track[self.held], steps[self.held]), sign)
        sums[entered.cumsum(axis=1)[:, :-1] == 0] = 0  # an empty window holds no rounding error
        return sums

    def maximum(self, values: Floats) -> Floats:
        largest = np.zeros((*self.times.shape, values.shape[1]))
        sliding = self.forgetting.window is not None
        # A maximum cannot be undone, so under a window each report is entered at all its steps.
        for offset in range((self.stop - self.start).max(initial=0) if sliding else 1):
            rows = np.flatnonzero(self.start + offset < self.stop)
            steps = self.start[rows] + offset
            aged = values[rows] * self._retained(rows, steps)[:, None]
            np.maximum.at(largest, (self.reports.track[rows], steps), aged)
        return largest if sliding else self._running(np.maximum, largest)

    def _retained(self, rows: Integers, steps: Integers) -> Floats:
        age = self.times[self.reports.track[rows], steps] - self.reports.measured[rows]
        return retained(age, self.forgetting)

    def _placed(self, values: Floats, steps: Integers) -> Floats:
        """Values summed into (tracks, steps, columns), as aged by the step that they land on."""
        n_steps = self.times.shape[1]
        lands = self.held & (steps < n_steps)
        rows = np.flatnonzero(lands)
        cells = self.reports.track[rows] * n_steps + steps[rows]
        placing = csc_array(
            (self._retained(rows, steps[rows]), cells, np.r_[0, np.cumsum(lands)]),
            shape=(self.times.size, len(values)),
        )
        placed: Floats = (placing @ values).reshape(*self.times.shape, values.shape[1])
        return placed

    def _running(self, join: np.ufunc, changes: Floats) -> Floats:
        """held[t] = join(held[t - 1] * retained(time since), changes[t])"""
        if self.forgetting.half_life is None:
            running: Floats = join.accumulate(changes, axis=1)
            return running
        decay = retained(np.diff(self.times, axis=1), self.forgetting)[..., None]
        for step in range(1, changes.shape[1]):
            changes[:, step] = join(changes[:, step - 1] * decay[:, step - 1], changes[:, step])
        return changes
