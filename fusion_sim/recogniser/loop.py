"""The one loop: a source gives a scene, nodes make evidence of it, and centres estimate."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.fusion import Centre, Evidence, Findings, Fuser, Memory
from fusion_sim.fusion.memory import Retention
from fusion_sim.fusion.tasking import Outlook
from fusion_sim.nodes import Classified, MuteNode, Node
from fusion_sim.recogniser.following import Follower, Tracks
from fusion_sim.recogniser.joining import Join, Joiner
from fusion_sim.scenes.scene import Reports, Scene, Source, run_places

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class JointNode:
    """A node on the features of several sensors."""

    join: Join
    node: Node


@dataclass(frozen=True)
class Recogniser:
    """A node for each sensor, any joint node, and the centre that they report to."""

    nodes: dict[str, Node]
    centre: Centre
    overlaps: dict[str, Floats] = field(default_factory=dict)  # by sensor, for tasking
    joint: JointNode | None = None

    @property
    def sources(self) -> dict[str, Node]:
        """The nodes that have something to say, by the name of their reports."""
        own = {s: node for s, node in self.nodes.items() if not isinstance(node, MuteNode)}
        return own | ({self.joint.join.name: self.joint.node} if self.joint else {})

    @property
    def sensors(self) -> tuple[str, ...]:
        """Those that count, through their own node or the joint one."""
        members = self.joint.join.members if self.joint else ()
        return tuple(s for s in self.nodes if s in self.centre.sensors or s in members)


@dataclass(frozen=True)
class Step(Generic[Key]):
    """What one recogniser made of one scene."""

    key: Key
    scene: Scene
    evidence: dict[str, Evidence]  # by source
    memories: dict[str, Memory]  # of the sources that count; they go on with the next scene
    findings: Findings
    # With a tracker, the evidence and findings are those of each target's track, without memories.
    tracks: Tracks | None = None


class Guide:
    """Tells a recogniser's sensors where to look, from its latest estimates."""

    def __init__(self, recogniser: Recogniser, tracks: int) -> None:
        centre = recogniser.centre
        assert centre.tasking is not None
        self.tasking, self.overlaps = centre.tasking, recogniser.overlaps
        self.reopens = centre.reopens
        self.gap = np.zeros((tracks, len(centre.frame)))
        self.contending = np.ones(self.gap.shape, bool)
        self.found = np.full(tracks, centre.tracking is None)  # so that it can be pointed at

    def learn(self, gap: Floats, found: Flags | bool = True) -> None:
        self.found[:] = found
        self.gap, self.contending = (
            gap,
            self.tasking.contending(gap, self.contending | self.reopens),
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
        need = tasking.need(Outlook(sensor, *known, seconds, turn, lots))
        return np.where(self.found, np.maximum(need, np.finfo(float).min), -np.inf)


def play(start: Callable[[], Source], recognisers: Mapping[Key, Recogniser]) -> Iterator[Step[Key]]:
    """Give recognisers the same runs. Each one's steps come in order of time.

    They share the work of any classifier, node and memory that they have in common. One that tells
    sensors where to look has a branch of the runs to itself, with the same luck.
    """
    source = start()
    directing = [key for key, each in recognisers.items() if each.centre.tasking and source.tasked]
    guides = {key: Guide(recognisers[key], source.tracks) for key in directing}
    trunk, *others = directing or list(recognisers)[:1]
    branches = {trunk: source} | {k: source.branch(recognisers[k].sensors) for k in others}
    counting = {key: set(each.centre.sources) for key, each in recognisers.items()}
    lines = {
        key: {
            name: _Line(node, name, key if key in guides and name in source.tasked else trunk)
            for name, node in each.sources.items()
            if name in counting[key] or (name in each.nodes and name not in source.tasked)
        }
        for key, each in recognisers.items()
    }
    heard = dict.fromkeys(line for own in lines.values() for line in own.values())
    joints = [each.joint for each in recognisers.values() if each.joint]
    joiners = {each.join.name: Joiner(each.join) for each in joints}
    memories: dict[_MemoryKey, Memory] = {}
    of_centres: dict[Key, dict[str, Memory]] = {key: {} for key in recognisers}
    followers: dict[Key, Follower] = {}
    centres = {key: each.centre for key, each in recognisers.items() if not each.centre.tracking}
    tracked = len(centres) < len(recognisers)
    for key, centre in centres.items():
        for name in centre.sources:
            fed = _MemoryKey(lines[key][name], centre.retention(name), name == centre.failed)
            if fed not in memories:
                memories[fed] = Memory(centre.frame, fed.retention, source.tracks)
            of_centres[key][name] = memories[fed]
    fusers = {key: Fuser(centre, source.tracks) for key, centre in centres.items()}

    for until in source.schedule(stepwise=bool(guides)):
        scenes: dict[Hashable, Scene] = {
            key: branch.advance(until, guides[key].urgency if guides else None)
            for key, branch in branches.items()
        }
        reports = {key: scene.observations.reports for key, scene in scenes.items()}
        seen = scenes[trunk].observations
        reports[trunk] = seen.reports | {
            name: joiner.advance(seen.reports, seen.times[:, -1], seen.awaited)
            for name, joiner in joiners.items()
        }
        evidence = _evidence(heard, reports)
        for fed, memory in memories.items():
            line, news = fed.line, evidence[fed.line]
            if fed.failed:
                news = line.node.in_outage(reports[line.branch][line.source], news)
            memory.advance(news, seen.times)
        cluttered = [line for line in heard if line.source in seen.clutter and tracked]
        clutter = _evidence(cluttered, dict.fromkeys(branches, seen.clutter))
        for key in recognisers:
            scene, tracks = scenes.get(key, scenes[trunk]), None
            seen = scene.observations
            own = {name: evidence[line] for name, line in lines[key].items()}
            if key not in centres:
                if key not in followers:
                    followers[key] = Follower(recognisers[key].centre, run_places(scene.truth))
                false = {
                    name: clutter[line] for name, line in lines[key].items() if line in clutter
                }
                # A branch lacks the sensors that do not count, but they may serve the tracker.
                sent = reports[trunk] | reports.get(key, {})
                own, findings, tracks = followers[key].advance(scene, sent, own, false)
            else:
                findings = fusers[key].advance(
                    of_centres[key], seen.times, seen.active, seen.awaited
                )
            if key in guides:
                guides[key].learn(findings.estimates.gap[:, -1], tracks is None or tracks.found)
            yield Step(key, scene, own, of_centres[key], findings, tracks)


class _Line(NamedTuple):
    """A node that hears a source in one branch."""

    node: Node
    source: str
    branch: Hashable


class _MemoryKey(NamedTuple):
    """Centres whose keys for a source are equal share one memory of it."""

    line: _Line
    retention: Retention
    failed: bool


def _evidence(
    lines: Iterable[_Line], reports: Mapping[Hashable, Mapping[str, Reports]]
) -> dict[_Line, Evidence]:
    """A node reads all of its branches at once, as a step brings few reports in each."""
    by_node: dict[Node, list[_Line]] = defaultdict(list)
    for line in lines:
        by_node[line.node].append(line)
    classified: dict[Hashable, Classified] = defaultdict(Classified)
    evidence = {}
    for node, own in by_node.items():
        parts = [reports[line.branch][line.source] for line in own]
        whole = node.evidence(Reports.joined(parts), classified[tuple(e.branch for e in own)])
        ends = np.cumsum([len(part.track) for part in parts])
        for line, part, end in zip(own, parts, ends, strict=True):
            evidence[line] = whole[end - len(part.track) : end]
    return evidence
