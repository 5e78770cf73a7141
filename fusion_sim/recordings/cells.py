"""Columns of text as names and numbers. What could be read in two ways is refused."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim import limits
from fusion_sim.arrays import Floats
from fusion_sim.problems import composed, quoted
from fusion_sim.recordings.sheet import Sheet

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def natural(name: str) -> tuple[list[str | float], str]:
    """A sort key that reads digits as numbers.

    >>> sorted(["a10", "B1", "a2", "10", "9"], key=natural)
    ['9', '10', 'a2', 'a10', 'B1']
    """
    parts = re.split(r"(^-\d+|\d+)", name.casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)], name


def read_names(sheet: Sheet, column: int) -> Any:
    """A column's names, as an array."""
    codes, spellings = pd.factorize(np.array(sheet.columns[column], dtype=object))
    names = [composed(spelling.strip()) for spelling in spellings]
    for code, name in enumerate(names):
        if not name:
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
    for mark in ".,":
        doubtful = None
        for column in columns:
            if mark not in "".join(sheet.columns[column]):
                continue
            for row, cell in enumerate(map(str.strip, sheet.columns[column])):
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
    return any("," in "".join(sheet.columns[column]) for column in columns)


def read_numbers(sheet: Sheet, column: int, mark: str) -> Floats:
    """A column's numbers, with NaN where a cell is empty."""
    cells, values = sheet.columns[column], None
    text = "".join(cells)
    if "_" not in text and (mark == "." or "." not in text):
        with suppress(ValueError):  # a plain column is read at once
            values = np.array([cell.replace(mark, ".") or "nan" for cell in cells], dtype=float)
    if values is None:
        values = np.array([_number(sheet, column, row, mark) for row in range(len(cells))])
    for row in np.flatnonzero(np.abs(values) > limits.MAGNITUDE)[:1].tolist():
        message = f"{quoted(cells[row])} is beyond the limit of {limits.MAGNITUDE:g} for a number"
        sheet.refuse(column, row, message)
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
    if NUMBER.fullmatch(cell):
        message += f"; this table marks decimals with {mark!r}, and thousands take no separator"
    return sheet.refuse(column, row, message)
