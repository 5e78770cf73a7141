"""A sensor with a capacity: which targets it is turned to, look after look."""

import numpy as np

from fusion_sim.arrays import Flags, Floats, Integers
from fusion_sim.clock import NEVER, to_ticks
from fusion_sim.scenario.sensor import Sensor
from fusion_sim.scene import Aim, Urgency


class Aiming:
    """Takes the most urgent of the targets in sight. Once turning to one, it stays for a look."""

    def __init__(self, sensor: Sensor, runs: int, targets: int) -> None:
        self.name, self.capacity = sensor.name, sensor.capacity or targets
        self.slew, self.turn = to_ticks(sensor.slew), float(sensor.turn)
        self._looked = np.zeros((runs, targets), np.int64)  # when it last did
        self._ready = np.full((runs, targets), NEVER)  # when its turn to a chosen target ends
        self.aim = np.full((runs, targets), Aim.AWAY)  # over the latest span that had a look

    def choose(self, in_sight: Flags, times: Integers, lots: Floats, urgency: Urgency) -> Flags:
        """The looks that are taken, (runs, targets, looks), at `times`, (runs, looks)."""
        aims = np.full(in_sight.shape, Aim.AWAY)
        for look, now in enumerate(np.where(times < NEVER, times, 0).T[..., None]):
            held, lot = self._ready < NEVER, lots[..., look]
            turn = np.where(held, 0.0, self.turn)
            need = urgency(self.name, (now - self._looked).ravel(), turn.ravel(), lot.ravel())
            owed = held & (self._looked < self._ready)
            order = np.lexsort((lot, need.reshape(lot.shape), owed, in_sight[..., look]))
            chosen = np.zeros_like(held)
            np.put_along_axis(chosen, order[:, -self.capacity :], True, axis=1)
            chosen &= in_sight[..., look]
            self._ready = np.where(chosen, np.where(held, self._ready, now + self.slew), NEVER)
            self._looked = np.where(self._ready <= now, now, self._looked)
            aims[..., look] = np.where(self._ready <= now, Aim.LOOKING, chosen * Aim.TURNING)
        if times.size:
            self.aim = aims.max(axis=-1)
        return np.asarray(aims == Aim.LOOKING)
