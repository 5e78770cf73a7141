"""The other reading of section 4.2: a matrix P for each query, fitted on its own neighbours."""

from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import NearestNeighbors

from fusion_sim.belief import Mass
from fusion_sim.classify import CorrectedEvidentialKNN
from fusion_sim.classify.linear_correction import onto_simplex
from fusion_sim.core.arrays import Floats, Integers

SIZES = (5, 20, 80)
PULLS = (3.0, 0.3)
LITERAL_PULL = 0.01  # only settles what a few neighbours leave open
TUNING_ROWS = 1000
STEPS = 100


class LocallyCorrectedKNN(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The paper's evidential rule, with P fitted afresh around each query.

    To the letter, P minimises ‖αP − T‖ over those of the query's five neighbours that the rule
    assigns to the same class as the query, each judged with itself left out.

    Parameters
    ----------
    tuned : instead, choose by leave-one-out accuracy how many neighbours count, whether they must
        share the query's assigned class, and how strongly P is drawn to the identity.

    Attributes
    ----------
    setting_ : (neighbours, same class only, pull).
    """

    def __init__(self, tuned: bool = False) -> None:
        self.tuned = tuned

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.knn_ = CorrectedEvidentialKNN.paper(n_clusters=1).fit(X, y).knn_
        self.classes_, self._y = np.unique(y, return_inverse=True)
        self._masses = self._singletons(self.knn_.held_out_weights_)
        self._search = NearestNeighbors(n_neighbors=min(max(SIZES), len(self._y) - 1))
        self._search.fit(self.knn_.metric_(np.asarray(X, dtype=np.float64)))
        self.setting_ = (SIZES[0], True, LITERAL_PULL)
        if self.tuned:
            rows = np.random.default_rng(0).permutation(len(self._y))[:TUNING_ROWS]
            masses, index = self._masses[rows], self._search.kneighbors()[1][rows]
            self.setting_ = max(
                product(SIZES, (True, False), PULLS),
                key=lambda each: np.sum(self._leaders(masses, index, *each) == self._y[rows]),
            )
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        masses = self._singletons(self.knn_.predict_weights(X))
        index = self._search.kneighbors(self.knn_.metric_(np.asarray(X, dtype=np.float64)))[1]
        labels: NDArray[Any] = self.classes_[self._leaders(masses, index, *self.setting_)]
        return labels

    def _singletons(self, weights: Floats) -> Floats:
        return Mass.from_weights(self.knn_.frame_, weights).to_singletons()[:, :-1]

    def _leaders(
        self, masses: Floats, index: Integers, size: int, same: bool, pull: float
    ) -> Integers:
        near = self._masses[index[:, :size]]
        if same:
            near = near * (near.argmax(axis=2) == masses.argmax(axis=1)[:, None])[..., None]
        truth = np.eye(masses.shape[1])[self._y[index[:, :size]]]
        leaders: Integers = (masses[:, None] @ local_matrices(near, truth, pull))[:, 0].argmax(
            axis=1
        )
        return leaders


def local_matrices(masses: Floats, truth: Floats, pull: float) -> Floats:
    """For each query the row-stochastic P of least ‖αP − T‖² + pull·‖P − I‖², (n, C, C).

    `masses` and `truth`, both (n, neighbours, C), are α and T.
    """
    identity = np.eye(masses.shape[2])
    gram = masses.transpose(0, 2, 1) @ masses + pull * identity
    target = masses.transpose(0, 2, 1) @ truth + pull * identity
    step = 1 / gram.sum(axis=2, keepdims=True)
    matrices = ahead = np.tile(identity, (len(masses), 1, 1))
    for iteration in range(STEPS):
        moved = (ahead - step * (gram @ ahead - target)).reshape(-1, len(identity))
        previous, matrices = matrices, onto_simplex(moved).reshape(gram.shape)
        if np.abs(matrices - ahead).max() < 1e-4:
            break
        ahead = matrices + iteration / (iteration + 3) * (matrices - previous)
    return matrices
