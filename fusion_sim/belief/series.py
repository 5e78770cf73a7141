"""Combining the items of a batch along one of its axes."""

from collections.abc import Callable

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fusion_sim.belief import evidence
from fusion_sim.belief.arithmetic import Array
from fusion_sim.belief.errors import TotalConflictError
from fusion_sim.belief.lattice import Lattice, lattice_for_product
from fusion_sim.belief.mass import Mass
from fusion_sim.belief.products import from_log_commonalities, log_commonalities, with_conflict
from fusion_sim.belief.rules import find_rule
from fusion_sim.belief.table import Table

# Rules that are one NumPy reduction along the axis, in the right coordinates.
_REDUCTIONS = {"dempster", "conjunctive", "yager", "cautious", "average", "murphy"}
# Rules for which the result so far stands for all the sources so far.
_FOLDS = {"dempster", "conjunctive", "disjunctive", "pcr6_sequential", "dubois_prade_sequential"}
_FEW_GROUPS = 8

Reduction = Callable[[np.ufunc, Array], Array]


def combine_along(mass: Mass, axis: int, rule: str) -> Mass:
    function, axis = find_rule(rule), _checked_axis(mass, axis)
    # NumPy reduces a short axis slowly; there a loop over the sources is faster.
    if mass.shape[axis] > 16 and (lattice := _lattice_for(mass, axis, rule)):
        count = np.array(float(mass.shape[axis]))
        table = _reduce(mass._table, lattice, rule, lambda f, x: f.reduce(x, axis + 1), count)
        return Mass._of(mass.frame, table)
    return function(_sources(mass, axis))


def accumulate(mass: Mass, axis: int, rule: str) -> Mass:
    function, axis = find_rule(rule), _checked_axis(mass, axis)
    if lattice := _lattice_for(mass, axis, rule):
        counts = np.arange(1.0, mass.shape[axis] + 1).reshape(
            -1, *[1] * len(mass.shape[axis + 1 :])
        )
        table = _reduce(mass._table, lattice, rule, lambda f, x: f.accumulate(x, axis + 1), counts)
        return Mass._of(mass.frame, table)

    sources = _sources(mass, axis)
    results: list[Mass] = []
    try:
        for k, source in enumerate(sources):
            fold = rule in _FOLDS and k > 0
            results.append(function([results[-1], source] if fold else sources[: k + 1]))
    except TotalConflictError as error:
        where = np.zeros(mass.shape, dtype=bool)
        np.moveaxis(where, axis, 0)[len(results)] = error.where
        raise TotalConflictError(where) from None
    return Mass.stack(results, axis)


def _reduce(table: Table, lattice: Lattice, rule: str, along: Reduction, counts: Array) -> Table:
    if rule == "cautious":
        return evidence.mass_on(along(np.maximum, evidence.weights_on(table, lattice)), lattice)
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


def _lattice_for(mass: Mass, axis: int, rule: str) -> Lattice | None:
    if rule not in _REDUCTIONS:
        return None
    classes, sets, _ = mass._table
    return lattice_for_product(sets, classes, len(sets) ** min(mass.shape[axis], 128))


def _sources(mass: Mass, axis: int) -> list[Mass]:
    """The items along the axis. Where there are many sets, each keeps only those that it uses."""
    table = mass._table
    items = [table._replace(logs=logs) for logs in np.moveaxis(table.logs, axis + 1, 0)]
    if len(table.sets) > table.classes + _FEW_GROUPS:
        items = [item.pruned() for item in items]
    return [Mass._of(mass.frame, item) for item in items]


def _checked_axis(mass: Mass, axis: int) -> int:
    axis = normalize_axis_index(axis, len(mass.shape), "batch")
    if mass.shape[axis] == 0:
        raise ValueError(f"at least one mass is needed, but batch axis {axis} is empty")
    return axis
