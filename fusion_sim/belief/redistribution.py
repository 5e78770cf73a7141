"""Rules that hand each partial conflict back to the sets that caused it."""

import math
import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from fusion_sim.belief.arithmetic import Array, log
from fusion_sim.belief.errors import TooLargeError
from fusion_sim.belief.products import MAX_TUPLES, enumerate_product, intersect
from fusion_sim.belief.table import Table, all_sets, blocks


def dubois_prade(tables: Sequence[Table]) -> Table:
    """Each tuple of focal sets gives its mass to their intersection or, if empty, their union."""
    classes, omega = tables[0].classes, tables[0].omega
    # The high bits hold the complement, so one `&` tracks both the intersection and the union.
    doubled = [t.relabel([s | (omega ^ s) << classes for s in t.sets]) for t in tables]
    alternative = "dubois_prade_sequential" if len(tables) > 2 else "yager"
    product = enumerate_product(doubled, operator.and_, alternative)
    return product.relabel([s & omega or omega ^ s >> classes for s in product.sets])


def pcr6(tables: Sequence[Table]) -> Table:
    """Each conflicting tuple returns its mass to its sets, in proportion to their masses."""
    if math.prod(len(table.sets) for table in tables) > MAX_TUPLES:
        raise TooLargeError(
            f"exact PCR6 of these {len(tables)} sources needs more than {MAX_TUPLES:,} tuples of "
            "focal sets",
            "pcr6_sequential" if len(tables) > 2 else "yager",
        )
    parts = [intersect(tables, normalise=False)]
    for table, returned in zip(tables, _returned_masses(tables), strict=True):
        parts.append(table._replace(logs=log(returned).reshape(table.logs.shape)))
    sets = all_sets(parts)
    logs = reduce(np.logaddexp, (part.on(sets) for part in parts))
    return Table(tables[0].classes, sets, logs).normalised()


def _returned_masses(tables: Sequence[Table]) -> list[Array]:
    """For source i and its set A: m_i(A) · Σ Π_j m_j / Σ_j m_j, over conflicting tuples with A."""
    kind = np.int64 if tables[0].classes < 64 else object
    meets = reduce(
        lambda a, b: np.bitwise_and.outer(a, b).ravel(), (np.array(t.sets, kind) for t in tables)
    )
    agreeing = np.flatnonzero(meets)
    masses = [np.exp(table.flat()) for table in tables]
    returned = [np.empty(mass.shape) for mass in masses]
    for block in blocks(tables[0].shape, len(meets)):
        sources = [mass[:, block] for mass in masses]
        ratios = _over_tuples(np.multiply, sources)
        # The offset turns 0 / 0 into 0 and is too small to change any other ratio that matters.
        ratios /= _over_tuples(np.add, [sources[0] + 1e-300, *sources[1:]])
        ratios[:, agreeing] = 0.0
        for source, share in zip(sources, returned, strict=True):
            by_set = ratios.reshape(len(ratios), len(source), -1)
            share[:, block] = source * by_set.sum(axis=2).T
            ratios = by_set.sum(axis=1)
    return returned


def _over_tuples(operation: np.ufunc, sources: Sequence[Array]) -> Array:
    """The operation over every tuple of rows, shape (items, tuples); the first source is slowest."""
    items = sources[0].shape[1]
    result = sources[-1].T.copy()
    for source in sources[-2::-1]:
        result = operation(source.T[:, :, None], result[:, None], order="C").reshape(items, -1)
    return result
