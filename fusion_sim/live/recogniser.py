"""A recogniser on looks of your own."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.belief import Mass
from fusion_sim.core import limits
from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed
from fusion_sim.fusion.accumulation import ACCUMULATIONS
from fusion_sim.fusion.evidence import Evidence, signatures
from fusion_sim.fusion.fuser import Findings
from fusion_sim.live import state
from fusion_sim.live.centre import LiveCentre
from fusion_sim.live.dispatcher import Dispatcher
from fusion_sim.live.features import Features, Raw, Reader, many_rows, one_row
from fusion_sim.live.inbox import Report
from fusion_sim.live.samples import Samples, are_raw
from fusion_sim.live.scans import Scans, Track, read_scan
from fusion_sim.live.times import Time, tick_of, ticks_of
from fusion_sim.recogniser import saving
from fusion_sim.recogniser.associating import Associated
from fusion_sim.recogniser.decision import Decider, Decision
from fusion_sim.recogniser.loop import Recogniser
from fusion_sim.recogniser.provenance import Provenance
from fusion_sim.recogniser.recognition import Recognition, Recordings
from fusion_sim.recordings.empty_cells import are_looks, filled_in
from fusion_sim.recordings.open_windows import Look, OpenWindows


class LiveRecogniser(LiveCentre):
    """A live centre with the nodes that it was calibrated for: it takes looks as well as masses.

    Get one from `calibrate` or `load_recogniser`.

    Parameters
    ----------
    recogniser : the fitted nodes and centre.
    period : as for `LiveCentre`.
    notes : remarks from training, for the user to read.
    provenance : the scenario that it was trained on, which says how to read recordings.
    """

    def __init__(
        self,
        recogniser: Recogniser,
        period: float | None,
        notes: tuple[str, ...] = (),
        provenance: Provenance | None = None,
    ) -> None:
        sets = {sensor: node.sets for sensor, node in recogniser.nodes.items()}
        super().__init__(recogniser.centre, sets, period, recogniser.joint)
        self.recogniser, self.notes = recogniser, notes
        self.period, self.provenance = period, provenance
        self._dispatcher = Dispatcher(recogniser)
        self._layout = (provenance and provenance.layout) or self._layout
        self._windowed = {feed.name: feed for feed in self._layout.sensors if feed.window}
        self._filling = {feed.name: feed for feed in self._layout.sensors if feed.fills}
        self._samples: dict[Hashable, Samples] = {}
        self._scans = Scans(self.centre) if self.centre.tracking else None
        self._identity: str | None = None  # by which a saved state is known to be its own

    def classify(self, sensor: str, features: Features) -> tuple[Mass, Floats]:
        """A node's report on one look: its mass, and its misfit to each class.

        Parameters
        ----------
        sensor, features : as for `observe`.
        """
        (weights,), (misfit,), *_ = self._read(sensor, features, one_row)
        sets = self.recogniser.nodes[sensor].sets
        return Mass.from_weights(self.centre.frame, weights, sets), misfit

    def observe(self, sensor: str, target: Hashable, time: Time, features: Features) -> bool:
        """Classify a look and push the report. Returns whether it counts.

        Parameters
        ----------
        sensor, target, time : as for `push`.
        features : numbers in the sensor's order. Those of a dict, a series or a data frame's one
            row are matched by name, and any that the sensor does not read are passed over. A sensor
            with `confusion` takes the name of the class that it declares. A sensor with a
            `window` takes one raw sample, or a window's features. For a sensor whose silence is
            evidence, `None` is a look that detected nothing. If empty cells were filled in for this
            sensor in training, NaN is such a cell, and a row that is half empty does not count.
        """
        if (samples := self._raw(sensor, features, one_row)) is not None:
            with self._lock:
                return self._sample(sensor, target, self._tick(target, time), samples[0])
        looks, is_look = self._looks(sensor, features, one_row)
        if not is_look[0]:
            return False
        look = (each[0] for each in self._classified(sensor, looks))
        sets = self.recogniser.nodes[sensor].sets
        with self._lock:
            return self._take(target, [Report(self._tick(target, time), sensor, sets, *look)])[0]

    def observe_many(
        self, sensor: str, targets: Iterable[Hashable], times: Iterable[Time], features: Features
    ) -> Flags:
        """`observe` for n looks of one sensor, classified at once. Returns which were counted.

        If any look is refused, none is taken.

        Parameters
        ----------
        sensor : the sensor's name.
        targets, times : (n,) one of each for every look.
        features : (n, features), or by name a data frame, a dict of columns or a list of dicts.
        """
        samples = self._raw(sensor, features, many_rows)
        if samples is None:
            looks, is_look = self._looks(sensor, features, many_rows)
            read = self._classified(sensor, looks[is_look])
        count = len(looks if samples is None else samples)
        ticks, rows_of = ticks_of(times, self._layout), defaultdict(list)
        if isinstance(targets, str) or not isinstance(targets, Iterable):
            raise InputError(f"targets must name one for each look, not be {targets!r}")
        targets = targets.tolist() if isinstance(targets, np.ndarray) else list(targets)
        if not len(targets) == len(ticks) == count:
            counts = f"{len(targets)} targets, {len(ticks)} times and {count} rows"
            raise InputError(f"each look needs a target, a time and features; found {counts}")
        if samples is not None:
            with self._lock:
                return np.array(
                    list(map(self._sample, repeat(sensor), targets, ticks, samples)), bool
                )
        sets = self.recogniser.nodes[sensor].sets
        made = map(Report, compress(ticks, is_look), repeat(sensor), repeat(sets), *read)
        reports = dict(zip(np.flatnonzero(is_look).tolist(), made, strict=True))
        for row in reports:
            rows_of[targets[row]].append(row)
        counted = np.zeros(count, bool)
        with self._lock:
            for target, rows in rows_of.items():
                counted[rows] = self._take(target, [reports[row] for row in rows])
        return counted

    def scan(self, sensor: str, time: Time, reports: Features) -> list[int | None]:
        """Take all the reports of one look by a sensor with `measures`, which name no target.

        Returns the number of the track that took each, or `None` if no confirmed one did. A track's
        number is its name as a target. A second scan with the same sensor and time does not count.

        Parameters
        ----------
        sensor, time : as for `push`.
        reports : a row for each: `x` and `y`, or `range` and `bearing`, or `bearing`; from a sensor
            that moves and measures a bearing, `sensor_x` and `sensor_y`; and then its features. Or
            by those names, a data frame, a dict of columns or a list of dicts.
        """
        tick = tick_of(time, self._layout)
        evidence, measurements = self._read_scan(sensor, tick, reports)
        assert self._scans is not None
        with self._lock:
            before = set(self._scans.associator.numbers.values())
            found = self._scans.take(sensor, tick, evidence, measurements)
            if found is None:
                return [None] * len(measurements)
            self._follow(found)
            for ended in before - set(self._scans.associator.numbers.values()):
                self.drop(ended)
        return [int(number) or None for number in found.taken_by.get(sensor, ())]

    def tracks(self, time: Time | None = None) -> dict[int, Track]:
        """The confirmed tracks of `scan`, by number: where each is, and what it is.

        Parameters
        ----------
        time : by default that of the latest scan.
        """
        if self._scans is None:
            raise InputError("this recogniser has no tracker, so each look must name its target")
        with self._lock:
            tick = self._scans.now if time is None else tick_of(time, self._layout)
            picture, tracks = self._scans.associator.tracker.picture(tick), {}
            for row, number in enumerate(picture.track.tolist()):
                (x, y), (east, north) = (
                    picture.position[row].tolist(),
                    picture.velocity[row].tolist(),
                )
                estimate = self.estimate(number, tick / TICKS_PER_SECOND)
                tracks[number] = Track((x, y), (east, north), picture.spread[row], estimate)
        return tracks

    def flush(self, target: Hashable) -> None:
        """End a target's open windows, as the end of a file does.

        Parameters
        ----------
        target : its name.
        """
        with self._lock:
            self._end_windows(target, None)

    def next_look(self, sensor: str, targets: Iterable[Hashable], time: Time) -> list[Hashable]:
        """Where should this sensor look? Returns the most urgent targets, up to its capacity.

        The sensor is taken to obey. Ask before each look.

        Parameters
        ----------
        sensor : the name of one with a `capacity`.
        targets : those in its sight, whether or not any sensor has reported them yet.
        time : of the look.
        """
        self._require(sensor)
        if self.centre.tasking is None or sensor not in self.centre.tasking.mounts:
            raise InputError(
                f"sensor {sensor!r} has no `capacity`, or the strategy does not use it"
            )
        if isinstance(targets, str) or not isinstance(targets, Iterable):
            raise InputError(f"targets must be a list of those in sight, not {targets!r}")
        tick = tick_of(time, self._layout)
        with self._lock:
            return self._dispatcher.choose(sensor, {t: self._gap(t, tick) for t in targets}, tick)

    def decide(self, target: Hashable, time: Time | None = None) -> Decision:
        """The decision of least expected cost, under the scenario's `costs` and `priors`.

        It lies within the hypothesis set. Only stated `costs` may overrule that, and then its
        `overrules` is true and its `reason` says why. A target that has not been seen, or is "none
        of these classes", gets "(undecided)".

        Parameters
        ----------
        target, time : as for `estimate`.
        """
        if self.provenance is None:
            raise InputError("only a recogniser from `calibrate` knows the costs")
        decider, estimate = Decider.of(self.provenance.scenario), self.estimate(target, time)
        answerable = target in self._tracks and not estimate.unknown
        return decider.decision(estimate.mass, estimate.hypotheses, answerable=answerable)

    def drop(self, target: Hashable) -> None:
        with self._lock:
            super().drop(target)
            self._dispatcher.drop(target)
            self._samples.pop(target, None)

    def _gap(self, target: Hashable, tick: int) -> Floats:
        """At the last estimate before a tick, which is what directed sensors in calibration."""
        if target not in self._tracks:
            return np.zeros(len(self.centre.frame))
        period = self._period or 1
        latest = max((tick - 1) // period * period, self._tracks[target].inbox.clock)
        _, found = self._findings(target, latest / TICKS_PER_SECOND)
        return np.asarray(found.estimates.gap[0, -1])

    def recognise(self, recordings: Recordings) -> pd.DataFrame:
        """The timeline of new recordings, with the columns of timeline.csv. An episode is a target.

        They are read as those for training were, and need no labels. Live targets are not touched.

        Parameters
        ----------
        recordings : a path, a pattern or a data frame; a list of them; or a dict of them by sensor.
        """
        recognition = self.read(recordings)
        for note in recognition.notes:
            warnings.warn(note, stacklevel=2)
        return recognition.timeline()

    def read(self, recordings: Recordings) -> Recognition:
        """Recordings as episodes that are ready to be played.

        Parameters
        ----------
        recordings : as for `recognise`.
        """
        if self.provenance is None:
            raise InputError("only a recogniser from `calibrate` knows how to read recordings")
        return Recognition.of(self.recogniser, self.provenance, recordings)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the file that `load_recogniser` reads, without the live targets.

        Parameters
        ----------
        path : an earlier recogniser there is replaced, but never any other file.
        """
        return saving.write(
            Path(path),
            recogniser=self.recogniser,
            period=self.period,
            notes=self.notes,
            provenance=self.provenance,
        )

    def save_state(self, path: str | os.PathLike[str]) -> Path:
        """Write the live targets' tracks and open windows, for `load_state` after a restart.

        Parameters
        ----------
        path : an earlier state there is replaced in one step, but never any other file.
        """
        return state.write(Path(path), self._state())

    def load_state(self, path: str | os.PathLike[str]) -> None:
        """Go on from the targets that this recogniser saved, in place of any that it has.

        Parameters
        ----------
        path : the file that `save_state` wrote.
        """
        self._resume(self._state_file().read(Path(path)))

    def __repr__(self) -> str:
        classes = listed(self.centre.frame.classes, 6)
        return f"<LiveRecogniser of {classes}, from the sensors {listed(self.sensors, 6)}>"

    def _state(self, **more: object) -> bytes:
        with self._lock:
            tracks = {name: replace(track, open=None) for name, track in self._tracks.items()}
            held = {"tracks": tracks, "samples": self._samples, "turns": self._dispatcher.turns}
            return self._state_file().content(held | {"scans": self._scans} | more)

    def _resume(self, held: dict[str, Any]) -> None:
        with self._lock:
            self._tracks, self._samples = held["tracks"], held["samples"]
            self._dispatcher.turns = held["turns"]
            self._scans = held["scans"]

    def _read_scan(self, sensor: str, tick: int, reports: Features) -> tuple[Evidence, Floats]:
        """The evidence in a scan's reports, and their measurements."""
        self._require(sensor)
        if self.centre.tracking is None or sensor not in self.centre.tracking.scanners:
            raise InputError(f"no tracker hears {sensor!r}; give its looks to `observe`")
        node = self.recogniser.nodes[sensor]
        assert isinstance(node, Reader)
        try:
            measurements, features = read_scan(reports, self.centre.tracking.scanners[sensor], node)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None
        read = self._read(sensor, features, many_rows)[:3] if len(features) else [features] * 3
        run, measured, arrived = np.full((len(features), 3), [0, tick, tick]).T
        return Evidence(node.sets, run, measured, arrived, *read), measurements

    def _follow(self, found: Associated) -> None:
        """Hand the centre what the tracker has found."""
        for sensor, each in found.evidence.items():
            looks = zip(each.weights, each.misfit, each.signature, strict=True)
            for number, tick, look in zip(each.track.tolist(), each.measured, looks, strict=True):
                self._take(number, [Report(int(tick), sensor, each.sets, *look)])
        if (swaps := found.swaps) is not None:
            for number in self._tracks.keys() & swaps.track.tolist():
                self._take_swaps(number, swaps[swaps.track == number])

    def _scanned_until(self) -> int:
        return self._scans.now if self._scans else -NEVER

    def _state_file(self) -> state.StateFile:
        if self._identity is None:
            self._identity = saving.digest(self.centre, self._layout, self.period, self.sensors)
        join = self._joint and self._joint.join
        fixed = self.centre, join, self._layout.sensors, ACCUMULATIONS
        return state.StateFile(self._identity, fixed)

    def _take(self, target: Hashable, reports: Sequence[Report]) -> list[bool]:
        if self._windowed:
            self._samples_of(target, reports[0].tick)
        return super()._take(target, reports)

    def _tick(self, target: Hashable, time: Time) -> int:
        if target in self._samples:
            return tick_of(time, self._layout, self._samples[target].latest)
        return super()._tick(target, time)

    def _findings(self, target: Hashable, time: Time | None) -> tuple[int, Findings]:
        if samples := self._samples.get(target):
            self._end_windows(target, samples.latest if time is None else self._tick(target, time))
        return super()._findings(target, time)

    def _raw(
        self, sensor: str, features: Features, rows: Callable[[Features, Raw], Floats]
    ) -> Floats | None:
        """(samples, columns) if these are raw samples of a sensor with a window."""
        if (feed := self._windowed.get(sensor)) is None:
            return None
        names = getattr(self.recogniser.nodes[sensor], "names", ())
        try:
            if not are_raw(features, feed.columns, names, many=rows is many_rows):
                return None
            samples = rows(features, Raw(feed.columns))
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None
        if not (np.abs(samples) <= limits.MAGNITUDE).all():
            raise InputError(f"sensor {sensor!r}: samples must be finite numbers")
        return samples

    def _samples_of(self, target: Hashable, tick: int) -> Samples:
        samples = self._samples.setdefault(target, Samples(tick, tick))
        samples.latest = max(samples.latest, tick)
        return samples

    def _sample(self, sensor: str, target: Hashable, tick: int, values: Floats) -> bool:
        samples = self._samples_of(target, tick)
        if sensor not in samples.windows:
            samples.windows[sensor] = OpenWindows(self._windowed[sensor], "s")
        counts = not samples.windows[sensor].is_late(tick - samples.origin)
        self._take_windows(sensor, target, samples.add(sensor, tick, values))
        return counts

    def _end_windows(self, target: Hashable, tick: int | None) -> None:
        for sensor, looks in self._samples[target].over_by(tick) if target in self._samples else ():
            self._take_windows(sensor, target, looks)

    def _take_windows(self, sensor: str, target: Hashable, looks: list[Look]) -> None:
        sets = self.recogniser.nodes[sensor].sets
        for tick, features in looks:
            read = (each[0] for each in self._read(sensor, features, one_row))
            super()._take(target, [Report(tick, sensor, sets, *read)])

    def _read(
        self, sensor: str, features: Features, rows: Callable[[Features, Reader], Floats]
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """As `_classified`, where every row must be a look."""
        return self._classified(sensor, self._looks(sensor, features, rows)[0])

    def _looks(
        self, sensor: str, features: Features, rows: Callable[[Features, Reader], Floats]
    ) -> tuple[Floats, Flags]:
        """The rows, and which are not too empty to be looks. Those have their cells filled in."""
        with self._reader(sensor) as node:
            looks = np.atleast_1d(rows(features, node))
        feed, empty = self._filling.get(sensor), np.isnan(looks)
        if feed is None or looks.shape[1:] != (len(feed.columns),) or not empty.any():
            return looks, np.ones(len(looks), bool)  # the node refuses any that it cannot read
        is_look = are_looks(empty, feed)
        return np.where(is_look[:, None], filled_in(looks, feed.medians), looks), is_look

    def _classified(self, sensor: str, looks: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The looks' weights, misfits, signatures and features."""
        with self._reader(sensor) as node:
            return *node.classify(looks, {}), signatures(looks), looks.copy()

    @contextmanager
    def _reader(self, sensor: str) -> Iterator[Reader]:
        """A sensor's node. What goes wrong in using it is put down to the features."""
        self._require(sensor)
        node = self.recogniser.nodes[sensor]
        assert isinstance(node, Reader)
        try:
            yield node
        except (TypeError, ValueError, OverflowError) as error:
            feed = self._windowed.get(sensor)
            fix = f" (`observe` also takes raw samples of {listed(feed.columns)})" if feed else ""
            raise InputError(f"sensor {sensor!r}: {error}{fix}") from None
