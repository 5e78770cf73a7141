"""From a layout to its table."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.clock import TICKS_PER_SECOND
from fusion_sim.recordings.cells import natural
from fusion_sim.recordings.clocks import require_sound_times
from fusion_sim.recordings.columns import Columns
from fusion_sim.recordings.copies import components, find_copies
from fusion_sim.recordings.files import read_bytes, read_dataset, read_sheet
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.table import Table


def read_table(layout: Layout) -> Table:
    """Every row, of whatever label. The result is shared: `select` makes a copy."""
    # The content is part of the key, since a file can change and keep its size and its time.
    return _read(layout, read_bytes(layout.file) if layout.file else b"")


@lru_cache(maxsize=2)
def _read(layout: Layout, content: bytes) -> Table:
    file = layout.file
    sheet = read_sheet(file, content, layout) if file else read_dataset(str(layout.dataset))
    columns = Columns(sheet, layout)
    feeds = [columns.resolve(feed) for feed in layout.sensors]
    rows = columns.rows()
    if not (layout.time and layout.episode):
        return _table(rows, feeds)
    tied = rows[rows.duplicated(["episode", "time"], keep=False)].drop(columns="line")
    rows = rows.drop(tied.index[tied.duplicated()])  # a repeat is not a second look
    require_sound_times(rows, layout)
    rows["time"] -= rows.groupby("episode")["time"].transform("min")
    return _with_copies(_table(rows, feeds))


def _table(rows: pd.DataFrame, feeds: list[Feed]) -> Table:
    def coded(role: str) -> tuple[Any, tuple[str, ...]]:
        if role not in rows:
            return None, ()
        names = sorted(rows[role].unique(), key=natural)
        return pd.Index(names).get_indexer(rows[role]).astype(np.int64), tuple(names)

    return Table(
        {feed.name: rows[feed.slots].to_numpy(float) for feed in feeds},
        {feed.name: feed.columns for feed in feeds},
        *coded("label"),
        *coded("group"),
        *coded("episode"),
        rows["time"].to_numpy() / TICKS_PER_SECOND if "time" in rows else None,
        rows["line"].to_numpy(np.int64),
    )


def _with_copies(table: Table) -> Table:
    """Copies of an episode share a group, which takes in the groups that they were in."""
    assert table.episodes is not None and table.times is not None
    if not table.features:
        return table
    order = np.lexsort((table.times, table.episodes))
    kinds = find_copies(np.hstack(list(table.features.values()))[order], table.episodes[order])
    sets = pd.Series(table.episode_names).groupby(kinds).agg(tuple)
    if not (copies := tuple(names for names in sets if len(names) > 1)):
        return table
    groups = table.episodes if table.groups is None else table.groups
    names = table.group_names or table.episode_names
    joined = components(groups, len(names) + kinds[table.episodes], len(names) + len(kinds))
    merged = pd.Series(names).groupby(joined[: len(names)]).agg(" + ".join)
    return replace(table, groups=joined[groups], group_names=tuple(merged), copies=copies)
