"""A program's times as ticks: seconds, or timestamps as the seconds since 1970 in UTC."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.errors import InputError
from fusion_sim.recordings import Layout
from fusion_sim.recordings.times import Form, from_numbers, one_time, unfolded

Time: TypeAlias = float | str | datetime | timedelta | np.datetime64 | np.timedelta64

PLAIN = Layout(sensors=())
_STAMPS = (str, datetime, np.datetime64)


def tick_of(time: Time, layout: Layout = PLAIN, latest: int | None = None) -> int:
    """Numbers are seconds. Text is read as in the recordings of a `layout`.

    A timestamp without a zone is in the layout's, or else in UTC, which no clock change folds. In
    an hour that the zone repeats, it is the reading that follows the `latest` tick.

    >>> tick_of(86_400.5) == tick_of("1970-01-02T01:00:00.5+01:00") == 86_400_500_000
    True
    """
    given = time[()] if isinstance(time, np.ndarray) else time
    with suppress(InputError):
        tick, fold, form = one_time(given, layout if isinstance(given, _STAMPS) else PLAIN)
        if form is not Form.OF_DAY:  # which says no day
            later = unfolded(tick, fold, latest, 0) if fold and latest is not None else tick
            return tick + fold if later is None else later
    raise InputError(
        f"time must be a finite number of seconds or a timestamp, not {time!r:.60}; "
        f"the limit is {limits.SECONDS:g} seconds"
    )


def ticks_of(times: Iterable[Time], layout: Layout = PLAIN) -> list[int]:
    """`tick_of` for each in turn, all at once where they are an array of numbers or timestamps."""
    try:
        column = pd.Series(times)
    except OverflowError:
        column = pd.Series(times, dtype=object)
    if column.dtype.kind == "M" and not layout.time_zone:
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(seconds=1)
    if column.dtype.kind in "fiu":
        with suppress(InputError):  # which each in turn then explains
            return list(from_numbers(column.to_numpy(float, na_value=np.nan), "s").ticks.tolist())
    ticks: list[int] = []
    for time in column:
        ticks.append(tick_of(time, layout, ticks[-1] if ticks else None))
    return ticks
