"""How often a sensor is sampled: measured in training, and matched in new recordings."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.recordings.layout import Feed, Sampling

FULL = 0.75  # of training's samples in a window, below which its features would be other ones
FASTEST = 8  # times training's rate. Samples that come faster were written as one packet
ENOUGH = 8  # samples, to tell a rate by
ALIKE = 1.1  # the ratio within which two rates are the same
_OTHER_UNIT = 300  # the ratio beyond which the rate of single looks says that the unit is another
_SILENT_LOOKS = 20  # that a sensor misses in a row, while other rows go on, before it is named


class Pace(NamedTuple):
    """The sampling of one episode."""

    rate: float
    fill: float = 1


def paces_of(ticks: Integers, episodes: Integers, window: float) -> dict[int, Pace]:
    """By episode, unless its samples are too few to tell. They are in order of episode and time.

    Each window's samples are counted against the time to the next window's first, which neither
    packets nor shared stamps disturb. Before a pause, they are counted against their own span.
    """
    if not len(ticks):
        return {}
    length = to_ticks(window)
    begins = np.append(True, np.diff(episodes) != 0)
    ticks = ticks - ticks[begins][np.cumsum(begins) - 1]
    firsts = np.flatnonzero(begins | np.append(True, np.diff(ticks // length) != 0))
    counts = np.diff(firsts, append=len(ticks))
    spans = ticks[firsts + counts - 1] - ticks[firsts]
    to_next = np.maximum(np.diff(ticks[firsts], append=0), 0)  # or 0, after an episode's last
    by_span = (spans > 0) & ((to_next == 0) | (to_next > 2 * length))
    steps = np.where(by_span, spans / np.maximum(counts - 1, 1), to_next / counts)
    known, step = _medians(steps[steps > 0], episodes[firsts][steps > 0])
    every, usual = _medians(counts, episodes[firsts])
    rates = np.clip(TICKS_PER_SECOND / step, 1 / limits.SECONDS, TICKS_PER_SECOND)
    fills = np.minimum(usual[every.searchsorted(known)] / (rates * window), 1)
    return dict(zip(known.tolist(), map(Pace, rates.tolist(), fills.tolist()), strict=True))


def pace_of(ticks: Sequence[int], window: float) -> Pace | None:
    """Of one episode."""
    return paces_of(np.array(ticks, np.int64), np.zeros(len(ticks), np.int64), window).get(0)


def _medians(values: Floats | Integers, episodes: Integers) -> tuple[Integers, Floats]:
    """The episodes, which are in order, and the upper median of each one's values."""
    own, firsts, counts = np.unique(episodes, return_index=True, return_counts=True)
    return own, values[np.lexsort((values, episodes))[firsts + counts // 2]].astype(float)


def sampling_of(paces: Iterable[Pace | None]) -> Sampling | None:
    """What these episodes have in common."""
    known = [pace for pace in paces if pace]
    if not known:
        return None
    rates, fills = np.sort(known, axis=0).T
    rate = rates[(len(known) - 1) // 2]
    slowest = rates[rates > rate / FASTEST][0]  # one that is slower still is faulty
    return Sampling(rate=rate, slowest=slowest, fill=fills[len(known) // 2])


def are_alike(one: Sampling | None, other: Sampling | None) -> bool:
    """Whether windows that were cut for one sampling are as good for the other."""
    if one is None or other is None:
        return one is other
    ratios = one.rate / other.rate, one.slowest / other.slowest, one.fill / other.fill
    return all(1 / ALIKE < ratio < ALIKE for ratio in ratios)


def mismatch(feed: Feed, rate: float, unit: str | None) -> str | None:
    """Why a trained sensor cannot be read at this rate, if it cannot."""
    if (trained := feed.sampling) is None:
        return None
    least, most = (FULL, FASTEST) if feed.window else (1 / _OTHER_UNIT, _OTHER_UNIT)
    if least * trained.slowest <= rate <= most * trained.rate:
        return None
    return (
        f"sensor {feed.name!r} is sampled at {rate:.4g} Hz here, but at {trained.rate:.4g} Hz in "
        f"training. If the unit of time differs, give the times in {unit or 's'}, as there; "
        "if not, train on recordings at this rate"
    )


def longest_silence(feed: Feed, step: float) -> float:
    """The most ticks without a row that need no word. `step` stands in for an unknown sampling."""
    usual = TICKS_PER_SECOND / feed.sampling.rate if feed.sampling else step
    return _SILENT_LOOKS * max(usual, to_ticks(feed.window or 0))


def packet_gap(sampling: Sampling) -> float:
    """Samples that are fewer ticks apart belong to one packet."""
    return TICKS_PER_SECOND / (FASTEST * sampling.rate)


def longest_step(sampling: Sampling) -> float:
    """The most ticks from one sample of a packet to the next."""
    return ALIKE * TICKS_PER_SECOND / sampling.slowest


def packets(ticks: Sequence[int] | Integers, sampling: Sampling) -> Integers:
    """Where each packet begins among times in order. Most packets are one sample."""
    return np.flatnonzero(np.append(True, np.diff(ticks) >= packet_gap(sampling)))


def spread(ticks: Integers, sampling: Sampling) -> Integers:
    """When samples were taken, given the stamps that loggers write on whole packets of them.

    A packet is spread evenly up to the next, or at the usual rate if a gap follows it.
    """
    firsts = packets(ticks, sampling)
    if len(firsts) >= len(ticks):
        return ticks
    sizes = np.diff(firsts, append=len(ticks))
    steps = np.append(np.diff(ticks[firsts]), np.inf) / sizes
    steps[steps > longest_step(sampling)] = TICKS_PER_SECOND / sampling.rate
    places = np.arange(len(ticks)) - firsts.repeat(sizes)
    return np.asarray(ticks[firsts].repeat(sizes) + (places * steps.repeat(sizes)).astype(np.int64))
