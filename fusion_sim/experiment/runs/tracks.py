"""Keeping the tracks of one run: where they were, whose they were, and the reports they took."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.association.scanners import Scanner
from fusion_sim.association.tracker import Tracking
from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.experiment.results import Association, Run, Timeline
from fusion_sim.recogniser import Step
from fusion_sim.recogniser.following import Tracks
from fusion_sim.scenes.scene import Reports
from fusion_sim.scenes.tracks import Swaps, TrackPicture


class TrackRecorder:
    def __init__(self, tracking: Tracking | None) -> None:
        self._scanners = tracking.scanners if tracking else {}
        self._scenes: list[Tracks] = []
        self._ticks: list[Integers] = []

    def add(self, step: Step[Any]) -> None:
        if step.tracks is not None:
            self._scenes.append(step.tracks)
            self._ticks.append(step.scene.observations.times[0])

    def added_to(self, run: Run) -> Run:
        """The run with its tracks, if it had a tracker."""
        if not self._scenes:
            return run
        scenes, ticks = self._scenes, np.concatenate(self._ticks)
        picture = TrackPicture.joined([each.picture for each in scenes])
        names = np.array([*(each.target for each in run.timelines), ""], object)
        targets = names[np.concatenate([each.target for each in scenes])]
        in_set = np.concatenate([each.in_set for each in scenes])
        swaps = [each.swaps for each in scenes if each.swaps]
        of_targets = np.hstack([each.of_targets for each in scenes])
        timelines = tuple(
            _with_association(each, own, ticks, Swaps.joined(swaps) if swaps else None)
            for each, own in zip(run.timelines, of_targets, strict=True)
        )
        scans = [
            _scans(s, own, self._scanners[s]) for each in scenes for s, own in each.reports.items()
        ]
        return replace(
            run,
            timelines=timelines,
            tracks=tracks_table(picture, targets, in_set, run.classes),
            scans=pd.concat(scans, ignore_index=True) if scans else pd.DataFrame(),
        )


def tracks_table(
    picture: TrackPicture, targets: Any, in_set: Flags, classes: Sequence[str]
) -> pd.DataFrame:
    """`Run.tracks`, from the target and the set of each row of the picture."""
    table = pd.DataFrame(
        {
            "time": picture.tick / TICKS_PER_SECOND,
            "track": picture.track,
            "target": targets,
            **dict(zip("xy", picture.position.T, strict=True)),
            **dict(zip(("vx", "vy"), picture.velocity.T, strict=True)),
            "hypotheses": [" | ".join(np.compress(row, classes)) for row in in_set],
        }
    )
    return table.sort_values(["track", "time"], ignore_index=True)


def _with_association(
    timeline: Timeline, track: Integers, ticks: Integers, swaps: Swaps | None
) -> Timeline:
    chance, other = np.zeros(len(ticks)), np.zeros(len(ticks), np.int64)
    if swaps is not None:
        swaps = swaps[swaps.track == track[ticks.searchsorted(swaps.tick)]]
        swaps = swaps[np.argsort(swaps.brought.sum(axis=1))]  # so that the likeliest is set last
        step = ticks.searchsorted(swaps.tick)
        odds = np.bincount(step, swaps.brought.sum(axis=1), len(ticks))
        chance, other[step] = odds / (1 + odds), swaps.other
    there = ticks.searchsorted(np.rint(timeline.times * TICKS_PER_SECOND))
    return replace(timeline, association=Association(track[there], chance[there], other[there]))


def _scans(sensor: str, reports: Reports, scanner: Scanner) -> pd.DataFrame:
    measurement = np.asarray(reports.measurement)
    places, bearing = measurement[:, :2], measurement[:, 3]
    if scanner.locates:
        places, bearing = scanner.places(measurement).mean, bearing * np.nan
    when = {"time": reports.measured / TICKS_PER_SECOND, "sensor": sensor, "track": reports.track}
    return pd.DataFrame(when | {"x": places[:, 0], "y": places[:, 1], "bearing": bearing})
