"""Ready-made nodes that a scenario can name. Keyword arguments go to the classifier itself."""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from fusion_sim.classify.knn import EvidentialKNN
from fusion_sim.classify.validation import require
from fusion_sim.core.arrays import Floats

_MOST_ROWS = 1000  # of a class, evenly spaced, are enough for the mean of its distances


class DenoeuxKNN(EvidentialKNN):
    """The evidential K-NN with the scale of Denœux (1995), and nothing learned.

    A neighbour at distance d gives its class α·exp(−γ·(d / d_class)^power), where d_class is the
    mean distance between two rows of that class. So masses do not fade as features are added. A
    class whose rows are all alike, or that has one, takes the median of the other classes' means.

    Parameters
    ----------
    n_neighbors, alpha, standardize, power : as for `EvidentialKNN`.
    gamma : γ, a positive number or one for each class.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        alpha: float = 0.95,
        gamma: float = 1.0,
        standardize: bool = True,
        power: float = 1,
    ) -> None:
        super().__init__(n_neighbors, alpha, gamma, standardize, power)

    def _given_gamma(self) -> Floats:
        is_numeric = self.gamma is not None and not isinstance(self.gamma, str)
        require(is_numeric, "gamma", self.gamma, "a positive number, or one for each class")
        points, labels = self._search.library, self._labels
        means = np.array([_mean_distance(points[labels == c]) for c in range(len(self.classes_))])
        usable = means > 0
        means[~usable] = np.median(means[usable]) if usable.any() else 1.0
        return np.asarray(super()._given_gamma() / means**self.power)


def _mean_distance(rows: Floats) -> float:
    if len(rows) < 2:
        return 0.0
    step = math.ceil(len(rows) / _MOST_ROWS)
    return float(pdist(rows[::step]).mean())


def textbook(**given: Any) -> Any:
    return EvidentialKNN.textbook().set_params(**given)


def gaussian_bayes(**given: Any) -> Any:
    from sklearn.naive_bayes import GaussianNB  # slow to import

    return _on_z_scores(GaussianNB(**given))


def logistic(**given: Any) -> Any:
    from sklearn.linear_model import LogisticRegression  # slow to import

    return _on_z_scores(LogisticRegression(**{"max_iter": 1000, **given}))


def _on_z_scores(model: Any) -> Any:
    from sklearn.pipeline import make_pipeline  # both are slow to import
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), model)
