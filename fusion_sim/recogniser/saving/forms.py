"""Everything that a file may hold, under the names that it has there.

These names are the format. Classes and attributes may be renamed or moved, as long as this table
follows them. A part that is added must have a default, which earlier files then get.
"""

from collections.abc import Mapping
from typing import Any

from sklearn.base import BaseEstimator

from fusion_sim import classify
from fusion_sim.association.scanners import Scanner
from fusion_sim.association.tracker import Tracking
from fusion_sim.belief import Frame
from fusion_sim.classify.contextual_correction import ContextualCorrection
from fusion_sim.classify.discriminant import Discriminant
from fusion_sim.classify.embedding import Embedding
from fusion_sim.classify.ensemble import Trees
from fusion_sim.classify.kernel import Kernel
from fusion_sim.classify.neighbours import NeighbourSearch
from fusion_sim.classify.plain_models import Forest, Gaussians, Linear, Scaled
from fusion_sim.classify.pooled import _Space
from fusion_sim.classify.spaces import Ranks
from fusion_sim.classify.stock import DenoeuxKNN
from fusion_sim.fusion import Centre, Changes, Fading, Health, Reliability
from fusion_sim.fusion.centre import JointWorth
from fusion_sim.fusion.tasking import Tasking
from fusion_sim.fusion.thresholds import Coverage
from fusion_sim.nodes import ClassifierNode, DeclaredNode, MassesNode, MuteNode, SummedNode
from fusion_sim.nodes.misfit import Misfit
from fusion_sim.nodes.silence import SilenceNode
from fusion_sim.recogniser.joining import Join
from fusion_sim.recogniser.loop import JointNode, Recogniser
from fusion_sim.recogniser.provenance import Provenance
from fusion_sim.recogniser.saving.kinds import require_declared, require_in_range


class Built:
    """An object that is made again by calling its class.

    Each of `same` is an argument and an attribute under its stored name. The others are given as
    `stored="attribute"`.
    """

    def __init__(self, cls: type, *same: str, **renamed: str) -> None:
        self.cls, self.attributes = cls, {name: name for name in same} | renamed
        self.names = tuple(self.attributes)

    def parts(self, value: object) -> dict[str, Any]:
        return {name: getattr(value, attribute) for name, attribute in self.attributes.items()}

    def whole(self, parts: Mapping[str, Any]) -> object:
        arguments = {self.attributes[name]: part for name, part in parts.items()}
        require_declared(self.cls, arguments)
        return self.cls(**arguments)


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
        require_in_range(parts)
        is_estimator = issubclass(self.cls, BaseEstimator)
        value = self.cls(**parts["parameters"]) if is_estimator else object.__new__(self.cls)
        for name, attribute in self.attributes.items():
            default = () if name in parts else (getattr(self.cls, attribute),)
            vars(value)[attribute] = parts.get(name, *default)
        return value


_NODE = ("frame", "sets", "names")
_GIVEN_NODE = (*_NODE, "correction", "cap", "strangeness")
_CLASSIFIER = {"classes": "classes_", "features": "n_features_in_"}
_KNN = {
    **_CLASSIFIER,
    "metric": "metric_",
    "kernel": "_kernel",
    "points": "_search",
    "labels": "_labels",
    "columns": "_column",
}
_CORRECTION = {"classes": "n_classes_", "sufficiency": "sufficiency_", "factors": "class_factors_"}

FORMS: dict[str, Built | Fitted] = {
    "recogniser": Built(Recogniser, "nodes", "centre", "overlaps", "joint"),
    "provenance": Built(Provenance, "scenario", "strategy", "calibration", "layout"),
    "frame": Built(Frame, "classes"),
    "centre": Built(
        Centre,
        "frame",
        "tasking",
        "tracking",
        **{
            "worth.sensors": "reliability",
            "worth.joint": "joint",
            "worth.by_trust": "judges",
            "worth.base_rates": "base_rates",
            "rule.over_time": "accumulation",
            "rule.over_sensors": "combiner",
            "rule.over_periods": "over_periods",
            "health.sensors": "health",
            "health.conflict": "conflict_limit",
            "health.conflict_doubt": "conflict_doubt",
            "health.strangers": "misfit_limits",
            "time.changes": "changes",
            "time.forgetting": "forgetting",
            "set.rule": "set_rule",
            "set.margins": "margins",
            "set.coverage": "coverage",
        },
    ),
    "reliability": Built(Reliability, "scale", "novelty", "persistence", "discount"),
    "joint_worth": Built(JointWorth, "source", "reliability"),
    "health": Built(Health, "typical", "spread", "limit", "repeats", "slack", "doubt"),
    "changes": Built(Changes, "rates", "expected", "allowance"),
    "forgetting": Built(Fading, "half_life", "window"),
    "coverage": Built(Coverage, "without", "pace", "age", "ticks", "least"),
    "directions": Built(Tasking, "policy", "margin", "mounts", "renewal", "required"),
    "tracking": Built(Tracking, "scanners", "rule", "hedges", "speed", "turn", "process_noise"),
    "scanner": Built(
        Scanner,
        *("position", "range", "bearing", "detection", "clutter", "period", "jitter"),
        *("lateness", "pointed", "site"),
    ),
    "joint_node": Built(JointNode, "join", "node"),
    "join": Built(Join, "name", "members", "slot", "wait", "phases", "medians"),
    "classifier_node": Built(ClassifierNode, *_NODE, "classifier", "correction", "strangeness"),
    "summed_node": Built(SummedNode, *_NODE, "nodes", "matrices"),
    "declared_node": Built(DeclaredNode, *_GIVEN_NODE, "table", "is_exact"),
    "masses_node": Built(MassesNode, *_GIVEN_NODE, "focal", "kept_whole"),
    "mute_node": Built(MuteNode, *_NODE, "width"),
    "silence_node": Built(SilenceNode, "frame", "sets", "inner", "detection"),
    "misfit": Built(Misfit, "floor", "mean", "spread", "cap"),
    "embedding": Built(Embedding, "centre", "scale", "ranks", "rotation"),
    "discriminant": Built(Discriminant, "z_scores", "slopes", "intercepts", "floor"),
    "trees": Built(Trees, "z_scores", "columns", "forest", "rows", "floor"),
    "ranks": Built(Ranks, "values", "ranks"),
    "kernel": Built(Kernel, "k", "alpha", "gamma", "power"),
    "points": Built(NeighbourSearch, "library"),
    "evidential_knn": Fitted(classify.EvidentialKNN, **_KNN),
    "denoeux_knn": Fitted(DenoeuxKNN, **_KNN),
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
    "ensemble": Fitted(
        classify.EvidentialEnsemble,
        **_CLASSIFIER,
        knn="knn_",
        trees="trees_",
        discriminant="discriminant_",
        factors="factors_",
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
    "scaled": Built(Scaled, "mean", "scale", "model"),
    "linear": Built(Linear, "weights", "intercept", "one_against_rest"),
    "gaussians": Built(Gaussians, "means", "variances", "priors"),
    "forest": Built(Forest, "features", "roots", "children", "feature", "threshold", "shares"),
    "log_correction": Fitted(classify.LogCorrection, **_CORRECTION, matrix="matrix_", unit="unit_"),
    "linear_correction": Fitted(classify.LinearCorrection, **_CORRECTION, matrix="matrix_"),
    "contextual_correction": Fitted(
        ContextualCorrection, **_CORRECTION, reliability="reliability_"
    ),
}
