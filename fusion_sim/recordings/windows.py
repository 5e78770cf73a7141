"""Raw samples as looks, one for each window."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fusion_sim.core import extensions, limits
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.core.problems import quoted, refuse
from fusion_sim.recordings.features import feature_names, features
from fusion_sim.recordings.layout import Feed

_FULL = 0.75  # of the samples in an episode's usual window


def cut(samples: pd.DataFrame, feed: Feed) -> tuple[pd.DataFrame, int]:
    """The looks, each at the row of its last sample, and how many samples are in none.

    `samples` are complete rows in order of episode and time. Windows are laid end to end from the
    start of the episode, whatever the labels.
    """
    ticks = samples["time"].to_numpy()
    keys = samples[["episode"]].assign(place=ticks // to_ticks(feed.window or 0))
    starts = np.flatnonzero((keys != keys.shift()).any(axis=1))
    counts = np.diff(starts, append=len(samples))
    episodes = pd.Series(counts).groupby(samples["episode"].to_numpy()[starts])
    full = counts + 1 > _FULL * episodes.transform("quantile", interpolation="higher").to_numpy()
    starts, counts = starts[full], counts[full]
    values, seconds = samples[feed.slots].to_numpy(float), ticks / TICKS_PER_SECOND
    extract = _extension if feed.window_features else _built_in
    lasts = starts + counts - 1
    looks = extract(feed, values, seconds, starts, counts).set_index(samples.index[lasts])
    return looks, len(samples) - int(counts.sum())


def _built_in(
    feed: Feed, values: Floats, seconds: Floats, starts: Integers, counts: Integers
) -> pd.DataFrame:
    names = feature_names(feed.columns, feed.feature_set)
    looks = np.empty((len(starts), len(names)))
    for count in np.unique(counts):
        rows = starts[counts == count, None] + np.arange(count)
        spans = np.ptp(seconds[rows], axis=1)
        rates = np.divide(count - 1, spans, out=np.zeros_like(spans), where=spans > 0)
        signals = np.ascontiguousarray(values[rows].swapaxes(1, 2))
        looks[counts == count] = features(signals, rates, feed.feature_set)
    return pd.DataFrame(looks, columns=names)


def _extension(
    feed: Feed, values: Floats, seconds: Floats, starts: Integers, counts: Integers
) -> pd.DataFrame:
    name, key = str(feed.window_features), ("sensors", feed.name, "window_features")
    extract, looks = extensions.load("window_features", name), []
    for start, end in zip(starts, starts + counts, strict=True):
        look = extract(values[start:end].copy(), seconds[start:end] - seconds[start])
        looks.append(dict(look if isinstance(look, Mapping) else enumerate(np.ravel(look))))
        if not looks[-1] or looks[-1].keys() != looks[0].keys():
            refuse(quoted(name), "must give the same features for every window", setting=key)
    try:
        table = pd.DataFrame(looks).astype(float).rename(columns=str)
    except (TypeError, ValueError) as error:
        refuse(quoted(name), f"must give one number for each feature: {error}", setting=key)
    return table.where(np.isfinite(table))


class OpenWindow:
    """One sensor's samples of one target in a stream, until their window is over."""

    def __init__(self, feed: Feed) -> None:
        self.feed, self.length = feed, to_ticks(feed.window or 0)
        self._samples: dict[int, Floats] = {}  # by tick
        self._place = 0  # which window they are in, or else which is the first still to come
        self._usual = 0

    def add(self, tick: int, values: Floats) -> None:
        """Take a sample, after `close` for its tick. One whose window is over comes too late."""
        if len(self._samples) >= limits.WINDOW_SAMPLES:
            refuse(self.feed.name, f"a window has more than {limits.WINDOW_SAMPLES:,} samples")
        if tick // self.length >= self._place:
            self._place, self._samples[tick] = tick // self.length, values

    def close(self, tick: int | None) -> tuple[float, Floats] | None:
        """The time and features of a look, if a full window is over by `tick`, or at the end."""
        if not self._samples or (tick is not None and tick // self.length <= self._place):
            return None
        ticks, samples, count = sorted(self._samples), self._samples, len(self._samples)
        self._samples, self._place, self._usual = {}, self._place + 1, max(self._usual, count)
        if count + 1 <= _FULL * self._usual:
            return None
        values, seconds = np.array([samples[t] for t in ticks]), np.divide(ticks, TICKS_PER_SECOND)
        extract = _extension if self.feed.window_features else _built_in
        look = extract(self.feed, values, seconds, np.array([0]), np.array([count]))
        return None if look.isna().any(axis=None) else (seconds[-1], look.to_numpy()[0])
