"""Recorded runs: each episode of a table is replayed as one."""

from collections.abc import Sequence

import numpy as np

from fusion_sim.core.arrays import Flags, Integers, padded
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.scenario import Scenario, Table
from fusion_sim.scenes.scene import UNLABELLED, Examples
from fusion_sim.scenes.schedule import every_period
from fusion_sim.world.script import Script, periodic
from fusion_sim.world.streams import Streams
from fusion_sim.world.world import BLOCK_RUNS, SCENE_REPORTS, World


class Replay(World):
    """Evaluation runs number all the episodes. Training runs number those with a known class."""

    episodes: tuple[str, ...]

    def __init__(self, scenario: Scenario, table: Table | None) -> None:
        super().__init__(scenario, table)
        assert table is not None and table.times is not None and table.episodes is not None
        assert self.folds is not None and self.folds.groups is not None
        self.episodes = tuple(table.episode_names)
        self._labels, self._folds, self._groups = table.labels, self.folds.of_row, self.folds.groups
        self._episode_of = table.episodes
        self._ticks = np.rint(table.times * TICKS_PER_SECOND).astype(np.int64)
        self._shown = self._rows_by_episode(table, np.ones_like(self.folds.known))
        known = self.folds.known
        heard = self._rows_by_episode(table, known | (table.labels == UNLABELLED))
        self._taught = [rows for rows in heard if known[rows].any()]
        self._shown_spells = self._spells_by_episode(table, known_only=False)
        self._taught_spells = self._spells_by_episode(table, known_only=True)
        self.changes_class = any(map(self._changes, self._shown))
        self.reports_per_run = max(self._reports(self._end(r), len(r)) for r in self._shown)
        self._require_rows_of(set())

    def fold_of(self, run: int) -> int:
        if not 0 <= run < len(self.episodes):
            last = len(self.episodes) - 1
            raise InputError(f"there is no run {run}: the episodes are numbered 0 to {last}")
        return int(self._folds[self._shown[run][0]])

    def run_numbers(self, count: int | None) -> Integers:
        labelled = [(self._labels[rows] != UNLABELLED).any() for rows in self._shown]
        # Tables are often sorted by class, so the first episodes would be no fair sample.
        shuffled = np.random.default_rng(self.scenario.seed).permutation(np.flatnonzero(labelled))
        return np.sort(shuffled[:count])

    def training_episodes(self, fold: int) -> list[int]:
        """The training runs that a fold learns from."""
        assert self.folds is not None
        learned = self.folds.learned(fold)
        return [run for run, rows in enumerate(self._taught) if learned[rows[0]]]

    def blocks(self, runs: Sequence[int]) -> list[Sequence[int]]:
        return self._of_like_length(runs, self._shown)

    def longest_times(self) -> Integers:
        return self._due(max(self._shown, key=self._end))

    def examples(self, fold: int, *, oracle: bool = False) -> Examples:
        runs = np.array(self.training_episodes(fold), np.int64)
        if not len(runs):
            raise InputError("no episode of a known class is left to learn from; use more episodes")
        episodes = [self._taught[run] for run in runs]
        groups = self._groups[[rows[0] for rows in episodes]]
        field = self._batches(
            self._of_like_length(runs.tolist(), self._taught), "fit", fold, oracle
        )
        return Examples(
            self.classes,
            self._libraries(fold),
            field,
            field if np.ptp(groups) else [],  # one group cannot say how another will behave
            stretches=1,
            meets_strangers=bool(self.scenario.unknown_classes),
        )

    def _script(self, streams: Streams, fold: int, evaluation: bool) -> Script:
        episodes = [(self._shown if evaluation else self._taught)[run] for run in streams.runs]
        if not evaluation and any(self._folds[rows[0]] == fold for rows in episodes):
            raise ValueError(f"not all of the runs are training episodes of fold {fold}")
        by_episode = self._shown_spells if evaluation else self._taught_spells
        spells = [by_episode[self._episode_of[rows[0]]] for rows in episodes]
        starts = padded([ticks for ticks, _ in spells], NEVER)[:, None]
        starts[..., 0] = 0
        labels = padded([labels for _, labels in spells], UNLABELLED)[:, None]
        rows = padded(episodes, -1)
        return Script(
            self._courses(streams),
            np.array([self._end(each) for each in episodes]),
            padded([self._due(each) for each in episodes], NEVER),
            starts,
            labels,
            situations=np.zeros_like(labels),
            groups=np.full_like(labels, -1),
            rows=rows,
            recorded=np.where(rows < 0, NEVER, self._ticks[rows]),
        )

    def _rows_by_episode(self, table: Table, kept: Flags) -> list[Integers]:
        assert table.episodes is not None
        order = np.lexsort((self._ticks, table.episodes))
        order = order[kept[order]]
        episodes = np.split(order, np.flatnonzero(np.diff(table.episodes[order])) + 1)
        # An episode keeps its first row in any case, which says whose fold it is in.
        return [r[: max(self._ticks[r].searchsorted(self._end(r), "right"), 1)] for r in episodes]

    def _spells_by_episode(
        self, table: Table, *, known_only: bool
    ) -> dict[int, tuple[Integers, Integers]]:
        """The tick at which each label begins, which may be long before its first look."""
        assert table.spells is not None
        episodes, times, labels = table.spells
        ticks = np.rint(times * TICKS_PER_SECOND).astype(np.int64)
        known = labels < len(self.classes)  # or unlabelled
        kept = np.flatnonzero(known if known_only else np.ones_like(known))
        spells = {}
        for own in np.split(kept, np.flatnonzero(np.diff(episodes[kept])) + 1):
            firsts = own[np.diff(labels[own], prepend=UNLABELLED - 1) != 0]
            spells[int(episodes[own[0]])] = ticks[firsts], labels[firsts]
        return spells

    def _of_like_length(self, runs: Sequence[int], episodes: list[Integers]) -> list[Sequence[int]]:
        """Blocks, in which every run is padded to the longest."""

        def cost(run: int) -> int:
            rows = episodes[run]
            return self._work(self._end(rows), len(self._due(rows)), len(rows))

        blocks: list[list[int]] = [[]]
        for work, run in sorted((cost(run), run) for run in runs):
            if len(blocks[-1]) >= max(min(SCENE_REPORTS // work, BLOCK_RUNS), 1):
                blocks.append([])
            blocks[-1].append(run)
        return [sorted(block) for block in blocks]

    def _changes(self, rows: Integers) -> bool:
        return len(np.setdiff1d(self._labels[rows], UNLABELLED)) > 1

    def _end(self, rows: Integers) -> int:
        duration = self.scenario.duration
        return int(self._ticks[rows[-1]]) if duration is None else to_ticks(duration)

    def _due(self, rows: Integers) -> Integers:
        if self.scenario.fusion.period is None:
            return np.unique(self._ticks[rows])
        period, end = to_ticks(self.scenario.fusion.period), self._end(rows)
        if self.scenario.duration is None:  # go on until the last row has had its estimate
            return every_period(np.append(0, self._ticks[rows]), period)
        return periodic(period, end)
