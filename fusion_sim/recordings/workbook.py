"""Tables saved as .xlsx."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl

from fusion_sim import limits
from fusion_sim.problems import ScenarioError, listed, quoted, refuse, suggestion
from fusion_sim.recordings.sheet import TOO_LARGE, Sheet, from_records, likeness


def read_workbook(source: str, content: bytes, wanted: set[str], chosen: str | None) -> Sheet:
    """The sheet and the header are those that show the most of the wanted names."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            return _read(source, content, wanted, chosen)
    except ScenarioError:
        raise
    except Exception as error:  # a damaged workbook fails in whichever parser meets the damage
        refuse(source, f"cannot be read as an .xlsx workbook: {error}")


def _read(source: str, content: bytes, wanted: set[str], chosen: str | None) -> Sheet:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in archive.filelist) > limits.TABLE_BYTES:
        refuse(source, TOO_LARGE.format(limits.TABLE_BYTES))
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    names = [sheet.title for sheet in book.worksheets]
    if chosen is not None and chosen not in names:
        refuse(source, f"no sheet {quoted(chosen)}; {suggestion(chosen, names)}")
    scores = {
        name: [likeness(row, wanted) for row in islice(_rows(book[name]), limits.TITLE_ROWS + 1)]
        for name in ([chosen] if chosen else names)
    }
    best = max((score for top in scores.values() for score in top), default=(0, 0))
    if best == (0, 0):
        refuse(source, "has no columns")
    found = [name for name, top in scores.items() if best in top]
    if len(found) > 1 and best[0]:
        refuse(source, f"sheets {listed(found)} all fit; choose one with data.sheet")
    rows = islice(_rows(book[found[0]]), skip := scores[found[0]].index(best), None)
    return from_records(source, enumerate(_padded(rows), skip + 1))


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # the size that a file states is often wrong
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else str(cell) for cell in row]


def _padded(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    yield (header := next(rows))
    yield from (row + [""] * (len(header) - len(row)) for row in rows)
