import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import load_iris, make_moons

from fusion_sim.belief import Mass, combine
from fusion_sim.classify import EvidentialNeuralNetwork
from fusion_sim.classify.enn import loss_and_gradient
from fusion_sim.classify.kernel import LOSSES


def test_the_output_is_dempsters_combination_of_the_prototypes():
    X, y = load_iris(return_X_y=True)
    network = EvidentialNeuralNetwork(n_prototypes=2).fit(X, y)
    points = (X - np.median(X, axis=0)) / X.std(axis=0)
    masses = []
    for prototype, alpha, gamma, membership in zip(
        network.prototypes_, network.alpha_, network.gamma_, network.memberships_, strict=True
    ):
        support = alpha * np.exp(-gamma * ((points - prototype) ** 2).sum(axis=1, keepdims=True))
        singletons = np.hstack([support * membership, 1 - support])
        masses.append(Mass.from_singletons(network.frame_, singletons))
    assert len(masses) == 6
    np.testing.assert_allclose(
        network.predict_mass(X).to_singletons(), combine(masses).to_singletons(), atol=1e-12
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_the_gradient_matches_finite_differences(loss):
    random = np.random.default_rng(0)
    table, points = random.normal(size=(4, 2 + 2 + 3)), random.normal(size=(30, 2))

    def at(flat):
        return loss_and_gradient(flat.reshape(table.shape), points, np.arange(30) % 3, LOSSES[loss])

    numeric = approx_fprime(table.ravel(), lambda flat: at(flat)[0])
    np.testing.assert_allclose(at(table.ravel())[1].ravel(), numeric, atol=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_training_improves_on_the_k_means_start(loss):
    X, y = make_moons(600, noise=0.1, random_state=0)
    start, trained = (
        EvidentialNeuralNetwork(2, loss, max_iter=n).fit(X[:300], y[:300]).score(X[300:], y[300:])
        for n in (1, 100)
    )
    assert trained > max(start + 0.04, 0.95)
