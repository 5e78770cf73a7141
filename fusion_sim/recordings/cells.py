"""Columns of text as names and numbers. What could be read in two ways is refused."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats
from fusion_sim.core.problems import composed, quoted
from fusion_sim.recordings.layout import NOT_AVAILABLE
from fusion_sim.recordings.sheet import UNCALCULATED, Sheet

_WORDS = dict.fromkeys([*NOT_AVAILABLE, "none"], np.nan) | {"true": 1.0, "false": 0.0}
NUMBER = re.compile(r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def natural(name: str) -> tuple[list[str | float], str]:
    """A sort key that reads digits as numbers.

    >>> sorted(["a10", "B1", "a2", "10", "9"], key=natural)
    ['9', '10', 'a2', 'a10', 'B1']
    """
    parts = re.split(r"(^-\d+|\d+)", name.casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)], name


def read_names(sheet: Sheet, column: int, is_blank: Callable[[str], bool] | None) -> Any:
    """A column's names, as an array. It may have blanks if there is a way to tell them."""
    codes, spellings = pd.factorize(np.array(sheet.text(column), dtype=object))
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
            if mark not in "".join(sheet.text(column)):
                continue
            for row, cell in enumerate(map(str.strip, sheet.text(column))):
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
    return any("," in "".join(sheet.text(column)) for column in columns)


def read_numbers(sheet: Sheet, column: int, mark: str, codes: Sequence[str] = ()) -> Floats:
    """A column's numbers, with NaN where a cell is empty or holds one of the codes for that."""
    if sheet.is_numeric(column):
        values = np.array(sheet.columns[column].to_numpy(float, na_value=np.nan))
    else:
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
    text = "".join(cells)
    if "_" not in text and (mark == "." or "." not in text):
        with suppress(ValueError):  # a plain column is read at once
            return np.array(cells if mark == "." else [c.replace(",", ".") for c in cells], float)
    cells = ["" if cell in empty else cell for cell in map(str.strip, cells)]
    return np.array([_number(sheet, column, row, cell, mark) for row, cell in enumerate(cells)])


def _number(sheet: Sheet, column: int, row: int, cell: str, mark: str) -> float:
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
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
