"""What the centre holds of one sensor: in a batch, in a replay and live alike."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fusion_sim.arrays import Columns, Flags, Floats, Integers
from fusion_sim.belief import Frame
from fusion_sim.fusion.accumulation import Accumulation, Accumulator, Forgetting, snapped
from fusion_sim.fusion.evidence import Evidence, Sets
from fusion_sim.fusion.health import Health, Monitor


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

    def without_suspect(self, where: Flags) -> Self:
        if not self.suspect.any():
            return self
        suspect = self.suspect * where[..., None]
        looks, misfit, weights = np.split(suspect, [1, -len(self.sets)], axis=-1)
        weights = snapped(self.weights - weights, weights)
        return replace(
            self, weights=weights, looks=self.looks - looks[..., 0], misfit=self.misfit - misfit
        )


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

    def __init__(self, frame: Frame, retention: Retention, tracks: int) -> None:
        self.frame, self.accumulation = frame, retention.accumulation
        self._sums, self._suspect = (Accumulator(retention.forgetting) for _ in range(2))
        self._largest = Accumulator(retention.forgetting, adds=False)
        self._all = Accumulator(Forgetting())
        self._monitor = Monitor(retention.health, tracks) if retention.health else None
        self._suspects = False
        self._is_at_rest = False  # whether the total would stay as it is without news

    def advance(self, news: Evidence, times: Integers) -> None:
        """Go on to `times`, (tracks, steps), by the last of which the `news` have arrived."""
        news, status = self.accumulation.keep(self.frame, news), np.zeros(times.shape, np.int64)
        if self._is_at_rest and not len(news.track):
            self.news, self.total = news, self.total[:, np.full(times.shape[1], -1)]
            return
        suspect = np.broadcast_to(0.0, (*times.shape, 1 + len(self.frame) + len(news.sets)))
        if self._monitor is not None:
            news, withdrawn, status = self._monitor.screen(news, times)
            self._suspects |= len(withdrawn.track) > 0
            if self._suspects:
                suspect = self._suspect.advance(withdrawn, _counted(withdrawn), times)
        sums = self._sums.advance(news, _counted(news), times)
        looks, misfit, weights = np.split(sums, [1, 1 + len(self.frame)], axis=-1)
        if not self.accumulation.adds:
            weights = self._largest.advance(news, news.weights, times)
        self.news, self._is_at_rest = news, self._sums.forgetting == Forgetting()
        heard = looks if self._is_at_rest else self._all.advance(news, _counted(news)[:, :1], times)
        self.total = Total(
            news.sets, weights, looks[..., 0], heard[..., 0], misfit, status, suspect
        )

    def fork(self) -> Self:
        """A copy that can go on without changing this one."""
        forked = copy(self)
        vars(forked).update({k: copy(v) for k, v in vars(self).items() if k.startswith("_")})
        return forked


def _counted(reports: Evidence) -> Floats:
    """The columns to sum: ones, whose sum is the number of looks, the misfit and the weights."""
    return np.hstack([np.ones((len(reports.track), 1)), reports.misfit, reports.weights])
