"""Tables saved as text."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain, islice

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.problems import ScenarioError, refuse
from fusion_sim.recordings.sheet import (
    CUT_SHORT,
    TOO_MANY,
    Records,
    Sheet,
    Sought,
    folded,
    from_records,
)
from fusion_sim.recordings.times import NUMBER

_DELIMITERS = "\t;|,"  # the comma is last, as it also turns up inside names
_HEAD = 1_000_000  # characters, within which the header is sought
_LONG = 100_000  # characters, from which Arrow is the quicker
_EVEN_ROWS = 15  # that show how many decimals a logger writes


def read_delimited(source: str, text: str, sought: Sought) -> Sheet:
    """The delimiter and the first row are those that are most like what is sought."""
    text = text.rstrip("\0")  # as a memory card holds after a loss of power
    text = text.replace("\ufeff", "")  # files that were joined each bring a byte order mark
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if max(map(text.count, _DELIMITERS)) > limits.TABLE_CELLS:
        refuse(source, TOO_MANY.format(limits.TABLE_CELLS))
    head = text[: text.find("\n", _HEAD) + 1] or text
    first, delimiter = _first_row(source, head, sought)

    def parsed(text: str) -> Sheet:
        records = _records(source, io.StringIO(text), delimiter)
        top = list(islice(records, 2 * limits.TITLE_ROWS))
        titles = [cells for line, cells in top if line < first]
        top = top[len(titles) :]
        if not sought.headers and _has_row_names(top, head):
            top[0] = first, ["", *top[0][1]]
        return from_records(source, chain(top, records), sought, delimiter, titles)

    sheet = None
    if len(text) > _LONG and delimiter != " ":
        with suppress(ScenarioError):  # which the whole text then explains
            sheet = _continued(parsed("\n".join(head.split("\n", first + 2)[:-1])), text)
    sheet = sheet or parsed(text)
    if _ends_within_a_cell(sheet, text):
        return sheet.without(np.array([len(sheet.lines) - 1]), CUT_SHORT)
    return sheet


def _first_row(source: str, text: str, sought: Sought) -> tuple[int, str]:
    """Its line, and the delimiter."""
    stream, best, first, delimiter = io.StringIO(text), (0, 1), 0, ""
    for mark in _DELIMITERS + " ":
        if mark == " " and delimiter and (best[0] or 2 * text.count(delimiter) > text.count("\n")):
            break  # any title has spaces, so they separate cells only where nothing else does
        with suppress(ScenarioError):  # with the wrong mark, quotes may not pair up
            for line, cells in islice(_records(source, stream, mark), limits.TITLE_ROWS + 1):
                if (score := sought.likeness(cells)) > best:
                    best, first, delimiter = score, line, mark
    if not delimiter and any(fnmatchcase(folded(text.partition("\n")[0]), n) for n in sought.names):
        return 1, "\t"  # one column, which a glob names
    if not delimiter:
        refuse(source, "has no columns separated by commas, semicolons or tabs")
    return first, delimiter


def _continued(top: Sheet, text: str) -> Sheet | None:
    """The whole sheet that begins so, read by Arrow, if each further line is a plain row."""
    import pyarrow.csv  # slow to import

    body = text.split("\n", top.lines[0] - 1)[-1].rstrip("\n")
    names = [str(number) for number in range(len(top.header))]
    if '"' in body or top.left_out:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=top.delimiter),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string())),
        )
    except (pyarrow.ArrowException, UnicodeError):
        return None
    columns = [pd.Series(pd.arrays.ArrowExtensionArray(column)) for column in table.columns]
    may_be_no_row = columns[0].str.strip().isin(["", top.header[0]])
    if len(table) != body.count("\n") + 1 or may_be_no_row.any():
        return None
    return replace(top, columns=columns, lines=range(top.lines[0], top.lines[0] + len(table)))


def _has_row_names(top: list[tuple[int, list[str]]], text: str) -> bool:
    """R gives each row a name, in quotes or else its number, and the header no cell for it."""
    header, *rows = (cells for _, cells in top if cells)
    if {len(row) for row in rows} != {len(header) + 1} or not any(row[-1] for row in rows):
        return False
    names = [row[0] for row in rows]
    is_quoted = len(set(names)) == len(names) and f'\n"{names[0]}"' in text
    return is_quoted or names == [str(number) for number in range(1, len(names) + 1)]


def _ends_within_a_cell(sheet: Sheet, text: str) -> bool:
    """Whether the last line has no end, and its last cell only begins as those above it do."""
    column = len(sheet.header) - 1
    *others, last = sheet.text(column, slice(-_EVEN_ROWS - 1, None))
    if len(others) < _EVEN_ROWS or not last or not text.endswith(last):
        return False
    if NUMBER.fullmatch(last) and NUMBER.fullmatch(others[-1]):
        return _lacks_decimals(last, others)
    if not any(_shape(cell).startswith(_shape(last)) for cell in others):
        return False
    return _shape(last) not in map(_shape, set(sheet.text(column, slice(-1))))


def _lacks_decimals(last: str, others: list[str]) -> bool:
    decimals = {len(cell.partition(".")[2]) if NUMBER.fullmatch(cell) else 0 for cell in others}
    # Programs that drop the zeros at the end of a number have no fixed count of decimals.
    is_fixed = len(decimals) == 1 and any(cell.endswith("0") for cell in others)
    return is_fixed and len(last.partition(".")[2]) < decimals.pop()


def _shape(cell: str) -> str:
    """What timestamps or numbers that are written alike have in common."""
    return re.sub(r"\d", "0", cell)


def _records(source: str, stream: io.StringIO, delimiter: str) -> Records:
    stream.seek(0)
    reader, line = csv.reader(stream, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        refuse(source, f"{error}; is a quote left open?", line)
