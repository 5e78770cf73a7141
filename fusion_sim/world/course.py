"""When a target is there and where, in each run of a batch. x points east and y north."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.scenario.target import Between, Circle, Place, Route, Target, Waypoint
from fusion_sim.world.streams import Streams


class Dice:
    """Draws the numbers of one target or sensor for each run. Every key has its own stream."""

    def __init__(self, streams: Streams) -> None:
        self.streams = streams

    @classmethod
    def of(cls, target: Target, streams: Streams) -> "Dice":
        return cls(streams.only(target.name).of("target"))

    def number(self, value: float | Between, *key: str | int) -> Floats:
        """(runs,)"""
        if not isinstance(value, Between):
            return np.full(len(self.streams.runs), float(value))
        least, most = value.between
        return least + (most - least) * self.streams.of(*key).uniform(1)[:, 0, 0]

    def ticks(self, value: float | Between, *key: str | int) -> Integers:
        """(runs,)"""
        return np.rint(self.number(value, *key) * TICKS_PER_SECOND).astype(np.int64)

    def point(self, place: Place | Circle, *key: str | int) -> Floats:
        """(runs, 2)"""
        if not isinstance(place, Circle):
            return np.stack([self.number(x, *key, axis) for axis, x in enumerate(place)], axis=-1)
        angle = self.number(Between(between=[0, 2 * np.pi]), *key, "angle")
        spoke = self.number(place.radius, *key, "radius") * [np.sin(angle), np.cos(angle)]
        return np.asarray(self.point(place.centre, *key, "centre") + spoke.T)


@dataclass(frozen=True)
class Path:
    """Straight lines between points. Before the first it rests, and after the last it drifts."""

    seconds: Floats  # (runs, points)
    points: Floats  # (runs, points, 2)
    drift: Floats  # (runs, 2) distance per second

    @classmethod
    def through(cls, waypoints: Sequence[Waypoint], dice: Dice) -> "Path":
        numbered = list(enumerate(waypoints))
        points = [dice.point(each.position, "waypoint", index) for index, each in numbered]
        seconds = [dice.number(each.time, "waypoint", index, "time") for index, each in numbered]
        return cls(np.stack(seconds, axis=1), np.stack(points, axis=1), np.zeros_like(points[0]))

    def at(self, seconds: Floats) -> Floats:
        """(runs, n) gives (runs, n, 2)."""
        places = self.points
        if self.seconds.shape[1] > 1:
            places = np.empty((*seconds.shape, 2))
            for run, axis in np.ndindex(len(seconds), 2):
                known = self.points[run, :, axis]
                places[run, :, axis] = np.interp(seconds[run], self.seconds[run], known)
        beyond = np.maximum(seconds - self.seconds[:, -1:], 0)
        return np.asarray(places + beyond[..., None] * self.drift[:, None])

    def legs(self, since: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The second, place, velocity and duration of each leg from `since` on: (runs, legs, ...).

        A leg that is over by then has no duration, and NaN for a velocity.
        """
        starts = np.maximum(np.column_stack([since, self.seconds]), since[:, None])
        places, lasts = self.at(starts), np.diff(starts, append=np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            between = np.diff(places, axis=1) / lasts[:, :-1, None]
        return starts, places, np.concatenate([between, self.drift[:, None]], axis=1), lasts

    def enters(self, centre: tuple[float, float], radius: float, since: Floats) -> Floats:
        """(runs,) the first second, from `since` on, at which it is within a circle; or inf."""
        starts, places, velocity, lasts = self.legs(since)
        offset = places - centre
        with np.errstate(divide="ignore", invalid="ignore"):
            # On each leg, the smaller root s of |offset + velocity · s|² = radius².
            a, b = (velocity**2).sum(axis=-1), (offset * velocity).sum(axis=-1)
            c = (offset**2).sum(axis=-1) - radius**2
            wait = np.where(c <= 0, 0, (-b - np.sqrt(b**2 - a * c)) / a)
        return np.asarray(np.where((wait >= 0) & (wait <= lasts), starts + wait, np.inf).min(1))


@dataclass(frozen=True)
class Speeds:
    """The speeds of a target whose speed depends on its class: (runs, spells of one class)."""

    starts: Integers  # the ticks at which the spells start, padded with NEVER
    least: Floats
    most: Floats


@dataclass(frozen=True)
class Course:
    appears: Integers  # (runs,)
    leaves: Integers  # (runs,) or NEVER
    path: Path | None  # if the target has a place
    altitude: Floats  # (runs,)

    @classmethod
    def drawn(cls, target: Target, streams: Streams, pace: Speeds | None = None) -> "Course":
        """A `pace` is needed if the target's route gives its speed by class."""
        dice = Dice.of(target, streams)
        appears, leaves = stay(target, dice)
        path = _path(target, dice, appears / TICKS_PER_SECOND, pace)
        return cls(appears, leaves, path, dice.number(target.altitude, "altitude"))

    def positions(self, ticks: Integers) -> Floats | None:
        """(runs, n) gives x and y, (runs, n, 2), if the target has a place."""
        return None if self.path is None else self.path.at(ticks / TICKS_PER_SECOND)


def stay(target: Target, dice: Dice) -> tuple[Integers, Integers]:
    """When a target appears, and when it leaves or else NEVER: (runs,) each."""
    appears = dice.ticks(target.appears, "appears")
    if target.leaves is None:
        return appears, np.full_like(appears, NEVER)
    return appears, dice.ticks(target.leaves, "leaves")


def _path(target: Target, dice: Dice, appears: Floats, pace: Speeds | None) -> Path | None:
    if target.route:
        return _along(target.route, dice, appears, pace)
    if target.waypoints:
        return Path.through(target.waypoints, dice)
    if target.position is None:
        return None
    position = dice.point(target.position, "position")
    return Path(appears[:, None], position[:, None], dice.point(target.velocity, "velocity"))


def _along(route: Route, dice: Dice, appears: Floats, pace: Speeds | None) -> Path:
    start, end = dice.point(route.start, "from"), dice.point(route.end, "to")
    length, at_rest = np.linalg.norm(end - start, axis=-1), np.zeros_like(start)
    if not isinstance(route.speed, dict):
        arrives = appears + length / dice.number(route.speed, "speed")
        return Path(np.stack([appears, arrives], axis=1), np.stack([start, end], axis=1), at_rest)

    # The route has one leg for each spell of one class, at that class's speed.
    assert pace is not None
    luck = dice.number(Between(between=[0, 1]), "speed")
    speeds = pace.least + (pace.most - pace.least) * luck[:, None]
    begins = np.maximum(pace.starts / TICKS_PER_SECOND, appears[:, None])
    reached = np.cumsum(speeds * np.diff(begins, append=np.inf), axis=1)
    covered = np.pad(np.minimum(reached, length[:, None]), [(0, 0), (1, 0)])
    seconds = np.column_stack([appears, np.diff(covered) / speeds]).cumsum(axis=1)
    shares = covered / np.where(length > 0, length, 1)[:, None]
    return Path(seconds, start[:, None] + shares[..., None] * (end - start)[:, None], at_rest)
