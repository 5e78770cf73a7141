"""Rules built on a weighted mean of the sources."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fusion_sim.arrays import Floats
from fusion_sim.belief.arithmetic import log
from fusion_sim.belief.lattice import small_lattice
from fusion_sim.belief.log_table import LogTable, all_sets
from fusion_sim.belief.mass import on_masses
from fusion_sim.belief.measures import distance_sums
from fusion_sim.belief.products import from_log_commonalities, intersect, log_commonalities


@on_masses
def average(tables: Sequence[LogTable]) -> LogTable:
    """The mean of the sources."""
    return _mean(tables, np.ones(len(tables)))


@on_masses
def murphy(tables: Sequence[LogTable]) -> LogTable:
    """Murphy (2000): Dempster's rule on n copies of the mean."""
    return _dempster_of_mean(tables, np.ones(len(tables)))


@on_masses
def deng(tables: Sequence[LogTable]) -> LogTable:
    """Deng et al. (2004): each source weighs its similarity, 1 − distance, to the rest."""
    support = len(tables) - 1 - distance_sums(tables)
    support = np.where(support.sum(axis=0) > 1e-12, support, 1.0)  # none is supported: all alike
    return _dempster_of_mean(tables, support)


def _mean(tables: Sequence[LogTable], weights: Floats) -> LogTable:
    sets, shares = all_sets(tables), log(weights / weights.sum(axis=0))
    terms = (table.on(sets) + share for table, share in zip(tables, shares, strict=True))
    return LogTable(tables[0].classes, sets, reduce(np.logaddexp, terms))


def _dempster_of_mean(tables: Sequence[LogTable], weights: Floats) -> LogTable:
    mean, copies = _mean(tables, weights), len(tables)
    lattice = small_lattice(mean.sets, mean.classes)
    if lattice is None:
        return intersect([mean] * copies, normalise=True)
    return from_log_commonalities(copies * log_commonalities(mean, lattice), lattice).normalised()
