"""The kinds of array that every package passes around, and records made of them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Columns:
    """A dataclass whose arrays share their leading axes, so that it is indexed as one array is."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getitem__(self, index: Any) -> Self:
        lists_rows = isinstance(index, np.ndarray) and index.ndim == 1
        if lists_rows and index.dtype == bool:
            index = index.nonzero()[0]
        picked = []
        for column in self._columns():
            if not isinstance(column, np.ndarray):
                picked.append(column)
            elif lists_rows:
                picked.append(column.take(index, axis=0))  # much faster than indexing
            else:
                picked.append(column[index])
        return type(self)(*picked)

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int = 0) -> Self:
        """The parts end to end. What is not an array is taken from the last."""
        if len(parts) == 1:
            return parts[0]
        joined = []
        for pieces in zip(*(part._columns() for part in parts), strict=True):
            is_array = isinstance(pieces[-1], np.ndarray)
            joined.append(np.concatenate(pieces, axis) if is_array else pieces[-1])
        return cls(*joined)

    def _columns(self) -> list[Any]:
        return [getattr(self, name) for name in self.__dataclass_fields__]


@lru_cache(maxsize=64)
def blank(shape: tuple[int, ...], kind: type = float) -> NDArray[Any]:
    """Zeros that take no memory, and cannot be written to."""
    return np.broadcast_to(np.zeros((), kind), shape)


def some(values: NDArray[Any]) -> bool:
    """`values.any()`, in a fifth of the time on the few values of a live estimate."""
    return bool(np.count_nonzero(values))


def first_to_last(array: NDArray[Any]) -> NDArray[Any]:
    """A view with the first axis moved to the end.

    A short last axis is then the outermost in memory. NumPy reduces over it many times faster,
    and its results keep that layout.
    """
    return array.transpose(*range(1, array.ndim), 0)


def last_to_first(array: NDArray[Any]) -> NDArray[Any]:
    """The inverse of `first_to_last`."""
    return array.transpose(-1, *range(array.ndim - 1))


def stacked(arrays: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """`np.stack`, in a third of the time on the few values of a live estimate."""
    return np.concatenate([each[None] for each in arrays])


def padded(rows: Sequence[Integers], fill: int) -> Integers:
    """Arrays of any length as the rows of one."""
    array = np.full((len(rows), max(map(len, rows))), fill)
    for into, row in zip(array, rows, strict=True):
        into[: len(row)] = row
    return array


def in_ranges(first: Integers, stop: Integers) -> tuple[Integers, Integers]:
    """Every index in each range from `first` up to `stop`: (the range's number, the index).

    >>> [each.tolist() for each in in_ranges(np.array([4, 9, 0]), np.array([6, 7, 1]))]
    [[0, 0, 2], [4, 5, 0]]
    """
    counts = np.maximum(stop - first, 0)
    number = np.repeat(np.arange(len(first)), counts)
    return number, np.arange(len(number)) + (first - np.cumsum(counts) + counts)[number]


def places(keys: Integers) -> Integers:
    """Each item's place among those with its key.

    >>> places(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(keys, kind="stable")
    place = np.empty(len(keys), np.int64)
    place[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return place
