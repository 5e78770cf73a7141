"""Judging a tracker: whether each target keeps one track, and what comes of false ones.

A track is *false* if it is confirmed, and never is any target's.
"""

import numpy as np

from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.recogniser.following import Tracks
from fusion_sim.scenario import Scenario
from fusion_sim.scenes.scene import Scene, run_places
from fusion_sim.scenes.tally import Rows

TRACK_METRICS = ("tracked", "swapped", "false_tracks", "false_tracks_declared")


class TrackJudge:
    """Follows one recogniser's tracks through a batch of runs."""

    def __init__(self, scenario: Scenario, targets: int) -> None:
        # (declarations, classes): a requirement's classes, or without any, each class alone.
        declared = [scenario.classes_of(each.declare) for each in scenario.requirements]
        declared = declared or [(name,) for name in scenario.classes]
        self._outside = ~np.array([np.isin(scenario.classes, each) for each in declared])
        self._run, self._present, self._tracked, self._highest = np.zeros((4, targets), np.int64)
        self._lowest = np.full(targets, np.iinfo(np.int64).max)  # of its tracks' numbers
        self._run_of: dict[int, int] = {}  # by track
        self._true: set[int] = set()
        self._declared: set[int] = set()

    def add(self, scene: Scene, tracks: Tracks | None) -> None:
        """Without `tracks` association is known, and each target is its own track."""
        active = scene.observations.active
        self._run = run_places(scene.truth)
        own = active * 1 if tracks is None else tracks.of_targets
        self._present += active.sum(axis=1)
        self._tracked += np.count_nonzero(own, axis=1)
        self._highest = np.maximum(self._highest, own.max(axis=1))
        self._lowest = np.where(own, own, self._lowest[:, None]).min(axis=1).clip(max=self._lowest)
        if tracks is not None:
            number = tracks.picture.track
            self._run_of |= zip(number.tolist(), tracks.picture.run.tolist(), strict=True)
            self._true.update(number[tracks.target >= 0].tolist())
            self._declared.update(number[self._is_declared(tracks)].tolist())

    def columns(self) -> Rows:
        """`TRACK_METRICS` by target. False tracks are those of its whole run."""
        false = self._run_of.keys() - self._true
        values = (
            self._tracked / np.maximum(self._present, 1),
            self._lowest < self._highest,
            self._in_run(false),
            self._in_run(false & self._declared),
        )
        return dict(zip(TRACK_METRICS, np.array(values, float), strict=True))

    def _is_declared(self, tracks: Tracks) -> Flags:
        return np.asarray(~(tracks.in_set @ self._outside.T).all(axis=1) & ~tracks.unknown)

    def _in_run(self, tracks: set[int]) -> Integers:
        runs = np.array([self._run_of[number] for number in tracks], np.int64)
        return np.bincount(runs, minlength=self._run[-1] + 1)[self._run]
