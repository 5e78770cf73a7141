"""The time stage: a target's class may change, as a Markov chain in continuous time.

With T the chances of going from each class to each in one step, and L the likelihoods of the looks
in that step, the forward filter of a hidden Markov model (Rabiner 1989) is

    p ← (p · T) ∘ L, scaled to sum to one.

The filter keeps p in two parts: the paths on which the class has stayed the same since the stretch
began, and those on which it has changed. When the second part is the larger, a new stretch begins.

The filter takes looks as independent. The centre knows better what a stretch's looks are worth
together, and may combine them by another rule. So the filter only says how likely it is that the
stretch goes on, and the centre shares that among the classes: see `Filtered.score`.

A track that takes over another's target changes class too. With s the chance that it did so and
that this target is of each class, the step begins with p ← p · T · (1 − Σs) + s.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fusion_sim.core.arrays import (
    Columns,
    Flags,
    Floats,
    Integers,
    first_to_last,
    last_to_first,
    some,
)
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.fusion.steps import first_step

LATENESS = 32  # estimates: a report that is later than this counts as if it were just this late
FAINTEST = 1e-130  # of a likelihood or a chance of change: the product of two is still a float


@dataclass(frozen=True, eq=False)
class Changes:
    """How often a target goes from each class to each other.

    Parameters
    ----------
    rates : (from, to) changes a second, with zeros on the diagonal.
    expected : whether changes were stated or seen in training. If not, they are merely possible.
    allowance : how far such merely possible changes may move a gap that is at its margin.
    """

    rates: Floats
    expected: bool
    allowance: float = 0.0

    @classmethod
    def uniform(cls, classes: int, dwell: float, *, expected: bool) -> Self:
        """Each class lasts `dwell` seconds on average, and any other may follow it."""
        return cls((1 - np.eye(classes)) / max(classes - 1, 1) / dwell, expected)

    @classmethod
    def never(cls, classes: int) -> Self:
        """For a filter that has only swaps to allow for."""
        return cls.uniform(classes, 1 / FAINTEST, expected=False)

    @classmethod
    def counted(cls, changes: Floats, seconds: Floats, dwell: float | None = None) -> Self:
        """From the changes seen, (from, to), and the seconds spent in each class.

        Every change is counted once more than it was seen, so that none is impossible. A stated
        `dwell` holds for every class.
        """
        others = 1 - np.eye(len(changes))
        following = (changes + others) / (changes + others).sum(axis=1, keepdims=True)
        if dwell is not None:
            return cls(following / dwell, expected=True)
        # One more stretch of the mean length stands in for a class that was seldom left.
        dwells = (seconds + seconds.sum() / changes.sum()) / (changes.sum(axis=1) + 1)
        return cls(following / dwells[:, None], expected=True)

    @property
    def dwell(self) -> float:
        """Seconds that a class lasts, on average over the classes."""
        return float(np.mean(1 / self.rates.sum(axis=1)))

    @cached_property
    def _draw_rate(self) -> float:
        """The chain as a class that is drawn anew so often a second, and may come out the same."""
        classes = len(self.rates)
        return float(self.rates.sum(axis=1).max() * classes / (classes - 1))

    @cached_property
    def drawn(self) -> Floats:
        """(from, to) the chance that a draw gives each other class."""
        return self.rates / self._draw_rate

    @cached_property
    def left(self) -> Floats:
        """(classes,) the chance that a draw gives any other class."""
        return np.asarray(self.drawn.sum(axis=1))

    def chance_of_draw(self, ticks: Integers) -> Floats:
        """Within so many ticks. A second draw is neglected, which for uniform rates is exact."""
        return np.asarray(-np.expm1(ticks * (-self._draw_rate / TICKS_PER_SECOND)))

    def in_hindsight(
        self, filtered: Floats, ticks: Integers, swaps: Floats | None = None
    ) -> Floats:
        """One track's probabilities, (steps, classes), each given its later looks too.

        This is the backward pass γ[t] = p[t] ∘ (T · (γ[t + 1] / (p[t] · T))) on the `filtered` p.
        """
        filtered = np.maximum(filtered, FAINTEST)
        draws = self.chance_of_draw(np.diff(ticks))[:, None]
        stays = 1 - draws * self.left
        predicted = filtered[:-1] * stays + draws * (filtered[:-1] @ self.drawn)
        swaps = np.zeros_like(predicted) if swaps is None else swaps[1:]
        unswapped = 1 - swaps.sum(axis=1, keepdims=True)
        stays, draws, predicted = (
            stays * unswapped,
            draws * unswapped,
            predicted * unswapped + swaps,
        )
        smoothed = filtered.copy()
        for step in reversed(range(len(draws))):
            ratio = smoothed[step + 1] / predicted[step]
            changed = draws[step] * (self.drawn @ ratio) + swaps[step] @ ratio
            smoothed[step] *= stays[step] * ratio + changed
        return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Late(Columns):
    """Evidence that arrived after it was measured, or that was taken back and so is negative."""

    track: Integers  # (reports,)
    measured: Integers
    arrived: Integers
    gain: Floats  # (reports, views, classes) log-likelihoods


class Filtered(NamedTuple):
    """The filter's output. Arrays are (views, tracks, steps, classes), but for `begins`."""

    kept: Floats  # the chance of each class with no change in this stretch
    changed: Floats  # and with one; together they sum to one
    prior: Floats  # the log-probabilities with which the stretch began, up to a constant
    begins: Flags  # (tracks, steps) a new stretch begins, whose looks are those after this step

    def score(self, of_stretch: Floats, view: int | Integers = 0) -> Floats:
        """log(P(no change) · softmax(prior + the score of the stretch's own looks) + changed)"""
        scores = of_stretch + self.prior[view]
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        odds *= self.kept[view].sum(axis=-1, keepdims=True) / odds.sum(axis=-1, keepdims=True)
        return np.asarray(np.log(odds + self.changed[view] + FAINTEST**2))


class _State(NamedTuple):
    """Arrays are (..., classes, lanes). A lane is one view of one track."""

    kept: Floats
    changed: Floats
    log_kept: Floats  # up to a constant; `kept` itself underflows on a long stretch
    stretches: Floats  # (..., 1, tracks) how many have ended


class _Input(NamedTuple):
    """What a step brings, in the forms that the filter multiplies by."""

    staying: Floats  # the chance of staying in a class, times its likelihood
    entering: Floats  # the chance of a draw, times the likelihood
    log_staying: Floats
    swapped: Floats  # the chance of a swap that brings a class, times the likelihood; or no rows


class _Past(NamedTuple):
    """A recent step, which a late report may have to be put into."""

    end: Integers  # (tracks,)
    draw: Floats  # (1, lanes) its chance; and in further rows, any chances of a swap
    gain: Floats  # (classes, lanes)
    before: _State


class ChangeFilter:
    """Filters a batch of tracks, in several views at once. A shallow copy is a fork.

    A view is a choice of sensors. All views begin a new stretch when one of the first `deciding`
    finds that a change is more likely than not.
    """

    def __init__(self, changes: Changes, tracks: int, views: int = 1, deciding: int = 1) -> None:
        self.changes, self.tracks, self.views, self.deciding = changes, tracks, views, deciding
        self._into = np.ascontiguousarray(changes.drawn.T)
        nothing = np.zeros((len(changes.rates), views * tracks))
        even = nothing + 1 / len(nothing)
        self._state = _State(even, nothing, nothing, np.zeros((1, tracks)))
        self._past: tuple[_Past, ...] = ()
        self._gained = nothing  # by the stretch so far
        self._stretches = self._state.stretches  # as last reported

    def advance(
        self,
        gains: Floats,
        times: Integers,
        elapsed: Integers,
        late: Late | None,
        swaps: Floats | None = None,
    ) -> Filtered:
        """Take the log-likelihoods that arrive in each step, (views, tracks, steps, classes).

        `times` and the ticks `elapsed` in each step are (tracks, steps). The `late` evidence is
        part of the gains, and is moved to the step in which it was measured. `swaps` are
        (tracks, steps, classes), and are given at every call or at none.
        """
        steps, classes = gains.shape[2:]
        # From here on arrays are (steps, rows, lanes). The rows of `draws` are the chance of a
        # draw, and then that of a swap which brings each class.
        arriving = gains.transpose(2, 3, 0, 1).reshape(steps, classes, -1)
        draws = self.changes.chance_of_draw(elapsed.T)[:, None]
        if swaps is not None:
            draws = np.concatenate([draws, swaps.transpose(1, 2, 0)], axis=1)
        if self.views > 1:
            draws = np.tile(draws, self.views)
        if late is None:
            states = _stacked(self._run(self._state, self._past, times.T, draws, arriving)[1:])
        else:
            states = self._run_with(late, times, draws, arriving)

        counts = np.concatenate([self._stretches[None], states.stretches])
        begins = counts[1:] != counts[:-1]
        gained = self._gained_in_stretch(arriving, begins)
        self._stretches, self._gained = counts[-1], gained[-1]
        # Back to (views, tracks, steps, classes), with the classes outermost in memory.
        by_class = np.array([states.kept, states.changed, states.log_kept - gained])
        by_class = by_class.transpose(2, 0, 3, 1).reshape(classes, 3, self.views, -1, steps)
        kept, changed, prior = first_to_last(np.ascontiguousarray(by_class))
        return Filtered(kept, changed, prior, begins[:, 0].T)

    def _run(
        self,
        state: _State,
        earlier: tuple[_Past, ...],
        ends: Integers,
        draws: Floats,
        gains: Floats,
    ) -> list[_State]:
        """The states from this one on, step by step. The filter goes on from the last."""
        states = [state]
        for each in zip(*self._inputs(draws, gains), strict=True):
            states.append(self._step(states[-1], *each))
        recent = (part[-LATENESS:] for part in (ends, draws, gains, states[:-1]))
        self._state, self._past = states[-1], (*earlier, *map(_Past, *recent))[-LATENESS:]
        return states

    def _run_with(self, late: Late, times: Integers, draws: Floats, gains: Floats) -> _State:
        """The state at each step, on what had arrived by then, each report in its own step.

        One pass takes every report in its own step. An estimate for which one had yet to arrive
        then goes on from that pass's state before the report, on what it could know.
        """
        steps, past = len(gains), self._past
        ends = np.column_stack([*(each.end for each in past), times])
        came = first_step(times, late.track, late.arrived)
        lags = came + len(past) - first_step(ends, late.track, late.measured)
        counts = (lags > 0) & (came < steps)
        late, came, lags = late[counts], came[counts], np.minimum(lags[counts], LATENESS)
        if not (lag := int(lags.max(initial=0))):
            return _stacked(self._run(self._state, past, times.T, draws, gains)[1:])

        # A young track has too few steps to go back to, and gets some in which nothing happens.
        first = past[0].before if past else self._state
        idle = _Past(ends[:, 0] * 0 - 1, draws[0] * 0, gains[0] * 0, first)
        past = (idle,) * (lag - len(past)) + past
        earlier, again = past[:-lag], past[-lag:]
        draws = np.concatenate([[each.draw for each in again], draws])
        gains = np.concatenate([[each.gain for each in again], gains])
        measured = came + lag - lags
        self._add(gains, came + lag, late, -1)
        self._add(gains, measured, late, 1)
        ends = np.concatenate([[each.end for each in again], times.T])
        states = _stacked(self._run(again[0].before, earlier, ends, draws, gains))
        self._unlearn(states, draws, gains.copy(), late, measured, lags)
        return _State(*(array[lag + 1 :] for array in states))

    def _unlearn(
        self,
        states: _State,
        draws: Floats,
        gains: Floats,
        late: Late,
        measured: Integers,
        lags: Integers,
    ) -> None:
        """Take each late report out of the `states` between its own step and its arrival.

        Each such state is filtered again from before the oldest report that it must not know.
        State n is the one before step n; the first `lag` steps were reported earlier.
        """
        lag = int(lags.max())
        depths = np.zeros((len(gains), self.tracks), np.int64)  # the steps to take again
        for age in range(lag):
            depths[measured[lags > age] + age, late.track[lags > age]] = age + 1
        depths[:lag] = 0
        step, track = np.nonzero(depths)
        depth, lane = depths[step, track], track + self.tracks * np.arange(self.views)[:, None]
        lanes = lane, lane, lane, track[None]  # of each part of a state
        redone = [
            _picked(array, step + 1 - depth, at) for array, at in zip(states, lanes, strict=True)
        ]
        for age in reversed(range(lag)):
            self._add(gains, measured[lags == age + 1], late[lags == age + 1], -1)
            due = np.flatnonzero(depth > age)
            given = (_picked(each, step[due] - age, lane[:, due]) for each in (draws, gains))
            before = _State(*(_as_one_step(each[..., due]) for each in redone))
            after = self._step(before, *self._inputs(*map(_as_one_step, given)))
            for each, values in zip(redone, after, strict=True):
                each[..., due] = values.reshape(*each.shape[:2], len(due))
        for array, at, each in zip(states, lanes, redone, strict=True):
            array[step + 1, :, at] = first_to_last(each)

    def _add(self, gains: Floats, step: Integers, late: Late, sign: int) -> None:
        for view in range(self.views):
            lane = view * self.tracks + late.track
            np.add.at(gains.swapaxes(1, 2), (step, lane), sign * late.gain[:, view])

    def _inputs(self, draws: Floats, gains: Floats) -> _Input:
        likelihoods = np.maximum(np.exp(gains - gains.max(axis=1, keepdims=True)), FAINTEST)
        draws, swaps = draws[:, :1], draws[:, 1:]
        stays = 1 - draws * self.changes.left[:, None]
        if swaps.size:
            unswapped = 1 - swaps.sum(axis=1, keepdims=True)
            stays, draws, swaps = stays * unswapped, draws * unswapped, swaps * likelihoods
        return _Input(stays * likelihoods, draws * likelihoods, gains + np.log(stays), swaps)

    def _step(
        self, state: _State, staying: Floats, entering: Floats, log_staying: Floats, swapped: Floats
    ) -> _State:
        kept = state.kept * staying
        changed = state.changed * staying + self._into @ (state.kept + state.changed) * entering
        if swapped.size:
            changed += swapped
        unchanged = np.add.reduce(kept, -2, keepdims=True)
        moved = np.add.reduce(changed, -2, keepdims=True)
        total = unchanged + moved
        after = _State(kept / total, changed / total, state.log_kept + log_staying, state.stretches)
        ends = moved > unchanged
        return self._with_new_stretches(after, ends) if some(ends) else after

    def _with_new_stretches(self, state: _State, ends: Flags) -> _State:
        by_view = ends.reshape(*ends.shape[:-1], self.views, -1)
        ends = np.logical_or.reduce(by_view[..., : self.deciding, :], axis=-2)
        lanes, both = np.tile(ends, self.views), state.kept + state.changed
        return _State(
            np.where(lanes, both, state.kept),
            np.where(lanes, 0, state.changed),
            np.where(lanes, np.log(both + FAINTEST**2), state.log_kept),
            state.stretches + ends,
        )

    def _gained_in_stretch(self, gains: Floats, begins: Flags) -> Floats:
        sums = self._gained + (gains if len(gains) == 1 else gains.cumsum(axis=0))
        if not some(begins):
            return sums
        number = np.arange(1, len(gains) + 1)[:, None, None]
        latest = np.maximum.accumulate(np.tile(begins, self.views) * number)
        return sums - np.take_along_axis(sums, latest - 1, axis=0) * (latest > 0)


def _stacked(states: list[_State]) -> _State:
    return _State(*map(np.array, zip(*states, strict=True)))


def _picked(array: Floats, steps: Integers, lanes: Integers) -> Floats:
    """(classes, views, n) from (steps, classes, lanes), at n steps and (views, n) lanes."""
    return np.ascontiguousarray(last_to_first(array[steps, :, lanes]))


def _as_one_step(picked: Floats) -> Floats:
    return picked.reshape(1, len(picked), -1)
