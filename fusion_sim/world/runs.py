"""A batch of runs in progress: sensors look, links deliver, and a scene is handed on."""

from collections.abc import Collection, Sequence
from copy import copy

import numpy as np

from fusion_sim.core.clock import NEVER
from fusion_sim.scenes.scene import Observations, Scene, Truth, Urgency
from fusion_sim.world.channel import Channel
from fusion_sim.world.clutter import false_reports
from fusion_sim.world.script import Script
from fusion_sim.world.streams import Streams


class Runs:
    """The `Source` of simulations and replays alike. Its scenes have `span` estimates at most."""

    def __init__(
        self,
        script: Script,
        feeds: dict[str, Channel],
        streams: Streams,
        span: int,
        clutter: dict[str, Channel],
    ) -> None:
        self.script, self.feeds, self.clutter = script, feeds, clutter
        self._located = any(feed.sensing.sensor.measures for feed in feeds.values())
        self.streams, self.span = streams, span
        self.tracks = len(streams.runs) * len(streams.targets)
        self.tasked = frozenset(name for name, feed in feeds.items() if feed.aiming)
        runs, targets = streams.runs, streams.targets
        self._who = np.repeat(runs, len(targets)), targets * len(runs), script.stays.reshape(-1, 2)
        self._of_spells = script.labels, script.changed(), script.situations, script.groups
        self._estimated = 0

    def schedule(self, stepwise: bool) -> Sequence[int]:
        steps = 1 if stepwise else self.span
        return [*self.script.due[0, steps - 1 : -1 : steps].tolist(), NEVER]

    def branch(self, sensors: Collection[str]) -> "Runs":
        other = copy(self)
        other.feeds = {name: self.feeds[name].branch() for name in sensors}
        return other

    def advance(self, until: int, urgency: Urgency | None = None) -> Scene:
        script, schedule = self.script, self.script.due[0]
        steps = slice(self._estimated, int(schedule.searchsorted(until, "right")))
        self._estimated = steps.stop
        # Drawing looks one step at a time would be slow, so they are drawn to the end of the span.
        last = -(-steps.stop // self.span) * self.span
        ahead = max(int(schedule[last - 1]), until) if 0 < last < len(schedule) else NEVER
        heard = {name: feed.advance(until, ahead, urgency) for name, feed in self.feeds.items()}

        due = script.due[:, steps]
        active = script.present_at(due).reshape(self.tracks, -1)
        due = np.maximum.accumulate(np.where(due < NEVER, due, 0), axis=1)
        labels, changed, situation, group = (
            each.reshape(active.shape) for each in script.at(due, *self._of_spells)
        )
        seen = Observations(
            np.repeat(due, self.tracks // len(due), axis=0),
            active,
            {name: each.reports for name, each in heard.items()},
            min(each.awaited for each in heard.values()),
            {name: false_reports(each, until, ahead) for name, each in self.clutter.items()},
        )
        truth = Truth(
            *self._who,
            labels,
            changed,
            situation,
            group,
            {name: each.looks.label for name, each in heard.items()},
            {name: each.fates for name, each in heard.items()},
            {name: feed.aiming.aim.ravel() for name, feed in self.feeds.items() if feed.aiming},
            script.places(due).reshape(self.tracks, -1, 2) if self._located else None,
        )
        return Scene(seen, truth)
