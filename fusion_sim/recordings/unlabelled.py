"""New recordings, read as those for training were. They need no labels, and any are only kept."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from fusion_sim.core.problems import ScenarioError, listed, quoted, refuse, unknown
from fusion_sim.recordings import assembly
from fusion_sim.recordings.account import condensed
from fusion_sim.recordings.assembly import Assembly, in_order, merged
from fusion_sim.recordings.clocks import Spans
from fusion_sim.recordings.columns import ColumnReader
from fusion_sim.recordings.empty_cells import are_looks
from fusion_sim.recordings.files import Files, size_of
from fusion_sim.recordings.frames import from_frame
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.paths import expand, stem, words
from fusion_sim.recordings.sampling import ENOUGH, mismatch
from fusion_sim.recordings.sheet import Sheet
from fusion_sim.recordings.sources import RowGatherer
from fusion_sim.recordings.survey import paces
from fusion_sim.recordings.table import Table

Recording: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Recordings: TypeAlias = Recording | Sequence[Recording] | Mapping[str, Recording]


class _Part(NamedTuple):
    """A file or a data frame."""

    path: Path
    feeds: tuple[Feed, ...]
    header: tuple[str, ...] | None
    sheet: Sheet | None  # unless it is read when its turn comes


def read_unlabelled(
    layout: Layout,
    recordings: Recordings,
    period: float = 1,
    *,
    rows_apart: bool = False,
) -> Table:
    """The looks in files, globs or data frames, given a trained table's `layout`.

    A mapping says which sensor each is for. Otherwise a table is for the sensors whose columns it
    has, and the words in its path settle any doubt. An episode is what the episode column names,
    or else a file, together with those of the other sensors whose paths differ only in such words.
    Where the layout has no times, rows are `period` seconds apart; or with `rows_apart`, each is an
    episode of its own.
    """
    tables = _all_tables(recordings)
    timed = layout if layout.is_timed else layout.model_copy(update={"rate": 1 / period})
    try:
        table = _read(timed, tables, rows_apart)
    except ScenarioError as error:
        raise ScenarioError(condensed(error.problems)) from None
    if not any(table.has_look(sensor).any() for sensor in table.features):
        refuse("the recordings", "no sensor has a complete look in them")
    return table


def begins_with_column(layout: Layout, recordings: Recordings, name: str) -> bool:
    """Whether the first of the tables has a column."""
    for _, table in _all_tables(recordings)[:1]:
        if isinstance(table, pd.DataFrame):
            return bool(from_frame("data frame", table).called(name))
        if table.is_file():  # a pipe cannot be read again
            return bool(Files([table]).sheet(table, layout, None).called(name))
    return False


def _all_tables(recordings: Recordings) -> list[tuple[str | None, Path | pd.DataFrame]]:
    """Each with its sensor, if that is given."""
    if isinstance(recordings, str) or not isinstance(recordings, Sequence | Mapping | Iterator):
        recordings = [recordings]
    given = (
        recordings.items() if isinstance(recordings, Mapping) else [(None, r) for r in recordings]
    )
    return [(sensor, each) for sensor, recording in given for each in _tables(recording)]


def _read(
    layout: Layout, tables: Sequence[tuple[str | None, Path | pd.DataFrame]], rows_apart: bool
) -> Table:
    files = Files([table for _, table in tables if isinstance(table, Path)])
    are_few = len(tables) <= len(layout.sensors)
    parts = [_part(layout, files, sensor, table, keep=are_few) for sensor, table in tables]
    if unfed := [f for f in layout.sensors if not any(f in part.feeds for part in parts)]:
        needs = f"which reads {listed(unfed[0].columns)}"
        refuse("the recordings", f"none is for the sensor {quoted(unfed[0].name)}, {needs}")
    recordings = defaultdict(list)
    for part, name in zip(parts, _names(layout, parts), strict=True):
        recordings[name].append(part)
    sources, spans, size = RowGatherer(layout, learning=False), Spans(), 0
    looks, feeds = Assembly(sources.unused), {feed.name: feed for feed in layout.sensors}
    for number, (name, own) in enumerate(recordings.items(), start=1):
        prefix = f"{name}/" if len(recordings) > 1 else ""
        for part in own:
            sheet = part.sheet or files.sheet(part.path, layout, part.header)
            is_counted = all(map(layout.rate_of, part.feeds))
            columns = ColumnReader(sheet, layout, {"episode", "label", *["time"] * is_counted})
            for source, rows in sources.read(columns, part.feeds):
                rows["episode"] = prefix + rows["episode"] if "episode" in rows else name
                if rows_apart:
                    rows["episode"] = f"{prefix}line " + rows["line"].astype(str)
                sources.put(source, rows)
            size += size_of(part.path)
        if size < assembly.BATCH_BYTES and number < len(recordings):
            continue
        batch, size = sources.take(alone=len(parts) == len(recordings)), 0
        for source, rows in batch.items():
            spans.add(source, rows)
            for sensor in source:
                sources.unused[sensor]["with an empty cell"] += _checked(
                    rows, feeds[sensor], layout
                )
        if batch:
            rows = merged(batch.values())
            looks.add(
                rows.assign(label=rows["label"].fillna("") if "label" in rows else ""),
                layout.sensors,
            )
    spans.require_overlap()
    if not looks.count:
        refuse("the recordings", "no sensor has a complete look in them")
    return looks.table(looks.rows(), list(sources.notes()), layout=layout)


def _checked(rows: pd.DataFrame, feed: Feed, layout: Layout) -> int:
    """Refuse a rate that training's cannot match. Returns how many rows have too few cells."""
    filled, order = rows[feed.slots].notna().to_numpy(), in_order(rows)
    is_look = are_looks(~filled, feed)
    for own, pace in paces(rows, order[is_look[order]], feed):
        if len(own) >= ENOUGH and (reason := mismatch(feed, pace.rate, layout.time_unit)):
            at = rows.iloc[own[0]]
            refuse(at["file"], reason, key=f"episode {quoted(at['episode'])}")
    return int((filled.any(axis=1) & ~is_look).sum())


def _tables(recording: Recording) -> list[Path] | list[pd.DataFrame]:
    if isinstance(recording, pd.DataFrame):
        return [recording]
    if not isinstance(recording, str | os.PathLike):
        refuse("the recordings", f"expected paths or data frames, not {type(recording).__name__}")
    return list(expand(Path(recording))) or refuse(recording, "matches no file")


def _part(
    layout: Layout, files: Files, sensor: str | None, table: Path | pd.DataFrame, *, keep: bool
) -> _Part:
    """Which sensors a table is for. Unless its sheet is to be kept, only a doubt has it read."""
    path = table if isinstance(table, Path) else Path("data frame")
    if sensor is None:
        named = [feed for feed in layout.sensors if feed.marks and _marks(feed) & set(words(path))]
    elif not (named := [feed for feed in layout.sensors if feed.name == sensor]):
        refuse(path, unknown("sensor", sensor, [feed.name for feed in layout.sensors]))
    header = next((feed.header for feed in named if feed.header), layout.header)
    sheet = None if isinstance(table, Path) else from_frame(str(path), table)
    if sensor or not any(feed.marks for feed in layout.sensors):
        return _Part(path, tuple(named if sensor else layout.sensors), header, sheet)
    read = sheet or files.sheet(path, layout, header)
    keep = keep or not path.is_file()  # a pipe cannot be read again
    return _Part(path, tuple(_fitting(layout, read, named)), header, read if keep else None)


def _marks(feed: Feed) -> set[str]:
    return {*feed.marks, *words(Path(f"{feed.name}.csv"))}


def _fitting(layout: Layout, sheet: Sheet, named: list[Feed]) -> list[Feed]:
    """The sensors that a sheet is for. Reading it then names any column that it lacks."""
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
