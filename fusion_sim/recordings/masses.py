"""Rows of masses, (rows, sets), as tables hold them: rounded, and with zeros left blank."""

import numpy as np

from fusion_sim.core.arrays import Flags, Floats


def completed(rows: Floats) -> Floats:
    """A blank is 0 where the rest of its row sums to 1. Elsewhere the look is missing."""
    return np.where(_sum_to_one(rows)[:, None], np.nan_to_num(rows), rows)


def unsound(rows: Floats) -> Flags:
    """The rows that are no masses, whatever their blanks may have held."""
    is_short = np.isnan(rows).any(axis=1) & (np.nansum(rows, axis=1) < 1)
    return np.asarray((rows < 0).any(axis=1) | ~(_sum_to_one(rows) | is_short))


def _sum_to_one(rows: Floats) -> Flags:
    rounding = np.clip(0.005 * rows.shape[1], 0.02, 0.1)  # of two decimal places
    return np.asarray(np.abs(np.nansum(rows, axis=1) - 1) <= rounding + 1e-9)
