import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier

from fusion_sim.classify import EvidentialEnsemble


def normal_classes(rng, counts):
    y = np.repeat([0, 1], counts)
    return rng.normal(size=(len(y), 3)) + 0.8 * y[:, None], y


def test_its_weights_are_log_likelihoods_whatever_the_class_shares():
    rng = np.random.default_rng(0)
    fitted = EvidentialEnsemble().fit(*normal_classes(rng, [700, 100]))
    X, _ = normal_classes(rng, [500, 500])
    exact = expit(0.8 * (X - 0.4).sum(axis=1))
    assert np.abs(fitted.predict_proba(X)[:, 1] - exact).mean() < 0.06


def test_with_little_normal_data_the_discriminants_have_most_say():
    draws = (normal_classes(np.random.default_rng(seed), [8, 8]) for seed in range(5))
    factors = np.mean([EvidentialEnsemble(n_trees=20).fit(*each).factors_ for each in draws], 0)
    assert factors[2] > 3 * factors[:2].sum()


def test_it_keeps_up_with_trees_where_the_class_is_a_few_thresholds_among_noise():
    X = np.random.default_rng(1).uniform(size=(1600, 8))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.3)
    trees, ours = (
        each.fit(X[:600], y[:600]).score(X[600:], y[600:])
        for each in (ExtraTreesClassifier(random_state=0), EvidentialEnsemble())
    )
    assert ours >= trees - 0.01 and ours > 0.9


def test_the_order_and_units_of_columns_do_not_matter():
    rng = np.random.default_rng(2)
    X, queries = rng.normal(size=(2, 200, 4))
    y = (X[:, 0] * X[:, 1] > 0) * 1 + (X[:, 2] > 1)
    plain = EvidentialEnsemble().fit(X, y)
    other = EvidentialEnsemble().fit(X[:, ::-1] * 1e6 + 1e9, y)
    assert plain.factors_[1] > 0.1
    assert other.predict_proba(queries[:, ::-1] * 1e6 + 1e9) == pytest.approx(
        plain.predict_proba(queries), abs=0.01
    )


def test_held_out_weights_know_nothing_of_a_group_whose_label_is_arbitrary():
    rng, groups = np.random.default_rng(3), np.arange(600) // 5
    X, y = rng.normal(size=(120, 3))[groups] + rng.normal(0, 0.01, (600, 3)), groups % 2
    weights = EvidentialEnsemble().fit(X, y, groups).held_out_weights_
    assert np.mean(weights.argmax(axis=1) == y) < 0.65


def test_a_far_query_is_vacuous():
    fitted = EvidentialEnsemble().fit(*normal_classes(np.random.default_rng(4), [50, 50]))
    assert fitted.predict_weights([[1e3, 1e3, 1e3]]) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("y", [[0], [0, 1], [0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_a_handful_of_rows_will_do(y):
    X = np.array(y, float)[:, None] + np.linspace(0, 0.1, len(y))[:, None]
    assert EvidentialEnsemble().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("name", ["knn", "n_trees", "tree_floor", "linear_floor", "spread"])
def test_a_parameter_out_of_range_is_named(name):
    with pytest.raises(ValueError, match=name):
        EvidentialEnsemble(**{name: -1}).fit([[0.0], [1.0]], [0, 1])
