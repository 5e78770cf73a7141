"""Live times as ticks: seconds, or timestamps as the seconds since 1970 in UTC."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.core.errors import InputError

Time: TypeAlias = float | str | datetime | timedelta | np.datetime64 | np.timedelta64


def tick_of(time: Time) -> int:
    """A timestamp without a zone is taken as UTC, so that no clock change can fold it.

    >>> tick_of(86_400.5) == tick_of("1970-01-02T01:00:00.5+01:00") == 86_400_500_000
    True
    """
    seconds = _seconds(time)
    if not abs(seconds) * TICKS_PER_SECOND < NEVER:
        raise InputError(f"time must be a finite number of seconds or a timestamp, not {time!r}")
    return to_ticks(seconds)


def ticks_of(times: Iterable[Time]) -> list[int]:
    """`tick_of` for each, all at once where they are an array of numbers or of timestamps."""
    column = pd.Series(times)
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(seconds=1)
    if column.dtype.kind in "fiu":
        ticks = np.rint(column.to_numpy(float, na_value=np.nan) * TICKS_PER_SECOND)
        if (np.abs(ticks) < NEVER).all():
            return list(ticks.astype(np.int64).tolist())
    return [tick_of(time) for time in column]


def _seconds(time: object) -> float:
    try:
        if isinstance(time, timedelta | np.timedelta64):
            return float(pd.Timedelta(time) / pd.Timedelta(seconds=1))
        if isinstance(time, str):  # only ISO 8601, in which day and month cannot be swapped
            time = datetime.fromisoformat(time)
        if isinstance(time, datetime | np.datetime64):
            return float(pd.Timestamp(time).timestamp())
        return float(time) if isinstance(time, Real | np.ndarray) else np.nan
    except (TypeError, ValueError, OverflowError):
        return np.nan
