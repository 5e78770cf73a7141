"""The node of a sensor whose looks are masses, or a classifier's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_sim.belief import Frame, Mass
from fusion_sim.belief.decomposition import lattice_of
from fusion_sim.core.arrays import Floats
from fusion_sim.core.errors import InputError
from fusion_sim.fusion.evidence import TIE, Sets, contour, singletons
from fusion_sim.nodes.given import DOUBT, GivenNode
from fusion_sim.recordings.masses import completed, unsound


@dataclass(frozen=True, eq=False)
class MassesNode(GivenNode):
    """A look's weights are its canonical decomposition.

    Masses on sets that overlap can need a negative weight, and a fraction of such weights is no
    mass. Unless they are `kept_whole`, these looks keep only their ratios of plausibility.
    """

    focal: Sets  # the set of each feature
    kept_whole: bool  # whether the strategy neither scales weights nor lets them fade

    @classmethod
    def of(cls, frame: Frame, names: Sequence[str], focal: Sets, kept_whole: bool) -> "MassesNode":
        groups = tuple(sorted({frame.to_bitmask(each) for each in focal if len(each) > 1}))
        meets = map(frame.from_bitmask, lattice_of(groups, len(frame)).sets if groups else ())
        larger = (tuple(map(str, each)) for each in meets if 1 < len(each) < len(frame))
        return cls(frame, (*singletons(frame), *larger), tuple(names), focal, kept_whole)

    def given(self, features: Floats) -> Floats:
        if features.shape[1] != len(self.focal):
            raise InputError(f"expected {len(self.focal)} masses, found {features.shape[1]}")
        features = completed(features)
        if (wrong := unsound(features) | np.isnan(features).any(axis=1)).any():
            found = features[wrong][0].tolist()
            raise InputError(f"masses are 0 or more and sum to 1; found {found}")
        masses = dict.fromkeys(self.focal, np.zeros(len(features)))
        for members, column in zip(self.focal, features.T / features.sum(axis=1), strict=True):
            masses[members] = masses[members] + column
        mass = Mass(self.frame, dict(masses.items())).discount(1 - DOUBT)
        weights = mass.to_weights(self.sets)
        weights = np.where(np.abs(weights) < TIE, 0, weights)
        if not self.kept_whole and (signed := weights.min(axis=1) < 0).any():
            scores = contour(self.frame, self.sets, weights[signed])
            weights[signed] = self.on_sets(scores - scores.min(axis=1, keepdims=True))
        return weights
