"""Directing sensors live, among targets that come and go, as the loop does in a batch of runs."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.clock import NEVER
from fusion_sim.recogniser.loop import Guide, Recogniser
from fusion_sim.scenes.aiming import Aiming


class Dispatcher:
    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser, self._lots = recogniser, np.random.default_rng(0)
        self._contending: dict[Hashable, Flags] = {}
        # By sensor and target: when it last looked, and for those that it is on, its turn's end.
        self._looked: dict[str, dict[Hashable, int]] = defaultdict(dict)
        self._ready: dict[str, dict[Hashable, int]] = defaultdict(dict)

    def choose(self, sensor: str, gaps: Mapping[Hashable, Floats], tick: int) -> list[Hashable]:
        """The targets that a sensor is to be on at a tick, given the gaps of those in sight."""
        targets, looked, ready = list(gaps), self._looked[sensor], self._ready.pop(sensor, {})
        if not targets:
            return []
        guide = Guide(self.recogniser, len(targets))
        aiming = Aiming(sensor, guide.tasking.mounts[sensor], (1, len(targets)))
        for index, target in enumerate(targets):
            guide.contending[index] = self._contending.get(target, True)
            aiming.looked[0, index] = looked.get(target, 0)
            aiming.ready[0, index] = ready.get(target, NEVER)
        guide.learn(np.array(list(gaps.values())))
        lots = self._lots.random((1, len(targets), 1))
        aiming.choose(np.ones(lots.shape, bool), np.array([[tick]]), lots, guide.urgency)

        self._contending |= zip(targets, guide.contending, strict=True)
        looked |= zip(targets, aiming.looked[0].tolist(), strict=True)
        ends = zip(targets, aiming.ready[0].tolist(), strict=True)
        self._ready[sensor] = {target: end for target, end in ends if end < NEVER}
        return list(self._ready[sensor])

    def drop(self, target: Hashable) -> None:
        self._contending.pop(target, None)
        for held in (*self._looked.values(), *self._ready.values()):
            held.pop(target, None)
