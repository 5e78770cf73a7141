"""Checks of what users hand in."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief.errors import TooLargeError, in_items
from fusion_sim.belief.frame import Frame, Hypothesis
from fusion_sim.belief.lattice import MAX_DENSE_CLASSES
from fusion_sim.belief.log_table import common_shape, singletons
from fusion_sim.core.arrays import Flags, Floats, last_to_first

_SUM_TOLERANCE = 1e-6  # admits single-precision input, which is then rescaled
_MAX_WEIGHT = 1e100  # far from overflow, however many are added


def columns(values: ArrayLike, count: int, what: str) -> Floats:
    """An array of shape (..., count), viewed as rows of shape (count, ...)."""
    array = np.asarray(values, dtype=float)
    if array.shape[-1:] != (count,):
        raise ValueError(f"{what} must have shape (..., {count}), not {array.shape}")
    return last_to_first(array)


def weights(rows: Floats) -> Floats:
    if not -_MAX_WEIGHT < rows.min(initial=0.0) <= rows.max(initial=0.0) < _MAX_WEIGHT:
        refuse(~np.isfinite(rows).all(axis=0), "weights must be finite, but one is NaN or infinite")
        raise ValueError(f"a weight is too large; the limit is {_MAX_WEIGHT:g}")
    return rows


def masses(rows: Floats) -> Floats:
    """Valid masses, rescaled so that they sum to one to full precision."""
    rows = np.asarray(rows, order="C")
    refuse(~np.isfinite(rows).all(axis=0), "masses must be finite, but one is NaN or infinite")
    refuse((rows < 0).any(axis=0), f"masses must not be negative, but one is {rows.min(initial=0)}")
    totals = np.asarray(rows.sum(axis=0))
    wrong = np.abs(totals - 1) > _SUM_TOLERANCE
    if wrong.any():
        refuse(wrong, f"masses must sum to 1, but the sum is {totals[wrong][0]:.9g}")
    return np.asarray(rows / totals)


def within(values: ArrayLike, what: str, most: float) -> Floats:
    array = np.asarray(values, dtype=float)
    outside = ~((array >= 0) & (array <= most))
    if outside.any():
        raise ValueError(f"{what} must be between 0 and {most:g}, not {array[outside][0]}")
    return array


def reliability(values: ArrayLike) -> Floats:
    return within(values, "reliability", 1)


def per_source(
    values: Sequence[ArrayLike], count: int, what: str, most: float = _MAX_WEIGHT
) -> Floats:
    """A number or an array for each source, as rows of one shape."""
    if not np.iterable(values) or len(values) != count:
        raise ValueError(f"expected one {what} for each of the {count} sources")
    common_shape(*map(np.shape, values))
    return within(np.broadcast_arrays(*values), what, most)


def is_frame(frame: Frame) -> Frame:
    if not isinstance(frame, Frame):
        raise TypeError(f"expected a Frame, not {type(frame).__name__}")
    return frame


def distinct(frame: Frame, sets: Sequence[int]) -> None:
    if len(set(sets)) < len(sets):
        repeated = next(s for s in sets if sets.count(s) > 1)
        raise ValueError(f"the set {frame.from_bitmask(repeated)} is given more than once")


def dense_size(frame: Frame) -> int:
    if len(frame) > MAX_DENSE_CLASSES:
        raise TooLargeError(f"dense masses are limited to {MAX_DENSE_CLASSES} classes")
    return 1 << len(frame)


def weight_sets(frame: Frame, sets: Sequence[Hypothesis] | None) -> Sequence[int]:
    if sets is None:
        return singletons(len(frame))
    if isinstance(sets, str):
        raise TypeError(f"sets must be a list of class sets, such as [{sets!r}]")
    bitmasks = [frame.to_bitmask(hypothesis) for hypothesis in sets]
    if 0 in bitmasks:
        raise ValueError("the empty set cannot carry a weight of evidence")
    return bitmasks


def refuse(where: Flags | np.bool_, message: str) -> None:
    if where.any():
        raise ValueError(message + in_items(where))
