"""Scans in live use: their reports have a place and no target, and a tracker gives them tracks."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fusion_sim.association.scanners import Scanner
from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.fusion import Centre, Estimate, Evidence
from fusion_sim.fusion.changes import LATENESS
from fusion_sim.live.features import Features, Reader, by_name, numbers
from fusion_sim.recogniser.associating import Associated, Associator
from fusion_sim.recordings.order import ROWS_AFTER_BREAK


@dataclass(frozen=True)
class Track:
    """What the tracker and the centre make of one target.

    Parameters
    ----------
    position, velocity : x (east) and y (north), and their change in a second.
    covariance : (2, 2) of the position.
    estimate : of its class.
    """

    position: tuple[float, float]
    velocity: tuple[float, float]
    covariance: Floats
    estimate: Estimate


class Scans:
    """A tracker, and the clock by which scans arrive: the latest time that any has had."""

    def __init__(self, centre: Centre) -> None:
        assert centre.tracking is not None
        scanners = centre.tracking.scanners.values()
        self.associator, self.now = Associator(centre, 1), -NEVER
        self._latest = max((LATENESS * e.period + e.lateness for e in scanners), default=0)
        self._recent: set[tuple[str, int]] = set()
        self._far_behind = 0  # scans in a row

    def take(
        self, sensor: str, tick: int, evidence: Evidence, measurements: Floats
    ) -> Associated | None:
        """What a scan comes to, unless it is a duplicate or is too late."""
        self._far_behind = self._far_behind + 1 if tick < self.now - self._latest else 0
        if self._far_behind >= ROWS_AFTER_BREAK:
            warnings.warn("the clock has gone back, so all tracks start afresh", stacklevel=3)
            self.associator.tracker.end_all()
            self.now, self._recent, self._far_behind = tick, set(), 0
        if self._far_behind:
            late = f"{(self.now - tick) / TICKS_PER_SECOND:,.10g} s late"
            warnings.warn(f"a scan of {sensor!r} is {late}, and is dropped", stacklevel=3)
        if self._far_behind or (sensor, tick) in self._recent:
            return None
        self.now = max(self.now, tick)
        self._recent = {each for each in self._recent if each[1] >= self.now - self._latest}
        if not len(measurements):
            return self.associator.advance({}, np.array([self.now]))
        self._recent.add((sensor, tick))
        evidence.arrived[:] = self.now
        return self.associator.advance({sensor: (evidence, measurements)}, np.array([self.now]))


def read_scan(reports: Features, scanner: Scanner, node: Reader) -> tuple[Floats, Floats]:
    """The measurements and the features in rows, or in a data frame, a dict or a list of dicts."""
    count = len(scanner.columns)
    if reports is None or not len(reports):  # type: ignore[arg-type]
        return np.zeros((0, 4)), np.zeros((0, 0))
    if isinstance(reports, Sequence) and isinstance(reports[0], Mapping):
        reports = pd.DataFrame(reports)
    if isinstance(reports, pd.DataFrame) and any(isinstance(name, str) for name in reports):
        reports = dict(reports.items())
    if isinstance(reports, Mapping):
        if not node.names:
            raise ValueError("its features have no names; give rows, or name them in the scenario")
        reports = np.array(by_name(reports, [*scanner.columns, *node.names]), object).T
    rows = np.atleast_2d(np.asarray(reports, object))
    if rows.ndim != 2 or rows.shape[1] <= count:
        raise ValueError(f"a report is {', '.join(scanner.columns)} and then its features")
    places = rows[:, :count].astype(float)
    if not (np.abs(places) <= limits.MAGNITUDE).all():
        raise ValueError(f"{' and '.join(scanner.columns)} must be finite numbers")
    return scanner.measurements(places), numbers(rows[:, count:], node)
