"""Which track is which target's, as CLEAR MOT has it (Bernardin and Stiefelhagen 2008).

A target keeps the track that it last had while that is near enough. The others are paired so that
as many as possible have a track, at the least sum of distances.
"""

import numpy as np

from fusion_sim.association.assignment import best_pairs, within_boxes
from fusion_sim.association.kalman import Normals, squared_distance
from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.scenes.tracks import TrackPicture

NEAR = 5.0  # standard deviations of a track's place, within which it may be a target's


class Pairing:
    """Follows the targets of a batch, given each one's run."""

    def __init__(self, run: Integers) -> None:
        self.run, self._last = run, np.zeros(len(run), np.int64)

    def advance(self, picture: TrackPicture, places: Floats, present: Flags) -> Integers:
        """(targets,) the row of each one's track in the picture of one moment, or -1."""
        there = np.flatnonzero(present)
        reach = NEAR * np.sqrt(np.einsum("nii->ni", picture.spread))
        row, at = within_boxes(picture.run, picture.position, reach, self.run[there], places[there])
        offsets = Normals(places[there[at]] - picture.position[row], picture.spread[row])
        near = squared_distance(offsets) <= NEAR**2
        row, target, distance = row[near], there[at[near]], np.hypot(*offsets.mean[near].T)

        # Two targets may last have had the same track. The first in order keeps it.
        again = picture.track[row] == self._last[target]
        keeper = np.full(len(picture.track), len(self.run))
        np.minimum.at(keeper, row[again], target[again])
        kept = keeper[row] == target
        rows = np.full(len(self.run), -1)
        rows[target[kept]] = row[kept]
        free = (rows[target] < 0) & (keeper[row] == len(self.run))
        new = best_pairs(target, row, free * (1 + distance[free].sum() - distance))
        rows[target[new]] = row[new]
        self._last[target[new]] = picture.track[row[new]]
        return rows
