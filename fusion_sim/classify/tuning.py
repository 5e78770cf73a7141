"""Choosing the metric, K, α and γ by how well they classify rows that are held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fusion_sim.classify.embedding import METRIC_FEATURES, Embedding
from fusion_sim.classify.held_out import clear_gain, held_out_folds
from fusion_sim.classify.kernel import (
    TEXTBOOK_ALPHA,
    TEXTBOOK_K,
    Kernel,
    KernelFit,
    Loss,
    squared_loss,
)
from fusion_sim.classify.neighbours import Neighbours, NeighbourSearch
from fusion_sim.classify.sufficiency import groups_per_class
from fusion_sim.core.arrays import Floats, Integers

K_LADDER = (1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 150, 300)
WHOLE_ROWS = 4000  # up to here, to take every row costs a query no more than to search for 300
WHOLE_PAIRS = 600_000  # of a held-out row and a neighbour, as many as the ladder's last rung has
SCORED_ROWS = 1200  # more held-out rows cost time, and barely move so few parameters
SCREENING_LADDER = (8, 80)
SCREENING_ROWS = 600
SCREENING_LIBRARY = 5000  # rows, and 50 of each class, show which metric is best
SCORED_PAIRS = 10**6  # of a row and a neighbour; binds only when hundreds of duplicates tie
NEGLIGIBLE = 0.005  # of the loss: on weak features, differences this small are the library's noise
SKEWED = 1.0  # some feature's skewness must pass this for ranks to be tried

SHRINKAGES = (0.5, 0.1, 0.003)  # of the learned metrics to try; None stands for the plain one


@dataclass(frozen=True)
class TrainingSet:
    """Labelled rows, the units in which they are held out, and their unlearned metric."""

    X: Floats
    y: Integers
    groups: Integers
    plain: Embedding
    refill: bool  # whether the rest of a class stands in for its rows that are held out

    def metric(self, shrinkage: float | None, rows: Integers | slice = slice(None)) -> Embedding:
        """The plain metric, or one with this shrinkage learned from `rows`."""
        if shrinkage is None:
            return self.plain
        return self.plain.discriminant(self.X[rows], self.y[rows], shrinkage)

    @cached_property
    def _plain_points(self) -> Floats:
        return self.plain(self.X)

    def _points(self, shrinkage: float | None, train: Integers) -> Floats:
        """All the rows under `metric`, without mapping them to ranks again."""
        if shrinkage is None:
            return self._plain_points
        points = self._plain_points[:, np.isfinite(self.plain.scale)]
        return Embedding.raw(points).discriminant(points[train], self.y[train], shrinkage)(points)

    def held_out(
        self, shrinkage: float | None, k: int, rows: Integers
    ) -> Iterator[tuple[Integers, Neighbours]]:
        """Blocks of `rows` with their neighbours in other groups.

        A learned metric has seen labels, so each row is measured by one learned without its part.
        """
        everything = np.arange(len(self.y))
        parts = held_out_folds(self.y, self.groups) if shrinkage else [(everything, everything)]
        for train, test in parts:
            points = self._points(shrinkage, train)
            asked = np.intersect1d(rows, test)
            search = NeighbourSearch(points, self.groups)
            for part, found in search.blocks(points[asked], k, self.groups[asked]):
                yield asked[part], self._refilled(asked[part], found) if self.refill else found

    def _refilled(self, rows: Integers, found: Neighbours) -> Neighbours:
        """Give each class its full size again: a neighbour counts n_class / (n_class − held out).

        Otherwise a row's own class is the one that is short, and a large K points away from it.
        """
        sizes = np.bincount(self.y)
        left = sizes - self._members[self.groups[rows]]
        factors = sizes / np.maximum(left, 1)
        return replace(found, stands_for=np.take_along_axis(factors, self.y[found.index], axis=1))

    @cached_property
    def _members(self) -> Integers:
        """(groups, C) counts of rows."""
        members = np.zeros((self.groups.max() + 1, self.y.max() + 1), np.int64)
        np.add.at(members, (self.groups, self.y), 1)
        return members

    def thinned(self, rows: int) -> "TrainingSet":
        """Evenly spaced rows: at least so many, and fewer than twice that."""
        step = max(len(self.y) // rows, 1)
        return replace(self, X=self.X[::step], y=self.y[::step], groups=self.groups[::step])

    def scorable(self, limit: int) -> Integers:
        """Up to `limit` evenly spaced rows whose class still has members when they are held out."""
        rows = np.flatnonzero(groups_per_class(self.y, self.groups)[self.y] > 1)
        copies = np.unique(self.X, axis=0, return_counts=True)[1]
        limit = min(limit, max(SCORED_PAIRS * len(self.X) // int(copies @ copies), 200))
        return rows[np.linspace(0, len(rows) - 1, min(limit, len(rows))).astype(np.intp)]


@dataclass(frozen=True)
class Tuner:
    """Learns whichever of `k`, `alpha` and `gamma` is None."""

    library: TrainingSet
    k: int | None
    alpha: float | None
    gamma: Floats | None
    power: float
    loss: Loss

    def best_metric(self) -> tuple[TrainingSet, float | None]:
        """A shrinkage, and then ranks in place of z-scores, each only where it clearly wins."""
        library = self.library
        some = library.thinned(max(SCREENING_LIBRARY, 50 * (library.y.max() + 1)))
        screen, rows = replace(self, library=some), some.scorable(SCREENING_ROWS)
        varying = np.isfinite(library.plain.scale).sum()
        if len(rows) == 0 or not 2 <= varying <= METRIC_FEATURES:
            return library, None
        shrinkage, losses = screen._best_shrinkage(rows)
        # On symmetric features ranks only pull in the tails, which a correction does better.
        z_scores = library.plain(library.X)
        if np.abs(((z_scores - z_scores.mean(axis=0)) ** 3).mean(axis=0)).max() < SKEWED:
            return library, shrinkage
        ranks = library.plain.ranked(library.X)
        ranked = replace(self, library=replace(some, plain=ranks))
        on_ranks, losses_on_ranks = ranked._best_shrinkage(rows)
        if screen._clearly_worse(losses, losses_on_ranks, rows):
            return replace(library, plain=ranks), on_ranks
        return library, shrinkage

    def _best_shrinkage(self, rows: Integers) -> tuple[float | None, Floats]:
        ladder = self._ladder(SCREENING_LADDER)
        shrinkages = [None, *SHRINKAGES]
        losses = [
            min((each for _, each in self._trials(shrinkage, ladder, rows)), key=np.mean)
            for shrinkage in shrinkages
        ]
        best = int(np.argmin([each.mean() for each in losses]))
        best = best if self._clearly_worse(losses[0], losses[best], rows) else 0
        return shrinkages[best], losses[best]

    def best_kernel(
        self, shrinkage: float | None, scales: Floats | None, may_take_all: bool
    ) -> Kernel:
        """The fitted kernel at the largest K that is not clearly worse than the best.

        On weak features no K is clearly better than another for one look, but fusion sums many
        looks, and with them the library's noise, which a large K averages out.

        The last rung stands for no cut at all, if the library is small and we `may_take_all`. The
        two are not compared: the whole library shows class shares more, which a correction undoes.
        """
        n = len(self.library.y)
        rows = self.library.scorable(n if self.loss is squared_loss else SCORED_ROWS)
        given = self.k is not None and self.alpha is not None and self.gamma is not None
        if given or len(rows) == 0:  # nothing to learn, or nothing to learn it from
            gamma = self.gamma if scales is None else scales**-self.power
            assert gamma is not None
            return Kernel(self.k or TEXTBOOK_K, self.alpha or TEXTBOOK_ALPHA, gamma, self.power)
        ladder = self._ladder(K_LADDER)
        fits, losses = [], []
        for fit, each in self._trials(shrinkage, ladder, rows):
            fits.append(fit)
            losses.append(each)
            best = int(np.argmin([each.mean() for each in losses]))
            if self._clearly_worse(each, losses[best], rows) and len(losses) > best + 2:
                break
        chosen = next(
            fit
            for fit, each in zip(fits[::-1], losses[::-1], strict=True)
            if not self._clearly_worse(each, losses[best], rows)
        )
        if may_take_all and self.k is None and chosen.k == K_LADDER[-1] and n <= WHOLE_ROWS:
            far, some = chosen.far, rows[:: -(-len(rows) * n // WHOLE_PAIRS)]
            chosen, _ = next(self._trials(shrinkage, [n], some))
            chosen.far = far  # evidence must die away as fast as it would have
        return chosen.best(self.alpha, self.gamma, self.loss, scales)

    def _ladder(self, rungs: tuple[int, ...]) -> list[int]:
        """The values of K to try."""
        n = len(self.library.y)
        return [min(self.k, n)] if self.k else sorted({min(k, n - 1) for k in rungs})

    def _trials(
        self, shrinkage: float | None, ladder: list[int], rows: Integers
    ) -> Iterator[tuple[KernelFit, Floats]]:
        """For each K, from one search: the fit, and the loss of each of `rows` with a common γ."""
        parts, blocks = zip(*self.library.held_out(shrinkage, ladder[-1], rows), strict=True)
        order, y = np.concatenate(parts), self.library.y
        for k in ladder:
            exact = self.loss is squared_loss
            near = list(blocks) if k == ladder[-1] else [each.nearest(k) for each in blocks]
            fit = KernelFit(near, y[order], y, k, self.power, exact)
            kernel = fit.best(self.alpha, self.gamma, self.loss)
            yield fit, fit.losses(kernel, self.loss)[np.argsort(order)]

    def _clearly_worse(self, losses: Floats, best: Floats, rows: Integers) -> bool:
        """Whether the paired difference passes its standard error over groups, and matters."""
        return clear_gain(losses - best - NEGLIGIBLE * best.mean(), self.library.groups[rows])
