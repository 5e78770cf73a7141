"""What a world hands on: libraries, the reports of a batch of runs, and the truth behind them.

Simulated and recorded runs look alike here. A *track* is one target in one run; tracks are ordered
by run and then by target name. Times are ticks of `fusion_sim.clock`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

FATES = ("fused", "lost", "dropped", "duplicate", "in_transit")


@dataclass(frozen=True)
class Library:
    """The labelled samples that one sensor's node learns from."""

    features: Floats  # (rows, features)
    labels: Integers  # (rows,) index into the world's classes, never into a sensor's groups
    groups: Integers | None  # (rows,) the recording that a row is from: its group, else episode


@dataclass(frozen=True)
class Reports:
    """One sensor's reports that reached the centre in time, each once, by track and time."""

    track: Integers  # (reports,) the track that it is credited to
    measured: Integers  # (reports,)
    arrived: Integers  # (reports,) the first copy's arrival
    features: Floats  # (reports, features)
    library_rows: Integers | None = None  # (reports,) set where the looks are the library's own


@dataclass(frozen=True)
class Observations:
    """All that a strategy may see."""

    times: Integers  # (tracks, steps) when estimates are due; short tracks repeat their last time
    active: NDArray[np.bool_]  # (tracks, steps) False on padding, and while the target is absent
    reports: dict[str, Reports]  # by sensor, in order of name


@dataclass(frozen=True)
class Truth:
    """What only calibration and metrics may see. Labels index `classes + unknown_classes`."""

    run: Integers  # (tracks,) the run's number
    target: tuple[str, ...]  # (tracks,) the target's name
    labels: Integers  # (tracks, steps) valid on every step, active or not
    changed: Integers  # (tracks, steps) when the class last changed, or -1
    report_labels: dict[str, Integers]  # by sensor, (reports,): the track's class when measured
    fates: dict[str, Integers]  # by sensor, (runs, FATES): every copy sent is counted once
    groups: Integers | None = None  # (tracks,) for recorded runs: their `Library.groups` value


@dataclass(frozen=True)
class Scene:
    """A batch of runs."""

    observations: Observations
    truth: Truth
    # By sensor, (reports, classes), when asked for: the exact log-likelihood that each report adds
    # to those that arrived before it.
    log_likelihoods: dict[str, Floats] | None = None
