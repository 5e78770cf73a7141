"""The set stage: split-conformal margins, for the sensors that are being heard.

A *case* is the worst that one stretch ever gets. A new case that is exchangeable with n others
exceeds their k-th largest with a chance of k / (n + 1), on average over calibrations (Vovk,
Gammerman and Shafer 2005). A user has only one calibration, whose own chance is Beta(k, n + 1 − k).
So where cases are plenty, and it costs little, k is lowered until that chance is within the risk
too, with a stated `Confidence`.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from fusion_sim.core.arrays import Columns, Floats, Integers, some


class Confidence(NamedTuple):
    level: float
    from_rank: int  # the least k at which it is asked for


def conformal_quantile(
    cases: Floats,
    risk: float,
    units: Integers | None = None,
    *,
    at_most: float = math.inf,
    confidence: Confidence | None = None,
) -> float:
    """The threshold for `risk`: infinite if there are too few cases to promise it.

    Cases with the same value of `units` are not independent, and together count as one. All
    together count as `at_most` so many. Without a `confidence`, it holds only on average.

    >>> conformal_quantile(np.arange(1.0, 20), 0.05), conformal_quantile(np.arange(1.0, 19), 0.05)
    (19.0, inf)
    """
    units = np.arange(len(cases)) if units is None else units
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    count = min(len(sizes), at_most)
    rank = (count + 1) * risk + 1e-9
    if rank < 1:
        return math.inf
    if confidence and rank >= confidence.from_rank:
        ranks = np.arange(1, int(rank) + 1)
        rank = np.sum(betainc(ranks, count + 1 - ranks, risk) >= confidence.level) + 1e-9
    order = np.argsort(-cases)
    counted = np.cumsum(1 / sizes[unit[order]]) * count / len(sizes)
    return float(cases[order[np.argmax(counted > rank - 1)]])


def cases_needed(risk: float) -> int:
    """The fewest that give a finite threshold."""
    return math.ceil(1 / risk - 1e-9) - 1


@dataclass(frozen=True, eq=False)
class Coverage:
    """What a calibration covered. Margins widen as far as a track goes beyond that.

    As a sensor falls short of its looks, they go over to those that were calibrated without it.
    Nothing was calibrated with two sensors missing, or on a longer stretch. There they are at least
    −ln(risk): by Ville's inequality, that keeps the risk for true likelihoods at any length.
    """

    without: Floats  # (sensors, classes) the margins with each sensor left out
    pace: Floats  # (sensors,) looks for each estimate, at the class that a sensor sees most
    age: float  # estimates in the longest stretch
    ticks: int  # that it lasted
    least: float  # −ln(risk)

    def on_time(self, quiet: Integers) -> Floats:
        """(sensors, ...) from 1 to 0, as the ticks since a report go from one usual gap to two."""
        looks_a_tick = self.pace * self.age / max(self.ticks, 1)
        return np.clip(2 - (quiet.T * looks_a_tick).T, 0, 1)

    def widened(self, margins: Floats, looks: Floats, age: Floats) -> Floats:
        """(..., views, classes) from `margins`, the sensors' `looks` (sensors, ...) and the age."""
        due = np.maximum(
            np.floor(np.multiply.outer(self.pace, np.minimum(age, self.age)) + 1e-9), 1
        )
        missing = np.maximum(1 - looks / due, 0)
        uncovered = (age > self.age) * 1.0
        if not some(missing) and not some(uncovered):
            return margins
        most = missing[0]
        for share in missing[1:]:  # for the second largest, as a sort takes ten times as long
            uncovered, most = (
                np.maximum(uncovered, np.minimum(most, share)),
                np.maximum(most, share),
            )
        # (views, classes, ...), as NumPy is slow over a short last axis.
        wider = np.multiply.outer(_above(self.least, margins), uncovered)
        if len(margins) == 1:  # a set rule with several views allows for a silent sensor itself
            for share, without in zip(missing, self.without, strict=True):
                wider = np.maximum(wider, np.multiply.outer(_above(without, margins), share))
        return np.asarray(margins + np.moveaxis(wider, (0, 1), (-2, -1)))


def _above(wide: Floats | float, margins: Floats) -> Floats:
    """How far `wide` is above margins that are finite."""
    return np.asarray(np.maximum(np.minimum(wide, 1e300) - np.minimum(margins, 1e300), 0))


@dataclass(frozen=True)
class WorstCases(Columns):
    """The worst moments of calibration stretches."""

    label: Integers  # (stretches,)
    situation: Integers  # (stretches,) see `Truth`
    group: Integers  # (stretches,) see `Truth`
    gap: Floats  # (stretches, views) the most that the true class trailed by
    gap_without: Floats  # (stretches, sensors) the same with each left out; or no columns
    misfit: Floats  # (stretches, views)
    conflict: Floats  # (stretches,) the most that leaving out one sensor removed
    change: Floats  # (stretches,) the highest chance that its class had changed
    age: Floats  # (stretches,) in estimates
    looks: Floats  # (stretches, sensors) the most that its totals held
    # By class, the rows of a table that these stretches were drawn from, again and again; if any.
    rows: tuple[int, ...] = ()
    confidence: Confidence | None = None  # that is asked of the margins

    @property
    def units(self) -> Integers:
        return np.where(self.group < 0, -1 - np.arange(len(self.group)), self.group)

    def counts(self, classes: int) -> Integers:
        """How many independent cases each class has."""
        first = np.unique(self.units, return_index=True)[1]
        counts = np.bincount(self.label[first], minlength=classes)
        return np.minimum(counts, self.rows) if self.rows else counts

    def margins(self, classes: int, risk: float) -> Floats:
        """(views, classes) margins that hold for each class, in the hardest of its situations.

        A class with n cases, which are too few, passes its largest gap one time in n + 1. Beyond
        that, the chance is taken to fall as exp(−gap), as it does for true likelihoods. Its
        margin is also at least that of all the cases, which is infinite if even they are too few.
        """
        counts = self.counts(classes)
        margins = np.tile(self._quantiles(self.gap, risk, counts.sum())[:, None], classes)
        for label, count in enumerate(counts):
            own = self[self.label == label]
            if count < cases_needed(risk):
                beyond = own.gap.max(axis=0, initial=0) - np.log(risk * (count + 1))
                margins[:, label] = np.maximum(margins[:, label], beyond)
                continue
            situations = (own[own.situation == each] for each in set(own.situation))
            found = [each._quantiles(each.gap, risk, count) for each in (own, *situations)]
            margins[:, label] = np.max([each for each in found if np.isfinite(each).all()], axis=0)
        return margins

    def misfit_limits(self, false_alarm: float) -> Floats:
        """(views,)"""
        return self._quantiles(self.misfit, false_alarm) + self._for_few_rows(false_alarm)

    def conflict_limit(self, false_trips: float) -> float:
        """At least −ln(false_trips). A sensor that is too weak ever to say so much is no witness
        against another, however seldom it says as much as it does.
        """
        limit = conformal_quantile(self.conflict, false_trips, self.units)
        return max(limit + self._for_few_rows(false_trips), -math.log(false_trips))

    def _for_few_rows(self, chance: float) -> float:
        """A new row is stranger than all n of a table's one time in n + 1, however many the runs.

        Beyond that the chance is taken to fall exponentially, as in `margins`.
        """
        return max(-math.log(chance * (sum(self.rows) + 1)), 0) if self.rows else 0

    def _quantiles(self, by_view: Floats, risk: float, at_most: float = math.inf) -> Floats:
        """(views,)"""
        quantile = partial(conformal_quantile, at_most=at_most, confidence=self.confidence)
        return np.array([quantile(cases, risk, self.units) for cases in by_view.T])
