"""The worth stage: how much a source's evidence counts, and how much each further look adds.

The n looks of a stretch share some of their errors, so they are worth fewer independent ones:

    fresh = 1 + (n − 1) · novelty,    effective = fresh / (1 + (fresh − 1) · persistence).

The second is Kish's (1965) effective sample size, for a share of the error that is common to all.
The summed weights are multiplied by scale · effective / n. One fit gives the three numbers of every
source together, by the least log-loss of the fused evidence on field runs.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from fusion_sim.core.arrays import Floats, Integers, first_to_last
from fusion_sim.fusion.evidence import at_label

SUSPICION = 0.1  # the prior chance that a sensor misleads, when judging it by the others
DOUBT_OF_JUDGES = 0.02  # the same chance for those others, so that one liar cannot condemn the rest

# The fit has a normal prior on (scale, log novelty, persistence), centred on the plain method's
# calibrated and independent looks. Short stretches cannot tell low novelty from high persistence,
# and the logarithm then prefers the second, under which a change of class is followed sooner.
_PLAIN = np.array([[1.0], [0.0], [0.0]])
_LEAST_SCALE = 1e-3  # above 0, so that useless sources still name a leader


@dataclass(frozen=True)
class Reliability:
    """The worth of one source's accumulated evidence. The defaults take it at face value.

    Parameters
    ----------
    scale : multiplies the weights; below 1 where sources overlap or overstate.
    novelty : what a further look adds; (1 − r) / (1 + r) for noise with autocorrelation r.
    persistence : the share of the error that no number of looks averages away.
    discount : Shafer's, where a strategy states one: the rest of the mass moves to the frame.
    """

    scale: float = 1.0
    novelty: float = 1.0
    persistence: float = 0.0
    discount: float = 1.0

    def factor(self, looks: Floats) -> Floats:
        """What the summed weights of so many looks are multiplied by."""
        looks = np.maximum(looks, 1)
        fresh = 1 + (looks - 1) * self.novelty
        effective = fresh / (1 + (fresh - 1) * self.persistence)
        return self.scale * effective / looks

    @property
    def per_look(self) -> float:
        """What a further look counts for as evidence of a change, which lasting errors are not."""
        return self.scale * self.novelty * self.discount


def learn_reliability(
    scores: Floats,
    looks: Floats,
    labels: Integers,
    importance: Floats,
    *,
    spread: float,
    spread_between: float,
    joint: bool = False,
) -> list[Reliability]:
    """The reliabilities under which the fused plausibilities have the least penalised log-loss.

    `scores` (estimates, sources, classes) are accumulated log-plausibilities, after `looks`
    (estimates, sources) reports. `importance` (estimates,) sums to the number of independent cases,
    so the prior decides what those leave open. Its deviation is `spread` for the mean over sources,
    and `spread_between` for their differences in scale and persistence. If the last source is a
    `joint` node, the plain method is that node alone.
    """
    # From here on the estimates are the last axis, along which NumPy is quickest.
    ahead_of_truth = first_to_last(scores - at_label(scores, labels[:, None])[..., None]).copy()
    looks, sources = np.maximum(looks.T.copy(), 1), looks.shape[1]
    plain = np.tile(_PLAIN, sources)
    plain[0, :-1] *= not joint
    between = np.array([[spread_between], [spread], [spread_between]])

    def loss(flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(3, sources)
        scale, log_novelty, persistence = parameters[..., None]
        novelty = np.exp(log_novelty)
        fresh = 1 + (looks - 1) * novelty
        damping = 1 + (fresh - 1) * persistence
        share = fresh / damping / looks

        fused = np.einsum("sn,scn->cn", scale * share, ahead_of_truth)
        top = fused.max(axis=0)
        odds = np.exp(fused - top)
        total = odds.sum(axis=0)
        value = importance @ (top + np.log(total))

        by_factor = np.einsum("cn,scn->sn", odds, ahead_of_truth) * (importance / total)
        through_damping = by_factor * scale / (looks * damping**2)
        gradient = np.stack(
            [
                np.vecdot(by_factor, share),
                np.vecdot(through_damping, fresh - 1) * (1 - persistence[:, 0]),
                -np.vecdot(through_damping, fresh * (fresh - 1)),
            ]
        )

        mean = (parameters - plain).mean(axis=1, keepdims=True)
        apart = (parameters - plain - mean) / between
        off = mean / spread
        value += ((apart**2).sum() + (off**2).sum()) / 2
        gradient += apart / between + off / spread / sources
        return float(value), gradient.ravel()

    start = np.repeat([0.5, -0.3, 0.1], sources)
    bounds = [each for each in ((_LEAST_SCALE, None), (None, 0), (0, 1)) for _ in range(sources)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return [Reliability(a, math.exp(b), c) for a, b, c in best.reshape(3, sources).T.tolist()]


def trust(log_plausibility: Floats) -> Floats:
    """How far the other sensors bear each one out: (..., sensors) from (..., sensors, classes).

    `agreement` is the Bayes factor of "it sees what the others see" against "it says anything".
    Trust is the posterior of the former over its prior, so it is 1 until there is conflict.
    """
    doubted = np.log(DOUBT_OF_JUDGES + (1 - DOUBT_OF_JUDGES) * np.exp(log_plausibility))
    others = softmax(doubted.sum(axis=-2, keepdims=True) - doubted, axis=-1)
    own = softmax(log_plausibility, axis=-1)
    agreement = log_plausibility.shape[-1] * (own * others).sum(axis=-1)
    trusted: Floats = np.minimum(agreement / ((1 - SUSPICION) * agreement + SUSPICION), 1)
    return trusted
