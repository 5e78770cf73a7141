"""Scikit-learn classifiers as nodes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fusion_sim.classify import ProbabilityAdapter

X, y = load_iris(return_X_y=True)


def test_probabilities_pass_through():
    estimator = LogisticRegression(C=0.01)
    node = ProbabilityAdapter(estimator).fit(X, y)
    assert_allclose(node.predict_proba(X), estimator.fit(X, y).predict_proba(X))


def test_certainty_gives_finite_weights():
    node = ProbabilityAdapter(KNeighborsClassifier(1), floor=1e-3).fit(X, y)
    assert_allclose(node.predict_weights(X[:1]), [[np.log(1000), 0, 0]])


def test_held_out_weights_leave_whole_groups_out():
    groups = np.repeat(np.arange(20), 5)  # a group's nearest others are of the other class
    node = ProbabilityAdapter(KNeighborsClassifier(1))
    by_row, by_group = (
        node.fit(groups[:, None], groups % 2, g).held_out_weights_.argmax(axis=1) == groups % 2
        for g in (None, groups)
    )
    assert by_row.all()
    assert by_group.mean() < 0.2


def test_a_class_missing_from_a_fold_keeps_its_column():
    node = ProbabilityAdapter(KNeighborsClassifier(1)).fit(X[49:], y[49:])
    assert node.held_out_weights_[0, 0] == 0
    assert np.mean(node.held_out_weights_.argmax(axis=1) == y[49:]) > 0.85


def test_a_pipeline_may_select_columns_by_name():
    select = make_column_transformer(("passthrough", ["d"]))
    node = ProbabilityAdapter(make_pipeline(select, LogisticRegression()))
    node.fit(pd.DataFrame(X, columns=list("abcd")), y)
    assert np.mean(node.held_out_weights_.argmax(axis=1) == y) > 0.9


def test_an_estimator_without_probabilities_is_refused():
    with pytest.raises(ValueError, match="has no predict_proba"):
        ProbabilityAdapter(LinearSVC()).fit(X, y)
