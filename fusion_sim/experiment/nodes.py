"""A sensor's node: its classifier, fitted on the library, and what field data add to it."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from fusion_sim.belief import Frame
from fusion_sim.classify import Correction, EvidentialClassifier
from fusion_sim.classify.corrected import CORRECTIONS
from fusion_sim.classify.folds import balanced_groups, held_out_folds
from fusion_sim.errors import InputError
from fusion_sim.fusion.evidence import Floats, Integers, Sets, contour, singletons
from fusion_sim.scenario import Sensor
from fusion_sim.world import Library, Reports

FIELD_LOOKS = 20_000  # the most that a correction is fitted on
FEWEST_LOOKS = 2  # per set of classes; with fewer, a node goes uncorrected
MISFIT_LIMIT = 4.0  # deviations: one wild look must not make a target unknown


@dataclass(frozen=True)
class Misfit:
    """How little a look resembles each class: -log(weight), standardised on that class's looks."""

    floor: float
    mean: Floats  # (sets,)
    spread: float

    @classmethod
    def fitted(cls, weights: Floats, labels: Integers) -> "Misfit":
        n_sets = weights.shape[1]
        own = weights[np.arange(len(labels)), labels]
        if not own.any():
            return cls(1.0, np.zeros(n_sets), np.inf)
        floor = 1e-3 * float(own.mean())
        strangeness = -np.log(own + floor)
        # One made-up average look per class covers those that the field data lack.
        totals = np.bincount(labels, strangeness, n_sets) + strangeness.mean()
        mean = totals / (np.bincount(labels, minlength=n_sets) + 1)
        return cls(floor, mean, max(float(np.std(strangeness - mean[labels])), 1e-3))

    def __call__(self, weights: Floats) -> Floats:
        deviations = (-np.log(weights + self.floor) - self.mean) / self.spread
        clipped: Floats = np.clip(deviations, -MISFIT_LIMIT, MISFIT_LIMIT)
        return clipped


@dataclass(frozen=True)
class FittedNode:
    """Turns one sensor's looks into weights of evidence on `sets`."""

    frame: Frame
    sets: Sets  # the classes one by one, or the sensor's groups
    classifier: EvidentialClassifier  # its labels index `sets`
    held_out: Floats | None  # (library rows, sets), where calibration shows the library's own rows
    corrections: dict[str, Correction]
    strangeness: Misfit

    def classify(self, features: Floats, library_rows: Integers | None = None) -> Floats:
        """Uncorrected weights, (looks, sets). A library row is never its own neighbour."""
        if self.held_out is not None and library_rows is not None:
            return self.held_out[library_rows]
        return _weights(self.classifier, features, len(self.sets))

    def correct(self, weights: Floats, kind: str, library_rows: Integers | None = None) -> Floats:
        if kind not in self.corrections or not len(weights):
            return weights
        if self.held_out is not None and library_rows is not None:
            return self.corrections[kind].held_out_weights_[library_rows]
        return self.corrections[kind].transform(weights)

    def misfit(self, weights: Floats) -> Floats:
        """(looks, classes) from uncorrected weights, which still say how near the library is."""
        return contour(self.frame, self.sets, self.strangeness(weights))


@dataclass(frozen=True)
class Recipe:
    """All that a node is fitted from."""

    frame: Frame
    sensor: str
    sets: Sets
    unfitted: EvidentialClassifier  # not its name: workers may not know the user's extensions
    library: Library
    bias: float | list[float]
    field: Reports
    field_labels: Integers
    corrections: tuple[str, ...]


def sets_of(sensor: Sensor, frame: Frame) -> Sets:
    """What a sensor can tell apart."""
    if sensor.groups is None:
        return singletons(frame)
    known = singletons(frame)
    groups = (tuple(c for (c,) in known if c in members) for members in sensor.groups.values())
    return tuple(sorted(filter(None, groups), key=lambda group: known.index(group[:1])))


def fit_node(recipe: Recipe, classifier: EvidentialClassifier | None) -> tuple[FittedNode, Floats]:
    """The node and its field looks' uncorrected weights, reusing a fitted `classifier` if any."""
    library, field, n_sets = recipe.library, recipe.field, len(recipe.sets)
    set_of_class = contour(recipe.frame, recipe.sets, np.arange(n_sets, dtype=float)).astype(int)
    library_labels = set_of_class[library.labels]
    if field.library_rows is not None:
        library = replace(library, groups=balanced_groups(library_labels, library.groups))
    if classifier is None:
        classifier = clone(recipe.unfitted)
        try:
            classifier.fit(library.features, library_labels, library.groups)
        except ValueError as error:
            raise InputError(f"sensor {recipe.sensor}: cannot fit its node: {error}") from None

    if field.library_rows is None:
        held_out, field_weights = None, _weights(classifier, field.features, n_sets)
        some = np.unique(np.linspace(0, len(field.track), FIELD_LOOKS, endpoint=False, dtype=int))
        some = some[: len(field.track)]
        weights, labels = field_weights[some], set_of_class[recipe.field_labels[some]]
        groups: Integers | None = field.track[some]
    else:
        held_out = _held_out(classifier, library, library_labels, recipe.bias, n_sets)
        field_weights = held_out[field.library_rows]
        weights, labels, groups = held_out, library_labels, library.groups

    kinds = recipe.corrections if len(labels) >= FEWEST_LOOKS * n_sets else ()
    corrections = {kind: CORRECTIONS[kind]().fit(weights, labels, groups) for kind in kinds}
    if held_out is None:  # of no further use, and a node is sent along with every task
        for correction in corrections.values():
            del correction.held_out_weights_
    strangeness = Misfit.fitted(weights, labels)
    node = FittedNode(recipe.frame, recipe.sets, classifier, held_out, corrections, strangeness)
    return node, field_weights


def _weights(classifier: EvidentialClassifier, features: Floats, n_sets: int) -> Floats:
    weights = np.zeros((len(features), n_sets))
    if len(features):
        weights[:, classifier.classes_] = classifier.predict_weights(features)
    return weights


def _held_out(
    classifier: EvidentialClassifier,
    library: Library,
    labels: Integers,
    bias: float | list[float],
    n_sets: int,
) -> Floats:
    """The library's rows as the field would show them, each judged without its group."""
    weights = np.zeros((len(labels), n_sets))
    if not np.any(bias):
        weights[:, classifier.classes_] = classifier.held_out_weights_
        return weights
    for train, test in held_out_folds(labels, library.groups):
        groups = None if library.groups is None else library.groups[train]
        refitted = clone(classifier).fit(library.features[train], labels[train], groups)
        weights[test] = _weights(refitted, library.features[test] + bias, n_sets)
    return weights
