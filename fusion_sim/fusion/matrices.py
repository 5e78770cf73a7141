"""The paper's correction at the centre: a matrix on each sensor's accumulated evidence.

A node's correction is fitted look by look and alone. These are fitted on whole tracks and together,
so they see which errors last, and which of them another sensor makes up for.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.fusion.evidence import at_label, summed_log_loss

SPREAD = 0.4  # of the normal prior on each entry
ENOUGH_TRACKS = 60  # with fewer, the prior is narrower in proportion


@dataclass(frozen=True, eq=False)
class Matrix:
    """Weights w become w + (w − mean w) @ change, shifted to keep their least."""

    change: Floats  # (classes, classes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Matrix) and np.array_equal(self.change, other.change)

    def __hash__(self) -> int:
        return hash(self.change.item(0))

    def __call__(self, weights: Floats) -> Floats:
        """Weights on further sets, which a live report may bring, stay as they are."""
        own, further = weights[..., : len(self.change)], weights[..., len(self.change) :]
        moved = own + np.einsum("...c,cd->...d", _centred(own), self.change)
        moved += own.min(axis=-1, keepdims=True) - moved.min(axis=-1, keepdims=True)
        return np.concatenate([moved, further], axis=-1)


def learn_matrices(
    fused: Floats, weights: Floats, labels: Integers, importance: Floats, portion: float = 1.0
) -> list[Matrix]:
    """Those of least penalised log-loss, for some of the sensors that the scores are `fused` from.

    `fused` is (estimates, classes), and `weights` (estimates, sensors, classes). `importance`
    (estimates,) sums to the number of tracks. Classes count alike, so none gains by being common.
    Tracks that are a `portion` of all stand for all, so that the prior holds them back no more.
    """
    n, sensors, classes = weights.shape
    tracks = np.bincount(labels, importance, classes)
    # A class's only track was judged by nodes that lacked the class. It is left out, and so are
    # absent classes, or the fit would learn that they never come.
    taught = tracks > 1.5
    share = tracks[taught].sum() / max(taught.sum(), 1) * taught / tracks.clip(1)
    importance = importance * share[labels] / portion
    spread = SPREAD * min(tracks.sum() / portion / ENOUGH_TRACKS, 1)
    features = spread * _centred(weights).reshape(n, -1)
    rivals = np.where(taught | (np.arange(classes) == labels[:, None]), 0, -np.inf)

    def loss(flat: Floats) -> tuple[float, Floats]:
        scores = fused + rivals + features @ flat.reshape(-1, classes)
        value, by_score = summed_log_loss(scores - at_label(scores, labels)[:, None], importance)
        by_score[np.arange(n), labels] -= importance
        return value + float(flat @ flat) / 2, (features.T @ by_score).ravel() + flat

    start = np.zeros(sensors * classes**2)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-5).x
    return list(map(Matrix, spread * best.reshape(sensors, classes, classes)))


def _centred(weights: Floats) -> Floats:
    return np.asarray(weights - weights.mean(axis=-1, keepdims=True))
