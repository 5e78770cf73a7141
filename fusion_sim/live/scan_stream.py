"""Following a stream of scans, for a recogniser with a tracker. It answers by track.

A record is a whole scan, which is answered at once, or one report. Those are gathered until a
record comes whose time is outside their scan's span.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed, quoted, unknown
from fusion_sim.live.features import by_name
from fusion_sim.live.recogniser import LiveRecogniser
from fusion_sim.live.records import Record
from fusion_sim.live.stream import as_record
from fusion_sim.live.times import tick_of

MOST_REPORTS = 100_000  # of one sensor at one time


@dataclass
class _Gathered:
    """The reports of one scan's span that have not gone to the tracker yet."""

    first: int  # the tick of the first report
    tick: int  # and of the latest
    written: object  # that time, as it was given
    rows: dict[str, list[list[object]]]  # by sensor

    def add(self, more: Self) -> None:
        for sensor, rows in more.rows.items():
            own = self.rows.setdefault(sensor, [])
            _require_few(len(own) + len(rows))
            own += rows
        if more.tick > self.tick:
            self.tick, self.written = more.tick, more.written


def _require_few(reports: int) -> None:
    if reports > MOST_REPORTS:
        raise InputError(f"a scan has at most {MOST_REPORTS:,} reports")


class ScanFollower:
    """For records that name no target. Those of a sensor without `measures` name a track."""

    def __init__(self, live: LiveRecogniser) -> None:
        assert live.centre.tracking is not None
        self.live, self.scanners = live, live.centre.tracking.scanners
        self._span = min((each.scan_span for each in self.scanners.values()), default=0)
        self._gathered: _Gathered | None = None
        self._origin: int | None = None  # the first tick

    def take(self, record: object, line: int = 0) -> Iterator[Record]:
        """The estimates of all tracks, if the record completes a scan."""
        if not isinstance(record, Mapping):
            raise InputError(f"expected an object in braces, found {quoted(record)}")
        written, sensor = record.get("time"), self._sensor(record)
        tick = tick_of(written)  # type: ignore[arg-type]
        rows = self._rows(sensor, record) if sensor in self.scanners else []
        self._origin = tick if self._origin is None else self._origin
        if self._gathered and abs(tick - self._gathered.first) > self._span:
            yield from self.finish()
        own = _Gathered(tick, tick, written, {sensor: rows} if sensor in self.scanners else {})
        if sensor not in self.scanners:
            self._observe(sensor, record, self._seconds(tick))
            yield from self._answers(own)
        elif "reports" in record:
            yield from self._answers(own)
        elif self._gathered:
            self._gathered.add(own)
        else:
            self._gathered = own

    def finish(self) -> Iterator[Record]:
        """The estimates that the gathered reports bring."""
        gathered, self._gathered = self._gathered, None
        if gathered is not None:
            yield from self._answers(gathered)

    def state(self) -> bytes:
        """The content of a file of all tracks."""
        return self.live._state(scan_stream=(self._origin, self._gathered))

    def load_state(self, path: Path) -> None:
        """Go on from such a file."""
        held = self.live._state_file().read(path)
        if "scan_stream" not in held:
            raise InputError(f"{path} was saved from Python, and has no stream to go on with")
        self.live._resume(held)
        self._origin, self._gathered = held["scan_stream"]

    def _answers(self, gathered: _Gathered) -> Iterator[Record]:
        seconds = self._seconds(gathered.tick)
        for sensor, rows in sorted(gathered.rows.items()):
            # A line that comes twice is one report.
            self.live.scan(sensor, seconds, list(dict.fromkeys(map(tuple, rows))))  # type: ignore[arg-type]
        now = max(seconds, self.live._scanned_until() / TICKS_PER_SECOND)
        for number, track in self.live.tracks(now).items():
            motion = {"position": track.position, "velocity": track.velocity}
            yield {"target": number, "time": gathered.written, **motion} | as_record(track.estimate)

    def _seconds(self, tick: int) -> float:
        return (tick - (self._origin or 0)) / TICKS_PER_SECOND

    def _sensor(self, record: Record) -> str:
        sensors = self.live.sensors
        sensor = record.get("sensor", sensors[0] if len(sensors) == 1 else None)
        if sensor is None:
            raise InputError(f'say which of {listed(sensors)} it is from with "sensor"')
        if sensor not in sensors:
            raise InputError(unknown("sensor", str(sensor), sensors))
        return str(sensor)

    def _rows(self, sensor: str, record: Record) -> list[list[object]]:
        """A record's reports, which are refused now if the scan would be refused for them."""
        reports = record.get("reports", [record])
        if not isinstance(reports, list):
            raise InputError(f'"reports" must be a list, not {quoted(reports)}')
        _require_few(len(reports))
        try:
            rows = [self._row(sensor, each) for each in reports]
        except ValueError as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None
        self.live._read_scan(sensor, 0, rows)  # type: ignore[arg-type]
        return rows

    def _row(self, sensor: str, report: object) -> list[object]:
        if not isinstance(report, Mapping):
            return report if isinstance(report, list) else [report]
        features = report.get("features", report)
        if isinstance(features, Mapping):
            features = by_name(features, getattr(self.live.recogniser.nodes[sensor], "names", ()))
        features = features if isinstance(features, list) else [features]
        return [*by_name(report, self.scanners[sensor].columns), *features]

    def _observe(self, sensor: str, record: Record, seconds: float) -> None:
        target = record.get("target")
        if not isinstance(target, int) or target not in self.live._tracks:
            expected = f'sensor {sensor!r} gives no place, so "target" must be a track\'s number'
            raise InputError(f"{expected}; found {quoted(target)}")
        self.live.observe(sensor, target, seconds, record.get("features", record))
