"""Pairs between two lists of things in many runs: which are near, and which go together.

Pairs are listed, never tabulated, so the cost follows the number that are near each other.
"""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from fusion_sim.core.arrays import Flags, Floats, Integers, in_ranges, some


def within_boxes(
    box_run: Integers, centres: Floats, reach: Floats, point_run: Integers, points: Floats
) -> tuple[Integers, Integers]:
    """Each box with each point of its run that is in it. A box is `centres` ± `reach`, (n, 2).

    >>> runs, points = np.zeros(3, int), np.array([[0.0, 0], [5, 0], [6, 1]])
    >>> within_boxes(runs[:1], np.array([[5.0, 0]]), np.array([[2.0, 2]]), runs, points)
    (array([0, 0]), array([1, 2]))
    """
    if not len(centres) or not len(points):
        return box_run[:0], point_run[:0]
    # Complex numbers sort by their real part first: here by run, and then along the longer axis.
    along = int(np.ptp(points[:, 1]) > np.ptp(points[:, 0]))
    keys = point_run + 1j * points[:, along]
    order = np.argsort(keys)
    keys = keys[order]
    first = keys.searchsorted(box_run + 1j * (centres[:, along] - reach[:, along]))
    stop = keys.searchsorted(box_run + 1j * (centres[:, along] + reach[:, along]), "right")
    box, place = in_ranges(first, stop)
    point = order[place]
    across = 1 - along
    inside = np.abs(points[point, across] - centres[box, across]) <= reach[box, across]
    return box[inside], point[inside]


def best_pairs(left: Integers, right: Integers, gain: Floats) -> Flags:
    """The pairs with the largest sum of gains, among which nothing occurs twice.

    >>> best_pairs(np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([3.0, 2, 2])).tolist()
    [False, True, True]
    """
    chosen = gain > 0
    rivals = np.bincount(left, chosen)[left] + np.bincount(right, chosen)[right] - 2
    contested = chosen & (rivals > 0)
    if not some(contested):
        return chosen
    row = np.unique(left[contested], return_inverse=True)[1]
    column = np.unique(right[contested], return_inverse=True)[1]
    # Each row also gets a column of its own, which stands for staying single and gains nothing.
    single = np.arange(row.max() + 1)
    gains = np.concatenate([gain[contested], np.zeros(len(single))])
    cells = np.concatenate([row, single]), np.concatenate([column, column.max() + 1 + single])
    _, partner = min_weight_full_bipartite_matching(csr_matrix((gains.max() + 1 - gains, cells)))
    chosen[contested] = partner[row] == column
    return chosen


def pair_chances(left: Integers, right: Integers, odds: Floats) -> Floats:
    """The chance of each pair, from its `odds` against both staying single.

    This is one round of belief propagation (Williams and Lau 2014). It is exact where only one
    thing has a choice, and for two things that are sure to take two others.

    >>> pair_chances(np.array([0, 1]), np.array([0, 0]), np.array([6.0, 3.0])).round(3)
    array([0.6, 0.3])
    """
    claim = odds / (1 + np.bincount(left, odds)[left] - odds)
    uncontested = odds / (1 + np.bincount(right, claim)[right] - claim)
    return np.asarray(uncontested / (1 + np.bincount(left, uncontested)[left]))
