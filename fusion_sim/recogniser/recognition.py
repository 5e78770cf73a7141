"""A trained recogniser on whole recordings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed, quoted
from fusion_sim.nodes import Node
from fusion_sim.recogniser.hindsight import Hindsight
from fusion_sim.recogniser.loop import Recogniser, Step, play
from fusion_sim.recogniser.playback import Playback, playbacks
from fusion_sim.recogniser.provenance import Provenance
from fusion_sim.recogniser.scan_playback import TrackPlayback, scan_layout, tracks_in
from fusion_sim.recordings import Feed, Layout, Table
from fusion_sim.recordings.account import on_filling
from fusion_sim.recordings.unlabelled import Recording, begins_with_column, read_unlabelled

Recordings: TypeAlias = Recording | Sequence[Recording] | Mapping[str, Recording]


@dataclass(frozen=True)
class Recognition:
    """Recordings that have been read, and what the reader should know about them."""

    recogniser: Recogniser
    episodes: list[Playback]
    labels: tuple[str, ...]  # what the episodes' truth indexes: the classes, then unknown ones
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, recogniser: Recogniser, provenance: Provenance, recordings: Recordings
    ) -> "Recognition":
        if recogniser.centre.tracking is not None:
            return cls._of_scans(recogniser, provenance, recordings)
        scenario, period = provenance.scenario, provenance.scenario.fusion.period
        layout = provenance.layout or _simulated_layout(recogniser.nodes)
        table = read_unlabelled(layout, recordings, period or 1, rows_apart=scenario.is_one_look)
        paces = {sensor.name: sensor.period for sensor in scenario.sensors if scenario.is_replay}
        classes = (*recogniser.centre.frame.classes, *scenario.unknown_classes)
        episodes = list(playbacks(table, recogniser.sensors, period, paces, classes))
        if not (heard := [each for each in episodes if len(each.due)]):
            sensors = listed(recogniser.sensors)
            raise InputError(f"the recordings have no look of the sensors in use: {sensors}")
        return cls(recogniser, heard, classes, tuple(_notes(table, episodes, classes)))

    @classmethod
    def _of_scans(
        cls, recogniser: Recogniser, provenance: Provenance, recordings: Recordings
    ) -> "Recognition":
        """Each track is an episode. Estimates are as far apart as they were in calibration."""
        centre, period = recogniser.centre, provenance.scenario.fusion.period or 1
        assert centre.tracking is not None
        scanners = list(centre.tracking.scanners)
        recordings = list(recordings) if isinstance(recordings, Iterator) else recordings
        plain = _simulated_layout({sensor: recogniser.nodes[sensor] for sensor in scanners})
        layout = scan_layout(plain, centre, is_long=begins_with_column(plain, recordings, "sensor"))
        table = read_unlabelled(layout, recordings)
        scenes = [each for each in playbacks(table, scanners, period, {}) if len(each.due)]
        tracks: list[Playback] = []
        for scene in scenes:
            tracks += tracks_in(scene, recogniser, f"{scene.name}: " if len(scenes) > 1 else "")
        notes = list(_notes(table, scenes, centre.frame.classes, in_scans=True))
        if not tracks:
            problem = "no track is confirmed in the recordings; check their units and times"
            raise InputError(". ".join([problem, " ".join(notes)]) if notes else problem)
        if others := [sensor for sensor in centre.sensors if sensor not in scanners]:
            notes.append(f"A file cannot say which track {listed(others)} saw, so none is read.")
        return cls(recogniser, tracks, tuple(centre.frame.classes), tuple(notes))

    def steps(self, episode: Playback) -> Iterator[Step[str]]:
        if isinstance(episode, TrackPlayback):
            return episode.steps(self.recogniser.centre)
        return play(lambda: episode.branch(episode.looks), {episode.name: self.recogniser})

    def timeline(self) -> pd.DataFrame:
        """A row for each target, time and class."""
        episodes = sorted(self.episodes, key=lambda each: each.name)
        return pd.concat(map(self._timeline, episodes), ignore_index=True)

    def _timeline(self, episode: Playback) -> pd.DataFrame:
        parts, hindsight = [], Hindsight(self.recogniser, episode)
        for step in self.steps(episode):
            parts.append(self._rows(step))
            hindsight.add(step)
        rows = pd.concat(parts).assign(hindsight=hindsight.probabilities().ravel())
        if isinstance(episode, TrackPlayback):
            rows[["x", "y"]] = episode.picture.position.repeat(
                len(rows) // len(episode.due), axis=0
            )
        return rows

    def _rows(self, step: Step[str]) -> pd.DataFrame:
        findings, estimates = step.findings, step.findings.estimates
        times, classes = step.scene.observations.times, self.recogniser.centre.frame.classes
        labels = np.array([*self.labels, ""], object)
        return pd.DataFrame(
            {
                "time": times.repeat(len(classes)) / TICKS_PER_SECOND,
                "target": step.key,
                "class": np.tile(classes, times.size),
                "belief": estimates.mass.belief().ravel(),
                "plausibility": estimates.mass.plausibility().ravel(),
                "probability": estimates.probability.ravel(),
                "in_set": findings.in_set.ravel(),
                "conflict": estimates.conflict.repeat(len(classes)),
                "truth": labels[step.scene.truth.labels].repeat(len(classes)),
                "unknown": findings.unknown.repeat(len(classes)),
            }
        )


def _simulated_layout(nodes: Mapping[str, Node]) -> Layout:
    """With no recordings to go by, the columns are `time`, `episode` and the features' names."""
    feeds = []
    for sensor, node in nodes.items():
        if not (names := getattr(node, "names", ())):
            raise InputError(
                f"the features of {quoted(sensor)} have no names to match columns by; give them "
                "`names` in the scenario, and train again"
            )
        feeds.append(Feed(name=sensor, columns=names, marks=(sensor.casefold(),)))
    return Layout(sensors=tuple(feeds), time="time", episode="episode")


def _notes(
    table: Table, episodes: Sequence[Playback], classes: Sequence[str], *, in_scans: bool = False
) -> Iterator[str]:
    yield from table.notes
    yield from on_filling(table)
    if others := [name for name in table.label_names if name not in classes]:
        yield f"Rows with the label {listed(others, 4)} count as unlabelled: it is no class."
    for sensor, reasons in table.unused.items():
        if silent := [each.name for each in episodes if not len(each.looks[sensor][0])]:
            yield f"Sensor {sensor!r} has no look in {listed(silent, 4)}."
        tied = [each.name for each in episodes if not np.diff(each.looks[sensor][0]).all()]
        if tied and not in_scans:
            yield (
                f"Sensor {sensor!r} has several looks at one time in {listed(tied, 4)}. All count; "
                "if they are of different targets, tell them apart in the episode column."
            )
        if repeats := reasons.get("repeating another"):
            yield f"Sensor {sensor!r} leaves out {repeats:,} row(s) that repeat another."
        if partial := reasons.get("with an empty cell"):
            yield f"Sensor {sensor!r} leaves out {partial:,} row(s) that lack some of its cells."
