"""Rules that multiply the sources, and differ in what becomes of the conflict."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import checks, decomposition
from fusion_sim.belief.discounting import discount
from fusion_sim.belief.log_table import LogTable, all_sets, broadcast
from fusion_sim.belief.mass import Mass, on_masses, unpack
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


def evidential_reasoning(
    masses: Iterable[Mass],
    weights: Sequence[ArrayLike] | None = None,
    reliabilities: Sequence[ArrayLike] | None = None,
) -> Mass:
    """Yang and Xu (2013), for sources that each have a weight and a reliability.

    It scales each source by w / (1 + w − r), and leaves the rest to the other sources, not to the
    frame.

    Parameters
    ----------
    masses : the n sources.
    weights : w from 0 to 1 for each: a number, or an array for a batch. By default 1 / n.
    reliabilities : r, in the same form. By default w.

    Examples
    --------
    >>> from fusion_sim.belief import Frame
    >>> frame = Frame(["a", "b"])
    >>> evidential_reasoning([Mass(frame, {"a": 1}), Mass(frame, {"b": 1})], [0.75, 0.25])
    Mass({a}: 0.9, {b}: 0.1)
    """
    frame, tables = unpack(masses)
    count = len(tables)
    if weights is None:
        weights = [1 / count] * count
    if reliabilities is None:
        reliabilities = weights
    all_w = checks.per_source(weights, count, "weight", 1)
    all_r = checks.per_source(reliabilities, count, "reliability", 1)
    checks.refuse(~all_w.any(axis=0), "at least one weight must be positive")
    # What a source withholds goes to a set P with P ∩ A = A for every A, even the frame. The whole
    # of a frame with one more class is such a set, so discounting on that frame does it.
    discounted = []
    for table, w, r in zip(tables, all_w, all_r, strict=True):
        checks.refuse((w == 0) & (r == 1), "a fully reliable source needs a positive weight")
        widened = table._replace(classes=len(frame) + 1)
        discounted.append(discount(widened, np.asarray(w / (1 - r + w))))
    product = intersect(broadcast(discounted), normalise=False)
    # The mass left on P is rescaled away, as the conflict is.
    without_p = product.relabel([0 if s == product.omega else s for s in product.sets])
    return Mass._of(frame, without_p._replace(classes=len(frame)).normalised())
