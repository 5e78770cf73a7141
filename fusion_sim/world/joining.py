"""Several sensors as one, whose looks hold all their features: what `joint` classifies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fusion_sim.arrays import Columns, Flags, Floats, Integers, places
from fusion_sim.clock import to_ticks
from fusion_sim.scene import Library, Reports
from fusion_sim.world.feed import Delivery
from fusion_sim.world.folds import Folds
from fusion_sim.world.instrument import Instrument


class Joint:
    """Time is cut into slots as long as the slowest member's period, and each gives one look."""

    def __init__(self, members: Sequence[Instrument], usual_period: float) -> None:
        """`usual_period` is that of a sensor which states none: 0 where it follows a recording."""
        self.members = {each.sensor.name: each for each in members}
        self.slot = max(to_ticks(each.sensor.period or usual_period) for each in members) or 1
        self.folds = next((m.model for m in members if isinstance(m.model, Folds)), None)

    @property
    def obstacle(self) -> str | None:
        """Why the members cannot be joined, or None if they can."""
        for name, each in self.members.items():
            if each.sensor.confusion is not None or each.sensor.masses:
                return f"sensor {name!r} gives no features"
            if each.sensor.capacity:
                return f"sensor {name!r} has to be told where to look"
            if self.slot == 1 and (each.sensor.phase or each.sensor.jitter):
                return f"sensor {name!r} reports apart from the others, and none has a `period`"
            if self.folds is not None and each.model is not self.folds:
                return f"sensor {name!r} is simulated, and others read a table"
        if (folds := self.folds) is not None:
            labels = (folds.table.labels[self._rows(fold)] for fold in range(folds.count))
            if min(len(np.unique(each)) for each in labels) < 2:
                return "too few rows have values for every sensor"
        return None

    def library(self, fold: int) -> Library:
        """A table's rows that are complete; or simulated samples, paired within each class."""
        own = [each.library(fold) for each in self.members.values()]
        if (folds := self.folds) is not None:
            rows = self._rows(fold)
            picks = [folds.library_rows(name, fold).searchsorted(rows) for name in self.members]
        else:
            width = 1 + max(each.labels.max() for each in own)
            fewest = np.min([np.bincount(each.labels, minlength=width) for each in own], axis=0)
            picks = [np.flatnonzero(places(each.labels) < fewest[each.labels]) for each in own]
        parts, first = list(zip(own, picks, strict=True)), own[0]
        in_field = [each.in_field[at] for each, at in parts if each.in_field is not None]
        return Library(
            np.hstack([each.features[at] for each, at in parts]),
            first.labels[picks[0]],
            None if first.groups is None else first.groups[picks[0]],
            in_field=np.hstack(in_field) if in_field else None,
        )

    def numbers(self, fold: int) -> Integers | None:
        """For each row of the first member's library, its number in the joint one, or -1."""
        if self.folds is None:
            return None
        own, rows = self.folds.library_rows(next(iter(self.members)), fold), self._rows(fold)
        return np.where(np.isin(own, rows), rows.searchsorted(own), -1)

    def _rows(self, fold: int) -> Integers:
        assert self.folds is not None
        return reduce(np.intersect1d, [self.folds.library_rows(s, fold) for s in self.members])


@dataclass(frozen=True)
class _Firsts(Columns):
    """A member's first report to arrive from each track and slot."""

    track: Integers
    measured: Integers
    arrived: Integers
    features: Floats
    label: Integers
    is_new: Flags


class Joiner:
    """Makes a joint report as soon as every member's report of a track and slot has arrived.

    With `numbers`, the members' looks are their libraries' rows by number, and so are its own.
    """

    def __init__(self, joint: Joint, numbers: Integers | None) -> None:
        self.slot, self.numbers = joint.slot, numbers
        self._held: dict[str, list[_Firsts]] = {name: [] for name in joint.members}

    def advance(self, heard: Mapping[str, Delivery]) -> tuple[Reports, Integers]:
        """The joint reports that these deliveries complete, and their labels."""
        members = [self._firsts(name, heard[name]) for name in self._held]
        every = _Firsts.joined([replace(each, features=each.features[:, :0]) for each in members])
        cells, counts = self._cells(every)
        ends = np.cumsum([len(each.track) for each in members])[:-1]
        complete = np.split(counts[cells] == len(members), ends)
        whole = [each[where] for each, where in zip(members, complete, strict=True)]
        open_from = min(min(heard[s].until, heard[s].awaited) for s in self._held) // self.slot
        for name, each in zip(self._held, members, strict=True):
            held = each[each.measured // self.slot >= open_from]
            self._held[name] = [replace(held, is_new=np.zeros_like(held.is_new))]

        features = np.hstack([each.features for each in whole])
        kept = np.any([each.is_new for each in whole], axis=0)
        if self.numbers is not None:
            features = self.numbers[features[:, :1].astype(np.int64)].astype(float)
            kept &= features[:, 0] >= 0
        measured = np.max([each.measured for each in whole], axis=0)
        arrived = np.max([each.arrived for each in whole], axis=0)
        return Reports(whole[0].track, measured, arrived, features)[kept], whole[0].label[kept]

    def _firsts(self, name: str, delivery: Delivery) -> _Firsts:
        """By track and slot, with those of earlier deliveries whose slots were still open."""
        new = delivery.reports
        fresh = np.ones(len(new.track), bool)
        news = _Firsts(new.track, new.measured, new.arrived, new.features, delivery.labels, fresh)
        reports = _Firsts.joined([*self._held[name], news])
        reports = reports[np.lexsort((reports.measured, reports.arrived))]
        return reports[np.unique(self._cells(reports)[0], return_index=True)[1]]

    def _cells(self, reports: _Firsts) -> tuple[Integers, Integers]:
        """A rising number for each report's track and slot, and how many reports each has."""
        slots, slot = np.unique(reports.measured // self.slot, return_inverse=True)
        _, cells, counts = np.unique(
            reports.track * len(slots) + slot, return_inverse=True, return_counts=True
        )
        return cells, counts
