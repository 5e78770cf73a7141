"""The correction matrix applied to log-evidence: a multinomial logistic fit."""

import numpy as np
from scipy.optimize import minimize

from fusion_sim.classify.correction import Correction, train_shares
from fusion_sim.classify.embedding import times
from fusion_sim.classify.held_out import PARTS, held_out_folds
from fusion_sim.classify.kernel import log_loss
from fusion_sim.classify.sufficiency import ENOUGH_GROUPS
from fusion_sim.classify.validation import require_number
from fusion_sim.core.arrays import Floats, Integers

PENALTIES = (np.inf, 1.0, 0.1, 1e-2, 1e-3, 1e-4, 1e-5)  # tried in turn, while the loss falls
TOLERANCE = 1e-5  # of a mean loss: the optimiser settles it no more finely


class LogCorrection(Correction):
    """Weights w become z − min z, where z = [log(1 + w/knee), w/unit, gate] @ matrix.

    A neighbour rule's weight is a kernel density, whose logarithm is a log-likelihood; other nodes
    give log-likelihoods directly. The fit has both to draw on. The gate carries the intercept, and
    like the rest is zero for vacuous evidence. The matrix is drawn towards one that only rescales
    the evidence, as strongly as cross-validation asks. See `Correction` for the interface.

    Parameters
    ----------
    balanced, cautious, enough_groups : as for `Correction`.
    knee : evidence counts on a log scale above this share of the typical leading weight.
    intercept_scaling : the gate's height. The higher it is, the less the intercepts are held back.

    Attributes
    ----------
    matrix_ : (2C + 1, C)
    unit_ : the typical leading weight.
    penalty_ : the chosen pull; infinite if rescaling alone did best.

    Examples
    --------
    >>> correction = LogCorrection().fit([[3.0, 1.0], [2.0, 2.0]] * 50, [0, 1] * 50)
    >>> corrected = correction.transform([[2.0, 2.0], [0.0, 0.0]])
    >>> int(corrected[0].argmax()), corrected[1]
    (1, array([0., 0.]))
    """

    def __init__(
        self,
        balanced: bool = True,
        cautious: bool = True,
        *,
        enough_groups: int = ENOUGH_GROUPS,
        knee: float = 0.05,
        intercept_scaling: float = 3.0,
    ) -> None:
        super().__init__(balanced, cautious, enough_groups=enough_groups)
        self.knee = knee
        self.intercept_scaling = intercept_scaling

    def _fit(self, weights: Floats, y: Integers, groups: Integers | None, shares: Floats) -> Floats:
        require_number("knee", self.knee)
        require_number("intercept_scaling", self.intercept_scaling)
        self.unit_ = max(float(weights.max(axis=1).mean()), 1e-9)
        features = self._features(weights)
        parts = held_out_folds(y, groups, PARTS)
        paths = [
            _Path(features[train], y[train], train_shares(shares, y, train), self.unit_)
            for train, _ in parts
        ]
        least, scores = np.inf, np.empty_like(weights)
        # No weaker than a unit normal prior on each entry: a few rows are separable by chance.
        weakest = 1 / len(y) if self.cautious else 0
        for rung, penalty in enumerate(each for each in PENALTIES if each >= weakest):
            for path, (_, test) in zip(paths, parts, strict=True):
                scores[test] = features[test] @ path.matrix(penalty)
            loss = float(log_loss(np.ascontiguousarray(scores.T), y)[0] @ shares)
            # Any gain will do: an offset too small to prove still adds up over many looks.
            if loss < least - TOLERANCE:
                least, best = loss, rung
                held_out: Floats = scores - scores.min(axis=1, keepdims=True)
            elif rung > 1:  # the strongest penalty may change too little to show a gain
                break
        self.penalty_ = PENALTIES[best]
        self.matrix_ = _Path(features, y, shares, self.unit_).matrix(self.penalty_)
        return held_out

    def _transform(self, weights: Floats) -> Floats:
        scores = times(self._features(weights), self.matrix_)
        corrected: Floats = scores - scores.min(axis=1, keepdims=True)
        return corrected

    def _features(self, weights: Floats) -> Floats:
        relative = weights / self.unit_
        gate = -np.expm1(-relative.sum(axis=1, keepdims=True) / self.knee)
        logs = np.log1p(relative / self.knee)
        return np.concatenate([logs, relative, self.intercept_scaling * gate], axis=1)


class _Path:
    """Fits of one set of rows under weaker and weaker penalties, each starting from the last.

    Only the classes that occur compete in the loss. Any other keeps its rescaled evidence, where
    a plain fit would learn that it never happens.
    """

    def __init__(self, features: Floats, y: Integers, shares: Floats, unit: float) -> None:
        self.n_classes = features.shape[1] // 2
        self.present, self.y = np.unique(y, return_inverse=True)
        self.shares = shares
        self.features = np.ascontiguousarray(features.T)
        # With nothing to tell apart there is nothing to learn, and the evidence stays as it is.
        logs, plain = self._temperatures() if len(self.present) > 1 else (0.0, unit)
        identity = np.eye(self.n_classes)
        self.centre = np.hstack([logs * identity, plain * identity, np.zeros((self.n_classes, 1))])
        self.change = np.zeros((len(self.present), features.shape[1]))
        self.variances, self.axes = np.linalg.eigh(self.features * self.shares @ features)

    def matrix(self, penalty: float) -> Floats:
        """The matrix of least mean log-loss + penalty / 2 · ‖matrix − rescaling‖²."""
        matrix = self.centre.copy()
        if penalty == np.inf or len(self.present) < 2:
            return matrix.T
        # The features are nearly collinear; in whitened coordinates the descent takes few steps.
        stretch = 1 / np.sqrt(np.abs(self.variances) / (2 * len(self.present)) + penalty)
        basis = (self.axes * stretch).T

        def objective(flat: Floats) -> tuple[float, Floats]:
            change = flat.reshape(self.change.shape) @ basis
            loss, by_score = self._loss((self.centre[self.present] + change) @ self.features)
            gradient = by_score @ self.features.T + penalty * change
            return loss + penalty / 2 * (change**2).sum(), (gradient @ basis.T).ravel()

        start = (self.change @ self.axes / stretch).ravel()
        options = {"ftol": 1e-6, "gtol": 3e-4, "maxiter": 60}
        result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        self.change = result.x.reshape(self.change.shape) @ basis
        matrix[self.present] += self.change
        return matrix.T

    def _temperatures(self) -> Floats:
        """The best factors for the log and the plain features, if each class uses only its own."""
        kinds = self.features[[self.present, self.n_classes + self.present]]
        # A unit normal prior, centred on an equal share for both kinds, bounds a separable fit.
        prior, pull = np.full(2, 1 / 2), 1 / len(self.y)

        def objective(temperatures: Floats) -> tuple[float, Floats]:
            loss, by_score = self._loss(np.tensordot(temperatures, kinds, 1))
            moved = temperatures - prior
            return loss + pull / 2 * moved @ moved, np.tensordot(kinds, by_score) + pull * moved

        bounds = [(0, None)] * 2
        best: Floats = minimize(objective, prior, jac=True, bounds=bounds, tol=1e-5).x
        return best

    def _loss(self, scores: Floats) -> tuple[float, Floats]:
        losses, gradient = log_loss(scores, self.y)
        gradient *= self.shares
        return float(losses @ self.shares), gradient
