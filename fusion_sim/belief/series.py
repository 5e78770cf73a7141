"""Combining the items of a batch along one of its axes."""

from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fusion_sim.belief import decomposition
from fusion_sim.belief.errors import TotalConflictError
from fusion_sim.belief.lattice import Lattice, lattice_for_product
from fusion_sim.belief.log_table import LogTable, TableRule, stack
from fusion_sim.belief.products import from_log_commonalities, log_commonalities, with_conflict
from fusion_sim.core.arrays import Floats

# Rules that are one NumPy reduction along the axis, in the right coordinates.
_REDUCTIONS = {"dempster", "conjunctive", "yager", "cautious", "average", "murphy"}
# Rules for which the result so far stands for all the sources so far.
_FOLDS = {"dempster", "conjunctive", "disjunctive", "pcr6_sequential", "dubois_prade_sequential"}
_FEW_GROUPS = 8

Reduction = Callable[[np.ufunc, Floats], Floats]


def combine_along(table: LogTable, axis: int, rule: str, function: TableRule) -> LogTable:
    axis = _checked_axis(table, axis)
    # NumPy reduces a short axis slowly; there a loop over the sources is faster.
    if table.shape[axis] > 16 and (lattice := _lattice_for(table, axis, rule)):
        count = np.array(float(table.shape[axis]))
        return _reduce(table, lattice, rule, lambda f, x: f.reduce(x, axis + 1), count)
    return function(_sources(table, axis))


def accumulate(table: LogTable, axis: int, rule: str, function: TableRule) -> LogTable:
    axis = _checked_axis(table, axis)
    if lattice := _lattice_for(table, axis, rule):
        later_axes = [1] * len(table.shape[axis + 1 :])
        counts = np.arange(1.0, table.shape[axis] + 1).reshape(-1, *later_axes)
        return _reduce(table, lattice, rule, lambda f, x: f.accumulate(x, axis + 1), counts)

    sources = _sources(table, axis)
    results: list[LogTable] = []
    try:
        for k, source in enumerate(sources):
            fold = rule in _FOLDS and k > 0
            results.append(function([results[-1], source] if fold else sources[: k + 1]))
    except TotalConflictError as error:
        where = np.zeros(table.shape, dtype=bool)
        np.moveaxis(where, axis, 0)[len(results)] = error.where
        raise TotalConflictError(where) from None
    return stack(results, axis)


def _reduce(
    table: LogTable, lattice: Lattice, rule: str, along: Reduction, counts: Floats
) -> LogTable:
    if rule == "cautious":
        return decomposition.mass_on(
            along(np.maximum, decomposition.weights_on(table, lattice)), lattice
        )
    if rule in ("average", "murphy"):
        mean = table._replace(logs=along(np.logaddexp, table.logs) - np.log(counts))
        if rule == "average":
            return mean
        log_q = counts * log_commonalities(mean, lattice)
    else:
        log_q = along(np.add, log_commonalities(table, lattice))
    product = from_log_commonalities(log_q, lattice)
    if rule in ("dempster", "murphy"):
        return product.normalised()
    return with_conflict(product, on=table.omega if rule == "yager" else 0)


def _lattice_for(table: LogTable, axis: int, rule: str) -> Lattice | None:
    if rule not in _REDUCTIONS:
        return None
    classes, sets, _ = table
    return lattice_for_product(sets, classes, len(sets) ** min(table.shape[axis], 128))


def _sources(table: LogTable, axis: int) -> list[LogTable]:
    """The items along the axis. Where there are many sets, each keeps only those that it uses."""
    items = [table._replace(logs=logs) for logs in np.moveaxis(table.logs, axis + 1, 0)]
    if len(table.sets) > table.classes + _FEW_GROUPS:
        return [item.pruned() for item in items]
    return items


def _checked_axis(table: LogTable, axis: int) -> int:
    axis = normalize_axis_index(axis, len(table.shape), "batch")
    if table.shape[axis] == 0:
        raise ValueError(f"at least one mass is needed, but batch axis {axis} is empty")
    return axis
