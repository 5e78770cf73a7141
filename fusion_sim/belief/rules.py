"""Rules that multiply the sources, and differ in what becomes of the conflict."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fusion_sim.belief import decomposition
from fusion_sim.belief.log_table import LogTable, all_sets
from fusion_sim.belief.mass import on_masses
from fusion_sim.belief.products import intersect, unite, with_conflict


@on_masses
def dempster(tables: Sequence[LogTable]) -> LogTable:
    """Dempster (1967): the conflict is rescaled away."""
    return intersect(tables, normalise=True)


@on_masses
def conjunctive(tables: Sequence[LogTable]) -> LogTable:
    """Smets (1990): the conflict stays on ∅."""
    return with_conflict(intersect(tables, normalise=False))


@on_masses
def disjunctive(tables: Sequence[LogTable]) -> LogTable:
    """Smets (1993): each product goes to the union, so there is no conflict."""
    return unite(tables)


@on_masses
def yager(tables: Sequence[LogTable]) -> LogTable:
    """Yager (1987): the conflict goes to Ω."""
    return with_conflict(intersect(tables, normalise=False), on=tables[0].omega)


@on_masses
def cautious(tables: Sequence[LogTable]) -> LogTable:
    """Denœux (2008), for sources that share evidence: the largest weight on each set."""
    lattice = decomposition.lattice_of(all_sets(tables), tables[0].classes, "average")
    weights = reduce(np.maximum, (decomposition.weights_on(table, lattice) for table in tables))
    return decomposition.mass_on(weights, lattice)
