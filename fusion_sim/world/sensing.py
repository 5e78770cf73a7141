"""A sensor at work in a batch of runs: when it looks, what it can see and what it measures."""

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.scenario import SimulatedSensor
from fusion_sim.world.course import Dice, Path
from fusion_sim.world.features import Confusion, Custom, Declaration, Parametric, correlated
from fusion_sim.world.folds import Folds
from fusion_sim.world.instrument import Instrument
from fusion_sim.world.looks import PossibleLooks
from fusion_sim.world.script import Script, periodic
from fusion_sim.world.streams import Streams


class Sensing:
    """Makes a sensor's looks, span after span. `world` holds the streams that sensors share."""

    def __init__(
        self,
        instrument: Instrument,
        script: Script,
        world: Streams,
        fold: int,
        *,
        held_out: bool,
        faulty: bool,
    ) -> None:
        self.instrument, self.sensor, self.script = instrument, instrument.sensor, script
        self.world, self.streams = world, world.of("sensor", self.sensor.name)
        self.fold, self.held_out, self.faulty = fold, held_out, faulty
        self._times, self._instants, self._rows = self._timetable()
        self._given = self._made = 0  # looks
        self._noise: Floats | None = None  # of the latest look
        self._declaration: Declaration | None = None
        self._path: Path | None = None  # if the sensor moves
        if self.sensor.waypoints:
            self._path = Path.through(self.sensor.waypoints, Dice(self.streams.shared().lasting()))
        self._ahead: PossibleLooks | None = None  # made, and not yet given
        self._latest: tuple[int, PossibleLooks] | None = None

    def candidates(self, until: int, ahead: int) -> PossibleLooks:
        """The looks that are due by a tick. Phase and jitter may put some of them later.

        If more have to be drawn, that is done up to the tick `ahead`.
        """
        if self._latest is None or self._latest[0] != until:
            due, wanted = self._instants[0].searchsorted([until, ahead], "right").tolist()
            if self._ahead is None:
                self._ahead = self._drawn(wanted)
            elif due > self._made:
                self._ahead = PossibleLooks.joined([self._ahead, self._drawn(wanted)], axis=2)
            count, self._given = due - self._given, due
            self._latest = until, self._ahead[:, :, :count]
            self._ahead = self._ahead[:, :, count:]
        return self._latest[1]

    def _drawn(self, stop: int) -> PossibleLooks:
        sensor, script, faults = self.sensor, self.script, self.instrument.faults
        span = slice(self._made, stop)
        self._made, times = stop, self._times[:, span]
        labels, ticks = self._labels(times), np.where(times < NEVER, times, 0)
        distance, in_sector = self._geometry(ticks)
        ranges = self.instrument.ranges
        in_range = distance <= np.append(ranges, ranges.max())[labels]  # the last, if unlabelled
        faced = script.present_at(times) & in_sector
        in_sight = faced & in_range
        scale = np.ones(in_sight.shape)
        if isinstance(sensor, SimulatedSensor) and (growth := sensor.range_noise):
            scale = np.maximum(1, distance / growth.reference) ** growth.exponent
        seen, lot = in_sight & self._detected(labels), np.broadcast_to(0.0, in_sight.shape)
        if sensor.capacity:
            lot = self.streams.of("lots").uniform(times.shape[1])

        spoofed = np.full(seen.shape, -1)
        if self.faulty:
            spoofed = faults.spoofed(times, labels, in_sight, self.streams)
        features, rows = np.zeros((*seen.shape, self._width)), np.broadcast_to(-1, seen.shape)
        if seen.size:
            if isinstance(model := self.instrument.model, Folds):
                features, rows = self._read(model, span, labels, spoofed)
            else:
                features = self._simulate(model, np.where(spoofed < 0, labels, spoofed), scale)
            seen &= ~np.isnan(features[..., 0])
        runs, targets, count = np.indices(seen.shape)
        looks = PossibleLooks(
            track=runs * seen.shape[1] + targets,
            measured=np.broadcast_to(times[:, None], seen.shape),
            arrived=np.broadcast_to(NEVER, seen.shape),
            seen=seen,
            features=features,
            label=labels,
            instant=np.broadcast_to(self._instants[:, None, span], seen.shape),
            row=np.broadcast_to(rows, seen.shape),
            source=np.asarray(count + span.start),
            spoofed=spoofed,
            scale=scale,
            offset=np.zeros_like(features) + (0 if self._numbers_rows else self.instrument.bias),
            added=np.zeros_like(features),
            measurement=self._measurements(ticks) if sensor.measures else None,
            in_sight=in_sight,
            covered=faced & (distance <= ranges.min()),
            lot=lot,
        )
        looks.features += looks.offset
        return looks

    def _labels(self, times: Integers) -> Integers:
        """The class of each target at looks, (runs, looks)."""
        return self.script.at(times, self.script.labels)[0]

    def _detected(self, labels: Integers) -> Flags | bool:
        """Which looks at targets of these classes would give a report, if they are in sight."""
        if (detection := self.instrument.detection).min() == 1:
            return True
        chance = np.append(detection, detection.mean())[labels]  # the last, if unlabelled
        return np.asarray(self.streams.of("detection").uniform(labels.shape[-1]) < chance)

    def _site(self, ticks: Integers) -> Floats:
        """Where the sensor is, (runs, looks, 2)."""
        if self._path is None:
            return np.broadcast_to(np.array(self.sensor.position, float), (*ticks.shape, 2))
        return self._path.at(ticks / TICKS_PER_SECOND)

    def _measurements(self, ticks: Integers) -> Floats:
        """(runs, targets, looks, 4) with the sensor's errors."""
        measures, site = self.sensor.measures, self._site(ticks)[:, None]
        assert measures is not None
        offset = self.script.places(ticks) - site
        noise = self.streams.of("measures").normal(ticks.shape[1], 2)
        if measures.position is not None:
            return beside(site, site + offset + measures.position * noise)
        east, north = offset[..., 0], offset[..., 1]
        polar = np.stack([np.hypot(east, north), np.degrees(np.arctan2(east, north))], axis=-1)
        return beside(site, polar + np.array([measures.range, measures.bearing], float) * noise)

    def _geometry(self, ticks: Integers) -> tuple[Floats, Flags]:
        """How far each target is, and whether it is in the sensor's sector: (runs, targets, looks).

        A target that has no place is at distance 0, and in every sector.
        """
        courses, sector = self.script.courses, self.sensor.field_of_view
        shape = len(ticks), len(courses), ticks.shape[1]
        distance, in_sector = np.zeros(shape), np.ones(shape, bool)
        site = self._site(ticks)
        for index, course in enumerate(courses):
            if (places := course.positions(ticks)) is None:
                continue
            offset = places - site
            east, north = offset[..., 0], offset[..., 1]
            over_ground = np.hypot(east, north)
            distance[:, index] = np.hypot(over_ground, course.altitude[:, None])
            if sector:
                bearing = np.degrees(np.arctan2(east, north))
                off_centre = (bearing - sector.bearing + 180) % 360 - 180
                in_sector[:, index] = (np.abs(off_centre) <= sector.width / 2) | (over_ground == 0)
        return distance, in_sector

    @property
    def _numbers_rows(self) -> bool:
        """Whether looks are the library's own rows, and so are given by number."""
        return isinstance(self.instrument.model, Folds) and not self.held_out

    @property
    def _width(self) -> int:
        return 1 if self._numbers_rows else self.instrument.width

    def _simulate(
        self, model: Parametric | Custom | Confusion, shown: Integers, scale: Floats
    ) -> Floats:
        """The features of the classes `shown`."""
        if not isinstance(model, Parametric):
            features = model.draw(shown, self.streams)
            if isinstance(model, Confusion) and model.correlation:
                before = self._declaration
                features, self._declaration = model.persisting(
                    features, shown, self.streams, before
                )
            return features
        white = self.streams.of("noise").normal(shown.shape[-1], model.width)
        noise = correlated(white, model.correlation, self._noise)
        self._noise = noise[:, :, -1]
        return model.draw(
            shown, self.streams, scale, noise, model.traits(self.streams.lasting(), 1)
        )

    def _read(
        self, model: Folds, span: slice, labels: Integers, spoofed: Integers
    ) -> tuple[Floats, Integers]:
        """A table's features, NaN for no report; and the rows that are read without spoofing."""

        def drawn(classes: Integers) -> Integers:
            pool, first = model.pool(self.fold, self.held_out), self.script.labels[..., :1]
            return pool.draw(classes, first, self._instants[:, None, span], self.world)

        name = self.sensor.name
        rows = true_rows = drawn(labels) if self._rows is None else self._rows[:, None, span]
        if (spoofed >= 0).any():
            shown = np.where(spoofed < 0, labels, spoofed)
            rows = np.where((spoofed >= 0) & (rows >= 0), drawn(shown), rows)
        features: Floats
        if self._numbers_rows:
            shown, numbers = (
                np.concatenate(self.instrument.training_rows(self.fold)),
                np.zeros(len(model.known)),
            )
            numbers[shown] = np.arange(len(shown))
            features = numbers[rows][..., None]
        else:
            features = model.features(name, self.fold, rows)
        features[(rows < 0) | ~model.has_look[name][rows]] = np.nan
        return features, true_rows

    def _timetable(self) -> tuple[Integers, Integers, Integers | None]:
        """(runs, looks): the times, the same before phase and jitter, and the rows of a replay."""
        sensor, script, rows = self.sensor, self.script, None
        if script.recorded is not None and sensor.period is None:
            rows, instants = script.rows, script.recorded
        else:
            instants = periodic(to_ticks(sensor.period or 1), int(script.ends.max()))
            instants = np.broadcast_to(instants, (len(script.ends), len(instants)))
        times = instants + to_ticks(sensor.phase)
        if sensor.jitter:
            shares = self.streams.of("timing").shared().uniform(times.shape[1])[:, 0]
            times = np.sort(times + np.rint(shares * to_ticks(sensor.jitter)).astype(np.int64))
        times[times > script.ends[:, None]] = NEVER
        if script.rows is not None and rows is None and isinstance(self.instrument.model, Folds):
            rows = _newest_rows(script, self.instrument.model.has_look[sensor.name], times)
        return times, instants, rows


def beside(site: Floats, values: Floats) -> Floats:
    """Measurements, from where the sensor is and the two values that it gives."""
    return np.concatenate(np.broadcast_arrays(site, values), axis=-1)


def _newest_rows(script: Script, has_look: Flags, times: Integers) -> Integers:
    """The sensor's newest usable row at each look, or -1 if an earlier look has read it."""
    assert script.rows is not None and script.recorded is not None
    rows = np.empty_like(times)
    for run, usable in enumerate(has_look[script.rows]):
        passed = script.recorded[run, usable].searchsorted(times[run], "right")
        newest = np.append(-1, script.rows[run, usable])[passed]
        rows[run] = np.where(np.diff(passed, prepend=0) > 0, newest, -1)
    return rows
