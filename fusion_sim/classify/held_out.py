"""Holding rows out: parts that keep groups whole, and the test that a gain on them must pass."""

import numpy as np

from fusion_sim.core.arrays import Floats, Integers

PARTS = 3  # in the cross-validation of a metric, a space or a correction


def gain_in_errors(gains: Floats, units: Integers, importance: Floats | None = None) -> float:
    """The mean of held-out gains, in standard errors.

    Rows of one of the `units` are not independent. The `importance` of all the rows together says
    how many independent cases they are worth, where that is fewer than the units.

    >>> round(gain_in_errors(np.array([1.0, 2, 1, 2]), np.arange(4)), 6)
    6.0
    """
    importance = np.ones(len(gains)) if importance is None else importance
    if not (cases := importance.sum()):
        return -np.inf
    mean = importance @ gains / cases
    error = np.linalg.norm(np.bincount(units, importance * (gains - mean))) / cases
    return float(mean / (error * np.sqrt(max(len(np.unique(units)) / cases, 1)) + 1e-12))


def clear_gain(gains: Floats, units: Integers, importance: Floats | None = None) -> bool:
    """The test that a more elaborate choice must pass: a gain of over one standard error."""
    return gain_in_errors(gains, units, importance) > 1


def effective_cases(counts: Floats | Integers) -> float:
    """What so many cases of each class are worth when all classes count alike (Kish 1965).

    >>> effective_cases(np.array([50, 50])), round(effective_cases(np.array([490, 10])))
    (100.0, 39)
    """
    present = counts[counts > 0]
    return float(len(present) ** 2 / np.sum(1 / present)) if len(present) else 0.0


def dealt(y: Integers, groups: Integers | None, n_parts: int) -> Integers:
    """Each row's part; fewer parts if there are fewer groups.

    Groups, or rows if there are none, are lined up by class and dealt out like cards. That
    stratifies without randomness, and unlike scikit-learn's splitters allows a class of one row.

    Parameters
    ----------
    y : (n,) each row's class, as a number from 0.
    groups : (n,) each row's group, as a number from 0; or None.
    n_parts : how many parts to deal.
    """
    units = np.arange(len(y)) if groups is None else groups
    unit_of_row = np.unique(units, return_inverse=True)[1]
    # A class goes by its first group, and a group by the mean of that over its rows. So neither
    # the names of the classes nor the order of a group's rows matter.
    first_unit = np.full(y.max(initial=0) + 1, len(y))
    np.minimum.at(first_unit, y, unit_of_row)
    line = np.bincount(unit_of_row, first_unit[y]) / np.bincount(unit_of_row)
    place_in_line = np.argsort(np.argsort(line, kind="stable"))
    return place_in_line[unit_of_row] % n_parts


def balanced_groups(y: Integers, groups: Integers | None) -> Integers:
    """Larger groups, each with its share of every class, for weights that a correction learns from.

    With only itself or its recording left out, a row finds its own class short of neighbours and no
    other. A correction reads the label from that, which no new row will show.

    Parameters
    ----------
    y, groups : as for `dealt`.
    """
    return dealt(y, groups, 10)


def held_out_folds(
    y: Integers, groups: Integers | None, n_parts: int = 5
) -> list[tuple[Integers, Integers]]:
    """The (train, test) row indices of each part.

    Parameters
    ----------
    y, groups, n_parts : as for `dealt`.
    """
    part = dealt(y, groups, n_parts)
    return [(np.flatnonzero(part != k), np.flatnonzero(part == k)) for k in np.unique(part)]


def numbered_as_met(codes: Integers, order: Integers) -> Integers:
    """A new number for each code: its rank by first appearance among the rows in `order`."""
    first = np.unique(codes[order], return_index=True)[1]
    return np.argsort(np.argsort(first))
