"""How much a sensor's evidence is worth: learned beforehand, and judged from conflict in a run."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.fusion.evidence import at_label, summed_log_loss
from fusion_sim.fusion.matrices import Matrix

SUSPICION = 0.1  # the prior chance that a sensor misleads, when judging it by the others
DOUBT = 0.02  # the same chance for the judges, so that one liar cannot condemn the rest

# Priors of the fit, for (scale, novelty, persistence): sensors are like each other, and together
# like independent, calibrated ones. They only decide what the calibration runs leave open.
_INDEPENDENT = np.array([[1.0], [1.0], [0.0]])
_SPREAD_BETWEEN_SENSORS = np.array([[0.3], [0.2], [0.2]])
_SPREAD_OF_MEAN = 1.0
_ENOUGH_TRACKS = 40  # to tell the sensors apart by the fit alone
_LEAST_SCALE = 1e-3  # if no sensor seems any good, their plain sum still names a leader


@dataclass(frozen=True)
class Reliability:
    """The worth of one sensor's accumulated evidence. The defaults take it at face value."""

    scale: float = 1.0  # multiplies the weights: below 1 where sensors overlap or overstate
    novelty: float = 1.0  # what a further look adds; (1 - r) / (1 + r) for AR(1) noise
    persistence: float = 0.0  # the share of the error that no number of looks averages away
    discount: float = 1.0  # classical: the rest of the mass moves to the frame
    matrix: Matrix | None = None  # a correction of the scaled weights

    def weighed(self, weights: Floats, looks: Floats) -> Floats:
        """The worth of weights, (..., sets), that are the sum of so many looks."""
        scaled = weights * self.factor(looks)[..., None]
        return scaled if self.matrix is None else self.matrix(scaled)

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
    (estimates, sensors) reports. `importance` (estimates,) sums to the number of tracks. As
    tracks run short the sensors are treated more and more alike, as in the plain sum.
    """
    # A class's only track was judged by nodes that lacked the class, so it condemns every sensor.
    importance = importance * ~np.isclose(np.bincount(labels, importance), 1)[labels]
    ahead_of_truth = scores - at_label(scores, labels[:, None])[..., None]
    looks = np.maximum(looks, 1)
    fitted = _fit_together(ahead_of_truth, looks, importance)
    fitted[0] = _unmuted_scales(fitted, ahead_of_truth, looks, importance)
    kept = min(importance.sum() / _ENOUGH_TRACKS, 1)
    blended = kept * fitted + (1 - kept) * fitted.mean(axis=1, keepdims=True)
    return [Reliability(*column) for column in blended.T.tolist()]


def _fit_together(ahead_of_truth: Floats, looks: Floats, importance: Floats) -> Floats:
    """The (scale, novelty, persistence) of least fused log-loss, (3, sensors)."""
    n_sensors = looks.shape[1]

    def loss(flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(3, n_sensors)
        scale, novelty, persistence = parameters
        fresh = 1 + (looks - 1) * novelty
        damping = 1 + (fresh - 1) * persistence
        share = fresh / damping / looks

        fused = np.einsum("ns,nsc->nc", scale * share, ahead_of_truth)
        value, by_score = summed_log_loss(fused, importance)
        slope = np.einsum("nc,nsc->ns", by_score, ahead_of_truth)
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
    bounds = [(_LEAST_SCALE, None)] * n_sensors + [(0.0, 1.0)] * (2 * n_sensors)
    best: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return best.reshape(3, n_sensors)


def _unmuted_scales(
    fitted: Floats, ahead_of_truth: Floats, looks: Floats, importance: Floats
) -> Floats:
    """Each scale, raised if need be to the one that fits its sensor alone over the sensors' number.

    A good sensor that repeats a better one adds nothing to the fit, but is needed when that one
    lies. A useless sensor is worth nothing alone either, and stays muted.
    """
    n_sensors = looks.shape[1]

    def loss(scale: Floats, gaps: Floats) -> tuple[float, Floats]:
        value, by_score = summed_log_loss(scale * gaps, importance)
        off = (scale - 1) / _SPREAD_OF_MEAN
        return value + float(off @ off) / 2, np.vdot(by_score, gaps) + off / _SPREAD_OF_MEAN

    scales = np.empty(n_sensors)
    for sensor, (scale, novelty, persistence) in enumerate(fitted.T):
        share = Reliability(1.0, novelty, persistence).factor(looks[:, sensor])
        gaps = share[:, None] * ahead_of_truth[:, sensor]
        least = n_sensors * scale
        alone = minimize(loss, least, (gaps,), jac=True, bounds=[(least, None)], tol=1e-3)
        scales[sensor] = alone.x[0] / n_sensors
    return scales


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
