"""Split-conformal thresholds: the hypothesis set's, and that of "none of these classes".

A run's score is the worst it ever gets. A new run that is exchangeable with n calibration runs
exceeds their k-th largest score with a chance of k / (n + 1), on average over calibrations. A user
has only one calibration, whose own chance is Beta(k, n + 1 - k). So where scores are plenty, and it
costs little, k is lowered until that chance is within `risk` too, with `CONFIDENCE`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import betainc

from fusion_sim.fusion.evidence import Floats, Integers

CONFIDENCE = 0.9
PLENTY = 15  # k, from which confidence is asked for


def conformal_quantile(scores: Floats, risk: float) -> float:
    """The threshold for `risk`: infinite if there are too few scores to promise it.

    >>> conformal_quantile(np.arange(1.0, 20), 0.05), conformal_quantile(np.arange(1.0, 19), 0.05)
    (19.0, inf)
    """
    n = len(scores)
    rank = math.floor((n + 1) * risk + 1e-9)
    if rank >= PLENTY:
        ranks = np.arange(1, rank + 1)
        rank = int(np.sum(betainc(ranks, n + 1 - ranks, risk) >= CONFIDENCE))
    return float(np.sort(scores)[-rank]) if rank else math.inf


def runs_needed(risk: float) -> int:
    """The fewest scores that give a finite threshold."""
    return math.ceil(1 / risk - 1e-9) - 1


def worst_by_run(run: Integers, scores: Floats) -> Floats:
    """The largest of the tracks' scores in each run."""
    numbers, index = np.unique(run, return_inverse=True)
    worst = np.full(len(numbers), -np.inf)
    np.maximum.at(worst, index, scores)
    return worst


@dataclass(frozen=True)
class Scores:
    """The worst moments of calibration tracks."""

    run: Integers  # (tracks,)
    gap: Floats  # (tracks, views, classes) a class's largest gap while true; -inf if it never was
    misfit: Floats  # (tracks,)

    @staticmethod
    def joined(parts: Sequence["Scores"]) -> "Scores":
        columns = ([getattr(part, column.name) for part in parts] for column in fields(Scores))
        return Scores(*map(np.concatenate, columns))

    def none(self) -> "Scores":
        """No tracks, with these views and classes."""
        return Scores(self.run[:0], self.gap[:0], self.misfit[:0])

    def margins(self, risk: float) -> Floats:
        """(views, classes): one threshold for all classes, valid when classes come at random."""
        by_view = [
            conformal_quantile(worst_by_run(self.run, view.max(axis=1)), risk)
            for view in self.gap.swapaxes(0, 1)
        ]
        return np.repeat(np.array(by_view)[:, None], self.gap.shape[2], axis=1)

    def margins_by_class(self, risk: float) -> Floats:
        """(views, classes): a threshold for each class, valid whichever class a target is."""
        return np.array(
            [
                [conformal_quantile(gap[gap > -np.inf], risk) for gap in view]
                for view in self.gap.transpose(1, 2, 0)
            ]
        )

    def misfit_limit(self, false_alarm: float) -> float:
        return conformal_quantile(worst_by_run(self.run, self.misfit), false_alarm)
