"""The classifiers that a scenario can name."""

from collections.abc import Callable
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fusion_sim import classify, extensions
from fusion_sim.errors import InputError
from fusion_sim.scenario import Node

ORACLE = "oracle"  # no classifier: the world itself gives its likelihoods

_BUILT_IN: dict[str, Callable[..., Any]] = {
    "evidential_knn": classify.EvidentialKNN,
    "corrected_knn": classify.CorrectedEvidentialKNN,
    "pooled_knn": lambda **given: classify.PooledEvidentialKNN(**given),
    "enn": lambda **given: classify.EvidentialNeuralNetwork(**given),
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
        raise InputError(f"{owner}: wrong parameters for {node.classifier}: {error}") from None
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, 0))
    if isinstance(estimator, classify.EvidentialClassifier):
        return estimator
    return classify.ProbabilityAdapter(estimator)
