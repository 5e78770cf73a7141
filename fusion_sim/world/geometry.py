"""Where targets are, and what that means for a sensor. x points east and y north."""

import numpy as np

from fusion_sim.arrays import Flags, Floats, Integers
from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.scenario.schema import Target
from fusion_sim.scenario.sensor import Sensor


def present(target: Target, ticks: Integers) -> Flags:
    """Whether the target is in the scene at each tick."""
    appeared = ticks >= to_ticks(target.appears)
    return appeared if target.leaves is None else appeared & (ticks <= to_ticks(target.leaves))


def positions(target: Target, ticks: Integers) -> Floats | None:
    """The target's x and y at each tick, on a new last axis, or None if it has no position."""
    seconds = ticks / TICKS_PER_SECOND
    if target.waypoints:
        times = [waypoint.time for waypoint in target.waypoints]
        route = np.array([waypoint.position for waypoint in target.waypoints])
        return np.stack([np.interp(seconds, times, axis) for axis in route.T], axis=-1)
    if target.position is None:
        return None
    travelled = (seconds - target.appears)[..., None] * np.array(target.velocity)
    return np.asarray(np.array(target.position) + travelled)


def view(sensor: Sensor, target: Target, ticks: Integers) -> tuple[Flags, Floats]:
    """Whether the sensor can see the target at each tick, and the factor on its noise."""
    visible, noise = present(target, ticks), np.ones(ticks.shape)
    places = positions(target, ticks)
    if places is None:
        return visible, noise
    east, north = places[..., 0] - sensor.position[0], places[..., 1] - sensor.position[1]
    distance = np.hypot(east, north)
    if sensor.range is not None:
        visible &= distance <= sensor.range
    if sector := sensor.field_of_view:
        off_centre = (np.degrees(np.arctan2(east, north)) - sector.bearing + 180) % 360 - 180
        visible &= (np.abs(off_centre) <= sector.width / 2) | (distance == 0)
    if growth := sensor.range_noise:
        noise = np.maximum(1, distance / growth.reference) ** growth.exponent
    return visible, noise
