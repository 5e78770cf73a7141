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

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fusion_sim.core.arrays import Columns, Flags, Floats, Integers, some
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.fusion.evidence import TIE
from fusion_sim.fusion.steps import Forkable, first_step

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


# A state of the filter is an array (4, classes, lanes), where a lane is one view of one track.
# Its parts are the two chances of `Filtered`; the log of the first, up to a constant, since that
# chance underflows on a long stretch; and the number of stretches that have ended.
_KEPT, _CHANGED, _LOG_KEPT, _ENDED = range(4)


class _Input(NamedTuple):
    """What steps bring, in the forms that the filter multiplies by."""

    staying: Floats  # the chance of staying in a class, times its likelihood
    entering: Floats  # the chance of a draw, times the likelihood
    log_staying: Floats
    swapped: Floats  # the chance of a swap that brings a class, times the likelihood; or no rows


class _Past(NamedTuple):
    """A recent step, which a late report may have to be put into."""

    end: Integers  # (tracks,)
    draw: Floats  # (1, lanes) its chance; and in further rows, any chances of a swap
    gain: Floats  # (classes, lanes)
    before: Floats  # the state


class ChangeFilter(Forkable):
    """Filters a batch of tracks, in several views at once.

    A view is a choice of sensors. All views begin a new stretch when one of the first `deciding`
    finds that a change is more likely than not.
    """

    def __init__(self, changes: Changes, tracks: int, views: int = 1, deciding: int = 1) -> None:
        self.changes, self.tracks, self.views, self.deciding = changes, tracks, views, deciding
        self._into = np.ascontiguousarray(changes.drawn.T)
        classes = len(changes.rates)
        self._state = np.zeros((4, classes, views * tracks))
        self._state[_KEPT] = 1 / classes
        self._past: tuple[_Past, ...] = ()
        self._gained = np.zeros((classes, views * tracks))  # by the stretch so far
        self._ended = np.zeros((1, tracks))  # stretches, as last reported
        # A first stretch has an even prior, unless some classes are likelier to last than others.
        self._has_prior = bool(np.ptp(changes.left) > TIE)

    def advance(
        self,
        gains: Floats,
        times: Integers,
        elapsed: Integers,
        late: Late | None,
        swaps: Floats | None = None,
    ) -> Filtered:
        """Take the log-likelihoods that arrive in each step, (views, steps, classes, tracks).

        `times` and the ticks `elapsed` in each step are (tracks, steps). The `late` evidence is
        part of the gains, and is moved to the step in which it was measured. `swaps` are
        (tracks, steps, classes), and are given at every call or at none.
        """
        _, steps, classes, _ = gains.shape
        # From here on arrays are (steps, rows, lanes). The rows of `draws` are the chance of a
        # draw, and then that of a swap which brings each class.
        arriving = gains.transpose(1, 2, 0, 3).reshape(steps, classes, -1)
        draws = self.changes.chance_of_draw(elapsed.T)[:, None]
        if swaps is not None:
            draws = np.concatenate([draws, swaps.transpose(1, 2, 0)], axis=1)
        draws = self._in_every_view(draws)
        if late is None or not len(late.track):
            states = self._run_on(times, draws, arriving)
        elif 2 * len(late.track) < self.tracks:
            states = self._run_apart(late, times, draws, arriving)
        else:
            states = self._run_with(late, times, draws, arriving)

        ended = np.concatenate([self._ended, states[:, _ENDED, 0, : self.tracks]])
        begins = ended[1:] != ended[:-1]
        gained = self._gained_in_stretch(arriving, begins)
        self._ended, self._gained = ended[-1:], gained[-1]
        self._has_prior = self._has_prior or some(begins)
        states[:, _LOG_KEPT] = states[:, _LOG_KEPT] - gained if self._has_prior else 0
        # Back to (views, tracks, steps, classes), with the classes outermost in memory.
        parts = np.ascontiguousarray(states[:, :_ENDED].transpose(1, 2, 3, 0))
        parts = parts.reshape(3, classes, self.views, self.tracks, steps).transpose(0, 2, 3, 4, 1)
        return Filtered(parts[_KEPT], parts[_CHANGED], parts[_LOG_KEPT], begins.T)

    def _run(
        self,
        state: Floats,
        earlier: tuple[_Past, ...],
        ends: Integers,
        draws: Floats,
        gains: Floats,
    ) -> list[Floats]:
        """The states from this one on, step by step. The filter goes on from the last."""
        staying, entering, log_staying, swapped = self._inputs(draws, gains)
        states, steps = [state], range(len(gains))
        for n in steps:
            states.append(
                self._step(states[n], staying[n], entering[n], log_staying[n], swapped[n])
            )
        recent = [_Past(ends[n], draws[n], gains[n], states[n]) for n in steps[-LATENESS:]]
        self._state, self._past = states[-1], (*earlier, *recent)[-LATENESS:]
        return states

    def _run_on(self, times: Integers, draws: Floats, gains: Floats) -> Floats:
        """The state at each step, with every report in the step in which it arrived."""
        return np.array(self._run(self._state, self._past, times.T, draws, gains)[1:])

    def _run_apart(self, late: Late, times: Integers, draws: Floats, gains: Floats) -> Floats:
        """As `_run_with`, but only the few tracks that have late reports take steps again."""
        tracks, track = np.unique(late.track, return_inverse=True)
        lanes, few = self._lanes(tracks).ravel(), self.fork()
        few.tracks, few._state = len(tracks), self._state.take(lanes, -1)
        few._past = tuple(
            _Past(end[tracks], *(each.take(lanes, -1) for each in rest))
            for end, *rest in self._past
        )
        states = self._run_on(times, draws, gains)
        states[..., lanes] = few._run_with(
            replace(late, track=track), times[tracks], draws.take(lanes, -1), gains.take(lanes, -1)
        )

        def merged(whole: Floats, part: Floats) -> Floats:
            whole = whole.copy()
            whole[..., lanes] = part
            return whole

        self._state = merged(self._state, few._state)
        self._past = tuple(
            _Past(old.end, old.draw, merged(old.gain, new.gain), merged(old.before, new.before))
            for old, new in zip(self._past, few._past, strict=True)
        )
        return states

    def _run_with(self, late: Late, times: Integers, draws: Floats, gains: Floats) -> Floats:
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
        if not len(lags):
            return self._run_on(times, draws, gains)

        back = max(int((lags - came).max()), 0)  # the past steps that must be taken again
        earlier, again = past[: len(past) - back], past[len(past) - back :]
        draws = np.ascontiguousarray(np.concatenate([*(each.draw[None] for each in again), draws]))
        gains = np.ascontiguousarray(np.concatenate([*(each.gain[None] for each in again), gains]))
        measured = came + back - lags
        self._add(gains, came + back, late, -1)
        self._add(gains, measured, late, 1)
        first = again[0].before if again else self._state
        states = np.array(self._run(first, earlier, ends.T[len(earlier) :], draws, gains))
        self._unlearn(states, draws, gains.copy(), late, measured, lags, reported=back)
        return states[back + 1 :]

    def _unlearn(
        self,
        states: Floats,
        draws: Floats,
        gains: Floats,
        late: Late,
        measured: Integers,
        lags: Integers,
        reported: int,
    ) -> None:
        """Take each late report out of the `states` between its own step and its arrival.

        Each such state is filtered again from before the oldest report that it must not know.
        State n is the one before step n. The first steps were `reported` in an earlier call.
        """
        lag = int(lags.max())
        depths = np.zeros((len(gains), self.tracks), np.int64)  # the steps to take again
        for age in range(lag):
            depths[measured[lags > age] + age, late.track[lags > age]] = age + 1
        depths[:reported] = 0
        step, track = np.nonzero(depths)
        if not len(step):
            return
        deepest_first = np.argsort(-depths[step, track], kind="stable")
        step, track = step[deepest_first], track[deepest_first]
        depth, lane = depths[step, track], self._lanes(track)
        redone = _picked(states, step + 1 - depth, lane)
        for age in reversed(range(lag)):
            if some(unknown := lags == age + 1):
                self._add(gains, measured[unknown], late[unknown], -1)
            due = slice(np.count_nonzero(depth > age))
            given = (_picked(each, step[due] - age, lane[:, due]) for each in (draws, gains))
            before = redone[..., due]
            after = self._step(_as_lanes(before), *self._inputs(*map(_as_lanes, given)))
            before[...] = after.reshape(before.shape)
        states.put(_cells(states, step + 1, lane), redone)

    def _add(self, gains: Floats, step: Integers, late: Late, sign: int) -> None:
        """Add late evidence at these steps of the `gains`, which must be contiguous."""
        cells = _cells(gains, step, self._lanes(late.track))
        np.add.at(gains.reshape(-1), cells.ravel(), sign * late.gain.T.ravel())

    def _inputs(self, draws: Floats, gains: Floats) -> _Input:
        """From arrays (..., rows, lanes)."""
        likelihoods = np.maximum(np.exp(gains - gains.max(axis=-2, keepdims=True)), FAINTEST)
        draws, swaps = draws[..., :1, :], draws[..., 1:, :]
        stays = 1 - draws * self.changes.left[:, None]
        if swaps.size:
            unswapped = 1 - swaps.sum(axis=-2, keepdims=True)
            stays, draws, swaps = stays * unswapped, draws * unswapped, swaps * likelihoods
        return _Input(stays * likelihoods, draws * likelihoods, gains + np.log(stays), swaps)

    def _step(
        self, state: Floats, staying: Floats, entering: Floats, log_staying: Floats, swapped: Floats
    ) -> Floats:
        state = state.copy()
        kept, changed, chances = state[_KEPT], state[_CHANGED], state[:_LOG_KEPT]
        entered = self._into.dot(kept + changed) * entering
        kept *= staying
        changed *= staying
        changed += entered + swapped if swapped.size else entered
        state[_LOG_KEPT] += log_staying
        sums = np.add.reduce(chances, 1)
        unchanged, moved = sums[_KEPT], sums[_CHANGED]
        chances /= unchanged + moved
        if some(ends := moved > unchanged):
            self._begin_stretches(state, ends)
        return state

    def _begin_stretches(self, state: Floats, ends: Flags) -> None:
        """In every view of the tracks on which a deciding view `ends` its stretch."""
        tracks = np.logical_or.reduce(ends.reshape(self.views, -1)[: self.deciding])
        if some(lanes := self._in_every_view(tracks)):
            both = state[_KEPT] + state[_CHANGED]
            np.copyto(state[_KEPT], both, where=lanes)
            np.copyto(state[_CHANGED], 0, where=lanes)
            np.copyto(state[_LOG_KEPT], np.log(both + FAINTEST**2), where=lanes)
            state[_ENDED] += lanes

    def _gained_in_stretch(self, gains: Floats, begins: Flags) -> Floats:
        sums = self._gained + (gains if len(gains) == 1 else gains.cumsum(axis=0))
        if not some(begins):
            return sums
        number = np.arange(1, len(gains) + 1)[:, None, None]
        latest = np.maximum.accumulate(self._in_every_view(begins[:, None]) * number)
        return sums - np.take_along_axis(sums, latest - 1, axis=0) * (latest > 0)

    def _in_every_view(self, of_tracks: NDArray[Any]) -> NDArray[Any]:
        """(..., lanes) from (..., tracks)."""
        return of_tracks if self.views == 1 else np.concatenate([of_tracks] * self.views, axis=-1)

    def _lanes(self, track: Integers) -> Integers:
        """(views, tracks) the lanes of these tracks."""
        return track + self.tracks * np.arange(self.views)[:, None]


def _cells(array: Floats, step: Integers, lane: Integers) -> Integers:
    """Flat indices (..., views, picks) into an array (steps, ..., lanes)."""
    rows = np.arange(0, array[0].size, array.shape[-1]).reshape(array.shape[1:-1])
    return np.asarray(np.add.outer(rows, step * array[0].size + lane))


def _picked(array: Floats, step: Integers, lane: Integers) -> Floats:
    return array.take(_cells(array, step, lane))


def _as_lanes(picked: Floats) -> Floats:
    """(..., lanes) from (..., views, picks)."""
    return picked.reshape(*picked.shape[:-2], picked.shape[-2] * picked.shape[-1])
