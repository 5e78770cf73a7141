"""What the pooled K-NN and the neural network both promise under their default settings."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fusion_sim.classify import EvidentialNeuralNetwork, LogCorrection, PooledEvidentialKNN

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.parametrize("kind", [PooledEvidentialKNN, EvidentialNeuralNetwork]),
]
WINE, GRAPE = load_wine(return_X_y=True)


def three_classes(spacing, n, seed):
    y = np.arange(n) % 3
    return spacing * np.eye(3)[y] + np.random.default_rng(seed).normal(size=(n, 3)), y


def test_check_estimator(kind):
    check_estimator(kind(), on_skip=None)


def test_a_searched_pipeline_on_named_data_survives_pickling(kind):
    table, names = pd.DataFrame(WINE).add_prefix("f"), np.array(["red", "rosé", "amber"])[GRAPE]
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), kind())
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__random_state": [0, 1]}, cv=2)
    copy = pickle.loads(pickle.dumps(search.fit(table[::2], names[::2])))
    assert copy.score(table[1::2], names[1::2]) > 0.93


@pytest.mark.parametrize("spacing", [0.5, 8.0])
def test_a_far_query_is_vacuous_before_and_after_correction(kind, spacing):
    X, y = three_classes(spacing, 150, seed=0)
    node = kind().fit(X, y)
    far = X.mean(axis=0) + X.std(axis=0) * [[20, 0, 0], [-10, 10, -10], [1e6] * 3, [0, 1e300, 0]]
    assert node.predict_mass(far).to_singletons()[:, -1].min() > 0.99
    correction = LogCorrection().fit(node.held_out_weights_, y)
    assert correction.transform(node.predict_weights(far)).max() < 0.02


def test_overlapping_classes_give_evidence_that_adds_up(kind):
    node = kind().fit(*three_classes(0.6, 600, seed=1))
    X, y = three_classes(0.6, 900, seed=2)
    assert node.predict_mass(X).to_singletons()[:, -1].mean() < 0.8
    for c in range(3):
        assert node.predict_weights(X[y == c]).sum(axis=0).argmax() == c


@pytest.mark.parametrize("X", [WINE, WINE[:, :4].round()], ids=["distinct", "tied"])
def test_units_row_order_and_constant_columns_change_nothing(kind, X):
    expected = kind().fit(X[::2], GRAPE[::2]).predict_weights(X)
    changed = X * np.geomspace(1e-9, 1e9, X.shape[1])
    changed = np.column_stack([np.full(len(X), 0.1), changed])
    order = np.random.default_rng(0).permutation(np.arange(0, len(X), 2))
    weights = kind().fit(changed[order], GRAPE[order]).predict_weights(changed)
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_a_query_does_not_depend_on_its_batch(kind):
    node = kind().fit(WINE[::2].round(), GRAPE[::2])
    alone = [node.predict_weights([row])[0] for row in WINE[::9]]
    np.testing.assert_allclose(alone, node.predict_weights(WINE)[::9], atol=1e-10)


def test_features_near_a_billion_are_told_apart(kind):
    X, y = 1e9 + np.repeat([[0.0], [1.0], [2.0]], 8, axis=0), np.repeat([0, 1, 0], 8)
    assert kind().fit(X, y).predict(X[::8]).tolist() == [0, 1, 0]


def test_a_class_of_one_row_is_recognised(kind):
    X, y = three_classes(8.0, 60, seed=3)
    X, y = np.vstack([X, [-8, -8, -8]]), np.append(y, 3)
    assert kind().fit(X, y).predict([[-8, -7.9, -8]]) == [3]


def test_degenerate_libraries_give_finite_weights(kind):
    for X, y, groups in [
        (WINE[:1], [0], None),
        (WINE[:2], [0, 1], None),
        (WINE[:9], [0] * 9, None),
        (np.zeros((70, 3)), [0, 1] * 35, None),
        (np.tile(WINE[:2], (60, 1)), [0, 0, 1] * 40, None),
        (WINE[::9], GRAPE[::9], GRAPE[::9]),
    ]:
        node = kind().fit(X, y, groups)
        weights = np.vstack([node.predict_weights(X), node.held_out_weights_])
        assert np.isfinite(weights).all() and weights.min() >= 0


def test_held_out_weights_do_not_let_a_recording_vouch_for_itself(kind):
    random = np.random.default_rng(4)
    groups = np.repeat(np.arange(40), 5)
    X = random.normal(size=(40, 8))[groups] + 0.01 * random.normal(size=(200, 8))
    y = groups % 2  # nothing but the recording tells the class

    def held_out_accuracy(groups):
        return np.mean(kind().fit(X, y, groups).held_out_weights_.argmax(axis=1) == y)

    assert held_out_accuracy(groups) < 0.7 < 0.95 < held_out_accuracy(None)


def test_nan_is_located(kind):
    X = WINE.copy()
    X[5, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 5, column 3"):
        kind().fit(X, GRAPE)


def test_a_wrong_parameter_is_named(kind):
    wrong = {"n_neighbors": None, "n_prototypes": 0, "max_iter": 1.5, "loss": "x", "penalty": -1}
    wrong |= {"learn_spaces": "x", "balanced": "x", "hull_ridge": 0, "reach_quantile": 2}
    wrong |= {"min_reach": -1, "fade_distance": "x", "fade_power": None}
    for name in kind().get_params().keys() - {"random_state"}:
        with pytest.raises(ValueError, match=f"{name} must be .*, not {wrong[name]!r}"):
            kind(**{name: wrong[name]}).fit(WINE, GRAPE)
