"""The time that `PooledEvidentialKNN` takes, against a peer in the same run.

    python benchmarks/pooled.py satimage.csv

Exits with 1 if fitting half of that table takes over three times as long as the SVM's search.
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from fusion_sim.classify import PooledEvidentialKNN
from fusion_sim.paper.methods import tuned_svm

TARGET = 3.0


def fit_and_predict_seconds(model, X, queries, y):
    start = time.process_time()
    model.fit(X, y)
    fitted = time.process_time()
    model.predict(queries)
    return fitted - start, time.process_time() - fitted


def race(title, X, y, peer, rounds):
    """Print the least times of some alternating rounds, and return the ratio for fitting."""
    X, queries, y, _ = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    X, queries = map(StandardScaler().fit(X).transform, (X, queries))
    times = [
        [fit_and_predict_seconds(model, X, queries, y) for model in (PooledEvidentialKNN(), peer)]
        for _ in range(rounds)
    ]
    ours, theirs = np.min(times, axis=0)
    print(f"{title}: {len(X)} rows, {X.shape[1]} features, {len(set(y))} classes")
    for step, own, other in zip(("fit", "predict"), ours, theirs, strict=True):
        print(f"  {step:8}{own:6.2f} s against {other:6.2f} s: {own / other:.2f} times")
    return ours[0] / theirs[0]


def main(path):
    table = pd.read_csv(path)
    X, y = table.drop(columns="label"), table["label"]
    ratio = race("Against the tuned SVM", X, y, tuned_svm(X.shape[1]), rounds=3)
    for features in (30, 240):
        X, y = make_classification(14000, features, n_informative=15, n_classes=19, random_state=0)
        race("Against a random forest", X, y, RandomForestClassifier(random_state=0), rounds=1)
    return int(ratio > TARGET)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with threadpool_limits(1):
        sys.exit(main(sys.argv[1]))
