"""PCR5, PCR5+ and PCR6+, in which the sources that chose the same set claim a conflict together.

A *party* is a set with the sources that chose it in some tuple of focal sets. Far fewer parties
than tuples exist, so each party's weight is found once and sparse matrices do the rest.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fusion_sim.belief.arithmetic import log
from fusion_sim.belief.log_table import LogTable, Sets, added, as_integers, blockwise, positions
from fusion_sim.belief.mass import on_masses
from fusion_sim.belief.products import intersect
from fusion_sim.belief.redistribution import count_tuples
from fusion_sim.core.arrays import Flags, Floats, Integers

_MAX_SOURCES = 16  # planning compares every two sources in every tuple


@on_masses
def pcr5(tables: Sequence[LogTable]) -> LogTable:
    """Smarandache and Dezert (2005): a set claims the product of the masses that chose it."""
    return _redistribute(tables, "PCR5", multiply=True, plus=False)


@on_masses
def pcr5_plus(tables: Sequence[LogTable]) -> LogTable:
    """Dezert, Dezert and Smarandache (2021): PCR5, with no share for mere ignorance."""
    return _redistribute(tables, "PCR5+", multiply=True, plus=True)


@on_masses
def pcr6_plus(tables: Sequence[LogTable]) -> LogTable:
    """The same paper's PCR6+: a set claims the sum of the masses that chose it."""
    return _redistribute(tables, "PCR6+", multiply=False, plus=True)


class _Parties(NamedTuple):
    sets: Sets
    members: csr_array  # (parties, the rows of all sources)
    claims: csr_array  # (tuples, parties); a tuple without conflict has none
    by_set: csr_array  # (sets, parties)


def _redistribute(tables: Sequence[LogTable], title: str, multiply: bool, plus: bool) -> LogTable:
    tuples = count_tuples(tables, title, _MAX_SOURCES)
    sets, members, claims, by_set = _parties(tuple(table.sets for table in tables), plus)

    def returned(*sources: Floats) -> Floats:
        logs = np.concatenate(sources)
        weights = np.exp(members @ logs) if multiply else members @ np.exp(logs)
        products = reduce(_outer_rows, map(np.exp, sources))
        # A party gets π·w / Σw of each tuple's product π. The offset turns 0 / 0 into 0.
        ratios = products / (claims @ weights + 1e-300)
        return log(by_set @ (weights * (claims.T @ ratios)))

    agreed = intersect(tables, normalise=False)
    logs = blockwise(returned, *[table.flat() for table in tables], rows=tuples)
    shares = LogTable(agreed.classes, sets, logs.reshape(len(sets), *agreed.shape))
    return added([agreed, shares]).normalised()


def _outer_rows(left: Floats, right: Floats) -> Floats:
    return (left[:, None] * right).reshape(len(left) * len(right), left.shape[1])


@lru_cache(maxsize=4)
def _parties(sources: tuple[Sets, ...], plus: bool) -> _Parties:
    sets, count = tuple(sorted(set().union(*sources))), len(sources)
    grid = np.meshgrid(*[positions(each, sets) for each in sources], indexing="ij", copy=False)
    chosen = np.reshape(grid, (count, -1))  # (sources, tuples): an index into `sets`
    claiming = np.tile(np.bitwise_and.reduce(as_integers(sets)[chosen]) == 0, (count, 1))
    if plus:
        claiming &= _informative(chosen, sets)
    # A party's code is its set's index, followed by a bit for each source that is in it.
    codes = chosen << count
    for source, choice in enumerate(chosen):
        alike = chosen == choice
        codes[alike] |= 1 << source
        claiming[source + 1 :] &= ~alike[source + 1 :]  # count each party only once
    parties, party = np.unique(codes[claiming], return_inverse=True)
    claims = _ones(claiming.nonzero()[1], party, (chosen.shape[1], len(parties)))
    by_set = _ones(parties >> count, np.arange(len(parties)), (len(sets), len(parties)))

    row_sets = np.concatenate([positions(each, sets) for each in sources])
    row_sources = np.repeat(np.arange(count), [len(each) for each in sources])
    rows, candidates = by_set[row_sets].nonzero()
    member = (parties[candidates] >> row_sources[rows]) & 1 == 1
    members = _ones(candidates[member], rows[member], (len(parties), len(row_sets)))
    return _Parties(sets, members, claims, by_set)


def _informative(chosen: Integers, sets: Sets) -> Flags:
    """The sets of each tuple that are no larger than the largest one involved in its conflict.

    A set is involved if another of the tuple, no larger, is not inside it.
    """
    bitmasks, sizes = as_integers(sets)[chosen], np.array([s.bit_count() for s in sets])[chosen]
    involved = [
        ((sizes <= size) & (bitmasks & ~bitmask != 0)).any(axis=0)
        for bitmask, size in zip(bitmasks, sizes, strict=True)
    ]
    kept: Flags = sizes <= np.where(involved, sizes, 0).max(axis=0)
    return kept


def _ones(rows: Integers, columns: Integers, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
