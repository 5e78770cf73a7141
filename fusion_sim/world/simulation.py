"""Invented runs, whose sensors have feature models or draw the rows of a table."""

import math
from collections.abc import Sequence

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import NEVER, to_ticks
from fusion_sim.scenario import RANDOM, Change, Scenario, Table, Target
from fusion_sim.scenario.target import bounds
from fusion_sim.scenes.scene import Examples
from fusion_sim.world.course import Course, Dice, Speeds, stay
from fusion_sim.world.script import Script, periodic
from fusion_sim.world.streams import Streams, generator
from fusion_sim.world.world import BLOCK_RUNS, SCENE_REPORTS, World

RUNS = 1000  # of a comparison, by default
QUICK_REPORTS = 300_000  # a few seconds of work
PATIENT_REPORTS = 3_000_000  # about a minute
TRACKED_REPORTS = 200_000  # in a block that goes through a tracker
STEPPED_TRACKS = 3000  # in a block that advances one estimate at a time


class Simulation(World):
    def __init__(self, scenario: Scenario, table: Table | None = None) -> None:
        super().__init__(scenario, table)
        self._end = to_ticks(scenario.duration or 0)
        self._period = to_ticks(scenario.fusion.period or 1)
        self.reports_per_run = self._reports(self._end, None)
        self._cost = self._work(self._end, self._end // self._period, None)
        self.changes_class = any(target.changes for target in self.targets)
        self._stays = [self._longest_stay(target) for target in self.targets]
        self._changes = [  # all that training is told of them is how many there are to see
            sum(_may_come(change, *span) for change in target.changes)
            for target, span in zip(self.targets, self._stays, strict=True)
        ]
        # Targets of one kind differ in nothing that training sees, and are calibrated together.
        routes = (t.model_dump_json(exclude={"name", "label", "changes"}) for t in self.targets)
        kinds = list(zip(routes, self._changes, strict=True))
        self._kinds = np.array([kinds.index(kind) for kind in kinds])
        self._require_rows_of({*self.classes, *(n for t in self.targets for n in _classes_of(t))})

    def fold_of(self, run: int) -> int:
        return run % self.n_folds

    def run_numbers(self, count: int | None) -> Integers:
        return np.arange(count or RUNS)

    def blocks(self, runs: Sequence[int]) -> list[Sequence[int]]:
        # Each sensor has arrays of its own, which hide Python only if they stay as long. Their
        # memory grows with the classes, so with many of those the block stops growing sooner.
        most_sensors = max(360 // len(self.classes), 30)
        reports = SCENE_REPORTS * min(max(len(self.sensors), 3), most_sensors) // 3
        size = min(reports // self._cost, BLOCK_RUNS) or 1
        if any(sensor.capacity for sensor in self.scenario.sensors):
            size = max(min(STEPPED_TRACKS // len(self.targets), 200 * size), size)
        elif self.scenario.has_tracks:  # the tracker takes one scan at a time
            size = min(TRACKED_REPORTS // self._cost, BLOCK_RUNS) or 1
        return [runs[start : start + size] for start in range(0, len(runs), size)]

    def longest_times(self) -> Integers:
        return periodic(self._period, self._end)

    def examples(self, fold: int, *, oracle: bool = False) -> Examples:
        return Examples(
            self.classes,
            self._libraries(fold),
            self._batches(self.blocks(range(self._field_runs())), "fit", fold, oracle),
            self._batches(
                self.blocks(range(self._calibration_runs())), "calibration", fold, oracle
            ),
            stretches=1 + max(self._changes),
            meets_strangers=bool(self.scenario.unknown_classes),
        )

    @property
    def _patient_runs(self) -> float:
        """A report's time and memory grow with the classes, which shows from about 50."""
        return PATIENT_REPORTS / self._cost / max(len(self.classes) / 50, 1)

    def _field_runs(self) -> int:
        one_of_each = len(self.classes) / len(self.targets)
        count = max(
            min(4000, QUICK_REPORTS / 5 / self._cost),
            min(20 * one_of_each, self._patient_runs / 4),
            2 * one_of_each,
            (self.scenario.fusion.field_looks or 0) * len(self.sensors) / self.reports_per_run,
        )
        return math.ceil(count)

    def _calibration_runs(self) -> int:
        """Plenty if they are cheap, and always enough for the risk of every class and target."""
        fusion, classes, changes = self.scenario.fusion, len(self.classes), max(self._changes)
        stretches = 1 + changes
        fewest_alike = int(np.bincount(self._kinds)[self._kinds].min())
        needed = math.ceil(stretches / fusion.risk / fewest_alike) * classes
        origins = (classes - 1) / changes if changes else 0
        count = max(
            min(5000, QUICK_REPORTS / self._cost),
            min(max(12 / stretches, 2 * origins) * needed, self._patient_runs),
            needed,
            stretches / fusion.false_alarm / len(self.targets),
        )
        return fusion.calibration_runs or math.ceil(count)

    def _script(self, streams: Streams, fold: int, evaluation: bool) -> Script:
        if evaluation:
            starts, labels = self._as_declared(self.targets, streams)
        else:
            starts, labels = self._in_turn(streams)
        courses = tuple(
            Course.drawn(target, streams, self._pace(target, starts[:, index], labels[:, index]))
            for index, target in enumerate(self.targets)
        )
        before = np.concatenate([np.full_like(labels[..., :1], -1), labels[..., :-1]], axis=-1)
        situations = (before + 1) * len(self.targets) + self._kinds[:, None]
        if self.scenario.has_tracks:  # the two kinds of cycle in `_shuffled_turn`
            cycles = np.array(streams.runs) // len(self.classes)
            situations = 2 * situations + cycles[:, None, None] % 2
        groups = np.full(labels.shape, -1)
        if self.folds is not None and (pool := self.folds.pool(fold, evaluation)).grouped:
            groups = pool.keys[pool.cells(labels, labels[..., :1], streams)]
        due = np.broadcast_to(self.longest_times(), (len(labels), self._end // self._period))
        ends = np.full(len(labels), self._end)
        return Script(courses, ends, due, starts, labels, situations, groups)

    def _course(self, target: Target, streams: Streams) -> Course:
        if target.speeds_by_class is None:
            return super()._course(target, streams)
        starts, labels = self._as_declared([target], streams.only(target.name))
        return Course.drawn(target, streams, self._pace(target, starts[:, 0], labels[:, 0]))

    def _pace(self, target: Target, starts: Integers, labels: Integers) -> Speeds | None:
        """The speeds that go with a target's spells, (runs, spells), if they depend on class."""
        if (speeds := target.speeds_by_class) is None:
            return None
        least = self.scenario.by_class({name: bounds(v)[0] for name, v in speeds.items()}, np.nan)
        most = self.scenario.by_class({name: bounds(v)[1] for name, v in speeds.items()}, np.nan)
        return Speeds(starts, np.array(least)[labels], np.array(most)[labels])

    def _as_declared(
        self, targets: Sequence[Target], streams: Streams
    ) -> tuple[Integers, Integers]:
        """When each spell starts, and its class."""
        spells = 1 + max(len(target.changes) for target in targets)
        uniform = streams.of("class").uniform(spells)
        starts, labels = np.full(uniform.shape, NEVER), np.zeros(uniform.shape, np.int64)
        starts[..., 0] = 0
        for index, target in enumerate(targets):
            dice, label = Dice.of(target, streams), np.full(len(labels), -1)
            for spell, change in enumerate(target.changes, start=1):
                starts[:, index, spell] = dice.ticks(change.time, "change", spell)
            for spell, name in enumerate(_classes_of(target)):
                label = self._drawn_class(name, label, uniform[:, index, spell])
                labels[:, index, spell:] = label[:, None]
        return starts, labels

    def _drawn_class(self, name: str, present: Integers, uniform: Floats) -> Integers:
        """One of the classes that a name stands for, by their priors; a new one if there is any.

        With `traffic` all come equally often, so that the rare ones can be judged too.
        """
        scenario = self.scenario
        names = [*self.classes, *scenario.unknown_classes]
        members = self.classes if name == RANDOM else scenario.classes_of(name)
        priors = {} if scenario.traffic else scenario.priors
        weights = np.isin(names, members) * scenario.by_class(priors, 1)
        others = (np.arange(len(names)) != present[:, None]) | (len(members) == 1)
        edges = (weights * others).cumsum(axis=1)
        return np.asarray((uniform[:, None] * edges[:, -1:] >= edges).sum(axis=1))

    def _longest_stay(self, target: Target) -> tuple[int, int]:
        leaves = self._end if target.leaves is None else to_ticks(bounds(target.leaves)[1])
        return to_ticks(bounds(target.appears)[0]), min(leaves, self._end)

    def _in_turn(self, streams: Streams) -> tuple[Integers, Integers]:
        """The same for training: every class and change of class in turn, at random times."""
        classes, most = len(self.classes), max(self._changes)
        happens = np.arange(most) < np.array(self._changes)[:, None]
        starts = np.zeros((len(streams.runs), len(self.targets), 1 + most), np.int64)
        if most:
            stays = [stay(target, Dice.of(target, streams)) for target in self.targets]
            first, last = np.minimum(stays, self._end).transpose(1, 2, 0)[..., None]
            times = first + np.ceil(streams.of("change").uniform(most) * (last - first))
            starts[..., 1:] = np.sort(np.where(happens, times.astype(np.int64), NEVER))
        # The targets of one kind are numbered through all runs, and take the classes in that order.
        by_kind = np.argsort(np.argsort(self._kinds, kind="stable"))
        alike = np.bincount(self._kinds)[self._kinds]
        turn = (np.array(streams.runs)[:, None] * alike + by_kind)[..., None]
        if self.scenario.has_tracks:
            turn = np.array([self._shuffled_turn(run) for run in streams.runs])[..., None]
        # A change moves on by 1 to `classes - 1` classes, and by one more in the next round.
        leaps = happens * (1 + (turn // classes + np.arange(most)) % (classes - 1))
        return starts, np.concatenate([turn, leaps], axis=-1).cumsum(axis=-1) % classes

    def _shuffled_turn(self, run: int) -> Integers:
        """(targets,) turns in which any class meets any other, as targets may be confused.

        A swap does most harm between different classes, but is likeliest between like ones. So in
        every other cycle a run repeats as few classes as it can, and in the rest they are random.
        """
        classes = len(self.classes)
        cycle, place = divmod(run, classes)
        rng = generator(self.scenario.seed, "turns", cycle)
        if cycle % 2:
            own = [rng.permutation(classes)[place] for _ in self.targets]
            return np.asarray(cycle * classes + np.array(own))
        order = (place + rng.permutation(len(self.targets))) % classes
        return np.asarray(cycle * classes + rng.permutation(classes)[order])


def _classes_of(target: Target) -> list[str]:
    return [target.label, *(change.label for change in target.changes)]


def _may_come(change: Change, first: int, last: int) -> bool:
    earliest, latest = map(to_ticks, bounds(change.time))
    return first < latest and earliest <= last
