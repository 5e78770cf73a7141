"""Ready-made nodes that a scenario can name. Keyword arguments go to the classifier itself."""

from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fusion_sim.classify.knn import EvidentialKNN


def textbook(**given: Any) -> Any:
    return EvidentialKNN.textbook().set_params(**given)


def gaussian_bayes(**given: Any) -> Any:
    return make_pipeline(StandardScaler(), GaussianNB(**given))


def logistic(**given: Any) -> Any:
    return make_pipeline(StandardScaler(), LogisticRegression(**{"max_iter": 1000, **given}))
