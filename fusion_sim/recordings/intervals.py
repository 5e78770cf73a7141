"""Labels that come as a table of intervals."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Integers
from fusion_sim.core.problems import listed, quoted, refuse
from fusion_sim.recordings.cells import plain, respelled
from fusion_sim.recordings.columns import ColumnReader
from fusion_sim.recordings.files import Files
from fusion_sim.recordings.layout import Feed, Layout

_SETTING = ("data", "labels")


def read_intervals(path: Path, files: Files, layout: Layout) -> pd.DataFrame:
    """Rows with `start`, `end`, `label`, and `episode` and `group` if it has them."""
    ends = Feed(name="", columns=("start", "end"))  # by which its header is found
    optional = {"group"} if layout.episode else {"group", "episode"}
    own = {"sensors": (ends,), "time": None, "episode": layout.episode or "episode"}
    rate = _rate(layout) if layout.labels_unit == "samples" else 1
    if layout.labels_unit:
        unit = "s" if layout.labels_unit == "samples" else layout.labels_unit
        own |= {"time_unit": unit, "time_format": None}
    layout = layout.model_copy(update=own)
    sheet = files.sheet(path, layout, layout.labels_header)
    if len(sheet.header) == 3 and all(name[:1].isdigit() for name in sheet.header[:2]):
        sheet = files.sheet(path, layout, ["start", "end", str(layout.label)])  # as Audacity's
    columns = ColumnReader(sheet, layout, optional)
    columns.clocks = {name: [] for name in ends.columns}
    columns.clocks = {name: columns.find(name, _SETTING) for name in ends.columns}
    columns.require_sound()
    intervals = columns.rows().sort_values("start", kind="stable")
    for line in intervals["line"][intervals["fold"] > 0]:
        fix = "give its offset from UTC, as in 01:30:00+01:00"
        refuse(path, f"this time occurs twice on the night the clocks go back; {fix}", line)
    intervals = intervals.drop_duplicates(intervals.columns.drop("line"), ignore_index=True)
    for line in intervals["line"][intervals["end"] <= intervals["start"]]:
        refuse(path, "expected an end after the start; the end itself is not in the interval", line)
    if rate != 1:
        intervals[["start", "end"]] = np.rint(intervals[["start", "end"]] / rate).astype(np.int64)
    return intervals


class Labeller:
    """Gives rows the labels of their intervals, and remembers what did not meet."""

    def __init__(self, intervals: pd.DataFrame, layout: Layout) -> None:
        self.intervals, self.layout, self.source = intervals, layout, intervals["file"].iloc[0]
        self._bounds = intervals[["start", "end"]].to_numpy().T
        self._named = intervals.groupby("episode").indices if "episode" in intervals else {}
        self._owners = np.full(len(intervals), None)  # the episode whose rows each interval holds
        self._unmet: list[str] = []  # episodes with no row in any interval

    def labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with the `label` and the `interval` that each is in."""
        found, ticks = np.full(len(rows), -1), rows["time"].to_numpy()
        episodes = rows.groupby("episode").indices
        for episode, own in self._of_episodes(rows).items():
            in_time = episodes[episode][np.argsort(ticks[episodes[episode]], kind="stable")]
            firsts, ends = ticks[in_time].searchsorted(self._bounds[:, own])
            own, firsts, ends = (each[firsts < ends] for each in (own, firsts, ends))
            for at in np.flatnonzero(firsts[1:] < ends[:-1])[:1]:
                message = f"this interval overlaps the one on line {self._line(own[at])}"
                refuse(self.source, f"{message}, and a row lies in both", self._line(own[at + 1]))
            for interval, first, end in zip(own, firsts, ends, strict=True):
                found[in_time[first:end]] = interval
            self._claim(own, episode)
        held = self.intervals.reindex(found).set_axis(rows.index)
        rows = rows.assign(label=held["label"].fillna(""), interval=found)
        if "group" in held:
            rows["group"] = (
                rows["group"].fillna(held["group"]) if "group" in rows else held["group"]
            )
        return rows

    def notes(self) -> Iterator[str]:
        """After all the rows: which episodes and intervals did not meet. Refuses if none did."""
        empty = np.flatnonzero(pd.isna(self._owners))
        is_counted = not self.layout.time and not self.layout.labels_unit
        if is_counted and 2 * len(empty) > len(self.intervals):
            fix = "if they are counted in samples, set data.labels_unit to samples"
            refuse(self.source, f"most intervals hold no row; {fix}", setting=_SETTING)
        if len(empty) == len(self.intervals):
            fix = "they need the same clock and unit"
            if self._named and any(self._unmet):
                fix += (
                    f", and the same names of episodes: {listed(self._unmet, 3)} there, "
                    f"and {listed(list(self._named), 3)} here"
                )
            refuse(
                self.source, f"no row of the recordings is in any interval; {fix}", setting=_SETTING
            )
        name = Path(self.source).name
        if len(empty):
            where = f"as on line {self._line(empty[0])}"
            yield f"{len(empty):,} of the intervals in {name} hold no row, {where}."
        if self._unmet and not self.layout.default_label:
            yield f"No interval in {name} holds a row of episode {listed(self._unmet, 4)}."

    def _of_episodes(self, rows: pd.DataFrame) -> dict[str, Integers]:
        """Each episode's intervals, in order of their start.

        The table may call an episode by its whole name, or by the part of its path that is named
        after the episode column, with its group if that is needed.
        """
        firsts = rows.drop_duplicates("episode")
        episodes = firsts["episode"].tolist()
        if not self._named or episodes == [""]:
            return dict.fromkeys(episodes, np.arange(len(self.intervals)))
        short = firsts.get("short_name", firsts["episode"]).fillna(firsts["episode"]).tolist()
        groups = firsts["group"].tolist() if "group" in firsts else [None] * len(firsts)
        spelling, found = respelled([*episodes, *short], self._named), {}
        for episode, name, group in zip(episodes, short, groups, strict=True):
            own = self._named.get(spelling[episode])
            if own is None:
                own = self._named.get(spelling[name], np.zeros(0, np.int64))
                if isinstance(group, str) and "group" in self.intervals:
                    own = own[
                        [plain(each) == plain(group) for each in self.intervals["group"][own]]
                    ]
            found[episode] = own
        return found

    def _claim(self, intervals: Integers, episode: str) -> None:
        if not len(intervals):
            self._unmet.append(episode)
        for interval in intervals if self._named else ():
            if (other := self._owners[interval]) not in (None, episode):
                message = f"this interval fits both episode {quoted(other)} and {quoted(episode)}"
                refuse(self.source, f"{message}; give the whole name", self._line(interval))
        self._owners[intervals] = episode

    def _line(self, interval: int) -> int:
        return int(self.intervals["line"][interval])


def _rate(layout: Layout) -> float:
    """Of the samples that the intervals count."""
    rates = {layout.rate} if layout.rate else {feed.rate for feed in layout.sensors if feed.rate}
    if len(rates) != 1:
        message = "intervals that count samples need one rate; give it as data.rate"
        refuse(layout.labels, message, setting=("data", "labels_unit"))
    return rates.pop()
