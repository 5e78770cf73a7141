"""What all of the recordings say about each sensor: which columns it can use, and its sampling."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.recordings.assembly import in_order
from fusion_sim.recordings.empty_cells import are_looks
from fusion_sim.recordings.layout import Feed
from fusion_sim.recordings.sampling import Pace, are_alike, paces_of, sampling_of


class RateSurvey:
    """Takes each source's rows, a few whole episodes at a time."""

    def __init__(self) -> None:
        # By sensor: how many rows have each pattern of filled cells.
        self._filled: dict[str, Counter[bytes]] = defaultdict(Counter)
        self._paces: dict[str, list[Pace]] = defaultdict(list)

    def add(self, rows: pd.DataFrame, feeds: Sequence[Feed]) -> None:
        order = in_order(rows) if "time" in rows else None
        for feed in feeds:
            filled = np.ascontiguousarray(rows[feed.slots].notna().to_numpy())
            patterns = _patterns(filled)
            self._filled[feed.name] += patterns
            if order is not None:
                is_look = are_looks(~filled[:, _usable(patterns, feed)], feed)
                self._paces[feed.name] += [
                    pace for _, pace in paces(rows, order[is_look[order]], feed)
                ]

    def settled(self, feed: Feed) -> Feed:
        """The feed as the rows so far would have it."""
        usable = dict(zip(feed.columns, _usable(self._filled[feed.name], feed), strict=True))
        return feed.model_copy(
            update={
                "columns": tuple(name for name in usable if usable[name]),
                "dropped": tuple(name for name in usable if not usable[name]),
                "sampling": sampling_of(self._paces[feed.name]),
            }
        )

    def incomplete(self, feed: Feed) -> int:
        """How many rows are no looks, for lack of cells in the columns that it can use."""
        patterns = self._filled[feed.name]
        filled, counts = _as_arrays(patterns, feed)
        return int(counts @ ~are_looks(~filled[:, _usable(patterns, feed)], feed))

    def has_rows(self, feed: Feed) -> bool:
        return bool(self._filled[feed.name])


def read_alike(one: Feed, other: Feed) -> bool:
    """Whether looks that were made for one form of a feed are as good for the other."""
    return one.columns == other.columns and (
        not one.window or are_alike(one.sampling, other.sampling)
    )


def paces(rows: pd.DataFrame, places: Integers, feed: Feed) -> Iterator[tuple[Integers, Pace]]:
    """Of a sensor's rows in order of episode and time: each episode's, or one for single looks."""
    ticks, episodes = rows["time"].to_numpy()[places], pd.factorize(rows["episode"])[0][places]
    if feed.window:
        bounds = episodes.searchsorted(np.arange(episodes.max(initial=0) + 2))
        for episode, pace in paces_of(ticks, episodes, feed.window).items():
            yield places[bounds[episode] : bounds[episode + 1]], pace
        return
    steps = np.diff(ticks)[np.diff(episodes) == 0]
    if steps.any():
        yield places, Pace(max(TICKS_PER_SECOND / float(np.median(steps[steps > 0])), 1e-10))


def _patterns(filled: Flags) -> Counter[bytes]:
    is_complete = filled.all(axis=1)
    patterns, counts = np.unique(
        filled[~is_complete].view(f"V{filled.shape[1]}"), return_counts=True
    )
    found = Counter(dict(zip(map(bytes, patterns), counts.tolist(), strict=True)))
    return found + Counter({b"\1" * filled.shape[1]: int(is_complete.sum())})


def _as_arrays(patterns: Counter[bytes], feed: Feed) -> tuple[Flags, Integers]:
    """The patterns, (patterns, columns), and how many rows have each."""
    filled = np.frombuffer(b"".join(patterns), bool).reshape(-1, len(feed.columns))
    return filled, np.array(list(patterns.values()), np.int64)


def _usable(patterns: Counter[bytes], feed: Feed) -> Flags:
    """Drop the emptiest columns until half of a sensor's rows are looks, and half have each column.

    Its rows are those with any of its cells.
    """
    usable = np.ones(len(feed.columns), bool)
    if feed.holds_masses:
        return usable
    filled, counts = _as_arrays(patterns, feed)
    cells = counts @ filled  # by column
    while True:
        own = filled[:, usable]
        rows, looks = counts @ own.any(axis=1), counts @ are_looks(~own, feed)
        if 2 * np.append(cells[usable], looks).min() >= rows:
            return usable
        usable[np.where(usable, cells, np.inf).argmin()] = False
