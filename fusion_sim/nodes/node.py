"""The kinds of node. Each gives a report's weights on its `sets`, and its misfit to each class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.classify import Correction, EvidentialClassifier
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.fusion import Evidence
from fusion_sim.fusion.evidence import Sets, contour, signatures
from fusion_sim.nodes.misfit import Misfit
from fusion_sim.scenes.scene import Reports

Classified = dict[int, tuple[Floats, Floats]]
"""Within one scene, what each classifier has made of its sensor's looks: weights and misfit."""


@dataclass(frozen=True, eq=False)
class Node(ABC):
    frame: Frame
    sets: Sets  # the classes one by one, or the sensor's groups

    @abstractmethod
    def read(self, reports: Reports, classified: Classified) -> tuple[Floats, Floats]:
        """Weights (reports, sets) and misfit (reports, classes)."""

    def evidence(self, reports: Reports, classified: Classified) -> Evidence:
        timing = reports.track, reports.measured, reports.arrived
        return Evidence(
            self.sets, *timing, *self.read(reports, classified), self.signatures(reports)
        )

    def in_outage(self, reports: Reports, evidence: Evidence) -> Evidence:
        """What the centre would hear in place of these reports' `evidence`, in an outage."""
        return evidence[:0]

    def signatures(self, reports: Reports) -> Floats:
        return signatures(reports.features)


@dataclass(frozen=True, eq=False)
class ClassifierNode(Node):
    """A classifier that was fitted on the library, and a correction fitted on field looks."""

    classifier: EvidentialClassifier  # its labels index `sets`
    correction: Correction | None
    strangeness: Misfit
    names: tuple[str, ...]  # of the features, if they have any

    def read(self, reports: Reports, classified: Classified) -> tuple[Floats, Floats]:
        return self.classify(reports.features, classified)

    def classify(self, features: Floats, classified: Classified) -> tuple[Floats, Floats]:
        if (key := id(self.classifier)) not in classified:
            raw = raw_weights(self.classifier, features, len(self.sets))
            classified[key] = raw, self.misfit(raw)
        raw, misfit = classified[key]
        return self.corrected(raw), misfit

    def to_correct(self) -> "list[ClassifierNode]":
        """The forms of this node on which a correction is tried."""
        return [self]

    def correctable(self, raw: Floats) -> Floats:
        """What a correction is shown of the weights."""
        return raw

    def corrected(self, raw: Floats) -> Floats:
        return raw if self.correction is None or not len(raw) else self.correction.transform(raw)

    def misfit(self, raw: Floats) -> Floats:
        """From uncorrected weights, which still say how near the library is."""
        return contour(self.frame, self.sets, self.strangeness(raw))


@dataclass(frozen=True, eq=False)
class SummedNode(Node):
    """The weights of several nodes on the same features, each times a matrix, and added."""

    names: tuple[str, ...]  # of the features
    nodes: "tuple[ClassifierNode | SummedNode, ...]"  # the first gives the misfit
    matrices: tuple[Floats, ...]

    def read(self, reports: Reports, classified: Classified) -> tuple[Floats, Floats]:
        return self.classify(reports.features, classified)

    def classify(self, features: Floats, classified: Classified) -> tuple[Floats, Floats]:
        weights, misfits = zip(*(e.classify(features, classified) for e in self.nodes), strict=True)
        summed = np.sum(list(map(np.matmul, weights, self.matrices)), axis=0)
        return summed - summed.min(axis=1, keepdims=True), misfits[0]


@dataclass(frozen=True, eq=False)
class HeldOutNode(Node):
    """Takes the place of a node on runs that show its library's own rows, by number."""

    weights: Floats  # (library rows, sets) each as judged by a node that had not seen it
    misfit: Floats  # (library rows, classes)
    signature: Floats  # (library rows,)

    def signatures(self, reports: Reports) -> Floats:
        return self.signature[reports.features[:, 0].astype(np.int64)]

    def read(self, reports: Reports, classified: Classified) -> tuple[Floats, Floats]:
        rows = reports.features[:, 0].astype(np.int64)
        return self.weights[rows], self.misfit[rows]


@dataclass(frozen=True, eq=False)
class ExactNode(Node):
    """Passes on the likelihoods that a simulation gives for its own model."""

    def read(self, reports: Reports, classified: Classified) -> tuple[Floats, Floats]:
        exact = reports.log_likelihoods
        assert exact is not None
        return exact - exact.min(axis=1, keepdims=True), np.zeros_like(exact)


def raw_weights(classifier: EvidentialClassifier, features: Floats, n_sets: int) -> Floats:
    weights = np.zeros((len(features), n_sets))
    if len(features):
        rows, place = _distinct(features)
        weights[:, classifier.classes_] = classifier.predict_weights(rows)[place]
    return weights


def _distinct(features: Floats) -> tuple[Floats, Integers | slice]:
    """Runs draw a table's rows again and again, and branches share looks: (rows, their places)."""
    if len(features) > 100 and len(np.unique(features[:, 0])) < 0.8 * len(features):
        _, first, place = np.unique(signatures(features), return_index=True, return_inverse=True)
        if np.array_equal(features[first[place]], features):  # else two rows share a signature
            return features[first], place
    return features, slice(None)
