"""Tables saved as text."""

import csv
import io
import math
from contextlib import suppress
from itertools import chain, dropwhile, islice

from charset_normalizer import from_bytes

from fusion_sim.core import limits
from fusion_sim.core.problems import ScenarioError, refuse
from fusion_sim.recordings.sheet import TOO_MANY, Records, Sheet, Sought, from_records

_DELIMITERS = "\t;|,"  # the comma is last, as it also turns up inside names
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]  # as Excel saves in China, Europe and America


def read_delimited(source: str, content: bytes, sought: Sought, encoding: str | None) -> Sheet:
    """The delimiter and the first row are those that are most like what is sought."""
    text = _decoded(source, content, encoding).removeprefix("\ufeff")
    if max(map(text.count, _DELIMITERS)) > limits.TABLE_CELLS:
        refuse(source, TOO_MANY.format(limits.TABLE_CELLS))
    stream, best, first, delimiter = io.StringIO(text, newline=None), (0, 1), 0, ""
    for mark in _DELIMITERS + " ":
        if mark == " " and delimiter and (best[0] or 2 * text.count(delimiter) > text.count("\n")):
            break  # any title has spaces, so they separate cells only where nothing else does
        with suppress(ScenarioError):  # with the wrong mark, quotes may not pair up
            for line, cells in islice(_records(source, stream, mark), limits.TITLE_ROWS + 1):
                if (score := sought.likeness(cells)) > best:
                    best, first, delimiter = score, line, mark
    if not delimiter:
        refuse(source, "has no columns separated by commas, semicolons or tabs")
    records = dropwhile(lambda record: record[0] < first, _records(source, stream, delimiter))
    top = list(islice(records, limits.TITLE_ROWS))
    if not sought.headers and _has_row_names(top, text):
        top[0] = first, ["", *top[0][1]]
    return from_records(source, chain(top, records), sought, delimiter)


def _has_row_names(top: list[tuple[int, list[str]]], text: str) -> bool:
    """R gives each row a name, in quotes or else its number, and the header no cell for it."""
    header, *rows = (cells for _, cells in top if cells)
    if {len(row) for row in rows} != {len(header) + 1} or not any(row[-1] for row in rows):
        return False
    names = [row[0] for row in rows]
    is_quoted = len(set(names)) == len(names) and f'\n"{names[0]}"' in text.replace("\r", "\n")
    return is_quoted or names == [str(number) for number in range(1, len(names) + 1)]


def _decoded(source: str, content: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return content.decode(encoding)
        except UnicodeError as error:
            line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            refuse(source, f"not {encoding} text, which data.encoding says that it is", line)
    # Tables do not look like prose, so no reading is ruled out as odd, and valid UTF-8 always wins.
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if text is None:
        refuse(source, "not text in UTF-8, UTF-16, GBK or Windows-1252; set data.encoding")
    return str(text)


def _records(source: str, stream: io.StringIO, delimiter: str) -> Records:
    stream.seek(0)
    reader, line = csv.reader(stream, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        refuse(source, f"{error}; is a quote left open?", line)
