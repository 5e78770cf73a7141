"""Exact nearest neighbours, in bounded memory, with ties shared out fairly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import repeat
from operator import iadd
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from fusion_sim.core.arrays import Floats, Integers

TIE = 1e-9  # squared distances this close, relatively, are equal but for rounding
BLOCK = 2**18  # numbers in a working array: about the size of a core's cache
CENTRE_ROWS = 200  # any point amid the rows keeps the short lists short, so a sample gives it
FEW_FEATURES = 10  # up to here, differences are quicker by column than by row


@dataclass(frozen=True)
class Neighbours:
    """Library rows near each query, (queries, width), in no order.

    They include the K nearest and any tied with the K-th, and may include a few more. Lines are
    padded to a common width with infinite distances.
    """

    index: Integers
    squared: Floats
    stands_for: Floats | None = None  # how many rows each entry represents, if not one

    def shares(self, k: int) -> Floats:
        """How much each entry counts among the `k` nearest: 1, 0, or a fraction for a tie.

        Rows tied at the K-th distance divide the places that are left equally, so that the order
        of the library decides nothing.
        """
        shares = np.isfinite(self.squared).astype(np.float64)
        crowded = np.flatnonzero(shares.sum(axis=1) > k)
        if len(crowded):
            squared = self.squared[crowded]
            kth = np.partition(squared, k - 1, axis=1)[:, k - 1 : k]
            nearer = squared < kth * (1 - TIE)
            tied = (squared <= kth * (1 + TIE)) & ~nearer
            places = k - nearer.sum(axis=1, keepdims=True)
            shares[crowded] = nearer + tied * (places / tied.sum(axis=1, keepdims=True))
        if self.stands_for is not None:
            shares *= self.stands_for
            shares *= k / np.maximum(shares.sum(axis=1, keepdims=True), k)
        return shares

    def nearest(self, k: int) -> "Neighbours":
        """Narrower lines that still hold the `k` nearest and their ties, nearest first."""
        ordered = self._ordered
        if k >= ordered.index.shape[1]:
            return ordered
        within = ordered.squared <= ordered.squared[:, k - 1 : k] * (1 + TIE)
        return ordered._at(np.s_[:, : within.any(axis=0).sum()])

    @cached_property
    def _ordered(self) -> "Neighbours":
        return self._at((np.arange(len(self.index))[:, None], self.squared.argsort(axis=1)))

    def _at(self, cells: Any) -> "Neighbours":
        stands_for = None if self.stands_for is None else self.stands_for[cells]
        return Neighbours(self.index[cells], self.squared[cells], stands_for)

    def count(self, amounts: Floats, k: int) -> None:
        """Multiply `amounts`, which are zero for padding, by the `shares`, in place."""
        if self.stands_for is not None:
            amounts *= self.shares(k)
            return
        long = np.flatnonzero(np.isfinite(self.squared[:, k:]).any(axis=1))  # the rest count whole
        amounts[long] *= Neighbours(self.index[long], self.squared[long]).shares(k)


class NeighbourSearch:
    """Euclidean search in a library (n, features) whose rows may belong to `groups` (n,).

    A fast, inexact method draws up a short list that is sure to hold the true neighbours, whose
    distances then come from plain differences. So no digits are lost to cancellation, and a
    query's result does not depend on the batch that it came in.
    """

    def __init__(self, library: Floats, groups: Integers | None = None) -> None:
        self.library = library
        self.groups = np.arange(len(library)) if groups is None else groups
        self._centre = np.median(library[:: len(library) // CENTRE_ROWS + 1], axis=0)
        self._reach = np.abs(library - self._centre).max() or 1.0
        unit = (library - self._centre) / self._reach
        # [q, 1, |q|²] @ this = |q − x|²
        terms = [-2 * unit.T, _squared_norms(unit), np.ones(len(unit))]
        self._expansion = np.vstack(terms).astype(np.float32, order="C")
        self._columns = library.T.copy() if library.shape[1] <= FEW_FEATURES else None

    def blocks(
        self, queries: Floats, k: int, leave_out: Integers | None = None
    ) -> Iterator[tuple[Integers, Neighbours]]:
        """Yield (positions in `queries`, their neighbours) until every query has had its turn.

        `leave_out` gives, for each query, the group whose rows may not be its neighbours.
        """
        n, features = self.library.shape
        k = min(k, n)
        pending = np.arange(len(queries))
        # Room for a usual group's own rows. Queries of the few larger groups end up in the scan.
        own = 0 if leave_out is None else np.quantile(np.bincount(self.groups), 0.9)
        width = k + 1 + int(own)
        if width * 2.0 ** min(features, 64) * 16 < n:  # a tree wins for few features and small K
            settled = np.zeros(len(queries), dtype=bool)
            for rows in _slices(pending, BLOCK // (width * features)):
                index = self._tree.query(queries[rows], width)[1].clip(max=n - 1)
                listed = np.ones(index.shape, dtype=bool)
                if leave_out is not None:
                    listed = self.groups[index] != leave_out[rows, None]
                squared = self._squared(queries[rows], index)
                beyond = squared[:, -1].copy()
                squared[~listed] = np.inf
                # A tie may go on past the end of the list; the scan below finds all of it.
                whole = beyond > np.partition(squared, k - 1, axis=1)[:, k - 1] * (1 + 2 * TIE)
                settled[rows] = whole
                if whole.any():
                    yield rows[whole], Neighbours(index[whole], squared[whole])
            pending = pending[~settled]
        for rows in _slices(pending, max(2 * BLOCK // n, 16)):  # twice, in single precision
            yield rows, self._scan(queries[rows], k, None if leave_out is None else leave_out[rows])

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.library)

    def _scan(self, queries: Floats, k: int, leave_out: Integers | None) -> Neighbours:
        """Short-list by one single-precision matrix product, allowing for its rounding."""
        n, features = self.library.shape
        if k == n:
            squared = cdist(queries, self.library, "sqeuclidean")
            if leave_out is not None:
                self._bar(squared, leave_out)
            return Neighbours(np.broadcast_to(np.arange(n), squared.shape), squared)
        # Past the clip, the slack below lists the whole library.
        unit = np.clip(queries - self._centre, -1e12 * self._reach, 1e12 * self._reach)
        unit /= self._reach
        norms = _squared_norms(unit)
        extended = np.column_stack([unit, np.ones(len(unit)), norms]).astype(np.float32)
        scores = extended @ self._expansion
        if leave_out is not None:
            self._bar(scores, leave_out)
        # Floats above zero are in the same order as their bits, and integers partition faster.
        kth = np.partition(scores.view(np.int32), k - 1, axis=1)[:, k - 1].view(np.float32)
        kth = np.maximum(kth, 0, dtype=np.float64)
        # A score is off by at most u (|q| + |x|)² ≤ u (8 |q|² + 2 d²), u = (features + 6) / 2²⁴.
        # That holds for the K-th score and for its rivals, hence twice, with a little to spare.
        slack = (features + 6) * 2.0**-24 * (17 * norms + 5 * kth) + 1e-30
        limit = np.minimum(kth + slack, np.finfo(np.float32).max).astype(np.float32)
        return self._listed(queries, np.flatnonzero(scores <= limit[:, None]))

    def _bar(self, table: NDArray[Any], leave_out: Integers) -> None:
        """In a table of queries by library, put each query's own group infinitely far away."""
        rows, groups = self._by_group
        starts, ends = (groups.searchsorted(leave_out, side) for side in ("left", "right"))
        for line, start, end in zip(table, starts.tolist(), ends.tolist(), strict=True):
            line[rows[start:end]] = np.inf  # quicker than a mask of the whole table

    @cached_property
    def _by_group(self) -> tuple[Integers, Integers]:
        rows = np.argsort(self.groups, kind="stable")
        return rows, self.groups[rows]

    def _listed(self, queries: Floats, cells: Integers) -> Neighbours:
        """The neighbours at `cells`, rising flat positions in a table of queries by library."""
        starts = np.arange(len(queries) + 1) * len(self.library)
        first = np.searchsorted(cells, starts)
        counts = np.diff(first)
        least, width = counts.min(), max(counts.max(), 1)
        # Each line is a window on `cells`. A short one runs on into the next, and that is padding.
        index = sliding_window_view(np.append(cells, np.zeros(width, int)), width)[first[:-1]]
        index -= starts[:-1, None]
        padding = np.arange(least, width) >= counts[:, None]
        index[:, least:][padding] = 0
        squared = self._squared(queries, index)
        squared[:, least:][padding] = np.inf
        return Neighbours(index, squared)

    def _squared(self, queries: Floats, index: Integers) -> Floats:
        """Squared distances from each query to the library rows on its line of `index`."""
        if self._columns is not None:
            squares = map(_squared_differences, self._columns, queries.T, repeat(index))
            return reduce(iadd, squares)
        squared = np.empty(index.shape)
        step = max(BLOCK // (4 * index.shape[1] * queries.shape[1]), 1)
        for start in range(0, len(queries), step):
            part = slice(start, start + step)
            differences = self.library.take(index[part], axis=0)
            differences -= queries[part, None]
            squared[part] = _squared_norms(differences)
        return squared


def _squared_differences(column: Floats, values: Floats, index: Integers) -> Floats:
    differences = column.take(index)
    differences -= values[:, None]
    differences *= differences
    return differences


def _squared_norms(vectors: Floats) -> Floats:
    norms: Floats = np.einsum("...i,...i->...", vectors, vectors)
    return norms


def _slices(rows: Integers, size: int) -> Iterator[Integers]:
    size = max(size, 1)
    return (rows[start : start + size] for start in range(0, len(rows), size))
