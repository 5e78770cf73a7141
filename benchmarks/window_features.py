"""How well one window names its class: the built-in features, beside six a column.

OMP_NUM_THREADS=1 uv run python benchmarks/window_features.py [FOLDER OF RECORDINGS]

The default node's classifier learns from some windows and names others. Each made-up signal hides
its class in one property, so that all the other features are noise to it. The folder has
arem.csv.gz and dsa.csv.gz.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fusion_sim.classify import PooledEvidentialKNN
from fusion_sim.recordings.features import features

RNG = np.random.default_rng(0)
LEARNED, TESTED, SAMPLES = (30, 200), 300, 50  # windows a class, and samples a window


def made_up(kind: str, label: int, count: int) -> np.ndarray:
    """(count, 3, SAMPLES) of one of three classes, at 50 Hz."""
    x = RNG.normal(size=(count, 3, SAMPLES))
    phase = 2 * np.pi * (np.arange(SAMPLES) / 50 * (5 + label) + RNG.random((count, 1)))
    match kind:
        case "level":
            x[:, 0] += 0.35 * label
        case "spread":
            x[:, 0] *= 1.3**label
        case "tones":
            x[:, 0] += np.sin(phase)
        case "bursts":
            x[:, 0] += 3 * (label - 1) * (RNG.random((count, SAMPLES)) < 0.06)
        case "AR noise":
            x = lfilter([1], [1, -0.25 * label], x)
        case "coupled axes":
            share = 0.35 * (label - 1)
            x[:, 1] = share * x[:, 0] + np.sqrt(1 - share**2) * x[:, 1]
    return x


def drawn(kind: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([made_up(kind, c, count) for c in range(3)]), np.repeat(range(3), count)


def recorded(file: Path, columns: str, samples: int, group: str) -> list[tuple[np.ndarray, ...]]:
    """Windows and labels of two thirds of the groups, and of the rest."""
    table = pd.read_csv(file)
    held = pd.factorize(table[group])[0] % 3 == 0
    halves = []
    for rows in (table[~held], table[held]):
        rows = rows[
            rows.groupby("episode")["time"].transform("size") // samples * samples
            > rows.groupby("episode").cumcount()
        ]
        values = rows.filter(regex=columns).to_numpy()
        signals = values.reshape(-1, samples, values.shape[1]).swapaxes(1, 2)
        halves.append((signals, rows["label"].to_numpy(str)[::samples]))
    return halves


def report(name: str, learned: tuple[np.ndarray, ...], tested: tuple[np.ndarray, ...]) -> None:
    scores = []
    for feature_set in ("basic", "full"):
        x, z = (features(s, np.full(len(s), 50.0), feature_set) for s, _ in (learned, tested))
        scores.append(PooledEvidentialKNN().fit(x, learned[1]).score(z, tested[1]))
    print(f"{name:28} six {scores[0]:.3f}   all {scores[1]:.3f}", flush=True)


if __name__ == "__main__":
    for kind in ("level", "spread", "tones", "bursts", "AR noise", "coupled axes"):
        for count in LEARNED:
            report(f"{kind}, {count} a class", drawn(kind, count), drawn(kind, TESTED))
    for folder in map(Path, sys.argv[1:]):
        report("arem, one link", *recorded(folder / "arem.csv.gz", "rss12", 10, "episode"))
        report("arem, all links", *recorded(folder / "arem.csv.gz", "rss", 10, "episode"))
        for unit in ("torso", "rleg"):
            report(
                f"dsa, {unit}",
                *recorded(folder / "dsa.csv.gz", f"{unit}.*acc.*mean", 10, "subject"),
            )
