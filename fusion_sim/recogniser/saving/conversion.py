"""From scikit-learn's forests and linear models to plain models.

Only attributes are read. So an estimator may also be one that is still in its skops archive, as in
format 1, and then the installed scikit-learn plays no part.
"""

import io
import json
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

import numpy as np

from fusion_sim.classify.plain_models import Forest, Gaussians, Linear, PlainModel, Scaled


class Archived:
    """An object in a skops archive. Its attributes are read when asked for, as plain data."""

    def __init__(self, archive: ZipFile, entry: dict[str, Any]) -> None:
        self._archive, self._entry = archive, entry

    @classmethod
    def of(cls, data: bytes) -> "Archived":
        archive = ZipFile(io.BytesIO(data))
        return cls(archive, json.loads(archive.read("schema.json")))

    def __getattr__(self, name: str) -> Any:
        attributes = self._entry["content"]["content"]
        if name not in attributes:
            raise AttributeError(name)
        return self._read(attributes[name])

    def _read(self, entry: dict[str, Any]) -> Any:
        match entry["__loader__"]:
            case "JsonNode":
                return json.loads(entry["content"])
            case "ListNode" | "TupleNode":
                return [self._read(each) for each in entry["content"]]
            case "NdArrayNode":
                with self._archive.open(entry["file"]) as file:
                    return np.lib.format.read_array(file, allow_pickle=False)
        return Archived(self._archive, entry)


def is_convertible(estimator: Any) -> bool:
    """Whether it is of a kind that has a plain model. A subclass may predict in its own way."""
    if _kind(estimator) != "Pipeline":
        return _kind(estimator) in _CONVERTERS
    *before, last = (step for _, step in estimator.steps)
    return all(_kind(step) == "StandardScaler" for step in before) and is_convertible(last)


def converted(estimator: Any) -> PlainModel | None:
    """The plain model of a convertible estimator, or None if it is unfitted and so has none."""
    if _kind(estimator) != "Pipeline":
        return _CONVERTERS[_kind(estimator)](estimator) if hasattr(estimator, "classes_") else None
    *scalers, last = (step for _, step in estimator.steps)
    if (model := converted(last)) is None:
        return None
    for scaler in reversed(scalers):
        mean = scaler.mean_ if scaler.with_mean else np.zeros(model.width)
        scale = scaler.scale_ if scaler.with_std else np.ones(model.width)
        model = Scaled(mean, scale, model)
    return model


def _kind(estimator: Any) -> str:
    """The name of its class, if that is one of scikit-learn's own."""
    module, name = type(estimator).__module__, type(estimator).__name__
    if isinstance(estimator, Archived):
        module, name = estimator._entry["__module__"], estimator._entry["__class__"]
    return name if module.startswith("sklearn.") else ""


def _forest(forest: Any) -> Forest:
    trees = [member.tree_ for member in getattr(forest, "estimators_", [forest])]
    return Forest.of(int(forest.n_features_in_), list(map(_nodes_and_shares, trees)))


def _nodes_and_shares(tree: Any) -> tuple[Any, Any]:
    if isinstance(tree, Archived):
        return tree.nodes, tree.values[:, 0]
    return tree.__getstate__()["nodes"], tree.value[:, 0]


def _logistic(model: Any) -> Linear:
    """Before scikit-learn 1.8, `multi_class` and the solver said what the scores mean."""
    weights, scheme = model.coef_, getattr(model, "multi_class", "auto")
    intercept = model.intercept_ + np.zeros(len(weights))  # it may be a single zero
    if scheme == "multinomial" and len(weights) == 1:  # the two classes scored −s and s
        return Linear(2 * weights, 2 * intercept)
    return Linear(weights, intercept, scheme == "ovr" or model.solver == "liblinear")


_CONVERTERS: dict[str, Callable[[Any], PlainModel]] = {
    "DecisionTreeClassifier": _forest,
    "ExtraTreeClassifier": _forest,
    "ExtraTreesClassifier": _forest,
    "RandomForestClassifier": _forest,
    "LogisticRegression": _logistic,
    "LinearDiscriminantAnalysis": lambda model: Linear(model.coef_, model.intercept_),
    "GaussianNB": lambda model: Gaussians(model.theta_, model.var_, model.class_prior_),
}
