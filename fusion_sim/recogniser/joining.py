"""Several sensors' reports as looks with all their features, for a joint node to read.

Joining stands between the source and the nodes, so batches of runs and live use share it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fusion_sim.core.arrays import Floats, Integers, places
from fusion_sim.core.clock import NEVER
from fusion_sim.scenes.scene import Library, Reports

Parts = Mapping[str, tuple[Integers, Floats]]  # by member: the looks that it is in, and features


@dataclass(frozen=True, eq=False)
class Join:
    """Time is cut into slots, and each member's first report in a slot is its part of that look.

    A look is complete when every member has reported. Members that have `medians` are waited for
    only until `wait` ticks after the slot, and then those stand in.
    """

    name: str
    members: dict[str, int]  # with the number of each one's features, once that is known
    slot: int  # ticks
    wait: int
    phases: dict[str, int]  # by member, the ticks by which its looks follow the slots
    medians: dict[str, Floats] | None  # None where a missing report is never made up for

    def features(self, looks: int, parts: Parts) -> Floats:
        columns = []
        for member, (at, features) in parts.items():
            column = features
            if self.medians and member in self.medians:
                column = np.tile(self.medians[member], (looks, 1))
                column[at] = features
            columns.append(column)
        return np.hstack(columns)


@dataclass(frozen=True, eq=False)
class JoinByNumber(Join):
    """For runs that show a table's own rows by number: a look is its row in the joint library."""

    rows: dict[str, Integers]  # by member, for each of its own

    def features(self, looks: int, parts: Parts) -> Floats:
        numbers = np.zeros((looks, 1))
        for member, (at, own) in parts.items():
            numbers[at, 0] = self.rows[member][own[:, 0].astype(np.int64)]
        return numbers


def joined_libraries(blank: Join, libraries: Mapping[str, Library]) -> tuple[Library, Join, Join]:
    """The joint node's library, the join to use, and the join for field and calibration runs."""
    own = {member: libraries[member] for member in blank.members}
    blank = replace(blank, members={m: each.features.shape[1] for m, each in own.items()})
    if any(each.rows is None for each in own.values()):
        return _paired(list(own.values())), blank, blank
    rows = len(reduce(np.union1d, [np.asarray(each.rows) for each in own.values()]))
    medians = {m: np.median(e.features, axis=0) for m, e in own.items() if len(e.labels) < rows}
    library, numbers = _by_row(own)
    if any(each.pauses for each in own.values()):
        nothing = np.zeros(0, np.int64)
        pauses, at = _by_row({m: each.pauses or each[nothing] for m, each in own.items()}, own)
        library = replace(library, pauses=pauses)
        numbers = {member: np.append(each, rows + at[member]) for member, each in numbers.items()}
    join = blank if blank.medians is None else replace(blank, medians=medians)
    return library, join, JoinByNumber(**vars(join), rows=numbers)


def _by_row(
    parts: Mapping[str, Library], labelled: Mapping[str, Library] | None = None
) -> tuple[Library, dict[str, Integers]]:
    """The table's rows that are in any of the `parts`, and where each part's rows are among them.

    The medians of a member's `labelled` rows, which are by default its part, fill its gaps.
    """
    rows = reduce(np.union1d, [np.asarray(each.rows) for each in parts.values()])
    at = {member: rows.searchsorted(np.asarray(each.rows)) for member, each in parts.items()}
    labels, groups = np.zeros_like(rows), rows.copy()
    learned: list[Floats] = []
    shown: list[Floats] = []
    for member, each in parts.items():
        labels[at[member]] = each.labels
        if each.groups is not None:
            groups[at[member]] = each.groups
        medians = np.median((labelled or parts)[member].features, axis=0)
        for columns, features in ((learned, each.features), (shown, each.in_field)):
            columns.append(np.tile(medians, (len(rows), 1)))
            columns[-1][at[member]] = features
    return Library(np.hstack(learned), labels, groups, (), np.hstack(shown), rows), at


def _paired(libraries: list[Library]) -> Library:
    """Simulated sensors are independent, so their samples are paired within each class."""
    width = 1 + max(each.labels.max() for each in libraries)
    fewest = np.min([np.bincount(each.labels, minlength=width) for each in libraries], axis=0)
    kept = [each[places(each.labels) < fewest[each.labels]] for each in libraries]
    return Library(np.hstack([each.features for each in kept]), kept[0].labels, None)


class Joiner:
    """Reports each look once, when it is complete. A shallow copy is a fork."""

    def __init__(self, join: Join) -> None:
        self.join = join
        self._held: dict[str, list[Reports]] = {member: [] for member in join.members}
        self._done = np.zeros((2, 0), np.int64)  # the tracks and slots of looks that were reported

    def advance(self, reports: Mapping[str, Reports], now: Integers, awaited: int) -> Reports:
        """The looks that are complete by `now`, (tracks,).

        Reports that were measured from the tick `awaited` on may be yet to come.
        """
        join = self.join
        heard = {m: Reports.joined([*held, reports[m]]) for m, held in self._held.items()}
        keys = [
            np.array([each.track, (each.measured - join.phases[member]) // join.slot])
            for member, each in heard.items()
        ]
        (track, slot), (done, *of_members) = _numbered([self._done, *keys])
        deadline = (slot + 1) * join.slot - 1 + join.wait
        measured, complete = np.full((2, len(track)), -NEVER)
        firsts = {}
        for (member, each), look in zip(heard.items(), of_members, strict=True):
            rows = np.lexsort((each.measured, each.arrived))
            waits = np.full(len(track), NEVER)
            if member in (join.medians or ()):
                rows, waits = rows[each.arrived[rows] <= deadline[look[rows]]], deadline.copy()
            at, first = np.unique(look[rows], return_index=True)
            firsts[member] = at, each[rows[first]]
            waits[at] = firsts[member][1].arrived
            measured[at] = np.maximum(measured[at], firsts[member][1].measured)
            complete = np.maximum(complete, waits)
        finished = (complete <= now[track]) & (measured > -NEVER)
        due = finished.copy()
        due[done], finished[done] = False, True
        place = np.cumsum(due) - 1
        parts = {m: (place[at[due[at]]], e.features[due[at]]) for m, (at, e) in firsts.items()}

        recent = deadline >= np.minimum(now[track], awaited)
        waiting = recent & ~finished
        self._held = {m: [heard[m][waiting[at]]] for m, at in zip(heard, of_members, strict=True)}
        self._done = np.array([track, slot])[:, recent & finished]
        features = join.features(int(due.sum()), parts)
        return Reports(track[due], measured[due], complete[due], features)


def _numbered(keys: list[Integers]) -> tuple[Integers, list[Integers]]:
    """The distinct (track, slot) columns of several arrays, in order, and each column's place."""
    track, slot = np.concatenate(keys, axis=1)
    slots, rank = np.unique(slot, return_inverse=True)
    _, first, place = np.unique(track * len(slots) + rank, return_index=True, return_inverse=True)
    ends = np.cumsum([each.shape[1] for each in keys[:-1]])
    return np.array([track[first], slot[first]]), np.split(place, ends)
