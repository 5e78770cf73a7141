"""Checks of the numbers that users hand in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fusion_sim.belief.arithmetic import Array
from fusion_sim.belief.errors import in_items

_SUM_TOLERANCE = 1e-6  # admits single-precision input, which is then rescaled


def columns(values: ArrayLike, count: int, what: str) -> Array:
    """An array of shape (..., count), turned into contiguous rows of shape (count, ...)."""
    array = np.asarray(values, dtype=float)
    if array.shape[-1:] != (count,):
        raise ValueError(f"{what} must have shape (..., {count}), not {array.shape}")
    return np.ascontiguousarray(np.moveaxis(array, -1, 0))


def finite(rows: Array, what: str) -> Array:
    _refuse(~np.isfinite(rows).all(axis=0), f"{what} must be finite, but there is NaN or infinity")
    return rows


def masses(rows: Array) -> Array:
    """Valid masses, rescaled so that they sum to one to full precision."""
    finite(rows, "masses")
    _refuse(
        (rows < 0).any(axis=0), f"masses must not be negative, but one is {rows.min(initial=0)}"
    )
    totals = np.asarray(rows.sum(axis=0))
    wrong = np.abs(totals - 1) > _SUM_TOLERANCE
    if wrong.any():
        _refuse(wrong, f"masses must sum to 1, but the sum is {totals[wrong][0]:.9g}")
    return rows / totals


def reliability(values: ArrayLike) -> Array:
    array = np.asarray(values, dtype=float)
    outside = ~((array >= 0) & (array <= 1))
    if outside.any():
        raise ValueError(f"reliability must be between 0 and 1, not {array[outside][0]}")
    return array


def _refuse(where: NDArray[np.bool_] | np.bool_, message: str) -> None:
    if where.any():
        raise ValueError(message + in_items(where))
