"""Weakening a source that is not fully trusted."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief.arithmetic import log
from fusion_sim.belief.log_table import LogTable, broadcast, common_shape
from fusion_sim.belief.products import enumerate_product
from fusion_sim.core.arrays import Floats


def discount(table: LogTable, reliability: Floats) -> LogTable:
    """Shafer's discounting: m' = r·m, and the remaining 1 − r goes to Ω."""
    sets = table.sets if table.sets[-1] == table.omega else (*table.sets, table.omega)
    logs = table.broadcast(common_shape(table.shape, reliability.shape)).on(sets) + log(reliability)
    logs[-1] = np.logaddexp(logs[-1], log(1 - reliability))
    return LogTable(table.classes, sets, logs)


def discount_contexts(table: LogTable, contexts: Sequence[tuple[int, Floats]]) -> LogTable:
    """Contextual discounting (Mercier, Quost and Denœux).

    If the source is unreliable when the truth is in a context, that context cannot be ruled out:
    it is added to every focal set, with probability 1 − r.
    """
    doubts = [
        LogTable(
            table.classes, (0, context), log(np.stack([reliability, 1 - reliability]))
        ).pruned()
        for context, reliability in contexts
    ]
    return enumerate_product(broadcast([table, *doubts]), np.bitwise_or, None)


def reliability_at(age: ArrayLike, half_life: ArrayLike) -> Floats:
    """r = 2^(−age / half-life), so that ageing in two steps equals ageing in one."""
    age, half_life = np.asarray(age, dtype=float), np.asarray(half_life, dtype=float)
    if not (np.isfinite(age) & (age >= 0)).all():
        raise ValueError("age must be finite and not negative")
    if not (half_life > 0).all():
        raise ValueError("half_life must be positive")
    return np.asarray(np.exp2(-age / half_life))
