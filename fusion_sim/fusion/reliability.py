"""How much a sensor's evidence is worth: learned beforehand, and judged from conflict in a run."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from fusion_sim.arrays import Floats, Integers
from fusion_sim.fusion.evidence import at_label

SUSPICION = 0.1  # the prior chance that a sensor misleads, when judging it by the others
DOUBT = 0.02  # the same chance for the judges, so that one liar cannot condemn the rest

# Priors of the fit, for (scale, novelty, persistence): sensors are like each other, and together
# like independent, calibrated ones. They only decide what the calibration runs leave open.
_INDEPENDENT = np.array([[1.0], [1.0], [0.0]])
_SPREAD_BETWEEN_SENSORS = np.array([[0.3], [0.2], [0.2]])
_SPREAD_OF_MEAN = 1.0


@dataclass(frozen=True)
class Reliability:
    """The worth of one sensor's accumulated evidence. The defaults take it at face value."""

    scale: float = 1.0  # multiplies the weights: below 1 where sensors overlap or overstate
    novelty: float = 1.0  # what a further look adds; (1 - r) / (1 + r) for AR(1) noise
    persistence: float = 0.0  # the share of the error that no number of looks averages away
    discount: float = 1.0  # classical: the rest of the mass moves to the frame

    def factor(self, looks: Floats) -> Floats:
        """What the summed weights of so many looks are multiplied by."""
        looks = np.maximum(looks, 1)
        fresh = 1 + (looks - 1) * self.novelty
        effective = fresh / (1 + (fresh - 1) * self.persistence)
        return self.scale * effective / looks


def learn_reliability(
    scores: Floats, looks: Floats, labels: Integers, importance: Floats
) -> list[Reliability]:
    """The reliabilities under which the fused plausibilities have the least log-loss.

    `scores` (estimates, sensors, classes) are accumulated log-plausibilities, after `looks`
    (estimates, sensors) reports. `importance` (estimates,) sums to the number of tracks.
    """
    n_sensors = scores.shape[1]
    ahead_of_truth = scores - at_label(scores, labels[:, None])[..., None]
    looks = np.maximum(looks, 1)

    def loss(flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(3, n_sensors)
        scale, novelty, persistence = parameters
        fresh = 1 + (looks - 1) * novelty
        damping = 1 + (fresh - 1) * persistence
        share = fresh / damping / looks

        fused = np.einsum("ns,nsc->nc", scale * share, ahead_of_truth)
        top = fused.max(axis=1, keepdims=True)
        odds = np.exp(fused - top)
        normaliser = odds.sum(axis=1, keepdims=True)
        value = importance @ (top + np.log(normaliser))[:, 0]

        slope = np.einsum("nc,nsc->ns", importance[:, None] * odds / normaliser, ahead_of_truth)
        through_damping = slope * scale / (looks * damping**2)
        gradient = np.stack(
            [
                (slope * share).sum(axis=0),
                (through_damping * (looks - 1) * (1 - persistence)).sum(axis=0),
                -(through_damping * fresh * (fresh - 1)).sum(axis=0),
            ]
        )

        mean = parameters.mean(axis=1, keepdims=True)
        apart = (parameters - mean) / _SPREAD_BETWEEN_SENSORS
        off = (mean - _INDEPENDENT) / _SPREAD_OF_MEAN
        value += ((apart**2).sum() + (off**2).sum()) / 2
        gradient += apart / _SPREAD_BETWEEN_SENSORS + off / _SPREAD_OF_MEAN / n_sensors
        return float(value), gradient.ravel()

    start = np.repeat([0.5, 0.5, 0.1], n_sensors)
    bounds = [(0.0, None)] * n_sensors + [(0.0, 1.0)] * (2 * n_sensors)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return [Reliability(*map(float, column)) for column in best.reshape(3, n_sensors).T]


def trust(log_plausibility: Floats) -> Floats:
    """How far the other sensors bear each one out: (..., sensors) from (..., sensors, classes).

    `agreement` is the Bayes factor of "it sees what the others see" against "it says anything".
    Trust is the posterior of the former over its prior, so it is 1 until there is conflict.
    """
    doubted = np.log(DOUBT + (1 - DOUBT) * np.exp(log_plausibility))
    others = softmax(doubted.sum(axis=-2, keepdims=True) - doubted, axis=-1)
    own = softmax(log_plausibility, axis=-1)
    agreement = log_plausibility.shape[-1] * (own * others).sum(axis=-1)
    trusted: Floats = np.minimum(agreement / ((1 - SUSPICION) * agreement + SUSPICION), 1)
    return trusted
