"""Reference nearest-neighbour distances (Guan, Zhao and Liu 2019, section 4.1)."""

import numpy as np

from fusion_sim.classify.neighbours import TIE, NeighbourSearch
from fusion_sim.core.arrays import Flags, Floats, Integers


def reference_distances(
    points: Floats, y: Integers, groups: Integers | None = None, most: int | None = None
) -> Floats:
    """Each class's threshold on the distance to its nearest member that errs least, (C,).

    A row within the threshold is taken for a member. A row is never its own nearest member, nor
    is any row of its group. A class that gives no distance, having one row or only duplicates,
    gets the median of the other classes' thresholds.

    Parameters
    ----------
    points : (n, features) in a space where distances are Euclidean.
    y, groups : as for `dealt`.
    most : about this many evenly spaced members, and as many other rows, stand for them all.

    Examples
    --------
    >>> points = np.array([[0.0], [1.0], [2.0], [7.0], [10.0]])
    >>> reference_distances(points, np.array([0, 0, 0, 1, 1]))
    array([3., 4.])
    """
    groups = np.arange(len(y)) if groups is None else groups
    thresholds = np.zeros(y.max() + 1)
    for c in np.unique(y):
        sides = np.flatnonzero(y == c), np.flatnonzero(y != c)
        steps = [max(len(side) // (most or len(y)), 1) for side in sides]
        asked = np.concatenate([side[::step] for side, step in zip(sides, steps, strict=True)])
        search, nearest = NeighbourSearch(points[y == c], groups[y == c]), np.empty(len(asked))
        for rows, found in search.blocks(points[asked], 1, groups[asked]):
            nearest[rows] = np.sqrt(found.squared.min(axis=1))
        known = np.isfinite(nearest)
        thresholds[c] = _least_error_threshold(nearest[known], y[asked[known]] == c, steps)
    usable = thresholds > 0
    return np.where(usable, thresholds, np.median(thresholds[usable]) if usable.any() else 1.0)


def _least_error_threshold(distances: Floats, is_member: Flags, stand_for: list[int]) -> float:
    """The best cut halfway between two distances, among those that admit half of the members.

    Without that condition, the best cut for a class that overlaps others rejects everything.
    """
    if not is_member.any():
        return 0.0
    order = np.argsort(distances)
    distances, is_member = distances[order], is_member[order]
    admitted = np.cumsum(is_member)
    errors = stand_for[0] * (admitted[-1] - admitted) + stand_for[1] * np.cumsum(~is_member)
    following = np.append(distances[1:], distances[-1])
    can_cut = following > distances * (1 + TIE)
    can_cut[-1] = True
    best = np.where(can_cut & (2 * admitted >= admitted[-1]), errors, np.inf).argmin()
    return float(distances[best] + following[best]) / 2
