"""Several views of one neighbourhood, each of which gives every class a score.

With the neighbours' offsets from the query as the rows of O, the hulls and the blend all minimise
‖aᵀO‖² + ridge·‖a‖² over coefficients a that sum to one. A hull takes the neighbours of one class,
and the blend takes them all.
"""

from collections.abc import Collection, Iterator

import numpy as np

from fusion_sim.classify.neighbours import BLOCK, Neighbours, NeighbourSearch
from fusion_sim.core.arrays import Floats, Integers

VIEWS = ("nearest", "count", "hull of 3", "hull", "blend")
HULL_RIDGE = (
    0.1  # in units of the neighbourhood's mean squared distance, which is the blend's ridge
)


def view_scores(
    search: NeighbourSearch,
    y: Integers,
    queries: Floats,
    k: int,
    leave_out: Integers | None = None,
    wanted: Collection[str] = VIEWS,
    hull_ridge: float = HULL_RIDGE,
) -> tuple[Floats, Floats]:
    """The scores (queries, C, views), and each query's distance to its nearest neighbour.

    `y` holds the classes of the library, and `leave_out` the group that each query may not see.
    Views that are not `wanted` score zero.
    """
    n_classes = y.max() + 1
    scores = np.zeros((len(queries), n_classes, len(VIEWS)))
    nearest = np.empty(len(queries))
    for rows, found in search.blocks(queries, k if wanted else 1, leave_out):
        index, squared = _in_order(found, k)
        nearest[rows] = np.sqrt(squared[:, 0])
        around = _Neighbourhoods(search.library, y, n_classes, queries[rows], index, squared)
        for view, score in around.scores(wanted, hull_ridge):
            scores[rows, :, VIEWS.index(view)] = score
    return scores, nearest


def _in_order(found: Neighbours, k: int) -> tuple[Integers, Floats]:
    """The `k` nearest, nearest first. Rows tied but for rounding keep the library's order."""
    rounded = found.squared.clip(max=np.finfo(np.float32).max).astype(np.float32)
    rounded[np.isinf(found.squared)] = np.inf
    # Floats above zero are in the same order as their bits, so one integer holds both sort keys.
    keys = (rounded.view(np.int32).astype(np.int64) << 32) + found.index
    cells = np.arange(len(keys))[:, None], keys.argsort(axis=1)[:, :k]
    return found.index[cells], found.squared[cells]


class _Neighbourhoods:
    """The library rows at `index` (queries, K) around each query, nearest first.

    An infinite entry of `squared` marks a place that no neighbour fills. Such a place is given a
    class of its own, which gets no score.
    """

    def __init__(
        self,
        library: Floats,
        y: Integers,
        n_classes: int,
        queries: Floats,
        index: Integers,
        squared: Floats,
    ) -> None:
        self.library, self.queries, self.index = library, queries, index
        self.filled = np.isfinite(squared)
        self.classes = np.where(self.filled, y[index], n_classes)
        self.squared = np.where(self.filled, squared, 0)
        # Lengths are relative to the neighbourhood, so dense and sparse regions score alike.
        self.unit = self.squared.sum(axis=1) / np.maximum(self.filled.sum(axis=1), 1) + 1e-24
        self.table_shape = len(index), n_classes + 1
        self.cells = (np.arange(len(index))[:, None] * (n_classes + 1) + self.classes).ravel()

    def scores(self, wanted: Collection[str], hull_ridge: float) -> Iterator[tuple[str, Floats]]:
        """Each wanted view, with its scores (queries, C). An added ½ keeps a logarithm finite."""
        if "nearest" in wanted:
            yield "nearest", -np.log(self._nearest_of_class() + 0.05)
        if "count" in wanted:
            yield "count", np.log(self._by_class(self.filled * 1.0) + 0.5)
        if "hull of 3" in wanted or "hull" in wanted:
            terms = self._hull_terms(hull_ridge)
            if "hull" in wanted:
                yield "hull", np.log(self._by_class(terms) + 0.5)
            if "hull of 3" in wanted:
                terms *= self._place_in_class() < 3
                yield "hull of 3", np.log(self._by_class(terms) + 0.5)
        if "blend" in wanted:
            blend = self._blend() * self.filled
            yield "blend", self._by_class(blend) / np.maximum(blend.sum(axis=1), 1e-12)[:, None]

    def _by_class(self, amounts: Floats) -> Floats:
        sums = np.bincount(self.cells, amounts.ravel(), self.table_shape[0] * self.table_shape[1])
        return np.asarray(sums.reshape(self.table_shape)[:, :-1])

    def _nearest_of_class(self) -> Floats:
        """A class with no neighbour is at least as far as the last one."""
        least = np.repeat(self.squared.max(axis=1), self.table_shape[1])
        np.minimum.at(least, self.cells, self.squared.ravel())
        return np.asarray(np.sqrt(least.reshape(self.table_shape)[:, :-1] / self.unit[:, None]))

    def _place_in_class(self) -> Integers:
        """How many nearer neighbours share each neighbour's class."""
        order, counts = np.argsort(self.cells, kind="stable"), np.bincount(self.cells)
        places = np.empty_like(order)
        places[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        return places.reshape(self.index.shape)

    def _offsets(self, queries: Integers) -> Iterator[tuple[Integers, Floats]]:
        """Blocks of `queries` that stay in a core's cache, each with its O (block, K, features)."""
        k, features = self.index.shape[1], self.library.shape[1]
        step = max(BLOCK // (4 * k * max(k, features)), 1)
        for start in range(0, len(queries), step):
            rows = queries[start : start + step]
            offsets = self.library.take(self.index[rows], axis=0)
            offsets -= self.queries[rows, None]
            offsets[~self.filled[rows]] = 0
            yield rows, offsets

    def _hull_terms(self, ridge: float) -> Floats:
        """Terms (queries, K) whose sum over a class's nearest few is 1 / their hull's minimum.

        That sum is ‖L⁻¹1‖², where LLᵀ = OOᵀ + ridge·I. With the entries between classes zeroed,
        one factorisation serves every class. NumPy has no batched triangular solve, so L⁻¹1 is
        read off the factor of the matrix with a border.
        """
        n, k = self.index.shape
        terms = np.empty((n, k))
        classes = self.classes.astype(np.min_scalar_type(self.classes.max()))  # quicker to compare
        for rows, offsets in self._offsets(np.arange(n)):
            bordered = np.zeros((len(rows), k + 1, k + 1))
            gram = np.matmul(offsets, offsets.transpose(0, 2, 1), out=bordered[:, :k, :k])
            gram *= classes[rows, :, None] == classes[rows, None, :]
            _add_to_diagonal(gram, ridge * self.unit[rows])
            bordered[:, k, :k] = np.sqrt(self.unit[rows, None])  # only the lower triangle is read
            bordered[:, k, k] = 1e30
            terms[rows] = np.linalg.cholesky(bordered)[:, k, :k] ** 2
        return terms

    def _blend(self) -> Floats:
        """The best coefficients (queries, K), up to a factor: (OOᵀ + ridge·I)⁻¹1."""
        k, features = self.index.shape[1], self.library.shape[1]
        blend, ones = np.ones(self.index.shape), np.ones((1, k, 1))
        # Neighbours that are all of one class give it the whole blend, whatever their coefficients.
        mixed = np.flatnonzero(np.any(self.classes != self.classes[:, :1], axis=1))
        for rows, offsets in self._offsets(mixed):
            ridge, transposed = self.unit[rows], offsets.transpose(0, 2, 1)
            if features < k:  # the smaller system 1 − O(OᵀO + ridge·I)⁻¹Oᵀ1 (Woodbury's identity)
                scatter = transposed @ offsets
                _add_to_diagonal(scatter, ridge)
                blend[rows] -= (offsets @ np.linalg.solve(scatter, transposed @ ones))[..., 0]
            else:
                gram = offsets @ transposed
                _add_to_diagonal(gram, ridge)
                blend[rows] = ridge[:, None] * np.linalg.solve(gram, ones)[..., 0]
        return blend


def _add_to_diagonal(matrices: Floats, amounts: Floats) -> None:
    diagonals = np.einsum("nii->ni", matrices)  # a view
    diagonals += amounts[:, None]
