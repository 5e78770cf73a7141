"""Times as ticks. Nothing is guessed, and what cannot be right is refused with its row."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.arrays import Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.problems import quoted, refuse
from fusion_sim.recordings.cells import NUMBER, read_numbers
from fusion_sim.recordings.layout import Layout
from fusion_sim.recordings.sheet import Sheet

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "day": 86_400}
_TIME_OF_DAY = r"(?:\d+ days?,? )?-?\d+:[0-5]\d:[0-5]\d(?:\.\d+)?"
_ZONED = r".*:\d\d(?:\.\d+)? ?(?:Z|[-+]\d\d(?::?\d\d)?)"
# A stray time lies beyond both of these from the bulk of its episode.
_STRAY_SECONDS, _STRAY_LENGTHS = 600, 100


def holds_numbers(sheet: Sheet, column: int, layout: Layout) -> bool:
    """Whether a column of times holds numbers, as opposed to timestamps."""
    is_number = sheet.is_numeric(column) or NUMBER.fullmatch(sheet.cell(column, 0))
    return bool(is_number) and not layout.time_format


def read_ticks(sheet: Sheet, column: int, mark: str, layout: Layout) -> Integers:
    """Each row's time on the file's own clock."""
    if not holds_numbers(sheet, column, layout):
        return _timestamps(sheet, column, layout.time_format)
    numbers, unit = read_numbers(sheet, column, mark), SECONDS[layout.time_unit or "s"]
    for row in np.flatnonzero(~(np.abs(numbers) * unit <= limits.SECONDS))[:1].tolist():
        found = quoted(sheet.cell(column, row))
        if np.isnan(numbers[row]):
            sheet.refuse(column, row, f"expected a time, found {found}")
        message = f"{found} is beyond the limit of {limits.SECONDS:g} seconds"
        sheet.refuse(column, row, f"{message}; set data.time_unit to its unit, such as ms")
    return np.rint(numbers * (unit * TICKS_PER_SECOND)).astype(np.int64)


def _timestamps(sheet: Sheet, column: int, pattern: str | None) -> Integers:
    cells = pd.Series(sheet.text(column), dtype=str).str.strip()
    if pattern:
        expected = f"a time in the form {pattern!r} of data.time_format"
        try:
            times = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            refuse(sheet.source, f"cannot be read so: {error}", setting=("data", "time_format"))
    elif re.fullmatch(_TIME_OF_DAY, cells[0]):
        expected = "a time of day such as 14:05:00, as in the first row"
        times = pd.to_timedelta(cells.where(cells.str.fullmatch(_TIME_OF_DAY)), errors="coerce")
    else:
        expected = "a number, 14:05:00, ISO 8601 as in 2024-03-31 14:05:00, or a data.time_format"
        dated = cells.where(cells.str.match(r"\d{4}"))
        times = pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
    for row in np.flatnonzero(times.isna())[:1].tolist():
        sheet.refuse(column, row, f"expected {expected}; found {quoted(cells[row])}")
    zoned = cells.str.fullmatch(_ZONED)
    for row in np.flatnonzero(zoned != zoned[0])[:1].tolist():
        message = "some timestamps have a time zone and some do not; give it in all or in none"
        sheet.refuse(column, row, message)
    return np.asarray(times.dt.as_unit("us").astype("int64"))


def require_sound_times(rows: pd.DataFrame, layout: Layout) -> None:
    """Refuse the first row whose time cannot be right."""
    episodes, seconds = rows["episode"], rows["time"] / TICKS_PER_SECOND
    moments = seconds[~rows.duplicated(["episode", "time"])].sort_values().groupby(episodes)
    lengths = episodes.map(moments.max() - moments.min())

    def require_none(faulty: pd.Series, message: str) -> None:
        for at in rows.loc[faulty.index[faulty].sort_values()[:1]].itertuples():
            refuse(at.file, message, at.line, at.episode and f"episode {quoted(at.episode)}")

    fix = "mend or remove the row"
    require_none(_strays(seconds, episodes, moments), f"this time is far from the others; {fix}")
    # Sensors may each have a row of their own at one time, so it is their looks that are counted.
    looks = rows[lengths == 0].filter(like="\0").notna().groupby(episodes).transform("sum")
    fix = "if they were rounded, as a spreadsheet does to long numbers, save them in full"
    require_none((looks > 2).any(axis=1), f"all rows have the same time; {fix}")
    if layout.time_unit is None and seconds.between(0, 86_400).all():
        fix = "if it passes midnight, give the dates too; if not, set data.time_unit to s"
        require_none(moments.diff() > 20 * 3600, f"the time leaps by almost a day; {fix}")
        # A spreadsheet that has lost a date's format shows it as days since 1900, around 45,000.
        if seconds.between(30_000, 60_000).all() and lengths.max() < 1:
            fix = "set data.time_unit to day, or to s if episodes do last less than a second"
            require_none(lengths > 0, f"this looks like a spreadsheet's count of days; {fix}")


def require_overlap(parts: list[pd.DataFrame]) -> None:
    """Refuse files whose clocks never meet those of the others, in any episode."""
    spans = [part.groupby("episode")["time"].agg(["min", "max"]) for part in parts]

    def meet(one: pd.DataFrame, other: pd.DataFrame) -> bool:
        one, other = one.align(other, join="inner")
        return bool(((one["min"] <= other["max"]) & (other["min"] <= one["max"])).any())

    linked = [0]
    for index in linked:
        linked += [
            i for i, span in enumerate(spans) if i not in linked and meet(spans[index], span)
        ]
    for index in set(range(len(parts))) - set(linked):
        at, first = parts[index].iloc[0], parts[0]["file"].iloc[0]
        message = f"its times never overlap those of {first}; sensors need one clock and one unit"
        if spans[index].index.intersection(spans[0].index).empty:
            message = f"none of its episodes, such as {quoted(at['episode'])}, is in {first}"
        refuse(at["file"], message, int(at["line"]))


def _strays(seconds: pd.Series, episodes: pd.Series, moments: Any) -> pd.Series:
    """The bulk of an episode is all its times but a tenth at either end, and at least one."""
    place, count = moments.cumcount(), moments.transform("size")
    margin = np.minimum(np.maximum(count // 10, 1), (count - 1) // 2)
    bulk = seconds[place.index[(place >= margin) & (place < count - margin)]].groupby(episodes)
    first, last = bulk.min(), bulk.max()
    length = np.maximum(last - first, (last - first).median())
    reach = np.maximum(_STRAY_LENGTHS * length, _STRAY_SECONDS)[length > 0]
    beyond = np.maximum(episodes.map(first) - seconds, seconds - episodes.map(last))
    return beyond > episodes.map(reach)
