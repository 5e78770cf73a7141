"""Linear discriminants (Fisher 1936), the plain method on which little data can be relied.

With class means μ and a common covariance Σ, the log-likelihood of x is, up to a constant,
xᵀΣ⁻¹μ − μᵀΣ⁻¹μ / 2. Σ is drawn towards its diagonal as rows run short for the features.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fusion_sim.classify.embedding import Embedding, times
from fusion_sim.classify.held_out import held_out_folds
from fusion_sim.core.arrays import Floats, Integers


@dataclass(frozen=True)
class Discriminant:
    z_scores: Embedding
    slopes: Floats  # (features, classes)
    intercepts: Floats  # (classes,)
    floor: float  # of a likelihood over the best: tails are seldom normal, so one look vetoes none

    @classmethod
    def fitted(cls, X: Floats, y: Integers, classes: int, floor: float) -> Self:
        """A class with no rows is put at the middle of all."""
        z_scores = Embedding.z_scored(X)
        points, members = z_scores(X), np.eye(classes)[y]
        means = members.T @ points / np.maximum(members.sum(axis=0), 1)[:, None]
        residuals, (rows, features) = points - means[y], X.shape
        within = residuals.T @ residuals / max(rows - classes, 1)
        shrinkage = features / (features + rows)
        diagonal = np.diag(np.maximum(within.diagonal(), 1e-3))
        slopes = np.linalg.solve((1 - shrinkage) * within + shrinkage * diagonal, means.T)
        return cls(z_scores, slopes, -(means.T * slopes).sum(axis=0) / 2, floor)

    def __call__(self, X: Floats) -> Floats:
        """(n, classes) log-likelihoods, less the best."""
        scores = times(self.z_scores(X), self.slopes) + self.intercepts
        return np.asarray(
            np.maximum(scores - scores.max(axis=1, keepdims=True), np.log(self.floor))
        )


def held_out_discriminant(X: Floats, y: Integers, groups: Integers, floor: float) -> Floats:
    """Each row's scores, by a discriminant that was fitted without its part."""
    scores = np.zeros((len(y), y.max() + 1))
    for train, test in held_out_folds(y, groups, 10):
        if len(train):
            scores[test] = Discriminant.fitted(X[train], y[train], scores.shape[1], floor)(X[test])
    return scores
