"""Several sensors as one, whose looks hold all their features: what `joint` classifies."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers, places
from fusion_sim.core.clock import to_ticks
from fusion_sim.scenario import FeatureSensor
from fusion_sim.scenes.scene import Library
from fusion_sim.world.folds import Folds
from fusion_sim.world.instrument import Instrument
from fusion_sim.world.looks import Looks

Given = Mapping[str, tuple[Integers, Floats]]  # by member: the looks that it is in, and features


class Joint:
    """Simulated sensors. Time is cut into slots of the slowest's period, and each gives a look."""

    def __init__(self, members: Sequence[Instrument]) -> None:
        self.members = {each.sensor.name: each for each in members}
        sensors = [each.sensor for each in members]
        self.slot = max(to_ticks(each.period or 1) for each in sensors)
        # The reports of one look are measured within so many ticks of each other.
        self.spread = self.slot + max(to_ticks(each.phase + each.jitter) for each in sensors)

    @property
    def obstacle(self) -> str | None:
        """Why the members cannot be joined, or None if they can."""
        reads_table = any(isinstance(each.model, Folds) for each in self.members.values())
        for name, each in self.members.items():
            if not isinstance(each.sensor, FeatureSensor):
                return f"sensor {name!r} gives no features"
            if each.sensor.capacity:
                return f"sensor {name!r} has to be told where to look"
            if reads_table and not isinstance(each.model, Folds):
                return f"sensor {name!r} is simulated, and others read a table"
        return None

    def library(self, fold: int) -> Library:
        """The members' samples, paired within each class."""
        own = [each.library(fold) for each in self.members.values()]
        width = 1 + max(each.labels.max() for each in own)
        fewest = np.min([np.bincount(each.labels, minlength=width) for each in own], axis=0)
        own = [each[places(each.labels) < fewest[each.labels]] for each in own]
        return Library(np.hstack([each.features for each in own]), own[0].labels, None)

    def keys(self, reports: Looks) -> Integers:
        """(reports, n) equal for reports of the same joint look. The first column is the track."""
        return np.column_stack([reports.track, reports.measured // self.slot])

    def expects(self, member: str, keys: Integers) -> Flags:
        """Which of these looks a member has a part in."""
        return np.ones(len(keys), bool)

    def features(self, keys: Integers, given: Given, fold: int, *, held_out: bool) -> Floats:
        """Of complete looks."""
        return np.hstack([features for _, features in given.values()])


class RecordedJoint(Joint):
    """Sensors that read a table. A look is always one whole row, as in the library.

    Where a row lacks a member, its medians stand in, and one more column flags that.
    """

    def __init__(self, members: Sequence[Instrument], folds: Folds, *, replayed: bool) -> None:
        super().__init__(members)
        self.folds, self.replayed = folds, replayed
        self._known: dict[int, tuple[Integers, dict[str, Floats]]] = {}

    @property
    def obstacle(self) -> str | None:
        if reason := super().obstacle:
            return reason
        if not np.all([self.folds.complete[name] for name in self.members], axis=0).any():
            return "they never have values at the same time stamp; resample them into one table"
        return None

    def library(self, fold: int) -> Library:
        rows, learned, shown = self._of_fold(fold)[0], {}, {}
        for name, member in self.members.items():
            own, at = member.library(fold), rows.searchsorted(self.folds.library_rows(name, fold))
            assert own.in_field is not None
            learned[name], shown[name] = (at, own.features), (at, own.in_field)
        features, in_field = (self._filled(len(rows), each, fold) for each in (learned, shown))
        groups = None if self.folds.groups is None else self.folds.groups[rows]
        return Library(features, self.folds.table.labels[rows], groups, in_field=in_field)

    def keys(self, reports: Looks) -> Integers:
        """A run that draws rows may draw the same one at another instant."""
        return np.column_stack([reports.track, reports.instant * (not self.replayed), reports.row])

    def expects(self, member: str, keys: Integers) -> Flags:
        return self.folds.complete[member][keys[:, -1]]

    def features(self, keys: Integers, given: Given, fold: int, *, held_out: bool) -> Floats:
        """Training runs show the library's own rows, by number."""
        if held_out:
            return self._filled(len(keys), given, fold)
        return self._of_fold(fold)[0].searchsorted(keys[:, -1:]).astype(float)

    def _filled(self, looks: int, given: Given, fold: int) -> Floats:
        parts = []
        for name, (at, features) in given.items():
            part = np.tile(np.append(self._of_fold(fold)[1][name], 1), (looks, 1))
            part[at] = np.pad(features, [(0, 0), (0, 1)])
            parts.append(part[:, :-1] if self.folds.complete[name].all() else part)
        return np.hstack(parts)

    def _of_fold(self, fold: int) -> tuple[Integers, dict[str, Floats]]:
        """The table's rows that are in any member's library, and each member's medians."""
        if fold not in self._known:
            own = {name: self.folds.library_rows(name, fold) for name in self.members}
            medians = {s: np.median(self.folds.table.features[s][own[s]], axis=0) for s in own}
            self._known[fold] = reduce(np.union1d, own.values()), medians
        return self._known[fold]
