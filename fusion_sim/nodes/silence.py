"""Silence as evidence: a look that detects nothing counts for the classes seldom detected.

If class c is detected with the chance d_c, a silent look has the likelihood 1 − d_c, and one with
features x has d_c · p(x | c). A silent look arrives as a report whose features are NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from fusion_sim.classify import EvidentialClassifier
from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.fusion.evidence import Evidence, Sets
from fusion_sim.nodes.given import DOUBT, GivenNode
from fusion_sim.nodes.node import Classified, ClassifierNode, Node, SummedNode
from fusion_sim.scenes.scene import Reports

if TYPE_CHECKING:
    from fusion_sim.nodes.fitting import Recipe, Trained

Fitted: TypeAlias = "tuple[EvidentialClassifier | None, dict[str, Trained]]"


def is_silent(features: Floats) -> Flags:
    """Which of some looks, (looks, features), detected nothing."""
    return np.asarray(np.isnan(features).all(axis=1))


@dataclass(frozen=True, eq=False)
class SilenceNode(Node):
    """Adds the evidence of detection or silence to what another node makes of the features.

    Its `sets` are the classes one by one, and then any groups of the inner node.
    """

    inner: ClassifierNode | SummedNode | GivenNode
    detection: Floats  # (classes,)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the features, if they have any."""
        return self.inner.names

    def read(self, reports: Reports, classified: Classified) -> tuple[Floats, Floats]:
        return self.classify(reports.features, classified)

    def classify(self, features: Floats, classified: Classified) -> tuple[Floats, Floats]:
        """Silence is strange to no class, so it never sets the sensor aside."""
        silent, classes = is_silent(features), len(self.frame)
        chances = np.where(silent[:, None], 1 - self.detection, self.detection)
        weights, misfit = np.zeros((len(features), len(self.sets))), np.zeros(chances.shape)
        weights[:, :classes] = np.log(np.maximum(chances, DOUBT))
        if not silent.all():
            of_features, misfit[~silent] = self.inner.classify(features[~silent], classified)
            columns = np.array([self.sets.index(each) for each in self.inner.sets])
            weights[np.flatnonzero(~silent)[:, None], columns] += of_features
        weights[:, :classes] -= weights[:, :classes].min(axis=1, keepdims=True)
        return weights, misfit

    def in_outage(self, reports: Reports, evidence: Evidence) -> Evidence:
        """Every look is silent, so every target looks dark."""
        silent = replace(reports, features=np.full_like(reports.features, np.nan))
        return self.evidence(silent, Classified())

    def overlap(self, of_features: Floats) -> Floats:
        """A look's Bhattacharyya coefficients between classes, from those of its features."""
        detected, silent = np.sqrt(self.detection), np.sqrt(1 - self.detection)
        return np.asarray(np.outer(detected, detected) * of_features + np.outer(silent, silent))


@dataclass(frozen=True)
class UnfittedSilence:
    """A `SilenceNode` whose inner node is yet to be fitted."""

    inner: EvidentialClassifier | GivenNode
    inner_sets: Sets
    detection: tuple[float, ...]  # by class

    def fitted(self, recipe: "Recipe", fit_node: Callable[["Recipe"], Fitted]) -> Fitted:
        """Fit the inner node on the looks that detected something, and wrap it."""
        detected = recipe.field[~is_silent(recipe.field.features)]
        inner = replace(recipe, sets=self.inner_sets, unfitted=self.inner, field=detected)
        classifier, by_correction = fit_node(inner)
        wrapped = {}
        for kind, trained in by_correction.items():
            assert isinstance(trained.node, ClassifierNode | SummedNode | GivenNode)
            node = SilenceNode(recipe.frame, recipe.sets, trained.node, np.array(self.detection))
            overlap = node.overlap(trained.overlap)
            wrapped[kind] = replace(trained, node=node, in_training=node, overlap=overlap)
        return classifier, wrapped
