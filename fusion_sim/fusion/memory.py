"""What the centre holds of one sensor: in a batch, in a replay and live alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.core.arrays import Columns, Flags, Floats, Integers, blank, some
from fusion_sim.fusion.accumulation import Accumulation, Accumulator, Fading, snapped
from fusion_sim.fusion.evidence import Evidence, Sets
from fusion_sim.fusion.health import Health, Monitor, Status
from fusion_sim.fusion.steps import Forkable, first_step


@dataclass(frozen=True)
class Total(Columns):
    """One sensor's accumulated evidence, over any leading axes."""

    sets: Sets
    sums: Floats  # (..., 1 + classes + sets) the looks, the misfit and the weights
    status: Integers  # (...) a `Status`, or IN_DOUBT
    suspect: Floats  # the part of those sums that came while it was erratic

    @property
    def looks(self) -> Floats:
        """(...) the reports behind it, each counted as far as it is remembered."""
        return self.sums[..., 0]

    @property
    def misfit(self) -> Floats:
        """(..., classes)"""
        return self.sums[..., 1 : self.first_weight]

    @property
    def weights(self) -> Floats:
        """(..., sets)"""
        return self.sums[..., self.first_weight :]

    @property
    def first_weight(self) -> int:
        """The column of `sums` at which the weights begin."""
        return int(self.sums.shape[-1]) - len(self.sets)

    @cached_property
    def erratic(self) -> Flags | None:
        """(...) where that is its status, if anywhere."""
        if some(self.status) and some(erratic := self.status == Status.ERRATIC.value):
            return np.asarray(erratic)
        return None

    @cached_property
    def has_suspect(self) -> bool:
        return some(self.suspect[..., 0])

    def without_suspect(self, where: Flags | bool) -> Self:
        if not self.has_suspect:
            return self
        taken = self.suspect if where is True else self.suspect * np.asarray(where)[..., None]
        sound = replace(self, sums=self.sums - taken)
        sound.weights[:] = snapped(sound.weights, taken[..., self.first_weight :])
        return sound

    def with_weights(self, weights: Floats) -> Self:
        changed = replace(self, sums=self.sums.copy("K"))
        changed.weights[:] = weights
        return changed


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


class Memory(Forkable):
    """Takes one sensor's reports as they come. How they are cut into parts changes nothing."""

    times: Integers  # (tracks, steps) the latest
    news: Evidence  # the latest reports that were kept
    heard: Flags  # (tracks, steps) whether a report came
    total: Total  # (tracks, steps) at the latest times

    def __init__(self, frame: Frame, retention: Retention, tracks: int) -> None:
        self.frame, self.accumulation = frame, retention.accumulation
        self._sums, self._suspect = (Accumulator(retention.forgetting) for _ in range(2))
        self._largest = Accumulator(retention.forgetting, adds=False)
        self._monitor = Monitor(retention.health, tracks) if retention.health else None
        self._forgets = retention.forgetting != Fading()
        self._reached: Integers | None = None  # (tracks,) the last time before the latest ones
        self._started = self._stayed = False
        self._withdrawn: Evidence | None = None  # the latest; empty, once there have been any

    def advance(self, news: Evidence, times: Integers) -> None:
        """Go on to `times`, (tracks, steps), by the last of which the `news` have arrived."""
        self.news = news = self.accumulation.keep(self.frame, news)
        self._stayed = not len(news.track) and self._stays_until(times)
        if self._stayed:
            if times.shape[1] > 1 or self.times.shape[1] > 1:
                self.total = self.total[:, np.full(times.shape[1], -1)]
            self.times, self.heard = times, blank(times.shape, bool)
            return
        self.heard = _heard(news, times)
        self._reached = self.times[:, -1] if self._started else None
        status, withdrawn = blank(times.shape, np.int64), None
        if self._monitor is not None:
            self._monitor = self._monitor.fork()
            news, withdrawn, status = self._monitor.screen(news, times)
        self._sums = self._sums.fork()
        sums = self._sums.advance(news, _counted(news), times)
        suspect = blank(sums.shape)
        if withdrawn is not None or self._withdrawn is not None:
            self._withdrawn = withdrawn = withdrawn or news[:0]
            self._suspect = self._suspect.fork()
            suspect = self._suspect.advance(withdrawn, _counted(withdrawn), times)
        self.news, self.times, self._started = news, times, True
        self.total = Total(news.sets, sums, status, suspect)
        if not self.accumulation.adds:
            self._largest = self._largest.fork()
            self.total = self.total.with_weights(self._largest.advance(news, news.weights, times))

    def gained(self, to_blame: Flags | bool) -> Floats:
        """What each of the latest steps brought, in the columns of `Total.sums`.

        Reports that were withdrawn count against a step at which the sensor is `to_blame`.
        """
        added, taken = self._sums.brought, self._suspect.brought
        if self._stayed or added is None:
            return blank(self.total.sums.shape)
        return added if taken is None else added - np.asarray(to_blame)[..., None] * taken

    def late(self, to_blame: Flags | bool) -> Iterator[Evidence]:
        """The reports in `gained` that may belong to earlier steps; if withdrawn, negated."""
        if self._stayed:
            return
        if (news := self._delayed(self.news)) is not None:
            yield news
        if (withdrawn := self._delayed(self._withdrawn)) is not None:
            step = first_step(self.times, withdrawn.track, withdrawn.arrived)
            blamed = np.broadcast_to(to_blame, self.times.shape)[withdrawn.track, step]
            yield replace(withdrawn, weights=-withdrawn.weights)[blamed]

    def _delayed(self, reports: Evidence | None) -> Evidence | None:
        """Those that were measured before they arrived, or by a step that is past; if any."""
        if reports is None:
            return None
        delayed = reports.measured < reports.arrived
        if self._reached is not None:
            delayed |= reports.measured <= self._reached[reports.track]
        return reports[delayed] if some(delayed) else None

    def _stays_until(self, times: Integers) -> bool:
        """Whether without news the total stays as it is: nothing fades, or no time has passed."""
        return self._started and not (self._forgets and some(times != self.times[:, -1:]))


def any_heard(memories: Iterable[Memory]) -> Flags:
    """(tracks, steps) whether a report came from any of them."""
    return reduce(np.logical_or, [memory.heard for memory in memories])


def _heard(news: Evidence, times: Integers) -> Flags:
    heard = np.zeros((len(times), times.shape[1] + 1), bool)
    heard[news.track, first_step(times, news.track, news.arrived)] = True
    return heard[:, :-1]


def _counted(reports: Evidence) -> Floats:
    """The columns to sum: ones, whose sum is the number of looks, the misfit and the weights."""
    return np.concatenate([np.ones((len(reports.track), 1)), reports.misfit, reports.weights], 1)
