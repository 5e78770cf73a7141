"""Tasking policies: where a sensor that cannot look at every target should look next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fusion_sim.arrays import Floats


@dataclass(frozen=True)
class Outlook:
    """What the centre knows when one sensor is about to look. It holds nothing of the truth."""

    gap: Floats  # (tracks, classes) how far each class trailed the leader at the latest estimate
    overlap: Floats  # (classes, classes) Bhattacharyya coefficients of this sensor's looks
    waited: Floats  # (tracks,) seconds since this sensor last looked
    lots: Floats  # (tracks,) uniform random numbers


Policy = Callable[[Outlook], Floats]
"""How much each track needs the look. The sensor takes the neediest of those that it can see."""


def informed(outlook: Outlook) -> Floats:
    """The doubt that one look can remove: Σ p_c · p_d · (1 − overlap of c and d)."""
    odds = np.exp(-outlook.gap)
    shares = odds / odds.sum(axis=1, keepdims=True)
    return np.asarray(np.einsum("tc,cd,td->t", shares, 1 - outlook.overlap, shares))


def round_robin(outlook: Outlook) -> Floats:
    return outlook.waited


def at_random(outlook: Outlook) -> Floats:
    return outlook.lots
