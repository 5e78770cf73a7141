"""Denœux's scale, against the starting values of R's evclass and the closed form."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusion_sim.classify import EvidentialKNN
from fusion_sim.classify.stock import DenoeuxKNN

REFERENCE = json.loads(Path(__file__).with_name("eknn.json").read_text())
X, Y = np.array(REFERENCE["x_train"]), np.array(REFERENCE["y_train"])


def test_gamma_is_the_inverse_of_the_mean_distance_as_in_evclass():
    knn = DenoeuxKNN(standardize=False).fit(X, Y)
    gamma = np.square(REFERENCE["fit"]["gamma_init"])  # evclass keeps the square root
    assert_allclose(knn.gamma_, gamma, rtol=1e-12)
    given = EvidentialKNN(5, 0.95, gamma, standardize=False, power=1).fit(X, Y)
    test = REFERENCE["x_test"]
    assert_allclose(knn.predict_weights(test), given.predict_weights(test), rtol=1e-10)


def test_closed_form():
    knn = DenoeuxKNN(2).fit([[0], [2], [5], [9]], list("bbaa"))
    masses = 0.95 * np.exp([-2 / 4, -1 / 2])
    assert_allclose(knn.predict_weights([[3]])[0], -np.log1p(-masses))


def test_neither_units_nor_the_number_of_features_change_the_masses():
    test = np.array(REFERENCE["x_test"])
    plain = DenoeuxKNN().fit(X, Y).predict_weights(test)
    wide = DenoeuxKNN().fit(np.tile(X * [1e3, 1], 50), Y)
    assert_allclose(wide.predict_weights(np.tile(test * [1e3, 1], 50)), plain, rtol=1e-6)


def test_a_class_without_spread_borrows_its_scale():
    knn = DenoeuxKNN(standardize=False).fit([[0], [4], [7], [7], [9]], list("aabbc"))
    assert_allclose(knn.gamma_, 1 / 4)


@pytest.mark.parametrize("gamma", [None, "reference", -1])
def test_gamma_must_be_a_positive_number(gamma):
    with pytest.raises(ValueError, match="gamma"):
        DenoeuxKNN(gamma=gamma).fit(X, Y)
