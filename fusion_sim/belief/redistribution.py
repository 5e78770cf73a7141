"""Rules that hand each partial conflict back to the sets that caused it."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from fusion_sim.belief.arithmetic import log
from fusion_sim.belief.errors import TooLargeError
from fusion_sim.belief.lattice import small_lattice
from fusion_sim.belief.log_table import (
    LogTable,
    Sets,
    added,
    all_sets,
    as_integers,
    blockwise,
    positions,
)
from fusion_sim.belief.mass import Mass, Rule, on_masses, unpack
from fusion_sim.belief.pcr_integral import integrated_shares, is_integrable, quadrature
from fusion_sim.belief.products import MAX_TUPLES, enumerate_product, intersect, pair_limit
from fusion_sim.core.arrays import Flags, Floats

_TUPLES_PER_TERM = 3  # a term of the integral takes as long as enumerating this many tuples


@on_masses
def dubois_prade(tables: Sequence[LogTable]) -> LogTable:
    """Each tuple of focal sets gives its mass to their intersection or, if empty, their union."""
    classes, omega = tables[0].classes, tables[0].omega

    # A union is the complement of the intersection of complements. So with each set's complement
    # in the bits above its own, one `&` tracks both the intersection and the union.
    def with_complement(focal: int) -> int:
        return focal | ((omega ^ focal) << classes)

    def intersection_or_union(both: int) -> int:
        intersection, union = both & omega, omega ^ (both >> classes)
        return intersection or union

    doubled = [table.relabel([with_complement(s) for s in table.sets]) for table in tables]
    try:
        product = enumerate_product(doubled, np.bitwise_and, None)
    except TooLargeError as error:
        raise _refusal(
            error.reason, "dubois_prade", tables, omega, pair_limit(2 * classes)
        ) from None
    return product.relabel([intersection_or_union(s) for s in product.sets])


@on_masses
def pcr6(tables: Sequence[LogTable]) -> LogTable:
    """Each conflicting tuple returns its mass to its sets, in proportion to their masses."""
    sets = tuple(sorted({*all_sets(tables), tables[0].omega}))
    if _is_better_integrated(tables, sets):
        returned = _returned_by_integral(tables, sets)
    else:
        returned = _returned_by_enumeration(tables)
    return added([intersect(tables, normalise=False), returned]).normalised()


def dubois_prade_sequential(masses: Sequence[Mass]) -> Mass:
    """The two-source rule, folded from left to right."""
    return _folded(dubois_prade, masses)


def pcr6_sequential(masses: Sequence[Mass]) -> Mass:
    """The two-source rule, folded from left to right."""
    return _folded(pcr6, masses)


def count_tuples(tables: Sequence[LogTable], title: str, max_sources: int) -> int:
    """How many tuples of focal sets a PCR rule enumerates; an error past its limits."""
    tuples = math.prod(len(table.sets) for table in tables)
    if tuples > MAX_TUPLES:
        reason = f"{title} of {len(tables)} sources needs over {MAX_TUPLES:,} tuples of focal sets"
    elif len(tables) > max_sources:
        reason = f"{title} takes at most {max_sources} sources"
    else:
        return tuples
    lattice = small_lattice(all_sets(tables), tables[0].classes)
    reach = len(lattice.sets) if lattice else tables[0].omega
    # On two sources all the PCR rules agree, so `pcr6_sequential` is the sequential form of each.
    raise _refusal(reason, "pcr6", tables, reach, MAX_TUPLES)


def _folded(rule: Rule, masses: Sequence[Mass]) -> Mass:
    unpack(masses)  # refuses what no rule would take, even if there is nothing to fold
    return reduce(lambda a, b: rule((a, b)), masses)


def _is_better_integrated(tables: Sequence[LogTable], sets: Sets) -> bool:
    if len(tables) < 2:
        return False
    tuples = math.prod(len(table.sets) for table in tables)
    terms = _integral_terms(len(tables), len(sets))
    is_quicker = tuples > min(_TUPLES_PER_TERM * terms, MAX_TUPLES)
    return is_quicker and is_integrable(sets, tables[0].omega)


def _integral_terms(sources: int, sets: int) -> int:
    return sources * sets * len(quadrature(sources, sets).times)


def _returned_by_integral(tables: Sequence[LogTable], sets: Sets) -> LogTable:
    """What PCR6 returns to each set, where `sets` are disjoint but for the frame."""

    def returned(*sources: Floats) -> Floats:
        return log(integrated_shares([np.exp(logs) for logs in sources]))

    sources = [table.on(sets).reshape(len(sets), -1) for table in tables]
    logs = blockwise(returned, *sources, rows=_integral_terms(len(tables), len(sets)))
    return LogTable(tables[0].classes, sets, logs.reshape(len(sets), *tables[0].shape))


def _returned_by_enumeration(tables: Sequence[LogTable]) -> LogTable:
    """What PCR6 returns to each set, from every tuple of focal sets."""
    tuples = count_tuples(tables, "PCR6", len(tables))
    sets = all_sets(tables)
    intersections = as_integers(tables[0].sets)
    for table in tables[1:]:
        intersections = np.bitwise_and.outer(intersections, as_integers(table.sets)).ravel()
    conflicting = intersections == 0
    rows = [positions(table.sets, sets) for table in tables]

    def returned(*sources: Floats) -> Floats:
        total = np.zeros((len(sets), sources[0].shape[1]))
        shares = _enumerated_shares([np.exp(logs) for logs in sources], conflicting)
        for source_rows, share in zip(rows, shares, strict=True):
            total[source_rows] += share
        return log(total)

    logs = blockwise(returned, *[table.flat() for table in tables], rows=tuples)
    return LogTable(tables[0].classes, sets, logs.reshape(len(sets), *tables[0].shape))


def _enumerated_shares(sources: Sequence[Floats], conflicting: Flags) -> Iterator[Floats]:
    """For source i and its set A: m_i(A) · Σ Π_j m_j / Σ_j m_j, over conflicting tuples with A."""
    items = sources[0].shape[1]
    # Shape (items, tuples). The offset turns 0 / 0 into 0 and changes no ratio that matters.
    products, sums = sources[-1].T, sources[-1].T + 1e-300
    for source in sources[-2::-1]:
        shape = (items, len(source) * sums.shape[1])
        products = (source.T[:, :, None] * products[:, None]).reshape(shape)
        sums = (source.T[:, :, None] + sums[:, None]).reshape(shape)
    ratios = np.divide(products, sums, out=sums)
    ratios *= conflicting
    for source in sources:
        by_set = ratios.reshape(items, len(source), ratios.shape[1] // len(source))
        yield source * by_set.sum(axis=2).T
        ratios = by_set.sum(axis=1)


def _refusal(
    reason: str, rule: str, tables: Sequence[LogTable], reach: int, limit: int
) -> TooLargeError:
    """The error, which suggests the sequential form only if that is sure to be within `limit`.

    `reach` is the most sets that a result of the fold can have.
    """
    sets = len(tables[0].sets)
    for table in tables[1:]:
        if sets * len(table.sets) > limit:
            return TooLargeError(f"{reason}, and {rule}_sequential may not fit either", "yager")
        sets = min(reach, (sets + 1) * (len(table.sets) + 1))
    return TooLargeError(reason, f"{rule}_sequential")
