"""What a tracker hands on. Tracks are numbered from 1 through a batch of runs; times are ticks."""

from dataclasses import dataclass

from fusion_sim.core.arrays import Columns, Floats, Integers


@dataclass(frozen=True)
class TrackPicture(Columns):
    """Confirmed tracks, with a row for each at each of some moments."""

    run: Integers  # its place in the batch
    track: Integers
    tick: Integers
    position: Floats  # (rows, 2)
    velocity: Floats  # (rows, 2)
    spread: Floats  # (rows, 2, 2) the covariance of the position


@dataclass(frozen=True)
class Swaps(Columns):
    """Moments at which a track may have taken over the target of another."""

    track: Integers
    other: Integers  # or 0 if that is tentative
    tick: Integers
    brought: Floats  # (rows, classes) the chance that it did, and that the target is of each class
