"""False reports, as looks at phantoms. They meet the sensor's faults and link as true ones do."""

from dataclasses import replace

import numpy as np
from scipy.special import pdtr

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.scenario import FieldOfView
from fusion_sim.scenes.scene import Reports
from fusion_sim.world.channel import Channel
from fusion_sim.world.course import Course
from fusion_sim.world.sensing import Sensing, beside

CUT_SHORT = 1e-4  # the share of looks that would have more false reports than there are phantoms


class Clutter(Sensing):
    """A Poisson number of phantoms shows at each look, each in a new place and of a new class."""

    def __init__(self, true: Sensing) -> None:
        mean, runs = true.sensor.clutter, len(true.script.ends)
        at_most = pdtr(np.arange(2 * mean + 20), mean)
        self._at_most = at_most[: at_most.searchsorted(1 - CUT_SHORT) + 1]
        names = tuple(f"(phantom {number})" for number in range(len(self._at_most)))
        ever = Course(np.zeros(runs, np.int64), np.full(runs, NEVER), None, np.zeros(runs))
        spells = np.zeros((runs, len(names), 1), np.int64)
        script = replace(true.script, courses=(ever,) * len(names), starts=spells, labels=spells)
        world = replace(true.world, targets=names, opened=None if true.world.opened is None else {})
        super().__init__(
            true.instrument, script, world, true.fold, held_out=true.held_out, faulty=true.faulty
        )

    def _labels(self, times: Integers) -> Integers:
        return (self._uniform("class", times.shape[1]) * len(self.instrument.classes)).astype(int)

    def _detected(self, labels: Integers) -> Flags:
        luck = self.streams.of("count").shared().uniform(labels.shape[-1])
        return np.asarray(luck > self._at_most[:, None])

    def _measurements(self, ticks: Integers) -> Floats:
        sensor, site = self.sensor, self._site(ticks)[:, None]
        assert sensor.measures is not None
        sector, looks = sensor.field_of_view or FieldOfView(), ticks.shape[1]
        bearing = sector.bearing + sector.width * (self._uniform("bearing", looks) - 0.5)
        distance = (sensor.longest_range or np.nan) * np.sqrt(self._uniform("range", looks))
        if sensor.measures.position is None:
            distance = distance if sensor.measures.range else distance * np.nan
            return beside(site, np.stack([distance, bearing], axis=-1))
        outward = np.stack([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))], axis=-1)
        return beside(site, site + distance[..., None] * outward)

    def _uniform(self, name: str, looks: int) -> Floats:
        """(runs, phantoms, looks) from one stream a run, which is quicker than one a phantom."""
        drawn = self.streams.of("clutter", name).shared().uniform(looks, len(self._at_most))
        return drawn[:, 0].swapaxes(1, 2)


def false_reports(channel: Channel, until: int, ahead: int) -> Reports:
    """Those that reach the centre by a tick, with each one's run in place of a track."""
    reports = channel.advance(until, ahead, None).reports
    return replace(reports, track=reports.track // len(channel.sensing.script.courses))
