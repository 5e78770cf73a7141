"""Drawing a table's rows as looks. All of one target's looks come from one group, if any."""

import numpy as np

from fusion_sim.core.arrays import Integers
from fusion_sim.world.streams import Streams


class Pool:
    """Rows in *cells*, each of one class and one group.

    With no groups, `share` narrows each track to a resample of that share of a class's rows.
    """

    def __init__(
        self, rows: Integers, labels: Integers, groups: Integers | None, share: float | None
    ) -> None:
        self.grouped, self.share = groups is not None, share if groups is None else None
        self.n_groups = 1 if groups is None else int(groups.max()) + 1
        keys = labels[rows] * self.n_groups + (0 if groups is None else groups[rows])
        self.rows = rows[np.argsort(keys, kind="stable")]
        self.keys, self.sizes = np.unique(keys, return_counts=True)
        self.starts = np.cumsum(self.sizes) - self.sizes

    def cells(self, labels: Integers, first: Integers, streams: Streams) -> Integers:
        """The cells for `labels`, (runs, targets, n), of targets whose `first` class is given.

        A target stays in its first group, unless that has no row of a later class.
        """
        luck = streams.of("group").uniform_at(np.zeros((1, 1, 1), np.int64))

        def any_of(classes: Integers) -> Integers:
            low, high = (self.keys.searchsorted(c * self.n_groups) for c in (classes, classes + 1))
            return np.minimum(low + (luck * (high - low)).astype(np.int64), len(self.keys) - 1)

        at_home = labels * self.n_groups + self.keys[any_of(first)] % self.n_groups
        nearest = np.minimum(self.keys.searchsorted(at_home), len(self.keys) - 1)
        return np.where(self.keys[nearest] == at_home, nearest, any_of(labels))

    def draw(
        self, labels: Integers, first: Integers, instants: Integers, streams: Streams
    ) -> Integers:
        """A row of each class in `labels`: the same for every sensor that looks at an instant."""
        cells, uniform = self.cells(labels, first, streams), streams.of("row").uniform_at(instants)
        sizes = self.sizes[cells]
        if self.share is not None:
            place = (uniform * np.maximum(np.rint(sizes * self.share), 1)).astype(np.int64)
            uniform = streams.of("resample").uniform_at(cells * len(self.rows) + place)
        return np.asarray(self.rows[self.starts[cells] + (uniform * sizes).astype(np.int64)])
