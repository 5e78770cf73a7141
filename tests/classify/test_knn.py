"""EvidentialKNN against reference values and closed forms, and what its defaults promise."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from fusion_sim.classify import CorrectedEvidentialKNN, EvidentialKNN, reference_distances

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

REFERENCE = json.loads(Path(__file__).with_name("eknn.json").read_text())
TRAIN = REFERENCE["x_train"], REFERENCE["y_train"]


def blobs(n=300, spacing=2.0, seed=0):
    y = np.arange(n) % 3
    return spacing * np.eye(3)[y] + np.random.default_rng(seed).normal(size=(n, 3)), y


def masses(model, X):
    return model.predict_mass(X).to_singletons()


def test_masses_match_evclass():
    knn = EvidentialKNN(5, 0.95, np.square(REFERENCE["gamma"]), standardize=False).fit(*TRAIN)
    assert_allclose(masses(knn, REFERENCE["x_test"]), REFERENCE["masses"], rtol=0, atol=1e-12)


def test_zouhals_fit_matches_evclass():
    knn, fit = EvidentialKNN.zouhal(standardize=False).fit(*TRAIN), REFERENCE["fit"]
    assert_allclose(np.sqrt(knn.gamma_), fit["gamma"], atol=1e-6)
    assert_allclose(masses(knn, REFERENCE["x_test"]), fit["masses"], atol=1e-6)
    assert np.mean(knn.held_out_weights_.argmax(axis=1) != TRAIN[1]) == pytest.approx(
        fit["loo_error"]
    )


def test_textbook_is_equation_3():
    knn = EvidentialKNN.textbook(2, standardize=False).fit([[1], [-2], [9]], list("aba"))
    a, b = 0.95 * np.exp([-1, -2])
    expected = np.array([a * (1 - b), b * (1 - a), (1 - a) * (1 - b)]) / (1 - a * b)
    assert_allclose(masses(knn, [[0]])[0], expected)


def test_gamma_is_in_the_order_of_the_classes():
    knn = EvidentialKNN(3, 0.5, [1, 2, 3], False).fit([[-1, 0], [0, 1], [1, 0]], list("cab"))
    assert_allclose(knn.predict_weights([[0, 0]])[0], -np.log1p(-0.5 * np.exp([-1, -2, -3])))
    assert_array_equal(knn.gamma_, [1, 2, 3])


def test_tied_neighbours_share_the_last_place():
    knn = EvidentialKNN(1, 0.5, 1.0, standardize=False).fit([[-1], [1], [5]], [0, 1, 1])
    assert_allclose(knn.predict_weights([[0]]), [[-np.log1p(-0.5 / np.e) / 2] * 2])


def test_full_confidence_in_contradictory_duplicates_stays_finite():
    knn = EvidentialKNN(2, 1.0, 1.0).fit([[0], [0], [1]], [0, 1, 1])
    assert_allclose(masses(knn, [[0]]), [[0.5, 0.5, 0]], atol=1e-12)


@pytest.mark.parametrize("model", [EvidentialKNN(), CorrectedEvidentialKNN()])
@pytest.mark.parametrize("spacing", [0.0, 0.7, 3.0, 10.0])
def test_a_far_query_is_vacuous(model, spacing):
    model.fit(*blobs(600, spacing))
    directions = np.vstack([np.eye(3), -np.eye(3), np.ones((1, 3)) / np.sqrt(3)])
    for distance in 20 * (1 + spacing), 1e6, 1e300:
        assert masses(model, distance * directions)[:, -1].min() > 0.99


@pytest.mark.parametrize("spacing", [0.3, 0.7])
def test_overlapping_classes_do_not_collapse_the_fit(spacing):
    knn = EvidentialKNN().fit(*blobs(900, spacing))
    assert masses(knn, blobs(300, spacing, seed=1)[0])[:, -1].mean() < 0.8


def test_k_grows_into_the_hundreds_when_classes_overlap():
    knn = EvidentialKNN().fit(*blobs(1800, 0.7))
    X, y = blobs(3000, 0.7, seed=1)
    bayes = np.exp(0.7 * X) / np.exp(0.7 * X).sum(axis=1, keepdims=True)
    regret = np.log(bayes / knn.predict_proba(X))[np.arange(len(y)), y].mean()
    assert knn.n_neighbors_ >= 100
    assert regret < 0.04


@pytest.mark.parametrize("n_neighbors", [None, 4])
def test_row_order_and_class_names_change_nothing(n_neighbors):
    X, y = blobs()
    X = X.round()  # many ties and duplicates
    order = np.random.default_rng(1).permutation(len(y))
    first = EvidentialKNN(n_neighbors).fit(X, y)
    second = EvidentialKNN(n_neighbors).fit(X[order], np.array(list("cab"))[y[order]])
    columns = [2, 0, 1]
    assert_allclose(second.predict_weights(X)[:, columns], first.predict_weights(X), atol=1e-12)


@pytest.mark.parametrize("rounded", [False, True])
def test_units_offsets_and_constant_columns_change_nothing(rounded):
    X, y = blobs()
    X = X.round() if rounded else X
    other = np.column_stack([X * [1e-12, 0.3048, 1e15] + [0, 273.15, 0], np.full(len(X), 0.1)])
    expected = masses(EvidentialKNN().fit(X, y), X)
    assert_allclose(masses(EvidentialKNN().fit(other, y), other), expected, atol=1e-7)


@pytest.mark.parametrize("standardize", [False, True])
def test_features_near_a_billion_keep_their_distances(standardize):
    X, y = blobs()
    knn = EvidentialKNN(standardize=standardize)
    expected = masses(knn.fit(X.round(), y), X.round())
    assert_allclose(masses(knn.fit(X.round() + 1e9, y), X.round() + 1e9), expected, atol=1e-9)


def test_k_above_the_library_size_uses_every_row():
    X, y = blobs(9)
    knn = EvidentialKNN(50, 0.9, 0.2, standardize=False).fit(X, y)
    each = -np.log1p(-0.9 * np.exp(-0.2 * cdist(X, X, "sqeuclidean")))
    assert_allclose(knn.predict_weights(X), each @ np.eye(3)[y])
    assert EvidentialKNN(50).fit(X, y).n_neighbors_ == 9


def test_the_whole_library_gives_the_rule_whatever_the_batch_and_nothing_far_away():
    X, y = blobs(500)
    y[:90] = 0  # classes of unequal sizes
    gamma, queries = np.array([0.1, 0.3, 0.2]), blobs(300, seed=1)[0]
    knn = EvidentialKNN(500, 0.05, gamma, standardize=False).fit(X + 1e3, y)
    each = -np.log1p(-0.05 * np.exp(-gamma[y] * cdist(queries, X, "sqeuclidean")))
    weights = knn.predict_weights(queries + 1e3)
    assert_allclose(weights, each @ np.eye(3)[y], rtol=1e-10)
    alone = [knn.predict_weights(query[None] + 1e3)[0] for query in queries[::15]]
    assert_allclose(alone, weights[::15], rtol=1e-13)
    assert not knn.predict_weights([[0, 0, 0], [1e300, -1e300, 0]]).any()


def test_the_whole_library_keeps_its_digits_beside_a_wild_row():
    knn = EvidentialKNN(4, 0.5, 1.0, standardize=False).fit([[0], [1], [2], [1e9]], [0, 0, 0, 1])
    assert_allclose(knn.predict_weights([[1e9 + 1]]), [[0, -np.log(1 - 0.5 / np.e)]])


@pytest.mark.parametrize("grouped", [False, True])
def test_held_out_weights_are_those_of_a_library_without_the_row_or_its_group(grouped):
    X, y = blobs(30)
    X[3] = X[0]  # a duplicate stays a neighbour: leaving out goes by index
    units = np.arange(30) // 5 if grouped else np.arange(30)
    knn = EvidentialKNN(4, 0.9, 0.3, standardize=False)
    held_out = knn.fit(X, y, units if grouped else None).held_out_weights_
    for unit in np.unique(units):
        own = units == unit
        assert_allclose(held_out[own], knn.fit(X[~own], y[~own]).predict_weights(X[own]))


def test_groups_stop_a_recording_from_vouching_for_itself():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 8)
    X, y = rng.normal(size=(40, 5))[groups] + 0.01 * rng.normal(size=(320, 5)), groups % 2
    leaky, honest = (EvidentialKNN().fit(X, y, g).held_out_weights_ for g in (None, groups))
    assert np.mean(leaky.argmax(axis=1) == y) == 1
    assert np.mean(honest.argmax(axis=1) == y) < 0.75


def test_the_metric_finds_a_signal_under_shared_noise():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 3)) @ rng.normal(size=(3, 8)) + 0.05 * rng.normal(size=(600, 8))
    X[:, 0] += 0.3 * y
    learned, plain = EvidentialKNN(), EvidentialKNN.zouhal()
    assert learned.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.95
    assert plain.fit(X[:300], y[:300]).score(X[300:], y[300:]) < 0.8


def test_a_learned_metric_does_not_leak_labels_into_held_out_weights():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    X = rng.normal(size=(120, 1)) * 3 + rng.normal(size=(120, 80))
    X[:, :10] += 0.7 * y[:, None]  # the best possible accuracy is 0.85
    knn = EvidentialKNN().fit(X, y)
    assert knn.metric_.rotation is not None
    assert np.mean(knn.held_out_weights_.argmax(axis=1) == y) < 0.87


def test_reference_distances_err_least():
    X, y = blobs(90, spacing=4.0)
    distances = cdist(X, X) + np.diag(np.full(90, np.inf))
    for c, threshold in enumerate(reference_distances(X, y)):
        nearest = distances[:, y == c].min(axis=1)
        least = min(np.sum((nearest <= cut) != (y == c)) for cut in nearest)
        assert np.sum((nearest <= threshold) != (y == c)) == least


def test_reference_distances_admit_half_of_an_overlapping_class():
    X, y = blobs(90, spacing=0.0)
    distances = cdist(X, X) + np.diag(np.full(90, np.inf))
    for c, threshold in enumerate(reference_distances(X, y)):
        assert np.mean(distances[np.ix_(y == c, y == c)].min(axis=1) <= threshold) >= 0.5


def test_ranks_are_used_for_skewed_features_only_and_far_queries_stay_far():
    y, agreement = np.arange(600) % 3, []
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(600, 2)) + 2 * y[:, None]
        knn = EvidentialKNN().fit(np.exp(3 * X[:300]), y[:300])
        bayes = np.clip(np.rint(X[300:].mean(axis=1) / 2), 0, 2)
        agreement.append(np.mean(knn.predict(np.exp(3 * X[300:])) == bayes))
    assert np.mean(agreement) > 0.95
    assert EvidentialKNN().fit(X, y).metric_.ranks is None
    assert knn.predict_mass([[-1e15, 1.0]]).ignorance() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_weak_features_get_many_neighbours(seed):
    y = np.arange(1200) % 4
    X = np.random.default_rng(seed).normal(size=(1200, 4)) + 0.2 * np.eye(4)[y]
    assert EvidentialKNN().fit(X, y).n_neighbors_ == 1200


@pytest.mark.parametrize("alpha", [0.01, 0.6, 0.9, 0.99])
def test_a_learned_kernel_on_the_whole_library_keeps_six_digits_even_of_small_weights(alpha):
    X, y = blobs(101)
    X[:24], y[:24] = X[0], 0  # masses near α side by side, and classes of unequal sizes
    knn = EvidentialKNN(101, alpha, standardize=False).fit(X + 1e3, y)
    queries = np.vstack([X, 2.5 * X])
    each = -np.log1p(-alpha * np.exp(-knn.gamma_[y] * cdist(queries, X, "sqeuclidean")))
    weights = knn.predict_weights(queries + 1e3)
    assert_allclose(weights, each @ np.eye(3)[y], rtol=1e-5, atol=1e-35)
    alone = [knn.predict_weights(query[None] + 1e3)[0] for query in queries[::15]]
    assert_allclose(alone, weights[::15], rtol=1e-13)
    assert not knn.predict_weights([[0, 0, 0], [1e300, -1e300, 0]]).any()


def test_useless_features_still_say_how_near_the_library_is():
    knn = EvidentialKNN().fit(*blobs(600, spacing=0.0))
    assert np.median(knn.predict_weights(blobs(100, 0.0, seed=1)[0]).sum(axis=1)) > 0.05


def test_the_tuned_numbers_have_their_stated_effect():
    X, y = blobs(300, spacing=0.5)
    assert EvidentialKNN(max_neighbors=20, max_rows=200).fit(X, y).n_neighbors_ == 20
    assert EvidentialKNN(max_alpha=0.001).fit(X, y).alpha_ == pytest.approx(0.001)
    assert np.ptp(np.log(EvidentialKNN(gamma_spread=1e-3).fit(X, y).gamma_)) < 1e-3
    assert EvidentialKNN(enough_groups=199).fit(X, y).sufficiency_ == 0.5
    assert EvidentialKNN(min_skewness=1e3).fit(np.exp(3 * X), y).metric_.ranks is None
    assert EvidentialKNN(min_gain=1.0).fit(*blobs(90, spacing=3.0)).n_neighbors_ == 89
    knn = EvidentialKNN(5, min_decay=8.0, standardize=False).fit(X, y)
    fifth = np.median(np.sort(cdist(X, X, "sqeuclidean"))[:, 5])
    assert knn.gamma_.min() * fifth >= 8 - 1e-9


@pytest.mark.parametrize(
    "name",
    [
        *("max_neighbors", "max_alpha", "min_decay", "gamma_spread", "min_gain", "min_skewness"),
        *("metric_floor", "enough_groups", "max_rows"),
    ],
)
@pytest.mark.parametrize("value", [-1, np.nan, "high", None])
def test_a_bad_tuned_number_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        EvidentialKNN(**{name: value}).fit(*blobs(30))


def test_held_out_weights_on_the_whole_library_skip_the_group_and_refill_its_classes():
    X, y = blobs(400, spacing=0.1)
    groups = np.arange(400) // 25
    knn = EvidentialKNN(min_gain=0.1).fit(X, y, groups)
    assert knn.n_neighbors_ == 400
    squared = cdist(knn.metric_(X), knn.metric_(X), "sqeuclidean")
    each = -np.log1p(-knn.alpha_ * np.exp(-knn.gamma_[y] * squared))
    seen, members = groups[:, None] != groups, np.eye(3)[y]
    expected = (each * seen) @ members * members.sum(axis=0) / (seen @ members)
    assert_allclose(knn.held_out_weights_, expected, rtol=1e-5)


@pytest.mark.parametrize(("deviation", "own"), [(1, False), (4, True)])
def test_a_class_has_its_own_gamma_only_where_that_clearly_pays(deviation, own):
    y = np.arange(900) % 3
    X = np.random.default_rng(0).normal(size=(900, 3)) + 0.5 * np.eye(3)[y]
    X[y == 2] *= deviation
    assert (np.ptp(EvidentialKNN().fit(X, y).gamma_) > 0) == own
