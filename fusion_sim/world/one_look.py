"""Classification: each row of a table is one run of one look."""

import math
from collections.abc import Sequence
from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.scenario import Scenario, Table
from fusion_sim.scenes.scene import Examples
from fusion_sim.world.corruption import Corrupted, corrupted
from fusion_sim.world.folds import Folds
from fusion_sim.world.runs import Runs
from fusion_sim.world.script import Script
from fusion_sim.world.streams import Streams
from fusion_sim.world.world import BLOCK_RUNS, Purpose, World

LOOK = TICKS_PER_SECOND  # when every sensor looks, and the centre estimates
CORRUPTIONS = ("wrong_class", "noisy", "faulty")  # the ways in which a test row may be spoilt


class OneLook(World):
    """Evaluation runs number the tested rows, repeat after repeat, and so do folds.

    A training run has the number of its row in the table.
    """

    changes_class = False
    folds: Folds

    def __init__(self, scenario: Scenario, table: Table | None) -> None:
        super().__init__(scenario, table)
        self.repeats = len(self.folds.dealings)
        self.n_folds = self.folds.count * self.repeats
        self.reports_per_run = len(self.sensors)
        self._latest: tuple[int, Corrupted] | None = None  # one repeat's, to spare memory
        self._require_rows_of(set())

    def repeats_and_rows(self, runs: ArrayLike) -> tuple[Integers, Integers]:
        """For evaluation runs: the repeat that each is in, and the table's row that it shows."""
        repeats, places = np.divmod(np.asarray(runs), len(self.folds.tested))
        return repeats, self.folds.tested[places]

    def fold_of(self, run: int) -> int:
        if not 0 <= run < (count := len(self.folds.tested) * self.repeats):
            raise InputError(f"there is no run {run}: the rows are numbered 0 to {count - 1}")
        repeat, row = self.repeats_and_rows(run)
        return int(repeat * self.folds.count + self.folds.dealings[repeat, row])

    def run_numbers(self, count: int | None) -> Integers:
        """Fewer runs than there are show the same sample of the rows in every repeat."""
        rows = len(self.folds.tested)
        wanted = rows if count is None else math.ceil(count / self.repeats)
        chosen = np.sort(np.random.default_rng(self.scenario.seed).permutation(rows)[:wanted])
        return (np.arange(self.repeats)[:, None] * rows + chosen).ravel()

    def blocks(self, runs: Sequence[int]) -> list[Sequence[int]]:
        return [runs[start : start + BLOCK_RUNS] for start in range(0, len(runs), BLOCK_RUNS)]

    def longest_times(self) -> Integers:
        return np.array([LOOK])

    def examples(self, fold: int, *, oracle: bool = False) -> Examples:
        """Each training row is shown once, and is judged by nodes that lack it."""
        rows = np.flatnonzero(self.folds.known & self.folds.learned(fold))
        field = self._batches(self.blocks(rows.tolist()), "fit", fold, oracle)
        return Examples(
            self.classes,
            self._libraries(fold),
            field,
            field,
            stretches=1,
            meets_strangers=bool(self.scenario.unknown_classes),
        )

    def start(
        self, runs: Sequence[int], purpose: Purpose, fold: int = 0, *, oracle: bool = False
    ) -> Runs:
        shown = self._as_tested(fold // self.folds.count) if purpose == "evaluation" else self
        return World.start(shown, runs, purpose, fold, oracle=oracle)

    def corruptions(self, runs: Sequence[int]) -> dict[str, Flags]:
        """For each of `CORRUPTIONS`, which of these runs of one fold have it."""
        fold, rows = self.fold_of(runs[0]), self.repeats_and_rows(runs)[1]
        spoilt, faulty = self._corrupted(fold // self.folds.count), np.zeros(len(runs), bool)
        if any(sensor.faults for sensor in self.scenario.sensors):
            tested = self._as_tested(fold // self.folds.count).folds
            for name, heard in self.observe(runs, "evaluation", fold).observations.reports.items():
                sound = (
                    tested.features(name, fold, rows[heard.track]) + self._instruments[name].bias
                )
                faulty[heard.track] |= (heard.features != sound).any(axis=1)
        flags = spoilt.wrong_class[rows], spoilt.noisy[rows], faulty
        return dict(zip(CORRUPTIONS, flags, strict=True))

    def _corrupted(self, repeat: int) -> Corrupted:
        latest = self._latest
        if latest is None or latest[0] != repeat:
            latest = self._latest = repeat, corrupted(self.scenario, self.folds, repeat)
        return latest[1]

    def _as_tested(self, repeat: int) -> "OneLook":
        """This world with sensors that read the corrupted rows."""
        world, folds = copy(self), copy(self.folds)
        world.folds, folds.shown = folds, self._corrupted(repeat).features
        world._instruments = {name: copy(each) for name, each in self._instruments.items()}
        for instrument in world._instruments.values():
            instrument.model = folds
        return world

    def _script(self, streams: Streams, fold: int, evaluation: bool) -> Script:
        runs = np.array(streams.runs)[:, None]
        rows = self.repeats_and_rows(runs)[1] if evaluation else runs
        labels, looks = self.folds.table.labels[rows][..., None], np.full(rows.shape, LOOK)
        groups = self.folds.groups
        return Script(
            self._courses(streams),
            ends=looks[:, 0],
            due=looks,
            starts=np.zeros_like(labels),
            labels=labels,
            situations=np.zeros_like(labels),
            groups=np.full_like(labels, -1) if groups is None else groups[rows][..., None],
            rows=rows,
            recorded=looks,
        )
