"""A batch of runs in progress: sensors look, links deliver, and a scene is handed on."""

from collections.abc import Sequence

import numpy as np

from fusion_sim.clock import NEVER
from fusion_sim.scene import Observations, Reports, Scene, Truth, Urgency
from fusion_sim.world.features import Confusion, Parametric
from fusion_sim.world.links import Carrier
from fusion_sim.world.oracle import Oracle
from fusion_sim.world.script import Script
from fusion_sim.world.sensing import Sensing
from fusion_sim.world.streams import Streams


class Runs:
    """The `Source` of simulations and replays alike. Its scenes have `span` estimates at most."""

    def __init__(
        self, script: Script, sensors: dict[str, Sensing], streams: Streams, span: int, oracle: bool
    ) -> None:
        self.script, self.sensors, self.streams, self.span = script, sensors, streams, span
        self.tracks = len(streams.runs) * len(streams.targets)
        self.takes_requests = any(each.sensor.capacity for each in sensors.values())
        deadlines = script.deadlines()
        self._links = {
            name: Carrier(each.sensor.link, deadlines, streams.of("link", name))
            for name, each in sensors.items()
        }
        self._oracles = {
            name: Oracle(each.sensor, model, len(each.instrument.classes), self.tracks)
            for name, each in sensors.items()
            if oracle and isinstance(model := each.instrument.model, Parametric | Confusion)
        }
        self._of_spells = script.labels, script.changed(), script.situations, script.groups
        self._estimated = 0

    def schedule(self, stepwise: bool) -> Sequence[int]:
        steps = 1 if stepwise else self.span
        return [*self.script.due[0, steps - 1 : -1 : steps].tolist(), NEVER]

    def advance(self, until: int, urgency: Urgency | None = None) -> Scene:
        reports, report_labels, fates, awaited = {}, {}, {}, NEVER
        for name, sensing in self.sensors.items():
            fates[name] = self._links[name].send(sensing.look(until, urgency))
            news, on_the_way = self._links[name].deliver(until)
            oracle = self._oracles.get(name)
            exact = None if oracle is None else oracle.log_likelihoods(news, on_the_way)
            reports[name] = Reports(news.track, news.measured, news.arrived, news.features, exact)
            report_labels[name] = news.label
            awaited = int(on_the_way.measured.min(initial=awaited))

        script, runs, targets = self.script, self.streams.runs, self.streams.targets
        steps = slice(self._estimated, int(script.due[0].searchsorted(until, "right")))
        self._estimated = steps.stop
        due = script.due[:, steps]
        active = script.present_at(due).reshape(self.tracks, -1)
        due = np.maximum.accumulate(np.where(due < NEVER, due, 0), axis=1)
        labels, changed, situation, group = (
            each.reshape(active.shape) for each in script.at(due, *self._of_spells)
        )
        who = np.repeat(runs, len(targets)), targets * len(runs), script.stays().reshape(-1, 2)
        return Scene(
            Observations(np.repeat(due, len(targets), axis=0), active, reports, awaited),
            Truth(*who, labels, changed, situation, group, report_labels, fates),
        )
