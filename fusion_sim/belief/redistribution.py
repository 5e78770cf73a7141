"""Rules that hand each partial conflict back to the sets that caused it."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from fusion_sim.belief.arithmetic import Array, log
from fusion_sim.belief.errors import TooLargeError
from fusion_sim.belief.lattice import small_lattice
from fusion_sim.belief.products import MAX_TUPLES, enumerate_product, intersect, pair_limit
from fusion_sim.belief.table import Table, all_sets, as_integers, blockwise, positions


def dubois_prade(tables: Sequence[Table]) -> Table:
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


def pcr6(tables: Sequence[Table]) -> Table:
    """Each conflicting tuple returns its mass to its sets, in proportion to their masses."""
    tuples = math.prod(len(table.sets) for table in tables)
    if tuples > MAX_TUPLES:
        reason = f"PCR6 of {len(tables)} sources needs over {MAX_TUPLES:,} tuples of focal sets"
        lattice = small_lattice(all_sets(tables), tables[0].classes)
        reach = len(lattice.sets) if lattice else tables[0].omega
        raise _refusal(reason, "pcr6", tables, reach, MAX_TUPLES)
    meets = reduce(
        lambda a, b: np.bitwise_and.outer(a, b).ravel(), (as_integers(t.sets) for t in tables)
    )
    product = intersect(tables, normalise=False)
    sets = all_sets([product, *tables])
    rows, conflicting = [positions(table.sets, sets) for table in tables], meets == 0

    def add_returns(logs: Array, *sources: Array) -> Array:
        returned = np.zeros(logs.shape)
        shares = _shares([np.exp(source) for source in sources], conflicting)
        for source_rows, share in zip(rows, shares, strict=True):
            returned[source_rows] += share
        return np.logaddexp(logs, log(returned))

    logs = blockwise(
        add_returns,
        product.on(sets).reshape(len(sets), -1),
        *[t.flat() for t in tables],
        rows=tuples,
    )
    return Table(product.classes, sets, logs.reshape(len(sets), *product.shape)).normalised()


def _shares(sources: Sequence[Array], conflicting: NDArray[np.bool_]) -> Iterator[Array]:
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
    reason: str, rule: str, tables: Sequence[Table], reach: int, limit: int
) -> TooLargeError:
    """Name the sequential form only if it is sure to fit: its results have at most `reach` sets."""
    sets = len(tables[0].sets)
    for table in tables[1:]:
        if sets * len(table.sets) > limit:
            return TooLargeError(f"{reason}, and {rule}_sequential may not fit either", "yager")
        sets = min(reach, (sets + 1) * (len(table.sets) + 1))
    return TooLargeError(reason, f"{rule}_sequential")
