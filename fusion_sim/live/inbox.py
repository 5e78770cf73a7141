"""One live target's reports, from when they are pushed until the centre's clock reaches them."""

from array import array
from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fusion_sim.core.arrays import Floats, blank
from fusion_sim.core.clock import NEVER
from fusion_sim.fusion.evidence import Evidence, Sets
from fusion_sim.scenes.scene import Reports
from fusion_sim.scenes.tracks import Swaps

REMEMBERED_TIMES = 2**18  # per sensor and target, to recognise duplicates


class Report(NamedTuple):
    tick: int
    sensor: str
    sets: Sets
    weights: Floats
    misfit: Floats
    signature: float = np.nan
    features: Floats | None = None  # of the look, which a joint node may read


_TICK = attrgetter("tick")


class Inbox:
    """Holds reports in order of time.

    A report more than `leap` ticks ahead of the rest may have a wrong time, so the clock does not
    pass to it for good until another report confirms that time.
    """

    def __init__(self, sets: dict[str, Sets], classes: int, leap: int) -> None:
        self.classes, self.leap = classes, leap
        self.waiting: list[Report] = []
        self.swaps: Swaps | None = None  # with other tracks, that are waiting too
        self.clock = -NEVER  # reports up to this tick have been handed on
        self.latest = 0  # the tick of the report that was pushed last
        self._columns = {s: {members: i for i, members in enumerate(sets[s])} for s in sets}
        self._silence = {sensor: self._no_reports(sets[sensor]) for sensor in sets}
        self._seen = {sensor: array("q") for sensor in sets}

    def forgotten(self, sensor: str) -> int:
        """Its reports from before this tick are too old to tell from duplicates."""
        seen = self._seen[sensor]
        return seen[0] if len(seen) >= REMEMBERED_TIMES else -NEVER

    def put(self, reports: Sequence[Report]) -> list[bool]:
        """Take one sensor's reports. Returns False for each that is, or may be, a duplicate."""
        seen, oldest = self._seen[reports[0].sensor], self.forgotten(reports[0].sensor)
        taken, fresh = [], []
        for report in reports:
            tick = report.tick
            place = bisect_left(seen, tick)
            taken.append(tick >= oldest and (place == len(seen) or seen[place] != tick))
            if taken[-1]:
                seen.insert(place, tick)
                fresh.append(report)
                self.latest = tick
        del seen[:-REMEMBERED_TIMES]
        if len(fresh) == 1:
            insort(self.waiting, fresh[0], key=_TICK)
        elif fresh:
            self.waiting = sorted(self.waiting + fresh, key=_TICK)
        return taken

    def present(self) -> tuple[int, int]:
        """The tick that the stream has come to, and the latest that can be relied on.

        The first is the newest that follows without a leap from the report pushed last: one
        further ahead has been contradicted. The second is earlier if that report is itself a leap.
        """
        ticks = [self.clock, *(report.tick for report in self.waiting)]
        now, before = max(self.latest, self.clock), self.clock
        for passed, (earlier, later) in enumerate(pairwise(ticks)):
            is_stray = self.clock == -NEVER and 2 * passed < len(self.waiting)  # most are later
            if later > now + self.leap and not is_stray:
                break
            now, before = max(now, later), earlier
        return now, now if now - before <= self.leap or now == self.clock else before

    def evidence(self, sensor: str, until: int) -> Evidence:
        """A sensor's reports up to a tick. Those from before the clock count as arriving late."""
        silence = self._silence[sensor]
        if not (reports := self._due(sensor, until)):
            return silence
        ticks, _, sets, weights, misfit, signature, _ = zip(*reports, strict=True)
        if sets.count(silence.sets) < len(sets):
            weights = tuple(self._laid_out(sensor, reports))
        measured = np.array(ticks, np.int64)
        timing = np.zeros(len(ticks), np.int64), measured, np.maximum(measured, self.clock)
        values = np.array(weights), np.array(misfit), np.array(signature)
        return Evidence(self._silence[sensor].sets, *timing, *values)

    def looks(self, sensor: str, until: int, width: int) -> Reports:
        """Those of one sensor's reports that came with their features."""
        own = [report for report in self._due(sensor, until) if report.features is not None]
        measured = np.array([report.tick for report in own], np.int64)
        features = np.array([report.features for report in own]).reshape(-1, width)
        return Reports(0 * measured, measured, np.maximum(measured, self.clock), features)

    def arrivals(self, until: int) -> list[int]:
        """When each of those reports counts as arriving."""
        return [max(report.tick, self.clock) for report in self.waiting[: self._count(until)]]

    def clear(self, until: int) -> None:
        del self.waiting[: self._count(until)]
        self.clock = until
        self.swaps = self.swaps and self.swaps[self.swaps.tick > until]

    def _count(self, until: int) -> int:
        return bisect_right(self.waiting, until, key=_TICK)

    def _due(self, sensor: str, until: int) -> list[Report]:
        return [each for each in self.waiting[: self._count(until)] if each.sensor == sensor]

    def _laid_out(self, sensor: str, reports: list[Report]) -> Floats:
        """Their weights, (reports, sets), on all the sets that the sensor has ever spoken of."""
        columns = self._columns[sensor]
        places = [[columns.setdefault(each, len(columns)) for each in own.sets] for own in reports]
        weights = np.zeros((len(reports), len(columns)))
        for row, place, report in zip(weights, places, reports, strict=True):
            row[place] = report.weights
        self._silence[sensor] = self._no_reports(tuple(columns))
        return weights

    def _no_reports(self, sets: Sets) -> Evidence:
        none = blank((0,), np.int64)
        values = blank((0, len(sets))), blank((0, self.classes)), blank((0,))
        return Evidence(sets, none, none, none, *values)
