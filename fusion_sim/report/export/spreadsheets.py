"""CSV files, in which users' text cannot run as a formula."""

import csv
import io
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fusion_sim.experiment import Run
from fusion_sim.report import story

TIMELINE_COLUMNS = (
    *("time", "target", "class", "belief", "plausibility", "probability"),
    *("in_set", "conflict", "truth", "unknown"),
)
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def inert(value: object) -> object:
    """A cell with an apostrophe before it, if a spreadsheet would take it for a formula.

    >>> inert("=1+1"), inert("-1.5"), inert(-2)
    ("'=1+1", '-1.5', -2)
    """
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def table_csv(table: pd.DataFrame) -> bytes:
    """Any table as CSV."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].map(inert)
    text: str = safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")
    return text.encode()


def long_table_csv(table: pd.DataFrame, rows: int = 100_000) -> Iterator[bytes]:
    """As `table_csv`, so many rows at a time."""
    header = table_csv(table[:0])
    yield header
    for start in range(0, len(table), rows):
        yield table_csv(table[start : start + rows]).removeprefix(header)


def timeline_csv(run: Run) -> Iterator[bytes]:
    """A run's estimates as CSV, a step at a time, ordered by target, time and class.

    One format operation writes all the classes of a step. That is several times as quick as a
    data frame on millions of rows, and takes no memory.
    """
    yield (",".join([*TIMELINE_COLUMNS, *["hindsight"] * run.is_recognition]) + "\n").encode()
    classes = [_field(name) for name in run.classes]
    for timeline in sorted(run.timelines, key=lambda timeline: timeline.target):
        target = _field(timeline.target)
        truths = {name: _field(name) for name in set(timeline.truth)}
        middles = [f",{target},{name},%.12g,%.12g,%.12g,%d," for name in classes]
        parts = [timeline.belief, timeline.plausibility, timeline.probability, timeline.in_set]
        row_end = "\n"
        if timeline.hindsight is not None:
            parts, row_end = [*parts, timeline.hindsight], ",%.12g\n"
        numbers = np.stack(parts, axis=-1, dtype=np.float64) + 0.0  # adding zero turns -0 into 0
        for step, truth in enumerate(timeline.truth):
            start = f"{timeline.times[step]:.15g}"
            conflict, unknown = timeline.conflict[step] + 0.0, int(timeline.unknown[step])
            end = f"{conflict:.12g},{truths[truth]},{unknown}{row_end}"
            rows = start + (end + start).join(middles) + end
            yield (rows % tuple(numbers[step].ravel().tolist())).encode()


def segments_csv(run: Run) -> bytes:
    """The stretches of new recordings, by target and time."""
    rows = [
        (timeline.target, each.start, each.end, each.label)
        for timeline in sorted(run.timelines, key=lambda timeline: timeline.target)
        for each in timeline.segments
    ]
    return table_csv(pd.DataFrame(rows, columns=["target", "start", "end", "class"]))


def categories_csv(run: Run) -> Iterator[bytes]:
    """A run's belief in each category, by target, category and time."""
    columns = ["time", "target", "category", "belief", "plausibility", "declared"]
    header = table_csv(pd.DataFrame(columns=columns))
    yield header
    for timeline in run.timelines:
        for name, bounds in timeline.categories.items():
            declared = story.declared(run, timeline, name).astype(int)
            values = timeline.times, timeline.target, name, *bounds.round(12).T, declared
            table = pd.DataFrame(dict(zip(columns, values, strict=True)))
            yield table_csv(table).removeprefix(header)


def _field(name: str) -> str:
    """A name as a CSV field within a % format."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow([inert(name)])
    return line.getvalue().removesuffix("\n").replace("%", "%%")
