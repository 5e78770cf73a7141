"""How far labelled data suffice to learn from. What they lack, the plain method makes up."""

import numpy as np

from fusion_sim.core.arrays import Integers

ENOUGH_GROUPS = 6  # of a class


def sufficiency(y: Integers, groups: Integers | None, enough: int = ENOUGH_GROUPS) -> float:
    """The share that learning gets beside the plain method.

    It is 0 at one group for each class, which leaves nothing to check against, and 1 at `enough`.
    The middle class decides, so that one rare class does not stop the others from being learned.

    >>> y = np.arange(600) % 2
    >>> sufficiency(y, None), sufficiency(y, np.arange(600) % 6), sufficiency(y[:4], None)
    (1.0, 0.4, 0.2)
    """
    counts = groups_per_class(y, groups)
    middle = int(np.quantile(counts[counts > 0], 0.5, method="lower"))
    return 1.0 if middle >= enough else (middle - 1) / (enough - 1)


def groups_per_class(y: Integers, groups: Integers | None) -> Integers:
    """In how many groups each class occurs, (C,). Without groups, each row is one."""
    if groups is None:
        return np.bincount(y)
    n_classes = y.max() + 1
    return np.bincount(np.unique(groups * n_classes + y) % n_classes)
