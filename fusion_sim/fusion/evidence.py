"""What the centre is given: reports as weights of evidence.

A report is a weight w_j >= 0 on each of a few sets of classes A_j. It stands for the Dempster
combination of the simple masses m(A_j) = 1 - exp(-w_j), so Dempster's rule adds weights, and a
class's log-plausibility is, up to a constant, the sum of the weights of the sets that hold it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusion_sim.belief import Frame
from fusion_sim.core.arrays import Columns, Floats, Integers, first_to_last, last_to_first

Sets = tuple[tuple[str, ...], ...]

TIE = 1e-9  # scores this close are equal: the order of a sum must not pick a winner


@dataclass(frozen=True)
class Evidence(Columns):
    """One sensor's reports about a batch of tracks. Times are ticks."""

    sets: Sets
    track: Integers  # (reports,)
    measured: Integers  # (reports,)
    arrived: Integers  # (reports,)
    weights: Floats  # (reports, sets)
    misfit: Floats  # (reports, classes) how strange the look would be for a class, in deviations
    signature: Floats  # (reports,) equal for equal looks; NaN if that is not known


def signatures(features: Floats) -> Floats:
    """A number for each look, which a different look has only by a fluke."""
    return np.asarray(np.add.reduce(features * _irrationals(features.shape[1]), 1))


@lru_cache(maxsize=64)
def _irrationals(count: int) -> Floats:
    return np.asarray(np.sqrt(np.arange(2, count + 2) + np.pi))


@lru_cache(maxsize=16)
def singletons(frame: Frame) -> Sets:
    return tuple((str(label),) for label in frame.classes)


def contour(frame: Frame, sets: Sets, weights: Floats) -> Floats:
    """Log-plausibilities up to a constant, (..., classes), of weights (..., sets)."""
    if sets == singletons(frame):
        return weights
    by_set = last_to_first(weights)
    summed = _holds(frame, sets) @ by_set.reshape(len(sets), math.prod(by_set.shape[1:]))
    return first_to_last(summed.reshape(len(frame), *by_set.shape[1:]))


@lru_cache(maxsize=256)
def are_disjoint(sets: Sets) -> bool:
    """Whether there are sets, and no class is in two of them."""
    return 0 < sum(map(len, sets)) == len(set().union(*sets))


@lru_cache(maxsize=64)
def _holds(frame: Frame, sets: Sets) -> Floats:
    """(classes, sets)"""
    return np.array([[label in members for members in sets] for label in frame.classes], float)


def gaps(scores: Floats) -> Floats:
    """How far each class is behind the leader."""
    behind: Floats = scores.max(axis=-1, keepdims=True) - scores
    return behind


def leaders(scores: Floats) -> Floats:
    """One unit of credit, shared by the classes in the lead."""
    ahead = gaps(scores) <= TIE
    shares: Floats = ahead / ahead.sum(axis=-1, keepdims=True)
    return shares


def at_label(values: NDArray[Any], labels: Integers) -> NDArray[Any]:
    """From (..., classes), the entry of each label (...)."""
    return np.take_along_axis(values, labels[..., None], axis=-1)[..., 0]
