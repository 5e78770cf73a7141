"""Test rows spoilt as in trusted multi-view classification: a view of a wrong class, or noise.

After Han and others (ICLR 2021) and Xu and others (AAAI 2024). Training rows stay as they are.
"""

from dataclasses import dataclass

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.scenario import ColumnsSensor, Scenario
from fusion_sim.world.folds import Folds
from fusion_sim.world.streams import generator


@dataclass(frozen=True)
class Corrupted:
    """A table's rows as they are tested in one repeat."""

    features: dict[str, Floats]  # by sensor
    wrong_class: Flags  # (rows,) one sensor shows a row of another class
    noisy: Flags  # (rows,)


def corrupted(scenario: Scenario, folds: Folds, repeat: int) -> Corrupted:
    """The two kinds strike rows independently, so a row may have both."""
    assert scenario.data is not None
    asked, table, tested = scenario.data.corruption, folds.table, folds.tested
    wrong_class, noisy = np.zeros((2, len(table.labels)), bool)
    if asked is None:
        return Corrupted(table.features, wrong_class, noisy)
    features = {name: values.copy() for name, values in table.features.items()}
    spoilt = Corrupted(features, wrong_class, noisy)

    rng = generator(scenario.seed, "wrong class", repeat)
    _show_wrong_class(spoilt, folds, repeat, _share_of(tested, asked.wrong_class, rng), rng)

    rng = generator(scenario.seed, "noise", repeat)
    rows = _share_of(tested, asked.noisy, rng)
    sensors = sorted(each.name for each in scenario.sensors if isinstance(each, ColumnsSensor))
    places = rng.random((len(sensors), len(rows))).argsort(axis=0)
    count = asked.noisy_sensors or max(len(sensors) // 2, 1)
    for name, place in zip(sensors, places, strict=True):
        own = rows[(place < count) & folds.has_look[name][rows]]
        looks = table.features[name][folds.has_look[name]]
        ranges = np.nanmax(looks, axis=0) - np.nanmin(looks, axis=0)
        features[name][own] += asked.noise * ranges * rng.standard_normal((len(own), len(ranges)))
        noisy[own] = True
    return spoilt


def _share_of(rows: Integers, share: float, rng: np.random.Generator) -> Integers:
    """A larger share holds the rows of a smaller one, which keeps a sweep smooth."""
    return rng.permutation(rows)[: round(share * len(rows))]


def _show_wrong_class(
    spoilt: Corrupted, folds: Folds, repeat: int, rows: Integers, rng: np.random.Generator
) -> None:
    """What is shown comes from the row's own fold, so that no node has learned it."""
    table, of_row, names = folds.table, folds.dealings[repeat], sorted(folds.has_look)
    reports = np.array([folds.has_look[name][rows] for name in names])
    liars = (rng.random(reports.shape) * reports).argmax(axis=0)
    kinds = np.column_stack([liars, of_row[rows], table.labels[rows]])
    for kind in np.unique(kinds[reports.any(axis=0)], axis=0):
        liar, fold, label = kind
        name, own = names[liar], rows[(kinds == kind).all(axis=1) & reports.any(axis=0)]
        fitting = (of_row == fold) & folds.known & (table.labels != label) & folds.has_look[name]
        if len(donors := np.flatnonzero(fitting)):
            spoilt.features[name][own] = table.features[name][rng.choice(donors, len(own))]
            spoilt.wrong_class[own] = True
