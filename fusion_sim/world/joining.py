"""Several sensors as one, whose looks hold all their features: what `joint` classifies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fusion_sim.arrays import Columns, Floats, Integers, places
from fusion_sim.clock import NEVER, to_ticks
from fusion_sim.scenario import Sensor
from fusion_sim.scene import Library, Reports
from fusion_sim.world.feed import Delivery
from fusion_sim.world.folds import Folds
from fusion_sim.world.instrument import Instrument


@dataclass(frozen=True)
class Member:
    """One sensor's columns in a joint look."""

    stand_in: Floats | None = None  # for its features when it is silent; if None, it is awaited
    numbers: Integers | None = None  # of its library's rows in the joint one, if looks are numbers

    def columns(self, features: Floats, at: Integers, looks: int) -> Floats:
        """Of so many looks, of which it made those `at`. One more column flags its silence."""
        if self.stand_in is None:
            columns = np.zeros((looks, features.shape[1]))
        else:
            columns = np.tile(np.append(self.stand_in, 1), (looks, 1))
            columns[at] = 0
        columns[at, : features.shape[1]] = features
        return columns


class Joint:
    """Time is cut into slots as long as the slowest member's period, and each gives one look.

    A member may be missing from a look only if the library has such looks to learn from.
    """

    def __init__(self, instruments: Sequence[Instrument], usual_period: float) -> None:
        """`usual_period` is that of a sensor which states none: 0 where it follows a recording."""
        self.instruments = {each.sensor.name: each for each in instruments}
        self.folds = next((e.model for e in instruments if isinstance(e.model, Folds)), None)
        periods = [to_ticks(each.sensor.period or usual_period) or 1 for each in instruments]
        self.slot = max(periods)
        # By so long after a slot begins, each member's first report of it is due.
        self.patience = max(
            _lag(each.sensor) + (self.slot - 1) * (period == 1 or self.slot % period > 0)
            for each, period in zip(instruments, periods, strict=True)
        )

    @property
    def obstacle(self) -> str | None:
        """Why the members cannot be joined, or None if they can."""
        for name, each in self.instruments.items():
            if each.sensor.confusion is not None or each.sensor.masses:
                return f"sensor {name!r} gives no features"
            if each.sensor.capacity:
                return f"sensor {name!r} has to be told where to look"
            if self.slot == 1 and (each.sensor.phase or each.sensor.jitter):
                return f"sensor {name!r} reports apart from the others, and none has a `period`"
            if self.folds is not None and each.model is not self.folds:
                return f"sensor {name!r} is simulated, and others read a table"
        if self.folds and not np.all([self.folds.complete[s] for s in self.instruments], 0).any():
            return "no row has values for all of them"
        return None

    def members(self, fold: int, *, by_number: bool = False) -> dict[str, Member]:
        if (folds := self.folds) is None:
            return dict.fromkeys(self.instruments, Member())
        own = {name: folds.library_rows(name, fold) for name in self.instruments}
        every = reduce(np.union1d, own.values())
        return {
            name: Member(
                np.median(folds.table.features[name][rows], 0) if len(rows) < len(every) else None,
                every.searchsorted(rows) if by_number else None,
            )
            for name, rows in own.items()
        }

    def library(self, fold: int) -> Library:
        """A table's rows that any member has; or simulated samples, paired within each class."""
        own = [each.library(fold) for each in self.instruments.values()]
        if self.folds is None:
            width = 1 + max(each.labels.max() for each in own)
            fewest = np.min([np.bincount(each.labels, minlength=width) for each in own], axis=0)
            own = [each[places(each.labels) < fewest[each.labels]] for each in own]
            return Library(np.hstack([each.features for each in own]), own[0].labels, None)
        rows = [self.folds.library_rows(name, fold) for name in self.instruments]
        every, learned, shown = reduce(np.union1d, rows), [], []
        for member, each, at in zip(self.members(fold).values(), own, rows, strict=True):
            assert each.in_field is not None
            learned.append(member.columns(each.features, every.searchsorted(at), len(every)))
            shown.append(member.columns(each.in_field, every.searchsorted(at), len(every)))
        groups = None if self.folds.groups is None else self.folds.groups[every]
        labels = self.folds.table.labels[every]
        return Library(np.hstack(learned), labels, groups, in_field=np.hstack(shown))


def _lag(sensor: Sensor) -> int:
    return sum(map(to_ticks, (sensor.phase, sensor.jitter, sensor.link.delay, sensor.link.jitter)))


@dataclass(frozen=True)
class _Heard(Columns):
    track: Integers
    measured: Integers
    arrived: Integers
    features: Floats
    label: Integers


class Joiner:
    """Reports a track and slot once every member has, or is overdue and may be missing.

    Each member's first report to arrive counts. Nothing is reported after a track's deadline.
    """

    def __init__(self, joint: Joint, members: dict[str, Member], deadlines: Integers) -> None:
        self.slot, self.patience = joint.slot, joint.patience
        self.members, self.deadlines = members, deadlines.ravel()
        self.awaited = 0  # no report that is still to be made was measured before this
        self._held: dict[str, list[_Heard]] = {name: [] for name in members}
        self._now = -1

    def advance(self, deliveries: Mapping[str, Delivery]) -> tuple[Reports, Integers]:
        """The joint reports that are ready by the time of these deliveries, and their labels."""
        heard = {name: self._heard(name, deliveries[name]) for name in self.members}
        keys = [np.c_[each.track, each.measured // self.slot] for each in heard.values()]
        cells, cell_of = np.unique(np.concatenate(keys), axis=0, return_inverse=True)
        by_member = np.split(cell_of.ravel(), np.cumsum([len(each) for each in keys[:-1]]))
        due = cells[:, 1] * self.slot + self.patience

        measured, ready, labels, numbers = np.zeros((4, len(cells)), np.int64)
        columns, is_heard = [], np.zeros(len(cells), bool)
        for (name, member), own_cells in zip(self.members.items(), by_member, strict=True):
            own = heard[name]
            latest = np.full(len(cells), NEVER) if member.stand_in is None else due.copy()
            timely = np.flatnonzero(own.arrived <= latest[own_cells])
            at, first = np.unique(own_cells[timely], return_index=True)
            each = own[timely[first]]
            latest[at], labels[at], is_heard[at] = each.arrived, each.label, True
            ready, measured[at] = np.maximum(ready, latest), np.maximum(measured[at], each.measured)
            if member.numbers is None:
                columns.append(member.columns(each.features, at, len(cells)))
            else:
                numbers[at] = member.numbers[each.features[:, 0].astype(np.int64)]
        features = np.hstack(columns) if columns else numbers[:, None].astype(float)

        before, self._now = self._now, min(deliveries[name].until for name in heard)
        limits = np.minimum(self._now, self.deadlines[cells[:, 0]])
        kept = is_heard & (before < ready) & (ready <= limits)
        open_from = min(self._now - self.patience, *(deliveries[s].awaited for s in heard))
        self.awaited = open_from // self.slot * self.slot
        self._held = {name: [each[each.measured >= self.awaited]] for name, each in heard.items()}
        return Reports(cells[:, 0], measured, ready, features)[kept], labels[kept]

    def _heard(self, name: str, delivery: Delivery) -> _Heard:
        """In order of arrival, with earlier reports whose slots are still open."""
        new = delivery.reports
        news = _Heard(new.track, new.measured, new.arrived, new.features, delivery.labels)
        reports = _Heard.joined([*self._held[name], news])
        return reports[np.lexsort((reports.measured, reports.arrived))]
