"""Evidence with a measurement, and no target, becomes evidence about tracks.

Association stands between the nodes and the centre, so batches of runs and live use share it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fusion_sim.association.tracker import Scan, ScanOutcome, Tracker, discounted
from fusion_sim.core.arrays import Columns, Floats, Integers, places
from fusion_sim.fusion import Centre, Evidence
from fusion_sim.fusion.evidence import contour
from fusion_sim.scenes.tracks import Swaps, TrackPicture


@dataclass(frozen=True)
class Associated:
    """What some scans came to."""

    evidence: dict[str, Evidence]  # by sensor, about confirmed tracks by their number
    swaps: Swaps | None
    pictures: list[TrackPicture]  # at each of the times
    taken_by: dict[str, Integers]  # by sensor, (reports,): a confirmed track's number, or 0


@dataclass(frozen=True)
class _Confirmed(Columns):
    """Confirmed tracks in order of serial, after a row of zeros that stands for all others."""

    serial: Integers
    number: Integers
    since: Integers  # the tick at which it was confirmed
    doubt: Floats  # the chance that it had changed its target by then

    @classmethod
    def of(cls, earlier: Mapping[int, int], outcomes: Sequence[ScanOutcome]) -> Self:
        """From the numbers of `earlier` ones by serial, whose held evidence is handed on."""
        old = [(-1, 0, 0), *((serial, number, 0) for serial, number in earlier.items())]
        serial, number, since = np.vstack([*old, *(each.confirmed for each in outcomes)]).T
        doubt = np.concatenate([np.zeros(len(old)), *(each.doubts for each in outcomes)])
        return cls(serial, number, since, doubt)[np.argsort(serial)]

    def looked_up(self, serials: Integers) -> Self:
        row = self.serial.searchsorted(serials, "right") - 1
        return self[np.where(self.serial[row] == serials, row, 0)]


class Associator:
    """Holds a tentative track's evidence, which arrives at the moment that it is confirmed."""

    def __init__(self, centre: Centre, runs: int) -> None:
        assert centre.tracking is not None
        self.centre, self.tracker = centre, Tracker(centre.tracking, runs, len(centre.frame))
        self.numbers: dict[int, int] = {}  # of the confirmed tracks that go on, by serial
        self.held: dict[str, Evidence] = {}  # by sensor, about tentative tracks by their serial

    def advance(self, heard: Mapping[str, tuple[Evidence, Floats]], times: Integers) -> Associated:
        """Take, by sensor, evidence whose `track` is its run, and its measurements.

        All of it arrives by the last of the `times`, (steps,).
        """
        scans, serials, weights, tentative = {}, {}, {}, {}
        for sensor, (each, measurement) in heard.items():
            scans[sensor] = Scan(each.track, each.measured, each.arrived, measurement, each.weights)
            serials[sensor], weights[sensor] = np.full(len(each.track), -1), each.weights.copy()
            tentative[sensor] = np.ones(len(each.track), bool)
        holds = {sensor: self._holds(each) for sensor, (each, _) in heard.items()}
        outcomes, pictures = [], []
        for tick, rounds in zip(times.tolist(), in_order(scans, times), strict=True):
            for sensor, rows in rounds:
                worth = self.centre.reliability.get(sensor)
                scan, per_look = scans[sensor][rows], worth.per_look if worth else 0.0
                outcome = self.tracker.take(sensor, scan, holds[sensor], per_look)
                serials[sensor][rows], weights[sensor][rows] = outcome.serial, outcome.weights
                tentative[sensor][rows] = outcome.tentative
                outcomes.append(outcome)
            pictures.append(self.tracker.picture(tick))
        self.tracker.end_overdue(int(times[-1]))

        known = _Confirmed.of(self.numbers, outcomes)
        self.numbers, evidence, taken_by = self.tracker.numbers, {}, {}
        for sensor, (each, _) in heard.items():
            own = replace(each, track=serials[sensor], weights=weights[sensor])
            taken_by[sensor] = known.looked_up(own.track).number
            self.held[sensor] = Evidence.joined([self.held.get(sensor, own[:0]), own])
        for sensor, own in self.held.items():
            tracks, news = known.looked_up(own.track), tentative.get(sensor, np.zeros(0, bool))
            # What was held from before is all of tentative tracks.
            doubts = tracks.doubt * np.append(np.ones(len(own.track) - len(news)), news)
            counted = replace(
                own,
                track=tracks.number,
                arrived=np.maximum(own.arrived, tracks.since),
                weights=discounted(own.weights, self._holds(own), doubts),
            )[tracks.number > 0]
            evidence[sensor] = counted[np.lexsort((counted.arrived, counted.track))]
            self.held[sensor] = own[np.isin(own.track, self.tracker.tentative)]
        swaps = [each.swaps for each in outcomes if each.swaps]
        return Associated(evidence, Swaps.joined(swaps) if swaps else None, pictures, taken_by)

    def _holds(self, evidence: Evidence) -> Floats:
        """(sets, classes) which classes are in each of its sets."""
        return contour(self.centre.frame, evidence.sets, np.eye(len(evidence.sets)))


def in_order(scans: Mapping[str, Scan], times: Integers) -> Iterator[list[tuple[str, Integers]]]:
    """For each step, the rounds in which its reports are taken: a sensor, and rows of its reports.

    A round has one scan of each run. Its reports are in order of what was measured, so that their
    order says nothing of their targets.
    """
    rounds: dict[int, list[tuple[int, str, Integers]]] = defaultdict(list)
    for sensor, each in scans.items():
        if not len(each.run):
            continue
        step = times.searchsorted(each.arrived)
        order = np.lexsort((each.measurement[:, 3], each.measured, each.run, step))
        step, group = step[order], (step * (each.run.max() + 1) + each.run)[order]
        begins = np.append(True, (np.diff(group) != 0) | (np.diff(each.measured[order]) != 0))
        rank = places(group[begins])[np.cumsum(begins) - 1]
        keys = step * (rank.max() + 1) + rank
        by_round = np.argsort(keys, kind="stable")
        for at in np.split(by_round, np.flatnonzero(np.diff(keys[by_round])) + 1):
            rounds[step[at[0]]].append((rank[at[0]], sensor, order[at]))
    for step_number in range(len(times)):
        yield [each[1:] for each in sorted(rounds[step_number], key=lambda each: each[:2])]
