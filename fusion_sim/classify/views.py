"""Several views of one neighbourhood, each of which gives every class a score."""

import numpy as np

from fusion_sim.classify.neighbours import BLOCK, Neighbours, NeighbourSearch
from fusion_sim.core.arrays import Floats, Integers

VIEWS = ("nearest", "count", "hull of 3", "hull", "blend")
HULL_RIDGE = 0.1  # both ridges are in units of the neighbourhood's mean squared distance
BLEND_RIDGE = 1.0


def view_scores(
    search: NeighbourSearch, y: Integers, queries: Floats, k: int, leave_out: Integers | None = None
) -> tuple[Floats, Floats]:
    """The scores (queries, C, views), and each query's distance to its nearest neighbour.

    `y` holds the classes of the library, and `leave_out` the group that each query may not see.
    """
    classes = np.eye(y.max() + 1)
    scores = np.empty((len(queries), len(classes), len(VIEWS)))
    nearest = np.empty(len(queries))
    step = max(BLOCK // (k * max(k, queries.shape[1])), 1)
    for block, found in search.blocks(queries, k, leave_out):
        index, squared = _in_order(found, k)
        nearest[block] = np.sqrt(squared[:, 0])
        for start in range(0, len(block), step):
            part = slice(start, start + step)
            offsets = search.library[index[part]] - queries[block[part], None]
            scores[block[part]] = _scores(offsets, squared[part], classes[y[index[part]]])
    return scores, nearest


def _in_order(found: Neighbours, k: int) -> tuple[Integers, Floats]:
    """The `k` nearest, nearest first. Rows tied but for rounding keep the library's order."""
    rounded = found.squared.clip(max=np.finfo(np.float32).max).astype(np.float32)
    order = np.lexsort((found.index, rounded, np.isinf(found.squared)))[:, :k]
    return np.take_along_axis(found.index, order, 1), np.take_along_axis(found.squared, order, 1)


def _scores(offsets: Floats, squared: Floats, member: Floats) -> Floats:
    """Score neighbours at `offsets` (n, K, features) whose one-hot classes are `member` (n, K, C).

    An infinite entry of `squared` (n, K) marks a place that no neighbour fills.
    """
    present = np.isfinite(squared)
    member = member * present[..., None]
    squared = np.where(present, squared, 0)
    # Lengths are relative to the neighbourhood, so dense and sparse regions score alike.
    unit = squared.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True).clip(1) + 1e-24
    lengths = np.sqrt(squared / unit)
    offsets = offsets * (present / np.sqrt(unit))[..., None]
    gram = offsets @ offsets.transpose(0, 2, 1)
    identity = np.eye(gram.shape[1])

    # A class with no neighbour is at least as far as the last one.
    nearest = np.where(member, lengths[..., None], lengths.max(axis=1)[:, None, None]).min(axis=1)

    # min ‖Σ aᵢ offsetᵢ‖² + ridge·‖a‖² over Σ aᵢ = 1 is 1 / ‖L⁻¹1‖², where LLᵀ = gram + ridge·I.
    # With the entries between classes zeroed, one factorisation serves every class, and the
    # leading terms of that norm give the hull of a class's nearest few.
    alike = member @ member.transpose(0, 2, 1)
    closeness = _forward_solved_ones(gram * alike + HULL_RIDGE * identity) ** 2
    rank_in_class = (member.cumsum(axis=1) * member).sum(axis=2)

    # The same minimum over all neighbours at once: a local linear regression of the labels.
    blend = np.linalg.solve(gram + BLEND_RIDGE * identity, present[..., None] * 1.0)[..., 0]
    blend /= blend.sum(axis=1, keepdims=True).clip(1e-12)

    def by_class(amounts: Floats) -> Floats:
        sums: Floats = (amounts[:, None] @ member)[:, 0]
        return sums

    views = [
        -np.log(nearest + 0.05),
        np.log(member.sum(axis=1) + 0.5),
        np.log(by_class(closeness * (rank_in_class <= 3)) + 0.5),
        np.log(by_class(closeness) + 0.5),
        by_class(blend),
    ]
    return np.stack(views, axis=2)


def _forward_solved_ones(matrices: Floats) -> Floats:
    """L⁻¹1 for each LLᵀ, read off the factor of the matrix bordered by ones.

    NumPy has no batched triangular solve, and its general one costs more than the factorisation.
    """
    bordered = np.pad(matrices, [(0, 0), (0, 1), (0, 1)], constant_values=1)
    bordered[:, -1, -1] = 1e30
    solved: Floats = np.linalg.cholesky(bordered)[:, -1, :-1].astype(np.float64)
    return solved
