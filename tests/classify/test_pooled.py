import numpy as np
import pytest
from scipy.stats import rankdata, zscore
from sklearn.neighbors import KNeighborsClassifier

from fusion_sim.classify import PooledEvidentialKNN, pooled, spaces
from fusion_sim.classify.neighbours import NeighbourSearch
from fusion_sim.classify.views import HULL_RIDGE, view_scores


def nearest_affine_combination(offsets, ridge):
    """The coefficients and the minimum of ‖aᵀ·offsets‖² + ridge·‖a‖² over Σa = 1, by Lagrange."""
    n = len(offsets)
    quadratic = offsets @ offsets.T + ridge * np.eye(n)
    system = np.block([[quadratic, np.ones((n, 1))], [np.ones(n), 0]])
    a = np.linalg.solve(system, np.eye(n + 1)[n])[:n]
    return a, a @ quadratic @ a


@pytest.mark.parametrize("k", [12, 40], ids=["some rows", "more than the other groups hold"])
@pytest.mark.parametrize("features", [5, 50])
def test_the_views_match_their_definitions(k, features):
    library = np.random.default_rng(0).normal(size=(40, features))
    y, groups = np.arange(40) % 2, np.arange(40) // 4
    scores, _ = view_scores(NeighbourSearch(library, groups), y, library[:1], k, groups[:1])

    distances = np.linalg.norm(library - library[0], axis=1)
    near = [i for i in distances.argsort() if groups[i] != 0][:k]
    offsets = (library[near] - library[0]) / np.sqrt(np.mean(distances[near] ** 2))
    blend, _ = nearest_affine_combination(offsets, 1.0)
    for c in (0, 1):
        own = offsets[y[near] == c]
        expected = [
            -np.log(np.linalg.norm(own[0]) + 0.05),
            np.log(len(own) + 0.5),
            np.log(1 / nearest_affine_combination(own[:3], HULL_RIDGE)[1] + 0.5),
            np.log(1 / nearest_affine_combination(own, HULL_RIDGE)[1] + 0.5),
            blend[y[near] == c].sum(),
        ]
        np.testing.assert_allclose(scores[0, c], expected)


def test_ranks_are_standardised_mid_ranks():
    X = np.random.default_rng(1).poisson(2.0, size=(50, 3)) ** 3.0
    np.testing.assert_allclose(spaces.Ranks.of(X)(X), zscore(rankdata(X, axis=0)), atol=1e-12)


def hidden_xor(n, seed):
    X = np.random.default_rng(seed).normal(size=(n, 20))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


def test_two_telling_features_are_found_among_twenty():
    train, test = hidden_xor(400, seed=2), hidden_xor(400, seed=3)
    assert KNeighborsClassifier().fit(*train).score(*test) < 0.7
    assert PooledEvidentialKNN().fit(*train).score(*test) > 0.9


def test_spaces_learned_from_random_labels_earn_no_confidence():
    random = np.random.default_rng(4)
    X, y = random.normal(size=(200, 40)), np.arange(200) % 2
    node = PooledEvidentialKNN().fit(X, y)
    assert np.mean(node.held_out_weights_.argmax(axis=1) == y) < 0.62
    assert node.predict_proba(random.normal(size=(200, 40))).max(axis=1).mean() < 0.62


def test_probabilities_are_close_to_those_of_bayes():
    y, errors = np.arange(1000) % 2, []
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(1000, 3)) + np.outer(2 * y - 1, [1, 0, 0])
        probability = PooledEvidentialKNN().fit(X[:600], y[:600]).predict_proba(X[600:])[:, 1]
        errors.append(np.abs(probability - 1 / (1 + np.exp(-2 * X[600:, 0]))).mean())
    assert np.mean(errors) < 0.05


def test_rows_beyond_the_pools_sample_are_held_out_too(monkeypatch):
    monkeypatch.setattr(pooled, "POOL_ROWS", 100)
    X, y = hidden_xor(300, seed=6)
    y[::10] = 1 - y[::10]
    right = PooledEvidentialKNN().fit(X[:, :2], y).held_out_weights_.argmax(axis=1) == y
    assert right[::10].mean() < 0.2
    assert np.delete(right, np.s_[::10]).mean() > 0.9


def test_a_bad_neighbourhood_size_is_named():
    with pytest.raises(ValueError, match="n_neighbors"):
        PooledEvidentialKNN(n_neighbors=0).fit([[0.0], [1.0]], [0, 1])


def test_skipping_the_views_whose_factor_is_zero_changes_nothing():
    X, y = hidden_xor(120, seed=7)
    node, queries = PooledEvidentialKNN().fit(X, y), hidden_xor(50, seed=8)[0]
    factors = np.zeros((4, 5))  # the first and the last space have no say
    factors[1, [0, 2]], factors[2, [1, 4]] = 1, 2
    node.view_weights_ = factors
    skipped = node.predict_weights(queries)
    node.view_weights_ = factors + 1e-15
    np.testing.assert_allclose(skipped, node.predict_weights(queries), atol=1e-12)
    assert skipped.max() > 1


def test_evidence_is_halved_at_the_fade_distance():
    X, y = np.arange(40.0)[:, None], np.arange(40) // 20
    node = PooledEvidentialKNN(learn_spaces=False, fade_distance=3, fade_power=2, min_reach=0.5)
    reaches = np.array([[1.0], [3.0], [6.0]])
    _, familiarity = node.fit(X, y).judge(39 + reaches * 0.5 * X.std())
    np.testing.assert_allclose(familiarity, [0.9, 0.5, 0.2])
