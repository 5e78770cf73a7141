"""The kinds of array that every package passes around, and records made of them."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Columns:
    """A dataclass whose arrays share their leading axes, so that it is indexed as one array is."""

    def __getitem__(self, index: Any) -> Self:
        return type(self)(**{k: v[index] if _is_array(v) else v for k, v in vars(self).items()})

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int = 0) -> Self:
        """The parts end to end. What is not an array is taken from the last."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            **{
                k: np.concatenate([getattr(part, k) for part in parts], axis) if _is_array(v) else v
                for k, v in vars(parts[-1]).items()
            }
        )


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray)


def padded(rows: Sequence[Integers], fill: int) -> Integers:
    """Arrays of any length as the rows of one."""
    array = np.full((len(rows), max(map(len, rows))), fill)
    for into, row in zip(array, rows, strict=True):
        into[: len(row)] = row
    return array


def places(keys: Integers) -> Integers:
    """Each item's place among those with its key.

    >>> places(np.array([7, 3, 7, 7, 3])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(keys, kind="stable")
    place = np.empty(len(keys), np.int64)
    place[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return place
