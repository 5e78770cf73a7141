"""When a target is there and where, in each run of a batch. x points east and y north."""

from dataclasses import dataclass, replace

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.scenario.target import Between, Circle, Place, Target
from fusion_sim.world.streams import Streams


class Dice:
    """Draws one target's numbers for each run. Every key has a stream of its own."""

    def __init__(self, target: Target, streams: Streams) -> None:
        self.streams = replace(streams, targets=(target.name,)).of("target")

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

    def at(self, seconds: Floats) -> Floats:
        """(runs, n) gives (runs, n, 2)."""
        places = self.points
        if self.seconds.shape[1] > 1:
            runs = zip(seconds, self.seconds, self.points, strict=True)
            places = np.array([[np.interp(t, known, x) for x in xy.T] for t, known, xy in runs]).mT
        beyond = np.maximum(seconds - self.seconds[:, -1:], 0)
        return np.asarray(places + beyond[..., None] * self.drift[:, None])

    def enters(self, centre: tuple[float, float], radius: float, since: Floats) -> Floats:
        """(runs,) the first second, from `since` on, at which it is within a circle; or inf."""
        starts = np.maximum(np.column_stack([since, self.seconds]), since[:, None])
        offset, lasts = self.at(starts) - centre, np.diff(starts, append=np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            legs = np.diff(offset, axis=1) / lasts[:, :-1, None]
            velocity = np.concatenate([legs, self.drift[:, None]], axis=1)
            # On each leg, the smaller root s of |offset + velocity · s|² = radius².
            a, b = (velocity**2).sum(axis=-1), (offset * velocity).sum(axis=-1)
            c = (offset**2).sum(axis=-1) - radius**2
            wait = np.where(c <= 0, 0, (-b - np.sqrt(b**2 - a * c)) / a)
        return np.asarray(np.where((wait >= 0) & (wait <= lasts), starts + wait, np.inf).min(1))


@dataclass(frozen=True)
class Course:
    appears: Integers  # (runs,)
    leaves: Integers  # (runs,) or NEVER
    path: Path | None  # if the target has a place
    altitude: Floats  # (runs,)

    @classmethod
    def drawn(cls, target: Target, streams: Streams) -> "Course":
        dice = Dice(target, streams)
        appears = dice.ticks(target.appears, "appears")
        leaves = np.full_like(appears, NEVER)
        if target.leaves is not None:
            leaves = dice.ticks(target.leaves, "leaves")
        path = _path(target, dice, appears / TICKS_PER_SECOND)
        return cls(appears, leaves, path, dice.number(target.altitude, "altitude"))

    def positions(self, ticks: Integers) -> Floats | None:
        """(runs, n) gives x and y, (runs, n, 2), if the target has a place."""
        return None if self.path is None else self.path.at(ticks / TICKS_PER_SECOND)


def _path(target: Target, dice: Dice, appears: Floats) -> Path | None:
    if route := target.route:
        points = [dice.point(route.start, "from"), dice.point(route.end, "to")]
        length = np.linalg.norm(points[1] - points[0], axis=-1)
        seconds = [appears, appears + length / dice.number(route.speed, "speed")]
    elif waypoints := list(enumerate(target.waypoints)):
        points = [dice.point(each.position, "waypoint", index) for index, each in waypoints]
        seconds = [dice.number(each.time, "waypoint", index, "time") for index, each in waypoints]
    elif target.position is not None:
        points, seconds = [dice.point(target.position, "position")], [appears]
    else:
        return None
    drift = dice.point(target.velocity, "velocity")
    return Path(np.stack(seconds, axis=1), np.stack(points, axis=1), drift)
