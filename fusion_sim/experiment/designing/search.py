"""Which subsets to try, where there are too many to try all."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from math import fsum

Subset = frozenset[str]
Shortfalls = Callable[[list[Subset]], list[float]]
"""Tries subsets, and says how far each falls short of the requirements: 0 if it meets them."""


def every_subset(names: Iterable[str]) -> list[Subset]:
    names = list(names)
    return [frozenset(c) for size in range(len(names) + 1) for c in combinations(names, size)]


class Search:
    """A greedy search. Subsets are grown by the best gain for the price, and pruned."""

    def __init__(self, prices: Mapping[str, float], shortfalls: Shortfalls) -> None:
        self.prices, self.shortfalls = prices, shortfalls
        self.known: dict[Subset, float] = {}

    def run(self, fullest: Subset | None = None) -> None:
        """Then each member of the best so far is replaced in turn, until that gains nothing.

        Pruning starts from the `fullest` subset that is allowed, by default the whole.
        """
        self._prune(
            fullest or frozenset(self.prices)
        )  # finds sensors that are of use only together
        self._grow(frozenset(), barred="")
        done: set[Subset] = set()
        while (best := self._cheapest(list(self.known))) is not None and best not in done:
            done.add(best)
            for name in sorted(best):
                self._grow(best - {name}, name)

    def _grow(self, subset: Subset, barred: str) -> None:
        self._try([subset])
        while shortfall := self.known[subset]:
            added = [name for name in self.prices if name not in {*subset, barred}]
            larger = [subset | {name} for name in added]
            self._try(larger)
            gains = [
                (shortfall - self.known[each]) / (self.prices[name] + 1e-9)
                for name, each in zip(added, larger, strict=True)
            ]
            if max(gains, default=0) <= 0:
                return
            subset = larger[gains.index(max(gains))]
        self._prune(subset)

    def _prune(self, start: Subset) -> None:
        subset = self._cheapest([start])
        while subset:
            subset = self._cheapest([subset - {name} for name in sorted(subset)])

    def _cheapest(self, subsets: list[Subset]) -> Subset | None:
        """Of those that will do."""
        self._try(subsets)
        enough = (each for each in subsets if not self.known[each])
        return min(enough, key=lambda each: fsum(map(self.prices.__getitem__, each)), default=None)

    def _try(self, subsets: list[Subset]) -> None:
        new = [each for each in subsets if each not in self.known]
        self.known |= zip(new, self.shortfalls(new), strict=True)
