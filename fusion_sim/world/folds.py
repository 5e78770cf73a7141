"""A real table split into folds: which rows a node may learn, and which a run may show."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fusion_sim.errors import InputError
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.table import Table
from fusion_sim.world.scene import Flags, Floats, Integers, Library
from fusion_sim.world.streams import generator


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
                rows = self.library_rows(sensor, fold)
                where = f"complete rows for sensor {sensor!r} to learn from"
                self._require(range(len(scenario.classes)), rows, fold, where)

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
            rows = np.flatnonzero(self.of_row == fold)
            self._require(labels, rows, fold, "held-out rows to draw from")

    def draw(self, labels: Integers, uniform: Floats, fold: int, *, held_out: bool) -> Integers:
        """A row of each class in `labels`, picked by `uniform` from one side of the fold."""
        pool = np.flatnonzero((self.of_row == fold) == held_out)
        pool = pool[np.argsort(self.table.labels[pool], kind="stable")]
        sizes = np.bincount(self.table.labels[pool], minlength=len(self.names))
        starts = np.cumsum(sizes) - sizes
        return np.asarray(pool[starts[labels] + (uniform * sizes[labels]).astype(np.int64)])

    def _require(self, labels: Sequence[int], rows: Integers, fold: int, what: str) -> None:
        sizes = np.bincount(self.table.labels[rows], minlength=len(self.names))
        for label in labels:
            if sizes[label] == 0:
                mine = self.table.labels == label
                extent = f"{mine.sum()} row(s)"
                if self.groups is not None:
                    extent += f" in {len(np.unique(self.groups[mine]))} group(s) or episode(s)"
                raise InputError(
                    f"data.folds: in fold {fold + 1} of {self.count}, class {self.names[label]!r} "
                    f"has no {what}. The table has {extent} of it; use fewer folds, add rows, or "
                    "leave the class out"
                )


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
    if len(distinct) < folds or np.bincount(labels).max() < folds:
        raise InputError(
            f"data.folds: {len(labels)} rows in {len(distinct)} group(s) or episode(s) are too few "
            f"for {folds} folds; use fewer folds"
        )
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
