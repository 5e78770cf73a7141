"""When things happen: the SimPy processes behind periodic looks and links of limited bandwidth.

They are pure functions of whole ticks, so runs that share their timing share one simulation.
"""

from collections.abc import Generator
from functools import lru_cache

import numpy as np
import simpy

from fusion_sim.world.scene import Integers

Process = Generator[simpy.Event, None, None]

NEVER = 2**61  # later than any tick, with room to add delays to it


@lru_cache(maxsize=256)
def periodic(period: int, end: int) -> Integers:
    """The ticks `period`, 2 * `period`, ... up to and including `end`.

    >>> periodic(3, 9).tolist()
    [3, 6, 9]
    """
    clock = simpy.Environment()
    ticks = []

    def repeat() -> Process:
        while True:
            yield clock.timeout(period)
            ticks.append(clock.now)

    clock.process(repeat())
    clock.run(until=end + 1)  # SimPy stops short of the events at `until`
    return _frozen(ticks)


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
    return _frozen(ticks)


def _frozen(ticks: list[int] | list[float]) -> Integers:
    """An array that callers cannot change, as the cache hands it to many."""
    array = np.array(ticks, dtype=np.int64)
    array.flags.writeable = False
    return array
