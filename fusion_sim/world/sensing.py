"""A sensor at work: its library, when it looks, what it can see and what it measures."""

import numpy as np

from fusion_sim.clock import to_ticks
from fusion_sim.errors import InputError
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import CustomFeatures, Sensor
from fusion_sim.world import geometry
from fusion_sim.world.faults import Faults
from fusion_sim.world.features import Custom, Parametric, for_class
from fusion_sim.world.folds import Folds
from fusion_sim.world.looks import Looks
from fusion_sim.world.scene import Flags, Floats, Integers, Library
from fusion_sim.world.story import Story
from fusion_sim.world.streams import Streams
from fusion_sim.world.timing import NEVER, periodic


class Instrument:
    """One sensor of a scenario, fed by a feature model or by the folds of a table."""

    def __init__(self, sensor: Sensor, scenario: Scenario, folds: Folds | None) -> None:
        self.sensor, self.seed = sensor, scenario.seed
        self.classes = tuple(scenario.classes)
        names = (*scenario.classes, *scenario.unknown_classes)
        self.faults = Faults(sensor, names)
        self.source: Parametric | Custom | Folds
        if sensor.features is None:
            assert folds is not None
            self.source, self.width = folds, folds.table.features[sensor.name].shape[1]
        else:
            if isinstance(sensor.features, CustomFeatures):
                self.source = Custom(sensor, sensor.features, names)
            else:
                self.source = Parametric(sensor, sensor.features, names)
            self.width = self.source.width
        self._check_widths()

    def library(self, fold: int) -> Library:
        """What the sensor's node learns from."""
        if isinstance(self.source, Folds):
            return self.source.library(self.sensor.name, fold)
        sizes = [self._library_size(name) for name in self.classes]
        samples = []
        for label, (name, size) in enumerate(zip(self.classes, sizes, strict=True)):
            streams = Streams((self.seed, "library", self.sensor.name), (0,), (name,))
            labels = np.full((1, 1, size), label)
            if isinstance(self.source, Custom):
                samples.append(self.source.draw(labels, streams)[0, 0])
            else:
                samples.append(self.source.draw(labels, streams, np.ones(labels.shape), 0)[0, 0])
        return Library(np.concatenate(samples), np.repeat(np.arange(len(sizes)), sizes), None)

    def look(
        self, story: Story, world: Streams, fold: int, *, held_out: bool, faulty: bool
    ) -> Looks:
        """Every look of a batch of runs. `world` holds the streams that all sensors share."""
        sensor, streams = self.sensor, world.of("sensor", self.sensor.name)
        times, instants, recorded = self._schedule(story, streams)
        count = times.shape[1]
        present = story.present_at(times)
        within = np.where(times < NEVER, times, 0)
        views = [geometry.view(sensor, target, within) for target in story.targets]
        visible, scale = (np.stack(part, axis=1) for part in zip(*views, strict=True))
        seen = present & visible
        if sensor.detection < 1:
            seen &= streams.of("detection").uniform(count) < sensor.detection

        spoofed = self.faults.spoofed(times, streams) if faulty else np.full(times.shape, -1)
        shown = np.where(spoofed[:, None] < 0, story.labels_at(times), spoofed[:, None])
        rows = None
        if isinstance(self.source, Parametric):
            features = self.source.draw(shown, streams, scale, sensor.correlation)
        elif isinstance(self.source, Custom):
            features = self.source.draw(shown, streams)
        else:
            drawn = np.ones_like(seen) if recorded is None else spoofed[:, None] >= 0
            rows = np.zeros_like(shown) if recorded is None else recorded[:, None].copy()
            seen &= rows >= 0
            if drawn.any():
                uniform = world.of("row").uniform_at(instants)
                if held_out:
                    rows[drawn] = self.source.draw_held_out(shown[drawn], uniform[drawn], fold)
                else:
                    rows = self.source.draw_training(shown, uniform, fold, world.of("resample"))
            features = self.source.table.features[sensor.name][rows]
            seen &= self.source.complete[sensor.name][rows]

        offset: Floats = np.zeros((*times.shape, self.width)) + sensor.bias
        features += sensor.bias
        source = np.tile(np.arange(count), (*seen.shape[:2], 1))
        added = np.zeros_like(offset)
        looks = Looks(times, seen, features, rows, scale, spoofed, offset, added, source)
        if faulty:
            self.faults.apply(looks, present, streams)
        return looks

    def _schedule(
        self, story: Story, streams: Streams
    ) -> tuple[Integers, Integers, Integers | None]:
        """The looks' times, their instants before phase and jitter, and the rows of a replay."""
        sensor, rows = self.sensor, None
        if story.recorded is not None and sensor.period is None:
            rows, instants = story.rows, story.recorded
        else:
            instants = periodic(to_ticks(sensor.period or 1), int(story.ends.max()))
            instants = np.tile(instants, (len(story.ends), 1))
        times = instants + to_ticks(sensor.phase)
        if sensor.jitter:
            shares = streams.of("timing").shared().uniform(times.shape[1])[:, 0]
            times = np.sort(times + np.rint(shares * to_ticks(sensor.jitter)).astype(np.int64))
        times[times > story.ends[:, None]] = NEVER
        if story.rows is not None and rows is None and isinstance(self.source, Folds):
            rows = _newest_rows(story, self.source.complete[sensor.name], times)
        return times, instants[:, None], rows

    def _library_size(self, name: str) -> int:
        """A class's samples. A number given for a group is shared among its classes."""
        library = self.sensor.library
        size: int = for_class(library, name, self.sensor)
        if isinstance(library, int) or name in library:
            return size
        group = next(members for members in (self.sensor.groups or {}).values() if name in members)
        members = [member for member in self.classes if member in group]
        return len(range(members.index(name), size, len(members)))

    def _check_widths(self) -> None:
        """How many features an extension gives is known only once it has been loaded."""
        settings: list[tuple[str, object]] = [("bias", self.sensor.bias)]
        for index, fault in enumerate(self.sensor.faults):
            for key in ("rate", "std", "value"):
                settings.append((f"faults[{index}].{key}", getattr(fault, key)))
        for key, value in settings:
            if isinstance(value, list) and len(value) != self.width:
                raise InputError(
                    f"sensor {self.sensor.name!r}: {key} has {len(value)} numbers; expected a "
                    f"single number, or one for each of its {self.width} features"
                )


def _newest_rows(story: Story, complete: Flags, times: Integers) -> Integers:
    """The sensor's newest complete row at each look, or -1 if an earlier look has read it."""
    assert story.rows is not None and story.recorded is not None
    rows = np.empty_like(times)
    for run, usable in enumerate(complete[story.rows]):
        passed = story.recorded[run, usable].searchsorted(times[run], "right")
        newest = np.append(-1, story.rows[run, usable])[passed]
        rows[run] = np.where(np.diff(passed, prepend=0) > 0, newest, -1)
    return rows
