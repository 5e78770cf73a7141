"""Following each target against the requirements: what was declared by the deadline, and when."""

from collections.abc import Sequence

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.scenario import Requirement, Scenario
from fusion_sim.scenes.scene import UNLABELLED, Scene
from fusion_sim.scenes.tally import Rows
from fusion_sim.world.course import Course

COLUMNS = ("label", "in_time", "reached", "time", "range", "x", "y")


class Declarations:
    """One requirement in a batch of runs. A target is declared while its set lies in `declare`."""

    def __init__(self, requirement: Requirement, scenario: Scenario, courses: Sequence[Course]):
        self.courses = courses
        self.outside = ~np.isin(scenario.classes, scenario.classes_of(requirement.declare))
        self.sites = [sensor.position for sensor in scenario.sensors]
        if requirement.before:
            self.sites = [requirement.before.position]
        self.deadline = np.column_stack([_deadline(requirement, each) for each in courses]).ravel()
        self.label = np.full(self.deadline.shape, UNLABELLED)  # at the last estimate in time
        self.in_time = np.zeros(self.deadline.shape, bool)  # whether that one declared it
        self.first = np.full(self.deadline.shape, NEVER)  # declaration, in time or not
        self.stay = np.zeros((len(self.deadline), 2), np.int64)

    def add(self, scene: Scene, in_set: Flags) -> None:
        times, labels, self.stay = scene.observations.times, scene.truth.labels, scene.truth.stay
        tracks, counted = np.arange(len(times)), scene.observations.active & (labels != UNLABELLED)
        declared = counted & ~in_set[..., self.outside].any(axis=-1)
        self.first = np.minimum(self.first, np.where(declared, times, NEVER).min(axis=1))
        # With no estimate by its deadline, a target has the class that it is first seen with.
        is_new = (self.label == UNLABELLED) & counted.any(axis=1)
        self.label = np.where(is_new, labels[tracks, counted.argmax(axis=1)], self.label)
        early = counted & (times <= self.deadline[:, None])
        last, has_one = (tracks, -1 - early[:, ::-1].argmax(axis=1)), early.any(axis=1)
        self.label = np.where(has_one, labels[last], self.label)
        self.in_time = np.where(has_one, declared[last], self.in_time)

    def columns(self) -> Rows:
        """`COLUMNS` by track. Time, range and place are of the first declaration, or NaN."""
        ever = self.first < NEVER
        places = np.where(ever[:, None], self._places(self.first * ever), np.nan)
        values = (
            self.label,
            self.in_time,
            self.deadline <= self.stay[:, 1],
            np.where(ever, (self.first - self.stay[:, 0]) / TICKS_PER_SECOND, np.nan),
            np.linalg.norm(places[:, None] - self.sites, axis=-1).min(axis=1),
            *places.T,
        )
        return dict(zip(COLUMNS, values, strict=True))

    def _places(self, ticks: Integers) -> Floats:
        places = np.full((len(ticks), 2), np.nan)
        for index, course in enumerate(self.courses):
            own = slice(index, None, len(self.courses))
            if (found := course.positions(ticks[own, None])) is not None:
                places[own] = found[:, 0]
        return places


def _deadline(requirement: Requirement, course: Course) -> Integers:
    """(runs,) NEVER for a target that stays out of the zone."""
    if requirement.within is not None:
        return course.appears + to_ticks(requirement.within)
    if (zone := requirement.before) is None or course.path is None:
        return np.full_like(course.appears, NEVER)
    seconds = course.path.enters(zone.position, zone.range, course.appears / TICKS_PER_SECOND)
    return np.asarray(np.rint(np.minimum(seconds * TICKS_PER_SECOND, NEVER)), np.int64)
