"""The experiments on one split. Each yields (case, method, accuracy), and fits on no test row."""

import warnings
from collections.abc import Iterator

import numpy as np

from fusion_sim.classify import CorrectedEvidentialKNN
from fusion_sim.core.arrays import Integers
from fusion_sim.paper import methods
from fusion_sim.paper.datasets import DataSet, Rows

Scores = Iterator[tuple[str, str, float]]

BEFORE, AFTER = "Before P", "After P"
FITTED_ROWS, TEST_ROWS = "fitted rows", "test rows"
CLUSTERS = (1, 2, 5, 10, 20, 50, 100, 200)
OFFSET = 0.75  # standard deviations, up or down at random in each feature
THINNING = 10  # half of the classes keep one library row in this many
FIELD_CORRECTIONS: dict[str, dict[str, object]] = {
    f"{matrix} from the field, {clusters}": {"n_clusters": n, "correction": kind, "keep": keep}
    for matrix, clusters, n, kind, keep in (
        ("P", "1 cluster", 1, "linear", "fitted_accuracy"),
        ("P", "10 clusters", 10, "linear", "fitted_accuracy"),
        ("Log matrix", "cross-validated", None, "log", "held_out_loss"),
    )
}


def measure(
    sets: list[DataSet], task: tuple[int, int]
) -> list[tuple[str, str, int, str, str, float]]:
    """(experiment, set, split, case, method, accuracy in percent) for a set's index and a split."""
    data, split = sets[task[0]], task[1]
    train, test = data.halves(split)
    experiments = {
        "accuracy": accuracy(train, test),
        "correction": correction(train, test),
        "shift": shift(train, test, np.random.default_rng(task)),
    }
    if data.source.name == "Satimage":
        experiments["clusters"] = clusters(train, test)
    with warnings.catch_warnings():
        # Wine-red has classes of a few rows, which the SVM's folds cannot all hold.
        warnings.filterwarnings("ignore", "The least populated class")
        return [
            (experiment, data.source.name, split, case, method, 100 * score)
            for experiment, scores in experiments.items()
            for case, method, score in scores
        ]


def accuracy(train: Rows, test: Rows) -> Scores:
    """The paper's table 2."""
    for name, model in methods.classifiers(train.X.shape[1]).items():
        yield "", name, model.fit(*train).score(*test)


def correction(train: Rows, test: Rows) -> Scores:
    """Every reading of the correction, on the same rule and the same rows."""
    for name, model in ({BEFORE: methods.uncorrected()} | methods.corrections()).items():
        yield "", name, model.fit(*train).score(*test)


def clusters(train: Rows, test: Rows) -> Scores:
    """The paper's table 1 and figure 2, on the test rows and on the rows that P was fitted to."""
    for n_clusters in CLUSTERS:
        model = CorrectedEvidentialKNN.paper(n_clusters, methods.K).fit(*train)
        for name, rows, before in (
            (FITTED_ROWS, train, model.knn_.held_out_weights_),
            (TEST_ROWS, test, model.knn_.predict_weights(test.X)),
        ):
            for stage, weights in ((BEFORE, before), (AFTER, model.correct(rows.X, before))):
                right = model.classes_[weights.argmax(axis=1)] == rows.y
                yield str(n_clusters), f"{stage}, {name}", right.mean()


def shift(train: Rows, test: Rows, random: np.random.Generator) -> Scores:
    """The library differs from the field. Half of the field rows calibrate, and half are scored."""
    offset = OFFSET * random.choice([-1, 1], train.X.shape[1])
    halves = np.array_split(random.permutation(len(test.y)), 2)
    for case, library, field in (
        ("No shift", train, test),
        ("Offset", train, Rows(test.X + offset, test.y)),
        ("Class shares", train.take(_thinned(train.y, random)), test),
    ):
        labelled, scored = map(field.take, halves)
        model = CorrectedEvidentialKNN.paper(10, methods.K).fit(*library)
        yield case, BEFORE, model.knn_.score(*scored)
        yield case, "P from the library", model.score(*scored)
        for name, settings in FIELD_CORRECTIONS.items():
            yield case, name, model.set_params(**settings).fit_correction(*labelled).score(*scored)
        yield case, "Field rows as the library", methods.uncorrected().fit(*labelled).score(*scored)


def _thinned(y: Integers, random: np.random.Generator) -> Integers:
    """The rows that are left when a random half of the classes is made rare."""
    classes = random.permutation(np.unique(y))
    steps = np.where(np.arange(len(classes)) < len(classes) // 2, THINNING, 1)
    return np.concatenate(
        [np.flatnonzero(y == c)[::step] for c, step in zip(classes, steps, strict=True)]
    )
