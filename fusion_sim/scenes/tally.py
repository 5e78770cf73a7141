"""Reducing values step by step to one row for each stretch, so that a long run takes no memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusion_sim.scenes.scene import UNLABELLED, Scene

Rows = dict[str, NDArray[Any]]
Reductions = Mapping[str, np.ufunc]  # a column that is not listed keeps its last value


class Tally:
    """Counts the labelled estimates of each stretch. Rows have `track`, `changed` and `label`."""

    def __init__(self, reductions: Reductions) -> None:
        self.reductions = reductions
        self.rows: Rows = {}

    def add(self, scene: Scene, **values: NDArray[Any]) -> None:
        """Take in values, each (tracks, steps, ...)."""
        truth = scene.truth
        counted = scene.observations.active & (truth.labels != UNLABELLED)
        values |= {"changed": truth.changed, "label": truth.labels}
        rows = {name: column[counted] for name, column in values.items()}
        rows["track"] = counted.nonzero()[0]
        if self.rows:
            order = np.argsort(np.concatenate([self.rows["track"], rows["track"]]), kind="stable")
            rows = {name: np.concatenate([self.rows[name], rows[name]])[order] for name in rows}
        self.rows = reduced(rows, ("track", "changed"), self.reductions)


def reduced(rows: Rows, keys: Sequence[str], reductions: Reductions) -> Rows:
    """One row for each series of rows that agree in the columns `keys`.

    >>> reduced({"k": np.array([1, 1, 2]), "x": np.array([3, 4, 5])}, ["k"], {"x": np.add})["x"]
    array([7, 5])
    """
    if not (count := len(rows[keys[0]])):
        return rows
    ends = np.flatnonzero(np.any([np.diff(rows[key]) != 0 for key in keys], axis=0))
    starts, ends = np.append(0, ends + 1), np.append(ends, count - 1)
    return {
        name: reductions[name].reduceat(column, starts) if name in reductions else column[ends]
        for name, column in rows.items()
    }
