"""PCR6 at a cost linear in the sources and the sets, for masses on disjoint sets and the frame.

PCR6 returns to source i's set A the share m_i(A) · Σ Π_j m_j / Σ_j m_j, summed over the conflicting
tuples in which that source chose A. There are exponentially many tuples, but

    1 / Σ_j m_j = ∫ Π_j exp(−t·m_j) dt,    t from 0 to ∞,

so at each t the sum is a conjunctive product of the damped masses u_j = m_j·exp(−t·m_j), which
takes one multiplication of commonalities for each source.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fusion_sim.belief.log_table import Sets
from fusion_sim.core.arrays import Floats

_TOLERANCE = 1e-12  # the mass of the tuples that the quadrature need not cover
_STEP, _FIRST_X = 1 / 3, -11 / 3  # give 1 / Σ m to a relative 1e-11
_LEAST_EXPONENT = -60.0  # damping beyond it changes no sum, and subnormal numbers are slow


class Quadrature(NamedTuple):
    """∫ f(t) dt ≈ Σ weights · f(times)."""

    times: Floats
    weights: Floats


def is_integrable(sets: Sets, omega: int) -> bool:
    """Whether the sets other than the frame are non-empty and disjoint."""
    taken = 0
    for focal in sets:
        if focal == 0 or (focal != omega and focal & taken):
            return False
        taken |= focal
    return True


@lru_cache(maxsize=64)
def quadrature(sources: int, sets: int) -> Quadrature:
    """The trapezoid rule in x, where t = exp(x − exp(−x)) / sources (Takahasi and Mori 1974).

    A small Σ m needs a large t, but tuples of small masses weigh little. By Chernoff's bound, the
    tuples of n sources whose mean mass is below μ weigh at most (sets · μ)ⁿ together. With n the
    number of *other* sources, that holds for each share, however small the mass that claims it.
    """
    others = sources - 1
    least_sum = others * _TOLERANCE ** (1 / others) / sets
    last_time = -math.log(_TOLERANCE) / least_sum
    x = np.arange(_FIRST_X, math.log(last_time * sources) + _STEP, _STEP)
    times = np.exp(x - np.exp(-x)) / sources
    return Quadrature(times, _STEP * times * (1 + np.exp(-x)))


def integrated_shares(sources: Sequence[Floats]) -> Floats:
    """What the conflicts return to each set. All arrays are (sets, items), with the frame last."""
    masses = np.stack(sources)
    times, weights = quadrature(len(masses), masses.shape[1])
    exponents = np.maximum(masses[..., None] * -times, _LEAST_EXPONENT)
    damped = masses[..., None] * np.exp(exponents)  # (sources, sets, items, times)

    commonalities = damped.copy()
    commonalities[:, :-1] += damped[:, -1:]
    all_tuples = _product_of_the_others(damped.sum(axis=1, keepdims=True))
    # The other sources agree with a set if each chose it or the frame, which is their commonality.
    agreeing = _product_of_the_others(commonalities)
    # They agree with the frame if they all chose it, or if they agree on one of the smaller sets.
    on_smaller_sets = agreeing[:, :-1] - agreeing[:, -1:]
    agreeing[:, -1] += on_smaller_sets.sum(axis=1)

    conflicting = damped * (all_tuples - agreeing)
    shares = masses * np.maximum(conflicting @ weights, 0.0)
    return np.asarray(shares.sum(axis=0))


def _product_of_the_others(factors: Floats) -> Floats:
    """For each row, the product of all other rows. A row may be zero, so nothing is divided."""
    products = np.empty_like(factors)
    products[0] = 1.0
    for row in range(1, len(factors)):
        np.multiply(products[row - 1], factors[row - 1], out=products[row])
    later = factors[-1].copy()
    for row in reversed(range(len(factors) - 1)):
        products[row] *= later
        later *= factors[row]
    return products
