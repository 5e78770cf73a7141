"""Tables saved as .xlsx."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from fusion_sim.core import limits
from fusion_sim.core.problems import ScenarioError, listed, quoted, refuse, suggestion
from fusion_sim.recordings.sheet import TOO_LARGE, UNCALCULATED, Sheet, Sought, Typed, from_records


def read_workbook(source: str, content: bytes, sought: Sought, chosen: str | None) -> Sheet:
    """The sheet and the header are those that are most like what is sought."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            return _read(source, content, sought, chosen)
    except ScenarioError:
        raise
    except Exception as error:  # a damaged workbook fails in whichever parser meets the damage
        refuse(source, f"cannot be read as an .xlsx workbook: {error}")


def _read(source: str, content: bytes, sought: Sought, chosen: str | None) -> Sheet:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in archive.filelist) > limits.TABLE_BYTES:
        refuse(source, TOO_LARGE.format(limits.TABLE_BYTES))
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    names = [sheet.title for sheet in book.worksheets]
    if chosen is not None and chosen not in names:
        refuse(source, f"no sheet {quoted(chosen)}; {suggestion(chosen, names)}")
    scores = {
        name: [sought.likeness(row) for row in islice(_rows(book[name]), limits.TITLE_ROWS + 1)]
        for name in ([chosen] if chosen else names)
    }
    best = max((score for top in scores.values() for score in top), default=(0, 0))
    if best == (0, 0):
        refuse(source, "has no columns")
    found = [name for name, top in scores.items() if best in top]
    if len(found) > 1 and best[0]:
        refuse(source, f"sheets {listed(found)} all fit; choose one with data.sheet")
    rows = _rows(book[found[0]])
    # Programs that write formulas leave them blank or 0, and ask the spreadsheet to calculate them.
    if _awaits_calculation(archive):
        formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[found[0]]
        rows = map(_marked, rows, _rows(formulas))
    skip = scores[found[0]].index(best)
    merges = _merges(archive.read(book[found[0]]._worksheet_path))
    rows = islice(_unmerged(rows, merges), skip, None)
    return from_records(source, enumerate(_padded(rows), skip + 1), sought)


def _awaits_calculation(archive: zipfile.ZipFile) -> bool:
    sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
    asks = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    return bool(asks) and any(re.search(rb"<f[ >]", archive.read(name)) for name in sheets)


def _merges(sheet: bytes) -> dict[int, list[tuple[int, int]]]:
    """By their first row, the column and the last row of merged cells, all counted from 0."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for reference in re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', sheet):
        column, first, _, last = range_boundaries(reference.decode())
        merges.setdefault(first - 1, []).append((column - 1, last - 1))
    return merges


def _unmerged(
    rows: Iterator[list[str]], merges: dict[int, list[tuple[int, int]]]
) -> Iterator[list[str]]:
    """A merged cell's value, which is saved in its first row, in every row that it spans."""
    spanning: list[tuple[int, int, str]] = []
    for number, row in enumerate(rows):
        spanning = [each for each in spanning if each[1] >= number]
        for column, _, value in spanning if any(row) else ():
            row += [""] * (column + 1 - len(row))
            row[column] = value
        spanning += [(at, last, row[at]) for at, last in merges.get(number, ()) if at < len(row)]
        yield row


def _marked(values: list[str], typed: list[str]) -> list[str]:
    pairs = zip(values, typed, strict=True)
    return [
        UNCALCULATED if value in ("", "0") and cell != value else value for value, cell in pairs
    ]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # the size that a file states is often wrong
    for row in sheet.iter_rows(values_only=True):
        yield list(map(_text, row))


def _text(cell: object) -> str:
    if cell is None:
        return ""
    return Typed(cell) if isinstance(cell, float) else str(cell)


def _padded(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    yield (header := next(rows))
    yield from (row + [""] * (len(header) - len(row)) for row in rows)
