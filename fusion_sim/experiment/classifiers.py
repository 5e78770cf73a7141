"""The classifiers that a scenario can name."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fusion_sim import classify, extensions
from fusion_sim.errors import InputError
from fusion_sim.scenario import Node
from fusion_sim.scenario.problems import unknown

ORACLE = "oracle"  # no classifier: the world itself gives its likelihoods

_BUILT_IN: dict[str, Callable[..., Any]] = {
    "evidential_knn": classify.EvidentialKNN,
    "corrected_knn": classify.CorrectedEvidentialKNN,
    "pooled_knn": classify.PooledEvidentialKNN,
    "enn": classify.EvidentialNeuralNetwork,
    "textbook": lambda **given: classify.EvidentialKNN.textbook().set_params(**given),
    "gaussian_bayes": lambda **given: make_pipeline(StandardScaler(), GaussianNB(**given)),
    "logistic": lambda **given: make_pipeline(
        StandardScaler(), LogisticRegression(**{"max_iter": 1000, **given})
    ),
    "random_forest": RandomForestClassifier,
}


def make_classifier(node: Node, owner: str) -> classify.EvidentialClassifier:
    """The unfitted classifier. One that draws random numbers is seeded, unless the user did so."""
    factory = _BUILT_IN.get(node.classifier) or extensions.load("node", node.classifier)
    try:
        estimator = factory(**node.parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f"{owner}: {node.classifier}: {_cause(factory, node) or error}") from None
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, 0))
    if isinstance(estimator, classify.EvidentialClassifier):
        return estimator
    return classify.ProbabilityAdapter(estimator)


def _cause(factory: Callable[..., Any], node: Node) -> str | None:
    """A misspelt parameter with the nearest valid one, if that is what went wrong."""
    valid = signature(factory).parameters
    if any(each.kind is each.VAR_KEYWORD for each in valid.values()):
        return None
    wrong = [name for name in node.parameters if name not in valid]
    return unknown("parameter", wrong[0], list(valid)) if wrong else None
