"""The one loop: a source gives a scene, nodes make evidence of it, and centres estimate."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from fusion_sim.arrays import Floats, Integers
from fusion_sim.clock import TICKS_PER_SECOND
from fusion_sim.errors import InputError
from fusion_sim.fusion import Centre, Evidence, Findings, Memory, Tracker
from fusion_sim.fusion.tasking import Outlook
from fusion_sim.nodes import Classified, Node
from fusion_sim.scene import Scene, Source

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Recogniser:
    """A node for each sensor, and the centre that they report to."""

    nodes: dict[str, Node]
    centre: Centre
    overlaps: dict[str, Floats] = field(default_factory=dict)  # by sensor, for tasking

    def urgency(self, gap: Floats, sensor: str, waited: Integers, lots: Floats) -> Floats:
        assert self.centre.tasking is not None
        outlook = Outlook(gap, self.overlaps[sensor], waited / TICKS_PER_SECOND, lots)
        need = np.asarray(self.centre.tasking(outlook), float)
        if need.shape != lots.shape or np.isnan(need).any():
            raise InputError(f"a tasking policy must give a number for each of {len(lots)} tracks")
        return need


@dataclass(frozen=True)
class Step(Generic[Key]):
    """What one recogniser made of one scene."""

    key: Key
    scene: Scene
    evidence: dict[str, Evidence]  # by sensor
    findings: Findings


def play(start: Callable[[], Source], recognisers: Mapping[Key, Recogniser]) -> Iterator[Step[Key]]:
    """Give recognisers the same runs. Each one's steps come in order of time.

    Where sensors must be told where to look, each recogniser with a policy has the runs to itself,
    with the same luck. Those without one watch with the first that has.
    """
    source = start()
    guides = [key for key, each in recognisers.items() if each.centre.tasking is not None]
    if not (source.takes_requests and guides):
        yield from _steps(source, recognisers, None)
        return
    watchers = {key: each for key, each in recognisers.items() if key not in guides}
    yield from _steps(source, {guides[0]: recognisers[guides[0]]} | watchers, guides[0])
    for guide in guides[1:]:
        yield from _steps(start(), {guide: recognisers[guide]}, guide)


def _steps(
    source: Source, recognisers: Mapping[Key, Recogniser], guide: Key | None
) -> Iterator[Step[Key]]:
    """Recognisers share the work of any classifier, node and memory that they have in common."""
    nodes = {node: sensor for each in recognisers.values() for sensor, node in each.nodes.items()}
    needs = {
        key: {s: (each.nodes[s], each.centre.retention(s)) for s in each.centre.sensors}
        for key, each in recognisers.items()
    }
    memories = {
        (node, retention): Memory(node.frame, retention, source.tracks)
        for node, retention in dict.fromkeys(n for own in needs.values() for n in own.values())
    }
    trackers = {key: Tracker(each.centre, source.tracks) for key, each in recognisers.items()}
    gap = np.zeros((source.tracks, len(next(iter(nodes)).frame)))

    for until in source.schedule(stepwise=guide is not None):
        urgency = None if guide is None else partial(recognisers[guide].urgency, gap)
        scene = source.advance(until, urgency)
        seen, classified = scene.observations, Classified()
        evidence = {node: node.evidence(seen.reports[s], classified) for node, s in nodes.items()}
        for (node, _), memory in memories.items():
            memory.advance(evidence[node], seen.times)
        for key, tracker in trackers.items():
            own = {sensor: memories[need] for sensor, need in needs[key].items()}
            findings = tracker.advance(own, seen.times, seen.active, seen.awaited)
            if key == guide:
                gap = findings.estimates.gap[:, -1]
            heard = {sensor: evidence[node] for sensor, node in recognisers[key].nodes.items()}
            yield Step(key, scene, heard, findings)
