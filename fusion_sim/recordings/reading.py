"""From a layout to its table: labelled recordings, to learn from and to test on."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fusion_sim.core import extensions, limits
from fusion_sim.core.problems import Key, Problem, ScenarioError, quoted, refuse, suggestion
from fusion_sim.recordings import layout as layouts
from fusion_sim.recordings.assembly import Assembly, in_order, stretches
from fusion_sim.recordings.columns import Columns
from fusion_sim.recordings.copies import join_copies
from fusion_sim.recordings.files import read_bytes, read_sheet
from fusion_sim.recordings.frames import read_dataset
from fusion_sim.recordings.intervals import read_intervals, with_labels
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.paths import expand, words
from fusion_sim.recordings.sheet import TOO_MANY
from fusion_sim.recordings.table import Table


class _File(NamedTuple):
    pattern: Path | None  # none for a dataset
    path: Path
    wildcards: tuple[tuple[str, str], ...]
    content: bytes


def read_table(layout: Layout) -> Table:
    """Every row, of whatever label. The result is shared: `select` makes a copy."""
    files = [_File(None, Path(layout.dataset), (), b"")] if layout.dataset else []
    for pattern in layout.files:
        own = [("sensors", feed.name, "file") for feed in layout.sensors if feed.file == pattern]
        setting: Key = ("data", "file") if pattern == layout.file else own[0]
        found = {path: marks for path, marks in expand(pattern).items() if path != layout.labels}
        if not found:
            refuse(pattern, "matches no file", setting=setting)
        files += [_File(pattern, p, tuple(found[p]), read_bytes(p, setting)) for p in found]
    labels = read_bytes(layout.labels, ("data", "labels")) if layout.labels else b""
    asked = {feed.window_features for feed in layout.sensors} - {None}
    known = extensions.names("window_features") if asked else []
    functions = tuple(extensions.load("window_features", name) for name in known if name in asked)
    # A file can change and keep its size and its time, and a function can be registered anew.
    return _read(layout, tuple(files), labels, functions)


@lru_cache(maxsize=2)
def _read(layout: Layout, files: tuple[_File, ...], labels: bytes, _: Any) -> Table:
    assembly = Assembly(layout)
    feeds: list[Feed] = []
    problems: list[Problem] = []
    for pattern in dict.fromkeys(file.pattern for file in files):
        try:
            rows, fed = _rows(layout, [file for file in files if file.pattern == pattern])
            assembly.add(rows, fed)
            feeds += fed
        except ScenarioError as error:
            problems += error.problems
    if problems:
        raise ScenarioError(problems)
    _require_coded_columns(layout, feeds)
    rows = assembly.merged()
    if layout.labels:
        intervals = read_intervals(layout.labels, labels, layout)
        rows = with_labels(rows.sort_values("time", kind="stable"), intervals).sort_index()
    for role in {"label", "group"} & layout.roles.keys() - set(rows):
        message = f"neither this nor any other file has the column {quoted(layout.roles[role])}"
        refuse(files[0].path, message, setting=("data", role))
    if not rows["label"].fillna("").str.len().any():
        refuse(layout.labels or files[0].path, "no row has a label", setting=("data", "label"))
    copies: tuple[tuple[str, ...], ...] = ()
    if layout.time:
        rows = _in_episodes(rows.fillna({"label": ""}), layout.pieces)
        rows, copies = join_copies(rows, in_order(rows), [s for feed in feeds for s in feed.slots])
    return assembly.table(rows, feeds, copies=copies, layout=_portable(layout, feeds))


def _rows(layout: Layout, files: list[_File]) -> tuple[pd.DataFrame, list[Feed]]:
    """The rows of one path or pattern, and the sensors that it feeds."""
    feeds = [feed for feed in layout.sensors if (feed.file or layout.file) == files[0].pattern]
    header = next((feed.header for feed in feeds if feed.header), layout.header)
    elsewhere = {"label", "group"} if layout.labels or len(layout.files) > 1 else set()
    parts: list[pd.DataFrame] = []
    size = 0
    for pattern, path, wildcards, content in files:
        sheet = read_sheet(path, content, layout, header) if pattern else read_dataset(path.name)
        given = _from_path(layout, wildcards)
        columns = Columns(sheet, layout, elsewhere | given.keys())
        if not parts:
            feeds = [columns.resolve(feed) for feed in feeds]
        parts.append(columns.rows(feeds).assign(**given))
        if (size := size + len(sheet.lines) * len(sheet.header)) > limits.TABLE_CELLS:
            refuse(pattern, TOO_MANY.format(limits.TABLE_CELLS))
    rows = pd.concat(parts, ignore_index=True)
    return rows, [feed if feed.holds_masses else _without_sparse(feed, rows) for feed in feeds]


def _from_path(layout: Layout, wildcards: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """The roles that a path gives. A file is an episode, unless a column says otherwise."""
    roles = ("label", "group", "episode")
    given = {r: text for r in roles for name, text in wildcards if name in (r, getattr(layout, r))}
    if "episode" in given:  # folders often hold files of the same names
        given["episode"] = "/".join(text for name, text in wildcards if name)
    elif not layout.episode:
        given["episode"] = "/".join(text for _, text in wildcards if text)
    return {role: text for role, text in given.items() if layout.time or role != "episode"}


def _without_sparse(feed: Feed, rows: pd.DataFrame) -> Feed:
    """Drop the emptiest columns until half of the rows with any of its cells are complete."""
    filled = rows[feed.slots].set_axis(feed.columns, axis=1).notna()
    while 2 * filled.all(axis=1).sum() < filled.any(axis=1).sum():
        filled = filled.drop(columns=filled.sum().idxmin())
    dropped = tuple(column for column in feed.columns if column not in filled)
    return feed.model_copy(update={"columns": tuple(filled), "dropped": dropped})


def _require_coded_columns(layout: Layout, feeds: list[Feed]) -> None:
    read = [str(layout.label), *(name for feed in feeds for name in feed.columns + feed.dropped)]
    for name in layout.missing if isinstance(layout.missing, dict) else ():
        if not any(layouts.names(name, column) for column in read):
            message = f"no column of this name is read; {suggestion(name, read)}"
            refuse(quoted(name), message, setting=("data", "missing", name))


def _in_episodes(rows: pd.DataFrame, pieces: int | None) -> pd.DataFrame:
    """One long recording is cut where a label begins, so that some of it can be held out.

    Cut into fewer `pieces`, it keeps changes of class to learn from.
    """
    if (rows["episode"] == "").all():
        ordered = in_order(rows)
        begins = ordered.get("interval", stretches(ordered)).diff() != 0
        begins &= (ordered["label"] != "") | (ordered.index == ordered.index[0])
        number, count = begins.cumsum(), int(begins.sum())
        if pieces:
            number = (number - 1) * min(pieces, max(count // 2, 1)) // count + 1
            if "group" in ordered:  # an episode cannot be in two
                number += pd.factorize(ordered["group"].ffill().bfill())[0] * count
                number = (number.diff() != 0).cumsum()
        rows = rows.assign(episode=number.astype(str))
    if "group" in rows:  # rows outside all intervals have none
        group = rows["group"].fillna(rows.groupby("episode")["group"].transform("first"))
        rows = rows.assign(group=group.fillna(rows["episode"]))
    return rows


def _portable(layout: Layout, feeds: list[Feed]) -> Layout:
    """The layout for new recordings: nothing in it depends on where these were, or on a label."""

    def freed(feed: Feed) -> Feed:
        own = feed.file or layout.file
        others = {word for file in layout.files if file != own for word in words(file)}
        marks = [word for word in words(own) if word not in others] if own and others else []
        return feed.model_copy(update={"file": None, "marks": tuple(marks)})

    gone = dict.fromkeys(("file", "dataset", "labels", "group")) | {"classes": ()}
    return layout.model_copy(update={**gone, "sensors": tuple(map(freed, feeds))})
