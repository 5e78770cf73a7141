"""Tasking: where a sensor that cannot look at every target should look next.

A policy never sees the calibrated margins, only a working margin that follows from the risk. So it
acts in calibration runs just as it does afterwards, and the margins hold with the loop closed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.errors import InputError
from fusion_sim.fusion.evidence import TIE
from fusion_sim.scenes.aiming import Mount

ALLOWANCE = 0.5  # with several rivals, margins come out about this far above −ln(risk)
LIKELIEST = 3  # classes that `informed` supposes to be the true one
LAST_STEP = 1.5  # is added to the gaps that are left, since even the smallest takes a look to close
AFTERTHOUGHT = 0.5  # the weight of doubt, which ranks the tracks that seem to be finished
TURNS = 4  # a turn counts as so many, since a track that is left unfinished must be come back to


@dataclass(frozen=True)
class Outlook:
    """What the centre knows when one sensor is about to look. It holds nothing of the truth."""

    sensor: str
    gap: Floats  # (tracks, classes) how far each class trailed the leader at the latest estimate
    margin: float  # roughly the gap past which a class is ruled out
    contending: Flags  # (tracks, classes) the hypothesis set, as it would be with that margin
    overlap: Floats  # (classes, classes) Bhattacharyya coefficients of this sensor's looks
    others: Floats  # (classes, classes) the same for a look by each other sensor with a capacity
    waited: Floats  # (tracks,) seconds since this sensor last looked
    turn: Floats  # (tracks,) the looks that it would lose in turning there
    lots: Floats  # (tracks,) uniform random numbers
    # (tracks,) the share of a whole look that this one would add, as it shares errors with the last
    fresh: Floats | float = 1.0
    # (classes, classes) where a requirement needs a target of the first class told from the second
    required: Flags | None = None


Policy = Callable[[Outlook], Floats]
"""How much each track needs the look. The sensor takes the neediest of those that it can see."""


@dataclass(frozen=True)
class Tasking:
    """A policy, and the sensors that it directs."""

    policy: Policy
    margin: float
    mounts: Mapping[str, Mount]  # by sensor
    # By sensor whose errors last, the k in fresh = tanh(k · seconds waited). That is
    # (1 − r) / (1 + r), for a correlation r that dies away exponentially.
    renewal: Mapping[str, float] = field(default_factory=dict)
    required: Flags | None = None  # see `Outlook`

    def contending(self, gap: Floats, before: Flags | bool = True) -> Flags:
        """A class that has passed the working margin stays out until it leads."""
        return (before & (gap <= self.margin)) | (gap <= TIE)

    def need(self, outlook: Outlook) -> Floats:
        count = len(outlook.lots)
        wrong = InputError(f"a tasking policy must give a number for each of {count} tracks")
        renewal = self.renewal.get(outlook.sensor)
        fresh = 1.0 if renewal is None else np.tanh(renewal * outlook.waited)
        answer = self.policy(replace(outlook, fresh=fresh, required=self.required))
        try:
            need = np.asarray(answer, float)
        except (TypeError, ValueError):
            raise wrong from None
        if need.shape != (count,) or np.isnan(need).any():
            raise wrong
        return need


def informed(outlook: Outlook) -> Floats:
    """The share of a track's remaining gaps that one look is expected to close.

    That is one over the looks that it still needs, and serving the shortest job first gives the
    least mean wait. A track counts for less as far as other tasked sensors would serve it better.
    The gaps that a requirement needs closed count once more, as a job of their own.
    """
    # Axes are (the rival class, the class supposed true, tracks): NumPy is quick on long last axes.
    gap, contending = outlook.gap.T.copy(), outlook.contending.T.copy()
    true = np.argsort(outlook.gap, axis=1).T[:LIKELIEST].copy()
    of_true = true * gap.shape[1] + np.arange(gap.shape[1])  # flat positions
    shares = softmax(-gap, axis=0)
    rivals = contending[:, None] | ~contending.take(of_true)
    rivals &= true != np.arange(len(gap))[:, None, None]
    left = rivals * np.maximum(outlook.margin + gap.take(of_true) - gap[:, None], 0)
    chances = (contending.sum(axis=0) > 1) * shares.take(of_true)  # none if it is finished
    jobs = [left] if outlook.required is None else [left, left * outlook.required.T.take(true, 1)]
    weights = [chances / (job.sum(axis=0) + LAST_STEP) for job in jobs]

    def rate(overlap: Floats) -> Floats:
        overlap = overlap.clip(1e-9, 1)
        # The expected log-likelihood ratio, for normal looks.
        drift = (-4 * np.log(overlap.T)).take(true, 1)
        closed = sum(
            (weight * np.minimum(drift, job).sum(axis=0)).sum(axis=0)
            for weight, job in zip(weights, jobs, strict=True)
        )
        doubt = ((1 - overlap) @ shares * shares).sum(axis=0)
        return np.asarray(closed + AFTERTHOUGHT * doubt + 1e-300)

    own, others = rate(outlook.overlap), rate(outlook.others)
    gain = own * outlook.fresh
    return gain / (1 + TURNS * outlook.turn * gain) * (own / (own + others)) ** 2


def round_robin(outlook: Outlook) -> Floats:
    return outlook.waited


def at_random(outlook: Outlook) -> Floats:
    return outlook.lots
