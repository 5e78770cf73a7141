"""Directing sensors live, among targets that come and go, as the loop does in a batch of runs."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.clock import NEVER
from fusion_sim.recogniser.loop import Guide, Recogniser
from fusion_sim.scenes.aiming import Aiming


@dataclass
class Turns:
    """What the sensors have done so far."""

    contending: dict[Hashable, Flags] = field(default_factory=dict)
    # By sensor and target: when it last looked, and for those that it is on, its turn's end.
    looked: dict[str, dict[Hashable, int]] = field(default_factory=dict)
    ready: dict[str, dict[Hashable, int]] = field(default_factory=dict)


class Dispatcher:
    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser, self.turns, self._lots = recogniser, Turns(), np.random.default_rng(0)

    def choose(self, sensor: str, gaps: Mapping[Hashable, Floats], tick: int) -> list[Hashable]:
        """The targets that a sensor is to be on at a tick, given the gaps of those in sight."""
        targets, looked = list(gaps), self.turns.looked.setdefault(sensor, {})
        ready = self.turns.ready.pop(sensor, {})
        if not targets:
            return []
        guide = Guide(self.recogniser, len(targets))
        aiming = Aiming(sensor, guide.tasking.mounts[sensor], (1, len(targets)))
        for index, target in enumerate(targets):
            guide.contending[index] = self.turns.contending.get(target, True)
            aiming.looked[0, index] = looked.get(target, 0)
            aiming.ready[0, index] = ready.get(target, NEVER)
        guide.learn(np.array(list(gaps.values())))
        lots = self._lots.random((1, len(targets), 1))
        aiming.choose(np.ones(lots.shape, bool), np.array([[tick]]), lots, guide.urgency)

        self.turns.contending |= zip(targets, guide.contending, strict=True)
        looked |= zip(targets, aiming.looked[0].tolist(), strict=True)
        ends = zip(targets, aiming.ready[0].tolist(), strict=True)
        self.turns.ready[sensor] = {target: end for target, end in ends if end < NEVER}
        return list(self.turns.ready[sensor])

    def drop(self, target: Hashable) -> None:
        self.turns.contending.pop(target, None)
        for held in (*self.turns.looked.values(), *self.turns.ready.values()):
            held.pop(target, None)
