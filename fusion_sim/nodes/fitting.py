"""The node stage: a look becomes weights of evidence, corrected on looks that were held out.

A classifier is fitted on the sensor's library, unless the sensor gives evidence itself. Its weights
on labelled field looks then teach a correction (Guan, Zhao and Liu 2019). The same looks
show what is strange, and what a sound sensor is like.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import clone

from fusion_sim.belief import Frame
from fusion_sim.classify import (
    CorrectedEvidentialKNN,
    Correction,
    EvidentialClassifier,
    EvidentialEnsemble,
    balanced_groups,
)
from fusion_sim.classify.corrected import CORRECTIONS
from fusion_sim.classify.correction import row_shares
from fusion_sim.classify.embedding import content_keys
from fusion_sim.classify.held_out import gain_in_errors, numbered_as_met
from fusion_sim.core.arrays import Columns, Floats, Integers
from fusion_sim.core.errors import InputError
from fusion_sim.fusion import Health
from fusion_sim.fusion.evidence import Sets, at_label, contour, leaders, signatures
from fusion_sim.fusion.health import Looks
from fusion_sim.nodes.given import GivenNode, MuteNode
from fusion_sim.nodes.library import evenly, fitted_on, held_out_weights
from fusion_sim.nodes.misfit import Misfit
from fusion_sim.nodes.node import (
    Classified,
    ClassifierNode,
    ExactNode,
    HeldOutNode,
    Node,
    raw_weights,
)
from fusion_sim.nodes.silence import UnfittedSilence
from fusion_sim.parallel.workers import Workers
from fusion_sim.scenario import Tuning
from fusion_sim.scenes.scene import UNLABELLED, Library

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
    tuning: Tuning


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
    """The fitted classifier, if the sensor has one, and the node under each correction.

    A `classifier` that was fitted on the same library before is used as it is.
    """
    unfitted = recipe.unfitted
    if isinstance(unfitted, UnfittedSilence):
        return unfitted.fitted(recipe, lambda inner: fit_node(inner, classifier, workers))
    if unfitted is None or isinstance(unfitted, GivenNode):
        return None, _without_classifier(unfitted, recipe)
    return _with_classifier(unfitted, _labelled_by_set(recipe), classifier, workers)


def _without_classifier(given: GivenNode | None, recipe: Recipe) -> dict[str, Trained]:
    """The sensor gives evidence itself, or else the simulation gives its exact likelihoods."""
    frame, library = recipe.frame, recipe.library
    node: Node
    if given is None:
        assert recipe.field.log_likelihoods is not None
        node, overlap = ExactNode(frame, recipe.sets), _overlap(recipe.field.log_likelihoods)
    elif isinstance(given, MuteNode):
        node = replace(given, names=library.names, width=library.features.shape[1])
        overlap = np.ones((len(frame), len(frame)))
    else:
        return _trained(_given(given, recipe), recipe)
    return dict.fromkeys(recipe.corrections, Trained(node, node, Health(), overlap))


def _labelled_by_set(recipe: Recipe) -> Recipe:
    """A classifier tells the sensor's sets apart, so each class's label becomes that of its set."""
    numbers = np.arange(len(recipe.sets), dtype=float)
    set_of = contour(recipe.frame, recipe.sets, numbers).astype(int)
    library = replace(recipe.library, labels=set_of[recipe.library.labels])
    if library.in_field is not None:
        library = replace(library, groups=balanced_groups(library.labels, _by_content(library)))
    labels = np.append(set_of, UNLABELLED)[recipe.field.label]  # UNLABELLED, or -1, picks the last
    return replace(recipe, library=library, field=replace(recipe.field, label=labels))


def _by_content(library: Library) -> Integers:
    """Its groups, or else its rows, under numbers that do not depend on the table's order."""
    units = np.arange(len(library.labels)) if library.groups is None else library.groups
    units = np.unique(units, return_inverse=True)[1]
    return numbered_as_met(units, np.lexsort(content_keys(library.features)))[units]


def _with_classifier(
    unfitted: EvidentialClassifier,
    recipe: Recipe,
    classifier: EvidentialClassifier | None,
    workers: Workers,
) -> tuple[EvidentialClassifier, dict[str, Trained]]:
    if classifier is None:
        classifier = _fitted(unfitted, recipe)
    if isinstance(classifier, EvidentialEnsemble) and _is_its_own_field(recipe.library):
        # It was calibrated on these very looks, and a second fit to them adds only noise.
        node = _as_it_is(classifier, recipe, workers)
        return classifier, dict.fromkeys(recipe.corrections, node)
    if not isinstance(classifier, CorrectedEvidentialKNN):
        return classifier, _trained(_classified(classifier, recipe, workers), recipe)

    # This classifier corrects itself, so its own matrices serve for every kind of correction.
    nodes = {}
    if "none" in recipe.corrections:
        nodes["none"] = _as_it_is(classifier, recipe, workers)
    if kinds := set(recipe.corrections) - {"none"}:
        nodes |= dict.fromkeys(kinds, _self_corrected(unfitted, recipe, workers))
    return classifier, nodes


def _is_its_own_field(library: Library) -> bool:
    return library.in_field is not None and np.array_equal(library.in_field, library.features)


def _self_corrected(unfitted: EvidentialClassifier, recipe: Recipe, workers: Workers) -> Trained:
    """Its matrices weigh all classes alike. They learn from simulated field looks, if any."""
    balanced = _fitted(clone(unfitted).set_params(balanced=True), recipe)
    assert isinstance(balanced, CorrectedEvidentialKNN)
    looks = recipe.field[:0]
    if recipe.library.in_field is None:
        looks = recipe.field[_sample_for_correction(recipe.field.label, recipe)]
    if len(looks.label):
        balanced.fit_correction(looks.features, looks.label, looks.track)
    return replace(_as_it_is(balanced, recipe, workers), field_looks=len(looks.label))


def _as_it_is(classifier: EvidentialClassifier, recipe: Recipe, workers: Workers) -> Trained:
    """The classifier's node, with no correction added."""
    recipe = replace(recipe, corrections=("none",))
    return _trained(_classified(classifier, recipe, workers), recipe)["none"]


def _fitted(unfitted: EvidentialClassifier, recipe: Recipe) -> EvidentialClassifier:
    try:
        return fitted_on(unfitted, recipe.library)
    except ValueError as error:
        raise InputError(f"sensor {recipe.sensor}: cannot fit its node: {error}") from None


@dataclass(frozen=True)
class _Labelled(Columns):
    """Looks that a node has not learned from: the field's, or each row that a table may show."""

    features: Floats
    labels: Integers
    groups: Integers


def _labelled(recipe: Recipe) -> _Labelled:
    library, field = recipe.library, recipe.field
    if library.in_field is None:
        return _Labelled(field.features, field.label, field.track)
    groups = np.arange(len(library.labels)) if library.groups is None else library.groups
    return _Labelled(library.in_field, library.labels, groups)


@dataclass(frozen=True)
class _Uncorrected:
    """A node, and what it makes of the labelled looks."""

    node: ClassifierNode | GivenNode
    weights: Floats
    misfit: Floats


def _classified(classifier: EvidentialClassifier, recipe: Recipe, workers: Workers) -> _Uncorrected:
    sets, library, looks = recipe.sets, recipe.library, _labelled(recipe)
    if library.in_field is None:
        weights = raw_weights(classifier, looks.features, len(sets))
    else:
        weights = held_out_weights(classifier, library, len(sets), workers)
    strangeness = Misfit.fitted(weights, looks.labels, recipe.tuning.misfit_cap)
    node = ClassifierNode(recipe.frame, sets, classifier, None, strangeness, library.names)
    return _Uncorrected(node, weights, node.misfit(weights))


def _given(unfitted: GivenNode, recipe: Recipe) -> _Uncorrected:
    looks = _labelled(recipe)
    weights = unfitted.classify(looks.features, {})[0]
    by_class = unfitted.by_class(weights)
    strangeness = Misfit.fitted(softmax(by_class, axis=1), looks.labels, recipe.tuning.misfit_cap)
    node = replace(unfitted, strangeness=strangeness)
    return _Uncorrected(node, weights, node.misfit(by_class))


def _trained(plain: _Uncorrected, recipe: Recipe) -> dict[str, Trained]:
    """The node with each of the recipe's corrections."""
    field, looks = recipe.field, _labelled(recipe)
    from_table = recipe.library.in_field is not None
    # On a table, a field look holds only the number of its row. Unlabelled pauses follow the rows.
    shown = field.features[:, 0].astype(np.int64) if from_table else np.arange(len(field.label))
    pauses = recipe.library.pauses.in_field if recipe.library.pauses else None
    pauses = looks.features[:0] if pauses is None else pauses
    classified: Classified = {}
    misfit = np.concatenate([plain.misfit, plain.node.classify(pauses, classified)[1]])
    signature = signatures(np.concatenate([looks.features, pauses]))
    sound, tuning = Looks(field.track, misfit[shown], signature[shown]), recipe.tuning
    health = Health(slack=tuning.slack, doubt=tuning.doubt)
    if isinstance(plain.node, GivenNode):
        health = health.fitted_to_given(sound, field.label - UNLABELLED, tuning.false_trips)
    else:
        health = health.fitted(sound, tuning.false_trips)

    nodes = {}
    for kind in recipe.corrections:
        node, weights, n_looks = _corrected(plain, kind, looks, recipe)
        of_all = np.concatenate([weights, node.classify(pauses, classified)[0]])
        by_number = HeldOutNode(node.frame, node.sets, of_all, misfit, signature)
        overlap = _overlap(contour(node.frame, node.sets, weights))
        nodes[kind] = Trained(node, by_number if from_table else node, health, overlap, n_looks)
    return nodes


def _corrected(
    plain: _Uncorrected, kind: str, looks: _Labelled, recipe: Recipe
) -> tuple[ClassifierNode | GivenNode, Floats, int]:
    """The node, its held-out weights, and the number of looks that its correction learned from."""
    node, some = plain.node, _sample_for_correction(looks.labels, recipe)
    if kind == "none" or not len(some) or getattr(node, "is_exact", False):
        return node, plain.weights, 0
    taught, blank = looks[some], _correction(kind, recipe, len(some))
    shares = row_shares(taught.labels, balanced=True) * len(some)

    def losses(weights: Floats) -> Floats:
        return -at_label(log_softmax(weights, axis=1), taught.labels)

    tried = []
    for candidate in node.to_correct():
        inputs = candidate.correctable(plain.weights)
        correction = clone(blank).fit(inputs[some], taught.labels, taught.groups)
        weights = correction.transform(inputs)
        weights[some] = correction.held_out_weights_
        del correction.held_out_weights_  # a node is sent along with every task
        tried.append((replace(candidate, correction=correction), weights))
    best, weights = min(tried, key=lambda each: float(shares @ losses(each[1][some])))
    if isinstance(node, GivenNode):
        # Given evidence may be right as it is. A correction must lose no accuracy, and lower the
        # log-loss by over two standard errors, since it was picked as the best of several.
        given, corrected = node.correctable(plain.weights)[some], weights[some]
        hits = shares @ at_label(leaders(corrected) - leaders(given), taught.labels)
        gain = gain_in_errors(losses(given) - losses(corrected), taught.groups, shares)
        if gain <= 2 or hits < -1e-9:
            return node, plain.weights, 0
    return best, np.pad(weights, [(0, 0), (0, len(node.sets) - weights.shape[1])]), len(some)


def _correction(kind: str, recipe: Recipe, looks: int) -> Correction:
    """An unfitted correction, which is cautious unless there are plenty of simulated looks."""
    plenty = recipe.library.in_field is None and looks >= PLENTY_OF_LOOKS
    return CORRECTIONS[kind](cautious=not plenty)


def _sample_for_correction(labels: Integers, recipe: Recipe) -> Integers:
    """Which looks a correction learns from: up to a limit, evenly by class, or none if too few."""
    default = min(FIELD_LOOKS, FIELD_WEIGHTS // len(recipe.sets))
    some = evenly(labels, default if recipe.field_looks is None else recipe.field_looks)
    return some if len(some) >= FEWEST_LOOKS * len(recipe.sets) else some[:0]


def _overlap(log_likelihoods: Floats) -> Floats:
    """∫ sqrt(p_c · p_d), from looks of all classes: their mixture is the measure to sample by."""
    roots = np.sqrt(softmax(log_likelihoods, axis=1)) if len(log_likelihoods) else log_likelihoods
    products = roots.T @ roots + 1e-9
    return np.asarray(products / np.sqrt(np.outer(*[products.diagonal()] * 2)))
