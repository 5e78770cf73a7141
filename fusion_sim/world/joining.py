"""Making a joint sensor's reports of its members', as those arrive."""

from collections.abc import Mapping

import numpy as np

from fusion_sim.core.arrays import Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.scenes.scene import Reports
from fusion_sim.world.channel import Delivery
from fusion_sim.world.joints import Joint
from fusion_sim.world.looks import Looks


class Joiner:
    """Reports a look once every member that has a part in it has. A member's first counts."""

    def __init__(self, joint: Joint, fold: int, *, held_out: bool) -> None:
        self.joint, self.fold, self.held_out = joint, fold, held_out
        self._held: dict[str, list[Looks]] = {name: [] for name in joint.members}
        self._now = -1

    def advance(self, deliveries: Mapping[str, Delivery]) -> tuple[Reports, Integers]:
        """The joint reports that these deliveries complete, and their labels."""
        joint, own = self.joint, [deliveries[name] for name in self._held]
        heard = {s: Looks.joined([*held, deliveries[s].looks]) for s, held in self._held.items()}
        keys, firsts = self._paired(heard)
        measured, arrived, labels = np.zeros((3, len(keys)), np.int64)
        for name, (at, each) in firsts.items():
            own_arrival = np.where(joint.expects(name, keys), NEVER, 0)
            own_arrival[at], labels[at] = each.arrived, each.label
            arrived = np.maximum(arrived, own_arrival)
            measured[at] = np.maximum(measured[at], each.measured)
        due = (self._now < arrived) & (arrived < NEVER)
        place = np.cumsum(due) - 1
        given = {s: (place[at[due[at]]], e.features[due[at]]) for s, (at, e) in firsts.items()}
        features = joint.features(keys[due], given, self.fold, held_out=self.held_out)

        self._now = own[0].until
        awaited = min(self._now, *(each.awaited for each in own))
        oldest = (awaited - joint.spread) // joint.slot * joint.slot
        self._held = {name: [each[each.measured >= oldest]] for name, each in heard.items()}
        order = np.lexsort((measured[due], keys[due, 0]))
        reports = Reports(keys[due, 0], measured[due], arrived[due], features)
        return reports[order], labels[due][order]

    def _paired(
        self, heard: Mapping[str, Looks]
    ) -> tuple[Integers, dict[str, tuple[Integers, Looks]]]:
        """The looks' keys; and by member, the looks that it is in and its first report of each."""
        useful = {}
        for name, each in heard.items():
            order = np.lexsort((each.measured, each.arrived))
            useful[name] = each[order[self.joint.expects(name, self.joint.keys(each))[order]]]
        own_keys = [self.joint.keys(each) for each in useful.values()]
        keys, look = np.unique(np.concatenate(own_keys), axis=0, return_inverse=True)
        by_member = np.split(look.ravel(), np.cumsum([len(each) for each in own_keys[:-1]]))
        firsts = {}
        for (name, each), looks in zip(useful.items(), by_member, strict=True):
            at, first = np.unique(looks, return_index=True)
            firsts[name] = at, each[first]
        return keys, firsts
