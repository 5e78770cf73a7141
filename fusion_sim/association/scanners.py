"""Sensors whose reports say where, and not which target: what the tracker knows of each.

A *measurement* is a row of four numbers: the x and y of the sensor, and then the x and y of the
target, or its range and bearing. Bearings are in degrees clockwise from north, and a range that is
not measured is NaN.
"""

import math
from dataclasses import dataclass

import numpy as np

from fusion_sim.association.assignment import within_boxes
from fusion_sim.association.kalman import Normals
from fusion_sim.core.arrays import Floats, Integers

GATE = 4.0  # standard deviations, beyond which a report cannot be a track's
BREAKS = 1e-5  # the chance, at each look, that misses end the track of a target that is there
SCAN_SPAN = 0.1  # of a sensor's period: reports that are timed one by one within it are one scan


@dataclass(frozen=True)
class Scanner:
    """One such sensor.

    Parameters
    ----------
    position, range, bearing : the standard deviations of those that it measures.
    detection : the chance that a look at a target brings the centre a report.
    clutter : false reports a look, in a unit of area; or in a radian, for bearings alone.
    period : ticks between looks.
    jitter : ticks by which that may vary, as the centre sees it.
    lateness : the most ticks that a report is on its way.
    pointed : whether it looks only where it is told to.
    site : where it stands, unless it moves.
    """

    position: float | None = None
    range: float | None = None
    bearing: float | None = None
    detection: float = 0.9
    clutter: float = 0.0
    period: int = 1
    jitter: int = 0
    lateness: int = 0
    pointed: bool = False
    site: tuple[float, float] | None = (0.0, 0.0)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of what a report from outside the simulator must give."""
        if self.position is not None:
            return "x", "y"
        measured = ("bearing",) if self.range is None else ("range", "bearing")
        return measured if self.site else (*measured, "sensor_x", "sensor_y")

    @property
    def locates(self) -> bool:
        """Whether a report gives a place, and not just a direction."""
        return self.position is not None or self.range is not None

    @property
    def searches(self) -> bool:
        """Whether its reports start tracks and keep them alive. Others only feed them."""
        return self.locates and not self.pointed

    @property
    def scan_span(self) -> int:
        """Ticks from a scan's first report to its last.

        A turning radar gives each report a time of its own. Taken one by one, the reports of two
        close targets would both go to one track.
        """
        return int(SCAN_SPAN * self.period)

    def scan_times(self, ticks: Integers) -> Integers:
        """For reports in order of time, the tick of the last in each one's scan."""
        lasts, start = np.empty_like(ticks), 0
        while start < len(ticks):
            stop = int(ticks.searchsorted(ticks[start] + self.scan_span, "right"))
            lasts[start:stop], start = ticks[stop - 1], stop
        return lasts

    def measurements(self, values: Floats) -> Floats:
        """From the `columns` of some reports."""
        given, (x, y) = dict(zip(self.columns, values.T, strict=True)), self.site or (0, 0)
        site = given.get("sensor_x", x), given.get("sensor_y", y)
        measured = values.T if "x" in given else (given.get("range", np.nan), given["bearing"])
        return np.column_stack(np.broadcast_arrays(*site, *measured))

    def patience(self, *, confirmed: bool) -> int:
        """Ticks from a report until its track ends, unless there is another."""
        looks = math.log(BREAKS) / math.log(1 - self.detection)
        return math.ceil((looks if confirmed else looks / 3) - 1e-9) * self.period + self.jitter

    def places(self, measurements: Floats) -> Normals:
        """Where its reports put their targets, if it `locates`."""
        if self.position is not None:
            noise = np.broadcast_to(self.position**2 * np.eye(2), (len(measurements), 2, 2))
            return Normals(measurements[:, 2:], noise)
        assert self.range is not None and self.bearing is not None
        distance, outward = measurements[:, 2], direction(measurements[:, 3])
        angular = math.radians(self.bearing) ** 2
        across = (distance**2 + self.range**2) * angular
        # The arc of a bearing's error bends away from its tangent (Lerro and Bar-Shalom 1993).
        along = self.range**2 + 1.5 * across * angular
        radial = outward[:, :, None] * outward[:, None]
        noise = along[:, None, None] * radial + across[:, None, None] * (np.eye(2) - radial)
        return Normals(measurements[:, :2] + distance[:, None] * outward, noise)

    def compared(
        self, track_run: Integers, tracks: Normals, run: Integers, measurements: Floats
    ) -> tuple[Integers, Integers, Normals, Floats]:
        """The tracks and reports that may be within the gate, given the tracks' places.

        With each pair come its innovation, and the measurement's derivative by the place.
        """
        if not self.locates:
            return self._compared_in_bearing(track_run, tracks, run, measurements)
        reports = self.places(measurements)
        variance = np.einsum("nii->ni", tracks.covariance)
        reach = GATE * np.sqrt(variance + np.einsum("nii->ni", reports.covariance).max(axis=0))
        track, report = within_boxes(track_run, tracks.mean, reach, run, reports.mean)
        tracks, reports = tracks[track], reports[report]
        innovations = Normals(reports.mean - tracks.mean, reports.covariance + tracks.covariance)
        return track, report, innovations, np.broadcast_to(np.eye(2), (len(track), 2, 2))

    def _compared_in_bearing(
        self, track_run: Integers, tracks: Normals, run: Integers, measurements: Floats
    ) -> tuple[Integers, Integers, Normals, Floats]:
        """The extended Kalman filter's, in radians."""
        assert self.bearing is not None
        sites = np.zeros((max(run.max(), track_run.max(initial=0)) + 1, 2))
        sites[run] = measurements[:, :2]
        east, north = (tracks.mean - sites[track_run]).T
        # A track that may be on top of the sensor has no bearing to speak of, and a flat slope.
        squared = east**2 + north**2 + np.einsum("nii->n", tracks.covariance)
        slope = np.column_stack([north, -east]) / squared[:, None]
        variance = np.einsum("ni,nij,nj->n", slope, tracks.covariance, slope)
        variance += math.radians(self.bearing) ** 2
        expected, bearing = np.degrees(np.arctan2(east, north)), measurements[:, 3]
        reach = np.repeat(GATE * np.sqrt(variance)[:, None], 2, axis=1)
        track, report = within_boxes(track_run, direction(expected), reach, run, direction(bearing))
        off = np.radians((bearing[report] - expected[track] + 180) % 360 - 180)
        innovations = Normals(off[:, None], variance[track, None, None])
        return track, report, innovations, slope[track, None]


def direction(bearings: Floats) -> Floats:
    """(n, 2) unit vectors."""
    return np.column_stack([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))])
