"""The windows of samples that come one at a time. They are cut as those of a whole file are."""

import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.recordings import windows
from fusion_sim.recordings.layout import Feed, Sampling
from fusion_sim.recordings.sampling import (
    ENOUGH,
    FASTEST,
    longest_step,
    mismatch,
    pace_of,
    packet_gap,
    packets,
    sampling_of,
)

Look = tuple[int, Floats]  # its tick, and its features

_THIN_WINDOWS = 3  # that lack samples, before the rate is in doubt
_MOST_THIN = 1000  # times of samples that are kept to tell their rate


@dataclass
class OpenWindows:
    """One sensor's samples of one target, until their windows are over. Ticks count from 0."""

    feed: Feed
    unit: str | None  # of training's times, for messages
    ticks: list[int] = field(default_factory=list)
    samples: list[Sequence[float]] = field(default_factory=list)
    first: int = 0  # the number of the first window that is not over
    thin: list[int] = field(default_factory=list)  # the samples' ticks since the last full window
    is_thin: bool = False  # whether a window has lacked samples since
    is_refused: bool = False  # whether their rate has been named
    measured: Sampling | None = None  # in place of training's, where that is not known

    def __post_init__(self) -> None:
        self._length, self._step = windows.extent(self.feed)

    def is_late(self, tick: int) -> bool:
        """Whether a sample's window is over."""
        over = min(self.first * self._step, (self.first - 1) * self._step + self._length)
        return tick < max(over, 0)

    def add(self, tick: int, values: Sequence[float]) -> list[Look]:
        """Take a sample, and give the looks of the windows that it shows to be over."""
        if self.is_late(tick):
            warnings.warn(
                f"a sample of {self.feed.name!r} is too late for its window", stacklevel=2
            )
            return []
        if len(self.ticks) >= limits.WINDOW_SAMPLES:
            self.ticks, self.samples = [], []
            raise InputError(
                f"a window of {self.feed.name!r} has more than {limits.WINDOW_SAMPLES:,} samples"
            )
        at = bisect_right(self.ticks, tick)
        self.ticks.insert(at, tick)
        self.samples.insert(at, values)
        if len(self.ticks) % 64 == 0:
            self._require_no_flood()
        return self.reach(tick)

    def reach(self, tick: int, *, by_own_clock: bool = True) -> list[Look]:
        """The looks of the windows that are over by a tick.

        Another sensor's clock may be ahead, so it ends only a window that has all its samples.
        """
        length = self._length
        end = self.first * self._step + length
        if tick < end or not self.ticks:
            return []
        sampling = self._sampling()
        if not by_own_clock:
            tick = end
            count = bisect_left(self.ticks, end) - bisect_left(self.ticks, end - length)
            if count < round(sampling.rate * length / TICKS_PER_SECOND):
                return []
        # The last packet's times are not known until it is whole, and the next has come.
        begins = self._last_packet(sampling)
        size = len(self.ticks) - begins
        may_grow = tick < self.ticks[-1] + packet_gap(sampling)
        if may_grow or (size > 1 and tick < self.ticks[begins] + size * longest_step(sampling)):
            tick = min(tick, self.ticks[begins])
        return self._cut(tick, sampling) if tick >= end else []

    def finish(self) -> list[Look]:
        """The looks of the last windows, if they have enough samples."""
        if not self.ticks or (self.is_refused and self._mismatch(self.ticks)):
            return []
        return self._cut(NEVER, self._sampling())

    def _cut(self, until: int, sampling: Sampling) -> list[Look]:
        feed, length, step = self.feed, self._length, self._step
        stamps, samples = np.array(self.ticks, np.int64), np.array(self.samples, float)
        kept, ticks = windows.sample_times(stamps, samples, sampling)
        numbers, starts, ends = windows.laid_over(ticks, feed, self.first, until)
        full, features, _ = windows.looks_of(feed, sampling, ticks, samples[kept], starts, ends)
        looks = [
            (int(ticks[end - 1]), look)
            for end, look in zip(ends[full], features, strict=True)
            if not np.isnan(look).any()
        ]
        last = int(ticks[-1]) if until == NEVER else until - length
        self.first = max(self.first, last // step + 1)
        # Whole packets are kept, from that of the first sample which is still needed, or the last.
        needed = np.append(kept, len(stamps))[ticks.searchsorted(self.first * step)]
        begins = packets(stamps, sampling)
        spare = int(begins[begins.searchsorted(needed, "right") - 1])
        del self.ticks[:spare], self.samples[:spare]
        if full.any():
            self.thin, self.is_thin, self.is_refused = [], False, False
            self.measured = None if feed.sampling else sampling
        elif len(numbers):
            self._note_thin(
                stamps[:spare].tolist(), int(ends[0] - starts[0]), is_last=until == NEVER
            )
        return looks

    def _note_thin(self, ticks: list[int], count: int, *, is_last: bool) -> None:
        """Say when windows begin to lack samples, and refuse a rate that keeps them so."""
        if not self.is_thin and not is_last:
            message = (
                f"a window of {self.feed.name!r} is left out, as it has only {count:,} sample(s)"
            )
            warnings.warn(message, stacklevel=2)
        self.is_thin = True
        self.thin, self.measured = (self.thin + ticks)[-_MOST_THIN:], None
        spanned = len({tick // self._length for tick in self.thin})
        if len(self.thin) >= ENOUGH and spanned >= _THIN_WINDOWS:
            self._refuse(self._mismatch(self.thin))

    def _require_no_flood(self) -> None:
        """Refuse samples that come too fast for any window ever to end."""
        rate = self.feed.sampling.rate if self.feed.sampling else np.inf
        if len(self.ticks) > FASTEST * (rate * (self.feed.window or 0) + ENOUGH):
            reason = self._mismatch(self.ticks)
            if reason:
                self.ticks, self.samples = [], []
            self._refuse(reason)

    def _mismatch(self, ticks: list[int]) -> str | None:
        pace = pace_of(ticks, self._length / TICKS_PER_SECOND)
        return pace and mismatch(self.feed, pace.rate, self.unit)

    def _refuse(self, reason: str | None) -> None:
        """One cause is named once."""
        if reason and not self.is_refused:
            self.is_refused = True
            raise InputError(reason)

    def _sampling(self) -> Sampling:
        known = self.feed.sampling or self.measured
        return (
            known
            or sampling_of([pace_of(self.ticks, self._length / TICKS_PER_SECOND)])
            or windows.one_a_window(self.feed)
        )

    def _last_packet(self, sampling: Sampling) -> int:
        at, gap = len(self.ticks) - 1, packet_gap(sampling)
        while at and self.ticks[at] - self.ticks[at - 1] < gap:
            at -= 1
        return at
