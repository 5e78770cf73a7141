"""The corrections, alone and inside CorrectedEvidentialKNN."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fusion_sim.classify import (
    CorrectedEvidentialKNN,
    EvidentialKNN,
    LinearCorrection,
    LogCorrection,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MEANS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
both = pytest.mark.parametrize("kind", [LogCorrection, LinearCorrection])


def looks(counts, seed, bias=0.0):
    y = np.repeat(np.arange(3), counts)
    return MEANS[y] + bias + np.random.default_rng(seed).normal(size=(len(y), 2)), y


def exact_weights(X):
    scores = -cdist(X, MEANS, "sqeuclidean") / 2
    return scores - scores.min(axis=1, keepdims=True)


def loss(weights, y):
    return -log_softmax(weights, axis=1)[np.arange(len(y)), y].mean()


def masses(weights):
    odds = np.column_stack([np.expm1(weights), np.ones(len(weights))])
    return odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("library", "bias"), [(300, 0.0), ([900, 100, 300], 0.0), (300, 0.6)])
def test_corrected_evidence_is_close_to_bayes_and_stays_right_when_summed(library, bias):
    knn = EvidentialKNN().fit(*looks(library, 0))
    field, truth = looks([3000, 1000, 1000], 1, bias)
    correction = LogCorrection().fit(knn.predict_weights(field), truth)
    X, y = looks(3000, 2, bias)
    weights = correction.transform(knn.predict_weights(X))
    assert loss(weights, y) < loss(exact_weights(X - bias), y) + 0.015
    assert_array_equal(weights.reshape(90, 100, 3).sum(axis=1).argmax(axis=1), y[::100])


def test_class_shares_are_learned_only_if_not_balanced():
    X, y = looks([4000, 500, 500], 0)
    middle = exact_weights([[0.6, 0.4]])
    for balanced, shares in (True, [1, 1, 1]), (False, [8, 1, 1]):
        corrected = LogCorrection(balanced).fit(exact_weights(X), y).transform(middle)
        assert_allclose(softmax(corrected), softmax(middle + np.log(shares)), atol=0.05)


def test_useless_evidence_is_silenced():
    weights = np.random.default_rng(0).exponential(3, size=(2000, 4))
    correction = LogCorrection().fit(weights, np.arange(2000) % 4)
    assert correction.transform(weights).mean() < 0.1


def test_the_quirks_of_a_few_people_are_not_learned():
    rng = np.random.default_rng(0)

    def people(n):
        y, groups = np.tile(np.repeat(np.arange(12), 20), n), np.repeat(np.arange(n), 240)
        quirks = np.repeat(rng.normal(size=(n * 12, 12)), 20, axis=0)
        scores = 2 * np.eye(12)[y] + quirks + 0.1 * rng.normal(size=quirks.shape)
        return scores - scores.min(axis=1, keepdims=True), y, groups

    (weights, y, groups), (new_weights, new_y, _) = people(5), people(30)
    grouped, ungrouped = (
        loss(LogCorrection().fit(weights, y, g).transform(new_weights), new_y)
        for g in (groups, None)
    )
    assert grouped < loss(new_weights, new_y) < ungrouped


@both
def test_held_out_weights_have_not_seen_their_group(kind):
    # The two groups disagree on what the evidence means, so each misleads about the other.
    weights = np.tile(4 * np.eye(2), (40, 1))
    groups = np.repeat([0, 1], 40)
    y = weights.argmax(axis=1) ^ groups
    held_out = kind(cautious=False).fit(weights, y, groups).held_out_weights_
    assert np.all(held_out[np.arange(80), y] <= held_out[np.arange(80), 1 - y] + 1e-9)


@both
def test_a_class_without_rows_can_still_win(kind):
    X, y = looks([500, 500, 0], 0)
    correction = kind().fit(exact_weights(X), y)
    assert correction.transform(exact_weights(looks([0, 0, 200], 1)[0])).sum(axis=0).argmax() == 2


@both
def test_vacuous_stays_vacuous_and_huge_stays_finite(kind):
    X, y = looks(200, 0, bias=0.6)
    correction = kind().fit(exact_weights(X), y)
    assert_array_equal(correction.transform(np.zeros((2, 5, 3))), np.zeros((2, 5, 3)))
    assert correction.transform([1e-8, 0, 0]).max() < 1e-5
    assert np.isfinite(correction.transform([[1e5, 0, 3]])).all()
    assert_array_equal(kind().fit(np.zeros((6, 3)), y[::100]).held_out_weights_, 0)


@both
@pytest.mark.parametrize(
    ("weights", "y", "message"),
    [
        ([[1, -1]], [0], "not negative"),
        ([[1, np.nan]], [0], "finite"),
        ([[1, 0]], [2], "integers from 0 to 1"),
        ([[1, 0]], ["a"], "integers from 0 to 1"),
        (np.empty((0, 2)), [], "some rows"),
    ],
)
def test_bad_input_is_refused(kind, weights, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(weights, y)


def test_the_linear_matrix_solves_equation_8():
    X, y = looks([60, 40, 50], 0, bias=0.6)
    weights = exact_weights(X)
    before = masses(weights)
    best = minimize(
        lambda P: np.mean((before[:, :3] @ P.reshape(3, 3) - np.eye(3)[y]) ** 2),
        np.eye(3).ravel(),
        bounds=[(0, 1)] * 9,
        constraints={"type": "eq", "fun": lambda P: P.reshape(3, 3).sum(axis=1) - 1},
        tol=1e-14,
    )
    correction = LinearCorrection(balanced=False).fit(weights, y)
    assert_allclose(correction.matrix_, best.x.reshape(3, 3), atol=1e-4)
    after = np.column_stack([before[:, :3] @ correction.matrix_, before[:, 3]])
    assert_allclose(masses(correction.transform(weights)), after, atol=1e-12)


def test_the_papers_method_step_by_step():
    X, y = looks(100, 0)
    model = CorrectedEvidentialKNN.paper(n_clusters=8).fit(X, y)
    points, queries = ((A - X.mean(axis=0)) / X.std(axis=0) for A in (X, looks(20, 1)[0]))
    distances = cdist(queries, points)
    support = 0.95 * np.exp(-distances / model.reference_distances_[y])
    support[distances > np.sort(distances)[:, [4]]] = 0
    expected = masses(-np.log1p(-support) @ np.eye(3)[y])
    clusters = cdist(model.knn_.metric_(looks(20, 1)[0]), model.cluster_centers_).argmin(axis=1)
    for row, cluster in enumerate(clusters):
        if correction := model.corrections_[cluster]:
            expected[row, :3] = expected[row, :3] @ correction.matrix_
    assert_allclose(model.predict_mass(looks(20, 1)[0]).to_singletons(), expected, atol=1e-12)

    initial = model.knn_.held_out_weights_
    gain = 1 * (model.correct(X, initial).argmax(axis=1) == y) - (initial.argmax(axis=1) == y)
    clusters = cdist(model.knn_.metric_(X), model.cluster_centers_).argmin(axis=1)
    kept = [correction is not None for correction in model.corrections_]
    assert any(kept)
    assert_array_equal(np.bincount(clusters, gain) > 0, kept)


def test_no_matrix_is_kept_where_there_is_nothing_to_gain():
    X, y = looks(40, 0)
    model = CorrectedEvidentialKNN.paper(n_clusters=3).fit(X + 30 * MEANS[y], y)
    assert model.corrections_ == [None] * 3


def test_field_data_correct_an_offset():
    names = np.array(["tank", "car", "truck"])
    (X, y), (field, truth), (new, new_truth) = looks(200, 0), looks(400, 1, 1), looks(900, 2, 1)
    model = CorrectedEvidentialKNN().fit(X, names[y])
    before = model.score(new, names[new_truth])
    after = model.fit_correction(field, names[truth]).score(new, names[new_truth])
    best = LinearDiscriminantAnalysis().fit(field, truth).score(new, new_truth)  # for normal looks
    assert before < best - 0.04 and after > best - 0.01
    with pytest.raises(ValueError, match="'bus', which is not a library class"):
        model.fit_correction(field[:1], ["bus"])


def test_a_correction_cannot_read_labels_from_what_was_left_out():
    X, y = np.random.default_rng(0).normal(size=(150, 1)), np.arange(150) % 3
    held_out = CorrectedEvidentialKNN().fit(X, y).held_out_weights_
    assert np.mean(held_out.argmax(axis=1) == y) < 0.45  # the features are pure noise


@pytest.mark.parametrize("name", ["knee", "intercept_scaling", "enough_groups"])
def test_a_bad_tuned_number_is_named(name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        LogCorrection(**{name: 0}).fit([[1, 0], [0, 1]], [0, 1])
