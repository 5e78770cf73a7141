"""Following a stream of records, each a look or a table's row, in bounded memory.

A file is refused for a stray time or a clock that restarts. A stream has to go on, so it names the
line and mends its target's track:

- A row that leaps ahead is answered at once. If its sensor's next row is back where the clock was,
  the leap was a stray, and is taken back.
- A row that steps back counts as late. If more go on from there, the clock has restarted, and so
  does the track.
"""

import warnings
from collections.abc import Callable, Hashable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fusion_sim.core import limits
from fusion_sim.core.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.fusion import Estimate
from fusion_sim.live.clock import Clock, Series
from fusion_sim.live.recogniser import LiveRecogniser
from fusion_sim.live.records import Record, RecordReader, Row, Values
from fusion_sim.recordings import Feed, Layout
from fusion_sim.recordings.open_windows import Look, OpenWindows
from fusion_sim.recordings.order import ROWS_AFTER_BREAK, lateness
from fusion_sim.recordings.sampling import ENOUGH, longest_silence, mismatch
from fusion_sim.scenes.schedule import period_ends

_MOST_SINCE_LEAP = 1000  # rows of other sensors, after which a leap stands


class LineWarning(UserWarning):
    """A line that a file would be refused for. It may be an earlier one than is being read."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class HeldTarget:
    """All that is held about a target but its track."""

    clock: Clock
    windows: dict[str, OpenWindows] = field(default_factory=dict)
    written: object = None  # its latest row's time
    heard: int = 0  # the tick of its latest look
    behind: list[Row] = field(default_factory=list)  # the rows that go on from a step back
    leap: "Leap | None" = None


@dataclass
class Leap:
    """A row that leapt ahead, and how to take it back."""

    row: Row
    target: HeldTarget  # as it was before
    track: Any
    since: list[Row] = field(default_factory=list)
    heard: int = 0  # the tick of the latest look, if the leap stands


class StreamFollower:
    """Turns records into looks, as recordings were read in training, and answers with estimates."""

    def __init__(self, live: LiveRecogniser) -> None:
        self.live = live
        self.layout = (live.provenance and live.provenance.layout) or Layout(sensors=())
        self.targets: dict[Hashable, HeldTarget] = {}  # the one heard of longest ago comes first
        self._reader = RecordReader(self.layout, live.recogniser.nodes)
        self._feeds = self._reader.feeds
        self._lateness = {
            name: lateness(to_ticks(1 / feed.sampling.rate if feed.sampling else live.period or 1))
            for name, feed in self._feeds.items()
        }
        self._silences = {name: longest_silence(feed, np.inf) for name, feed in self._feeds.items()}
        self._said: set[str] = set()

    def take(self, record: object, line: int = 0) -> Iterator[Record]:
        """The estimate that a record brings, unless it completes no look."""
        name, folded = self._reader.target(record)
        if folded.get("drop") is True:
            yield from self._drop(name)
            return
        row = self._reader.row(record, folded, line)  # type: ignore[arg-type]
        if row.readings:
            yield from self._take(name, row)
        else:
            self._warn_once(
                "no sensor's `where` selects it; this and later such lines are left out"
            )
        if len(self.targets) > limits.STREAM_TARGETS:
            oldest = next(iter(self.targets))
            warnings.warn(f"too many targets, so {oldest!r} is forgotten", stacklevel=2)
            yield from self._drop(oldest)

    def finish(self) -> Iterator[Record]:
        """The estimates that the last windows bring."""
        for name in list(self.targets):
            yield from self._drop(name)

    def state(self) -> bytes:
        """The content of a file of all tracks, clocks and open windows."""
        return self.live._state(stream=self.targets)

    def load_state(self, path: Path) -> None:
        """Go on from such a file."""
        held = self.live._state_file().read(path)
        if "stream" not in held:
            raise InputError(f"{path} was saved from Python, and has no stream to go on with")
        self.live._resume(held)
        self.targets = held["stream"]

    def _take(self, name: Hashable, row: Row) -> Iterator[Record]:
        target = self.targets.pop(name) if name in self.targets else self._new_target(row)
        self.targets[name] = target
        if target.leap and self._contradicts(target.leap, row):
            target = self._take_back(name, target.leap)
        clock = target.clock
        clock.form = clock.form or (row.time and row.time.form)
        ticks = self._ticks(clock, row)
        row = self._without_repeats(clock, row, ticks)
        is_other = row.time is not None and row.time.form is not clock.form
        back = max(self._overshoots(clock, row, ticks, -1), default=0)
        if is_other or back > 0:
            target.behind = [*target.behind, row] if _goes_on(target.behind, row) else [row]
            if len(target.behind) >= ROWS_AFTER_BREAK:
                yield from self._restart(name, target.behind)
                return
            if row.time and clock.form and is_other:
                first = f"its target's first was {clock.form.value}"
                raise InputError(f"its time is {row.time.form.value}, and {first}")
            if min(ticks.values()) < 0:
                raise InputError("its time is before the first of its target")
            warnings.warn("its time steps back, so it counts as late", stacklevel=2)
        elif target.behind and _share_a_sensor(target.behind[-1], row):
            target.behind = []
        self._watch_for_leap(name, target, row, ticks)
        self._watch_for_silence(clock, row, max(ticks.values()) - clock.now)
        yield from self._answers(name, target, self._feed(name, target, row, ticks))

    def _new_target(self, row: Row) -> HeldTarget:
        has_rates = any(map(self.layout.rate_of, self._feeds.values()))
        return HeldTarget(Clock(0 if has_rates or row.time is None else row.time.tick, None))

    def _ticks(self, clock: Clock, row: Row) -> dict[str, int]:
        """By sensor, since the target's origin."""
        timed = 0 if row.time is None else clock.tick(row.time, row.readings)
        ticks = dict.fromkeys(row.readings, timed)
        for sensor in ticks:
            if sensor not in clock.series:
                clock.series[sensor] = Series()
            if rate := self.layout.rate_of(self._feeds[sensor]):
                ticks[sensor] = round(clock.series[sensor].count * (TICKS_PER_SECOND / rate))
        return ticks

    def _without_repeats(self, clock: Clock, row: Row, ticks: dict[str, int]) -> Row:
        """A repeat is not a second look. At the latest stamp, it may be another raw sample."""
        for sensor, values in row.readings.items():
            series, tick = clock.series[sensor], ticks[sensor]
            is_sample = self._feeds[sensor].window and tick == series.latest
            if values is not None and not is_sample and series.repeats(tick, values):
                row = row._replace(readings=row.readings | {sensor: None})
                self._warn_once("it repeats another; this and later repeats count once")
        return row

    def _overshoots(
        self, clock: Clock, row: Row, ticks: dict[str, int], sign: int
    ) -> Iterator[float]:
        """For each sensor that reports, how much further than lateness its time goes on or back."""
        for sensor, values in row.readings.items():
            latest = clock.series[sensor].latest
            if values is not None and latest is not None:
                yield sign * (ticks[sensor] - latest) - self._lateness[sensor]

    def _watch_for_leap(
        self, name: Hashable, target: HeldTarget, row: Row, ticks: dict[str, int]
    ) -> None:
        if target.leap:
            target.leap.since.append(row)
            if _share_a_sensor(target.leap.row, row) or len(target.leap.since) > _MOST_SINCE_LEAP:
                target.heard, target.leap = max(target.heard, target.leap.heard), None
        leaps = max(self._overshoots(target.clock, row, ticks, 1), default=0) > 0
        if leaps and target.leap is None and max(ticks.values()) > target.clock.now:
            before = deepcopy(target, {id(feed): feed for feed in self._feeds.values()})
            target.leap = Leap(row, before, self.live._copy_of(name))

    def _watch_for_silence(self, clock: Clock, row: Row, step: int) -> None:
        """A pause of all the sensors is no silence, so a step counts for at most half of one."""
        for sensor in self.live.sensors:
            if sensor not in clock.series:
                clock.series[sensor] = Series()
            series, allowed = clock.series[sensor], self._silences[sensor]
            if row.readings.get(sensor) is not None:
                series.silence = 0
            elif step > 0:
                series.silence += min(step, allowed / 2)
            if series.silence > allowed:
                self._warn_once(f"{sensor!r} has fallen silent while other lines go on")

    def _warn_once(self, message: str) -> None:
        """One cause gives one message, however long the stream."""
        if message not in self._said:
            self._said.add(message)
            warnings.warn(message, stacklevel=3)

    def _contradicts(self, leap: Leap, row: Row) -> bool:
        """Whether a row is nearer to where the clock was than to where it leapt."""
        clock = leap.target.clock
        if (
            not row.time
            or not leap.row.time
            or row.time.form is not clock.form
            or not _share_a_sensor(leap.row, row)
        ):
            return False
        tick, leapt = (clock.tick(time, row.readings) for time in (row.time, leap.row.time))
        allowed = min(self._lateness[sensor] for sensor in row.readings)
        return leapt - tick > max(tick - clock.now, allowed)

    def _take_back(self, name: Hashable, leap: Leap) -> HeldTarget:
        message = "its time is far ahead of the rows after it, so it is taken back and left out"
        warnings.warn(LineWarning(leap.row.line, message), stacklevel=2)
        target = self.targets[name] = leap.target
        self.live._restore(name, leap.track)
        for row in leap.since:
            self._feed(name, target, row, self._ticks(target.clock, row))
        return target

    def _restart(self, name: Hashable, rows: list[Row]) -> Iterator[Record]:
        message = (
            f"the clock of {name!r} breaks off and goes on from here, so its track starts afresh"
        )
        warnings.warn(LineWarning(rows[0].line, message), stacklevel=2)
        yield from self._drop(name)
        *earlier, last = rows
        for row in earlier:  # these have had their answers
            list(self._take(name, row))
        yield from self._take(name, last)

    def _feed(
        self, name: Hashable, target: HeldTarget, row: Row, ticks: dict[str, int]
    ) -> list[int]:
        """Observe a row and the windows that it ends, and give the ticks of those looks."""
        clock, heard = target.clock, []
        target.written, clock.now = row.written, max(clock.now, *ticks.values())
        for sensor, windows in target.windows.items():
            if row.readings.get(sensor) is None:
                tick, is_own = ticks.get(sensor, clock.now), sensor in ticks
                heard += self._observe(
                    name, sensor, row.line, partial(windows.reach, tick, by_own_clock=is_own)
                )
        for sensor, values in row.readings.items():
            clock.series[sensor].count += 1
            if values is not None:
                looks = partial(self._looks, target, self._feeds[sensor], ticks[sensor], values)
                heard += self._observe(name, sensor, row.line, looks)
        return heard

    def _looks(self, target: HeldTarget, feed: Feed, tick: int, values: Values) -> list[Look]:
        series = target.clock.series[feed.name]
        is_tied = tick == series.latest
        series.note(tick, values)
        if feed.window:
            if feed.name not in target.windows:
                target.windows[feed.name] = OpenWindows(feed, self.layout.time_unit)
            return target.windows[feed.name].add(tick, values)
        if is_tied:
            self._warn_once(
                f"{feed.name!r} has had a look at this time, so this one is left out, as are later "
                "such looks; give each a time of its own"
            )
            return []
        reason = (
            mismatch(feed, TICKS_PER_SECOND / series.step, self.layout.time_unit)
            if series.step
            else None
        )
        series.unlike = series.unlike + 1 if reason else 0
        if reason and series.unlike == ENOUGH - 1:
            raise InputError(reason)
        return [(tick, np.array(values))] if series.unlike < ENOUGH else []

    def _observe(
        self, name: Hashable, sensor: str, line: int, looks: Callable[[], list[Look]]
    ) -> list[int]:
        """The ticks of the looks that count. One sensor's refusal does not stop the others."""
        try:
            return [
                tick
                for tick, features in looks()
                if self.live.observe(sensor, name, tick / TICKS_PER_SECOND, features)
            ]
        except InputError as error:
            warnings.warn(LineWarning(line, str(error)), stacklevel=2)
            return []

    def _drop(self, name: Hashable) -> Iterator[Record]:
        if target := self.targets.pop(name, None):
            looks = [
                tick
                for sensor, windows in target.windows.items()
                for tick in self._observe(name, sensor, 0, windows.finish)
            ]
            yield from self._answers(name, target, looks)
        self.live.drop(name)

    def _answers(self, name: Hashable, target: HeldTarget, looks: list[int]) -> Iterator[Record]:
        """An estimate at the end of each fusion period that has a new look, as in a file."""
        if not looks:
            return
        ticks = np.maximum(looks, max(target.heard, self.live._fused_until(name)))
        newest = int(ticks.max())
        if target.leap:
            target.leap.heard = max(target.leap.heard, newest)
        else:
            target.heard = newest
        period = self.live.period
        for tick in (
            sorted(set(period_ends(ticks, to_ticks(period)).tolist())) if period else [newest]
        ):
            yield self._answer(name, target, tick)

    def _answer(self, name: Hashable, target: HeldTarget, tick: int) -> Record:
        estimate = self.live.estimate(name, tick / TICKS_PER_SECOND)
        time = estimate.time if target.written is None else target.written
        return {"target": name, "time": time} | as_record(estimate)


def as_record(estimate: Estimate) -> dict[str, Any]:
    """What an answer says of an estimate."""
    mass = estimate.mass
    shares = mass.probability(), mass.belief(), mass.plausibility()
    by_class = (dict(zip(mass.frame.classes, np.ravel(e).tolist(), strict=True)) for e in shares)
    return {
        "elapsed": estimate.time,
        "hypotheses": estimate.hypotheses,
        "unknown": estimate.unknown,
        **dict(zip(("probability", "belief", "plausibility"), by_class, strict=True)),
        "conflict": estimate.conflict,
        "set_aside": estimate.set_aside,
        "past_horizon": estimate.past_horizon,
    }


def _share_a_sensor(one: Row, other: Row) -> bool:
    return any(values and other.readings.get(sensor) for sensor, values in one.readings.items())


def _goes_on(rows: list[Row], row: Row) -> bool:
    """Whether a row follows the last of these on one clock."""
    before, after = rows[-1].time if rows else None, row.time
    return bool(before and after and before.form is after.form and after.tick >= before.tick)
