"""Products of independent masses: each tuple of focal sets gives its mass to one set."""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache, partial, reduce

import numpy as np

from fusion_sim.belief.arithmetic import (
    LINEAR,
    LOG,
    LOG_TINY,
    NOISE,
    log,
    log_difference,
    log_floor,
    log_rescale,
    log_sum,
)
from fusion_sim.belief.errors import TooLargeError
from fusion_sim.belief.lattice import MAX_DENSE_CLASSES, Lattice, lattice_for_product
from fusion_sim.belief.log_table import (
    LogTable,
    Merge,
    Sets,
    all_sets,
    as_integers,
    blockwise,
    without_total_conflict,
)
from fusion_sim.core.arrays import Floats

MAX_TUPLES = 1 << 20  # of focal sets, enumerated in one step
_FEW_TUPLES = 256


def intersect(tables: Sequence[LogTable], *, normalise: bool) -> LogTable:
    """The conjunctive product on the non-empty sets, for tables of one shape."""
    tables = [table.nonempty() for table in tables]
    lattice = _lattice_for(tables)
    if lattice is None:
        product = enumerate_product(tables, np.bitwise_and, "average")
        return product.normalised() if normalise else product.nonempty()
    multiply = partial(_multiply_commonalities, lattice, normalise)
    logs = blockwise(multiply, *[table.on(lattice.sets) for table in tables])
    return LogTable(tables[0].classes, lattice.sets, without_total_conflict(logs))


def unite(tables: Sequence[LogTable]) -> LogTable:
    """The disjunctive product, for tables of one shape."""
    classes, omega = tables[0].classes, tables[0].omega
    sizes = [len(table.sets) for table in tables]
    most_sets_so_far = min(math.prod(sizes[:-1]), 2**classes)
    pairs_in_a_step = most_sets_so_far * max(sizes[1:], default=0)
    transform_cost = (classes + 1) * 2**classes
    if classes > MAX_DENSE_CLASSES or pairs_in_a_step <= min(transform_cost, MAX_TUPLES):
        return enumerate_product(tables, np.bitwise_or, "average")

    def complement(table: LogTable) -> LogTable:
        return LogTable(classes, tuple(omega ^ s for s in table.sets[::-1]), table.logs[::-1])

    # De Morgan's law lets the Möbius transform do unions too.
    return complement(with_conflict(intersect([complement(t) for t in tables], normalise=False)))


def log_commonalities(table: LogTable, lattice: Lattice) -> Floats:
    return blockwise(partial(_log_commonalities, lattice), table.nonempty().on(lattice.sets))


def from_log_commonalities(log_q: Floats, lattice: Lattice) -> LogTable:
    logs = blockwise(lambda block: lattice.invert(block, LOG), log_q)
    return LogTable(lattice.classes, lattice.sets, logs)


def log_conflict(product: LogTable) -> Floats:
    """What the non-empty sets of a conjunctive product leave for the empty set."""
    return log_difference(np.zeros(()), log_sum(product.logs), NOISE)


def with_conflict(product: LogTable, on: int = 0) -> LogTable:
    """Complete a conjunctive product by giving its conflict to the set `on`."""
    logs = np.concatenate([log_conflict(product)[None], product.logs])
    return product._replace(logs=logs).relabel((on, *product.sets))


def enumerate_product(
    tables: Sequence[LogTable], operation: np.ufunc, alternative: str | None
) -> LogTable:
    """Fold the tables pair of sets by pair of sets. All steps are sized before any is computed."""
    limit = pair_limit(max(table.sets[-1] for table in tables).bit_length())
    sets, merges = tables[0].sets, []
    for table in tables[1:]:
        pairs = len(sets) * len(table.sets)
        if pairs > limit:
            reason = f"the exact result needs {pairs:,} pairs of focal sets (limit {limit:,})"
            raise TooLargeError(reason, alternative)
        plan = _remembered_plan if pairs <= 4096 else _plan
        merges.append(plan(sets, table.sets, operation))
        sets = merges[-1].sets

    def fold(left: Floats, *others: Floats) -> Floats:
        for right, merge in zip(others, merges, strict=True):
            terms = (left[:, None] + right).reshape(len(merge.order), *left.shape[1:])
            left = merge.add(terms[merge.order])
        return left

    rows = max((len(merge.order) for merge in merges), default=1)
    return LogTable(tables[0].classes, sets, blockwise(fold, *[t.logs for t in tables], rows=rows))


def pair_limit(bits: int) -> int:
    """Sets too wide for a machine integer are slower to enumerate, so fewer are allowed."""
    return MAX_TUPLES if bits < 64 else MAX_TUPLES // 4


def _plan(left: Sets, right: Sets, operation: np.ufunc) -> Merge:
    return Merge.of(operation.outer(as_integers(left), as_integers(right)).ravel())


_remembered_plan = lru_cache(maxsize=256)(_plan)


def _lattice_for(tables: Sequence[LogTable]) -> Lattice | None:
    """The lattice to multiply commonalities on, or None where enumeration is cheaper."""
    sets = all_sets(tables)
    tuples = math.prod([len(table.sets) for table in tables[:128]])
    if sets != tables[0].sets and tuples <= _FEW_TUPLES and len(tables) <= 8:
        return None
    return lattice_for_product(sets, tables[0].classes, tuples)


def _log_commonalities(lattice: Lattice, logs: Floats) -> Floats:
    if log_floor(logs) > LOG_TINY:
        return log(lattice.sum_supersets(np.exp(logs), LINEAR))
    return lattice.sum_supersets(logs, LOG)


def _multiply_commonalities(lattice: Lattice, normalise: bool, *sources: Floats) -> Floats:
    """q = Π q_i, in plain numbers when that cannot underflow and in logarithms otherwise."""
    if sum(map(log_floor, sources)) <= LOG_TINY:
        log_q = reduce(operator.iadd, (_log_commonalities(lattice, logs) for logs in sources))
        logs = lattice.invert(log_q, LOG)
        return log_rescale(logs) if normalise else logs
    q = reduce(operator.imul, (lattice.sum_supersets(np.exp(logs), LINEAR) for logs in sources))
    masses = lattice.invert(q, LINEAR)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(masses / np.add.reduce(masses) if normalise else masses)
