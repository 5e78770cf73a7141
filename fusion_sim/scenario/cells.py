"""Columns of text as names, numbers and times. What could be read in two ways is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusion_sim import limits
from fusion_sim.problems import Problem, ScenarioError, composed, quoted
from fusion_sim.scenario.sheet import Sheet

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
UNIX_TIME = 1e8  # seconds: three years, so no count from the start of an episode
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def bad_cell(sheet: Sheet, column: int, row: int, message: str) -> ScenarioError:
    """The error for one cell."""
    key = f"column {quoted(sheet.header[column])}"
    return ScenarioError([Problem(sheet.source, sheet.lines[row], key, message)])


def natural(name: str) -> tuple[list[str | float], str]:
    """A sort key that reads digits as numbers.

    >>> sorted(["a10", "B1", "a2", "10", "9"], key=natural)
    ['9', '10', 'a2', 'a10', 'B1']
    """
    parts = re.split(r"(^-\d+|\d+)", name.casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)], name


def read_names(sheet: Sheet, column: int) -> tuple[Integers, tuple[str, ...]]:
    """Each row's index into the column's distinct names, and those, naturally sorted."""
    cells = [composed(cell.strip()) for cell in sheet.columns[column]]
    if "" in cells:
        message = "empty, but every row needs a value here; fill it in or remove the row"
        raise bad_cell(sheet, column, cells.index(""), message)
    names = sorted(set(cells), key=natural)
    for name in names:
        if "\n" in name or len(name) > limits.NAME_LENGTH:
            message = f"expected one line of at most {limits.NAME_LENGTH} characters"
            raise bad_cell(sheet, column, cells.index(name), f"{message}; is a quote left open?")
    codes = {name: code for code, name in enumerate(names)}
    return np.array([codes[cell] for cell in cells], dtype=np.int64), tuple(names)


def decimal_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """The mark that the numbers in these columns use, if they leave no doubt."""
    for mark in ".,":
        doubtful = None
        for column in columns:
            if mark not in "".join(sheet.columns[column]):
                continue
            for row, cell in enumerate(map(str.strip, sheet.columns[column])):
                if cell.count(mark) == 1 and _NUMBER.fullmatch(cell):
                    if _MAYBE_THOUSANDS.fullmatch(cell):
                        doubtful = doubtful or (column, row, cell)
                    elif not re.search(r"[.,]", cell.partition(mark)[2]):
                        return mark
        # Where points may group thousands, tables are saved with semicolons.
        if doubtful and (mark == "," or sheet.delimiter == ";"):
            if mark == "." and _has_comma(sheet, columns):
                continue
            column, row, cell = doubtful
            message = (
                f"the {mark!r} in {cell!r} may mark decimals or thousands; "
                "set data.decimal to '.' or ',', whichever marks decimals"
            )
            raise bad_cell(sheet, column, row, message)
    return "."


def _has_comma(sheet: Sheet, columns: Sequence[int]) -> bool:
    return any("," in "".join(sheet.columns[column]) for column in columns)


def read_numbers(sheet: Sheet, column: int, mark: str) -> Floats:
    """A column's numbers, with NaN where a cell is empty."""
    cells, values = sheet.columns[column], None
    if mark == "." and "_" not in "".join(cells):
        with suppress(ValueError):
            values = np.array(cells, dtype=float)  # a clean column, at once
    if values is None:
        values = np.array([_number(sheet, column, row, mark) for row in range(len(cells))])
    for row in np.flatnonzero(np.abs(values) > limits.MAGNITUDE)[:1].tolist():
        message = f"{quoted(cells[row])} is beyond the limit of {limits.MAGNITUDE:g} for a number"
        raise bad_cell(sheet, column, row, message)
    return values


def _number(sheet: Sheet, column: int, row: int, mark: str) -> float:
    cell = sheet.columns[column][row].strip()
    if cell.lower() in MISSING:
        return np.nan
    other = "," if mark == "." else "."
    if other not in cell and "_" not in cell:
        with suppress(ValueError):
            return float(cell.replace(mark, ".").replace("−", "-"))
    message = f"expected a number or an empty cell, found {quoted(cell)}"
    if _NUMBER.fullmatch(cell):
        message += f"; this table marks decimals with {mark!r}, and thousands take no separator"
    raise bad_cell(sheet, column, row, message)


def holds_seconds(sheet: Sheet, column: int) -> bool:
    """Whether a column of times holds numbers, as opposed to timestamps."""
    return bool(_NUMBER.fullmatch(sheet.columns[column][0].strip()))


def read_times(sheet: Sheet, column: int, mark: str, episodes: Integers) -> Floats:
    """Seconds from the start of each row's episode, which a running clock has at its first row."""
    if holds_seconds(sheet, column):
        times = read_numbers(sheet, column, mark)
    else:
        times = _since_start(_microseconds(sheet, column), episodes) / 1e6
    for row in np.flatnonzero(~((times >= 0) & (times <= limits.SECONDS)))[:1].tolist():
        found = quoted(sheet.columns[column][row])
        message = f"expected seconds from 0 to the limit of {limits.SECONDS:g}, found {found}"
        raise bad_cell(sheet, column, row, message)
    # A spreadsheet that has lost a date's format shows it as days since 1900, around 45,000.
    if (
        times.min() > 30_000
        and times.max() < 60_000
        and 0 < _since_start(times, episodes).max() < 1
    ):
        message = (
            f"{quoted(sheet.columns[column][0])} looks like a spreadsheet's count of days; "
            "save ISO 8601 timestamps, or seconds from the start of the episode"
        )
        raise bad_cell(sheet, column, 0, message)
    elapsed = _since_start(times, episodes)
    starts = times - elapsed
    running = starts.min() > UNIX_TIME or np.ptp(starts) > elapsed.max()
    return np.round(elapsed, 6) if running else times


def _since_start(times: NDArray[Any], episodes: Integers) -> NDArray[Any]:
    starts = np.full(episodes.max() + 1, times.max())
    np.minimum.at(starts, episodes, times)
    return np.asarray(times - starts[episodes])


def _microseconds(sheet: Sheet, column: int) -> Integers:
    stamps: list[datetime] = []
    for row, cell in enumerate(sheet.columns[column]):
        try:
            stamps.append(datetime.fromisoformat(cell.strip().replace("/", "-")))
        except ValueError:
            message = "expected seconds, or an ISO 8601 timestamp such as 2024-03-31 14:05:00"
            raise bad_cell(sheet, column, row, f"{message}, found {quoted(cell)}") from None
        if (stamps[-1].tzinfo is None) != (stamps[0].tzinfo is None):
            message = "some timestamps have a time zone and some do not; give it in all or in none"
            raise bad_cell(sheet, column, row, message)
    return np.array([stamp - stamps[0] for stamp in stamps], "timedelta64[us]").astype(np.int64)
