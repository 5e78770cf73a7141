"""The checks that arrays and parameters pass."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.core.arrays import Floats, Integers


def require_finite(X: Floats, names: Sequence[str] | None = None) -> None:
    """Refuse NaN and infinity, naming the first place where one stands."""
    finite = np.isfinite(X)
    if np.count_nonzero(finite) < finite.size:
        row, column = np.argwhere(~finite)[0]
        value = "NaN" if np.isnan(X[row, column]) else X[row, column]
        name = "" if names is None else f" ({names[column]!r})"
        raise ValueError(
            f"X has {value} at row {row}, column {column}{name}, counting from 0; "
            "every feature must be a finite number"
        )


def group_codes(groups: ArrayLike | None, n_rows: int) -> Integers | None:
    """Number the groups from 0. A single group cannot be held out, so it counts as no grouping."""
    if groups is None:
        return None
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise ValueError(f"groups needs one value for each of {n_rows} rows, not {values.shape}")
    names, codes = np.unique(values, return_inverse=True)
    return codes if len(names) > 1 else None


def require(holds: object, name: str, value: object, expected: str) -> None:
    """Refuse a parameter's value unless the condition on it `holds`."""
    if not holds:
        raise ValueError(f"{name} must be {expected}, not {value!r}")


def require_count(name: str, value: object, *, optional: bool = True) -> None:
    """Refuse a parameter that is not a positive whole number, or None if it is `optional`."""
    is_count = isinstance(value, int | np.integer) and not isinstance(value, bool) and value > 0
    require(is_count or (optional and value is None), name, value, "a positive whole number")


def require_up_to(name: str, value: object, most: float) -> None:
    """Refuse a parameter that is not a number in (0, most]."""
    holds = isinstance(value, int | float | np.integer | np.floating) and 0 < value <= most
    require(holds, name, value, f"a number above 0 and at most {most}")


def require_number(name: str, value: object, *, positive: bool = True) -> None:
    """Refuse a parameter that is not a finite number above 0, or at least 0 if not `positive`."""
    holds = isinstance(value, int | float | np.integer | np.floating) and 0 <= value < np.inf
    expected = "a positive number" if positive else "a number that is not negative"
    require(holds and (value != 0 or not positive), name, value, expected)


def require_one_of(name: str, value: object, options: Sequence[object]) -> None:
    """Refuse a parameter that is none of the `options`."""
    require(value in options, name, value, " or ".join(map(repr, options)))
