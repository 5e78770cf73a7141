"""Rules of association: what it gains to give a report to a track.

The tracker takes the assignment with the largest sum of gains, and never a gain of 0 or less.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fusion_sim.association.scanners import GATE
from fusion_sim.core.arrays import Floats

WRONG_CLASS = 0.05  # the chance that a track's class is not as believed, so that none is starved


@dataclass(frozen=True)
class Candidates:
    """The pairs of a track and a report that are within the gate. It holds nothing of the truth."""

    sensor: str
    distance: Floats  # (pairs,) from where the track expects a report, in standard deviations
    odds: Floats  # (pairs,) by position, that the report is the track's and not a false one
    belief: Floats  # (pairs, classes) the track's probabilities
    likelihood: Floats  # (pairs, classes) the report's, scaled to a mean of 1


Rule = Callable[[Candidates], Floats]


def aided(candidates: Candidates) -> Floats:
    """The log-odds of the pair by position and class (Bar-Shalom, Kirubarajan and Gokberk 2005)."""
    agreement = np.einsum("pc,pc->p", candidates.belief, candidates.likelihood)
    return np.asarray(np.log(candidates.odds * (WRONG_CLASS + (1 - WRONG_CLASS) * agreement)))


def by_position(candidates: Candidates) -> Floats:
    """The global nearest neighbour: the least sum of distances, where a miss counts as the gate."""
    return GATE - candidates.distance
