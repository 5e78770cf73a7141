"""The one representation behind `Mass`: focal sets as bitmasks, and a row of log-masses for each.

The focal axis comes first, so that every operation runs along long contiguous rows of the batch.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusion_sim.belief.arithmetic import finite_or_zero, log, log_rescale
from fusion_sim.belief.errors import TotalConflictError
from fusion_sim.core.arrays import Flags, Floats, Integers

Sets: TypeAlias = tuple[int, ...]  # ascending, so a superset comes after its subsets

_BLOCK = 1 << 17  # numbers per temporary array: 1 MB stays in the cache


class LogTable(NamedTuple):
    classes: int
    sets: Sets
    logs: Floats  # (len(sets), *batch)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.logs.shape[1:]

    @property
    def omega(self) -> int:
        return (1 << self.classes) - 1

    def row(self, bitmask: int) -> Floats:
        """The log-mass of one set."""
        if bitmask in self.sets:
            return np.asarray(self.logs[self.sets.index(bitmask)])
        return np.full(self.shape, -np.inf)

    def on(self, sets: Sets) -> Floats:
        """The log-masses laid out on a larger family of sets."""
        if sets == self.sets:
            return self.logs
        logs = np.full((len(sets), *self.shape), -np.inf)
        logs[positions(self.sets, sets)] = self.logs
        return logs

    def broadcast(self, shape: tuple[int, ...]) -> "LogTable":
        if shape == self.shape:
            return self
        logs = np.expand_dims(self.logs, tuple(range(1, 1 + len(shape) - len(self.shape))))
        return self._replace(logs=np.broadcast_to(logs, (len(self.sets), *shape)))

    def flat(self) -> Floats:
        """The log-masses with a single batch axis."""
        return self.logs.reshape(len(self.sets), -1)

    def scaled(self, log_factor: Floats) -> "LogTable":
        """Every mass times a factor, which broadcasts against the batch."""
        logs = self.broadcast(common_shape(self.shape, np.shape(log_factor))).logs
        return self._replace(logs=logs + log_factor)

    def relabel(self, sets: Sequence[int]) -> "LogTable":
        """Move each row to a new set, adding up rows that land on the same one."""
        merge = Merge.of(as_integers(sets))
        return LogTable(self.classes, merge.sets, merge.add(self.logs[merge.order]))

    def pruned(self) -> "LogTable":
        """Without the sets that have no mass in any item."""
        used = self.flat().max(axis=1, initial=-np.inf) > -np.inf
        if used.all() or not used.any():
            return self
        return LogTable(
            self.classes, tuple(self.sets[i] for i in used.nonzero()[0]), self.logs[used]
        )

    def nonempty(self) -> "LogTable":
        """Without the empty set, and not normalised."""
        if self.sets[0] != 0:
            return self
        if len(self.sets) == 1:
            return LogTable(self.classes, (self.omega,), np.full_like(self.logs, -np.inf))
        return LogTable(self.classes, self.sets[1:], self.logs[1:])

    def normalised(self) -> "LogTable":
        """Divided by the actual sum over non-empty sets; 1 − conflict would drift."""
        classes, sets, logs = self.nonempty()
        return LogTable(classes, sets, without_total_conflict(blockwise(log_rescale, logs)))


TableRule: TypeAlias = Callable[[Sequence[LogTable]], LogTable]


class Merge(NamedTuple):
    """How to add up rows that share a set: sort them by `order`, then sum each run."""

    sets: Sets
    order: Integers
    starts: Integers
    counts: Integers

    @classmethod
    def of(cls, row_sets: NDArray[Any]) -> "Merge":
        sets, targets, counts = np.unique(row_sets, return_inverse=True, return_counts=True)
        return cls(tuple(sets.tolist()), targets.argsort(), counts.cumsum() - counts, counts)

    def add(self, ordered: Floats) -> Floats:
        if len(self.sets) == len(ordered):
            return ordered
        if ordered.size < 1024:
            return np.logaddexp.reduceat(ordered, self.starts)
        peak = finite_or_zero(np.maximum.reduceat(ordered, self.starts))
        scaled = np.exp(ordered - peak.repeat(self.counts, axis=0))
        return peak + log(np.add.reduceat(scaled, self.starts))


def without_total_conflict(rescaled: Floats) -> Floats:
    """The log-masses as they are, or an error if rescaling an item gave 0 / 0."""
    total_conflict = np.isnan(rescaled[0])
    if np.count_nonzero(total_conflict):
        raise TotalConflictError(total_conflict)
    return rescaled


def as_integers(sets: Sequence[int]) -> NDArray[Any]:
    """Bitmasks as an array: machine integers if they fit, Python's otherwise."""
    return np.array(sets, dtype=np.int64 if max(sets) < 1 << 63 else object)


def positions(wanted: Iterable[int], sets: Sets) -> Integers:
    position = {bitmask: i for i, bitmask in enumerate(sets)}
    return np.array([position[bitmask] for bitmask in wanted], dtype=np.intp)


@lru_cache(maxsize=16)
def singletons(classes: int) -> Sets:
    return tuple(1 << i for i in range(classes))


def membership(sets: Sequence[int], classes: int) -> Flags:
    """Which classes each set holds, shape (len(sets), classes)."""
    width = (classes + 7) // 8
    packed = np.frombuffer(b"".join(s.to_bytes(width, "little") for s in sets), dtype=np.uint8)
    bits = np.unpackbits(packed.reshape(-1, width), axis=1, count=classes, bitorder="little")
    return bits.astype(bool)


def all_sets(tables: Sequence[LogTable]) -> Sets:
    """The sets that any of the tables has."""
    first = tables[0].sets
    if all(table.sets == first for table in tables):
        return first
    return tuple(sorted({bitmask for table in tables for bitmask in table.sets}))


def added(tables: Sequence[LogTable]) -> LogTable:
    """The sum, set by set, of tables of one shape."""
    sets = all_sets(tables)
    return LogTable(tables[0].classes, sets, reduce(np.logaddexp, (t.on(sets) for t in tables)))


def stack(tables: Sequence[LogTable], axis: int = 0) -> LogTable:
    """Tables of one shape, joined along a new batch axis."""
    sets = all_sets(tables)
    logs = np.stack([table.on(sets) for table in tables], axis=axis + 1)
    return LogTable(tables[0].classes, sets, logs)


def broadcast(tables: Sequence[LogTable]) -> Sequence[LogTable]:
    shapes = {table.shape for table in tables}
    if len(shapes) == 1:
        return tables
    shape = common_shape(*shapes)
    return [table.broadcast(shape) for table in tables]


def common_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"batch shapes {sorted(shapes)} do not broadcast together") from None


def blockwise(function: Callable[..., Floats], *arrays: Floats, rows: int = 0) -> Floats:
    """Apply an item-by-item function of arrays (·, *batch) to one block of the batch at a time.

    That bounds memory, and temporaries of `rows` rows stay in the cache, which is much faster.
    """
    shape = arrays[0].shape[1:]
    items, step = math.prod(shape), max(1, _BLOCK // (rows or 4 * len(arrays[0])))
    if items <= step:
        return function(*arrays)
    flat = [array.reshape(len(array), items) for array in arrays]
    for start in range(0, items, step):
        block = function(*(array[:, start : start + step] for array in flat))
        if start == 0:
            result = np.empty((len(block), items))
        result[:, start : start + step] = block
    return result.reshape(len(result), *shape)
