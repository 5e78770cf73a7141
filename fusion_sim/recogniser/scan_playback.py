"""Recordings of scans. The tracker goes through an episode first, and each track is then played."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.fusion import Centre, Evidence, Fuser, Memory
from fusion_sim.recogniser.associating import Associator
from fusion_sim.recogniser.loop import Recogniser, Step
from fusion_sim.recogniser.playback import Playback
from fusion_sim.recordings import Feed, Layout
from fusion_sim.scenes.scene import Reports
from fusion_sim.scenes.tracks import Swaps, TrackPicture

AboutTracks = TypeVar("AboutTracks", Evidence, Swaps)


class TrackPlayback(Playback):
    """One track, from when it is confirmed until it ends. Its looks are evidence already."""

    def __init__(
        self,
        name: str,
        picture: TrackPicture,
        evidence: Mapping[str, Evidence],
        swaps: Swaps | None,
    ) -> None:
        looks = {sensor: (each.arrived, each.weights) for sensor, each in evidence.items()}
        super().__init__(name, looks, picture.tick)
        self.picture, self.evidence, self.swaps = picture, evidence, swaps

    def steps(self, centre: Centre) -> Iterator[Step[str]]:
        memories = {s: Memory(centre.frame, centre.retention(s), 1) for s in centre.sources}
        source, fuser, since = self.branch(self.looks), Fuser(centre, 1), -NEVER
        for until in source.schedule(stepwise=False):
            scene, span = source.advance(until), [since, until]
            seen, since = scene.observations, until
            news = {s: e[_within(e.arrived, span)] for s, e in self.evidence.items()}
            for sensor, memory in memories.items():
                memory.advance(news[sensor], seen.times)
            swaps = self.swaps and self.swaps[_within(self.swaps.tick, span)]
            findings = fuser.advance(memories, seen.times, seen.active, swaps=swaps)
            yield Step(self.name, scene, news, memories, findings)


def scan_layout(plain: Layout, centre: Centre, *, is_long: bool) -> Layout:
    """The sensors that the tracker hears, with what they measure before their features.

    In a table that `is_long`, the column `sensor` says whose each row is.
    """
    assert centre.tracking is not None
    scanners, feeds = centre.tracking.scanners, list[Feed]()
    for feed in (each for each in plain.sensors if each.name in scanners):
        changes = {"where": {"sensor": feed.name}, "marks": ("sensor",)} if is_long else {}
        columns = (*scanners[feed.name].columns, *feed.columns)
        feeds.append(feed.model_copy(update={"columns": columns, **changes}))
    return plain.model_copy(update={"sensors": tuple(feeds)})


def tracks_in(episode: Playback, recogniser: Recogniser, prefix: str) -> Iterator[TrackPlayback]:
    """The confirmed tracks in an episode that was read by a `scan_layout`."""
    centre, heard = recogniser.centre, dict[str, tuple[Evidence, Floats]]()
    assert centre.tracking is not None
    for sensor, (ticks, values) in episode.looks.items():
        scanner = centre.tracking.scanners[sensor]
        measured, features = np.hsplit(values, [len(scanner.columns)])
        scans = scanner.scan_times(ticks)
        evidence = recogniser.nodes[sensor].evidence(Reports(0 * scans, scans, scans, features), {})
        heard[sensor] = evidence, scanner.measurements(measured)
    found = Associator(centre, 1).advance(heard, episode.due)
    picture, swaps = TrackPicture.joined(found.pictures), found.swaps
    silent = {s: _no_evidence(recogniser, s) for s in centre.sources if s not in heard}
    for number in np.unique(picture.track).tolist():
        own = {s: _alone(each, number) for s, each in found.evidence.items()}
        name, own_swaps = f"{prefix}track {number}", swaps and _alone(swaps, number)
        yield TrackPlayback(name, picture[picture.track == number], own | silent, own_swaps)


def _no_evidence(recogniser: Recogniser, sensor: str) -> Evidence:
    node, none = recogniser.nodes[sensor], np.zeros(0, np.int64)
    values = np.zeros((0, len(node.sets))), np.zeros((0, len(node.frame))), np.zeros(0)
    return Evidence(node.sets, none, none, none, *values)


def _alone(rows: AboutTracks, number: int) -> AboutTracks:
    """Those about one track, as a batch of one."""
    own = rows[rows.track == number]
    return replace(own, track=0 * own.track)


def _within(ticks: Integers, span: list[int]) -> Flags:
    return (span[0] < ticks) & (ticks <= span[1])
