"""The neighbour search against sorting every distance."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fusion_sim.classify.neighbours import NeighbourSearch

LIBRARIES = {
    "plane": lambda rng: rng.normal(size=(1500, 2)),
    "wide": lambda rng: rng.normal(size=(300, 40)),
    "lattice": lambda rng: rng.integers(20, size=(1500, 2)).astype(float),
    "binary": lambda rng: rng.integers(2, size=(300, 12)).astype(float),
    "far apart": lambda rng: rng.integers(9, size=(300, 3)) + 1e9 * rng.integers(3, size=(300, 1)),
    "heavy tails": lambda rng: rng.standard_cauchy(size=(300, 5)) ** 3,
    "tiny": lambda rng: rng.normal(size=(300, 5)) * 1e-60,
}


@pytest.mark.parametrize("leave_out", [False, True])
@pytest.mark.parametrize("k", [1, 7, 120])
@pytest.mark.parametrize("kind", LIBRARIES)
def test_the_search_agrees_with_brute_force(kind, k, leave_out):
    library = LIBRARIES[kind](np.random.default_rng(0))
    groups = np.arange(len(library)) // 3
    queries = library[:60]
    squared = cdist(queries, library, "sqeuclidean")
    if leave_out:
        squared[groups[:60, None] == groups] = np.inf
    kth = np.sort(squared)[:, [k - 1]]
    tied = np.isclose(squared, kth, rtol=1e-9, atol=0)
    nearer = (squared < kth) & ~tied
    expected = nearer + tied * (k - nearer.sum(axis=1, keepdims=True)) / tied.sum(1, keepdims=True)

    shares = np.zeros_like(expected)
    search = NeighbourSearch(library, groups)
    for rows, found in search.blocks(queries, k, groups[:60] if leave_out else None):
        np.add.at(shares, (rows[:, None], found.index), found.shares(k))
        listed = np.isfinite(found.squared)
        true = squared[rows[:, None], found.index]
        np.testing.assert_allclose(found.squared[listed], true[listed], rtol=1e-13)
    np.testing.assert_allclose(shares, expected)


def test_no_array_of_queries_by_library_is_made():
    points = np.random.default_rng(0).normal(size=(4000, 12))
    tracemalloc.start()
    answered = sum(len(rows) for rows, _ in NeighbourSearch(points).blocks(points, 5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answered == 4000
    assert peak < 4000 * 4000  # under one byte for each pair
