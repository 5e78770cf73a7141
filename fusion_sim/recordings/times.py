"""From a time as it is written to ticks. Files, streams and `observe` all read times here."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from enum import Enum
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import quoted
from fusion_sim.recordings.layout import Layout

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "day": 86_400}
DAY = 86_400 * TICKS_PER_SECOND
MIDNIGHT = 20 * 3600 * TICKS_PER_SECOND  # a time of day that falls by more has passed midnight

NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_TIME_OF_DAY = re.compile(r"(?:\d{1,5} days?,? )?-?\d{1,6}:[0-5]\d:[0-5]\d(?:\.\d+)?")
_DATED = re.compile(r"\d{4}")
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d(?::?\d\d)?)$")
_COMMON = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+]\d\d:\d\d)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ANY_FORM = "a number, 14:05:00, ISO 8601 as in 2024-03-31 14:05:00, or a data.time_format"


class Form(Enum):
    """How a time is written. Times of different forms are on different clocks."""

    NUMBER = "a number"
    OF_DAY = "a time of day"
    LOCAL = "a timestamp with no time zone"
    ZONED = "a timestamp with a time zone"


class Times(NamedTuple):
    ticks: Integers
    folds: Integers  # in the hour that a time zone repeats, the ticks to the second reading; or 0
    form: Form


class Time(NamedTuple):
    tick: int
    fold: int
    form: Form


class TimeError(InputError):
    """One of several times cannot be read."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


class FormatError(InputError):
    """`data.time_format` is no pattern."""


def from_numbers(numbers: Floats, unit: str | None) -> Times:
    """Times that are counted in a unit, which is seconds if there is none."""
    seconds = SECONDS[unit or "s"]
    for row in np.flatnonzero(~(np.abs(numbers) <= limits.SECONDS / seconds))[:1].tolist():
        raise TimeError(row, _no_number(numbers[row]))
    ticks = np.rint(numbers * (seconds * TICKS_PER_SECOND)).astype(np.int64)
    return Times(ticks, np.zeros_like(ticks), Form.NUMBER)


def from_texts(cells: Sequence[str], layout: Layout) -> Times:
    """Timestamps or times of day. The first decides their form, which all must have."""
    if layout.time_format:
        stamps = _stamps(cells, layout.time_format)
        # A spreadsheet's own dates, and a stream's, are ISO 8601 whatever the format.
        if not pd.isna(stamps[0]) or not _is_standard(cells[0]):
            _require_all(
                stamps, cells, f"a time in the form {layout.time_format!r} of data.time_format"
            )
            if not re.search(r"%[djxcUWV]", layout.time_format):
                return _as_they_are(stamps - pd.Timestamp("1900-01-01", tz="UTC"), Form.OF_DAY)
            is_zoned = bool(re.search(r"%[zZ]", layout.time_format))
            return _placed(stamps, np.full(len(cells), is_zoned), cells, layout.time_zone)
    if _TIME_OF_DAY.fullmatch(cells[0]):
        fitting = [cell if _TIME_OF_DAY.fullmatch(cell) else "" for cell in cells]
        spans = pd.to_timedelta(fitting, errors="coerce")
        _require_all(spans, cells, "a time of day such as 14:05:00, as in the first row")
        return _as_they_are(spans, Form.OF_DAY)
    stamps = _stamps([cell if _DATED.match(cell) else "" for cell in cells], "ISO8601")
    _require_all(stamps, cells, _ANY_FORM)
    zoned = np.array([_ZONE.search(cell, 12) is not None for cell in cells])
    return _placed(stamps, zoned, cells, layout.time_zone)


def joined(parts: Sequence[str]) -> str:
    """The time in several columns. A spreadsheet's date comes with a midnight, which is cut."""
    return " ".join([*(part.removesuffix(" 00:00:00") for part in parts[:-1]), parts[-1]])


def one_time(value: object, layout: Layout) -> Time:
    """A time from a stream or a program, read as the same cell of a file would be."""
    if isinstance(value, int | float) and not isinstance(value, bool) and not layout.time_format:
        return _counted(value, layout.time_unit)
    if isinstance(value, timedelta | np.timedelta64):
        return _counted(pd.Timedelta(value) / pd.Timedelta(seconds=1), "s")
    if isinstance(value, str) and not layout.time_format and _COMMON.fullmatch(value):
        with suppress(ValueError):  # the commonest form is read without the cost of an array
            value = datetime.fromisoformat(value)
    if (
        isinstance(value, datetime)
        and value is not pd.NaT
        and (value.tzinfo or not layout.time_zone)
    ):
        since = value.replace(tzinfo=value.tzinfo or UTC) - _EPOCH
        return Time(
            since // timedelta(microseconds=1), 0, Form.ZONED if value.tzinfo else Form.LOCAL
        )
    if isinstance(value, datetime | np.datetime64):
        value, layout = str(value), layout.model_copy(update={"time_format": None})
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number and not isinstance(value, str):
        raise InputError(f"time must be a number or a timestamp, not {value!r:.60}")
    text = str(value).strip()
    is_number = is_number or NUMBER.fullmatch(text) is not None
    if is_number and (not layout.time_format or pd.isna(_stamps([text], layout.time_format)[0])):
        return _counted(_number(text, layout.decimal), layout.time_unit)
    ticks, folds, form = from_texts([text], layout)
    return Time(int(ticks[0]), int(folds[0]), form)


def unfolded(tick: int, fold: int, previous: int, step: int) -> int | None:
    """Which reading of a repeated hour follows the time before, which came after this step.

    None if neither does. A minute's disorder is allowed for.
    """
    is_again = tick == previous and 2 * step >= fold  # as an hourly logger writes 01:00 twice
    readings = [tick + fold] if is_again else [tick, tick + fold]
    return next((each for each in readings if each > previous - 60 * TICKS_PER_SECOND), None)


def _counted(number: float, unit: str | None) -> Time:
    """`from_numbers` for one, without the cost of an array."""
    seconds = SECONDS[unit or "s"]
    if not abs(number) <= limits.SECONDS / seconds:
        raise InputError(_no_number(number))
    return Time(round(float(number) * (seconds * TICKS_PER_SECOND)), 0, Form.NUMBER)


def _number(text: str, decimal: str | None) -> float:
    try:
        return float(text.replace(decimal or ".", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"expected {_ANY_FORM}; found {quoted(text)}") from None


def _no_number(number: float) -> str:
    if number != number:
        return "expected a time, found none"
    found = quoted(f"{number:.15g}" if isinstance(number, float) else number)
    beyond = f"{found} is beyond the limit of {limits.SECONDS:g} seconds"
    return f"{beyond}; set data.time_unit to its unit, such as ms"


def _is_standard(cell: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(cell) or re.match(r"\d{4}-\d\d-\d\d", cell))


def _stamps(cells: Sequence[str], pattern: str) -> pd.DatetimeIndex:
    # pandas reads these two words as the time at which it is asked.
    texts = np.array(["" if cell in ("now", "today") else cell for cell in cells], object)
    try:
        return pd.to_datetime(texts, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise FormatError(f"cannot be read so: {error}") from None


def _require_all(times: pd.Index, cells: Sequence[str], expected: str) -> None:
    for row in np.flatnonzero(times.isna())[:1].tolist():
        raise TimeError(row, f"expected {expected}; found {quoted(cells[row])}")


def _ticks(times: pd.DatetimeIndex | pd.TimedeltaIndex) -> Integers:
    return np.asarray(times.as_unit("us").asi8)


def _as_they_are(times: pd.DatetimeIndex | pd.TimedeltaIndex, form: Form) -> Times:
    return Times(_ticks(times), np.zeros(len(times), np.int64), form)


def _placed(
    stamps: pd.DatetimeIndex, zoned: np.ndarray, cells: Sequence[str], zone: str | None
) -> Times:
    """Timestamps that were read as UTC, with those that have no zone moved to the given one."""
    if zone is None or zoned.all():
        for row in np.flatnonzero(zoned != zoned[0])[:1].tolist():
            fix = "give it in all or in none, or set data.time_zone"
            raise TimeError(row, f"some timestamps have a time zone and some do not; {fix}")
        return _as_they_are(stamps, Form.ZONED if zoned[0] else Form.LOCAL)
    wall = stamps.tz_localize(None)
    try:
        summer, winter = (
            wall.tz_localize(zone, ambiguous=np.full(len(wall), is_summer), nonexistent="NaT")
            for is_summer in (True, False)
        )
    except (ValueError, OverflowError, NotImplementedError):
        raise TimeError(0, f"a time lies outside the calendar of {zone}") from None
    for row in np.flatnonzero(summer.isna() & ~zoned)[:1].tolist():
        raise TimeError(row, f"{quoted(cells[row])} is in an hour that the clocks of {zone} skip")
    first, second = np.sort(
        np.where(zoned, _ticks(stamps), [_ticks(summer), _ticks(winter)]), axis=0
    )
    return Times(first, second - first, Form.ZONED)
