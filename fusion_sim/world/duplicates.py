"""Which rows of a table are copies, as oversampling makes them, and which are equal by chance.

Chance makes rows that nearly agree about as often as rows that agree. Copying does not.
"""

import math
from collections import Counter

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.scenario import Table

NEAR_STEPS = 3  # of the columns' resolutions, summed: a row this near shows that rows can coincide
EXCESS = 1.5  # times the equal pairs that chance explains, from which a class was oversampled
UNEVEN = 0.65  # the counts' deviation over their mean; random oversampling gives up to about 0.6
MOST_SURVEYED = 300  # distinct rows of a class, whose neighbours are counted


def originals(table: Table, folds: int) -> Integers:
    """For each row, the first row of which it is a copy, or else itself.

    Equal rows of one class are copies, unless they may be equal by chance. That is so where values
    are coarse, and another row then differs by only a few steps. It is also so where a sensor is at
    rest, and they then make up more than a fold's share of their class. In a class that was
    oversampled as a whole, a near row is no such excuse.
    """
    columns = {column.tobytes(): column for x in table.features.values() for column in x.T}
    features = np.column_stack(list(columns.values())) + 0.0  # adding zero turns -0 into 0
    first, kind, counts = _distinct(np.column_stack([features, table.labels]))
    rows, class_sizes = np.arange(len(features)), np.bincount(table.labels + 1)
    repeated = (counts > 1) & (counts * folds <= class_sizes[table.labels[first] + 1])
    if not repeated.any():
        return rows
    from scipy.spatial import KDTree  # slow to import

    steps = np.column_stack([_in_steps(column) for column in features.T])
    tree = KDTree(steps[_distinct(features)[0]])
    # The nearest is the row itself.
    nearest, _ = tree.query(steps[first[repeated]], [2], p=1, distance_upper_bound=NEAR_STEPS + 0.5)
    copied = repeated.copy()
    copied[repeated] = np.isinf(nearest[:, 0])
    labels = table.labels[first]
    for label in np.unique(labels[repeated & ~copied]):
        own = labels == label
        if _is_oversampled(steps[first[own]], counts[own]):
            copied[own] = repeated[own]
    return np.where(copied[kind], first[kind], rows)


def _is_oversampled(steps: Floats, counts: Integers) -> bool:
    """Whether most of a class's distinct rows are repeated, and more often than chance explains.

    Take the least shift that turns one row into another. If the shifted columns are independent of
    the rest, the pairs of rows that differ by it are as many as the geometric mean of the equal
    pairs at its start and at its end. Any one shift that comes near that clears the class.
    """
    # Copying repeats all rows about alike. Chance repeats the likely ones far more than the rest.
    if np.mean(counts > 1) <= 0.5 or counts.std() > UNEVEN * counts.mean():
        return False
    from scipy.spatial import KDTree  # slow to import

    steps, tree = np.rint(steps), KDTree(np.rint(steps))
    surveyed = np.arange(0, len(counts), math.ceil(len(counts) / MOST_SURVEYED))
    least = tree.query(steps[surveyed], [2], p=1)[0].min()
    if least > NEAR_STEPS:
        return True
    near_pairs: Counter[tuple[float, ...]] = Counter()
    for row in surveyed:
        for other in tree.query_ball_point(steps[row], least, p=1):
            near_pairs[tuple(steps[other] - steps[row])] += counts[row] * counts[other]
    lowest, highest = steps.min(axis=0), steps.max(axis=0)

    def equal_pairs(shift: Floats) -> float:
        """Among the surveyed rows that have room for the shift."""
        shifted = steps[surveyed] + shift
        own = counts[surveyed][((lowest <= shifted) & (shifted <= highest)).all(axis=1)]
        return float(own @ (own - 1))

    for key, near in near_pairs.items():
        shift = np.array(key)
        if shift.any() and math.sqrt(equal_pairs(shift) * equal_pairs(-shift)) < EXCESS * near:
            return False
    return True


def _distinct(rows: Floats) -> tuple[Integers, Integers, Integers]:
    """The first row of each kind, each row's kind, and the rows of each kind. NaN equals NaN."""
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, kind, counts = np.unique(
        whole_rows, return_index=True, return_inverse=True, return_counts=True
    )
    return first, kind, counts


def _in_steps(column: Floats) -> Floats:
    """A column in units of its resolution. An empty cell is one step below its least value."""
    values = np.unique(column[np.isfinite(column)])
    if len(values) < 2:
        return np.isfinite(column) * 1.0
    # Not the very least gap, which one odd value, such as a mean that was filled in, would set.
    resolution = np.quantile(np.diff(values), 0.01, method="higher")
    return np.where(np.isfinite(column), (column - values[0]) / resolution, -1)
