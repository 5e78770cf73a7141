"""How far labelled data suffice to learn from. What they lack, the plain method makes up."""

import numpy as np

from fusion_sim.core.arrays import Integers

ENOUGH_GROUPS = 6  # of a class
ENOUGH_ROWS = 21


def sufficiency(y: Integers, groups: Integers | None) -> float:
    """The share that learning gets beside the plain method: the scarcer of groups and rows decides.

    >>> y = np.arange(600) % 2
    >>> sufficiency(y, None), sufficiency(y, np.arange(600) % 6), sufficiency(y[:6], None)
    (1.0, 0.4, 0.1)
    """
    by_groups = _share_of_enough(groups_per_class(y, groups), ENOUGH_GROUPS)
    return min(by_groups, _share_of_enough(np.bincount(y), ENOUGH_ROWS))


def _share_of_enough(counts: Integers, enough: int) -> float:
    """From 0 at one for each class, which leaves nothing to check against, to 1 at `enough`.

    The middle class decides, so that one rare class does not stop the others from being learned.
    """
    middle = np.quantile(counts[counts > 0], 0.5, method="lower")
    return float(np.clip((middle - 1) / (enough - 1), 0, 1))


def groups_per_class(y: Integers, groups: Integers | None) -> Integers:
    """In how many groups each class occurs, (C,). Without groups, each row is one."""
    if groups is None:
        return np.bincount(y)
    n_classes = y.max() + 1
    return np.bincount(np.unique(groups * n_classes + y) % n_classes)
