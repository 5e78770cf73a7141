"""What holds for every node classifier: scikit-learn's conventions, and awkward libraries."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fusion_sim.classify import CorrectedEvidentialKNN, EvidentialKNN, ProbabilityAdapter

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NODES = {
    "default": EvidentialKNN(),
    "textbook": EvidentialKNN.textbook(),
    "zouhal": EvidentialKNN.zouhal(),
    "corrected": CorrectedEvidentialKNN(),
    "paper": CorrectedEvidentialKNN.paper(),
    "adapter": ProbabilityAdapter(DecisionTreeClassifier(random_state=0)),
}
IRIS, SPECIES = load_iris(return_X_y=True)


@pytest.fixture(params=NODES)
def node(request):
    return clone(NODES[request.param])


@parametrize_with_checks(
    [EvidentialKNN(), CorrectedEvidentialKNN(), ProbabilityAdapter(GaussianNB())]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_data_frames_string_labels_and_pickling(node):
    table = pd.DataFrame(IRIS, columns=list("abcd"))
    labels = np.array(["tank", "car", "truck"])[SPECIES]
    node.fit(table[::2], labels[::2])
    copy = pickle.loads(pickle.dumps(node))
    assert copy.score(table[1::2], labels[1::2]) > 0.9
    assert copy.predict_mass(table[:1]).belief("tank")[0] > 0.5
    np.testing.assert_array_equal(copy.held_out_weights_, node.held_out_weights_)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), EvidentialKNN(alpha=0.9, gamma=0.01))
    search = GridSearchCV(pipeline, {"evidentialknn__n_neighbors": [100, 5]}, cv=3)
    assert search.fit(IRIS, SPECIES).best_score_ > 0.9


def test_masses_and_probabilities_follow_from_the_weights(node):
    weights = node.fit(IRIS[::2], SPECIES[::2]).predict_weights(IRIS)
    masses = node.predict_mass(IRIS).to_singletons()
    plausibility = masses[:, :-1] + masses[:, -1:]
    np.testing.assert_allclose(np.log(plausibility / masses[:, -1:]), weights, atol=1e-9)
    np.testing.assert_allclose(
        node.predict_proba(IRIS), plausibility / plausibility.sum(axis=1, keepdims=True)
    )


def test_a_result_does_not_depend_on_its_batch(node):
    node.fit(IRIS[::2], SPECIES[::2])
    in_parts = [node.predict_weights(part) for part in np.split(IRIS, [1, 4, 77])]
    np.testing.assert_array_equal(np.vstack(in_parts), node.predict_weights(IRIS))


def test_refitting_forgets_the_first_library(node):
    assert node.fit(IRIS, SPECIES).held_out_weights_.shape == (150, 3)
    fresh = clone(node).fit(IRIS[50::2], SPECIES[50::2])
    node.fit(IRIS[50::2], SPECIES[50::2])
    np.testing.assert_array_equal(node.held_out_weights_, fresh.held_out_weights_)


@pytest.mark.parametrize(
    ("X", "y", "groups"),
    [
        pytest.param([[1.0]], [0], None, id="one row"),
        pytest.param([[0.0], [1.0]], [0, 1], None, id="one row per class"),
        pytest.param(IRIS[:20], SPECIES[:20], None, id="one class"),
        pytest.param(IRIS[:101], SPECIES[:101], None, id="a class of one"),
        pytest.param(np.ones((12, 2)), [0, 1] * 6, None, id="all rows alike"),
        pytest.param(np.repeat(IRIS[::25], 9, axis=0), [0] * 27 + [1] * 27, None, id="duplicates"),
        pytest.param(IRIS[::3], SPECIES[::3], SPECIES[::3], id="a group per class"),
        pytest.param(IRIS[::3], SPECIES[::3], ["only"] * 50, id="one group"),
        pytest.param(IRIS[::25].T, [0, 0, 1, 1], None, id="more features than rows"),
    ],
)
def test_awkward_libraries_give_valid_weights(node, X, y, groups):
    node.fit(X, y, groups)
    for weights in node.predict_weights(X), node.held_out_weights_:
        assert weights.shape == (len(y), len(set(y)))
        assert np.all((weights >= 0) & (weights < np.inf))


@pytest.mark.parametrize(("value", "text"), [(np.nan, "NaN"), (-np.inf, "-inf")])
def test_a_value_that_is_not_finite_is_located(node, value, text):
    good = pd.DataFrame(IRIS, columns=list("abcd"))
    bad = good.copy()
    bad.iloc[7, 2] = value
    with pytest.raises(ValueError, match=rf"{text} at row 7, column 2 \('c'\)"):
        node.fit(bad, SPECIES)
    with pytest.raises(ValueError, match="at row 7, column 2"):
        node.fit(good, SPECIES).predict_mass(bad)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_neighbors", 0),
        ("n_neighbors", 2.5),
        ("alpha", 1.5),
        ("alpha", "high"),
        ("gamma", -1),
        ("gamma", [1, 2]),
        ("gamma", "auto"),
        ("standardize", "no"),
        ("power", 0),
        ("n_clusters", 0),
        ("correction", "cubic"),
        ("keep", "always"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        CorrectedEvidentialKNN(**{name: value}).fit(IRIS, SPECIES)


def test_groups_must_match_the_rows():
    with pytest.raises(ValueError, match="groups needs one value for each of 150 rows"):
        EvidentialKNN().fit(IRIS, SPECIES, groups=[1, 2])
