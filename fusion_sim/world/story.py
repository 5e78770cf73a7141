"""The story of a batch of runs: how long each lasts, and which class each target is when."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.scenario.schema import RANDOM, Scenario, Target
from fusion_sim.world import geometry
from fusion_sim.world.folds import Folds
from fusion_sim.world.scene import Flags, Integers
from fusion_sim.world.streams import Streams
from fusion_sim.world.timing import NEVER, periodic


@dataclass(frozen=True)
class Story:
    """What is true in a batch of runs before any sensor looks. Padding is at the tick NEVER."""

    targets: tuple[Target, ...]  # in order of name
    ends: Integers  # (runs,) the last tick at which a sensor may look
    due: Integers  # (runs, steps) when estimates are due, padded
    starts: Integers  # (runs, targets, spells) when each spell of one class starts, from 0, padded
    labels: Integers  # (runs, targets, spells)
    # In a replay, (runs, rows) and padded: each run's rows of the table, and their ticks.
    rows: Integers | None = None
    recorded: Integers | None = None

    def labels_at(self, ticks: Integers) -> Integers:
        """Each target's class at its run's ticks: (runs, n) gives (runs, targets, n)."""
        return np.take_along_axis(self.labels, self._spells_at(ticks), axis=-1)

    def changed_at(self, ticks: Integers) -> Integers:
        """When each target's class last changed, or -1, shaped as `labels_at`."""
        changes = np.diff(self.labels, prepend=self.labels[..., :1]) != 0
        latest = np.maximum.accumulate(np.where(changes, self.starts, -1), axis=-1)
        return np.take_along_axis(latest, self._spells_at(ticks), axis=-1)

    def present_at(self, ticks: Integers) -> Flags:
        """Whether each target is in the scene, shaped as `labels_at`."""
        there = np.stack([geometry.present(target, ticks) for target in self.targets], axis=1)
        return there & (ticks < NEVER)[:, None]

    def _spells_at(self, ticks: Integers) -> Integers:
        spells = np.zeros((*self.starts.shape[:2], ticks.shape[-1]), dtype=np.int64)
        if self.starts.shape[-1] > 1:
            ticks = np.minimum(ticks, NEVER - 1)
            for run, target in np.ndindex(self.starts.shape[:2]):
                spells[run, target] = self.starts[run, target].searchsorted(ticks[run], "right") - 1
        return spells


def padded(rows: Sequence[Integers], fill: int) -> Integers:
    """Arrays of any length as the rows of one."""
    array = np.full((len(rows), max(map(len, rows))), fill)
    for into, row in zip(array, rows, strict=True):
        into[: len(row)] = row
    return array


def invent(scenario: Scenario, streams: Streams, *, anonymous: bool) -> Story:
    """Simulated runs. If `anonymous`, every class is drawn at random whatever the file names."""
    assert scenario.duration is not None
    targets = tuple(sorted(scenario.targets, key=lambda target: target.name))
    names, known = [*scenario.classes, *scenario.unknown_classes], len(scenario.classes)
    starts = padded(
        [np.array([0, *(to_ticks(change.time) for change in t.changes)]) for t in targets], NEVER
    )
    uniform = streams.of("class").uniform(starts.shape[1])
    labels = np.zeros(uniform.shape, dtype=np.int64)
    runs = len(labels)
    for index, target in enumerate(targets):
        before = np.full(runs, known)
        for spell, name in enumerate([target.label, *(change.label for change in target.changes)]):
            if anonymous or name == RANDOM:
                # Uniform over the known classes, stepping over the present one.
                drawn = (uniform[:, index, spell] * (known - (before < known))).astype(np.int64)
                before = drawn + (drawn >= before)
            else:
                before = np.full(runs, names.index(name))
            labels[:, index, spell:] = before[:, None]
    end = to_ticks(scenario.duration)
    due = np.tile(periodic(to_ticks(scenario.fusion.period or 1), end), (runs, 1))
    return Story(targets, np.full(runs, end), due, np.broadcast_to(starts, labels.shape), labels)


class Recordings:
    """The episodes of a table, each of which is the story of one run."""

    def __init__(self, scenario: Scenario, folds: Folds) -> None:
        table = folds.table
        assert table.episodes is not None and table.times is not None
        assert table.episode_names is not None and folds.groups is not None
        self.scenario, self.labels = scenario, table.labels
        self.times = np.rint(table.times * TICKS_PER_SECOND).astype(np.int64)
        self.names = tuple(table.episode_names)
        order = np.lexsort((table.times, table.episodes))
        episodes = np.split(order, np.cumsum(np.bincount(table.episodes))[:-1])
        firsts = [rows[0] for rows in episodes]
        self.folds, self.groups = folds.of_row[firsts], folds.groups[firsts]
        self.known = np.array([folds.known[rows].all() for rows in episodes])
        if scenario.duration is None:
            self.ends = np.array([self.times[rows[-1]] for rows in episodes])
        else:
            self.ends = np.full(len(episodes), to_ticks(scenario.duration))
        self.rows = [r[self.times[r] <= end] for r, end in zip(episodes, self.ends, strict=True)]

    @property
    def changes_class(self) -> bool:
        """Whether the label changes within any episode."""
        return any(np.ptp(self.labels[rows]) for rows in self.rows)

    def replay(self, runs: Sequence[int]) -> Story:
        """The story of these episodes."""
        episodes = [self.rows[run] for run in runs]
        firsts = [rows[np.diff(self.labels[rows], prepend=-1) != 0] for rows in episodes]
        starts = padded([self.times[rows] for rows in firsts], NEVER)
        starts[:, 0] = 0
        labels = padded([self.labels[rows] for rows in firsts], 0)
        due = padded([self._due(run) for run in runs], NEVER)
        targets, ends = tuple(self.scenario.targets), self.ends[list(runs)]
        rows = padded(episodes, -1)
        recorded = np.where(rows < 0, NEVER, self.times[rows])
        return Story(targets, ends, due, starts[:, None], labels[:, None], rows, recorded)

    def _due(self, run: int) -> Integers:
        if self.scenario.fusion.period is None:
            return np.unique(self.times[self.rows[run]])
        period, end = to_ticks(self.scenario.fusion.period), int(self.ends[run])
        if self.scenario.duration is None:  # go on until the last row has had its estimate
            end = max(period, end + period - 1)
        return periodic(period, end)
