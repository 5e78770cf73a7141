"""Möbius transforms on a family of sets that is closed under intersection.

On such a family the commonality q(A) = Σ_{B ⊇ A} m(B) determines the mass, and conjunctive
combination is a product of commonalities. The singletons and Ω are one such family, with an O(C)
transform; the power set is another, with the fast Möbius transform of Kennes and Smets.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from fusion_sim.belief.arithmetic import NOISE, Arithmetic
from fusion_sim.belief.log_table import Sets
from fusion_sim.core.arrays import Floats, Integers

MAX_DENSE_CLASSES = 20
_QUICK_DENSE_CLASSES = 14  # up to which the power set is cheaper than a large sparse lattice
_QUICK_GROUPS = 256  # sets of two or more classes up to which a sparse lattice is cheap to plan
MAX_GROUPS = 4096


class Lattice(ABC):
    """Non-empty sets, Ω among them, that hold all their non-empty intersections."""

    sets: Sets

    @property
    def classes(self) -> int:
        return self.sets[-1].bit_length()

    @abstractmethod
    def sum_supersets(self, values: Floats, arithmetic: Arithmetic) -> Floats:
        """From masses to commonalities, along the first axis."""

    @abstractmethod
    def invert(self, sums: Floats, arithmetic: Arithmetic) -> Floats:
        """From commonalities to masses, each to within rounding error of its commonality."""


class SparseLattice(Lattice):
    """Sets with the same strict supersets form a tier, which is transformed in one step."""

    def __init__(self, sets: Sets) -> None:
        self.sets = sets
        groups = [(i, s) for i, s in enumerate(sets) if s.bit_count() > 1]
        tiers = defaultdict(list)
        for row, a in enumerate(sets[:-1]):
            tiers[tuple(i for i, b in groups if i > row and a & b == a)].append(row)
        # A set has more strict supersets than any of them, so this order is top down.
        self._tiers = [
            (_selector(tiers[above]), _selector(list(above)), NOISE if len(above) > 1 else 0.0)
            for above in sorted(tiers, key=len)
        ]

    def sum_supersets(self, values: Floats, arithmetic: Arithmetic) -> Floats:
        sums = np.empty(values.shape)
        sums[-1] = values[-1]
        for rows, above, _ in self._tiers:
            sums[rows] = arithmetic.add(values[rows], arithmetic.total(values[above]))
        return sums

    def invert(self, sums: Floats, arithmetic: Arithmetic) -> Floats:
        values = np.empty(sums.shape)
        values[-1] = sums[-1]
        for rows, above, noise in self._tiers:
            values[rows] = arithmetic.subtract(sums[rows], arithmetic.total(values[above]), noise)
        return values


class PowerSet(Lattice):
    """Every non-empty set; one pass per class."""

    def __init__(self, classes: int) -> None:
        self.sets = tuple(range(1, 1 << classes))

    def sum_supersets(self, values: Floats, arithmetic: Arithmetic) -> Floats:
        cube = self._with_empty_set(values, arithmetic)
        for without, having in self._halves(cube):
            arithmetic.add(without, having, out=without)
        return cube[1:]

    def invert(self, sums: Floats, arithmetic: Arithmetic) -> Floats:
        cube = self._with_empty_set(sums, arithmetic)
        for without, having in self._halves(cube):
            without[...] = arithmetic.subtract(without, having, NOISE)
        return cube[1:]

    @staticmethod
    def _with_empty_set(values: Floats, arithmetic: Arithmetic) -> Floats:
        cube = np.empty((len(values) + 1, *values.shape[1:]))
        cube[0], cube[1:] = arithmetic.zero, values
        return cube

    def _halves(self, cube: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each class, views of the sets without it and of the same sets with it."""
        for bit in range(self.classes):
            pairs = cube.reshape(1 << bit, 2, cube.size >> (bit + 1))
            yield pairs[:, 0], pairs[:, 1]


@lru_cache(maxsize=4)
def power_set(classes: int) -> PowerSet:
    return PowerSet(classes)


@lru_cache(maxsize=256)
def small_lattice(sets: Sets, classes: int, max_groups: int = _QUICK_GROUPS) -> Lattice | None:
    """The closure of `sets`, or None if it has more than `max_groups` sets of several classes."""
    omega = (1 << classes) - 1
    closure, groups = {omega, *sets}, {omega}
    for new in sets:
        if new.bit_count() > 1 and new not in groups:  # a singleton meets a set in itself or ∅
            meets = {new & group for group in groups}
            closure |= meets
            groups |= {meet for meet in meets if meet.bit_count() > 1}
            if len(groups) > max(2 * classes, omega // 2):
                return power_set(classes)
            if len(groups) > max_groups:
                return None
    return SparseLattice(tuple(sorted(closure - {0})))


def any_lattice(sets: Sets, classes: int) -> Lattice | None:
    """A lattice that holds `sets`, even a costly one; None past the limits."""
    lattice = small_lattice(sets, classes)
    if lattice is None and classes > _QUICK_DENSE_CLASSES:
        lattice = small_lattice(sets, classes, MAX_GROUPS)
    if lattice is None and classes <= MAX_DENSE_CLASSES:
        return power_set(classes)
    return lattice


def lattice_for_product(sets: Sets, classes: int, tuples: int) -> Lattice | None:
    """A lattice, unless enumerating that many tuples of focal sets is cheaper."""
    return any_lattice(sets, classes) if tuples > 1 << classes else small_lattice(sets, classes)


def _selector(rows: list[int]) -> slice | Integers:
    """A slice where the rows are consecutive, since a slice does not copy."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else np.array(rows)
