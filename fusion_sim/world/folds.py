"""A real table split into folds: which rows a node may learn, and which a run may show."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fusion_sim.errors import InputError
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.table import Table
from fusion_sim.world.scene import Flags, Floats, Integers, Library
from fusion_sim.world.streams import Streams, generator


class Folds:
    """Stratified, seeded folds that keep each group, or else each episode, on one side."""

    def __init__(self, scenario: Scenario, table: Table) -> None:
        assert scenario.data is not None
        self.table = table
        self.count = scenario.data.folds
        self.names = (*scenario.classes, *scenario.unknown_classes)
        self.known: Flags = table.labels < len(scenario.classes)
        self.groups = table.episodes if table.groups is None else table.groups
        rng = generator(scenario.seed, "folds")
        if self.groups is None:
            self.of_row = _deal_rows(table.labels, self.count, rng)
        else:
            self.of_row = _deal_groups(table.labels, self.groups, self.count, rng)
        self.complete: dict[str, Flags] = {
            name: np.isnan(x).sum(axis=1) == 0 for name, x in table.features.items()
        }
        for fold in range(self.count):
            for sensor in self.complete:
                if len(np.unique(table.labels[self.library_rows(sensor, fold)])) < 2:
                    raise InputError(
                        f"data.folds: with fold {fold} held out, sensor {sensor!r} has complete "
                        "rows of fewer than two classes to learn from; use more folds or more data"
                    )

    def library_rows(self, sensor: str, fold: int) -> Integers:
        """The table's rows that make up a sensor's library, in order."""
        return np.flatnonzero((self.of_row != fold) & self.known & self.complete[sensor])

    def library(self, sensor: str, fold: int) -> Library:
        """A sensor's complete training rows of known classes."""
        rows = self.library_rows(sensor, fold)
        groups = None if self.groups is None else self.groups[rows]
        return Library(self.table.features[sensor][rows], self.table.labels[rows], groups)

    def require_held_out(self, labels: Sequence[int]) -> None:
        """Refuse folds that have no row to show for one of these classes."""
        for fold in range(self.count):
            for label in np.setdiff1d(labels, self.table.labels[self.of_row == fold]):
                raise InputError(
                    f"data.folds: fold {fold} has no held-out row of class {self.names[label]!r} "
                    f"for runs to draw; use fewer than {self.count} folds, or add rows of it"
                )

    def draw_held_out(self, labels: Integers, uniform: Floats, fold: int) -> Integers:
        """A held-out row of each class in `labels`, picked by `uniform`."""
        pool = np.flatnonzero(self.of_row == fold)
        pool = pool[np.argsort(self.table.labels[pool], kind="stable")]
        sizes = np.bincount(self.table.labels[pool], minlength=len(self.names))
        starts = np.cumsum(sizes) - sizes
        return np.asarray(pool[starts[labels] + (uniform * sizes[labels]).astype(np.int64)])

    def draw_training(
        self, labels: Integers, uniform: Floats, fold: int, streams: Streams
    ) -> Integers:
        """The same from the training rows, for `labels` (runs, targets, looks).

        A held-out fold is a small sample, whose oddities many looks do not average away. To be
        like it, each track first resamples half a fold's worth of groups, or else of rows: a whole
        fold's worth lost the true class too often on small tables, where all that is learned errs.
        """
        rows = np.zeros_like(labels)
        for label in np.unique(labels):
            pool = np.flatnonzero((self.of_row != fold) & (self.table.labels == label))
            units = pool if self.groups is None else self.groups[pool]
            pool = pool[np.argsort(units, kind="stable")]
            sizes = np.unique(units, return_counts=True)[1]
            place, within = np.divmod(uniform * max(round(len(sizes) / self.count / 2), 1), 1)
            resampled = streams.of(self.names[label]).uniform_at(place.astype(np.int64))
            unit = (resampled * len(sizes)).astype(np.int64)
            picked = (np.cumsum(sizes) - sizes)[unit] + (within * sizes[unit]).astype(np.int64)
            rows = np.where(labels == label, pool[picked], rows)
        return rows


def _deal_rows(labels: Integers, folds: int, rng: np.random.Generator) -> Integers:
    """Shuffle each class and deal its rows out like cards."""
    of_row = np.empty(len(labels), dtype=np.int64)
    of_row[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % folds
    return of_row


def _deal_groups(
    labels: Integers, groups: Integers, folds: int, rng: np.random.Generator
) -> Integers:
    """Place whole groups so that each class is spread as evenly as they allow."""
    distinct, groups = np.unique(groups, return_inverse=True)
    if np.bincount(labels).max() < folds:
        raise InputError(f"data.folds: no class has as many as {folds} rows; use fewer folds")
    # The groups are renumbered at random because scikit-learn's own shuffle, before version 1.8,
    # undoes the stratification.
    renumbered = rng.permutation(len(distinct))[groups]
    of_row = np.empty(len(labels), dtype=np.int64)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # `Folds` has its own check
        for fold, (_, rows) in enumerate(
            StratifiedGroupKFold(folds).split(labels, labels, renumbered)
        ):
            of_row[rows] = fold
    return of_row
