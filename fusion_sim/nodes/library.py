"""Fitting a classifier on as much of a library as it can use, and judging held-out rows."""

import numpy as np
from sklearn.base import clone

from fusion_sim.classify import (
    CorrectedEvidentialKNN,
    EvidentialClassifier,
    EvidentialEnsemble,
    EvidentialKNN,
    PooledEvidentialKNN,
    held_out_folds,
)
from fusion_sim.core.arrays import Floats, Integers, places
from fusion_sim.nodes.node import raw_weights
from fusion_sim.parallel.workers import Workers
from fusion_sim.scenes.scene import Library

# Every row is a query and a neighbour, so without a limit time grows with the square of the rows.
NEIGHBOUR_ROWS = 20_000
JUDGED_ROWS = 10_000  # in a task: about a second's work
BY_NEIGHBOURS = EvidentialKNN, CorrectedEvidentialKNN, PooledEvidentialKNN, EvidentialEnsemble


def evenly(labels: Integers, most: int | None) -> Integers:
    """Up to `most` rows, in order. Large classes are thinned first, and rare ones kept whole."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    return np.sort(shuffled[np.argsort(places(labels[shuffled]), kind="stable")][:most])


def fitted_on(unfitted: EvidentialClassifier, library: Library) -> EvidentialClassifier:
    """A copy, fitted on the library; on an even sample of it, if that is too large."""
    if _too_many(len(library.labels), unfitted):
        library = library[evenly(library.labels, NEIGHBOUR_ROWS)]
    fitted: EvidentialClassifier = clone(unfitted)
    return fitted.fit(library.features, library.labels, library.groups)


def held_out_weights(
    classifier: EvidentialClassifier, library: Library, n_sets: int, workers: Workers
) -> Floats:
    """The weights of the library's rows as the field shows them, each judged without its group."""
    in_field, labels = library.in_field, library.labels
    assert in_field is not None
    weights, thinned = np.zeros((len(labels), n_sets)), _too_many(len(labels), classifier)
    if not thinned and np.array_equal(in_field, library.features):
        weights[:, classifier.classes_] = classifier.held_out_weights_
        return weights
    parts = held_out_folds(labels, library.groups, 3 if thinned else 5)
    libraries = [library[train] for train, _ in parts]
    models = workers.map("Training nodes on parts", fitted_on, clone(classifier), libraries)
    chunks = [
        (model, test[start : start + JUDGED_ROWS])
        for model, (_, test) in zip(models, parts, strict=True)
        for start in range(0, len(test), JUDGED_ROWS)
    ]
    tasks = [(model, in_field[rows]) for model, rows in chunks]
    judged = workers.map("Judging held-out rows", _judged, n_sets, tasks)
    weights[np.concatenate([rows for _, rows in chunks])] = np.concatenate(judged)
    return weights


def _judged(n_sets: int, task: tuple[EvidentialClassifier, Floats]) -> Floats:
    return raw_weights(*task, n_sets)


def _too_many(rows: int, classifier: EvidentialClassifier) -> bool:
    return rows > NEIGHBOUR_ROWS and isinstance(classifier, BY_NEIGHBOURS)
