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
        if self.rows:
            order = np.argsort(np.concatenate([self.rows["track"], rows["track"]]), kind="stable")
            rows = {name: np.concatenate([self.rows[name], rows[name]])[order] for name in rows}
            rows = reduced(rows, ("track", "changed"), self.reductions)
        self.rows = rows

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
