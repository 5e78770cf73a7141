"""Products of independent masses: each tuple of focal sets gives its mass to one set."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

import numpy as np

from fusion_sim.belief.arithmetic import (
    LINEAR,
    LOG,
    LOG_TINY,
    NOISE,
    Array,
    log,
    log_difference,
    log_sum,
)
from fusion_sim.belief.errors import TooLargeError
from fusion_sim.belief.lattice import MAX_DENSE_CLASSES, Lattice, power_set, small_lattice
from fusion_sim.belief.table import Merge, Sets, Table, all_sets, blocks, require_agreement

MAX_TUPLES = 1 << 20  # of focal sets, enumerated in one step
_FEW_TUPLES = 256

SetOperation = Callable[[int, int], int]


def intersect(tables: Sequence[Table], *, normalise: bool) -> Table:
    """The conjunctive product on the non-empty sets, for tables of one shape."""
    tables = [table.nonempty() for table in tables]
    lattice = _lattice_for(tables)
    if lattice is None:
        product = enumerate_product(tables, operator.and_, "average").nonempty()
    elif sum(table.log_floor() for table in tables) > LOG_TINY:
        return _intersect_linear(tables, lattice, normalise)
    else:
        log_q = reduce(np.add, (log_commonalities(table, lattice) for table in tables))
        product = from_log_commonalities(log_q, lattice)
    return product.normalised() if normalise else product


def unite(tables: Sequence[Table]) -> Table:
    """The disjunctive product, for tables of one shape."""
    classes, omega = tables[0].classes, tables[0].omega
    try:
        return enumerate_product(tables, operator.or_, "average")
    except TooLargeError:
        if classes > MAX_DENSE_CLASSES:
            raise

    def complement(table: Table) -> Table:
        return Table(classes, tuple(omega ^ s for s in table.sets[::-1]), table.logs[::-1])

    # De Morgan's law lets the Möbius transform do unions too.
    return complement(with_conflict(intersect([complement(t) for t in tables], normalise=False)))


def log_commonalities(table: Table, lattice: Lattice) -> Array:
    logs = table.nonempty().on(lattice.sets)
    if table.log_floor() > LOG_TINY:
        return log(lattice.sum_supersets(np.exp(logs), LINEAR))
    return lattice.sum_supersets(logs, LOG)


def from_log_commonalities(log_q: Array, lattice: Lattice) -> Table:
    return Table(lattice.sets[-1].bit_length(), lattice.sets, lattice.invert(log_q, LOG))


def log_conflict(product: Table) -> Array:
    """What the non-empty sets of a conjunctive product leave for the empty set."""
    return log_difference(np.zeros(()), log_sum(product.logs), NOISE)


def with_conflict(product: Table, on: int = 0) -> Table:
    """Complete a conjunctive product by giving its conflict to the set `on`."""
    logs = np.concatenate([log_conflict(product)[None], product.logs])
    return product._replace(logs=logs).relabel((on, *product.sets))


def enumerate_product(
    tables: Sequence[Table], operation: SetOperation, alternative: str | None
) -> Table:
    """Fold the tables pair of sets by pair of sets. All steps are sized before any is computed."""
    sets, merges = tables[0].sets, []
    for table in tables[1:]:
        pairs = len(sets) * len(table.sets)
        if pairs > MAX_TUPLES:
            reason = f"the exact result needs {pairs:,} pairs of focal sets (limit {MAX_TUPLES:,})"
            raise TooLargeError(reason, alternative)
        plan = _remembered_plan if pairs <= 4096 else _plan
        merges.append(plan(sets, table.sets, operation))
        sets = merges[-1].sets

    shape, left = tables[0].shape, tables[0].flat()
    for table, merge in zip(tables[1:], merges, strict=True):
        right = table.flat()
        i, j = np.divmod(merge.order, len(right))
        product = np.empty((len(merge.sets), right.shape[1]))
        for block in blocks(shape, len(i)):
            product[:, block] = merge.add(left[i, block] + right[j, block])
        left = product
    return Table(tables[0].classes, sets, left.reshape(len(sets), *shape))


def _plan(left: Sets, right: Sets, operation: SetOperation) -> Merge:
    return Merge.of([operation(a, b) for a in left for b in right])


_remembered_plan = lru_cache(maxsize=256)(_plan)


def _lattice_for(tables: Sequence[Table]) -> Lattice | None:
    """The lattice to multiply commonalities on, or None where enumeration is cheaper."""
    classes, sets = tables[0].classes, all_sets(tables)
    tuples = math.prod(len(table.sets) for table in tables[:32])
    if tuples <= _FEW_TUPLES and len(tables) <= 8 and any(t.sets != sets for t in tables):
        return None
    lattice = small_lattice(sets, classes)
    if lattice is None and classes <= MAX_DENSE_CLASSES and tuples > 1 << classes:
        return power_set(classes)
    return lattice


def _intersect_linear(tables: Sequence[Table], lattice: Lattice, normalise: bool) -> Table:
    """The product of commonalities in plain numbers, for when none of them can underflow."""
    shape, rows = tables[0].shape, len(lattice.sets)
    sources = [table.on(lattice.sets).reshape(rows, -1) for table in tables]
    logs = np.empty(sources[0].shape)
    totals = np.ones(logs.shape[1])
    with np.errstate(divide="ignore", invalid="ignore"):
        for block in blocks(shape, 4 * rows):
            q = (lattice.sum_supersets(np.exp(source[:, block]), LINEAR) for source in sources)
            masses = lattice.invert(reduce(operator.imul, q), LINEAR)
            if normalise:
                masses /= masses.sum(axis=0, out=totals[block])
            np.log(masses, out=logs[:, block])
    require_agreement(totals.reshape(shape) == 0)
    return Table(tables[0].classes, lattice.sets, logs.reshape(rows, *shape))
