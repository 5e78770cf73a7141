"""The way to the fusion centre: duplication, a queue, loss, and then delay."""

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.scenario.sensor import Burst, Link
from fusion_sim.scenes.scene import FATES
from fusion_sim.world.looks import Looks
from fusion_sim.world.streams import Streams

_SPELLS_PER_DRAW = 64


class Carrier:
    """One sensor's link in a batch of runs. Nothing arrives after `deadlines`, (runs, targets)."""

    def __init__(self, link: Link, deadlines: Integers, streams: Streams) -> None:
        self.link, self.deadlines, self.streams = link, deadlines, streams
        self._on_the_way: list[Looks] = []
        self._waiting: dict[int, tuple[int, ...]] = {}  # by run: the queue, as if offered anew
        self._spells: dict[int, tuple[bool, Floats]] = {}  # by run: down at first, and switches

    def send(self, looks: Looks) -> Integers:
        """Take the looks that were seen. Returns how many copies meet each fate, (runs, FATES)."""
        link, streams, count = self.link, self.streams, looks.seen.shape[-1]
        sent = looks.seen[..., None]  # the last axis is the original and any copy
        if link.duplicate:
            twice = streams.of("duplicate").uniform(count) < link.duplicate
            sent = np.stack([looks.seen, looks.seen & twice], axis=-1)
        copies = sent.shape[-1]
        left = np.where(sent, looks.measured[..., None], NEVER)
        if link.bandwidth is not None:
            turns = streams.of("turn").uniform(count)
            left = self._queued(left, turns, max(1, to_ticks(1 / link.bandwidth)))
        transmitted = left < NEVER
        lost = np.zeros_like(sent)
        if link.loss:
            lost |= streams.of("loss").uniform(count, 2)[..., :copies] < link.loss
        if link.burst:
            lost |= self._is_down(link.burst, left)
        lost &= transmitted
        arrived = left + to_ticks(link.delay)
        if link.jitter:
            shares = streams.of("jitter").uniform(count, 2)[..., :copies]
            # Upwards, or a report could count at an estimate that it arrived just after.
            arrived += np.ceil(shares * to_ticks(link.jitter)).astype(np.int64)
        in_time = transmitted & ~lost & (arrived <= self.deadlines[..., None, None])
        looks.arrived = np.where(in_time, arrived, NEVER).min(axis=-1, initial=NEVER)
        self._on_the_way.append(looks[looks.arrived < NEVER])
        fates = {
            "fused": looks.arrived < NEVER,
            "lost": lost,
            "dropped": sent & ~transmitted,
            "duplicate": in_time[..., 1:] & in_time[..., :1],
            "in_transit": transmitted & ~lost & ~in_time,
        }
        return np.stack([fates[f].sum(axis=tuple(range(1, fates[f].ndim))) for f in FATES], axis=1)

    def deliver(self, until: int) -> tuple[Looks, Looks]:
        """The looks that have arrived by a tick, by track and time, and those still awaited."""
        looks = Looks.joined(self._on_the_way)
        order = np.argsort(looks.track, kind="stable")
        there = looks.arrived[order] <= until
        self._on_the_way = [looks[order[~there]]]
        return looks[order[there]], self._on_the_way[0]

    def _queued(self, offered: Integers, turns: Floats, service: int) -> Integers:
        """When each copy, (runs, targets, looks, copies), leaves a link that all targets share."""
        left = np.full(offered.shape, NEVER)
        for run, ticks in enumerate(offered):
            target, look, copy = np.nonzero(ticks < NEVER)
            # Lots decide which target goes first. Any fixed pattern can fall into step with the
            # link, and a full queue would then always drop the same one.
            order = np.lexsort((copy, turns[run, target, look], look))
            line, waiting = (target[order], look[order], copy[order]), self._waiting.get(run, ())
            if everyone := (*waiting, *ticks[line].tolist()):
                done = departures(everyone, service, self.link.queue)
                left[run][line] = done[len(waiting) :]
                unsent = done[(everyone[-1] < done) & (done < NEVER)].tolist()
                self._waiting[run] = tuple(unsent[0] - service for _ in unsent)
        return left

    def _is_down(self, burst: Burst, ticks: Integers) -> Flags:
        """Whether the link is down at `ticks`, whose first axis is the run."""
        seconds = np.where(ticks < NEVER, ticks, 0) / TICKS_PER_SECOND
        down = np.empty(ticks.shape, dtype=bool)
        for run, rng in enumerate(self.streams.of("burst").shared()):
            # Exponential spells have no memory, so this start makes the process stationary.
            share_down = burst.length / (burst.every + burst.length)
            starts_down, known = self._spells.get(run) or (rng.random() < share_down, np.zeros(1))
            means = (burst.length, burst.every) if starts_down else (burst.every, burst.length)
            parts, horizon = [known], seconds[run].max(initial=0)
            while parts[-1][-1] <= horizon:
                spells = rng.standard_exponential((_SPELLS_PER_DRAW, 2)) * means
                parts.append(parts[-1][-1] + spells.cumsum())
            switches = np.concatenate(parts)
            passed = switches[1:].searchsorted(seconds[run], "right")
            down[run] = (passed % 2 == 0) == starts_down
            self._spells[run] = starts_down, switches[passed.max(initial=0) // 2 * 2 :]
        return down


def departures(offered: tuple[int, ...], service: int, places: int) -> Integers:
    """When each report has been transmitted, or NEVER if it found the queue full.

    Reports are `offered` at sorted ticks, take `service` ticks each, and have `places` to wait in.
    A report that leaves frees its place for one that comes at the same tick.

    >>> [int(tick) if tick < NEVER else None for tick in departures((0, 0, 0, 5), 5, 1)]
    [5, 10, None, 15]
    """
    ticks = []
    free_at = -NEVER  # when all that was accepted so far has left: Lindley's recursion
    for tick in offered:
        if free_at - tick > places * service:
            ticks.append(NEVER)
        else:
            free_at = max(free_at, tick) + service
            ticks.append(free_at)
    return np.array(ticks, dtype=np.int64)
