"""Rows with empty cells: which of them are looks, and what stands in for the cells."""

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.recordings.layout import Feed


def are_looks(empty: Flags, feed: Feed | None) -> Flags:
    """Which rows a sensor reports, given their `empty` cells, (rows, columns).

    One that `fills` needs more than half of its cells, and any other needs them all.
    """
    if feed is not None and feed.fills:
        return np.asarray(2 * empty.sum(axis=1) < empty.shape[1])
    return np.asarray(~empty.any(axis=1))


def filled_in(looks: Floats, medians: ArrayLike) -> Floats:
    """Looks, (..., columns), with each empty cell at its column's median."""
    empty = np.isnan(looks)
    return np.where(empty, medians, looks) if empty.any() else looks
