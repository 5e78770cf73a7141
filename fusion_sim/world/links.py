"""The way to the fusion centre: duplication, a queue, loss, and then delay."""

import numpy as np

from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.scenario.sensor import Burst, Link
from fusion_sim.world.scene import FATES, Flags, Floats, Integers
from fusion_sim.world.streams import Streams
from fusion_sim.world.timing import NEVER, departures

_SPELLS_PER_DRAW = 64


def carry(
    link: Link, times: Integers, seen: Flags, deadlines: Integers, streams: Streams
) -> tuple[Integers, Integers]:
    """Send the looks that are `seen`, (runs, targets, looks), at `times`, (runs, looks).

    Returns when each one's first copy arrives, or NEVER if none does by its track's deadline,
    (runs, targets); and how many copies met each of the FATES, (runs, FATES).
    """
    looks = times.shape[1]
    sent = seen[..., None]  # the last axis is the original and, if there can be one, its copy
    if link.duplicate:
        twice = streams.of("duplicate").uniform(looks) < link.duplicate
        sent = np.stack([seen, seen & twice], axis=-1)
    copies = sent.shape[-1]
    left = np.where(sent, times[:, None, :, None], NEVER)
    if link.bandwidth is not None:
        turns = streams.of("turn").uniform(looks)
        left = _queue(left, turns, max(1, to_ticks(1 / link.bandwidth)), link.queue)
    transmitted = left < NEVER
    lost = np.zeros_like(sent)
    if link.loss:
        lost |= streams.of("loss").uniform(looks, 2)[..., :copies] < link.loss
    if link.burst:
        lost |= _in_burst(link.burst, left, streams.of("burst"))
    lost &= transmitted
    arrived = left + to_ticks(link.delay)
    if link.jitter:
        shares = streams.of("jitter").uniform(looks, 2)[..., :copies]
        arrived += np.rint(shares * to_ticks(link.jitter)).astype(np.int64)
    on_its_way = transmitted & ~lost
    in_time = on_its_way & (arrived <= deadlines[..., None, None])
    first = np.where(in_time, arrived, NEVER).min(axis=-1)
    fates = {
        "fused": first < NEVER,
        "lost": lost,
        "dropped": sent & ~transmitted,
        "duplicate": in_time[..., 1:] & in_time[..., :1],
        "in_transit": on_its_way & ~in_time,
    }
    counts = [fates[fate].sum(axis=tuple(range(1, fates[fate].ndim))) for fate in FATES]
    return first, np.stack(counts, axis=1)


def _queue(offered: Integers, turns: Floats, service: int, places: int) -> Integers:
    """When each copy, (runs, targets, looks, copies), leaves a link that all targets share."""
    left = np.full(offered.shape, NEVER)
    for run, ticks in enumerate(offered):
        target, look, copy = np.nonzero(ticks < NEVER)
        # Lots decide which target goes first. Any fixed pattern can fall into step with the
        # link, and a full queue would then always drop the same one.
        order = np.lexsort((copy, turns[run, target, look], look))
        line = target[order], look[order], copy[order]
        left[run][line] = departures(tuple(ticks[line].tolist()), service, places)
    return left


def _in_burst(burst: Burst, ticks: Integers, streams: Streams) -> Flags:
    """Whether the link is down at `ticks`, whose first axis is the run."""
    seconds = np.where(ticks < NEVER, ticks, 0) / TICKS_PER_SECOND
    down = np.empty(ticks.shape, dtype=bool)
    for run, rng in enumerate(streams.shared()):
        # Exponential spells have no memory, so this start makes the process stationary.
        starts_down = rng.random() < burst.length / (burst.every + burst.length)
        means = (burst.length, burst.every) if starts_down else (burst.every, burst.length)
        switches, horizon = [np.zeros(1)], seconds[run].max(initial=0)
        while switches[-1][-1] <= horizon:
            spells = rng.standard_exponential((_SPELLS_PER_DRAW, 2)) * means
            switches.append(switches[-1][-1] + spells.cumsum())
        passed = np.concatenate(switches[1:]).searchsorted(seconds[run], "right")
        down[run] = (passed % 2 == 0) == starts_down
    return down
