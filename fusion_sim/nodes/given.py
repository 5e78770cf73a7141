"""What nodes have in common whose sensors give evidence themselves, and so need no library."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from fusion_sim.classify import Correction
from fusion_sim.core.arrays import Floats
from fusion_sim.fusion.evidence import contour
from fusion_sim.nodes.misfit import Misfit
from fusion_sim.nodes.node import Classified, Node
from fusion_sim.scenes.scene import Reports

DOUBT = 1e-12  # is left of what a sensor is certain of, so that total conflict is survived
# The most weight that a correction is shown. A forest's zeros need a low cap, and the fine grades
# of an overconfident network a high one.
CAPS = tuple(np.log([1e6, 400, 50]).tolist())


@dataclass(frozen=True, eq=False)
class GivenNode(Node):
    """Its `sets` begin with the classes one by one. Until it is fitted, nothing is strange."""

    names: tuple[str, ...]  # of the features
    correction: Correction | None = field(default=None, kw_only=True)
    cap: float = field(default=CAPS[0], kw_only=True)
    strangeness: Misfit | None = field(default=None, kw_only=True)

    @abstractmethod
    def given(self, features: Floats) -> Floats:
        """The weights, (looks, sets), of the evidence as it is given."""

    def read(self, reports: Reports, classified: Classified) -> tuple[Floats, Floats]:
        return self.classify(reports.features, classified)

    def classify(self, features: Floats, classified: Classified) -> tuple[Floats, Floats]:
        if not len(features):
            return np.zeros((0, len(self.sets))), np.zeros((0, len(self.frame)))
        weights = self.given(features)
        misfit = self.misfit(self.by_class(weights))
        if self.correction is not None:
            weights = self.on_sets(self.correction.transform(self.correctable(weights)))
        return weights, misfit

    def to_correct(self) -> "list[GivenNode]":
        """The forms of this node on which a correction is tried."""
        return [replace(self, cap=cap) for cap in CAPS]

    def correctable(self, weights: Floats) -> Floats:
        """What a correction is shown of the weights."""
        return self.by_class(weights, self.cap)

    def misfit(self, by_class: Floats) -> Floats:
        """A look that favours nothing is strange to no class."""
        if self.strangeness is None:
            return np.zeros_like(by_class)
        telling = np.ptp(by_class, axis=1, keepdims=True) > 0
        return np.asarray(self.strangeness(softmax(by_class, axis=1)) * telling)

    def by_class(self, weights: Floats, cap: float = CAPS[0]) -> Floats:
        """Weights on the classes alone with the same ratios of plausibility, up to a `cap`."""
        scores = contour(self.frame, self.sets, weights)
        excess = np.maximum(scores.max(axis=1, keepdims=True) - cap, 0)
        return np.asarray(np.maximum(scores - excess, 0))

    def on_sets(self, by_class: Floats) -> Floats:
        return np.pad(by_class, [(0, 0), (0, len(self.sets) - len(self.frame))])


@dataclass(frozen=True, eq=False)
class MuteNode(GivenNode):
    """The node of a sensor that only a joint node reads. It checks a look, and says nothing."""

    width: int = 0  # features

    def given(self, features: Floats) -> Floats:
        if features.shape[1] != self.width or not np.isfinite(features).all():
            raise ValueError(
                f"expected {self.width} finite feature(s), found {features[0].tolist()}"
            )
        return np.zeros((len(features), len(self.sets)))
