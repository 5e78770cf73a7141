"""Fitting a sensor's node: its classifier on the library, and the rest on field looks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from fusion_sim.belief import Frame
from fusion_sim.classify import (
    CorrectedEvidentialKNN,
    Correction,
    EvidentialClassifier,
    balanced_groups,
)
from fusion_sim.classify.corrected import CORRECTIONS
from fusion_sim.core.arrays import Columns, Floats, Integers
from fusion_sim.core.errors import InputError
from fusion_sim.fusion import Health
from fusion_sim.fusion.evidence import Sets, contour, signatures
from fusion_sim.nodes.given import GivenNode, MuteNode
from fusion_sim.nodes.given_fitting import best_corrected, tolerant_health
from fusion_sim.nodes.library import evenly, fitted_on, held_out_judge
from fusion_sim.nodes.misfit import Misfit
from fusion_sim.nodes.node import ClassifierNode, ExactNode, HeldOutNode, Node, raw_weights
from fusion_sim.nodes.silence import UnfittedSilence
from fusion_sim.parallel.workers import Workers
from fusion_sim.scenes.scene import Library

FIELD_LOOKS = 20_000  # the most that a correction is fitted on, by default
FIELD_WEIGHTS = 1_000_000  # and the most looks times classes
PLENTY_OF_LOOKS = 2000
FEWEST_LOOKS = 2  # per set of classes; with fewer, a node goes uncorrected


@dataclass(frozen=True)
class FieldLooks(Columns):
    """One sensor's labelled looks in field runs, by track and time."""

    track: Integers
    label: Integers
    features: Floats
    log_likelihoods: Floats | None


@dataclass(frozen=True)
class Recipe:
    """All that a sensor's node is fitted from."""

    frame: Frame
    sensor: str
    sets: Sets
    unfitted: EvidentialClassifier | GivenNode | UnfittedSilence | None  # None: exact likelihoods
    library: Library
    field: FieldLooks
    corrections: tuple[str, ...]  # a node is made for each
    field_looks: int | None  # the most that a correction may learn from


@dataclass(frozen=True)
class Trained:
    """A node, and what else its field looks have shown."""

    node: Node
    in_training: Node  # for field and calibration runs
    health: Health
    overlap: Floats  # (classes, classes) Bhattacharyya coefficients of a look
    field_looks: int = 0  # that its correction learned from


def fit_node(
    recipe: Recipe, classifier: EvidentialClassifier | None, workers: Workers
) -> tuple[EvidentialClassifier | None, dict[str, Trained]]:
    """The fitted classifier, unless that is given, and the node with each correction."""
    frame, field, library = recipe.frame, recipe.field, recipe.library
    if (unfitted := recipe.unfitted) is None:
        assert field.log_likelihoods is not None
        exact = ExactNode(frame, recipe.sets)
        trained = Trained(exact, exact, Health(), _overlap(field.log_likelihoods))
        return None, dict.fromkeys(recipe.corrections, trained)
    if isinstance(unfitted, UnfittedSilence):
        return unfitted.fitted(recipe, lambda inner: fit_node(inner, classifier, workers))
    if isinstance(unfitted, MuteNode):
        mute = replace(unfitted, names=library.names, width=library.features.shape[1])
        trained = Trained(mute, mute, Health(), np.ones((len(frame), len(frame))))
        return None, dict.fromkeys(recipe.corrections, trained)
    if isinstance(unfitted, GivenNode):
        return None, _as_given(unfitted, recipe)

    set_of = contour(frame, recipe.sets, np.arange(len(recipe.sets), dtype=float)).astype(int)
    library = replace(library, labels=set_of[library.labels])
    if library.in_field is not None:
        library = replace(library, groups=balanced_groups(library.labels, library.groups))
    recipe = replace(recipe, library=library, field=replace(field, label=set_of[field.label]))
    if classifier is None:
        classifier = _fitted(unfitted, recipe)
    if not isinstance(classifier, CorrectedEvidentialKNN):
        return classifier, _with_corrections(classifier, recipe, workers)

    # It has matrices of its own. They take the place of a correction, rather than get a second.
    plain = replace(recipe, corrections=("none",))
    nodes = _with_corrections(classifier, plain, workers) if "none" in recipe.corrections else {}
    if kinds := set(recipe.corrections) - {"none"}:
        balanced = _fitted(clone(unfitted).set_params(balanced=True), recipe)
        assert isinstance(balanced, CorrectedEvidentialKNN)
        some = recipe.field[
            _teachers(recipe.field.label, recipe) if library.in_field is None else []
        ]
        if len(some.label):
            balanced.fit_correction(some.features, some.label, some.track)
        trained = _with_corrections(balanced, plain, workers)["none"]
        nodes |= dict.fromkeys(kinds, replace(trained, field_looks=len(some.label)))
    return classifier, nodes


def _fitted(unfitted: EvidentialClassifier, recipe: Recipe) -> EvidentialClassifier:
    try:
        return fitted_on(unfitted, recipe.library)
    except ValueError as error:
        raise InputError(f"sensor {recipe.sensor}: cannot fit its node: {error}") from None


def _with_corrections(
    classifier: EvidentialClassifier, recipe: Recipe, workers: Workers
) -> dict[str, Trained]:
    frame, sets, library, field = recipe.frame, recipe.sets, recipe.library, recipe.field
    # Corrections learn from the field looks; from a table, from every row that the field may show.
    if library.in_field is None:
        raw, labels = raw_weights(classifier, field.features, len(sets)), field.label
        shown, groups = np.arange(len(raw)), field.track
    else:
        labels = library.labels
        raw = held_out_judge(classifier, library, len(sets), workers)(np.arange(len(labels)))
        assert library.groups is not None
        shown, groups = field.features[:, 0].astype(np.int64), library.groups
    plain = ClassifierNode(frame, sets, classifier, None, Misfit.fitted(raw, labels), library.names)
    misfit = plain.misfit(raw)
    signature = signatures(field.features if library.in_field is None else library.in_field)
    health = Health.fitted(field.track, misfit[shown], signature[shown])

    nodes = {}
    for kind in recipe.corrections:
        node, weights, some = plain, raw, _teachers(labels, recipe)[: 0 if kind == "none" else None]
        if len(some):
            correction = _correction(kind, recipe, len(some)).fit(
                raw[some], labels[some], groups[some]
            )
            node = replace(plain, correction=correction)
            weights = node.corrected(raw)
            weights[some] = correction.held_out_weights_
            del correction.held_out_weights_  # a node is sent along with every task
        by_number = HeldOutNode(frame, sets, weights, misfit, signature)
        in_training = node if library.in_field is None else by_number
        overlap = _overlap(contour(frame, sets, weights))
        nodes[kind] = Trained(node, in_training, health, overlap, len(some))
    return nodes


def _as_given(unfitted: GivenNode, recipe: Recipe) -> dict[str, Trained]:
    """Nothing was learned from a library, so a correction is kept only if it proves its worth."""
    library, field = recipe.library, recipe.field
    features, labels, groups = field.features, field.label, field.track
    shown = np.arange(len(labels))
    if library.in_field is not None:
        features, labels, shown = library.in_field, library.labels, features[:, 0].astype(np.int64)
        groups = np.arange(len(labels)) if library.groups is None else library.groups
    given = unfitted.classify(features, {})[0]
    raw = unfitted.by_class(given)
    plain = replace(unfitted, strangeness=Misfit.fitted(softmax(raw, axis=1), labels))
    misfit, some = plain.misfit(raw), _teachers(labels, recipe)
    signature = signatures(features)
    health = tolerant_health(field.track, field.label, misfit[shown], signature[shown])

    nodes = {}
    for kind in recipe.corrections:
        node, weights, taught = plain, given, 0
        if kind != "none" and len(some) and not getattr(plain, "is_exact", False):
            blank = _correction(kind, recipe, len(some))
            node, held_out = best_corrected(plain, blank, given[some], labels[some], groups[some])
            weights, taught = node.classify(features, {})[0], len(some) * (node is not plain)
            weights[some] = held_out
        by_number = HeldOutNode(node.frame, node.sets, weights, misfit, signature)
        in_training = node if library.in_field is None else by_number
        overlap = _overlap(contour(node.frame, node.sets, weights))
        nodes[kind] = Trained(node, in_training, health, overlap, taught)
    return nodes


def _correction(kind: str, recipe: Recipe, looks: int) -> Correction:
    """Unfitted. Many simulated looks are enough to learn from, even in a few long tracks."""
    plenty = recipe.library.in_field is None and looks >= PLENTY_OF_LOOKS
    return CORRECTIONS[kind](cautious=not plenty)


def _teachers(labels: Integers, recipe: Recipe) -> Integers:
    """The looks that a correction learns from: of every class alike, if it cannot have all."""
    default = min(FIELD_LOOKS, FIELD_WEIGHTS // len(recipe.sets))
    some = evenly(labels, default if recipe.field_looks is None else recipe.field_looks)
    return some if len(some) >= FEWEST_LOOKS * len(recipe.sets) else some[:0]


def _overlap(log_likelihoods: Floats) -> Floats:
    """∫ sqrt(p_c · p_d), from looks of all classes: their mixture is the measure to sample by."""
    roots = np.sqrt(softmax(log_likelihoods, axis=1)) if len(log_likelihoods) else log_likelihoods
    products = roots.T @ roots + 1e-9
    return np.asarray(products / np.sqrt(np.outer(*[products.diagonal()] * 2)))
