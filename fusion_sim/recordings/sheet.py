"""A table's cells, in named columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.problems import composed, quoted, refuse

Records = Iterable[tuple[int, list[str]]]  # the cells of each row, with its line
TOO_LARGE = "larger than the limit of {:,} bytes, unpacked"
TOO_MANY = "more than the limit of {:,} cells"
UNCALCULATED = "a formula that was never calculated"  # stands in its cell
CUT_SHORT = "cut short at the end of a file"
_REPEATED, _INTERRUPTED = "repeating the header", "cut short above a repeated header"


class Typed(str):
    """A workbook's cell that holds a number, and so has a decimal point in every country."""


@dataclass(frozen=True)
class Sheet:
    """The cells below the header, without blank rows."""

    source: str
    header: list[str]
    columns: Sequence[Any]  # lists of text, or a data frame's own
    lines: Sequence[int]
    delimiter: str = ","
    left_out: tuple[tuple[str, int], ...] = ()  # why, and which line
    is_ordered: bool = True  # whether the order of its rows is that in which they were written

    def take(self, rows: Integers) -> "Sheet":
        """The sheet with only these rows."""
        places = rows.tolist()
        columns = [
            [cells[row] for row in places] if isinstance(cells, list) else cells.iloc[rows]
            for cells in self.columns
        ]
        return replace(self, columns=columns, lines=[self.lines[row] for row in places])

    def without(self, rows: Integers, reason: str) -> "Sheet":
        """The sheet without these rows, which it remembers."""
        if not len(rows):
            return self
        left_out = (*self.left_out, *((reason, self.lines[row]) for row in rows))
        return replace(self.take(np.delete(np.arange(len(self.lines)), rows)), left_out=left_out)

    def is_numeric(self, column: int) -> bool:
        """Whether a column came as numbers, which then need not pass through text."""
        return isinstance(cells := self.columns[column], pd.Series) and cells.dtype.kind in "iuf"

    def text(self, column: int, rows: slice = slice(None)) -> list[str]:
        """A column's cells as they would be typed."""
        if isinstance(cells := self.columns[column], list):
            return cells[rows]
        texts = cells.iloc[rows].astype("string").fillna("")
        if self.is_numeric(column):  # whole numbers with a gap among them have become floats
            texts = texts.str.removesuffix(".0")
        return list(texts.tolist())

    def has(self, column: int, mark: str) -> bool:
        """Whether any cell of a column has this character."""
        if self._is_arrow_text(column):
            return bool(self.columns[column].str.contains(mark, regex=False).any())
        return mark in "".join(self.text(column))

    def spellings(self, column: int) -> tuple[Integers, list[str]]:
        """Each row's index into the column's different cells, and those."""
        is_arrow = self._is_arrow_text(column)
        cells = self.columns[column] if is_arrow else np.array(self.text(column), object)
        codes, spellings = pd.factorize(cells)
        return codes, spellings.tolist()

    def plain_numbers(self, column: int) -> Floats | None:
        """A column's numbers, if it came as such or Arrow reads all its text so."""
        cells = self.columns[column]
        if self._is_arrow_text(column):
            try:
                cells = cells.mask(cells == "").astype("float64[pyarrow]")
            except ValueError:
                return None
        elif not self.is_numeric(column):
            return None
        return np.array(cells.to_numpy(float, na_value=np.nan))

    def _is_arrow_text(self, column: int) -> bool:
        dtype = getattr(self.columns[column], "dtype", None)
        return (
            isinstance(dtype, pd.ArrowDtype)
            and dtype.kind == "U"
            and not self.columns[column].hasnans
        )

    def cell(self, column: int, row: int) -> str:
        """One of them."""
        return self.text(column, slice(row, row + 1))[0].strip()

    def refuse(self, column: int, row: int, message: str) -> NoReturn:
        """Stop at one cell."""
        if self.cell(column, row) == UNCALCULATED:
            message = f"{UNCALCULATED}; open the workbook in a spreadsheet and save it again"
        refuse(self.source, message, self.lines[row], f"column {quoted(self.header[column])}")

    def called(self, name: str) -> list[int]:
        """Columns with this very name, even if it looks like a glob, as `speed [m/s]` does."""
        return self._places[0].get(tidy(name)) or self._places[1].get(folded(name), [])

    @cached_property
    def _places(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact: dict[str, list[int]] = {}
        loose: dict[str, list[int]] = {}
        for column, name in enumerate(self.header):
            exact.setdefault(name, []).append(column)
            loose.setdefault(folded(name), []).append(column)
        return exact, loose

    def matching(self, pattern: str) -> list[int]:
        """Columns with this name, or else those that it matches as a glob."""
        # Letter case counts only in a table that uses it to tell columns apart.
        exact, loose = self._places
        places, glob = (loose, folded(pattern)) if len(loose) == len(exact) else (exact, pattern)
        matched = (places[name] for name in places if name and fnmatchcase(name, glob))
        return self.called(pattern) or [column for columns in matched for column in columns]


def tidy(name: str) -> str:
    """A column's name on one line."""
    return composed(" ".join(name.split()))


def folded(name: str) -> str:
    """What is the same in all spellings of a column's name."""
    return tidy(name).casefold()


@dataclass(frozen=True)
class Sought:
    """What marks a table's first row: the names in its header, or else how many cells it has."""

    names: set[str]  # folded
    headers: list[list[str]]  # for a file that has none

    def likeness(self, cells: list[str]) -> tuple[int, int]:
        """Greater for a likelier first row. Among rows that are unlike it, the widest is."""
        if self.headers:
            named = int(bool(self.header_for(cells)) and not cells[0].startswith("#"))
        else:
            named = len(self.names.intersection(map(folded, self.header_for(cells))))
        return named, 0 if named else sum(map(bool, cells))

    def header_for(self, cells: list[str]) -> list[str]:
        """The header that goes with a first row."""
        if self.headers:
            fitting = (h for h in self.headers if len(h) <= len(cells) and not any(cells[len(h) :]))
            return next(fitting, [])
        if cells and folded(cells[0]) not in self.names:  # as in `# Columns: time,x,y`
            return [re.sub(r"^#\s*([^:]*:)?(?=.*\w)", "", cells[0]), *cells[1:]]
        return cells


def from_records(
    source: str,
    records: Records,
    sought: Sought,
    delimiter: str = ",",
    titles: Sequence[list[str]] = (),
) -> Sheet:
    """The sheet that starts with the first record. The `titles` stood above that.

    A logger that starts again writes its titles and header again, perhaps after half a row.
    """
    records = iter(records)
    first, cells = next(records)
    header = [tidy(name) for name in sought.header_for(cells) or sought.headers[0]]
    width = max(i for i, name in enumerate(header) if name) + 1
    where = (
        "as the scenario's 'header' names"
        if sought.headers
        else f"as in the header on line {first}"
    )
    if sought.headers:
        records = chain([(first, cells)], records)
    body: list[str] = []  # flat, since a list for each row would keep the garbage collector busy
    lines, count, left_out = [], len(header), []
    heading = [] if sought.headers else [*filter(any, titles), cells]
    for line, cells in records:
        count += len(cells) or 1
        if count > limits.TABLE_CELLS:
            refuse(source, TOO_MANY.format(limits.TABLE_CELLS), line)
        if not any(map(str.strip, cells)):
            continue
        if cells in heading:
            left_out.append((_REPEATED, line))
            continue
        if len(cells) < width or (len(cells) > width and any(map(str.strip, cells[width:]))):
            below = next((record for record in records if "".join(record[1]).strip()), None)
            is_cut = len(cells) < width and body and "\n" not in cells[-1].strip()
            if is_cut and below is None:
                left_out.append((CUT_SHORT, line))
            elif is_cut and below and below[1] in heading:
                left_out += [(_INTERRUPTED, line), (_REPEATED, below[0])]
            else:
                message = f"expected {width} cells, {where}; found {len(cells)}"
                if len(cells) > width and delimiter == ",":
                    message += "; a cell with a comma in it needs quotes"
                refuse(source, message, line)
            continue
        body += cells[:width]
        lines.append(line)
    if not body:
        refuse(source, "no rows below the header", first)
    columns = [body[i::width] for i in range(width)]
    return Sheet(source, header[:width], columns, lines, delimiter, tuple(left_out))
