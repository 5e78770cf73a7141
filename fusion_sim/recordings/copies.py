"""Episodes that are copies of each other, which must not be trained on and then tested.

Two episodes can share rows by chance, the more so the coarser their sensors. So rows are compared
in stretches, each just long enough to be too surprising to turn up twice in a table of this size.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.recordings.cells import natural

_CHANCE = 1e-3  # that any two stretches of a table agree by accident
_ROOMY, _MOST_TWINS = 4, 12
_MOST_CELLS, _THINNEST = 1_000_000, 32
_BASE = 0x9E3779B97F4A7C15  # of the rolling hash; odd, so that it has an inverse


class Copies:
    """Takes the raw rows of a few whole episodes at a time, and then joins the copies.

    If it `thins`, it keeps only a share of many rows. They are chosen by their values, so that a
    copy keeps the same ones wherever it starts.
    """

    def __init__(self, *, thins: bool) -> None:
        self._thins, self._one_in = thins, 1
        self._names: list[str] = []
        self._parts: list[tuple[Floats, Integers]] = []  # features, and episodes

    def add(self, rows: pd.DataFrame, order: Integers, slots: list[str]) -> None:
        """The `order` is by episode and time."""
        episodes, names = pd.factorize(rows["episode"].take(order))
        features = rows.reindex(columns=slots).to_numpy(float)[order]
        self._parts.append(self._thinned(features, episodes + len(self._names)))
        self._names += names.tolist()
        while self._thins and len(self._parts) > 1 and self._one_in < _THINNEST:
            if sum(features.size for features, _ in self._parts) <= _MOST_CELLS:
                break
            self._one_in *= 2
            self._parts = [self._thinned(*part) for part in self._parts]

    def joined(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, tuple[tuple[str, ...], ...]]:
        """Rows with one `group` for copies and the groups that they were in, and the copies."""
        features, episodes = map(np.concatenate, zip(*self._parts, strict=True))
        if not features.size:
            return rows, ()
        present, episodes = np.unique(episodes, return_inverse=True)
        kinds = np.arange(len(self._names)) + len(present)
        kinds[present] = _find_copies(features, episodes)
        names = pd.Index(self._names)
        copies = [
            sorted(each, key=natural) for each in names.groupby(kinds).values() if len(each) > 1
        ]
        if not copies:
            return rows, ()
        groups, group_names = pd.factorize(rows.get("group", rows["episode"]))
        count, kinds_of_rows = len(group_names), kinds[names.get_indexer(rows["episode"])]
        united = components(groups, count + kinds_of_rows, count + kinds.max() + 1)[:count]
        new_names = pd.Series(group_names).groupby(united).transform(_one_name)
        return rows.assign(group=new_names.to_numpy()[groups]), tuple(map(tuple, copies))

    def _thinned(self, features: Floats, episodes: Integers) -> tuple[Floats, Integers]:
        if self._one_in == 1:
            return features, episodes
        kept = (_hashes(features) >> np.uint64(32)) % np.uint64(self._one_in) == 0
        return features[kept], episodes[kept]


def _one_name(groups: pd.Series) -> str:
    return " + ".join(sorted(groups, key=natural))


def _find_copies(features: Floats, episodes: Integers) -> Integers:
    """A number for each episode, shared by copies. The rows are in order of episode and time.

    An episode of which at least half is found in others joins them. Times and labels play no part.
    """
    values = _hashes(features)
    starts, ends = _stretches(_surprise(features, values), episodes)
    keys = _rolling(values, starts, ends)
    order = np.argsort(keys, kind="stable")
    before, after = order[:-1], order[1:]
    shared = (keys[before] == keys[after]) & (episodes[starts[before]] != episodes[starts[after]])
    before, after = before[shared], after[shared]

    found, size = np.concatenate([before, after]), len(values) + 1
    opened = np.bincount(starts[found], minlength=size) - np.bincount(ends[found], minlength=size)
    is_copy = 2 * np.bincount(episodes, np.cumsum(opened)[:-1] > 0) >= np.bincount(episodes)
    one, other = episodes[starts[before]], episodes[starts[after]]
    joined = is_copy[one] | is_copy[other]
    twin, original = _twins(features, values, episodes)
    return components(np.r_[one[joined], twin], np.r_[other[joined], original], len(is_copy))


def _twins(features: Floats, values: NDArray[np.uint64], episodes: Integers) -> Integers:
    """Pairs of episodes, (2, pairs), that are the same throughout, however short they are.

    That takes a column with far more room between its values than its resolution. Episodes that
    are alike by the dozen are sensors at rest.
    """
    starts = np.flatnonzero(np.diff(episodes, prepend=-1))
    keys = _rolling(values, starts, np.append(starts[1:], len(values)))
    _, first, kind, counts = np.unique(keys, True, True, True)
    gaps = (np.diff(np.unique(column[~np.isnan(column)])) for column in features.T)
    is_fine = any(len(gap) >= _ROOMY and np.median(gap) > _ROOMY * gap.min() for gap in gaps)
    few = is_fine & (counts[kind] <= min(_MOST_TWINS, len(starts) / 4))
    return np.stack([episodes[starts], episodes[starts[first[kind]]]])[:, few]


def components(one: Integers, other: Integers, count: int) -> Integers:
    """A number for each of `count` things, shared by those that these pairs connect."""
    graph = coo_array((np.ones(len(one)), (one, other)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.int64)


def _hashes(rows: NDArray[np.floating]) -> NDArray[np.uint64]:
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame(rows), index=False))


def _surprise(features: Floats, values: NDArray[np.uint64]) -> Floats:
    """Minus the logarithm of how common each row is: in its values or, if more so, in its steps."""
    steps = (features - pd.DataFrame(features).ffill().shift().to_numpy()).astype(np.float32)
    counts = []
    for hashes in (values, _hashes(steps)):
        codes = pd.factorize(hashes)[0]
        counts.append(np.bincount(codes)[codes])
    changes = (np.abs(steps) > 0).any(axis=1)  # a sensor at rest repeats itself in any episode
    return np.asarray(np.log(len(values) / np.maximum(*counts)) * changes)


def _stretches(surprise: Floats, episodes: Integers) -> tuple[Integers, Integers]:
    """From each row on, the shortest stretch of its episode that is surprising enough."""
    total = np.cumsum(surprise)
    lasts = np.searchsorted(total, total + np.log(len(total) ** 2 / 2 / _CHANCE))
    starts = np.flatnonzero(np.append(episodes, -1)[lasts] == episodes)
    return starts, lasts[starts] + 1


def _rolling(values: NDArray[np.uint64], starts: Integers, ends: Integers) -> NDArray[np.uint64]:
    """A hash of each stretch that does not depend on where it is. Products wrap at 64 bits."""
    up, down = (
        np.cumprod(np.full(len(values), base, np.uint64)) for base in (_BASE, pow(_BASE, -1, 2**64))
    )
    sums = np.insert(np.cumsum(values * up), 0, 0)
    return np.asarray((sums[ends] - sums[starts]) * down[starts])
