"""What passes from a world to a recogniser: libraries, and runs that unfold scene by scene.

Simulated and recorded runs look alike here. A *track* is one target in one run; tracks are ordered
by run and then by target name. Times are ticks of `fusion_sim.core.clock`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

import numpy as np

from fusion_sim.core.arrays import Columns, Flags, Floats, Integers

FATES = ("fused", "lost", "dropped", "duplicate", "in_transit")
UNLABELLED = -1

Urgency = Callable[[str, Integers, Floats, Floats], Floats]
"""How much each track needs a look, given the sensor and, by track: the ticks since it last looked,
the looks that it would lose in turning there, and lots. It is −inf where there is nothing to point
the sensor at."""


class Aim(IntEnum):
    """What a sensor with a capacity is doing about a target."""

    AWAY = 0
    TURNING = 1
    LOOKING = 2


@dataclass(frozen=True)
class Library(Columns):
    """The labelled samples that one sensor's node learns from."""

    features: Floats  # (rows, features)
    labels: Integers  # (rows,) index into the world's classes, never into a sensor's groups
    groups: Integers | None  # (rows,) the recording that a row is from: its group, else episode
    names: tuple[str, ...] = ()  # of the features, if they have any
    # (rows, features) the same rows as the field shows them, where there are no others to show.
    # Field and calibration runs then carry a row's number in place of its features.
    in_field: Floats | None = None
    rows: Integers | None = None  # (rows,) their numbers in the table, if they are from one
    # The rows of its recordings that have no label. Runs show them too, numbered after these.
    pauses: "Library | None" = None


@dataclass(frozen=True)
class Reports(Columns):
    """One sensor's reports that have just reached the centre, each once, by track and time."""

    track: Integers  # (reports,) the track that it is credited to
    measured: Integers  # (reports,)
    arrived: Integers  # (reports,) the first copy's arrival
    features: Floats  # (reports, features)
    # (reports, classes) for the oracle: what each adds to those that arrived before it
    log_likelihoods: Floats | None = None
    # (reports, 4) see `association.scanners`. A tracker is never shown such a report's `track`.
    measurement: Floats | None = None


@dataclass(frozen=True)
class Observations:
    """All that a recogniser may see."""

    times: Integers  # (tracks, steps) when estimates are due; short tracks repeat their last time
    active: Flags  # (tracks, steps) False on padding, and while the target is absent
    reports: dict[str, Reports]  # by sensor, in order of name
    awaited: int  # no report that is still on its way was measured before this
    # By sensor, its false reports. Their `track` is the place of their run in the batch.
    clutter: dict[str, Reports] = field(default_factory=dict)


@dataclass(frozen=True)
class Truth:
    """What only learning and metrics may see. Labels index `classes + unknown_classes`."""

    run: Integers  # (tracks,) the run's number
    target: tuple[str, ...]  # (tracks,) the target's name
    stay: Integers  # (tracks, 2) when it appears, and when it leaves or the run ends
    labels: Integers  # (tracks, steps) on every step, active or not; or UNLABELLED
    changed: Integers  # (tracks, steps) when the class last changed, or -1: it names the stretch
    situation: Integers  # (tracks, steps) equal for stretches that differ only in class and luck
    group: Integers  # (tracks, steps) equal for stretches drawn from the same few rows; else -1
    report_labels: dict[str, Integers]  # by sensor, (reports,): the track's class when measured
    fates: dict[str, Integers]  # by sensor, (runs, FATES): every copy sent is counted once
    aims: dict[str, Integers]  # by sensor with a capacity, (tracks,): an `Aim`
    places: Floats | None = None  # (tracks, steps, 2) where any sensor measures them


def run_places(truth: Truth) -> Integers:
    """(tracks,) the place of each one's run in the batch."""
    return np.cumsum(np.diff(truth.run, prepend=truth.run[:1]) != 0)


@dataclass(frozen=True)
class Scene:
    """A span of time in a batch of runs."""

    observations: Observations
    truth: Truth

    def settled(self, grace: int) -> Flags:
        """(tracks, steps) the estimates that are not within `grace` ticks of a change of class."""
        changed = self.truth.changed
        return (changed < 0) | (self.observations.times - changed >= grace)


class Source(Protocol):
    """A batch of runs in progress."""

    tracks: int
    tasked: frozenset[str]  # the sensors that must be told where to look

    def schedule(self, stepwise: bool) -> Sequence[int]:
        """The ticks to advance to: those of every estimate, or as few as memory allows."""

    def branch(self, sensors: Collection[str]) -> "Source":
        """Before the first scene: the same runs with some sensors, which can be told otherwise.

        Branches advance in step, and share the very reports of the sensors that are not tasked.
        """

    def advance(self, until: int, urgency: Urgency | None = None) -> Scene:
        """What happens from the last scene until a tick. Without `urgency` sensors look at all."""


@dataclass(frozen=True)
class Batch:
    """Labelled runs to learn from, which can be played again and again."""

    start: Callable[[], Source]
    condition: str = ""  # unless they are of the scenario as written
    changed: frozenset[str] = frozenset()  # the sensors that the condition makes a difference to
    absent: str = ""  # a sensor that sends nothing, if that is the whole difference


@dataclass(frozen=True)
class Examples:
    """All that a recogniser is made from. It says nothing of the runs that it will be tried on."""

    classes: tuple[str, ...]
    libraries: dict[str, Library]  # by sensor
    field: Sequence[Batch]  # for corrections, health and reliability
    calibration: Sequence[Batch]  # for thresholds
    stretches: int  # of one class, among which a target's risk is shared
    meets_strangers: bool  # whether targets of other classes are expected
