"""One sensor's way to the centre: the looks that it takes, its faults, and its link."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.scenes.aiming import Aiming
from fusion_sim.scenes.scene import Reports, Urgency
from fusion_sim.world.links import Carrier
from fusion_sim.world.looks import Looks
from fusion_sim.world.oracle import Oracle
from fusion_sim.world.sensing import Sensing


@dataclass(frozen=True)
class Delivery:
    until: int
    reports: Reports
    looks: Looks  # behind those reports
    fates: Integers  # (runs, FATES)
    awaited: int


class Channel:
    """Channels on one `Sensing` have the same luck, wherever each is told to look."""

    def __init__(self, sensing: Sensing, *, in_spans: bool, oracle: bool) -> None:
        sensor, instrument = sensing.sensor, sensing.instrument
        self.sensing, self.in_spans, self.oracle = sensing, in_spans, oracle
        deadlines = sensing.script.deadlines
        streams = replace(sensing.world, opened={} if in_spans else None)
        self.aiming = Aiming(sensor.name, sensor.mount, deadlines.shape) if sensor.mount else None
        self._streams = streams.of("sensor", sensor.name)
        self._link = Carrier(sensor.link, deadlines, streams.of("link", sensor.name))
        self._oracle = Oracle(instrument, deadlines.size) if oracle else None
        self._carried: dict[int, Looks | None] = {}  # by fault
        self._latest: Delivery | None = None

    def branch(self) -> "Channel":
        """A channel that can be aimed otherwise. A sensor that sees all targets needs only one."""
        if self.aiming is None:
            return self
        return Channel(self.sensing, in_spans=self.in_spans, oracle=self.oracle)

    def advance(self, until: int, ahead: int, urgency: Urgency | None) -> Delivery:
        """What reaches the centre by a tick. Looks may be drawn up to the tick `ahead`."""
        if self._latest is None or self._latest.until != until:
            fates = self._link.send(self._taken(until, ahead, urgency))
            news, on_the_way = self._link.deliver(until)
            exact = self._oracle.log_likelihoods(news, on_the_way) if self._oracle else None
            timing = news.track, news.measured, news.arrived
            reports = Reports(*timing, news.features, exact, news.measurement)
            awaited = int(on_the_way.measured.min(initial=NEVER))
            self._latest = Delivery(until, reports, news, fates, awaited)
        return self._latest

    def _taken(self, until: int, ahead: int, urgency: Urgency | None) -> Looks:
        sensing, faults = self.sensing, self.sensing.instrument.faults
        candidates = sensing.candidates(until, ahead)
        looks, times = candidates.looks(), candidates.measured[:, 0]
        covered = candidates.covered
        if self.aiming is not None and urgency is not None:
            taken = self.aiming.choose(candidates.in_sight, times, candidates.lot, urgency)
            looks.seen, covered = looks.seen & taken, covered & taken
        if sensing.faulty and faults.actions and times.size:
            looks = deepcopy(looks)  # faults act in place
            faults.apply(looks, candidates.in_sight, self._streams, self._carried)
        return _with_silence(looks, covered) if sensing.sensor.reports_silence else looks


def _with_silence(looks: Looks, covered: Flags) -> Looks:
    """A look at a `covered` target that gave no report becomes one whose features are NaN."""
    silent = covered & ~looks.seen
    return replace(
        looks,
        seen=looks.seen | silent,
        features=np.where(silent[..., None], np.nan, looks.features),
        source=np.where(silent, -1, looks.source),
    )
