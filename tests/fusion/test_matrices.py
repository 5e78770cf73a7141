"""The correction at the centre, against closed forms and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from fusion_sim import calibrate, load_recogniser
from fusion_sim.fusion.matrices import SPREAD, Matrix, learn_matrices


def test_a_matrix_keeps_ignorance_and_further_sets():
    matrix = Matrix(np.array([[0.0, 1], [0, 0]]))
    weights = np.array([[0.0, 0, 7], [2, 2, 7], [5, 1, 7]])  # the last: 1 + (5 − 3) against 5
    assert_allclose(matrix(weights), [[0, 0, 7], [2, 2, 7], [3, 1, 7]])


def test_the_fit_is_a_ridge_logistic_regression():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    weights = rng.normal(size=(300, 2, 3)) + np.eye(3)[(labels + 1) % 3, None]
    found = learn_matrices(np.zeros((300, 3)), weights, labels, np.ones(300))
    centred = (weights - weights.mean(axis=2, keepdims=True)).reshape(300, 6)
    peer = LogisticRegression(C=SPREAD**2, fit_intercept=False, tol=1e-8).fit(centred, labels)
    assert_allclose(np.vstack([each.change for each in found]), peer.coef_.T, atol=5e-3)


def test_a_portion_of_the_tracks_corrects_as_freely_as_all_of_them():
    labels = np.arange(12) % 3
    weights = np.random.default_rng(0).normal(size=(12, 1, 3)) + np.eye(3)[(labels + 1) % 3, None]
    (half,) = learn_matrices(np.zeros((12, 3)), weights, labels, np.ones(12), portion=0.5)
    twice = np.tile(weights, (2, 1, 1)), np.tile(labels, 2)
    (whole,) = learn_matrices(np.zeros((24, 3)), *twice, np.ones(24))
    assert_allclose(half.change, whole.change, atol=1e-6)


def test_a_common_class_gains_nothing_by_being_common():
    """Both classes always give the same weights, so nothing can be learned."""
    labels, weights = (np.arange(100) < 10) * 1, np.tile([[[2.0, 0]]], (100, 1, 1))
    (matrix,) = learn_matrices(np.zeros((100, 2)), weights, labels, np.ones(100))
    assert_allclose(matrix.change, 0, atol=1e-6)


@pytest.mark.parametrize("tracks", [0, 1])
def test_nothing_is_learned_of_a_class_with_no_track_to_spare(tracks):
    labels = np.append(np.arange(80) % 2, [2] * tracks).astype(int)
    weights = np.random.default_rng(0).random((len(labels), 1, 3))
    (matrix,) = learn_matrices(weights[:, 0], weights, labels, np.ones(len(labels)))
    assert_array_equal(matrix.change[:, 2], 0)
    assert matrix.change.any()


def test_only_a_corrected_replay_gets_matrices_and_they_are_saved(tmp_path):
    def matrices(live):
        return [each.matrix for each in live.centre.reliability.values()]

    live = calibrate("replay", jobs=1)
    loaded = load_recogniser(live.save(tmp_path / "replay.fsim"))
    for before, after in zip(matrices(live), matrices(loaded), strict=True):
        assert before.change.any()
        assert_array_equal(after.change, before.change)
    assert not any(matrices(calibrate("replay", "uncorrected", jobs=1)))
