"""Everything that a file may hold, under the names that it has there.

These names are the format. Classes and attributes may be renamed or moved, as long as this table
follows them. A dataclass is stored by its fields, and one with a default may be added freely.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from sklearn.base import BaseEstimator

from fusion_sim import classify
from fusion_sim.belief import Frame
from fusion_sim.classify.contextual_correction import ContextualCorrection
from fusion_sim.classify.embedding import Embedding
from fusion_sim.classify.kernel import Kernel
from fusion_sim.classify.neighbours import NeighbourSearch
from fusion_sim.classify.pooled import _Space
from fusion_sim.classify.spaces import Ranks
from fusion_sim.fusion import Centre, Forgetting, Health, Reliability
from fusion_sim.fusion.matrices import Matrix
from fusion_sim.fusion.tasking import Tasking
from fusion_sim.nodes import ClassifierNode, DeclaredNode, MassesNode
from fusion_sim.nodes.misfit import Misfit
from fusion_sim.recogniser.loop import Recogniser
from fusion_sim.recogniser.provenance import Provenance


@dataclass(frozen=True)
class Built:
    """An object that is made again by calling its class: with its fields, or with `arguments`."""

    cls: type
    arguments: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        if is_dataclass(self.cls):
            return tuple(each.name for each in fields(self.cls) if each.init)
        return self.arguments

    def parts(self, value: object) -> dict[str, Any]:
        return {name: getattr(value, name) for name in self.names}

    def whole(self, parts: Mapping[str, Any]) -> object:
        return self.cls(**parts)


class Fitted:
    """An object that learns. Only what it predicts with is kept: by name, its attribute."""

    def __init__(self, cls: type, **attributes: str) -> None:
        self.cls, self.attributes = cls, attributes
        self.names = (*attributes, "parameters")

    def parts(self, value: Any) -> dict[str, Any]:
        parts = {name: getattr(value, attribute) for name, attribute in self.attributes.items()}
        if isinstance(value, BaseEstimator):
            parts["parameters"] = value.get_params(deep=False)
        return parts

    def whole(self, parts: Mapping[str, Any]) -> object:
        is_estimator = issubclass(self.cls, BaseEstimator)
        value = self.cls(**parts["parameters"]) if is_estimator else object.__new__(self.cls)
        vars(value).update({attribute: parts[name] for name, attribute in self.attributes.items()})
        return value


_CLASSIFIER = {"classes": "classes_", "features": "n_features_in_"}
_CORRECTION = {"classes": "n_classes_", "sufficiency": "sufficiency_"}

FORMS: dict[str, Built | Fitted] = {
    "recogniser": Built(Recogniser),
    "provenance": Built(Provenance),
    "frame": Built(Frame, ("classes",)),
    "centre": Built(Centre),
    "reliability": Built(Reliability),
    "centre_matrix": Built(Matrix),
    "forgetting": Built(Forgetting),
    "health": Built(Health),
    "directions": Built(Tasking),
    "classifier_node": Built(ClassifierNode),
    "declared_node": Built(DeclaredNode),
    "masses_node": Built(MassesNode),
    "misfit": Built(Misfit),
    "embedding": Built(Embedding),
    "ranks": Built(Ranks),
    "kernel": Built(Kernel),
    "points": Built(NeighbourSearch, ("library",)),
    "evidential_knn": Fitted(
        classify.EvidentialKNN,
        **_CLASSIFIER,
        metric="metric_",
        kernel="_kernel",
        points="_search",
        labels="_labels",
        columns="_column",
    ),
    "corrected_knn": Fitted(
        classify.CorrectedEvidentialKNN,
        **_CLASSIFIER,
        knn="knn_",
        centres="cluster_centers_",
        corrections="corrections_",
    ),
    "pooled_knn": Fitted(
        classify.PooledEvidentialKNN,
        **_CLASSIFIER,
        columns="_columns",
        spaces="_spaces",
        view_weights="view_weights_",
        intercept="intercept_",
        reach="reach_",
    ),
    "space": Fitted(_Space, prepare="prepare", linear="linear", points="search", labels="y", k="k"),
    "enn": Fitted(
        classify.EvidentialNeuralNetwork,
        **_CLASSIFIER,
        metric="metric_",
        alpha="alpha_",
        gamma="gamma_",
        prototypes="prototypes_",
        memberships="memberships_",
    ),
    "adapter": Fitted(classify.ProbabilityAdapter, **_CLASSIFIER, estimator="estimator_"),
    "log_correction": Fitted(classify.LogCorrection, **_CORRECTION, matrix="matrix_", unit="unit_"),
    "linear_correction": Fitted(classify.LinearCorrection, **_CORRECTION, matrix="matrix_"),
    "contextual_correction": Fitted(
        ContextualCorrection, **_CORRECTION, reliability="reliability_"
    ),
}
