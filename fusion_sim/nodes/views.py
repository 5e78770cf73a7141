"""A second opinion for the default node on recorded data: further views of a look's neighbours."""

import numpy as np
from scipy.optimize import minimize

from fusion_sim.classify import PooledEvidentialKNN
from fusion_sim.classify.correction import row_shares
from fusion_sim.classify.kernel import log_loss
from fusion_sim.classify.sufficiency import groups_per_class, sufficiency
from fusion_sim.core.arrays import Floats, Integers

VIEWS = PooledEvidentialKNN(24, learn_spaces="quick", balanced=True)
LEAST_SUFFICIENCY = 0.4  # with fewer groups, held-out rows cannot tell which views to trust
LEAST_GAIN = 0.005  # of the loss; for less, the views are not worth their time
ALONE = np.array([1.0, 0.0])


def shares_of(own: Floats, views: Floats, labels: Integers, groups: Integers) -> Floats:
    """The factors on a node's own held-out weights and on its views', of least balanced log-loss.

    They give way to `ALONE` as groups run short, and are that if the views gain next to nothing.
    """
    used = groups_per_class(labels, groups)[labels] > 1
    both, y = np.stack([own[used].T, views[used].T]), labels[used]
    counts = row_shares(y, balanced=True) * len(y)

    def loss(factors: Floats) -> tuple[float, Floats]:
        losses, by_weight = log_loss(np.tensordot(factors, both, 1), y)
        moved = factors - 0.5  # a unit normal prior bounds the fit where classes are separable
        total = float(losses @ counts + moved @ moved / 2)
        return total, np.tensordot(both, by_weight * counts) + moved

    alone, together = (
        minimize(loss, ALONE, jac=True, bounds=[(0, None), (0, most)], tol=1e-6)
        for most in (0, None)
    )
    if together.fun > (1 - LEAST_GAIN) * alone.fun:
        return ALONE
    return np.asarray(ALONE + sufficiency(labels, groups) * (together.x - ALONE))
