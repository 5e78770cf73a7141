"""The script of a batch of runs: how long each lasts, and which class each target is when."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.scenes.scene import UNLABELLED
from fusion_sim.world.course import Course


@dataclass(frozen=True)
class Script:
    """What is true in a batch of runs before any sensor looks. Padding is at the tick NEVER.

    A *spell* is a time with one label. The arrays of spells are (runs, targets, spells).
    """

    courses: tuple[Course, ...]  # of the targets, in order of name
    ends: Integers  # (runs,) the last tick at which a sensor may look
    due: Integers  # (runs, steps) when estimates are due, padded
    starts: Integers  # of the spells, from 0, padded
    labels: Integers
    situations: Integers  # see `Truth`
    groups: Integers
    # In a replay, (runs, rows) and padded: each run's rows of the table, and their ticks.
    rows: Integers | None = None
    recorded: Integers | None = None

    def at(self, ticks: Integers, *of_spells: Integers) -> list[Integers]:
        """The values of the spells at each run's ticks: (runs, n) gives (runs, targets, n)."""
        spells = np.zeros((*self.starts.shape[:2], ticks.shape[-1]), dtype=np.int64)
        if self.starts.shape[-1] > 1:
            ticks = np.minimum(ticks, NEVER - 1)
            for run, target in np.ndindex(self.starts.shape[:2]):
                spells[run, target] = self.starts[run, target].searchsorted(ticks[run], "right") - 1
        return [np.take_along_axis(values, spells, axis=-1) for values in of_spells]

    def changed(self) -> Integers:
        """For each spell, when the class last changed, or -1. A gap in the labels is no change."""
        labelled = self.labels != UNLABELLED
        latest = np.maximum.accumulate(labelled * np.arange(labelled.shape[-1]), axis=-1)
        labels = np.take_along_axis(self.labels, latest, axis=-1)
        before = np.concatenate([labels[..., :1], labels[..., :-1]], axis=-1)
        changes = (labels != before) & (before != UNLABELLED)
        changes &= self.starts > self._presence[..., :1]  # one before it appears is not seen
        return np.maximum.accumulate(np.where(changes, self.starts, -1), axis=-1)

    def places(self, ticks: Integers) -> Floats:
        """Where the targets are, if all have a place: (runs, n) gives (runs, targets, n, 2)."""
        return np.array([course.positions(ticks) for course in self.courses]).swapaxes(0, 1)

    def present_at(self, ticks: Integers) -> Flags:
        """Whether each target is in the scene: (runs, n) gives (runs, targets, n)."""
        appears, leaves = self._presence[..., :1], self._presence[..., 1:]
        return (appears <= ticks[:, None]) & (ticks[:, None] <= np.minimum(leaves, NEVER - 1))

    @property
    def stays(self) -> Integers:
        """(runs, targets, 2) when each target appears, and when it leaves or the run ends."""
        return np.asarray(np.minimum(self._presence, self.ends[:, None, None]))

    @cached_property
    def deadlines(self) -> Integers:
        """(runs, targets) each target's last estimate, or -1."""
        return np.asarray(np.where(self.present_at(self.due), self.due[:, None], -1).max(axis=-1))

    @cached_property
    def _presence(self) -> Integers:
        return np.stack([np.column_stack([c.appears, c.leaves]) for c in self.courses], axis=1)


def periodic(period: int, end: int) -> Integers:
    """The ticks `period`, 2 * `period`, ... up to and including `end`."""
    return np.arange(period, end + 1, period)
