"""Rows as one table of looks. They come a few whole episodes at a time, and only looks are kept."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.problems import quoted, refuse
from fusion_sim.recordings import windows
from fusion_sim.recordings.cells import natural, respelled
from fusion_sim.recordings.empty_cells import are_looks
from fusion_sim.recordings.features import feature_names
from fusion_sim.recordings.layout import Feed
from fusion_sim.recordings.sampling import longest_silence, paces_of, sampling_of
from fusion_sim.recordings.table import Spells, Table

BATCH_BYTES = 2_000_000  # of small files, which are read together to hide the cost of each


class _Looks(NamedTuple):
    """One sensor's."""

    rows: Integers  # of their last samples
    ticks: Integers
    features: Floats
    names: tuple[str, ...]


class Assembly:
    """Takes rows whose episodes and labels are settled, and counts those that it leaves out."""

    def __init__(self, unused: Mapping[str, Counter[str]]) -> None:
        self.unused = unused  # rows, by sensor and reason
        self._rows: list[pd.DataFrame] = []
        self._begins: list[pd.DataFrame] = []  # the first row of each stretch of one label
        self._looks: dict[str, list[_Looks]] = {}  # whose rows count among `_rows`
        self._thin: dict[str, tuple[int, str]] = {}  # by sensor: windows left out, and the first
        self._silences: dict[str, tuple[int, str]] = {}  # by sensor: how many, and the first
        self.count = self._cells = 0

    def add(self, rows: pd.DataFrame, feeds: Sequence[Feed]) -> None:
        """Take all the rows of some episodes."""
        rows = rows.reset_index(drop=True)
        order, ticks = np.arange(len(rows)), np.zeros(len(rows), np.int64)
        about = rows[rows.columns.intersection(["label", "group", "episode", "split", "line"])]
        if "time" in rows:
            ticks = (rows["time"] - rows.groupby("episode")["time"].transform("min")).to_numpy()
            order = in_order(rows)
            ordered = about.assign(time=ticks).take(order)
            self._begins.append(ordered[stretches(ordered).diff() != 0])
        looks = {}
        for feed in feeds:
            values = rows.reindex(columns=feed.slots).to_numpy(float)
            is_look = are_looks(np.isnan(values), feed)
            if "time" in rows:
                self._note_silences(feed, ordered, is_look[order])
            if feed.window:
                own = order[is_look[order]]
                looks[feed.name] = self._cut(feed, own, about["episode"], ticks, values)
            else:  # a row that is no look stays, for the checks to name
                own = np.flatnonzero(is_look) if _has_windows(feeds) else np.arange(len(rows))
                looks[feed.name] = _Looks(own, ticks[own], values[own], feed.columns)
        # Looks of different sensors at the same row and time share a row of the table.
        keys = np.arange(len(rows)), ticks
        if _has_windows(feeds):
            pairs = [pd.MultiIndex.from_arrays([each.rows, each.ticks]) for each in looks.values()]
            index = pairs[0].append(pairs[1:]).unique().sort_values()
            keys = index.get_level_values(0).to_numpy(), index.get_level_values(1).to_numpy()
            for (name, each), own in zip(looks.items(), pairs, strict=True):
                looks[name] = each._replace(rows=index.get_indexer(own))
        kept = about.take(keys[0])
        self._rows.append(kept.assign(time=keys[1]) if "time" in rows else kept)
        for name, each in looks.items():
            self._looks.setdefault(name, []).append(each._replace(rows=each.rows + self.count))
        self.count += len(kept)
        self._cells += len(kept) * sum(len(each.names) for each in looks.values())
        if self._cells > limits.TABLE_CELLS:
            refuse(rows["file"].iloc[0], _too_many(feeds))

    def rows(self) -> pd.DataFrame:
        """What is known of each look but its features."""
        return pd.concat(self._rows, ignore_index=True)

    def table(self, rows: pd.DataFrame, notes: Sequence[str], **more: Any) -> Table:
        """All the looks, given `rows()`."""
        features, columns = {}, {}
        for name, parts in self._looks.items():
            columns[name] = max((part.names for part in parts), key=len)
            features[name] = np.full((len(rows), len(columns[name])), np.nan)
            while parts:
                part = parts.pop()
                if len(part.rows):
                    features[name][part.rows] = _in_order_of(columns[name], part, name)
        labels, label_names = _coded(rows.get("label"))
        episodes, episode_names = _coded(rows.get("episode"))
        is_timed = "time" in rows
        thin = [
            f"Sensor {name!r} leaves out {count:,} window(s) with too few samples, as {first}."
            for name, (count, first) in self._thin.items()
        ]
        silent = [
            f"Sensor {name!r} falls silent {count:,} time(s) while other rows go on, as {first}."
            for name, (count, first) in self._silences.items()
        ]
        return Table(
            features,
            columns,
            labels,
            label_names,
            *_coded(rows.get("group")),
            episodes,
            episode_names,
            rows["time"].to_numpy() / TICKS_PER_SECOND if is_timed else None,
            rows["line"].to_numpy(np.int64),
            unused={name: dict(+self.unused[name]) for name in features},
            spells=_spells(pd.concat(self._begins), episode_names, label_names)
            if is_timed
            else None,
            notes=(*notes, *thin, *silent),
            split=rows["split"].str.lower().to_numpy(str) if "split" in rows else None,
            **more,
        )

    def _note_silences(self, feed: Feed, ordered: pd.DataFrame, reports: Flags) -> None:
        """Count the long stretches of rows in which a sensor does not report."""
        if reports.all():
            return
        ticks, episodes = ordered["time"].to_numpy(), pd.factorize(ordered["episode"])[0]
        steps = np.diff(ticks[reports])[np.diff(episodes[reports]) == 0]
        allowed = longest_silence(feed, np.median(steps[steps > 0]) if steps.any() else np.inf)
        # A pause of all the sensors is no silence, so a step counts for at most half of one.
        passed = np.minimum(np.diff(ticks, prepend=0), allowed / 2)
        begins = reports | (np.diff(episodes, prepend=-1) != 0)
        firsts = np.flatnonzero(begins)
        lengths = np.add.reduceat(np.where(begins, 0, passed), firsts)
        # An episode that the sensor has no part in is named elsewhere.
        silent = firsts[(lengths > allowed) & np.isin(episodes[firsts], episodes[reports])]
        _tally(self._silences, feed, ticks[silent], ordered["episode"].iloc[silent])

    def _cut(
        self, feed: Feed, rows: Integers, episodes: pd.Series, ticks: Integers, values: Floats
    ) -> _Looks:
        """The windows on a sensor's complete rows, which are in order of episode and time."""
        numbers, sampling = pd.factorize(episodes)[0][rows], feed.sampling
        of_episodes = np.split(rows, np.flatnonzero(np.diff(numbers)) + 1)
        sampling = sampling or sampling_of(
            paces_of(ticks[rows], numbers, feed.window or 0).values()
        )
        sampling = sampling or windows.one_a_window(feed)
        samples, times, bounds, offset = [], [], [], 0
        for own in of_episodes:
            kept, taken = windows.sample_times(ticks[own], values[own], sampling)
            _, starts, ends = windows.laid_over(taken, feed)
            samples.append(own[kept])
            times.append(taken)
            bounds.append([starts + offset, ends + offset, ends == len(kept)])
            offset += len(kept)
        sample_rows, taken = np.concatenate(samples), np.concatenate(times)
        starts, ends, is_last = np.concatenate(bounds, axis=1)
        if len(starts) * len(feature_names(feed.columns, feed.feature_set)) > limits.TABLE_CELLS:
            refuse(feed.name, _too_many([feed]), setting=("sensors", feed.name, "window"))
        full, features, names = windows.looks_of(
            feed, sampling, taken, values[sample_rows], starts, ends
        )

        unused = self.unused[feed.name]
        used, laid = (_covered(starts[own], ends[own]) for own in (full, slice(None)))
        unused["repeating another"] += len(rows) - offset
        unused["in a window with too few samples"] += laid - used
        unused["between windows"] += offset - laid
        thin = starts[~full & (is_last == 0)]
        _tally(self._thin, feed, taken[thin], episodes.iloc[sample_rows[thin]])
        lasts = ends[full] - 1
        return _Looks(sample_rows[lasts], taken[lasts], features, names)


def merged(parts: Collection[pd.DataFrame]) -> pd.DataFrame:
    """The rows of several sources. Those at one time become one."""
    first, *others = sorted(parts, key=lambda part: "label" not in part)
    if not others:
        return first
    known, parts = set(first["episode"].unique()), [first]
    for part in others:
        parts.append(
            part.assign(episode=part["episode"].map(respelled(part["episode"].unique(), known)))
        )
        known.update(parts[-1]["episode"].unique())
    parts = [part.assign(turn=part.groupby(["episode", "time"]).cumcount()) for part in parts]
    rows = pd.concat(parts, ignore_index=True).sort_values("time", kind="stable")
    roles = [role for role in ("label", "group") if role in rows]
    for role in roles:  # a file without it takes the newest from one with it
        rows[role] = rows[role].groupby(rows["episode"]).ffill().groupby(rows["episode"]).bfill()
    return rows.groupby(["episode", "time", "turn", *roles], dropna=False, as_index=False).first()


def in_order(rows: pd.DataFrame) -> Integers:
    """The places of the rows, by episode and then by time."""
    return np.lexsort((rows["time"], pd.factorize(rows["episode"])[0]))


def stretches(ordered: pd.DataFrame) -> pd.Series:
    """A number for each stretch of one episode and one label."""
    keys = ordered[["episode", "label"]]
    return (keys != keys.shift()).any(axis=1).cumsum()


def _tally(
    found: dict[str, tuple[int, str]], feed: Feed, ticks: Integers, episodes: pd.Series
) -> None:
    """Add these moments to a sensor's count, and keep in words where its first was."""
    if len(ticks):
        first = f"at {ticks[0] / TICKS_PER_SECOND:,.10g} s of episode {quoted(episodes.iloc[0])}"
        count, first = found.get(feed.name, (0, first))
        found[feed.name] = count + len(ticks), first


def _has_windows(feeds: Sequence[Feed]) -> bool:
    return any(feed.window for feed in feeds)


def _too_many(feeds: Sequence[Feed]) -> str:
    fix = "a longer window or step" if _has_windows(feeds) else "a window, or fewer files"
    return f"the looks have more than the limit of {limits.TABLE_CELLS:,} cells; use {fix}"


def _covered(starts: Integers, ends: Integers) -> int:
    """How many samples are in any of these windows, which are in order."""
    return int((ends - np.maximum(starts, np.append(0, ends[:-1]))).sum())


def _in_order_of(names: tuple[str, ...], looks: _Looks, sensor: str) -> Floats:
    if looks.names == names:
        return looks.features
    if set(looks.names) != set(names):
        setting = ("sensors", sensor, "window_features")
        refuse(sensor, "must give the same features for every window", setting=setting)
    return looks.features[:, [looks.names.index(name) for name in names]]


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
