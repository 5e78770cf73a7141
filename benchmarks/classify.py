"""Speed, memory and evidence quality of the K-NN nodes, each against a peer in the same run.

    python benchmarks/classify.py [satimage.csv]

The optional table has numeric features and a `label` column; half of it is the library.
"""

import sys
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from fusion_sim.classify import EvidentialKNN, LogCorrection

CLASSES, FEATURES, SENSORS, LOOKS, RUNS = 6, 4, 3, 60, 1000
CASES = {
    "clean": (300, 0.0),
    "imbalanced": ([900, 100, 600, 100, 300, 100], 0.0),
    "biased": (300, 0.6),
}


def seconds(work):
    """The least processor time of three tries."""
    tries = []
    for _ in range(3):
        start = time.process_time()
        work()
        tries.append(time.process_time() - start)
    return min(tries)


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def draw(rng, means, y):
    return means[y] + rng.normal(size=(*y.shape, FEATURES))


def speed(name, X, y, queries):
    scaler = StandardScaler().fit(X)
    points, scaled = scaler.transform(X), scaler.transform(queries)
    print(f"{name}, {X.shape[0]} x {X.shape[1]}")
    for k in 5, None:
        knn = EvidentialKNN(k)
        fitting = seconds(partial(knn.fit, X, y))
        ours = seconds(partial(knn.predict_mass, queries))
        voting = KNeighborsClassifier(knn.n_neighbors_).fit(points, y)
        sklearn = seconds(partial(voting.predict_proba, scaled))
        scipy = seconds(partial(cKDTree(points).query, scaled, knn.n_neighbors_))
        print(
            f"  K = {knn.n_neighbors_}{'' if k else ' (learned)'}: fit {fitting:.2f} s, "
            f"{1e6 * ours / len(queries):.1f} µs per query, "
            f"{ours / sklearn:.2f} x predict_proba, {ours / scipy:.2f} x cKDTree.query"
        )
    many = np.tile(queries, (10, 1))
    extra = peak_memory(partial(knn.predict_weights, many)) / (len(many) * len(X) * 8)
    print(f"  peak memory for {len(many)} queries: {extra:.3f} x their distance matrix")


def time_to_single(scores, truth):
    """Mean looks until one class is left at a risk of 5%, and the final accuracy."""
    gaps = scores.max(axis=2, keepdims=True) - scores
    threshold = np.quantile(gaps[np.arange(RUNS), :, truth].max(axis=1), 0.95)
    single = (gaps <= threshold).sum(axis=2) == 1
    looks = np.where(single.any(axis=1), single.argmax(axis=1) + 1, LOOKS)
    return looks.mean(), np.mean(scores[:, -1].argmax(axis=1) == truth)


def fused(seed, library, bias):
    """Summed corrected weights against exact likelihoods: the time ratio, and the accuracy."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(CLASSES, size=RUNS)
    ours, exact = np.zeros((2, RUNS, LOOKS, CLASSES))
    for means in rng.normal(0, 0.35, size=(SENSORS, CLASSES, FEATURES)):
        y, field_y = np.repeat(np.arange(CLASSES), library), np.arange(20_000) % CLASSES
        knn = EvidentialKNN().fit(draw(rng, means, y), y)
        field = knn.predict_weights(draw(rng, means, field_y) + bias)
        looks = draw(rng, means, np.tile(truth[:, None], LOOKS))
        weights = knn.predict_weights(looks.reshape(-1, FEATURES) + bias)
        ours += LogCorrection().fit(field, field_y).transform(weights).reshape(ours.shape)
        exact += looks @ means.T - (means**2).sum(axis=1) / 2
    our_time, accuracy = time_to_single(ours.cumsum(axis=1), truth)
    return our_time / time_to_single(exact.cumsum(axis=1), truth)[0], accuracy


def main():
    rng = np.random.default_rng(0)
    means, y = rng.normal(0, 0.35, size=(CLASSES, FEATURES)), np.arange(1800) % CLASSES
    speed("Gaussian", draw(rng, means, y), y, draw(rng, means, np.tile(y, 5)))
    for path in sys.argv[1:]:
        table = pd.read_csv(path)
        y = table.pop("label").to_numpy()
        X, queries, y, _ = train_test_split(table.to_numpy(float), y, test_size=0.5, random_state=0)
        speed(path, X, y, queries)
    for name, case in CASES.items():
        ratios, accuracies = np.array([fused(seed, *case) for seed in range(3)]).T
        print(f"{name}: {ratios.round(2)} x Bayes' time to one class, accuracy {accuracies}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
