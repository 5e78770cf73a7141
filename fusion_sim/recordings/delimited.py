"""Tables saved as text."""

import csv
import io
from contextlib import suppress
from itertools import dropwhile, islice

from fusion_sim import limits
from fusion_sim.problems import refuse
from fusion_sim.recordings.sheet import Records, Sheet, from_records, likeness

_DELIMITERS = "\t;|,"  # the comma is last, as it also turns up inside names


def read_delimited(source: str, content: bytes, wanted: set[str]) -> Sheet:
    """The delimiter and the header are those that show the most of the wanted names."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        refuse(source, "not UTF-8 text; save it as CSV UTF-8 (.csv, .csv.gz) or as .xlsx", line)
    if max(map(text.count, _DELIMITERS)) > limits.TABLE_CELLS:
        refuse(source, f"more than the limit of {limits.TABLE_CELLS:,} cells")
    stream, best, first, delimiter = io.StringIO(text, newline=None), (0, 1), 0, ""
    for mark in _DELIMITERS:
        with suppress(ValueError):  # with the wrong mark, quotes may not pair up
            for line, cells in islice(_records(source, stream, mark), limits.TITLE_ROWS + 1):
                if (score := likeness(cells, wanted)) > best:
                    best, first, delimiter = score, line, mark
    if not delimiter:
        refuse(source, "has no columns separated by commas, semicolons or tabs")
    records = dropwhile(lambda record: record[0] < first, _records(source, stream, delimiter))
    return from_records(source, records, delimiter)


def _records(source: str, stream: io.StringIO, delimiter: str) -> Records:
    stream.seek(0)
    reader, line = csv.reader(stream, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        refuse(source, f"{error}; is a quote left open?", line)
