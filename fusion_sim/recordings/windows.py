"""Raw samples as looks, one for each window. Files, streams and `observe` all cut them here.

Window k of an episode covers the times from k * step up to k * step + window, whatever the labels.
Its look depends on its own samples alone, and has the time of the last.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fusion_sim.core import extensions
from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.core.problems import quoted, refuse, unknown
from fusion_sim.recordings.features import feature_names, features
from fusion_sim.recordings.layout import Feed, Sampling
from fusion_sim.recordings.sampling import FULL, packet_gap, spread

_GAP = 2.5  # times a window's median step, beyond which samples were lost
_FASTER = 1.25  # times training's rate, beyond which a window is resampled
_MOST_REPEATS = 3  # identical samples at one stamp. More are a packet from a sensor at rest
_BLOCK_CELLS = 100_000  # of samples, whose features are computed at once


class Windows(NamedTuple):
    """The windows that have any sample. Each has those from its start up to its end."""

    numbers: Integers
    starts: Integers
    ends: Integers


def sample_times(ticks: Integers, values: Floats, sampling: Sampling) -> tuple[Integers, Integers]:
    """Which of an episode's samples count, and when they were taken. A repeat counts once."""
    kept = np.arange(len(ticks))
    if (ticks[1:] - ticks[:-1] >= packet_gap(sampling)).all():
        return kept, ticks
    is_tied = np.diff(ticks, prepend=-NEVER) == 0
    if is_tied.any():
        is_same = is_tied & (values == np.roll(values, 1, axis=0)).all(axis=1)
        stamps = np.cumsum(~is_tied) - 1
        sizes, repeats = np.bincount(stamps), np.bincount(stamps, is_same)
        is_one = (repeats == sizes - 1) & (sizes <= _MOST_REPEATS)
        kept = kept[~(is_same & is_one[stamps])]
    return kept, spread(ticks[kept], sampling)


def extent(feed: Feed) -> tuple[int, int]:
    """The ticks that a window lasts, and those from one to the next."""
    assert feed.window is not None
    return to_ticks(feed.window), to_ticks(feed.step or feed.window)


def one_a_window(feed: Feed) -> Sampling:
    """The sampling that takes any window, for samples that are too few to tell theirs."""
    rate = TICKS_PER_SECOND / extent(feed)[0]
    return Sampling(rate=rate, slowest=rate)


def laid_over(ticks: Integers, feed: Feed, first: int = 0, until: int = NEVER) -> Windows:
    """The windows from number `first` that are over by a tick, on an episode's times in order."""
    length, step = extent(feed)
    numbers = ticks // step  # of the last window that begins by each sample
    numbers = np.concatenate([numbers[:1], numbers[1:][numbers[1:] != numbers[:-1]]])
    if step < length:
        numbers = np.unique(numbers[:, None] - np.arange(-(-length // step)))
    numbers = numbers[(numbers >= first) & (numbers * step + length <= until)]
    starts, ends = ticks.searchsorted([numbers * step, numbers * step + length])
    # Overlapping windows that end on the same sample would be one look twice.
    is_new = (ends > starts) & (
        ends > ticks.searchsorted((numbers - 1) * step + length) * (numbers > 0)
    )
    return Windows(numbers[is_new], starts[is_new], ends[is_new])


def looks_of(
    feed: Feed,
    sampling: Sampling,
    ticks: Integers,
    values: Floats,
    starts: Integers,
    ends: Integers,
) -> tuple[Flags, Floats, tuple[str, ...]]:
    """Which windows have enough samples; their features, (looks, features); and those' names."""
    counts, rates = ends - starts, np.empty(len(starts))
    for block, rows in _blocks(starts, counts, 1):
        rates[block] = _rates(ticks[rows], sampling)
    # Samples beyond the slowest rate that was learned from do not make up for a short window.
    useful = counts * np.minimum(sampling.slowest / rates, 1)
    full = useful + 1 > FULL * sampling.fill * sampling.slowest * (feed.window or 0)
    starts, counts, rates = starts[full], counts[full], rates[full]
    if feed.window_features:
        return full, *_extension(feed, ticks, values, starts, counts)
    names = feature_names(feed.columns, feed.feature_set)
    looks = np.empty((len(starts), len(names)))
    wanted = np.where(
        rates > _FASTER * sampling.rate, np.ceil(counts * sampling.rate / rates - 0.5), counts
    )
    for length in np.unique(wanted):
        own = np.flatnonzero(wanted == length)
        for block, rows in _blocks(starts[own], counts[own], len(feed.columns)):
            signals, rate = np.ascontiguousarray(values[rows].swapaxes(1, 2)), rates[own[block]]
            if length < rows.shape[1]:
                signals, rate = _resampled(signals, rate, max(int(length), 1))
            looks[own[block]] = features(signals, rate, feed.feature_set)
    return full, looks, tuple(names)


def _blocks(starts: Integers, counts: Integers, width: int) -> Iterator[tuple[Integers, Integers]]:
    """A few windows at a time that have as many samples, and their rows: (windows, count)."""
    for count in np.unique(counts):
        own = np.flatnonzero(counts == count)
        size = max(_BLOCK_CELLS // (count * width), 1)
        for block in np.split(own, range(size, len(own), size)):
            yield block, starts[block, None] + np.arange(count)


def _rates(ticks: Integers, sampling: Sampling) -> Floats:
    """The rate in each window, (windows, count), whose samples are then taken as evenly spaced.

    Stamps jitter more than sampling does, so only their mean step is believed. Where lost samples
    explain a lower rate than training's, it is training's.
    """
    if ticks.shape[1] < 2:
        return np.full(len(ticks), sampling.rate)
    steps = np.maximum(np.diff(ticks), 1) / TICKS_PER_SECOND
    is_gap = steps > _GAP * np.median(steps, axis=1, keepdims=True)
    between_gaps = (~is_gap).sum(axis=1) / (steps * ~is_gap).sum(axis=1)
    return np.asarray(np.clip(sampling.rate, 1 / steps.mean(axis=1), between_gaps))


def _resampled(signals: Floats, rates: Floats, length: int) -> tuple[Floats, Floats]:
    """Signals and their rates as a slower sampler would have had them.

    They are not smoothed first, since that would take away noise that training's samples had.
    """
    from scipy.interpolate import CubicSpline  # slow to import

    count = signals.shape[-1]
    places = np.minimum(np.arange(length) * count / length, count - 1)
    return CubicSpline(np.arange(count), signals, axis=-1)(places), rates * length / count


def _extension(
    feed: Feed, ticks: Integers, values: Floats, starts: Integers, counts: Integers
) -> tuple[Floats, tuple[str, ...]]:
    name, key = str(feed.window_features), ("sensors", feed.name, "window_features")
    if name not in (known := extensions.names("window_features")):
        refuse(feed.name, unknown("window function", name, known), setting=key)
    extract, looks = extensions.load("window_features", name), []
    for start, end in zip(starts, starts + counts, strict=True):
        seconds = (ticks[start:end] - ticks[start]) / TICKS_PER_SECOND
        look = extract(values[start:end].copy(), seconds)
        looks.append(dict(look if isinstance(look, Mapping) else enumerate(np.ravel(look))))
        if not looks[-1] or looks[-1].keys() != looks[0].keys():
            refuse(quoted(name), "must give the same features for every window", setting=key)
    names = list(looks[0]) if looks else []
    try:
        table = np.array([[float(look[name]) for name in names] for look in looks])
    except (TypeError, ValueError) as error:
        refuse(quoted(name), f"must give one number for each feature: {error}", setting=key)
    table = table.reshape(len(looks), len(names))
    return np.where(np.isfinite(table), table, np.nan), tuple(map(str, names))
