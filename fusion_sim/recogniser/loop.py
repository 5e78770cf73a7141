"""The one loop: a source gives a scene, nodes make evidence of it, and centres estimate."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.fusion import Centre, Evidence, Findings, Forgetting, Memory, Tracker
from fusion_sim.fusion.tasking import Outlook
from fusion_sim.nodes import Classified, Node
from fusion_sim.scenes.scene import Reports, Scene, Source

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Recogniser:
    """A node for each sensor, and the centre that they report to."""

    nodes: dict[str, Node]
    centre: Centre
    overlaps: dict[str, Floats] = field(default_factory=dict)  # by sensor, for tasking


@dataclass(frozen=True)
class Step(Generic[Key]):
    """What one recogniser made of one scene."""

    key: Key
    scene: Scene
    evidence: dict[str, Evidence]  # by sensor
    findings: Findings


class Guide:
    """Tells a recogniser's sensors where to look, from its latest estimates."""

    def __init__(self, recogniser: Recogniser, tracks: int) -> None:
        centre = recogniser.centre
        assert centre.tasking is not None
        self.tasking, self.overlaps = centre.tasking, recogniser.overlaps
        self.forgets = centre.forgetting != Forgetting()
        self.gap = np.zeros((tracks, len(centre.frame)))
        self.contending = np.ones(self.gap.shape, bool)

    def learn(self, gap: Floats) -> None:
        self.gap, self.contending = (
            gap,
            self.tasking.contending(gap, self.contending | self.forgets),
        )

    def urgency(self, sensor: str, waited: Integers, turn: Floats, lots: Floats) -> Floats:
        tasking, seconds = self.tasking, waited / TICKS_PER_SECOND
        if sensor not in tasking.mounts:  # nobody listens to it
            return seconds
        own = self.overlaps[sensor]
        others = np.prod(
            [np.ones_like(own), *(self.overlaps[s] for s in tasking.mounts if s != sensor)], 0
        )
        known = self.gap, tasking.margin, self.contending, own, others
        return tasking.need(Outlook(sensor, *known, seconds, turn, lots))


def play(start: Callable[[], Source], recognisers: Mapping[Key, Recogniser]) -> Iterator[Step[Key]]:
    """Give recognisers the same runs. Each one's steps come in order of time.

    They share the work of any classifier, node and memory that they have in common. One that tells
    sensors where to look has a branch of the runs to itself, with the same luck.
    """
    source = start()
    directing = [key for key, each in recognisers.items() if each.centre.tasking and source.tasked]
    guides = {key: Guide(recognisers[key], source.tracks) for key in directing}
    trunk, *others = directing or list(recognisers)[:1]
    branches = {trunk: source} | {k: source.branch(recognisers[k].centre.sensors) for k in others}
    lines = {
        key: {
            sensor: _Line(node, sensor, key if key in guides and sensor in source.tasked else trunk)
            for sensor, node in each.nodes.items()
            if sensor in each.centre.sensors or sensor not in source.tasked
        }
        for key, each in recognisers.items()
    }
    memory = cache(lambda line, retention: Memory(line.node.frame, retention, source.tracks))
    memories = {
        key: {s: memory(lines[key][s], each.centre.retention(s)) for s in each.centre.sensors}
        for key, each in recognisers.items()
    }
    feeding = {each: lines[key][s] for key, own in memories.items() for s, each in own.items()}
    heard = dict.fromkeys(line for own in lines.values() for line in own.values())
    trackers = {key: Tracker(each.centre, source.tracks) for key, each in recognisers.items()}

    for until in source.schedule(stepwise=bool(guides)):
        scenes: dict[Hashable, Scene] = {
            key: branch.advance(until, guides[key].urgency if guides else None)
            for key, branch in branches.items()
        }
        evidence = _evidence(heard, scenes)
        for each, line in feeding.items():
            each.advance(evidence[line], scenes[trunk].observations.times)
        for key, tracker in trackers.items():
            scene = scenes.get(key, scenes[trunk])
            seen = scene.observations
            findings = tracker.advance(memories[key], seen.times, seen.active, seen.awaited)
            if key in guides:
                guides[key].learn(findings.estimates.gap[:, -1])
            yield Step(key, scene, {s: evidence[line] for s, line in lines[key].items()}, findings)


class _Line(NamedTuple):
    """A node that hears a sensor in one branch."""

    node: Node
    sensor: str
    branch: Hashable


def _evidence(lines: Iterable[_Line], scenes: Mapping[Hashable, Scene]) -> dict[_Line, Evidence]:
    """A node reads all of its branches at once, as a step brings few reports in each."""
    by_node: dict[Node, list[_Line]] = defaultdict(list)
    for line in lines:
        by_node[line.node].append(line)
    classified: dict[Hashable, Classified] = defaultdict(Classified)
    evidence = {}
    for node, own in by_node.items():
        parts = [scenes[line.branch].observations.reports[line.sensor] for line in own]
        whole = node.evidence(Reports.joined(parts), classified[tuple(e.branch for e in own)])
        ends = np.cumsum([len(part.track) for part in parts])
        for line, part, end in zip(own, parts, ends, strict=True):
            evidence[line] = whole[end - len(part.track) : end]
    return evidence
