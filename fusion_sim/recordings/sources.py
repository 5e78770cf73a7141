"""From sheets to sound rows. A *source* is the sensors that read the same rows of a file."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.recordings import order
from fusion_sim.recordings.clocks import require_sound_times
from fusion_sim.recordings.columns import ColumnReader
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.times import Form

Source = tuple[str, ...]  # the names of its sensors

_SORT = "if the rows are only out of order, sort them"
_LONG_FORM = "if another sensor's rows begin here, tell them apart with sensors[].where"
_RESTART = (
    "if the clock wrapped or restarted, give each session an episode of its own; "
    f"{_LONG_FORM}; {_SORT}"
)
_BREAKS = {
    Form.OF_DAY: f"if it passes midnight, give the dates too; {_RESTART}",
    Form.LOCAL: f"if the clocks went back, set data.time_zone; {_RESTART}",
}


class RowGatherer:
    """Gathers the rows of some files, and counts over all files what it leaves out."""

    def __init__(self, layout: Layout, *, learning: bool) -> None:
        self.layout, self.learning = layout, learning
        self.unused: dict[str, Counter[str]] = defaultdict(Counter)  # rows, by sensor and reason
        self.cells = 0  # that are waiting
        self._lines: dict[str, tuple[int, str]] = {}  # by reason: how many, and where the first is
        self._waiting: dict[Source, list[pd.DataFrame]] = defaultdict(list)
        self._feeds: dict[str, Feed] = {}
        self._forms: dict[Source, set[Form | None]] = defaultdict(set)
        self._ordered = True

    def read(
        self, columns: ColumnReader, feeds: Sequence[Feed]
    ) -> Iterator[tuple[Source, pd.DataFrame]]:
        """A sheet's rows for each source among these sensors, to be named and then put."""
        columns.leave_out_units(feeds)
        sheet, by_source = columns.sheet, defaultdict(list)
        for reason, line in sheet.left_out:
            self._leave_out([line], sheet.source, reason)
        self._ordered &= sheet.is_ordered
        self._feeds |= {feed.name: feed for feed in feeds}
        for feed in feeds:
            by_source[tuple(feed.where.items()), self.layout.rate_of(feed)].append(feed)
        unread = np.array(sheet.lines if feeds and all(feed.where for feed in feeds) else [], int)
        for own in list(by_source.values()) or [[]]:
            source, rows = tuple(feed.name for feed in own), columns.rows(own)
            if len(rows):
                self._forms[source].add(columns.form)
                unread = unread[~np.isin(unread, rows["line"])]
                yield source, rows
        self._leave_out(unread.tolist(), sheet.source, "that no sensor's `where` selects")

    def put(self, source: Source, rows: pd.DataFrame) -> None:
        """Keep rows, which have their episodes if they have times, until they are taken."""
        self._waiting[source].append(rows)
        self.cells += rows.size

    def take(self, *, alone: bool) -> dict[Source, pd.DataFrame]:
        """Each source's waiting rows. They are `alone` if no other file shares their clock."""
        waiting, self._waiting, self.cells = self._waiting, defaultdict(list), 0
        alone &= len(waiting) == 1
        return {
            source: self._sound(pd.concat(waiting.pop(source), ignore_index=True), source, alone)
            for source in list(waiting)
        }

    def notes(self) -> Iterator[str]:
        """On the lines that were no rows."""
        for reason, (count, first) in self._lines.items():
            lines = "1 line" if count == 1 else f"{count:,} lines"
            yield f"Left out {lines} {reason}: {first}{', and others' * (count > 1)}."

    def _leave_out(self, lines: Sequence[int], file: str, reason: str) -> None:
        if lines:
            count, first = self._lines.get(reason, (0, f"line {lines[0]} of {Path(file).name}"))
            self._lines[reason] = count + len(lines), first

    def _sound(self, rows: pd.DataFrame, source: Source, alone: bool) -> pd.DataFrame:
        feeds = [self._feeds[name] for name in source]
        if rate := self.layout.rate_of(feeds[0]) if feeds else self.layout.rate:
            counts = rows.groupby("episode").cumcount().to_numpy()
            rows = rows.drop(columns="fold", errors="ignore")
            return rows.assign(time=np.rint(counts * (TICKS_PER_SECOND / rate)).astype(np.int64))
        if "time" not in rows:
            return rows
        forms = self._forms[source]
        rows["series"] = rows.groupby(["file", "episode"], sort=False).ngroup()
        if "fold" in rows:
            rows = order.with_folds_settled(rows)
        if forms == {Form.OF_DAY} and alone:
            rows = order.past_midnight(rows, feeds)
        tied = rows[rows.duplicated(["episode", "time"], keep=False)]
        unread = ["file", "line", "series", *(() if self.learning else ("label",))]
        repeats = tied.index[tied.drop(columns=unread, errors="ignore").duplicated()]
        distinct = rows.drop(repeats) if len(repeats) else rows
        require_sound_times(distinct, self.layout)
        if self._ordered:
            hint = next((_BREAKS[form] for form in _BREAKS if form in forms), _RESTART)
            for own in _reporting(distinct, feeds):
                order.require_order(own, hint)
        # A repeat is not a second look. Among raw samples that share a stamp, it may be a sample.
        for feed in feeds:
            if not feed.window:
                self.unused[feed.name]["repeating another"] += len(repeats)
        if not len(repeats) or not any(feed.window for feed in feeds):
            return distinct.drop(columns="series")
        rows.loc[repeats, [slot for feed in feeds if not feed.window for slot in feed.slots]] = (
            np.nan
        )
        return rows.drop(columns="series")


def _reporting(rows: pd.DataFrame, feeds: Collection[Feed]) -> Iterator[pd.DataFrame]:
    """Each sensor's own rows, once for sensors that have the same."""
    masks = (rows[feed.slots].notna().any(axis=1).to_numpy() for feed in feeds)
    kept = rows[rows.columns.intersection(["file", "line", "episode", "series", "time", "label"])]
    for mask in {mask.tobytes(): mask for mask in masks if mask.any()}.values():
        yield kept[mask]
