"""Contextual discounting, with its rates learned (Mercier, Quost and Denœux, 2008)."""

import numpy as np

from fusion_sim.belief import Frame, Mass, learn_contextual_discount
from fusion_sim.classify.correction import Correction, train_shares
from fusion_sim.classify.held_out import held_out_folds
from fusion_sim.core.arrays import Floats, Integers


class ContextualCorrection(Correction):
    """Each class's plausibility pl becomes 1 − β·(1 − pl), with a reliability β for each class.

    The discounted mass has a focal set for every set of classes. The weights returned are the
    least that give the same ratios of plausibility, so Dempster's rule ranks as it would on that
    mass. See `Correction` for the interface.

    Attributes
    ----------
    reliability_ : (C,) how far the source is believed when it speaks against each class.
    """

    def _fit(self, weights: Floats, y: Integers, groups: Integers | None, shares: Floats) -> Floats:
        held_out = weights.copy()
        for train, test in held_out_folds(y, groups):
            if len(train):
                learned = _learned(weights[train], y[train], train_shares(shares, y, train))
                held_out[test] = _discounted(weights[test], learned)
        self.reliability_ = _learned(weights, y, shares)
        return held_out

    def _transform(self, weights: Floats) -> Floats:
        return _discounted(weights, self.reliability_)


def _masses(weights: Floats) -> Mass:
    return Mass.from_weights(Frame(range(weights.shape[1])), weights)


def _learned(weights: Floats, y: Integers, shares: Floats) -> Floats:
    return np.array([*learn_contextual_discount(_masses(weights), y.tolist(), shares).values()])


def _discounted(weights: Floats, reliability: Floats) -> Floats:
    logs = _masses(weights).log_plausibility()
    with np.errstate(divide="ignore"):
        scores = np.logaddexp(np.log(reliability) + logs, np.log1p(-reliability))
    scores[logs == 0] = 0  # not even rounding may make evidence of none
    return np.asarray(scores - scores.min(axis=1, keepdims=True))
