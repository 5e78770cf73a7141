"""A table of text, which every medium can render, and the cells that tables share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from fusion_sim.experiment import Sweep
from fusion_sim.report import wording

INTERVALS = "Each mean has its 95% interval."
NEVER = "never"


@dataclass(frozen=True)
class MeanCell:
    """A cell with a mean and its 95% interval."""

    mean: str
    interval: str
    is_best: bool = False  # it is then typeset in bold


Cell = str | MeanCell


@dataclass(frozen=True)
class TextTable:
    """The first `names` columns hold text, and the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    names: int = 1
    ends_in_summary: bool = False  # so its last row is set off by a rule


def narrowed(table: TextTable, most: int | None) -> list[TextTable]:
    """A table in parts, each with its names and at most so many columns of numbers."""
    if most is None:
        return [table]
    parts = []
    for start in range(table.names, len(table.header), most):
        kept = [*range(table.names), *range(start, min(start + most, len(table.header)))]
        rows = [[row[column] for column in kept] for row in table.rows]
        parts.append(replace(table, header=[table.header[column] for column in kept], rows=rows))
    return parts


def estimate(metric: str, row: Any) -> Cell:
    """A row's `mean`, with the interval from its `low` to its `high`."""
    if row is None or pd.isna(row.mean):
        return wording.NOT_MEASURED
    interval = "-".join(wording.digits(metric, bound) for bound in (row.low, row.high))
    return MeanCell(wording.amount(metric, row.mean), "" if pd.isna(row.low) else interval)


def estimates(rows: pd.DataFrame, metrics: Sequence[str]) -> list[Cell]:
    """A cell for each metric, from a table with a row for each."""
    by_metric = {row.metric: row for row in rows.itertuples()}
    cells = {metric: estimate(metric, by_metric.get(metric)) for metric in metrics}
    never = by_metric.get("never_single")
    if "time_to_single" in cells and never is not None and never.mean > 0:
        # A target that never had one class counts for as long as it was there: a lower bound.
        time = cells["time_to_single"]
        bound = replace(time, mean=f">{time.mean}") if isinstance(time, MeanCell) else NEVER
        cells["time_to_single"] = bound
    return list(cells.values())


def with_settings_as_text(sweep: Sweep) -> pd.DataFrame:
    """A sweep's table, in which each swept key's values are text."""
    as_text = {key: sweep.table[key].map(wording.setting) for key in sweep.keys}
    return sweep.table.assign(**as_text)
