"""A sensor with a capacity: which targets it is turned to, look after look."""

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.scenes.scene import Aim, Urgency

Mount = tuple[int, int, int]  # capacity, and the ticks and the looks that a turn takes


class Aiming:
    """Takes the most urgent of the targets in sight. Once turning to one, it stays for a look."""

    def __init__(self, sensor: str, mount: Mount, shape: tuple[int, ...]) -> None:
        """`shape` is (runs, targets)."""
        self.name, (self.capacity, self.slew, self.turn) = sensor, mount
        self.looked = np.zeros(shape, np.int64)  # when it last did
        self.ready = np.full(shape, NEVER)  # when its turn to a chosen target ends
        self.aim = np.full(shape, Aim.AWAY)  # over the latest span that had a look

    def choose(self, in_sight: Flags, times: Integers, lots: Floats, urgency: Urgency) -> Flags:
        """The looks that are taken, (runs, targets, looks), at `times`, (runs, looks)."""
        aims = np.full(in_sight.shape, Aim.AWAY)
        for look, now in enumerate(np.where(times < NEVER, times, 0).T[..., None]):
            if not in_sight[..., look].any():  # so there is nothing to choose
                self.ready = np.full_like(self.ready, NEVER)
                continue
            held, lot = self.ready < NEVER, lots[..., look]
            turn = np.where(held, 0.0, self.turn)
            need = urgency(self.name, (now - self.looked).ravel(), turn.ravel(), lot.ravel())
            owed = held & (self.looked < self.ready)
            need = need.reshape(lot.shape)
            can_look = in_sight[..., look] & (need > -np.inf)
            order = np.lexsort((lot, need, owed, can_look))
            chosen = np.zeros_like(held)
            np.put_along_axis(chosen, order[:, -self.capacity :], True, axis=1)
            chosen &= can_look
            self.ready = np.where(chosen, np.where(held, self.ready, now + self.slew), NEVER)
            self.looked = np.where(self.ready <= now, now, self.looked)
            aims[..., look] = np.where(self.ready <= now, Aim.LOOKING, chosen * Aim.TURNING)
        if times.size:
            self.aim = aims.max(axis=-1)
        return np.asarray(aims == Aim.LOOKING)
