"""PCR6 of many sources, against enumeration and against counting equal tuples."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusion_sim.belief import Frame, Mass, TooLargeError, combine
from fusion_sim.belief.pcr_integral import integrated_shares, quadrature


def enumerated_shares(values):
    """`values` is (sources, sets), with the frame last."""
    sources, sets = values.shape
    chosen = np.array(list(itertools.product(range(sets), repeat=sources)))
    named = sum((chosen == each).any(axis=1) for each in range(sets - 1))
    chosen = chosen[named > 1]
    masses = values[np.arange(sources), chosen]
    ratios = masses.prod(axis=1) / np.maximum(masses.sum(axis=1), 1e-300)
    return np.bincount(chosen.ravel(), (masses * ratios[:, None]).ravel(), sets)


def pcr6_of_copies(values, sources):
    """On two classes, tuples differ only in how many sources chose a, b and the frame."""
    result = np.zeros(3)
    for a in range(sources + 1):
        for b in range(sources + 1 - a):
            counts = np.array([a, b, sources - a - b])
            product = math.comb(sources, a) * math.comb(sources - a, b) * np.prod(values**counts)
            if a and b and product:
                result += product * counts * values / (counts @ values)
            else:
                result[0 if a else 1 if b else 2] += product
    return result


@pytest.mark.parametrize(("sources", "sets"), [(2, 40), (3, 12), (5, 5), (8, 3)])
@pytest.mark.parametrize("decades", [0.1, 3, 12, 100])
def test_shares_agree_with_enumeration_over_the_range_of_masses(rng, sources, sets, decades):
    values = 10 ** rng.uniform(-decades, 0, (sources, sets, 6))
    values[:, 1:, :2] *= rng.random((sources, sets - 1, 2)) < 0.6  # zeros, on the frame too
    values /= values.sum(axis=1, keepdims=True)
    expected = np.transpose([enumerated_shares(values[..., item]) for item in range(6)])
    assert_allclose(integrated_shares(values), expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize(("sources", "sets"), [(2, 1000), (13, 4), (1000, 200)])
def test_the_quadrature_gives_the_reciprocal(sources, sets):
    times, weights = quadrature(sources, sets)
    sums = np.geomspace((sources - 1) / sets, sources, 500)
    assert_allclose(np.exp(-np.outer(sums, times)) @ weights, 1 / sums, rtol=1e-10)


@pytest.mark.parametrize("sources", [13, 100])
def test_many_sources_in_a_batch(sources):
    values = np.array([[0.5, 0.3, 0.2], [1e-3, 2e-3, 0.997], [1 - 1e-9, 1e-9, 0], [0, 0, 1]])
    fused = combine([Mass.from_singletons(Frame(["a", "b"]), values)] * sources, "pcr6")
    expected = [pcr6_of_copies(each, sources) for each in values]
    assert_allclose(fused.to_singletons(), expected, rtol=1e-9, atol=1e-14)


def test_certain_sources_that_list_different_sets_share_by_their_number(frame):
    certain = [Mass(frame, {"tank": 1})] * 3 + [Mass(frame, {"car": 1})]
    unsure = [Mass(frame, {"tank": 0.5, "car": 0.5})] * 36
    fused = combine(certain + unsure, "pcr6")
    assert fused.mass("tank") == pytest.approx((3 + 36 / 4) / (4 + 36 / 2), rel=1e-9)


def test_disjoint_groups_combine_as_classes_do(frame):
    mass = Mass(frame, {("tank", "truck"): 0.5, "car": 0.3, frame.all: 0.2})
    fused = combine([mass] * 30, "pcr6")
    found = [fused.mass(("tank", "truck")), fused.mass("car"), fused.ignorance()]
    assert_allclose(found, pcr6_of_copies(np.array([0.5, 0.3, 0.2]), 30), rtol=1e-9)


def test_overlapping_sets_are_refused_and_not_approximated(m):
    with pytest.raises(TooLargeError, match="PCR6 of 30 sources"):
        combine([m] * 30, "pcr6")
