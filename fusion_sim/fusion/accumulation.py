"""Accumulation over time.

A report counts from when it arrives, and ages from when it was measured. Sums and maxima do not
care about order, so a late report ends up exactly where a punctual one would have been.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.core.arrays import Columns, Flags, Floats, Integers, first_to_last, places, some
from fusion_sim.core.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.fusion.evidence import TIE, Evidence, contour, gaps, singletons
from fusion_sim.fusion.steps import Forkable, first_step


@dataclass(frozen=True)
class Fading:
    """In seconds: after `half_life` a weight has halved, and after `window` it is gone."""

    half_life: float | None = None
    window: float | None = None

    def retained(self, age: Integers) -> Floats:
        """The share of a weight that the half-life leaves after `age` ticks."""
        return np.exp2(age / -((self.half_life or np.inf) * TICKS_PER_SECOND))


def _as_given(frame: Frame, evidence: Evidence) -> Evidence:
    return evidence


def _ballots(frame: Frame, evidence: Evidence) -> Evidence:
    # Every leading class gets a whole vote: sharing one would favour the smallest group.
    ballots = (gaps(contour(frame, evidence.sets, evidence.weights)) <= TIE).astype(float)
    ballots[np.ptp(ballots, axis=-1) == 0] = 0  # a report that favours nothing abstains
    return replace(evidence, sets=singletons(frame), weights=ballots)


@dataclass(frozen=True)
class Accumulation:
    """A rule over time that needs no order: what it keeps of a report, and whether that adds."""

    keep: Callable[[Frame, Evidence], Evidence] = _as_given
    adds: bool = True  # or else the largest weight on each set counts


ACCUMULATIONS = {
    "dempster": Accumulation(),
    "bayes": Accumulation(),
    "cautious": Accumulation(adds=False),
    "vote": Accumulation(_ballots),
}


@dataclass(frozen=True)
class _Entries(Columns):
    track: Integers
    measured: Integers
    arrived: Integers
    values: Floats  # (entries, columns)


@dataclass
class Accumulator(Forkable):
    """The running sums, or maxima, of values that come with reports.

    Later reports may bring more columns, in which the earlier ones count as zero.
    """

    forgetting: Fading
    adds: bool = True
    brought: Floats | None = None  # (tracks, steps, columns) by each latest step, if no window
    _last: tuple[Integers, Floats] | None = None  # each track's latest tick, and what it held
    _in_window: _Entries | None = None

    def advance(
        self, reports: Evidence, values: Floats, times: Integers, cleared: Flags | None = None
    ) -> Floats:
        """(tracks, steps, columns) at `times`, by the last of which `reports` have arrived.

        Without a window, all that has come by a step that is `cleared` is dropped.
        """
        if self.forgetting.window is None:
            start = first_step(times, reports.track, reports.arrived)
            self.brought = self._placed(reports, values, start, times)
            totals = self._running(self.brought.copy("K"), times, self._last, cleared)
            self._last = times[:, -1], totals[:, -1].copy()
        else:
            entries = _Entries(reports.track, reports.measured, reports.arrived, values)
            if (held := self._in_window) is not None:
                held = replace(held, values=widened(held.values, values.shape[1]))
                entries = _Entries.joined([held, entries])
            start = first_step(times, entries.track, entries.arrived)
            expires = entries.measured + to_ticks(self.forgetting.window)
            stop = first_step(times, entries.track, expires)
            self._in_window = entries[stop == times.shape[1]]
            totals = self._sliding(entries, start, np.maximum(start, stop), times)
        return totals if self.adds else np.nan_to_num(totals)

    def _sliding(
        self, entries: _Entries, start: Integers, stop: Integers, times: Integers
    ) -> Floats:
        """Each entry is held from step `start` up to, but not including, step `stop`."""
        values = entries.values
        if self.adds:
            coming, going = (self._placed(entries, values, at, times) for at in (start, stop))
            return snapped(self._running(coming - going, times, None), values)
        # A maximum cannot be undone, so each entry is placed at all its steps.
        rows = np.repeat(np.arange(len(start)), stop - start)
        return self._placed(entries[rows], values[rows], stop[rows] - 1 - places(rows), times)

    def _placed(
        self, reports: Evidence | _Entries, values: Floats, steps: Integers, times: Integers
    ) -> Floats:
        """Values joined into (tracks, steps, columns), as aged by the step that they land on."""
        width, nothing = values.shape[1], 0.0 if self.adds else np.nan
        if some(beyond := steps >= times.shape[1]):
            reports, values, steps = reports[~beyond], values[~beyond], steps[~beyond]
        if len(steps) and self.forgetting.half_life is not None:
            age = times[reports.track, steps] - reports.measured
            values = values * self.forgetting.retained(age)[:, None]
        if times.size == 1:
            return np.asarray(self._join.reduce(values, initial=nothing))[None, None]
        cells = (reports.track * times.shape[1] + steps) + np.arange(width)[:, None] * times.size
        placed = np.full(width * times.size, nothing)
        self._join.at(placed, cells.ravel(), values.T.ravel())
        return first_to_last(placed.reshape(width, *times.shape))

    def _running(
        self,
        changes: Floats,
        times: Integers,
        last: tuple[Integers, Floats] | None,
        cleared: Flags | None = None,
    ) -> Floats:
        """held[t] = join(held[t − 1] · retained(time since), changes[t])"""
        fades = self.forgetting.half_life is not None
        if last is not None:
            held, first = widened(last[1], changes.shape[2]), changes[:, 0]
            if fades:
                held = held * self.forgetting.retained(times[:, 0] - last[0])[:, None]
            self._join(held, first, out=first)
        clears = cleared is not None and some(cleared)
        if clears:
            changes[cleared] = 0
        if changes.shape[1] == 1:
            return changes
        if not fades and not clears:
            return np.asarray(self._join.accumulate(changes, axis=1, out=changes))
        decay = self.forgetting.retained(np.diff(times, axis=1))[..., None]
        if cleared is not None:
            decay[cleared[:, 1:]] = 0
        for step in range(1, changes.shape[1]):
            before = changes[:, step - 1] * decay[:, step - 1]
            self._join(before, changes[:, step], out=changes[:, step])
        return changes

    @property
    def _join(self) -> np.ufunc:
        return np.add if self.adds else np.fmax


def widened(values: Floats, width: int) -> Floats:
    """(rows, columns) with more columns of zeros; a row of NaN stays so."""
    if values.shape[1] == width:
        return values
    return np.hstack([values, np.repeat(0 * values[:, :1], width - values.shape[1], axis=1)])


def snapped(differences: Floats, terms: Floats) -> Floats:
    """Without the rounding that is left when `terms` are added and then taken away."""
    return np.where(np.abs(differences) > 1e-11 * np.abs(terms).max(initial=0), differences, 0)
