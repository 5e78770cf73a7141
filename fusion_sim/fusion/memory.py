"""What the centre holds of one sensor: in a batch, in a replay and live alike."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.core.arrays import Columns, Flags, Floats, Integers, blank, last_to_first, some
from fusion_sim.core.clock import NEVER
from fusion_sim.fusion.accumulation import Accumulation, Accumulator, Fading, snapped
from fusion_sim.fusion.combiners import Opinion
from fusion_sim.fusion.evidence import Evidence, Sets, contour
from fusion_sim.fusion.health import Health, Monitor, Status
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.fusion.steps import first_step


@dataclass(frozen=True)
class Total(Columns):
    """One sensor's accumulated evidence, over any leading axes."""

    sets: Sets
    weights: Floats  # (..., sets)
    looks: Floats  # (...) the reports behind it, each counted as far as it is remembered
    misfit: Floats  # (..., classes)
    status: Integers  # (...) a `Status`, or IN_DOUBT
    suspect: Floats  # (..., 1 + classes + sets) the looks, misfit and weights while it was erratic

    @cached_property
    def erratic(self) -> Flags | None:
        """(...) where that is its status, if anywhere."""
        erratic: Flags = self.status == Status.ERRATIC.value
        return erratic if some(erratic) else None

    @cached_property
    def has_suspect(self) -> bool:
        return some(self.suspect[..., 0])

    def without_suspect(self, where: Flags | bool) -> Self:
        if not self.has_suspect:
            return self
        looks, misfit, weights = _parts(self.suspect * np.asarray(where)[..., None], self.sets)
        weights = snapped(self.weights - weights, weights)
        return replace(self, weights=weights, looks=self.looks - looks, misfit=self.misfit - misfit)


def sensors_are_to_blame(totals: Iterable[Total]) -> Flags | bool:
    """(...) If most sensors are erratic at once it is the target that is odd, and all count."""
    totals = list(totals)
    if not (erratic := [each.erratic for each in totals if each.erratic is not None]):
        return True
    speaking = np.array([each.looks for each in totals]) > 0
    odd = 2 * np.array(erratic).sum(axis=0) > speaking.sum(axis=0)
    return ~odd if some(odd) else True


@dataclass(frozen=True)
class Retention:
    """How a sensor is remembered. Centres that agree on it can share a memory."""

    accumulation: Accumulation
    forgetting: Fading
    health: Health | None


class Memory:
    """Takes one sensor's reports as they come. How they are cut into parts changes nothing.

    A shallow copy is a fork, as each part is copied before it is changed.
    """

    times: Integers  # (tracks, steps) the latest
    news: Evidence  # the latest reports that were kept
    heard: Flags  # (tracks, steps) whether a report came
    total: Total  # (tracks, steps) at the latest times
    opinions: dict[Reliability, Opinion]  # what centres have made of that total, for the others

    def __init__(self, frame: Frame, retention: Retention, tracks: int) -> None:
        self.frame, self.accumulation = frame, retention.accumulation
        self._sums, self._suspect = (Accumulator(retention.forgetting) for _ in range(2))
        self._largest = Accumulator(retention.forgetting, adds=False)
        self._monitor = Monitor(retention.health, tracks) if retention.health else None
        self._forgets = retention.forgetting != Fading()
        self._started = False
        self._withdrawn: Evidence | None = None  # the latest; empty, once there have been any
        nothing = blank((1 + len(frame), tracks, 1))
        # The running sums of the looks and their scores: of all, and of those that were withdrawn.
        self._running = self._suspect_running = _Running(nothing, nothing)

    def advance(self, news: Evidence, times: Integers) -> None:
        """Go on to `times`, (tracks, steps), by the last of which the `news` have arrived."""
        self.news = news = self.accumulation.keep(self.frame, news)
        self.heard = _heard(news, times)
        self._reached = self.times[:, -1] if self._started else np.full(len(times), -NEVER)
        if not len(news.track) and self._stays_until(times):
            self._stay(times)
            return
        status, withdrawn = blank(times.shape, np.int64), None
        self._sums, self._monitor = copy(self._sums), copy(self._monitor)
        if self._monitor is not None:
            news, withdrawn, status = self._monitor.screen(news, times)
        sums = self._sums.advance(news, _counted(news), times)
        self._running = self._running.followed_by(self._scores(sums, news.sets))
        suspect = blank(sums.shape)
        if withdrawn is not None or self._withdrawn is not None:
            self._withdrawn = withdrawn = withdrawn or news[:0]
            self._suspect = copy(self._suspect)
            suspect = self._suspect.advance(withdrawn, _counted(withdrawn), times)
            scores = self._scores(suspect, news.sets)
            self._suspect_running = self._suspect_running.followed_by(scores)
        looks, misfit, weights = _parts(sums, news.sets)
        if not self.accumulation.adds:
            self._largest = copy(self._largest)
            weights = self._largest.advance(news, news.weights, times)
        self.news, self.times, self.opinions, self._started = news, times, {}, True
        self.total = Total(news.sets, weights, looks, misfit, status, suspect)

    def gained(self, to_blame: Flags | bool) -> Floats:
        """(1 + classes, tracks, steps) the looks that each step brought, and their summed scores.

        Those that were withdrawn count against a step at which the sensor is `to_blame`.
        """
        if self._withdrawn is None:
            return self._running.gained
        return self._running.gained - to_blame * self._suspect_running.gained

    def late(self, to_blame: Flags | bool) -> Iterator[Evidence]:
        """The reports in `gained` that may belong to earlier steps; if withdrawn, negated."""
        news = self.news
        if some(delayed := news.measured < np.maximum(news.arrived, self._reached[news.track] + 1)):
            yield news[delayed]
        if (withdrawn := self._withdrawn) is not None and len(withdrawn.track):
            step = first_step(self.times, withdrawn.track, withdrawn.arrived)
            blamed = np.broadcast_to(to_blame, self.times.shape)[withdrawn.track, step]
            yield replace(withdrawn, weights=-withdrawn.weights)[blamed]

    def _stays_until(self, times: Integers) -> bool:
        """Whether without news the total stays as it is: nothing fades, or no time has passed."""
        return self._started and not (self._forgets and some(times != self.times[:, -1:]))

    def _stay(self, times: Integers) -> None:
        last = np.full(times.shape[1], -1)
        if times.shape[1] > 1 or self.times.shape[1] > 1:
            self.total, self.opinions = self.total[:, last], {}
        self.times, self._running = times, self._running.held(last)
        if self._withdrawn is not None:
            self._withdrawn, self._suspect_running = self.news, self._suspect_running.held(last)

    def _scores(self, sums: Floats, sets: Sets) -> Floats:
        looks, _, weights = _parts(sums, sets)
        return np.concatenate([looks[None], last_to_first(contour(self.frame, sets, weights))])


class _Running(NamedTuple):
    """Running sums along the last axis, with their value before the first of its steps."""

    before: Floats
    sums: Floats

    @property
    def gained(self) -> Floats:
        if self.sums.shape[-1] == 1:
            return self.sums - self.before
        return np.diff(self.sums, prepend=self.before)

    def followed_by(self, sums: Floats) -> "_Running":
        return _Running(self.sums[..., -1:], sums)

    def held(self, last: Integers) -> "_Running":
        return self.followed_by(self.sums[..., last])


def _heard(news: Evidence, times: Integers) -> Flags:
    heard = np.zeros((len(times), times.shape[1] + 1), bool)
    heard[news.track, first_step(times, news.track, news.arrived)] = True
    return heard[:, :-1]


def _counted(reports: Evidence) -> Floats:
    """The columns to sum: ones, whose sum is the number of looks, the misfit and the weights."""
    return np.concatenate([np.ones((len(reports.track), 1)), reports.misfit, reports.weights], 1)


def _parts(sums: Floats, sets: Sets) -> tuple[Floats, Floats, Floats]:
    """The looks, misfit and weights in sums of those columns."""
    split = sums.shape[-1] - len(sets)
    return sums[..., 0], sums[..., 1:split], sums[..., split:]
