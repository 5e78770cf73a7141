"""Plain models against scikit-learn's own predictions."""

from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
import skops.io
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from fusion_sim import calibrate, load_recogniser
from fusion_sim.classify import plain_models
from fusion_sim.core import extensions
from fusion_sim.recogniser.saving import estimators
from fusion_sim.recogniser.saving.conversion import converted, is_convertible

ESTIMATORS = [
    RandomForestClassifier(5, class_weight="balanced", random_state=0),
    ExtraTreesClassifier(5, min_samples_leaf=3, random_state=0),
    DecisionTreeClassifier(max_leaf_nodes=9, random_state=0),
    DecisionTreeClassifier(min_samples_split=999),
    ExtraTreeClassifier(random_state=0),
    LogisticRegression(fit_intercept=False),
    LinearDiscriminantAnalysis(),
    LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    make_pipeline(StandardScaler(), LogisticRegression()),
    make_pipeline(StandardScaler(with_mean=False), GaussianNB()),
    make_pipeline(StandardScaler(with_std=False), RandomForestClassifier(2, random_state=0)),
]


def fitted(estimator, classes=3):
    labels = np.arange(80) % classes
    rows = np.random.default_rng(0).normal(labels[:, None] * [1, 0, -0.5], [1, 3, 1]).round(1)
    return clone(estimator).fit(rows, labels)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_a_plain_model_predicts_as_its_estimator(estimator, classes, monkeypatch):
    monkeypatch.setattr(plain_models, "_WALKS", 128)
    estimator = fitted(estimator, classes)
    queries = np.random.default_rng(1).integers(-80, 80, (300, 3)) / 20  # some are on thresholds
    for model in converted(estimator), estimators.loads(skops.io.dumps(estimator)):
        assert isinstance(model, plain_models.PlainModel)
        for rows in queries, queries[:1], queries * 1e3:
            expected = estimator.predict_proba(rows)
            assert model.predict_proba(rows) == pytest.approx(expected, abs=1e-9, rel=0)


def test_the_schemes_of_an_earlier_logistic_regression_are_kept():
    rows, two, three = np.eye(3), *(fitted(LogisticRegression(), classes) for classes in (2, 3))
    two.multi_class, three.multi_class = "multinomial", "ovr"
    expected = softmax(np.outer(two.decision_function(rows), [-1, 1]), axis=1)
    assert converted(two).predict_proba(rows) == pytest.approx(expected)
    each = expit(three.decision_function(rows))
    assert converted(three).predict_proba(rows) == pytest.approx(each / each.sum(1)[:, None])


def test_other_estimators_stay_with_skops(recorded, new, tmp_path, request):
    assert not is_convertible(LogisticRegressionCV())
    extensions.register("node", "rotated", lambda: make_pipeline(PCA(), GaussianNB()))
    request.addfinalizer(lambda: extensions.unregister("node", "rotated"))
    live = calibrate(recorded({"node": "rotated"}), jobs=1)
    path = live.save(tmp_path / "own.fsim")
    assert any(name.endswith(".skops") for name in ZipFile(path).namelist())
    assert load_recogniser(path).recognise(new).equals(live.recognise(new))


@pytest.mark.parametrize(
    ("estimator", "part", "value", "fault"),
    [
        (ESTIMATORS[0], "children", 10**6, "points outside"),
        (ESTIMATORS[0], "children", 0, "circle"),
        (ESTIMATORS[0], "feature", 3, "points outside"),
        (ESTIMATORS[0], "roots", -1, "points outside"),
        (ESTIMATORS[0], "shares", -1, "negative"),
        (LogisticRegression(), "weights", np.nan, "not finite"),
        (GaussianNB(), "variances", 0, "not positive"),
        (ESTIMATORS[-1], "scale", 0, "not positive"),
    ],
)
def test_damaged_arrays_are_refused(estimator, part, value, fault):
    model = converted(fitted(estimator))
    array = getattr(model, part).copy()
    with pytest.raises(ValueError, match="not fit"):
        replace(model, **{part: array[:0]})
    array.flat[0] = value
    with pytest.raises(ValueError, match=fault):
        replace(model, **{part: array})
    with pytest.raises(ValueError, match="3 feature"):
        model.predict_proba(np.zeros((1, 4)))
