"""The confusion matrix P of Guan, Zhao and Liu (2019), section 4.2."""

import numpy as np

from fusion_sim.classify.correction import Correction, train_shares
from fusion_sim.classify.embedding import times
from fusion_sim.classify.held_out import held_out_folds
from fusion_sim.core.arrays import Floats, Integers


class LinearCorrection(Correction):
    """Singleton masses α become αP, where P minimises ‖αP − T‖ (equation 8) for one-hot truth T.

    The rows of P are probabilities, so the mass on the frame stays as it is. See `Correction` for
    the interface.

    Parameters
    ----------
    balanced, cautious, enough_groups : as for `Correction`.

    Attributes
    ----------
    matrix_ : (C, C) P; entry (i, j) is the part of class i's mass that goes to class j.

    Examples
    --------
    A node that has its two classes the wrong way round:

    >>> LinearCorrection().fit([[9.0, 0.0], [0.0, 9.0]] * 30, [1, 0] * 30).matrix_.round(2)
    array([[0., 1.],
           [1., 0.]])
    """

    def _fit(self, weights: Floats, y: Integers, groups: Integers | None, shares: Floats) -> Floats:
        odds, top = _scaled_odds(weights)
        masses = odds / (odds.sum(axis=1, keepdims=True) + np.exp(-top))
        self.matrix_ = _fit_matrix(masses, y, shares, self.balanced)
        held_out = weights.copy()
        for train, test in held_out_folds(y, groups):
            if len(train):
                matrix = _fit_matrix(
                    masses[train], y[train], train_shares(shares, y, train), self.balanced
                )
                held_out[test] = _moved(weights[test], matrix)
        return held_out

    def _transform(self, weights: Floats) -> Floats:
        return _moved(weights, self.matrix_)


def _fit_matrix(masses: Floats, y: Integers, shares: Floats, balanced: bool) -> Floats:
    """The row-stochastic P of least squared error, by accelerated projected gradient descent."""
    identity = np.eye(masses.shape[1])
    weighted = masses.T * shares
    # The slight pull to the identity leaves a class alone if it never gets mass.
    gram = weighted @ masses + 1e-6 * identity
    target = weighted @ identity[y] + 1e-6 * identity
    step = 1 / gram.sum(axis=1, keepdims=True)  # row sums bound the curvature (Gershgorin)
    if balanced:  # a class with no rows cannot be given its equal share, so it keeps its mass
        step[np.bincount(y, minlength=len(identity)) == 0] = 0
    matrix = ahead = identity
    for iteration in range(1000):
        previous, matrix = matrix, onto_simplex(ahead - step * (gram @ ahead - target))
        if np.abs(matrix - ahead).max() < 1e-8:
            break
        ahead = matrix + iteration / (iteration + 3) * (matrix - previous)
    return matrix


def onto_simplex(rows: Floats) -> Floats:
    """The nearest rows that are non-negative and sum to one."""
    partial_sums = np.cumsum(np.sort(rows, axis=1)[:, ::-1], axis=1)
    shift = ((partial_sums - 1) / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)
    projected: Floats = np.maximum(rows - shift, 0)
    return projected


def _scaled_odds(weights: Floats) -> tuple[Floats, Floats]:
    """m_c / m_frame = exp(w_c) − 1, divided by exp(top) so as not to overflow; and top."""
    top = weights.max(axis=1, keepdims=True)
    return np.exp(weights - top) * -np.expm1(-weights), top


def _moved(weights: Floats, matrix: Floats) -> Floats:
    odds, top = _scaled_odds(weights)
    with np.errstate(divide="ignore"):
        moved: Floats = np.logaddexp(0, top + np.log(times(odds, matrix)))
    return moved
