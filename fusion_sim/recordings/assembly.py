"""The rows of several files as one table of looks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core import extensions
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.problems import refuse, unknown
from fusion_sim.recordings import windows
from fusion_sim.recordings.cells import natural
from fusion_sim.recordings.clocks import require_overlap, require_sound_times
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.table import Spells, Table


@dataclass
class Assembly:
    """Takes the rows of each sensor's files, and counts those that it leaves out."""

    layout: Layout
    parts: list[pd.DataFrame] = field(default_factory=list)
    unused: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, rows: pd.DataFrame, feeds: Sequence[Feed]) -> None:
        """Take the rows of these sensors."""
        repeats: Sequence[int] = ()
        if "time" in rows:  # a repeat is not a second look
            tied = rows[rows.duplicated(["episode", "time"], keep=False)]
            repeats = tied.index[tied.drop(columns=["file", "line"]).duplicated()]
            rows = rows.drop(repeats)
            require_sound_times(rows, self.layout)
        for feed in feeds:
            self.unused[feed.name]["repeating another"] += len(repeats)
            self.unused[feed.name]["with an empty cell"] += int(
                rows[feed.slots].isna().any(axis=1).sum()
            )
        self.parts.append(rows)

    def merged(self) -> pd.DataFrame:
        """All rows. Those of different files at one time become one."""
        if len(self.parts) == 1:
            return self.parts[0]
        require_overlap(self.parts)
        parts = [p.assign(turn=p.groupby(["episode", "time"]).cumcount()) for p in self.parts]
        parts.sort(key=lambda part: "label" not in part)
        rows = pd.concat(parts, ignore_index=True).sort_values("time", kind="stable")
        roles = [role for role in ("label", "group") if role in rows]
        for role in roles:  # a file without it takes the newest from one with it
            rows[role] = (
                rows[role].groupby(rows["episode"]).ffill().groupby(rows["episode"]).bfill()
            )
        return rows.groupby(
            ["episode", "time", "turn", *roles], dropna=False, as_index=False
        ).first()

    def table(self, rows: pd.DataFrame, feeds: Sequence[Feed], **more: Any) -> Table:
        """The looks in rows whose episodes and labels are settled."""
        begins = None
        if "time" in rows:
            rows = rows.assign(time=rows["time"] - rows.groupby("episode")["time"].transform("min"))
            ordered = in_order(rows)
            begins = ordered[stretches(ordered).diff() != 0]
        looks = {feed.name: rows[feed.slots].set_axis(feed.columns, axis=1) for feed in feeds}
        if windowed := [feed for feed in feeds if feed.window]:
            looks |= {feed.name: self._cut(ordered, feed) for feed in windowed}
            reported = np.concatenate([each.dropna().index for each in looks.values()])
            if not len(reported):
                refuse(rows["file"].iloc[0], "no row has all the cells of any sensor")
            rows = rows[rows.index.isin(reported)]
        labels, label_names = _coded(rows.get("label"))
        episodes, episode_names = _coded(rows.get("episode"))
        return Table(
            {name: each.reindex(rows.index).to_numpy(float) for name, each in looks.items()},
            {name: tuple(each.columns) for name, each in looks.items()},
            labels,
            label_names,
            *_coded(rows.get("group")),
            episodes,
            episode_names,
            rows["time"].to_numpy() / TICKS_PER_SECOND if "time" in rows else None,
            rows["line"].to_numpy(np.int64),
            unused={feed.name: dict(+self.unused[feed.name]) for feed in feeds},
            spells=None if begins is None else _spells(begins, episode_names, label_names),
            **more,
        )

    def _cut(self, ordered: pd.DataFrame, feed: Feed) -> pd.DataFrame:
        name, known = feed.window_features, extensions.names("window_features")
        if name and name not in known:
            setting = ("sensors", feed.name, "window_features")
            refuse(feed.name, unknown("window function", name, known), setting=setting)
        looks, spare = windows.cut(ordered.dropna(subset=feed.slots), feed)
        self.unused[feed.name]["in a window with too few samples"] += spare
        return looks


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows by episode, and then by time."""
    return rows.take(np.lexsort((rows["time"], pd.factorize(rows["episode"])[0])))


def stretches(ordered: pd.DataFrame) -> pd.Series:
    """A number for each stretch of one episode and one label."""
    keys = ordered[["episode", "label"]]
    return (keys != keys.shift()).any(axis=1).cumsum()


def _spells(begins: pd.DataFrame, episodes: Sequence[str], labels: Sequence[str]) -> Spells:
    """From the first row of each stretch. An episode with no look has none."""
    owners = pd.Index(episodes).get_indexer(begins["episode"])
    order = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    times = begins["time"].to_numpy() / TICKS_PER_SECOND
    return Spells(owners[order], times[order], pd.Index(labels).get_indexer(begins["label"])[order])


def _coded(column: pd.Series | None) -> tuple[Any, tuple[str, ...]]:
    """Each row's index into the names, which is -1 for none."""
    if column is None:
        return None, ()
    names = sorted(filter(None, column.unique()), key=natural)
    return pd.Index(names).get_indexer(column).astype(np.int64), tuple(names)
