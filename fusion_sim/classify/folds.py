"""Cross-validation folds that keep groups whole and accept classes of any size."""

import numpy as np

from fusion_sim.classify.arrays import Ints


def dealt(y: Ints, groups: Ints | None, n_folds: int) -> Ints:
    """Each row's fold; fewer folds if there are fewer groups.

    Groups, or rows if there are none, are lined up by class and dealt out like cards. That
    stratifies without randomness, and unlike scikit-learn's splitters allows a class of one row.
    """
    units = np.arange(len(y)) if groups is None else groups
    _, first_row, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    place_in_line = np.argsort(np.argsort(y[first_row], kind="stable"))
    return place_in_line[unit_of_row] % n_folds


def balanced_groups(y: Ints, groups: Ints | None) -> Ints:
    """Larger groups, each with its share of every class, for weights that a correction learns from.

    With only itself or its recording left out, a row finds its own class short of neighbours and no
    other. When K is large a correction reads the label from that, which no new row will show.
    """
    return dealt(y, groups, 10)


def held_out_folds(y: Ints, groups: Ints | None, n_folds: int = 5) -> list[tuple[Ints, Ints]]:
    """The (train, test) row indices of each fold."""
    fold = dealt(y, groups, n_folds)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]
