"""A link of limited bandwidth, as a SimPy resource with a waiting line."""

from collections.abc import Generator
from functools import lru_cache

import numpy as np
import simpy

from fusion_sim.core.arrays import Integers
from fusion_sim.core.clock import NEVER

Process = Generator[simpy.Event, None, None]


@lru_cache(maxsize=64)
def departures(offered: tuple[int, ...], service: int, places: int) -> Integers:
    """When each report has been transmitted, or NEVER if it found the queue full.

    Reports are `offered` at sorted ticks, take `service` ticks each, and have `places` to wait in.
    A report that leaves frees its place for one that comes at the same tick.

    >>> [int(tick) if tick < NEVER else None for tick in departures((0, 0, 0, 5), 5, 1)]
    [5, 10, None, 15]
    """
    clock = simpy.Environment()
    channel = simpy.Resource(clock)
    ticks = [NEVER] * len(offered)

    def transmit(report: int, turn: simpy.resources.resource.Request) -> Process:
        yield turn
        yield clock.timeout(service)
        channel.release(turn)
        ticks[report] = int(clock.now)

    for report, tick in enumerate(offered):
        # Finishing every event up to this tick first is what puts departures before arrivals.
        clock.timeout(tick - clock.now)
        while clock.peek() <= tick:
            clock.step()
        if channel.count + len(channel.queue) <= places:
            clock.process(transmit(report, channel.request()))
    clock.run()
    left = np.array(ticks, dtype=np.int64)
    left.flags.writeable = False  # runs that share their timing share it, through the cache
    return left
