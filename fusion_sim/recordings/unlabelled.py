"""New recordings, read as those for training were. They need no labels, and none are read."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from fusion_sim.core.clock import to_ticks
from fusion_sim.core.problems import listed, quoted, refuse, unknown
from fusion_sim.recordings.assembly import Assembly
from fusion_sim.recordings.columns import Columns
from fusion_sim.recordings.files import read_bytes, read_sheet
from fusion_sim.recordings.frames import from_frame
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.paths import expand, stem, words
from fusion_sim.recordings.sheet import Sheet
from fusion_sim.recordings.table import Table

Recording: TypeAlias = str | os.PathLike[str] | pd.DataFrame


class _Part(NamedTuple):
    path: Path
    feeds: tuple[Feed, ...]
    rows: pd.DataFrame


def read_unlabelled(
    layout: Layout,
    recordings: Recording | Sequence[Recording] | Mapping[str, Recording],
    period: float = 1,
) -> Table:
    """The looks in files, globs or data frames, given a trained table's `layout`.

    A mapping says which sensor each is for. Otherwise a table is for the sensors whose columns it
    has, and the words in its path settle any doubt. An episode is what the episode column names,
    or else a file, together with those of the other sensors whose paths differ only in such words.
    Where the layout has no time column, rows are `period` seconds apart.
    """
    if isinstance(recordings, str) or not isinstance(recordings, Sequence | Mapping | Iterator):
        recordings = [recordings]
    given = (
        recordings.items() if isinstance(recordings, Mapping) else [(None, r) for r in recordings]
    )
    parts = [
        _part(layout, sensor, each, period)
        for sensor, recording in given
        for each in _tables(recording)
    ]
    if unfed := [f for f in layout.sensors if not any(f in part.feeds for part in parts)]:
        needs = f"which reads {listed(unfed[0].columns)}"
        refuse("the recordings", f"none is for the sensor {quoted(unfed[0].name)}, {needs}")
    names, assembly = _names(layout, parts), Assembly(layout)
    for (_, _, rows), name in zip(parts, names, strict=True):
        prefix = f"{name}/" if len(set(names)) > 1 else ""
        rows["episode"] = prefix + rows["episode"] if "episode" in rows else name
    for feeds in dict.fromkeys(part.feeds for part in parts):
        assembly.add(
            pd.concat([p.rows for p in parts if p.feeds == feeds], ignore_index=True), feeds
        )
    table = assembly.table(assembly.merged().assign(label=""), layout.sensors, layout=layout)
    if all(np.isnan(features).any(axis=1).all() for features in table.features.values()):
        refuse("the recordings", "no sensor has a complete look in them")
    return table


def _tables(recording: Recording) -> list[Path] | list[pd.DataFrame]:
    if isinstance(recording, pd.DataFrame):
        return [recording]
    if not isinstance(recording, str | os.PathLike):
        refuse("the recordings", f"expected paths or data frames, not {type(recording).__name__}")
    return list(expand(Path(recording))) or refuse(recording, "matches no file")


def _part(layout: Layout, sensor: str | None, table: Path | pd.DataFrame, period: float) -> _Part:
    path = table if isinstance(table, Path) else Path("data frame")
    if sensor is None:
        named = [feed for feed in layout.sensors if feed.marks and _marks(feed) & set(words(path))]
    elif not (named := [feed for feed in layout.sensors if feed.name == sensor]):
        refuse(path, unknown("sensor", sensor, [feed.name for feed in layout.sensors]))
    if isinstance(table, Path):
        header = next((feed.header for feed in named if feed.header), layout.header)
        sheet = read_sheet(path, read_bytes(path), layout, header)
    else:
        sheet = from_frame(str(path), table)
    feeds = named if sensor else _fitting(layout, sheet, named)
    rows = Columns(sheet, layout.model_copy(update={"label": None}), {"episode"}).rows(feeds)
    if "time" not in rows:
        rows["time"] = to_ticks(period) * np.arange(len(rows))
    return _Part(path, tuple(feeds), rows)


def _marks(feed: Feed) -> set[str]:
    return {*feed.marks, *words(Path(f"{feed.name}.csv"))}


def _fitting(layout: Layout, sheet: Sheet, named: list[Feed]) -> list[Feed]:
    """The sensors that a sheet is for. Reading it then names any column that it lacks."""
    if not any(feed.marks for feed in layout.sensors):
        return list(layout.sensors)
    fitting = [feed for feed in layout.sensors if all(map(sheet.called, feed.columns))]

    def rivals(one: Feed, other: Feed) -> bool:
        return one.marks != other.marks and bool(set(one.columns) & set(other.columns))

    def votes(feed: Feed) -> int:
        return len(_marks(feed) & set(words(Path(sheet.source)))) if feed in named else 0

    chosen = [f for f in fitting if not any(rivals(f, o) and votes(o) > votes(f) for o in fitting)]
    for one, other in combinations(chosen, 2):
        if rivals(one, other):
            fix = "put the sensor's name in the file's"
            refuse(sheet.source, f"its columns fit {listed([one.name, other.name])} alike; {fix}")
    return chosen or [
        max(named or layout.sensors, key=lambda f: sum(map(bool, map(sheet.called, f.columns))))
    ]


def _names(layout: Layout, parts: list[_Part]) -> list[str]:
    """The recording that each table is part of."""
    is_split = any(len(part.feeds) < len(layout.sensors) for part in parts)
    marks = {word for feed in layout.sensors for word in _marks(feed)}
    shared = [" ".join(word for word in words(part.path) if word not in marks) for part in parts]
    fed = [feed.name for part in parts for feed in part.feeds]
    if is_split and len(fed) == len(set(fed)):
        return [shared[0] or "recording"] * len(parts)
    for names in (
        [shared] if is_split else [[stem(p.path) for p in parts], [str(p.path) for p in parts]]
    ):
        taken = [
            (name, feed.name) for name, p in zip(names, parts, strict=True) for feed in p.feeds
        ]
        if len(taken) == len(set(taken)):
            return [name or "recording" for name in names]
    if is_split:
        refuse(
            "the recordings", "their paths do not say which belong together; give each its folder"
        )
    return [str(number) for number in range(1, len(parts) + 1)]
