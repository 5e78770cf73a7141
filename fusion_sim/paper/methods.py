"""The classifiers that are compared. Each gets z-scores, and the same settings on every set."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from fusion_sim.classify import (
    CorrectedEvidentialKNN,
    EvidentialKNN,
    EvidentialNeuralNetwork,
    PooledEvidentialKNN,
)
from fusion_sim.core.arrays import Floats
from fusion_sim.paper.local_correction import LocallyCorrectedKNN

K = 5
POOLED, SVM, FOREST = "Pooled evidential K-NN", "Tuned RBF SVM", "Random forest"


def classifiers(n_features: int) -> dict[str, Any]:
    """The paper's methods, then three for reference."""
    return {
        "Voting K-NN (eq. 2)": KNeighborsClassifier(K),
        "Weighted K-NN (eq. 4)": KNeighborsClassifier(K, weights=_equation_3),
        "Evidential K-NN (eq. 3)": EvidentialKNN.textbook(K),
        "Zouhal's fitted rule": EvidentialKNN.zouhal(K),
        "Paper's method, before P": uncorrected(),
        "Paper's method": CorrectedEvidentialKNN.paper(n_neighbors=K),
        "Equation 3, then P": CorrectedEvidentialKNN.paper(n_neighbors=K).set_params(gamma=1.0),
        "Gaussian Bayes": GaussianNB(),
        "ENN": EvidentialNeuralNetwork(loss="squared"),
        POOLED: PooledEvidentialKNN(),
        FOREST: RandomForestClassifier(random_state=0),
        SVM: tuned_svm(n_features),
    }


def corrections() -> dict[str, Any]:
    """Ways to correct the `uncorrected` rule."""
    paper = CorrectedEvidentialKNN.paper
    cross_validated = {"n_clusters": None, "keep": "held_out_loss"}
    return {
        "P, 1 cluster": paper(1, K),
        "P, 10 clusters": paper(10, K),
        "P, 50 clusters": paper(50, K),
        "P, cross-validated": paper(1, K).set_params(**cross_validated),
        "P for each query": LocallyCorrectedKNN(),
        "P for each query, tuned": LocallyCorrectedKNN(tuned=True),
        "Log matrix, cross-validated": paper(1, K).set_params(**cross_validated, correction="log"),
    }


def uncorrected() -> EvidentialKNN:
    """The paper's rule before P: equation 3, with d in units of the class's reference distance."""
    return EvidentialKNN(K, alpha=0.95, gamma="reference", power=1)


def tuned_svm(n_features: int) -> GridSearchCV:
    grid = {"C": [1, 10, 100], "gamma": np.array([0.3, 1, 3]) / n_features}
    return GridSearchCV(SVC(), grid, cv=3)


def _equation_3(distances: Floats) -> Floats:
    """0.95·exp(−d), up to a factor for each query that keeps far ones from underflowing."""
    weights: Floats = np.exp(distances.min(axis=1, keepdims=True) - distances)
    return weights
