"""What the centre holds of one sensor: in a batch, in a replay and live alike."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.core.arrays import Columns, Flags, Floats, Integers, blank, some
from fusion_sim.fusion.accumulation import Accumulation, Accumulator, Forgetting, snapped
from fusion_sim.fusion.combiners import Opinion
from fusion_sim.fusion.evidence import Evidence, Sets
from fusion_sim.fusion.health import Health, Monitor, Status
from fusion_sim.fusion.reliability import Reliability


@dataclass(frozen=True)
class Total(Columns):
    """One sensor's accumulated evidence, over any leading axes."""

    sets: Sets
    weights: Floats  # (..., sets)
    looks: Floats  # (...) the reports behind it, each counted as far as it is remembered
    heard: Floats  # (...) the same, with none forgotten
    misfit: Floats  # (..., classes)
    status: Integers  # (...) a `Status`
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


@dataclass(frozen=True)
class Retention:
    """How a sensor is remembered. Centres that agree on it can share a memory."""

    accumulation: Accumulation
    forgetting: Forgetting
    health: Health | None


class Memory:
    """Takes one sensor's reports as they come. How they are cut into parts changes nothing."""

    news: Evidence  # the latest reports that were kept
    total: Total  # (tracks, steps) at the latest times
    opinions: dict[Reliability, Opinion]  # what centres have made of that total, for the others

    def __init__(self, frame: Frame, retention: Retention, tracks: int) -> None:
        self.frame, self.accumulation = frame, retention.accumulation
        self._sums, self._suspect = (Accumulator(retention.forgetting) for _ in range(2))
        self._largest = Accumulator(retention.forgetting, adds=False)
        self._all = Accumulator(Forgetting())
        self._monitor = Monitor(retention.health, tracks) if retention.health else None
        self._suspects = False
        self._forgets = retention.forgetting != Forgetting()
        self._reached: Integers | None = None  # (tracks, 1) the latest times

    def advance(self, news: Evidence, times: Integers) -> None:
        """Go on to `times`, (tracks, steps), by the last of which the `news` have arrived."""
        self.news = news = self.accumulation.keep(self.frame, news)
        if not len(news.track) and self._stays_until(times):
            if times.shape[1] > 1 or self.total.looks.shape[1] > 1:
                self.total, self.opinions = self.total[:, np.full(times.shape[1], -1)], {}
            return
        status, withdrawn = blank(times.shape, np.int64), None
        if self._monitor is not None:
            news, withdrawn, status = self._monitor.screen(news, times)
        counted = _counted(news)
        sums = self._sums.advance(news, counted, times)
        suspect = blank(sums.shape)
        self._suspects |= withdrawn is not None
        if self._suspects:
            withdrawn = withdrawn or news[:0]
            suspect = self._suspect.advance(withdrawn, _counted(withdrawn), times)
        looks, misfit, weights = _parts(sums, news.sets)
        if not self.accumulation.adds:
            weights = self._largest.advance(news, news.weights, times)
        heard = self._all.advance(news, counted[:, :1], times)[..., 0] if self._forgets else looks
        self.news, self._reached, self.opinions = news, times[:, -1:], {}
        self.total = Total(news.sets, weights, looks, heard, misfit, status, suspect)

    def fork(self) -> Self:
        """A copy that can go on without changing this one."""
        forked = copy(self)
        vars(forked).update({k: copy(v) for k, v in vars(self).items() if k.startswith("_")})
        return forked

    def _stays_until(self, times: Integers) -> bool:
        """Whether without news the total stays as it is: nothing fades, or no time has passed."""
        return self._reached is not None and not (self._forgets and some(times != self._reached))


def _counted(reports: Evidence) -> Floats:
    """The columns to sum: ones, whose sum is the number of looks, the misfit and the weights."""
    return np.concatenate([np.ones((len(reports.track), 1)), reports.misfit, reports.weights], 1)


def _parts(sums: Floats, sets: Sets) -> tuple[Floats, Floats, Floats]:
    """The looks, misfit and weights in sums of those columns."""
    split = sums.shape[-1] - len(sets)
    return sums[..., 0], sums[..., 1:split], sums[..., split:]
