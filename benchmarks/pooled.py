"""The time that `PooledEvidentialKNN` takes, against a peer in the same run.

    python benchmarks/pooled.py satimage.csv [another.csv ...]

Each table has numeric features and a `label` column. Half of it is fitted and half predicted.
Exits with 1 if, on the first table, fitting takes over three times as long as the SVM's search, or
predicting over five times as long as the tuned SVM.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from fusion_sim.classify import PooledEvidentialKNN
from fusion_sim.paper.methods import tuned_svm

TARGETS = 3.0, 5.0  # for fitting and predicting


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def fit_and_predict_seconds(model, X, queries, y, tries):
    return seconds(model.fit, X, y), min(seconds(model.predict, queries) for _ in range(tries))


def race(title, X, y, peers, tries):
    """Print the times, and return the ratios to the last peer for fitting and predicting."""
    X, queries, y, _ = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    X, queries = map(StandardScaler().fit(X).transform, (X, queries))
    ours = np.array(fit_and_predict_seconds(PooledEvidentialKNN(), X, queries, y, tries))
    print(f"{title}: {len(X)} rows, {X.shape[1]} features, {len(set(y))} classes")
    print(f"  fit {ours[0]:.2f} s, predict {1e6 * ours[1] / len(queries):.0f} µs a row")
    for name, peer in peers.items():
        ratios = ours / fit_and_predict_seconds(peer, X, queries, y, tries)
        print(f"  over {name}: fit {ratios[0]:.2f}, predict {ratios[1]:.2f}")
    return ratios


def main(paths):
    ratios = []
    for path in paths:
        table = pd.read_csv(path)
        X, y = table.drop(columns="label"), table["label"]
        ratios.append(race(Path(path).stem, X, y, {"the tuned SVM": tuned_svm(X.shape[1])}, 3))
    # A search would take minutes here, so the SVM has the middle setting of its grid.
    peers = {"a random forest": RandomForestClassifier(random_state=0), "one SVM": SVC(C=10)}
    for features in (30, 240):
        X, y = make_classification(14000, features, n_informative=15, n_classes=19, random_state=0)
        race("generated", X, y, peers, 1)
    return int(np.any(ratios[0] > TARGETS))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with threadpool_limits(1):
        sys.exit(main(sys.argv[1:]))
