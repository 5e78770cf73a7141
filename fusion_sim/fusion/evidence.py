"""What the centre is given: reports as weights of evidence.

A report is a weight w_j >= 0 on each of a few sets of classes A_j. It stands for the Dempster
combination of the simple masses m(A_j) = 1 - exp(-w_j), so Dempster's rule adds weights, and a
class's log-plausibility is, up to a constant, the sum of the weights of the sets that hold it.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fusion_sim.belief import Frame

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Sets = tuple[tuple[str, ...], ...]

TIE = 1e-9  # scores this close are equal: the order of a sum must not pick a winner


def singletons(frame: Frame) -> Sets:
    return tuple((str(label),) for label in frame.classes)


def contour(frame: Frame, sets: Sets, weights: Floats) -> Floats:
    """Log-plausibilities up to a constant, (..., classes), of weights (..., sets)."""
    if sets == singletons(frame):
        return weights
    holds = np.array([[label in members for label in frame.classes] for members in sets], float)
    summed: Floats = weights @ holds.reshape(len(sets), len(frame))
    return summed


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


@dataclass(frozen=True)
class SensorEvidence:
    """One sensor's reports, ordered by track. Times are ticks."""

    sets: Sets
    track: Integers  # (reports,)
    measured: Integers  # (reports,)
    arrived: Integers  # (reports,)
    weights: Floats  # (reports, sets)
    misfit: Floats  # (reports, classes) how strange the look would be for a class, in deviations

    def of_tracks(self, kept: Flags) -> Self:
        """The reports of some tracks, renumbered."""
        rows = kept[self.track]
        return replace(
            self,
            track=(np.cumsum(kept) - 1)[self.track[rows]],
            measured=self.measured[rows],
            arrived=self.arrived[rows],
            weights=self.weights[rows],
            misfit=self.misfit[rows],
        )


@dataclass(frozen=True)
class Evidence:
    """The reports about a batch of tracks, and the times at which estimates are due."""

    frame: Frame
    times: Integers  # (tracks, steps)
    sensors: dict[str, SensorEvidence]
    # Sums over time, kept here so that strategies with the same nodes share them.
    sums: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)


@dataclass(frozen=True)
class Labelled:
    """Evidence with its truth: what calibration learns from. Every label is a known class."""

    evidence: Evidence
    run: Integers  # (tracks,)
    labels: Integers  # (tracks, steps)
    active: Flags  # (tracks, steps)
    changed: Integers  # (tracks, steps) when the class last changed, or -1

    def settled(self, grace: int) -> Flags:
        """The estimates that are not within `grace` ticks of a change of class."""
        return self.active & ((self.changed < 0) | (self.evidence.times - self.changed >= grace))

    def of_tracks(self, kept: Flags) -> "Labelled":
        sensors = {name: each.of_tracks(kept) for name, each in self.evidence.sensors.items()}
        evidence = Evidence(self.evidence.frame, self.evidence.times[kept], sensors)
        return Labelled(
            evidence, self.run[kept], self.labels[kept], self.active[kept], self.changed[kept]
        )

    @cached_property
    def changes_class(self) -> bool:
        return bool((self.changed[self.active] >= 0).any())

    def thinned(self, steps: int) -> "Labelled":
        """At most `steps` estimates a track, closer together early on, when most happens.

        An estimate does not depend on when the others are made, so those kept are unchanged.
        """
        if self.active.shape[1] <= steps:
            return self
        first = self.active.argmax(axis=1)
        span = np.maximum(self.active.sum(axis=1) - 1, 0)
        spacing = np.linspace(0, 1, steps) ** (1 if self.changes_class else 2)
        kept = first[:, None] + np.rint(span[:, None] * spacing).astype(np.int64)
        at = np.arange(len(kept))[:, None], kept
        evidence = Evidence(self.evidence.frame, self.evidence.times[at], self.evidence.sensors)
        return Labelled(evidence, self.run, self.labels[at], self.active[at], self.changed[at])
