"""Fitting a classifier on as much of a library as it can use, and judging held-out rows."""

from collections.abc import Callable

import numpy as np
from sklearn.base import clone

from fusion_sim.arrays import Floats, Integers, places
from fusion_sim.classify import (
    CorrectedEvidentialKNN,
    EvidentialClassifier,
    EvidentialKNN,
    PooledEvidentialKNN,
    held_out_folds,
)
from fusion_sim.nodes.node import raw_weights
from fusion_sim.scene import Library

# Every row is a query and a neighbour, so without a limit time grows with the square of the rows.
NEIGHBOUR_ROWS = 20_000
BY_NEIGHBOURS = EvidentialKNN, CorrectedEvidentialKNN, PooledEvidentialKNN


def evenly(labels: Integers, most: int | None) -> Integers:
    """Up to `most` rows, in order. Large classes are thinned first, and rare ones kept whole."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    return np.sort(shuffled[np.argsort(places(labels[shuffled]), kind="stable")][:most])


def fitted_on(
    unfitted: EvidentialClassifier, library: Library, rows: Integers | None = None
) -> EvidentialClassifier:
    """A copy, fitted on these rows or on all; on an even sample, if they are too many for it."""
    rows = np.arange(len(library.labels)) if rows is None else rows
    if _too_many(len(rows), unfitted):
        rows = rows[evenly(library.labels[rows], NEIGHBOUR_ROWS)]
    groups = None if library.groups is None else library.groups[rows]
    fitted: EvidentialClassifier = clone(unfitted)
    return fitted.fit(library.features[rows], library.labels[rows], groups)


def held_out_judge(
    classifier: EvidentialClassifier, library: Library, n_sets: int
) -> Callable[[Integers], Floats]:
    """From row numbers to the rows' weights, as the field shows them, each without its group."""
    in_field, labels = library.in_field, library.labels
    assert in_field is not None
    thinned = _too_many(len(labels), classifier)
    if not thinned and np.array_equal(in_field, library.features):
        known = np.zeros((len(labels), n_sets))
        known[:, classifier.classes_] = classifier.held_out_weights_
        return known.__getitem__
    parts = held_out_folds(labels, library.groups, 3 if thinned else 5)
    models = [(fitted_on(classifier, library, train), test) for train, test in parts]

    def judge(rows: Integers) -> Floats:
        weights = np.empty((len(rows), n_sets))
        for model, test in models:
            among = np.isin(rows, test)
            weights[among] = raw_weights(model, in_field[rows[among]], n_sets)
        return weights

    return judge


def _too_many(rows: int, classifier: EvidentialClassifier) -> bool:
    return rows > NEIGHBOUR_ROWS and isinstance(classifier, BY_NEIGHBOURS)
