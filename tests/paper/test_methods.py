import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from fusion_sim.paper import LocallyCorrectedKNN, experiments, methods
from fusion_sim.paper.datasets import Rows
from fusion_sim.paper.local_correction import local_matrices


def gaussians(n, seed, spacing=1.5):
    y = np.arange(n) % 3
    return Rows(spacing * np.eye(3)[y] + np.random.default_rng(seed).normal(size=(n, 3)), y)


def test_the_voting_and_weighted_rules_are_equations_2_and_4():
    train, test = gaussians(90, 0), gaussians(90, 1)
    distances = cdist(test.X, train.X)
    near = distances.argsort(axis=1).argsort(axis=1) < 5
    models = methods.classifiers(3)
    for name, votes in {
        "Voting K-NN (eq. 2)": near * 1.0,
        "Weighted K-NN (eq. 4)": near * 0.95 * np.exp(-distances),
    }.items():
        expected = (votes @ np.eye(3)[train.y]).argmax(axis=1)
        np.testing.assert_array_equal(models[name].fit(*train).predict(test.X), expected)


def test_gains_are_measured_from_the_very_rule_that_is_corrected():
    train, test = gaussians(60, 2), gaussians(30, 3)
    before = methods.uncorrected().fit(*train).predict_weights(test.X)
    for model in methods.corrections().values():
        np.testing.assert_allclose(model.fit(*train).knn_.predict_weights(test.X), before)


def test_a_local_matrix_solves_equation_8():
    random = np.random.default_rng(4)
    masses, truth = random.dirichlet(np.ones(4), 8)[:, :3], np.eye(3)[random.integers(3, size=8)]

    def error(flat):
        matrix = flat.reshape(3, 3)
        return ((masses @ matrix - truth) ** 2).sum() + 0.3 * ((matrix - np.eye(3)) ** 2).sum()

    rows_sum_to_one = {"type": "eq", "fun": lambda flat: flat.reshape(3, 3).sum(axis=1) - 1}
    best = minimize(error, np.eye(3).ravel(), bounds=[(0, 1)] * 9, constraints=rows_sum_to_one)
    found = local_matrices(masses[None], truth[None], 0.3)
    np.testing.assert_allclose(found.ravel(), best.x, atol=3e-3)


def test_a_tuned_local_matrix_mends_a_rule_with_too_few_neighbours():
    train, test = gaussians(600, 5, spacing=1.0), gaussians(1500, 6, spacing=1.0)
    before = methods.uncorrected().fit(*train).score(*test)
    assert LocallyCorrectedKNN(tuned=True).fit(*train).score(*test) > before + 0.02


def test_a_field_correction_recovers_from_a_shift_where_the_librarys_cannot():
    train, test = gaussians(900, 7), gaussians(1800, 8)
    random = np.random.default_rng(1)  # an offset of mixed signs; (1, 1, 1) would be harmless
    scores = experiments.shift(train, test, random)
    accuracy = {(case, method): score for case, method, score in scores}
    for case in ("Offset", "Class shares"):
        from_field = accuracy[case, "P from the field, 10 clusters"]
        assert from_field > accuracy[case, "P from the library"] + 0.02
        assert from_field > accuracy[case, "Before P"] + 0.02


@pytest.mark.parametrize("experiment", ["accuracy", "correction", "clusters", "shift"])
def test_random_labels_are_not_predicted(experiment, monkeypatch):
    """A method fitted on its test rows would score far above chance here."""
    monkeypatch.setattr(experiments, "CLUSTERS", (30,))
    halves = gaussians(60, 9, spacing=0), gaussians(360, 10, spacing=0)
    extra = [np.random.default_rng(0)] * (experiment == "shift")
    scores = getattr(experiments, experiment)(*halves, *extra)
    assert max(score for _, method, score in scores if "fitted rows" not in method) < 0.44
