"""The spaces in which `PooledEvidentialKNN` looks for neighbours, and how each is learned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from fusion_sim.core.arrays import Floats, Integers

SAMPLE = 2000  # rows that a space is learned from; a quarter of that have their neighbours scored
STEPS = 12  # bounds the time; more change next to nothing
LEAST_RIGHT = 1e-4  # keeps the loss finite for a row with no neighbour of its class
SHRINKAGE = 0.3  # of the mean variance, added to each before whitening


@dataclass(frozen=True)
class Ranks:
    """Maps each feature to its standardised mid-rank in the library, which tames heavy tails."""

    values: list[Floats]
    ranks: list[Floats]

    @classmethod
    def of(cls, X: Floats) -> "Ranks":
        values, ranks = [], []
        for column in X.T:
            distinct, counts = np.unique(column, return_counts=True)
            middle = (counts.cumsum() - counts / 2) / len(X) - 0.5
            values.append(distinct)
            ranks.append(middle / (np.sqrt(np.average(middle**2, weights=counts)) or 1.0))
        return cls(values, ranks)

    def __call__(self, X: Floats) -> Floats:
        return np.column_stack(list(map(np.interp, X.T, self.values, self.ranks)))

    def beyond(self, X: Floats) -> Floats:
        """How far each value lies outside the library's range."""
        return np.asarray(X - np.clip(X, *self._range))

    @cached_property
    def _range(self) -> Floats:
        return np.array([(values[0], values[-1]) for values in self.values]).T


def stretched(points: Floats, y: Integers, groups: Integers, sample: int = SAMPLE) -> Floats:
    """A factor for each feature, (features,), that mutes those which say nothing of the class."""
    return _neighbourhood_components(points, y, groups, np.ones(points.shape[1]), 1.0, sample)


def rotated(points: Floats, y: Integers, groups: Integers) -> Floats:
    """A matrix that whitens the scatter within classes, then stresses the telling directions."""
    residuals = points.copy()
    for c in np.unique(y):
        residuals[y == c] -= points[y == c].mean(axis=0)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(points))
    whitening = axes / np.sqrt(variances + SHRINKAGE * max(variances.mean(), 1e-6)) @ axes.T
    whitening /= np.sqrt((points @ whitening).var(axis=0).mean()) or 1.0
    identity = np.eye(points.shape[1])
    matrix: Floats = whitening @ _neighbourhood_components(
        points @ whitening, y, groups, identity, 5.0, SAMPLE
    )
    return matrix


def _neighbourhood_components(
    points: Floats, y: Integers, groups: Integers, identity: Floats, pull: float, sample: int
) -> Floats:
    """A linear map under which neighbours share their class (Goldberger et al. 2004).

    It is diagonal or full, as `identity` is, and is drawn towards a multiple of that. The rows
    must be in random order, as the first `sample` are used. scikit-learn's version has no groups,
    no penalty and no diagonal form, and takes time in the square of the rows.
    """
    rows, scored = points[:sample].astype(np.float32), sample // 4
    y, groups = y[:sample], groups[:sample]
    allowed = groups[:scored, None] != groups
    alike = allowed & (y[:scored, None] == y)
    if len(identity) == 1 or not alike.any():
        return identity
    barred = np.where(allowed, np.float32(0), np.float32(-np.inf))
    start = identity.ravel() * np.sqrt(1 / len(identity))
    diagonal = identity.ndim == 1

    def objective(flat: Floats) -> tuple[float, Floats]:
        linear = flat.reshape(identity.shape).astype(np.float32)
        mapped = rows * linear if diagonal else rows @ linear
        anchors = mapped[:scored]
        # An anchor picks a neighbour with probability ∝ exp(−d²).
        picks = 2 * anchors @ mapped.T
        picks -= (mapped**2).sum(axis=1)
        picks += barred
        picks -= picks.max(axis=1, keepdims=True)
        np.exp(picks.clip(min=-40, out=picks), out=picks)  # subnormal numbers are slow
        picks /= picks.sum(axis=1, keepdims=True)
        by_square = picks * alike
        right = by_square.sum(axis=1, keepdims=True)
        picks *= right
        by_square -= picks
        by_square /= right + LEAST_RIGHT
        by_point = by_square.sum(axis=0)[:, None] * mapped - by_square.T @ anchors
        by_point[:scored] -= by_square @ mapped
        gradient = (rows * by_point).sum(axis=0) if diagonal else (rows.T @ by_point).ravel()
        moved = flat - start
        loss = pull * moved @ moved - np.log(right + LEAST_RIGHT).sum(dtype=np.float64)
        return loss, 2 * (gradient + pull * moved)

    # With a finer tolerance, line searches would chase the rounding of single precision.
    options = {"maxiter": STEPS, "ftol": 1e-4}
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    learned: Floats = result.x.reshape(identity.shape)
    return learned
