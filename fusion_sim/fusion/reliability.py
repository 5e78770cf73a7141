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

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.fusion.evidence import at_label

SUSPICION = 0.1  # the prior chance that a sensor misleads, when judging it by the others
DOUBT_OF_JUDGES = 0.02  # the same chance for those others, so that one liar cannot condemn the rest

# The fit has a normal prior on (scale, log novelty, persistence), centred on the plain method's
# calibrated and independent looks. Short stretches cannot tell low novelty from high persistence,
# and the logarithm then prefers the second, under which a change of class is followed sooner.
_PLAIN = np.array([[1.0], [0.0], [0.0]])
SPREAD_OF_MEAN = 1.0
SPREAD_BETWEEN_SOURCES = np.array([[0.25], [1.0], [0.25]])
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
    scores: Floats, looks: Floats, labels: Integers, importance: Floats, *, joint: bool = False
) -> list[Reliability]:
    """The reliabilities under which the fused plausibilities have the least penalised log-loss.

    `scores` (estimates, sources, classes) are accumulated log-plausibilities, after `looks`
    (estimates, sources) reports. `importance` (estimates,) sums to the number of independent cases,
    so the prior decides what those leave open. If the last source is a `joint` node, the plain
    method is that node alone.
    """
    ahead_of_truth = scores - at_label(scores, labels[:, None])[..., None]
    looks, sources = np.maximum(looks, 1), looks.shape[1]
    plain = np.tile(_PLAIN, sources)
    plain[0, :-1] *= not joint

    def loss(flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(3, sources)
        scale, novelty, persistence = parameters[0], np.exp(parameters[1]), parameters[2]
        fresh = 1 + (looks - 1) * novelty
        damping = 1 + (fresh - 1) * persistence
        share = fresh / damping / looks

        fused = np.einsum("ns,nsc->nc", scale * share, ahead_of_truth)
        top = fused.max(axis=1, keepdims=True)
        odds = np.exp(fused - top)
        total = odds.sum(axis=1, keepdims=True)
        value = importance @ (top + np.log(total))[:, 0]

        by_score = odds * (importance[:, None] / total)
        by_factor = np.einsum("nc,nsc->ns", by_score, ahead_of_truth)
        through_damping = by_factor * scale / (looks * damping**2)
        gradient = np.stack(
            [
                (by_factor * share).sum(axis=0),
                (through_damping * (looks - 1) * (1 - persistence)).sum(axis=0) * novelty,
                -(through_damping * fresh * (fresh - 1)).sum(axis=0),
            ]
        )

        mean = (parameters - plain).mean(axis=1, keepdims=True)
        apart = (parameters - plain - mean) / SPREAD_BETWEEN_SOURCES
        off = mean / SPREAD_OF_MEAN
        value += ((apart**2).sum() + (off**2).sum()) / 2
        gradient += apart / SPREAD_BETWEEN_SOURCES + off / SPREAD_OF_MEAN / sources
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
