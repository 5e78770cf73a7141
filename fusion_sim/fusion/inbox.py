"""One live target's reports, from when they are pushed until the centre's clock reaches them."""

from array import array
from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fusion_sim.arrays import Floats
from fusion_sim.clock import NEVER
from fusion_sim.fusion.evidence import Evidence, Sets

REMEMBERED_TIMES = 2**18  # per sensor and target, to recognise duplicates


@dataclass(frozen=True, order=True)
class Report:
    tick: int
    sensor: str
    sets: Sets = field(compare=False)
    weights: Floats = field(compare=False)
    misfit: Floats = field(compare=False)


class Inbox:
    """Holds reports in order of time. A gap of more than `leap` ticks needs a second witness."""

    def __init__(self, sets: dict[str, Sets], classes: int, leap: int) -> None:
        self.classes, self.leap = classes, leap
        self.waiting: list[Report] = []
        self.clock = -NEVER  # reports up to this tick have been handed on
        self._latest = 0  # the tick of the report that was pushed last
        self._columns = {s: {members: i for i, members in enumerate(sets[s])} for s in sets}
        self._seen = {sensor: array("q") for sensor in sets}

    def is_forgotten(self, report: Report) -> bool:
        """Whether it is too old to tell from a duplicate."""
        seen = self._seen[report.sensor]
        return len(seen) >= REMEMBERED_TIMES and report.tick < seen[0]

    def put(self, report: Report) -> bool:
        """Returns False for a duplicate."""
        seen = self._seen[report.sensor]
        place = bisect_left(seen, report.tick)
        if place < len(seen) and seen[place] == report.tick:
            return False
        seen.insert(place, report.tick)
        del seen[:-REMEMBERED_TIMES]
        insort(self.waiting, report)
        self._latest = report.tick
        return True

    def present(self) -> tuple[int, int]:
        """The tick that the stream has come to, and the latest that can be relied on.

        The first is the newest that follows without a leap from the report pushed last: one
        further ahead has been contradicted. The second is earlier if that report is itself a leap.
        """
        ticks = [self.clock, *(report.tick for report in self.waiting)]
        now, before = max(self._latest, self.clock), self.clock
        for earlier, later in pairwise(ticks):
            if later > now + self.leap:
                break
            now, before = max(now, later), earlier
        return now, now if now - before <= self.leap or now == self.clock else before

    def evidence(self, until: int) -> dict[str, Evidence]:
        """The reports up to a tick. Those from before the clock count as arriving late."""
        due = self.waiting[: self._count(until)]
        return {s: self._evidence(s, [r for r in due if r.sensor == s]) for s in self._columns}

    def clear(self, until: int) -> None:
        del self.waiting[: self._count(until)]
        self.clock = until

    def _count(self, until: int) -> int:
        return bisect_right(self.waiting, until, key=lambda report: report.tick)

    def _evidence(self, sensor: str, reports: list[Report]) -> Evidence:
        columns = self._columns[sensor]
        places = [[columns.setdefault(each, len(columns)) for each in r.sets] for r in reports]
        weights = np.zeros((len(reports), len(columns)))
        for row, place, report in zip(weights, places, reports, strict=True):
            row[place] = report.weights
        ticks = np.array([report.tick for report in reports], np.int64)
        misfit = np.reshape([report.misfit for report in reports], (-1, self.classes))
        arrived = np.maximum(ticks, self.clock)
        return Evidence(tuple(columns), np.zeros_like(ticks), ticks, arrived, weights, misfit)
