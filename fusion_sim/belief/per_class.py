"""Sums over the focal sets that hold each class, in O(classes) when few sets hold several."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from fusion_sim.belief.arithmetic import Arithmetic
from fusion_sim.belief.log_table import Sets, membership
from fusion_sim.core.arrays import Floats, Integers


def singleton_values(values: Floats, sets: Sets, classes: int, zero: float) -> Floats:
    """The row of each class's singleton, shape (C, ...)."""
    if len(sets) >= classes and all(sets[i] == 1 << i for i in range(classes)):
        return values[:classes].copy()
    rows = [row for row, s in enumerate(sets) if s.bit_count() == 1]
    own = np.full((classes, *values.shape[1:]), zero)
    own[[sets[row].bit_length() - 1 for row in rows]] = values[rows]
    return own


def sum_per_class(values: Floats, sets: Sets, classes: int, arithmetic: Arithmetic) -> Floats:
    """For each class, the sum of the rows whose set holds it, shape (C, ...)."""
    sums = singleton_values(values, sets, classes, arithmetic.zero)
    for members, rows in _shared_groups(sets, classes):
        sums[members] = arithmetic.add(sums[members], arithmetic.total(values[rows]))
    return sums


@lru_cache(maxsize=64)
def _shared_groups(sets: Sets, classes: int) -> list[tuple[Integers | slice, Integers]]:
    """Classes that lie in the same sets of several classes, with the rows of those sets."""
    rows = np.array([row for row, s in enumerate(sets) if s.bit_count() > 1], dtype=np.intp)
    holds = membership([sets[row] for row in rows], classes).T
    alike = defaultdict(list)
    for i in np.flatnonzero(holds.any(axis=1)):
        alike[holds[i].tobytes()].append(i)
    return [
        (slice(None) if len(members) == classes else np.array(members), rows[holds[members[0]]])
        for members in alike.values()
    ]
