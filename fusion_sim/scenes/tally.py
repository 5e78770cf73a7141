"""Reducing values step by step to one row for each stretch, so that a long run takes no memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.scenes.scene import UNLABELLED, Scene

Rows = dict[str, NDArray[Any]]
Reductions = Mapping[str, np.ufunc]  # a column that is not listed keeps its last value
KEYS = ("track", "changed", "label")  # the columns that say which stretch a row is of


class Tally:
    """Counts the labelled estimates of each stretch. Every row has the `KEYS`."""

    def __init__(self, reductions: Reductions) -> None:
        self.reductions = reductions
        self.rows: Rows = {}

    def add(self, scene: Scene, **values: NDArray[Any]) -> None:
        """Take in values, each (tracks, steps, ...)."""
        truth = scene.truth
        counted = scene.observations.active & (truth.labels != UNLABELLED)
        values |= {"changed": truth.changed, "label": truth.labels}
        rows = self._of_scene(values, counted)
        if len(self.rows.get("track", ())):
            self._merge(rows)
        else:
            self.rows = rows

    def _merge(self, new: Rows) -> None:
        """A new row goes on with its track's latest stretch, or else is put in after that."""
        rows = self.rows
        latest = rows["track"].searchsorted(new["track"], "right") - 1
        goes_on = rows["track"][latest] == new["track"]
        goes_on &= rows["changed"][latest] == new["changed"]
        continuing, begun = np.flatnonzero(goes_on), np.flatnonzero(~goes_on)
        continued = latest[continuing]
        for name, column in rows.items():
            values = new[name].take(continuing, axis=0)
            if name in self.reductions:
                values = self.reductions[name](column.take(continued, axis=0), values)
            column[continued] = values
            if len(begun):
                rows[name] = np.insert(column, latest[begun] + 1, new[name][begun], axis=0)

    def _of_scene(self, values: Rows, counted: Flags) -> Rows:
        """As `reduced` on the counted steps, but it copies no more of a column than it needs."""
        track, step = counted.nonzero()
        starts, ends = _series([track, values["changed"][counted]])
        last, rows = (track[ends], step[ends]), {}
        for name, column in values.items():
            if name not in self.reductions:
                rows[name] = column[last]
                continue
            is_whole = len(track) == counted.size
            steps = column.reshape(len(track), *column.shape[2:]) if is_whole else column[counted]
            if len(starts) == len(steps):  # one step each, on which `reduceat` is slow
                rows[name] = self.reductions[name].reduce(steps[None])
            else:
                rows[name] = self.reductions[name].reduceat(steps, starts)
        return rows | {"track": track[ends]}


def reduced(rows: Rows, keys: Sequence[str], reductions: Reductions) -> Rows:
    """One row for each series of rows that agree in the columns `keys`.

    >>> reduced({"k": np.array([1, 1, 2]), "x": np.array([3, 4, 5])}, ["k"], {"x": np.add})["x"]
    array([7, 5])
    """
    starts, ends = _series([rows[key] for key in keys])
    return {
        name: reductions[name].reduceat(column, starts) if name in reductions else column[ends]
        for name, column in rows.items()
    }


def _series(keys: Sequence[NDArray[Any]]) -> tuple[Integers, Integers]:
    """The first and the last row of each series of rows that agree in all the keys."""
    is_edge = np.ones(len(keys[0]) + 1, bool)
    is_edge[1:-1] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    edges = np.flatnonzero(is_edge)
    return edges[:-1], edges[1:] - 1
