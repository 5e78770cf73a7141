"""From a layout to its table: labelled recordings, to learn from and to test on.

Files are read a few whole episodes at a time, and only their looks are kept. The first episodes
say which columns a sensor can use and how often it is sampled. If the rest say otherwise, or show
that an episode goes on in a later file, all are read once more.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fusion_sim.core import extensions, limits
from fusion_sim.core.problems import Key, Problem, ScenarioError, quoted, refuse, suggestion
from fusion_sim.recordings import assembly
from fusion_sim.recordings import layout as layouts
from fusion_sim.recordings.account import condensed
from fusion_sim.recordings.assembly import Assembly, in_order, merged, stretches
from fusion_sim.recordings.cells import plain
from fusion_sim.recordings.clocks import Spans
from fusion_sim.recordings.columns import ColumnReader
from fusion_sim.recordings.copies import Copies, components
from fusion_sim.recordings.files import Files, fingerprint, size_of
from fusion_sim.recordings.frames import read_dataset
from fusion_sim.recordings.intervals import Labeller, read_intervals
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.paths import expand, words
from fusion_sim.recordings.sheet import TOO_MANY
from fusion_sim.recordings.sources import RowGatherer
from fusion_sim.recordings.survey import RateSurvey, read_alike
from fusion_sim.recordings.table import Table


class _File(NamedTuple):
    pattern: Path | None  # none for a dataset
    path: Path
    wildcards: tuple[tuple[str, str], ...]
    digest: bytes


def read_table(layout: Layout) -> Table:
    """Every row, of whatever label. The result is shared: `select` makes a copy."""
    files = [_File(None, Path(layout.dataset), (), b"")] if layout.dataset else []
    for pattern in layout.files:
        own = [("sensors", feed.name, "file") for feed in layout.sensors if feed.file == pattern]
        setting: Key = ("data", "file") if pattern == layout.file else own[0]
        found = {path: marks for path, marks in expand(pattern).items() if path != layout.labels}
        if not found:
            refuse(pattern, "matches no file", setting=setting)
        files += [_File(pattern, p, tuple(found[p]), fingerprint(p, setting)) for p in found]
    labels = fingerprint(layout.labels, ("data", "labels")) if layout.labels else b""
    asked = {feed.window_features for feed in layout.sensors} - {None}
    known = extensions.names("window_features") if asked else []
    functions = tuple(extensions.load("window_features", name) for name in known if name in asked)
    try:
        return _read(layout, tuple(files), (labels, functions))
    except ScenarioError as error:
        raise ScenarioError(condensed(error.problems)) from None


@lru_cache(maxsize=2)
def _read(layout: Layout, files: tuple[_File, ...], _also_depends_on: Any) -> Table:
    texts = Files([*(file.path for file in files), *filter(None, [layout.labels])])
    together: dict[str, list[_File]] = defaultdict(list)
    for file in files:
        name = _from_path(layout, file).get("episode", "/".join(t for _, t in file.wildcards))
        together[plain(name)].append(file)
    groups, feeds = list(together.values()), None
    while True:
        reading = _Reading(layout, texts, files, feeds)
        reading.read(_batches(groups))
        if reading.split_an_episode:
            groups = reading.by_shared_episodes()
        elif feeds is None and not all(map(read_alike, reading.feeds, reading.settled())):
            feeds = reading.settled()
        else:
            return reading.table()


def _batches(groups: Iterable[list[_File]]) -> Iterator[list[_File]]:
    batch: list[_File] = []
    size = 0
    for group in groups:
        batch, size = batch + group, size + sum(size_of(file.path) for file in group)
        if size >= assembly.BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Reading:
    """One pass over the files, for the given feeds or else as the first batch would have them."""

    def __init__(
        self, layout: Layout, texts: Files, files: Sequence[_File], feeds: list[Feed] | None
    ) -> None:
        self.layout, self.texts, self.files, self.feeds = layout, texts, files, feeds or []
        self.sources = RowGatherer(layout, learning=True)
        self.survey, self.spans = RateSurvey(), Spans()
        self.assembly = Assembly(self.sources.unused)
        self.copies = Copies(thins=any(feed.window for feed in layout.sensors))
        self.split_an_episode = False  # between two batches
        self._labeller: Labeller | None = None
        self._roles: set[str] = set()  # that any file had
        self._episodes: dict[_File, set[str]] = defaultdict(set)
        self._done: set[str] = set()
        self._opened: dict[_File, ColumnReader] = {}
        self._resolved: dict[str, Feed] = {}

    def read(self, batches: Iterable[list[_File]]) -> None:
        self._resolve()
        for batch in batches:
            self._gather(batch)
            episodes = {name for file in batch for name in self._episodes[file]}
            self.split_an_episode |= not episodes.isdisjoint(self._done)
            self._done |= episodes
            alone = len(self.layout.files) == 1 and not self.layout.labels
            if not (parts := self.sources.take(alone=alone)) or self.split_an_episode:
                continue
            for source, rows in parts.items():
                self.survey.add(rows, [self._resolved[name] for name in source])
                self.spans.add(source, rows)
            self.feeds = self.feeds or self.settled()
            rows = self._labelled(merged(parts.values()))
            del parts
            if "time" in rows:
                rows = _in_episodes(rows, self.layout.pieces)
                self.copies.add(
                    rows, in_order(rows), [s for feed in self.feeds for s in feed.slots]
                )
            self.assembly.add(rows, self.feeds)

    def settled(self) -> list[Feed]:
        return [self.survey.settled(feed) for feed in self._resolved.values()]

    def by_shared_episodes(self) -> list[list[_File]]:
        """The files, together with those that hold other rows of their episodes."""
        pairs = [(at, name) for at, file in enumerate(self.files) for name in self._episodes[file]]
        holders, names = map(np.array, zip(*pairs, strict=True))
        count = len(self.files)
        kinds = components(holders, count + pd.factorize(names)[0], count + len(pairs))
        groups = defaultdict(list)
        for file, kind in zip(self.files, kinds, strict=False):
            groups[kind].append(file)
        return list(groups.values())

    def table(self) -> Table:
        layout, first = self.layout, self.files[0].path
        for feed in self._resolved.values():
            if not self.survey.has_rows(feed):
                wanted = " and ".join(f"{quoted(v)} in {quoted(c)}" for c, v in feed.where.items())
                refuse(
                    feed.file or first,
                    f"no row has {wanted}",
                    setting=("sensors", feed.name, "where"),
                )
            self.sources.unused[feed.name]["with an empty cell"] = self.survey.incomplete(feed)
        _require_coded_columns(layout, self.feeds)
        self.spans.require_overlap()
        notes = [*self.sources.notes(), *(self._labeller.notes() if self._labeller else ())]
        for role in sorted({"label", "group"} & layout.roles.keys() - self._roles):
            message = f"neither this nor any other file has the column {quoted(layout.roles[role])}"
            refuse(first, message, setting=("data", role))
        rows = self.assembly.rows()
        if rows.empty:
            refuse(first, "no row has all the cells of any sensor")
        if not (rows["label"] != "").any():
            refuse(layout.labels or first, "no row has a label", setting=("data", "label"))
        if "group" in rows and "episode" in rows:  # as rows outside all intervals have none
            group = rows["group"].fillna(rows.groupby("episode")["group"].transform("first"))
            rows["group"] = group.fillna(rows["episode"])
        rows, copies = self.copies.joined(rows) if "time" in rows else (rows, ())
        # Windows were cut for the sampling that is kept. Single looks did not depend on theirs.
        feeds = [
            cut if cut.window else seen
            for cut, seen in zip(self.feeds, self.settled(), strict=True)
        ]
        return self.assembly.table(rows, notes, copies=copies, layout=_portable(layout, feeds))

    def _resolve(self) -> None:
        """Each sensor's columns are those that it matches in the first of its files."""
        problems: list[Problem] = []
        for file in {file.pattern: file for file in reversed(self.files)}.values():
            try:
                columns = self._opened[file] = self._columns(file)
                self._resolved |= {feed.name: columns.resolve(feed) for feed in self._fed(file)}
                problems += columns.problems
            except ScenarioError as error:
                problems += error.problems
        if problems:
            raise ScenarioError(problems)
        self._resolved = {feed.name: self._resolved[feed.name] for feed in self.layout.sensors}

    def _gather(self, batch: list[_File]) -> None:
        problems: dict[Path | None, Sequence[Problem]] = {}  # of each pattern's first faulty file
        for file in batch:
            if file.pattern in problems:
                continue
            try:
                columns = self._opened.pop(file, None) or self._columns(file)
                feeds = [self._resolved[feed.name] for feed in self._fed(file)]
                for source, rows in self.sources.read(columns, feeds):
                    rows = rows.assign(**_from_path(self.layout, file))
                    self.sources.put(source, rows)
                    if "episode" in rows:
                        self._episodes[file].update(map(plain, rows["episode"].unique()))
            except ScenarioError as error:
                problems[file.pattern] = error.problems
            if self.sources.cells > 2 * limits.TABLE_CELLS:
                refuse(
                    file.path,
                    f"the files of its episode have {TOO_MANY.format(2 * limits.TABLE_CELLS)}",
                )
        if problems:
            raise ScenarioError(problem for each in problems.values() for problem in each)

    def _fed(self, file: _File) -> list[Feed]:
        return [
            feed for feed in self.layout.sensors if (feed.file or self.layout.file) == file.pattern
        ]

    def _columns(self, file: _File) -> ColumnReader:
        layout, feeds = self.layout, self._fed(file)
        optional = set(_from_path(layout, file))
        if layout.labels or len(layout.files) > 1:
            optional |= {"label", "group"}
        if layout.default_label:
            optional.add("label")
        if feeds and all(map(layout.rate_of, feeds)):
            optional.add("time")
        if file.pattern is None:
            return ColumnReader(read_dataset(file.path.name), layout, optional)
        header = next((feed.header for feed in feeds if feed.header), layout.header)
        return ColumnReader(self.texts.sheet(file.path, layout, header), layout, optional)

    def _labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        layout = self.layout
        if layout.labels:
            if self._labeller is None:
                self._labeller = Labeller(read_intervals(layout.labels, self.texts, layout), layout)
            rows = self._labeller.labelled(rows)
        self._roles.update(rows, ["label"] if layout.default_label else [])
        label = rows["label"].fillna("") if "label" in rows else pd.Series("", rows.index)
        return rows.assign(label=label.mask(label == "", layout.default_label or ""))


def _from_path(layout: Layout, file: _File) -> dict[str, str]:
    """The roles that a path gives. A file is an episode, unless a column says otherwise."""
    given = {
        role: text
        for role in layouts.ROLES
        for name, text in file.wildcards
        if name in (role, getattr(layout, role))
    }
    if not layout.is_timed:
        given.pop("episode", None)
    elif "episode" in given:  # folders often hold files of the same names
        given["short_name"] = given["episode"]
        given["episode"] = "/".join(text for name, text in file.wildcards if name)
    elif not layout.episode:
        given["episode"] = "/".join(text for _, text in file.wildcards if text)
    return given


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
    if (rows["episode"] != "").any():
        return rows
    ordered = rows.take(in_order(rows))
    begins = ordered.get("interval", stretches(ordered)).diff() != 0
    begins &= (ordered["label"] != "") | (ordered.index == ordered.index[0])
    number, count = begins.cumsum(), int(begins.sum())
    if pieces:
        number = (number - 1) * min(pieces, max(count // 2, 1)) // count + 1
        if "group" in ordered:  # an episode cannot be in two
            number += pd.factorize(ordered["group"].ffill().bfill())[0] * count
            number = (number.diff() != 0).cumsum()
    return rows.assign(episode=number.astype(str))


def _portable(layout: Layout, feeds: list[Feed]) -> Layout:
    """The layout for new recordings: nothing in it depends on where these were."""

    def freed(feed: Feed) -> Feed:
        own = feed.file or layout.file
        others = {word for file in layout.files if file != own for word in words(file)}
        marks = [word for word in words(own) if word not in others] if own and others else []
        return feed.model_copy(update={"file": None, "marks": tuple(marks)})

    gone = ("file", "dataset", "labels", "labels_header", "labels_unit", "default_label", "group")
    update = {**dict.fromkeys([*gone, "split"]), "sensors": tuple(map(freed, feeds))}
    return layout.model_copy(update=update)
