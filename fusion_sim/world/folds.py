"""A real table split into folds: which rows a node may learn, and which a run may show."""

import math
import warnings
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed
from fusion_sim.recordings.empty_cells import filled_in
from fusion_sim.scenario import Scenario, Table
from fusion_sim.scenario.data import TRAIN
from fusion_sim.world.duplicates import originals
from fusion_sim.world.pool import Pool
from fusion_sim.world.streams import generator
from fusion_sim.world.thinning import thinned

CASES_BEYOND_MARGIN = 12  # of each class, that a sample of a table leaves for calibration to see


class Folds:
    """Stratified, seeded folds that keep each group, or else each episode, on one side.

    A row that is a copy of another says nothing new, so no node learns it and no run draws it.
    The rows are dealt anew for each repeat, and folds are numbered through all the repeats. A fixed
    split is one fold, which holds out the test rows.
    """

    def __init__(self, scenario: Scenario, table: Table) -> None:
        assert scenario.data is not None
        self.scenario, self.table = scenario, table
        self.count = scenario.data.folds if table.split is None else 1
        self.names = (*scenario.classes, *scenario.unknown_classes)
        rows = np.arange(len(table.labels))
        original = rows if scenario.is_replay else originals(table, scenario.data.folds)
        if table.split is not None:
            # Of equal rows, the first test row stands for all, so that none of them is learned.
            tests, first = np.flatnonzero(table.split != TRAIN)[::-1], rows.copy()
            first[original[tests]] = tests
            original = first[original]
        self.original = original
        self.copies = int(np.sum(original != rows))
        self.usable: Flags = (table.labels >= 0) & (original == rows)
        self.known: Flags = self.usable & (table.labels < len(scenario.classes))
        self.groups = table.episodes if table.groups is None else table.groups
        later = [("folds", repeat) for repeat in range(1, scenario.data.repeats)]
        streams = [generator(scenario.seed, *names) for names in [("folds",), *later]]
        self.dealings = np.array([self._dealt(rng) for rng in streams])  # (repeats, rows)
        if self.groups is None and table.split is None:
            self.dealings = self.dealings[:, original]
        self.of_row = self.dealings[0]
        self._learned: dict[int, Flags] = {}
        self._pools: dict[tuple[int, bool], Pool] = {}
        self._medians: dict[tuple[str, int], Floats] = {}
        self.shown = table.features  # by sensor; corruption replaces them in a copy for testing
        self.has_look = {sensor: table.has_look(sensor) for sensor in table.features}
        for fold in range(self.count * len(self.dealings)):
            offered = ~self.held_out(fold) & self.known
            for sensor, has_look in self.has_look.items():
                if len(np.unique(table.labels[offered & has_look])) < 2:
                    raise InputError(
                        f"data.folds: with fold {fold} held out, sensor {sensor!r} has complete "
                        "rows of fewer than two classes to learn from; use more folds or more data"
                    )

    def held_out(self, fold: int) -> Flags:
        """The rows that a fold does not learn from. The fold -1 learns from all."""
        if fold < 0:
            return np.zeros(len(self.of_row), bool)
        repeat, place = divmod(fold, self.count)
        return np.asarray(self.dealings[repeat] == place)

    def learned(self, fold: int) -> Flags:
        """The rows that training may show: those not held out, or a sample if they are too many."""
        if fold not in self._learned:
            assert self.scenario.data is not None
            rows, most = ~self.held_out(fold), self.scenario.data.training_rows
            if np.count_nonzero(rows & self.known) > most:
                rows &= self._sample(rows & self.known, most)
            self._learned[fold] = rows
        return self._learned[fold]

    def _sample(self, offered: Flags, most: int) -> Flags:
        """The rows that one run may show stay together: an episode, or a target's group."""
        scenario, table = self.scenario, self.table
        rows = np.arange(len(offered))
        groups = rows if self.groups is None else self.groups
        units = rows if scenario.is_one_look else groups
        if scenario.is_replay and table.episodes is not None:
            units = table.episodes
        of_joint_node = np.all(list(self.has_look.values()), axis=0)
        distinct = {each.tobytes(): each for each in (*self.has_look.values(), of_joint_node)}
        offers = [offered & each for each in distinct.values()]
        fusion, rng = scenario.fusion, generator(scenario.seed, "training rows")
        least = math.ceil(max(CASES_BEYOND_MARGIN / fusion.risk, 1 / fusion.false_alarm))
        return thinned(table.labels, offers, units, groups, most, least, rng)

    @cached_property
    def tested(self) -> Integers:
        """The labelled rows that are held out. A copy is, only if its original is held out too."""
        with_original = (self.dealings == self.dealings[:, self.original]).all(axis=0)
        flags = with_original & (self.of_row < self.count) & (self.table.labels >= 0)
        return np.asarray(np.flatnonzero(flags))

    def library_rows(self, sensor: str, fold: int) -> Integers:
        """The table's rows that make up a sensor's library, in order."""
        return np.flatnonzero(self.learned(fold) & self.known & self.has_look[sensor])

    def medians(self, sensor: str, fold: int) -> Floats:
        """Of each of a sensor's columns, among the rows that a fold learns from."""
        if (sensor, fold) not in self._medians:
            rows = self.table.features[sensor][self.learned(fold) & self.known]
            columns = self.table.columns[sensor]
            if blank := [columns[at] for at in np.flatnonzero(np.isnan(rows).all(axis=0))]:
                raise InputError(
                    f"sensor {sensor!r}: {listed(blank)} is empty in all the rows that training "
                    "learns from; leave it out of the sensor's columns"
                )
            self._medians[sensor, fold] = np.nanmedian(rows, axis=0)
        return self._medians[sensor, fold]

    def features(self, sensor: str, fold: int, rows: Integers) -> Floats:
        """A sensor's looks in some rows, with a fold's medians in any empty cells."""
        features, has_look = self.shown[sensor][rows], self.has_look[sensor][rows]
        if np.isnan(features).any(where=has_look[..., None]):
            features = filled_in(features, self.medians(sensor, fold))
        return features

    def require_held_out(self, labels: Sequence[int]) -> None:
        """Refuse folds that have no row to show for one of these classes."""
        for fold in range(self.count * len(self.dealings)):
            for label in np.setdiff1d(labels, self.table.labels[self.usable & self.held_out(fold)]):
                raise InputError(
                    f"data.folds: fold {fold} has no held-out row of class {self.names[label]!r} "
                    f"for runs to draw; use fewer than {self.count} folds, or add rows of it"
                )

    def pool(self, fold: int, held_out: bool) -> Pool:
        """The rows that evaluation runs draw from, or those that training runs do."""
        if (fold, held_out) not in self._pools:
            if held_out:
                rows = np.flatnonzero(self.held_out(fold) & self.usable)
            else:
                rows = np.flatnonzero(self.learned(fold) & self.known)
            # A held-out fold is a small sample, whose oddities many looks do not average away. To
            # be like it, a training track resamples half a fold's worth of rows: a whole fold's
            # worth lost the true class too often on small tables, where all that is learned errs.
            share = None if held_out else 1 / (2 * self.count)
            self._pools[fold, held_out] = Pool(rows, self.table.labels, self.groups, share)
        return self._pools[fold, held_out]

    def _dealt(self, rng: np.random.Generator) -> Integers:
        """Each row's fold. Known classes are dealt first, so that other rows cannot sway them."""
        if self.table.split is not None:
            return np.asarray(self.table.split == TRAIN, np.int64)
        labels, known = self.table.labels, self.known
        of_row = np.empty(len(labels), dtype=np.int64)
        if self.groups is None:
            of_row[known] = _deal_rows(labels[known], self.count, rng)
            of_row[~known] = _deal_rows(labels[~known], self.count, rng)
            return of_row
        of_group = np.full(self.groups.max() + 1, -1)
        groups = self.groups[known]
        of_group[groups] = _deal_groups(labels[known], groups, self.count, rng)
        first = np.unique(self.groups, return_index=True)[1]
        of_group[of_group < 0] = _deal_rows(labels[first][of_group < 0], self.count, rng)
        return np.asarray(of_group[self.groups])


def _deal_rows(labels: Integers, folds: int, rng: np.random.Generator) -> Integers:
    """Shuffle each class and deal its rows out like cards."""
    of_row = np.empty(len(labels), dtype=np.int64)
    of_row[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % folds
    return of_row


def _deal_groups(
    labels: Integers, groups: Integers, folds: int, rng: np.random.Generator
) -> Integers:
    """Place whole groups so that each class is spread as evenly as they allow."""
    from sklearn.model_selection import StratifiedGroupKFold  # slow to import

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
