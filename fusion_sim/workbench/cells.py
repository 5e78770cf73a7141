"""A small CSV file or workbook as a grid of text."""

import csv
import io
import warnings
from contextlib import suppress
from pathlib import Path

import charset_normalizer
import pandas as pd

from fusion_sim.core.errors import InputError

MAX_BYTES = 1_000_000
_OTHER_ENCODINGS = ["utf_16", "gb18030", "cp1252"]


def read_cells(path: Path) -> pd.DataFrame:
    """Trimmed cells without the empty rows and columns, indexed by their row in the file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES:,} bytes")
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    cells = _workbook(content) if is_workbook else _delimited(_text(content))
    cells = cells.fillna("").map(lambda cell: " ".join(str(cell).split()))
    cells.index += 1
    return cells.loc[(cells != "").any(axis=1), (cells != "").any(axis=0)]


def _workbook(content: bytes) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            return pd.read_excel(io.BytesIO(content), header=None, dtype=str, na_filter=False)
    except Exception as error:  # whichever parser meets the damage
        raise InputError(f"cannot be read as an .xlsx workbook: {error}") from None


def _text(content: bytes) -> str:
    with suppress(UnicodeDecodeError):  # a few signs among numbers would mislead the detector
        return content.decode("utf-8-sig")
    match = charset_normalizer.from_bytes(content, cp_isolation=_OTHER_ENCODINGS).best()
    if match is None:
        raise InputError("is not text in a known encoding; save it as CSV UTF-8 or as .xlsx")
    return str(match)


def _delimited(text: str) -> pd.DataFrame:
    lines = io.StringIO(text, newline=None).readlines()
    # Commas also stand in sets and numbers, so another mark wins if a header and two rows have it.
    delimiter = next((each for each in "\t;" if sum(each in line for line in lines) > 2), ",")
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{error}; is a quote left open?") from None
    width = max(map(len, rows), default=0)
    if width * len(rows) > MAX_BYTES:
        raise InputError(f"has more than the limit of {MAX_BYTES:,} cells")
    widest = [row for row in rows if len(row) == width]
    if len(widest) == 1 and sum(len(row) > 1 for row in rows) > 2:
        raise InputError(
            f"row {rows.index(widest[0]) + 1} has more cells than any other; a set of several "
            'classes needs quotes, as in "A,C", and so does a decimal comma'
        )
    return pd.DataFrame([row + [""] * (width - len(row)) for row in rows])
