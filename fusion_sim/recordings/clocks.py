"""Times that cannot be right, whatever the order of their rows, are refused with their row."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.problems import quoted, refuse
from fusion_sim.recordings.cells import plain
from fusion_sim.recordings.layout import Layout

# A stray time lies beyond both of these from the bulk of its episode.
_STRAY_SECONDS, _STRAY_LENGTHS = 600, 100


def require_sound_times(rows: pd.DataFrame, layout: Layout) -> None:
    """Refuse the first row whose time cannot be right."""
    episodes = pd.Series(pd.factorize(rows["episode"])[0], rows.index)
    seconds = rows["time"] / TICKS_PER_SECOND
    order = np.lexsort((rows["time"], episodes))
    is_new = np.diff(np.stack([episodes, rows["time"]])[:, order], prepend=-1).any(axis=0)
    moments = seconds.iloc[order[is_new]].groupby(episodes.iloc[order[is_new]])
    lengths = episodes.map(moments.max() - moments.min())

    def require_none(faulty: pd.Series, message: str) -> None:
        for at in rows.loc[faulty.index[faulty].sort_values()[:1]].itertuples():
            refuse(at.file, message, at.line, at.episode and f"episode {quoted(at.episode)}")

    fix = "mend or remove the row"
    require_none(_strays(seconds, episodes, moments), f"this time is far from the others; {fix}")
    # Sensors may each have a row of their own at one time, so it is their looks that are counted.
    looks = rows[lengths == 0].filter(like="\0").notna().groupby(episodes).transform("sum")
    fix = "if they were rounded, as a spreadsheet does to long numbers, save them in full"
    require_none((looks > 2).any(axis=1), f"all rows have the same time; {fix}")
    if layout.time_unit is None and seconds.between(0, 86_400).all():
        fix = "if it passes midnight, give the dates too; if not, set data.time_unit to s"
        require_none(moments.diff() > 20 * 3600, f"the time leaps by almost a day; {fix}")
        # A spreadsheet that has lost a date's format shows it as days since 1900, around 45,000.
        if seconds.between(30_000, 60_000).all() and lengths.max() < 1:
            fix = "set data.time_unit to day, or to s if episodes do last less than a second"
            require_none(lengths > 0, f"this looks like a spreadsheet's count of days; {fix}")


class Spans:
    """When each source's rows begin and end in each episode."""

    def __init__(self) -> None:
        self._spans: dict[Hashable, list[pd.DataFrame]] = defaultdict(list)
        self._firsts: dict[Hashable, pd.Series] = {}

    def add(self, source: Hashable, rows: pd.DataFrame) -> None:
        if "time" in rows:
            self._spans[source].append(rows.groupby("episode")["time"].agg(["min", "max"]))
            self._firsts.setdefault(source, rows[["file", "line", "episode"]].iloc[0])

    def require_overlap(self) -> None:
        """Refuse sources whose clocks never meet those of the others, in any episode."""
        if len(self._spans) < 2:
            return
        spans = [pd.concat(each).rename(index=plain) for each in self._spans.values()]
        firsts, linked = list(self._firsts.values()), [0]
        for index in linked:
            linked += [
                i for i, span in enumerate(spans) if i not in linked and _meet(spans[index], span)
            ]
        for index in set(range(len(spans))) - set(linked):
            at, first = firsts[index], firsts[0]["file"]
            message = (
                f"its times never overlap those of {first}; sensors need one clock and one unit"
            )
            if spans[index].index.intersection(spans[0].index).empty:
                message = f"none of its episodes, such as {quoted(at['episode'])}, is in {first}"
            refuse(at["file"], message, int(at["line"]))


def _meet(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    one, other = one.align(other, join="inner")
    return bool(((one["min"] <= other["max"]) & (other["min"] <= one["max"])).any())


def _strays(seconds: pd.Series, episodes: pd.Series, moments: Any) -> pd.Series:
    """The bulk of an episode is all its times but a tenth at either end, and at least one."""
    place, count = moments.cumcount(), moments.transform("size")
    margin = np.minimum(np.maximum(count // 10, 1), (count - 1) // 2)
    bulk = seconds[place.index[(place >= margin) & (place < count - margin)]].groupby(episodes)
    first, last = bulk.min(), bulk.max()
    length = np.maximum(last - first, (last - first).median())
    reach = np.maximum(_STRAY_LENGTHS * length, _STRAY_SECONDS)[length > 0]
    beyond = np.maximum(episodes.map(first) - seconds, seconds - episodes.map(last))
    return beyond > episodes.map(reach)
