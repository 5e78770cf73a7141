"""What simulations and replays have in common: they hand out libraries and batches of runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import NEVER, to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.recordings import Layout
from fusion_sim.scenario import RANDOM, RecordedSensor, Scenario, Table, Target
from fusion_sim.scenes.scene import Batch, Examples, Library, Scene
from fusion_sim.world.channel import Channel
from fusion_sim.world.clutter import Clutter
from fusion_sim.world.course import Course
from fusion_sim.world.folds import Folds
from fusion_sim.world.instrument import Instrument
from fusion_sim.world.oracle import obstacle
from fusion_sim.world.runs import Runs
from fusion_sim.world.script import Script
from fusion_sim.world.sensing import Sensing
from fusion_sim.world.streams import Streams

if TYPE_CHECKING:
    from fusion_sim.world.conditions import Variant

Purpose = Literal["fit", "calibration", "evaluation"]

SCENE_REPORTS = 12_000  # computed at once: enough to hide Python, and few enough for the cache
STEPPED_REPORTS = 300_000  # drawn at once in the wide blocks of a closed loop
BLOCK_RUNS = 500


class World(ABC):
    """Targets, sensors and links. It holds its table and extensions, so it can be sent anywhere."""

    episodes: tuple[str, ...] | None = None  # the names of the runs, if they have any
    changes_class: bool  # whether a target can change class during a run
    reports_per_run: int  # the most that can be fused in one
    condition = ""  # if it trains for one: then training sees its faults, on field runs of its own

    def __init__(self, scenario: Scenario, table: Table | None = None) -> None:
        self.scenario, self.table = scenario, table
        self.classes = tuple(scenario.classes)
        self.targets = scenario.population
        self.folds = None if table is None else Folds(scenario, table)
        self.n_folds = 1 if self.folds is None else self.folds.count
        self._instruments = {
            sensor.name: Instrument(sensor, scenario, self.folds)
            for sensor in sorted(scenario.sensors, key=lambda sensor: sensor.name)
        }
        self.sensors = tuple(self._instruments)

    @abstractmethod
    def fold_of(self, run: int) -> int:
        """The fold whose held-out rows an evaluation run shows."""

    @abstractmethod
    def run_numbers(self, count: int | None) -> Integers:
        """The runs of a comparison that asks for so many."""

    @abstractmethod
    def blocks(self, runs: Sequence[int]) -> list[Sequence[int]]:
        """Runs in batches that depend on the scenario alone, and so does every rounding."""

    @abstractmethod
    def longest_times(self) -> Integers:
        """When the estimates of the longest run are due."""

    @abstractmethod
    def examples(self, fold: int, *, oracle: bool = False) -> Examples:
        """What a recogniser learns from while a fold is held out; with -1, none is.

        Only the `oracle`, which knows the true model, is shown faults.
        """

    @abstractmethod
    def _script(self, streams: Streams, fold: int, evaluation: bool) -> Script:
        """What is true in the runs of these streams."""

    @cached_property
    def variants(self) -> dict[str, "Variant"]:
        """This world in each of the scenario's other conditions."""
        from fusion_sim.world.conditions import variants_of  # it builds worlds itself

        return variants_of(self)

    @property
    def oracle_obstacle(self) -> str | None:
        """Why exact Bayes is not available, or None if it is."""
        for name, each in self._instruments.items():
            if reason := obstacle(each, self.targets):
                return f"sensor {name!r} {reason}"
            if each.sensor.measures:
                return f"sensor {name!r} does not say which target a report is of"
        for name, variant in self.variants.items():
            if reason := variant.world.oracle_obstacle:
                return f"{reason} in the condition {name!r}"
        return "targets change class" if self.changes_class else None

    def share_rows(self, sensors: Sequence[str]) -> bool:
        """Whether some row of the table has a look of all of these sensors."""
        assert self.folds is not None
        return bool(np.all([self.folds.has_look[name] for name in sensors], axis=0).any())

    def library(self, sensor: str, fold: int = 0) -> Library:
        """The labelled samples that a sensor's node learns from."""
        return self._instruments[sensor].library(fold)

    def layout(self, fold: int) -> Layout | None:
        """How a recogniser that is trained on a fold reads new recordings, if there is a table."""
        if self.folds is None or (layout := self.folds.table.layout) is None:
            return None
        feeds = []
        for feed in layout.sensors:
            table, update = self.folds.table, dict[str, object](fills=False)
            # Only where the table has such cells has the risk been calibrated with them.
            if feed.fills and np.isnan(table.features[feed.name][table.has_look(feed.name)]).any():
                # New recordings come from the field, so they have the bias.
                medians = self.folds.medians(feed.name, fold) + self._instruments[feed.name].bias
                update = {"medians": tuple(medians.tolist())}
            feeds.append(feed.model_copy(update=update))
        return layout.model_copy(update={"sensors": tuple(feeds)})

    def width(self, sensor: str) -> int:
        """How many features a sensor's looks have."""
        return int(self._instruments[sensor].width)

    def positions(self, target: str, ticks: ArrayLike, run: int = 0) -> Floats | None:
        """A target's x and y at each tick of a run, (ticks, 2), or None if it has no position."""
        (named,) = (each for each in self.targets if each.name == target)
        course = self._course(named, self._streams([run], "evaluation"))
        places = course.positions(np.reshape(ticks, (1, -1)))
        return None if places is None else places.reshape(*np.shape(ticks), 2)

    def courses(self, runs: Sequence[int]) -> tuple[Course, ...]:
        """When and where each target is in some evaluation runs."""
        return self._courses(self._streams(runs, "evaluation"))

    def observe(
        self, runs: Sequence[int], purpose: Purpose, fold: int = 0, *, oracle: bool = False
    ) -> Scene:
        """Whole runs as one scene. See `start`."""
        return self.start(runs, purpose, fold, oracle=oracle).advance(NEVER)

    def start(
        self, runs: Sequence[int], purpose: Purpose, fold: int = 0, *, oracle: bool = False
    ) -> Runs:
        """Begin to simulate or replay `runs`. A run comes out the same in whichever batch it is.

        Runs to fit and calibrate on show every class in turn, training rows and no faults. With
        `oracle`, reports have exact log-likelihoods, and faults whatever the purpose.
        """
        runs, evaluation = tuple(map(int, runs)), purpose == "evaluation"
        if evaluation and any(self.fold_of(run) != fold for run in runs):
            raise ValueError(f"not all of the runs are held out in fold {fold}")
        if oracle and self.oracle_obstacle:
            raise InputError(f"exact Bayes is not available: {self.oracle_obstacle}")
        streams = self._streams(runs, purpose)
        script = self._script(streams, fold, evaluation)
        span = steps = script.due.shape[1]
        is_stepped = any(sensor.capacity for sensor in self.scenario.sensors)
        if len(runs) == 1 or (is_stepped and script.rows is None):
            rows = None if script.rows is None else script.rows.size
            work = len(runs) * self._work(int(script.ends[0]), steps, rows)
            span = max(steps * (SCENE_REPORTS if len(runs) == 1 else STEPPED_REPORTS) // work, 1)
        streams = replace(streams, opened={} if span < steps else None)
        in_spans = span < steps or is_stepped
        feeds, clutter = {}, {}
        for name, each in self._instruments.items():
            faulty = evaluation or oracle or bool(self.condition)
            sensing = Sensing(each, script, streams, fold, held_out=evaluation, faulty=faulty)
            feeds[name] = Channel(sensing, in_spans=in_spans, oracle=oracle)
            if each.sensor.clutter:
                clutter[name] = Channel(Clutter(sensing), in_spans=in_spans, oracle=False)
        return Runs(script, feeds, streams, span, clutter)

    def _streams(self, runs: Sequence[int], purpose: Purpose) -> Streams:
        names = tuple(target.name for target in self.targets)
        own = (self.condition,) if self.condition and purpose == "fit" else ()
        return Streams((self.scenario.seed, purpose, *own), tuple(map(int, runs)), names)

    def _courses(self, streams: Streams) -> tuple[Course, ...]:
        return tuple(self._course(target, streams) for target in self.targets)

    def _course(self, target: Target, streams: Streams) -> Course:
        """When and where a target is, if its classes are those that the scenario declares."""
        return Course.drawn(target, streams)

    def _batches(
        self, blocks: Sequence[Sequence[int]], purpose: Purpose, fold: int, oracle: bool
    ) -> list[Batch]:
        return [Batch(partial(self.start, each, purpose, fold, oracle=oracle)) for each in blocks]

    def _libraries(self, fold: int) -> dict[str, Library]:
        return {sensor: self.library(sensor, fold) for sensor in self.sensors}

    def _reports(self, end: int, rows: int | None) -> int:
        """The most reports in a run that lasts until `end`, and replays so many rows."""
        looks = (
            rows if rows and sensor.period is None else end // to_ticks(sensor.period or 1)
            for sensor in self.scenario.sensors
        )
        return sum(looks) * len(self.targets)

    def _work(self, end: int, steps: int, rows: int | None) -> int:
        """The cost of a run with so many estimates, in reports."""
        estimates = steps * len(self.targets) * max(len(self.sensors), 2) // 4
        clutter = sum(s.clutter * (end // to_ticks(s.period or 1)) for s in self.scenario.sensors)
        return max(self._reports(end, rows) + round(clutter), estimates, 1)

    def _require_rows_of(self, names: set[str | None]) -> None:
        """Refuse folds that lack a row of these classes, or of one that a sensor is spoofed as."""
        sensors = [each for each in self.scenario.sensors if isinstance(each, RecordedSensor)]
        names = names | {f.shown for sensor in sensors for f in sensor.faults}
        if any(fault.shown == RANDOM for sensor in sensors for fault in sensor.faults):
            names |= set(self.classes)
        if self.folds is not None:
            self.folds.require_held_out([i for i, n in enumerate(self.folds.names) if n in names])
