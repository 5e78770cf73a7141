"""What a target's place means for a sensor."""

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.scenario import Sensor, SimulatedSensor
from fusion_sim.world.course import Course


def view(sensor: Sensor, course: Course, ticks: Integers) -> tuple[Flags, Floats]:
    """Whether the target is in the sensor's sight at (runs, n) ticks, and the factor on noise."""
    visible, noise = np.ones(ticks.shape, bool), np.ones(ticks.shape)
    places = course.positions(ticks)
    if places is None:
        return visible, noise
    east, north = places[..., 0] - sensor.position[0], places[..., 1] - sensor.position[1]
    over_ground = np.hypot(east, north)
    distance = np.hypot(over_ground, course.altitude[:, None])
    if sensor.range is not None:
        visible &= distance <= sensor.range
    if sector := sensor.field_of_view:
        off_centre = (np.degrees(np.arctan2(east, north)) - sector.bearing + 180) % 360 - 180
        visible &= (np.abs(off_centre) <= sector.width / 2) | (over_ground == 0)
    if isinstance(sensor, SimulatedSensor) and (growth := sensor.range_noise):
        noise = np.maximum(1, distance / growth.reference) ** growth.exponent
    return visible, noise
