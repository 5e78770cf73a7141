"""Choosing the metric, K, α and γ by how well they classify rows that are held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fusion_sim.classify.embedding import METRIC_FEATURES, Embedding
from fusion_sim.classify.held_out import PARTS, clear_gain, held_out_folds
from fusion_sim.classify.kernel import Kernel, KernelFit, KernelGoal, squared_loss
from fusion_sim.classify.neighbours import Neighbours, NeighbourSearch
from fusion_sim.classify.sufficiency import groups_per_class
from fusion_sim.core.arrays import Floats, Integers


@dataclass(frozen=True)
class TrainingSet:
    """Labelled rows, the units in which they are held out, and how their distances are measured."""

    X: Floats
    y: Integers
    groups: Integers
    refill: bool  # whether the rest of a class stands in for its rows that are held out
    plain: Embedding  # the part of the metric that has seen no label
    points: Floats  # the rows under `plain`
    floor: float | None = None  # that of the discriminant metric which follows it, if one does

    def metric(self) -> Embedding:
        """The metric, as learned from all the rows."""
        if self.floor is None:
            return self.plain
        return self.plain.discriminant(self.X, self.y, self.floor)

    def parts(self) -> Iterator[tuple[Integers, Floats]]:
        """Parts of the rows, each with the whole library in a metric learned without that part."""
        if self.floor is None:
            yield np.arange(len(self.y)), self.points
            return
        points = self.points[:, np.isfinite(self.plain.scale)]
        for train, test in held_out_folds(self.y, self.groups, PARTS):
            metric = Embedding.raw(points).discriminant(points[train], self.y[train], self.floor)
            yield test, metric(points)

    def held_out(self, k: int, rows: Integers) -> Iterator[tuple[Integers, Neighbours]]:
        """Blocks of `rows` with their neighbours in other groups."""
        for part, points in self.parts():
            yield from self.neighbours(points, k, np.intersect1d(rows, part))

    def neighbours(
        self, points: Floats, k: int, rows: Integers
    ) -> Iterator[tuple[Integers, Neighbours]]:
        """The same, where the library lies at `points`."""
        search = NeighbourSearch(points, self.groups)
        for block, found in search.blocks(points[rows], k, self.groups[rows]):
            if self.refill:
                factors = self.refill_factors(rows[block])
                stands_for = np.take_along_axis(factors, self.y[found.index], axis=1)
                found = replace(found, stands_for=stands_for)
            yield rows[block], found

    def refill_factors(self, rows: Integers) -> Floats:
        """(rows, C) n_class / (n_class − held out), which gives each class its full size again.

        Otherwise a row's own class is the one that is short, and a large K points away from it.
        """
        sizes = np.bincount(self.y)
        return np.asarray(sizes / np.maximum(sizes - self._members[self.groups[rows]], 1))

    @cached_property
    def _members(self) -> Integers:
        """(groups, C) counts of rows."""
        members = np.zeros((self.groups.max() + 1, self.y.max() + 1), np.int64)
        np.add.at(members, (self.groups, self.y), 1)
        return members

    def thinned(self, rows: int) -> "TrainingSet":
        """Evenly spaced rows: at least so many, and fewer than twice that."""
        kept = np.s_[:: max(len(self.y) // rows, 1)]
        X, y, groups, points = self.X[kept], self.y[kept], self.groups[kept], self.points[kept]
        return replace(self, X=X, y=y, groups=groups, points=points)

    def scorable(self, limit: int) -> Integers:
        """Up to `limit` evenly spaced rows whose class still has members when they are held out."""
        rows = np.flatnonzero(groups_per_class(self.y, self.groups)[self.y] > 1)
        return rows[np.linspace(0, len(rows) - 1, min(limit, len(rows))).astype(np.intp)]

    def mean_copies(self) -> int:
        """How many rows are identical to a row, on average. They all tie as its neighbours."""
        differs = np.any(self.X[1:] != self.X[:-1], axis=1)  # the rows are sorted
        copies = np.bincount(np.append(0, differs.cumsum()))
        return int(copies @ copies) // len(self.X)

    def skewness(self) -> float:
        """The largest of any feature, whatever its sign."""
        z_scores = self.points - self.points.mean(axis=0)
        return float(np.abs((z_scores * z_scores * z_scores).mean(axis=0)).max())


@dataclass(frozen=True)
class Tuner:
    """Learns a library's metric and kernel. `EvidentialKNN` documents the fields."""

    goal: KernelGoal
    n_neighbors: int | None
    max_neighbors: int
    min_gain: float
    min_skewness: float
    metric_floor: float
    max_rows: int

    def with_best_metric(self, library: TrainingSet) -> TrainingSet:
        """With a discriminant metric, and with ranks for z-scores, each only if it clearly wins."""
        some = library.thinned(self.max_rows)
        # The rule of thumb K = √rows, for each class.
        by_rule = min(round(np.sqrt(np.bincount(some.y)).sum()), self.max_neighbors)
        k = min(self.n_neighbors or by_rule, len(some.y))
        rows = self._scored_rows(some, k)
        if len(rows) == 0 or not 2 <= np.isfinite(library.plain.scale).sum() <= METRIC_FEATURES:
            return library

        def tried(candidate: TrainingSet) -> _Tried:
            return candidate, next(self._trials(candidate.thinned(self.max_rows), [k], rows))[1]

        def better(simple: _Tried, elaborate: _Tried) -> _Tried:
            wins = self._clearly_worse(simple[1], elaborate[1], some.groups[rows])
            return elaborate if wins else simple

        def plain_or_learned(plain: TrainingSet) -> _Tried:
            return better(tried(plain), tried(replace(plain, floor=self.metric_floor)))

        best = plain_or_learned(library)
        # On symmetric features ranks only pull in the tails, which a correction does better.
        if library.skewness() >= self.min_skewness:
            ranks = library.plain.ranked(library.X)
            ranked = replace(library, plain=ranks, points=ranks(library.X))
            best = better(best, plain_or_learned(ranked))
        return best[0]

    def best_kernel(self, library: TrainingSet, may_take_all: bool) -> Kernel | None:
        """The fitted kernel, or None if no row can be held out.

        K rises until it is clearly worse than the best so far, and the last K before that is kept.
        On weak features no K is clearly better than another for one look, but fusion sums many
        looks, and with them the library's noise, which a large K averages out.

        `max_neighbors` stands for no cut at all, if the library is small and we `may_take_all`. The
        two are not compared: the whole library shows class shares more, which a correction undoes.
        """
        n, ladder = len(library.y), self._ladder(len(library.y))
        rows = self._scored_rows(library, ladder[-1])
        if len(rows) == 0:
            return None
        least = None
        for fit, losses in self._trials(library, ladder, rows):
            if least is None or losses.mean() < least.mean():
                least = losses
            if self._clearly_worse(losses, least, library.groups[rows]):
                break
            chosen = fit
        at_top = self.n_neighbors is None and chosen.k == self.max_neighbors
        if may_take_all and at_top and n <= self.max_rows:
            far = chosen.far
            chosen = next(self._fits(library, [n], self._scored_rows(library, n)))[0]
            chosen.far = far  # evidence must die away as fast as it would have
        return self._with_own_gammas_if_better(chosen)

    def _with_own_gammas_if_better(self, fit: KernelFit) -> Kernel:
        """A class whose γ is too low by chance gains at every look, so each must clearly pay.

        They were fitted on these very rows, and are charged one unit of loss each (Akaike).
        """
        own = fit.best(by_class=True)
        if self.goal.loss is squared_loss:  # Zouhal's rule always has a γ for each class
            return own
        common, charge = fit.best(by_class=False), (fit.n_classes - 1) / len(fit.y)
        gains = fit.losses(common) - fit.losses(own) - charge
        return own if clear_gain(gains, np.arange(len(gains))) else common

    def _ladder(self, n_rows: int) -> list[int]:
        """The values of K to try: `max_neighbors`, halved again and again. The least is first."""
        if self.n_neighbors:
            return [min(self.n_neighbors, n_rows)]
        halved = [self.max_neighbors >> times for times in range(self.max_neighbors.bit_length())]
        return sorted({min(k, n_rows - 1) for k in halved})

    def _scored_rows(self, library: TrainingSet, k: int) -> Integers:
        """A quarter of `max_rows`; down to a 25th, if each has over `max_neighbors` neighbours."""
        if self.goal.loss is squared_loss:  # Zouhal's rule is defined on all rows
            return library.scorable(len(library.y))
        neighbours = max(self.max_neighbors, library.mean_copies(), 0 if self.n_neighbors else k)
        share = max(self.max_neighbors / neighbours / 4, 1 / 25)
        return library.scorable(max(int(share * self.max_rows), 1))

    def _fits(
        self, library: TrainingSet, ladder: list[int], rows: Integers
    ) -> Iterator[tuple[KernelFit, Integers]]:
        """For each K, from one search: the fit, and the order in which it holds the `rows`."""
        parts, blocks = zip(*library.held_out(ladder[-1], rows), strict=True)
        order = np.concatenate(parts)
        for k in ladder:
            near = list(blocks) if k == ladder[-1] else [each.nearest(k) for each in blocks]
            yield KernelFit(self.goal, near, library.y[order], library.y, k), order

    def _trials(
        self, library: TrainingSet, ladder: list[int], rows: Integers
    ) -> Iterator[tuple[KernelFit, Floats]]:
        """For each K: the fit, and the loss of each of `rows` with one γ for all classes."""
        for fit, order in self._fits(library, ladder, rows):
            yield fit, fit.losses(fit.best(by_class=False))[np.argsort(order)]

    def _clearly_worse(self, losses: Floats, best: Floats, groups: Integers) -> bool:
        """Whether the difference passes `min_gain` by more than its standard error over groups."""
        return clear_gain(losses - best - self.min_gain * best.mean(), groups)


_Tried = tuple[TrainingSet, Floats]  # a library under some metric, and its held-out losses
