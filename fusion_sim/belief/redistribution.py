"""Rules that hand each partial conflict back to the sets that caused it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate

import numpy as np

from fusion_sim.belief.arithmetic import log
from fusion_sim.belief.errors import TooLargeError
from fusion_sim.belief.lattice import small_lattice
from fusion_sim.belief.log_table import LogTable, all_sets, as_integers, blockwise, positions
from fusion_sim.belief.mass import Mass, Rule, on_masses, unpack
from fusion_sim.belief.products import MAX_TUPLES, enumerate_product, intersect, pair_limit
from fusion_sim.core.arrays import Flags, Floats

_MANY_TUPLES = 10_000  # beyond which integrating is faster than enumerating
# The trapezoid rule in x, with t = exp(x − exp(−x)), gives ∫ exp(−t·s) dt = 1 / s to a relative
# 1e-11 for 1e-6 < s ≤ 1. Here s is a tuple's mean mass, and tuples below that range weigh nothing.
_X = np.arange(-11, 53) / 3
_NODES = np.exp(_X - np.exp(-_X))
_STEPS = _NODES * (1 + np.exp(-_X)) / 3


@on_masses
def dubois_prade(tables: Sequence[LogTable]) -> LogTable:
    """Each tuple of focal sets gives its mass to their intersection or, if empty, their union."""
    classes, omega = tables[0].classes, tables[0].omega
    # The high bits hold the complement, so one `&` tracks both the intersection and the union.
    doubled = [t.relabel([s | ((omega ^ s) << classes) for s in t.sets]) for t in tables]
    try:
        product = enumerate_product(doubled, np.bitwise_and, None)
    except TooLargeError as error:
        raise _refusal(
            error.reason, "dubois_prade", tables, omega, pair_limit(2 * classes)
        ) from None
    return product.relabel([(s & omega) or (omega ^ (s >> classes)) for s in product.sets])


@on_masses
def pcr6(tables: Sequence[LogTable]) -> LogTable:
    """Each conflicting tuple returns its mass to its sets, in proportion to their masses."""
    tuples = count_tuples(tables, "PCR6", len(tables))
    product = intersect(tables, normalise=False)
    sets = all_sets([product, *tables])
    shares: Callable[[Sequence[Floats]], Iterator[Floats]]
    if tuples > _MANY_TUPLES and len(tables) > 2 and _singletons_and_frame(tables):
        shares, width = _integrated_shares, len(_NODES) * len(sets)
    else:
        meets = reduce(
            lambda a, b: np.bitwise_and.outer(a, b).ravel(), (as_integers(t.sets) for t in tables)
        )
        shares, width = partial(_enumerated_shares, conflicting=meets == 0), tuples
    rows = [positions(table.sets, sets) for table in tables]

    def add_shares(logs: Floats, *sources: Floats) -> Floats:
        returned = np.zeros(logs.shape)
        for source_rows, share in zip(rows, shares([np.exp(s) for s in sources]), strict=True):
            returned[source_rows] += share
        return np.logaddexp(logs, log(returned))

    agreed = product.on(sets).reshape(len(sets), -1)
    logs = blockwise(add_shares, agreed, *[table.flat() for table in tables], rows=width)
    return LogTable(product.classes, sets, logs.reshape(len(sets), *product.shape)).normalised()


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
    # On two sources all the PCR rules agree, so one fold serves them all.
    raise _refusal(reason, "pcr6", tables, reach, MAX_TUPLES)


def _folded(rule: Rule, masses: Sequence[Mass]) -> Mass:
    unpack(masses)  # refuses what no rule would take, even if there is nothing to fold
    return reduce(lambda a, b: rule((a, b)), masses)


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


def _integrated_shares(sources: Sequence[Floats]) -> Iterator[Floats]:
    """The same shares for singleton-plus-frame masses, in O(classes).

    As 1 / Σ m_j = ∫ Π exp(−t·m_j) dt, the sum over tuples becomes, at each t, a conjunctive
    product of the damped masses u_j = m_j·exp(−t·m_j).
    """
    times, steps = _NODES / len(sources), _STEPS / len(sources)
    damped = [m[..., None] * np.exp(np.maximum(m[..., None] * -times, -60.0)) for m in sources]
    # Rows: the commonality of each class, that of Ω, and the total.
    factors = [np.concatenate([u[:-1] + u[-1], u[-1:], u.sum(axis=0)[None]]) for u in damped]
    one = np.ones(())
    before = accumulate(factors[:-1], np.multiply, initial=one)
    after = list(accumulate(factors[:0:-1], np.multiply, initial=one))[::-1]
    for m, u, earlier, later in zip(sources, damped, before, after, strict=True):
        others = earlier * later
        # What the other sources leave in agreement with a class is its commonality; with Ω, it
        # is their mass on every non-empty set.
        agreeing, total = others[:-1], others[-1]
        agreeing[-1] += (agreeing[:-1] - agreeing[-1]).sum(axis=0)
        yield m * np.maximum((u * (total - agreeing)) @ steps, 0.0)


def _singletons_and_frame(tables: Sequence[LogTable]) -> bool:
    sets = tables[0].sets
    simple = sets[-1] == tables[0].omega and all(s.bit_count() == 1 for s in sets[:-1])
    return simple and all(table.sets == sets for table in tables)


def _refusal(
    reason: str, rule: str, tables: Sequence[LogTable], reach: int, limit: int
) -> TooLargeError:
    """Name the sequential form only if it is sure to fit: its results have at most `reach` sets."""
    sets = len(tables[0].sets)
    for table in tables[1:]:
        if sets * len(table.sets) > limit:
            return TooLargeError(f"{reason}, and {rule}_sequential may not fit either", "yager")
        sets = min(reach, (sets + 1) * (len(table.sets) + 1))
    return TooLargeError(reason, f"{rule}_sequential")
