"""The health stage: a sensor is set aside if it repeats itself, fits no class, or stands alone.

The second is Page's (1954) CUSUM test. Each look adds how much worse than usual it fits its best
class, and the sum never falls below zero. When it reaches a limit the sensor is set aside, back to
the look at which the sum last left zero, until it is at zero again.

The third is `conflict_removed`. Both limits are conformal quantiles of sound tracks. Well before
either the sensor is in doubt, and no class is ruled out on its word alone: a drift misleads long
before it is certain.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusion_sim.core.arrays import Flags, Floats, Integers, blank, places, some
from fusion_sim.fusion.accumulation import widened
from fusion_sim.fusion.evidence import Evidence
from fusion_sim.fusion.steps import Forkable, bounded_sum, first_step, latch
from fusion_sim.fusion.thresholds import conformal_quantile

MOST_UNTRIED = 64  # harmless reports, before they are tried after all
IN_DOUBT = -1  # in place of `Status.SOUND` in a sensor's own total; it still counts


class Status(IntEnum):
    SOUND = 0
    STUCK = 1
    ERRATIC = 2
    CONFLICTING = 3


def conflict_removed(scores: Floats) -> Floats:
    """(sensors, ...) from each sensor's own scores, (sensors, ..., classes).

    With each sensor's best class at 0, the best fused score is 0 where all agree, and lower the
    more they conflict. This is how far it rises when a sensor is left out.

    >>> conflict_removed(np.array([[0.0, 9.0], [4.0, 0.0], [6.0, 0.0]]))
    array([9., 3., 5.])
    """
    own = scores - scores.max(axis=-1, keepdims=True)
    fused = own.sum(axis=0)
    return np.asarray((fused - own).max(axis=-1) - fused.max(axis=-1))


class Looks(NamedTuple):
    """One sensor's looks, by track and time."""

    track: Integers
    misfit: Floats  # (looks, classes)
    signature: Floats  # equal for looks that are equal


@dataclass(frozen=True)
class Health:
    """What one sensor's looks are like when it is sound.

    Parameters
    ----------
    typical, spread : the mean and deviation of a look's misfit to its best class.
    limit : of the running sum. It is infinite if there were too few tracks to set it.
    repeats : how often in a row a look may equal the one before.
    slack : the deviations of misfit that a look may have without adding to the sum.
    doubt : the share of a limit from which the sensor is in doubt.
    """

    typical: float = 0.0
    spread: float = 1.0
    limit: float = np.inf
    repeats: float = np.inf
    slack: float = 0.75  # as in files of format 1
    doubt: float = 1.0

    def fitted(self, sound: Looks, false_trips: float, *, may_rest: bool = True) -> "Health":
        """With a limit that at most the share `false_trips` of sound tracks reach."""
        track, misfit, signature = sound
        if not len(track):
            return self
        best, firsts = misfit.min(axis=1), np.flatnonzero(np.diff(track, prepend=-1))
        health = replace(self, typical=float(best.mean()), spread=max(float(best.std()), 0.1))
        in_line = np.insert(health.surprise(misfit), firsts, -1e6)  # each track starts from zero
        levels = bounded_sum(in_line[None], np.zeros(1), 1e6)[0]
        peaks = np.maximum.reduceat(levels, firsts + np.arange(len(firsts)))
        limit = conformal_quantile(peaks, false_trips) + 1e-6  # to be passed
        same = signature == np.roll(signature, 1)
        same[firsts] = False
        # A sensor that mostly rests through a sound track may rest for as long as it likes.
        rests = (2 * np.add.reduceat(same, firsts) >= np.diff(firsts, append=len(same))).any()
        repeats = np.inf if rests and may_rest else 2 * int(places(np.cumsum(~same)).max())
        return replace(health, limit=limit, repeats=repeats)

    def fitted_to_given(self, sound: Looks, labels: Integers, false_trips: float) -> "Health":
        """Given evidence always fits some class, and may repeat: only an unlikely run is stuck.

        That is one which all these sound looks together would show with the chance `false_trips`.
        """
        health = self.fitted(sound, 0, may_rest=False)
        looks, counts = np.unique(np.c_[labels, sound.signature], axis=0, return_counts=True)
        commonest = (counts / np.bincount(labels)[looks[:, 0].astype(np.int64)]).max(initial=0)
        by_chance = np.inf
        if 0 < commonest < 1:
            by_chance = np.ceil(np.log(false_trips / len(labels)) / np.log(commonest))
        return replace(health, repeats=max(health.repeats, float(by_chance)))

    def surprise(self, misfit: Floats) -> Floats:
        best = np.asfortranarray(misfit).min(axis=1)  # quicker than along short rows
        return np.asarray((best - self.typical) / self.spread - self.slack)


class _Worst(NamedTuple):
    """The most that the tracks' levels and repeats can have come to, after untried reports."""

    levels: list[float]  # by track
    level: float = 0.0  # the highest that any of them has been
    repeats: int = 0
    signatures: frozenset[float] = frozenset()  # that a further report might repeat
    reports: int = 0

    def after(self, news: Evidence, health: Health) -> "_Worst":
        if not (count := len(news.track)):
            return self
        levels, level = self.levels.copy(), self.level
        surprises = health.surprise(news.misfit).tolist()
        for track, surprise, misfit in zip(
            news.track.tolist(), surprises, news.misfit.tolist(), strict=True
        ):
            if any(misfit):  # a report without one is not watched
                levels[track] = max(levels[track] + surprise, 0)
                level = max(level, levels[track])
        signatures = self.signatures.union(news.signature.tolist())
        repeats = self.repeats + count - (len(signatures) - len(self.signatures))
        return _Worst(levels, level, repeats, signatures, self.reports + count)


class Monitor(Forkable):
    """Watches one sensor in a batch of tracks.

    A trial costs as much for one report as for hundreds. So reports that cannot set the sensor
    aside are let through, and tried later together with the first that could.
    """

    def __init__(self, health: Health, tracks: int) -> None:
        self.health = health
        self._signature = np.full(tracks, np.nan)  # of the latest report that was tried
        self._repeats = np.zeros(tracks, np.int64)
        self._level = np.zeros(tracks)
        self._erratic = np.zeros(tracks, bool)
        self._on_trial: Evidence | None = None  # the reports since the level was last zero
        self._untried: tuple[Evidence, ...] = ()
        self._worst: _Worst | None = None  # made when it is needed, which in a large batch is rare

    def screen(self, news: Evidence, times: Integers) -> tuple[Evidence, Evidence | None, Integers]:
        """The reports that are no repeats; any to take back, as arriving when that is known;
        and the sensor's `Status`, (tracks, steps).
        """
        if len(news.track) > 1:
            step = first_step(times, news.track, news.arrived)
            news = news[np.lexsort((news.measured, step, news.track))]
        if (self._worst.reports if self._worst else 0) + len(news.track) <= MOST_UNTRIED:
            self._worst = worst = (self._worst or self._as_tried()).after(news, self.health)
            if (
                worst.level < self.health.doubt * self.health.limit
                and worst.repeats <= self.health.repeats
            ):
                self._untried += (news,) if len(news.track) else ()
                return news, None, blank(times.shape, np.int64)

        reports = _joined([*self._untried, news])
        is_news = np.arange(len(reports.track)) >= len(reports.track) - len(news.track)
        if self._untried:
            order = np.argsort(reports.track, kind="stable")
            reports, is_news = reports[order], is_news[order]
        fresh, withdrawn, status = self._try(reports, times)
        self._untried, self._worst = (), None
        kept = fresh & is_news
        return reports if kept.all() else reports[kept], withdrawn, status

    def _as_tried(self) -> _Worst:
        level = np.inf if some(self._erratic) else float(self._level.max(initial=0))
        signatures = frozenset(self._signature[~np.isnan(self._signature)].tolist())
        return _Worst(self._level.tolist(), level, int(self._repeats.max(initial=0)), signatures)

    def _try(self, news: Evidence, times: Integers) -> tuple[Flags, Evidence | None, Integers]:
        """`screen` for reports in order, but that it flags those that are no repeats."""
        health, tracks = self.health, np.arange(len(times))
        counts = np.bincount(news.track, minlength=len(times))
        # In these tables a row is a track. Its column 0 is the past, and the rest are its reports.
        cell = news.track, np.arange(len(news.track)) - (np.cumsum(counts) - counts)[news.track] + 1
        columns = np.arange(counts.max() + 1)

        def table(values: NDArray[Any]) -> NDArray[Any]:
            cells = np.zeros((len(times), len(columns)), values.dtype)
            cells[cell] = values
            return cells

        signature = table(news.signature)
        signature[:, 0] = self._signature
        differs = (signature != signature[:, columns - 1]) & (columns > 0)
        repeats = columns - np.maximum.accumulate(
            np.where(differs, columns, -self._repeats[:, None]), 1
        )
        fresh = repeats[cell] <= health.repeats
        misfit = np.asfortranarray(news.misfit)
        surprise = health.surprise(misfit) * (fresh & misfit.any(axis=1))
        level = bounded_sum(table(surprise), self._level, health.limit)
        erratic = latch(level >= health.limit - 1e-9, level <= 1e-9, self._erratic)

        # A report's trial ends at the first from itself on that finds the sensor erratic or clear.
        ends = (erratic | (level <= 1e-9)) & (columns > 0) & (columns <= counts[:, None])
        end = np.minimum.accumulate(np.where(ends, columns, len(columns))[:, ::-1], 1)[:, ::-1]
        tried, since = news if fresh.all() else news[fresh], cell[1][fresh]
        if (earlier := self._on_trial) is not None:
            since = np.concatenate([np.zeros_like(earlier.track), since])
            tried = _joined([earlier, tried])
        pending = (end := end[tried.track, since]) == len(columns)
        verdict = tried.track, np.where(pending, 0, end)
        withdrawn = None
        if some(guilty := erratic[verdict] & ~pending):
            withdrawn = replace(tried[guilty], arrived=table(news.arrived)[verdict][guilty])

        self._on_trial, self._signature = tried[pending], signature[tracks, counts]
        self._repeats, self._level = repeats[tracks, counts], level[tracks, counts]
        self._erratic = erratic[tracks, counts]

        status = np.where(erratic, Status.ERRATIC, IN_DOUBT * (level > health.doubt * health.limit))
        status[repeats > health.repeats + 1] = Status.STUCK
        steps = news.track * times.shape[1] + first_step(times, news.track, news.arrived)
        heard = np.bincount(steps, minlength=times.size).reshape(times.shape).cumsum(axis=1)
        return fresh, withdrawn, status[tracks[:, None], heard]


def _joined(parts: Sequence[Evidence]) -> Evidence:
    """Later reports may speak of more sets, on which the earlier ones have no weight."""
    width = len(parts[-1].sets)
    return Evidence.joined(
        [
            p if len(p.sets) == width else replace(p, weights=widened(p.weights, width))
            for p in parts
        ]
    )
