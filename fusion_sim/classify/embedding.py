"""Maps into the space where distances are measured."""

from dataclasses import dataclass, replace

import numpy as np

from fusion_sim.classify.spaces import Ranks
from fusion_sim.core.arrays import Floats, Integers

FAR = 1e100  # coordinates stop here, so that their squares cannot overflow
METRIC_FEATURES = 500  # the most for which a metric is learned: the time is in their cube
METRIC_FLOOR = 0.3  # the weight of a direction that tells nothing about the class


def times(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, a row at a time: the last digits of one large product depend on its size."""
    return (np.ascontiguousarray(rows)[:, None, :] @ matrix)[:, 0]


def content_keys(X: Floats) -> list[Floats]:
    """Keys for `np.lexsort` that order rows whatever the order and units of the columns."""
    oddness = np.abs(Embedding.z_scored(X)(X)).sum(axis=1).round(8)
    return [*X.T[::-1], oddness]


@dataclass(frozen=True)
class Embedding:
    """x ↦ (x − centre) / scale, then to ranks and @ rotation, if there are such."""

    centre: Floats
    scale: Floats
    ranks: Ranks | None = None
    rotation: Floats | None = None

    def __call__(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            points: Floats = (X - self.centre) / self.scale
        np.minimum(np.maximum(points, -FAR, out=points), FAR, out=points)  # quicker than `clip`
        if self.ranks is not None:  # ranks end with the library, but far queries must stay far
            points = self.ranks(points) + self.ranks.beyond(points)
        return points if self.rotation is None else times(points, self.rotation)

    @classmethod
    def raw(cls, X: Floats) -> "Embedding":
        """Euclidean distance in the features' own units."""
        return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))

    @classmethod
    def z_scored(cls, X: Floats) -> "Embedding":
        """Unit variance in each column. A constant column has no scale, and is ignored."""
        centre = np.median(X, axis=0)  # unlike the mean, exact for a constant column
        reach = np.abs(X - centre).max(axis=0)
        varies = reach > 0
        spread = reach * ((X - centre) / np.where(varies, reach, 1)).std(axis=0)
        return cls(centre, np.where(varies, spread, np.inf))

    def ranked(self, X: Floats) -> "Embedding":
        """This metric on ranks, where a skewed feature's small values can still be told apart."""
        return replace(self, ranks=Ranks.of(self(X)))

    def discriminant(self, X: Floats, y: Integers, floor: float) -> "Embedding":
        """This metric with the scatter within classes whitened, and telling directions stressed.

        The scatter is drawn towards a sphere by features / (features + rows). A whitened direction
        along which the class means have variance b is then weighted by floor + b / (1 + b). The
        floor keeps every direction in play, so that a query that is far in any of them stays far.
        """
        varies = np.isfinite(self.scale)
        points = self(X)[:, varies]
        _, members, counts = np.unique(y, return_inverse=True, return_counts=True)
        means = np.array([points[members == c].mean(axis=0) for c in range(len(counts))])
        residuals = points - means[members]
        within = residuals.T @ residuals / len(X)
        variances, axes = np.linalg.eigh(within)
        shrinkage = len(within) / (len(within) + len(X))
        sphere = max(variances.mean(), 1e-6)
        whitening = axes / np.sqrt((1 - shrinkage) * variances + shrinkage * sphere)
        offsets = (means - points.mean(axis=0)) @ whitening * np.sqrt(counts / len(X))[:, None]
        between, directions = np.linalg.eigh(offsets.T @ offsets)
        stress = floor + between / (1 + between)
        rotation = np.zeros((len(varies), varies.sum()))
        rotation[varies] = whitening @ directions * np.sqrt(stress / stress.sum())
        return replace(self, rotation=rotation)
