"""A table's file as named columns of text."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fusion_sim import limits
from fusion_sim.problems import ScenarioError, composed, listed, quoted, refuse, suggestion
from fusion_sim.scenario.schema import Data

Rows = Iterable[tuple[int, list[str]]]  # each with its line
_DELIMITERS = "\t;|,"  # the comma is last, as it also turns up inside names
_TOO_LARGE = f"larger than the limit of {limits.TABLE_BYTES:,} bytes, unpacked"
_TOO_MANY = f"more than the limit of {limits.TABLE_CELLS:,} cells"


@dataclass(frozen=True)
class Sheet:
    """The cells below the header, without blank rows."""

    source: str
    header: list[str]
    columns: list[Sequence[str]]
    lines: list[int]
    delimiter: str = ","


class NoHeader(Exception):
    """No row names the label column. The argument says what comes nearest."""


def read_bytes(path: Path, most: int) -> bytes:
    """A file's content, or the first `most + 1` bytes of one that is too large."""
    with path.open("rb") as file:
        return file.read(most + 1)


def read_sheet(data: Data, content: bytes) -> Sheet:
    """The table of `data`. Its header is the first row that names the label column."""
    if data.file is None:
        return _dataset(str(data.dataset))
    source, suffix = str(data.file), data.file.suffix.lower()
    if suffix == ".gz":
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.TABLE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            refuse(source, f"cannot be unpacked as gzip: {error}")
    if len(content) > limits.TABLE_BYTES:
        refuse(source, _TOO_LARGE)
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(source, content, data)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        refuse(source, "not UTF-8 text; save it as CSV UTF-8 (.csv, .csv.gz) or as .xlsx", line)
    return _delimited(source, text, data.label)


def _names(cells: list[str], label: str) -> bool:
    return label.strip().casefold() in (composed(cell.strip()).casefold() for cell in cells)


def _no_header(source: str, label: str, rows: Iterable[list[str]]) -> NoHeader:
    widest = max(([cell for cell in row if cell] for row in rows), key=len, default=[])
    if len(widest) < 2:
        return NoHeader(f"{source} has no columns separated by commas, semicolons or tabs")
    return NoHeader(f"{source} has no column {quoted(label)}; {suggestion(label, widest)}")


def _delimited(source: str, text: str, label: str) -> Sheet:
    if max(map(text.count, _DELIMITERS)) > limits.TABLE_CELLS:
        refuse(source, _TOO_MANY)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    stream, above = io.StringIO(text, newline=None), []
    for number in range(1, limits.TITLE_ROWS + 2):
        start, line = stream.tell(), stream.readline()
        try:
            # Quoted names may hold any delimiter, so the sniffer is shown the line without them.
            delimiter = sniffer.sniff(
                re.sub(r'"[^"]*"|["\']', "x", line[:10_000]), _DELIMITERS
            ).delimiter
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        if _names(cells, label):
            stream.seek(start)
            rows = _records(source, stream, delimiter, number)
            return _sheet(source, rows, delimiter)
        above.append(cells)
    raise _no_header(source, label, above)


def _records(source: str, stream: Iterable[str], delimiter: str, first: int) -> Rows:
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        refuse(source, f"{error}; is a quote left open?", line)


def _workbook(source: str, content: bytes, data: Data) -> Sheet:
    import openpyxl

    def rows(name: str) -> Iterator[list[str]]:
        book[name].reset_dimensions()  # the size that a file states is often wrong
        for row in book[name].iter_rows(values_only=True):
            yield ["" if cell is None else str(cell) for cell in row]

    try:
        if sum(p.file_size for p in zipfile.ZipFile(io.BytesIO(content)).filelist) > (
            limits.TABLE_BYTES
        ):
            refuse(source, _TOO_LARGE)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            names = [sheet.title for sheet in book.worksheets]
            if data.sheet is not None and data.sheet not in names:
                refuse(source, f"no sheet {quoted(data.sheet)}; {suggestion(data.sheet, names)}")
            tops = {
                name: list(islice(rows(name), limits.TITLE_ROWS + 1))
                for name in ([data.sheet] if data.sheet else names)
            }
            found = [n for n, top in tops.items() if any(_names(row, data.label) for row in top)]
            if not found:
                raise _no_header(source, data.label, (r for top in tops.values() for r in top))
            if len(found) > 1:
                refuse(source, f"sheets {listed(found)} all fit; choose one with data.sheet")
            skip = [_names(row, data.label) for row in tops[found[0]]].index(True)
            width = len(tops[found[0]][skip])
            padded = (row + [""] * (width - len(row)) for row in rows(found[0]))
            return _sheet(source, islice(enumerate(padded, 1), skip, None))
    except (ScenarioError, NoHeader):
        raise
    except Exception as error:  # a damaged workbook fails in whichever parser meets the damage
        refuse(source, f"cannot be read as an .xlsx workbook: {error}")


def _sheet(source: str, rows: Rows, delimiter: str = ",") -> Sheet:
    rows = iter(rows)
    first, header = next(rows)
    header = [composed(name.strip()) for name in header]
    width = max(i for i, name in enumerate(header) if name) + 1
    body, lines, count = [], [], 0
    for line, cells in rows:
        count += len(cells) or 1
        if count > limits.TABLE_CELLS:
            refuse(source, _TOO_MANY, line)
        if not any(map(str.strip, cells)):
            continue
        if len(cells) < width or any(map(str.strip, cells[width:])):
            message = (
                f"expected {width} cells, as in the header on line {first}; found {len(cells)}"
            )
            if len(cells) > width and delimiter == ",":
                message += "; a cell with a comma in it needs quotes"
            refuse(source, message, line)
        body.append(cells[:width])
        lines.append(line)
    if not body:
        refuse(source, "no rows below the header", first)
    return Sheet(source, header[:width], list(zip(*body, strict=True)), lines, delimiter)


def _dataset(name: str) -> Sheet:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    rows = [
        [*map(repr, row), str(bunch.target_names[label])]
        for row, label in zip(bunch.data.tolist(), bunch.target, strict=True)
    ]
    return _sheet(name, enumerate([[*map(str, bunch.feature_names), "label"], *rows], 1))
