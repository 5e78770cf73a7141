"""A user's rule on any batch, even if it was written for single masses."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fusion_sim.belief.errors import TotalConflictError
from fusion_sim.belief.log_table import all_sets
from fusion_sim.belief.mass import Mass, Rule, unpack
from fusion_sim.core.errors import InputError


class BatchedRule:
    """Hands a rule whole batches if it treats their items apart, and otherwise one at a time.

    Code for one mass may fail on a batch or, worse, sum over its items and raise no error. So one
    item of every batch is worked out again alone. That shows nothing if the items are all alike,
    so each layout of sources is also tried once on random masses.
    """

    def __init__(self, name: str, function: Rule) -> None:
        self.name, self.function = name, function
        self._mixes: dict[Hashable, bool] = {}

    def __call__(self, masses: Sequence[Mass], **parameters: Any) -> Mass:
        if parameters:
            return BatchedRule(self.name, partial(self.function, **parameters))(masses)
        frame, tables = unpack(masses)
        masses = [Mass._of(frame, table) for table in tables]
        if not masses[0].shape:
            return self._whole(masses)
        try:
            result = self._whole(masses)
        except TotalConflictError:
            raise
        except Exception:
            result = None  # if the rule is at fault and not the batch, an item will raise it again
        if result is None or self._differs(result, masses) or self._mixes_items(masses):
            return self._one_by_one(masses)
        return result

    def _whole(self, masses: Sequence[Mass]) -> Mass:
        result = self.function(masses)
        if not isinstance(result, Mass) or result.frame != masses[0].frame:
            found = result.frame if isinstance(result, Mass) else type(result).__name__
            raise InputError(
                f"the rule {self.name!r} must return a Mass on its sources' frame, not {found}"
            )
        return result

    def _one_by_one(self, masses: Sequence[Mass]) -> Mass:
        shape = masses[0].shape
        results, conflicting = [], np.zeros(shape, dtype=bool)
        for index, item in enumerate(zip(*(mass.reshape(-1) for mass in masses), strict=True)):
            try:
                results.append(self._whole(list(item)))
            except TotalConflictError:
                conflicting.flat[index] = True
        if conflicting.any():
            raise TotalConflictError(conflicting)
        return Mass.stack(results).reshape(shape) if results else masses[0]

    def _differs(self, result: Mass, masses: Sequence[Mass]) -> bool:
        if result.shape != masses[0].shape:
            return True
        last = (-1,) * len(result.shape)
        with suppress(Exception):  # a rule that needs a batch cannot be checked
            tables = [result[last]._table, self._whole([mass[last] for mass in masses])._table]
            first, second = (np.exp(table.on(all_sets(tables))) for table in tables)
            return not np.allclose(first, second, rtol=0, atol=1e-9)
        return False

    def _mixes_items(self, masses: Sequence[Mass]) -> bool:
        layout = (len(masses[0].shape), *(mass._table.sets for mass in masses))
        if layout not in self._mixes:
            self._mixes[layout] = False
            samples = _random_like(masses)
            with suppress(Exception):
                self._mixes[layout] = self._differs(self._whole(samples), samples)
        return self._mixes[layout]


def _random_like(masses: Sequence[Mass]) -> list[Mass]:
    """Small batches with the same sets and as many axes."""
    rng, shape = np.random.default_rng(0), (3,) * len(masses[0].shape)
    samples = []
    for mass in masses:
        values = rng.dirichlet(np.ones(len(mass._table.sets)), shape)
        table = mass._table._replace(logs=np.log(np.moveaxis(values, -1, 0)))
        samples.append(Mass._of(mass.frame, table))
    return samples
