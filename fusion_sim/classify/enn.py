"""The evidential neural network (Denœux 2000): evidence from learned prototypes."""

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import cdist
from scipy.special import expit, logit, softmax

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.embedding import Embedding
from fusion_sim.classify.kernel import LOSSES, Loss
from fusion_sim.classify.neighbours import BLOCK
from fusion_sim.classify.validation import require, require_count, require_one_of
from fusion_sim.core.arrays import Floats, Integers

ROWS_PER_PROTOTYPE = 3  # the least, so that a small class is not learned by heart
MAX_ALPHA = 0.99
MAX_DECAY = 4.0  # γ·d² at the typical nearest prototype, so near queries get something
MIN_DECAY = 0.25  # γ·d² one standard deviation away in every feature, so far queries get nothing


class EvidentialNeuralNetwork(EvidentialClassifier):
    """Prototype i gives the mass uᵢ_c·αᵢ·exp(−γᵢ·dᵢ²) to each class c, and the rest to the frame.

    Dempster's rule combines the prototypes. They start at the k-means centres of each class, in
    z-scores. Their positions, α, γ and the memberships u are then learned together by gradient.
    Prediction takes a time that does not depend on the size of the library.

    Parameters
    ----------
    n_prototypes : for each class; fewer if the class has under three distinct rows for each.
    loss : "log", or Denœux's "squared" error of the pignistic probabilities.
    penalty : the pull of the parameters towards their starting values.
    max_iter : the most L-BFGS iterations.
    random_state : the seed of k-means.

    Attributes
    ----------
    metric_ : maps features to z-scores.
    prototypes_ : (prototypes, features) in z-scores.
    alpha_, gamma_ : (prototypes,)
    memberships_ : (prototypes, C) with rows that sum to one.
    n_iter_ : the iterations run.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> EvidentialNeuralNetwork().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        n_prototypes: int = 10,
        loss: Literal["log", "squared"] = "log",
        penalty: float = 0.01,
        max_iter: int = 100,
        random_state: int | None = 0,
    ) -> None:
        self.n_prototypes = n_prototypes
        self.loss = loss
        self.penalty = penalty
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        require_count("n_prototypes", self.n_prototypes, optional=False)
        require_count("max_iter", self.max_iter, optional=False)
        require_one_of("loss", self.loss, list(LOSSES))
        is_weight = isinstance(self.penalty, Real) and 0 <= float(self.penalty) < np.inf
        require(is_weight, "penalty", self.penalty, "a number of 0 or more")
        order = np.lexsort([y, *X.T[::-1]])
        self.metric_, y = Embedding.z_scored(X[order]), y[order]
        z_scores = self.metric_(X[order])
        varies = z_scores.any(axis=0) if z_scores.any() else np.ones(X.shape[1], dtype=bool)
        # Single precision is faster, and drops the rounding noise of a change of unit, which a
        # long descent would amplify.
        points: Any = z_scores.compress(varies, axis=1).astype(np.float32)
        start, gamma_limits = self._start(points.astype(np.float64), y)
        lower, upper = np.full_like(start, -np.inf), np.full_like(start, np.inf)
        upper[:, 0] = logit(MAX_ALPHA)
        lower[:, 1], upper[:, 1] = np.log(gamma_limits)

        def objective(flat: Floats) -> tuple[float, Floats]:
            table = flat.reshape(start.shape).astype(points.dtype)
            loss, gradient = loss_and_gradient(table, points, y, LOSSES[self.loss])
            moved = flat - start.ravel()
            loss += self.penalty / 2 * float(moved @ moved)
            return loss, gradient.ravel() + self.penalty * moved

        result = minimize(
            objective,
            start.ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lower.ravel(), upper.ravel()),
            options={"maxiter": self.max_iter, "ftol": 1e-5},
        )
        network = _Network.of(result.x.reshape(start.shape), points.shape[1])
        self.alpha_, self.gamma_, positions, self.memberships_ = network
        self.prototypes_ = np.zeros((len(start), X.shape[1]))
        self.prototypes_[:, varies] = positions
        self.n_iter_ = max(result.nit, 1)

    def _start(self, points: Floats, y: Integers) -> tuple[Floats, tuple[float, float]]:
        """The first table of parameters (see `_Network.of`), and the least and greatest γ."""
        centres = []
        for c in range(len(self.classes_)):
            members = points[y == c]
            affordable = max(len(np.unique(members, axis=0)) // ROWS_PER_PROTOTYPE, 1)
            from sklearn.cluster import KMeans  # slow to import

            k_means = KMeans(min(self.n_prototypes, affordable), random_state=self.random_state)
            centres.append(k_means.fit(members).cluster_centers_)
        prototypes = np.vstack(centres).astype(np.float32)  # threads sway the last digits
        own_class = np.repeat(np.eye(len(centres)), [len(c) for c in centres], axis=0)
        variance = max(float(points.var(axis=0).sum()), 1.0)
        typical = max(cdist(points, prototypes, "sqeuclidean").min(axis=1).mean(), variance / 100)
        # Unbounded, γ runs away where classes overlap, and leaves every mass vacuous.
        limits = MIN_DECAY / variance, MAX_DECAY / min(typical, variance)
        scalars = np.tile([0.0, -np.log(min(2 * typical, variance))], (len(prototypes), 1))
        return np.hstack([scalars, prototypes, 4 * own_class]), limits

    def _weights(self, X: Floats) -> Floats:
        network = _Network(self.alpha_, self.gamma_, self.prototypes_, self.memberships_)
        points, weights = self.metric_(X), np.empty((len(X), len(self.classes_)))
        for rows in network.blocks(len(X)):
            _, odds = network.activations(cdist(self.prototypes_, points[rows], "sqeuclidean"))
            weights[rows] = np.log1p(odds.T[:, None] * self.memberships_.T).sum(axis=2)
        return weights


class _Network(NamedTuple):
    alpha: Floats
    gamma: Floats
    prototypes: Floats
    memberships: Floats

    @classmethod
    def of(cls, table: Floats, n_features: int) -> "_Network":
        """From a row for each prototype: logit α, log γ, its position, and log memberships."""
        prototypes, logs = np.split(table[:, 2:], [n_features], axis=1)
        return cls(expit(table[:, 0]), np.exp(table[:, 1]), prototypes, softmax(logs, axis=1))

    def activations(self, squared: Floats) -> tuple[Floats, Floats]:
        """s = α·exp(−γ·d²) and s / (1 − s), each (prototypes, n) like `squared`."""
        decay = (self.gamma[:, None] * squared).clip(0, 50)  # subnormal numbers are slow
        support = self.alpha[:, None] * np.exp(-decay)
        return support, support / (1 - support)

    def blocks(self, n_rows: int) -> list[slice]:
        size = max(BLOCK // self.memberships.size, 1)
        return [slice(start, start + size) for start in range(0, n_rows, size)]


def loss_and_gradient(
    table: Floats, points: Floats, y: Integers, loss: Loss
) -> tuple[float, Floats]:
    """The summed loss of the network in `table`, and its gradient by that table."""
    network = _Network.of(table, points.shape[1])
    alpha, gamma, prototypes, memberships = network
    total, gradient = 0.0, np.zeros(table.shape)
    for rows in network.blocks(len(points)):
        block = points[rows]
        squared = (prototypes**2).sum(axis=1)[:, None] - 2 * prototypes @ block.T
        squared += (block**2).sum(axis=1)
        support, odds = network.activations(squared)
        # Dempster's rule multiplies commonalities: w_c = Σᵢ log(1 + uᵢ_c·sᵢ / (1 − sᵢ)).
        factors = memberships[:, :, None] * odds[:, None]
        factors += 1
        losses, by_weight = loss(np.log(factors).sum(axis=0, dtype=np.float64), y[rows])
        by_factor = np.divide(by_weight.astype(table.dtype), factors, out=factors)
        by_log_support = (memberships[:, None] @ by_factor)[:, 0] * odds / (1 - support)
        by_log_member = (by_factor @ odds[:, :, None])[..., 0] * memberships
        by_log_alpha = by_log_support.sum(axis=1)
        total += losses.sum()
        gradient += np.column_stack(
            [
                by_log_alpha * (1 - alpha),
                -gamma * (by_log_support * squared).sum(axis=1),
                2 * gamma[:, None] * (by_log_support @ block - by_log_alpha[:, None] * prototypes),
                by_log_member - memberships * by_log_member.sum(axis=1, keepdims=True),
            ]
        )
    return total, gradient
