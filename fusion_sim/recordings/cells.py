"""Columns of text as names and numbers. What could be read in two ways is refused."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.problems import composed, quoted, refuse
from fusion_sim.recordings import times
from fusion_sim.recordings.layout import NOT_AVAILABLE, Layout
from fusion_sim.recordings.sheet import UNCALCULATED, Sheet, Typed
from fusion_sim.recordings.times import NUMBER

_MOST_UNIT_ROWS = 4
WORDS = dict.fromkeys([*NOT_AVAILABLE, "none"], np.nan) | {"true": 1.0, "false": 0.0}
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def natural(name: str) -> tuple[list[str | float], str]:
    """A sort key that reads digits as numbers.

    >>> sorted(["a10", "B1", "a2", "10", "9"], key=natural)
    ['9', '10', 'a2', 'a10', 'B1']
    """
    parts = re.split(r"(^-\d+|\d+)", name.casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)], name


def plain(name: str) -> str:
    """What is the same in all spellings of a name, as a path pads numbers and a table does not.

    >>> plain("exp08/007") == plain(" exp8/7") != plain("exp80/7")
    True
    """
    return re.sub(r"(?<![\d.])0+(?=\d)", "", composed(name.strip()))


def respelled(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Each name, as the one among the `known` that differs from it only in its padding."""
    spellings: dict[str, list[str]] = {}
    for name in known:
        spellings.setdefault(plain(name), []).append(name)
    found = {name: spellings.get(plain(name), []) for name in names}
    return {name: alike[0] if len(alike) == 1 else name for name, alike in found.items()}


def rows_of_units(
    sheet: Sheet, measured: list[int], clock: list[int], named: list[int], layout: Layout
) -> Integers:
    """The first rows, if they have words in place of all measurements and times, and their repeats.

    A row that shares a name, such as its label, with the next rows is a faulty row of data.
    """

    def is_empty(column: int, cell: str) -> bool:
        return math.isnan(WORDS.get(cell.lower(), 0)) or cell in layout.codes(sheet.header[column])

    def is_units(row: int) -> bool:
        cells = {column: sheet.cell(column, row) for column in measured}
        filled = [cell for column, cell in cells.items() if not is_empty(column, cell)]
        has_time = any(sheet.cell(column, row)[:1].isdigit() for column in clock)
        has_number = any(NUMBER.fullmatch(c) or c.lower() in WORDS for c in filled)
        below = slice(row + 1, row + limits.TITLE_ROWS)
        has_name = any(
            sheet.cell(column, row) in set(sheet.text(column, below)) - {""} for column in named
        )
        return bool(filled) and not (has_time or has_name or (has_number and not clock))

    count = 0
    if not any(map(sheet.is_numeric, measured)):
        while count < min(_MOST_UNIT_ROWS, len(sheet.lines) - 1) and is_units(count):
            count += 1
    if not count:
        return np.zeros(0, np.int64)
    rows = list(zip(*(sheet.text(column) for column in (*measured, *clock)), strict=True))
    units = set(rows[:count])
    return np.flatnonzero([row in units for row in rows])


def holds_numbers(sheet: Sheet, columns: Sequence[int], layout: Layout) -> bool:
    """Whether the time is one column of numbers, as opposed to timestamps."""
    is_number = sheet.is_numeric(columns[0]) or NUMBER.fullmatch(sheet.cell(columns[0], 0))
    return bool(is_number) and len(columns) == 1 and not layout.time_format


def read_times(sheet: Sheet, columns: Sequence[int], mark: str, layout: Layout) -> times.Times:
    """Each row's time on the file's own clock."""
    try:
        if holds_numbers(sheet, columns, layout):
            return times.from_numbers(read_numbers(sheet, columns[0], mark), layout.time_unit)
        parts = [[cell.strip() for cell in sheet.text(column)] for column in columns]
        cells = parts[0] if len(parts) == 1 else list(map(times.joined, zip(*parts, strict=True)))
        return times.from_texts(cells, layout)
    except times.TimeError as error:
        sheet.refuse(columns[-1], error.row, str(error))
    except times.FormatError as error:
        refuse(sheet.source, str(error), setting=("data", "time_format"))


def read_names(sheet: Sheet, column: int, is_blank: Callable[[str], bool] | None) -> Any:
    """A column's names, as an array. It may have blanks if there is a way to tell them."""
    codes, spellings = sheet.spellings(column)
    names = [composed(spelling.strip()) for spelling in spellings]
    for code, name in enumerate(names):
        if is_blank and is_blank(name):
            names[code] = ""
            continue
        if name in ("", UNCALCULATED):
            message = "empty, but every row needs a value here; fill it in or remove the row"
        elif "\n" in name or len(name) > limits.NAME_LENGTH:
            message = f"expected one line of at most {limits.NAME_LENGTH} characters"
            message += "; is a quote left open?"
        else:
            continue
        sheet.refuse(column, int(np.argmax(codes == code)), message)
    return pd.Series(names).take(codes).array


def decimal_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """The mark that the numbers in these columns use, if they leave no doubt."""
    columns = [column for column in columns if not sheet.is_numeric(column)]
    for mark in ".,":
        doubtful = None
        for column in columns:
            if not sheet.has(column, mark):
                continue
            for row, written in enumerate(sheet.text(column)):
                cell = "" if isinstance(written, Typed) else written.strip()
                if cell.count(mark) == 1 and NUMBER.fullmatch(cell):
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
            sheet.refuse(column, row, message)
    return "."


def _has_comma(sheet: Sheet, columns: Sequence[int]) -> bool:
    return any(sheet.has(column, ",") for column in columns)


def read_numbers(sheet: Sheet, column: int, mark: str, codes: Sequence[str] = ()) -> Floats:
    """A column's numbers, with NaN where a cell is empty or holds one of the codes for that."""
    values = sheet.plain_numbers(column) if mark == "." or sheet.is_numeric(column) else None
    if values is None:
        values = _parsed(sheet, column, mark, {"", "NA", *codes})
    for code in codes:
        with suppress(ValueError):  # as near as single precision comes
            values[np.isclose(values, float(code), rtol=1e-7, atol=0)] = np.nan
    for row in np.flatnonzero(np.abs(values) > limits.MAGNITUDE)[:1].tolist():
        message = f"is beyond the limit of {limits.MAGNITUDE:g} for a number"
        sheet.refuse(column, row, f"{quoted(sheet.cell(column, row))} {message}")
    return values


def _parsed(sheet: Sheet, column: int, mark: str, empty: set[str]) -> Floats:
    cells = ["nan" if cell in empty else cell for cell in sheet.text(column)]
    if mark != ".":
        cells = [cell.replace(".", mark) if isinstance(cell, Typed) else cell for cell in cells]
    text = "".join(cells)
    if "_" not in text and (mark == "." or "." not in text):
        with suppress(ValueError):  # a plain column is read at once
            return np.array(cells if mark == "." else [c.replace(",", ".") for c in cells], float)
    cells = ["" if cell in empty else cell for cell in map(str.strip, cells)]
    return np.array([_number(sheet, column, row, cell, mark) for row, cell in enumerate(cells)])


def _number(sheet: Sheet, column: int, row: int, cell: str, mark: str) -> float:
    if cell.lower() in WORDS:
        return WORDS[cell.lower()]
    other = "," if mark == "." else "."
    if other not in cell and "_" not in cell:
        with suppress(ValueError):
            return float(cell.replace(mark, ".").replace("−", "-"))
    message = f"expected a number or an empty cell, found {quoted(cell)}"
    if NUMBER.fullmatch(cell):
        message += f"; this table marks decimals with {mark!r}, and thousands take no separator"
    else:
        message += "; if it means empty, list it in data.missing"
    return sheet.refuse(column, row, message)
