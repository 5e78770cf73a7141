"""Following changes of class, as the Markdown tables of docs/benchmarks.md.

    uv run --group benchmark python benchmarks/changes.py [SCENARIO ...]

With no argument, simulated changes beside the exact filter. Otherwise continuous recordings, beside
untuned extra trees and MiniRocket. Those get the same folds and windows, and a forward filter.
Such a scenario has one CSV file, with times in seconds or milliseconds, and one length of window.
"""

import sys
from itertools import pairwise
from time import process_time

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sktime.transformations.panel.rocket import MiniRocketMultivariate

from fusion_sim import Strategy, calibrate, compare, load_scenario, recognise
from fusion_sim.world import build_world

RUNS = 600
STAY = 0.9  # the chance of the same class in the next window, for the peers
FLOOR = 1e-3  # of their probabilities, so that one window cannot veto a class
TREES = ExtraTreesClassifier(random_state=0)
APART = Strategy(name="apart", fuses="evidence")


def forward(likelihoods, stay):
    """Filtered probabilities from likelihoods (..., steps, classes); any change is as likely."""
    classes = likelihoods.shape[-1]
    belief, beliefs = np.full(classes, 1 / classes), []
    for step in np.moveaxis(likelihoods, -2, 0):
        belief = (stay * belief + (1 - stay) * (1 - belief) / (classes - 1)) * step
        beliefs.append(belief := belief / belief.sum(axis=-1, keepdims=True))
    return np.moveaxis(beliefs, 0, -2)


def simulated(classes, sensors, spread, changes, seed):
    """A scenario with unit normal features and random changes, and its means."""
    means = np.random.default_rng(seed).normal(0, spread, (sensors, classes, 2))
    names = [f"c{number}" for number in range(classes)]
    bounds = np.linspace(0, 200, changes + 1).tolist()
    times = [{"between": [a + 1, b]} for a, b in pairwise(bounds)]
    scenario = {
        "seed": seed,
        "duration": 200,
        "classes": names,
        "targets": [{"name": "target", "changes": [{"time": time} for time in times]}],
        "sensors": [
            {
                "name": f"s{number}",
                "features": {"mean": dict(zip(names, own.tolist(), strict=True))},
            }
            for number, own in enumerate(means)
        ],
        "fusion": {"grace": 15, "calibration_runs": 300},
    }
    return load_scenario(scenario), means


def exact_errors(scenario, means):
    """The share of steps at which the filter with the true likelihoods and dwell is wrong."""
    scene = build_world(scenario).observe(range(RUNS), "evaluation")
    labels, scores = scene.truth.labels, 0
    for own, reports in zip(means, scene.observations.reports.values(), strict=True):
        scores -= ((reports.features.reshape(*labels.shape, 1, 2) - own) ** 2).sum(axis=-1) / 2
    stay = 1 - len(scenario.targets[0].changes) / labels.shape[1]
    return np.mean(forward(softmax(scores, axis=-1), stay).argmax(axis=-1) != labels)


def on_simulations():
    print("| classes | sensors | changes in 200 s | wrong steps | exact filter | ratio |")
    print("|---" * 6 + "|")
    for seed, shape in enumerate([(4, 2, 0.8, 2), (6, 3, 0.35, 2), (3, 1, 1.0, 6)]):
        scenario, means = simulated(*shape, seed)
        metrics = compare(scenario, ["dempster"], RUNS).metrics.set_index("metric")["mean"]
        ours, exact = 1 - metrics["step_accuracy"], exact_errors(scenario, means)
        cells = *shape[:2], shape[3], f"{ours:.1%}", f"{exact:.1%}", f"{ours / exact:.2f}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def our_accuracy(scenario, strategy):
    rows = compare(scenario, [strategy], timelines=True, jobs=1).timelines
    rows = rows[rows["truth"].isin(scenario.classes)]
    leaders = rows.loc[rows.groupby(["run", "time"])["plausibility"].idxmax()]
    return np.mean(leaders["class"].astype(str) == leaders["truth"].astype(str))


def peer_accuracy(world, probabilities):
    """`probabilities(train)` gives every row's, from a model that is fitted on some."""
    table, hits = world.table, []
    for fold in range(world.n_folds):
        shares = probabilities((world.folds.of_row != fold) & world.folds.known)
        for episode in np.unique(table.episodes[world.folds.of_row == fold]):
            rows = np.flatnonzero(table.episodes == episode)
            rows = rows[np.argsort(table.times[rows])]
            leaders = forward(np.maximum(shares[rows], FLOOR), STAY).argmax(axis=1)
            hits += (leaders == table.labels[rows])[table.labels[rows] >= 0].tolist()
    return np.mean(hits)


def windows(scenario, table):
    """The raw samples of each look, (looks, columns, samples), read anew from the one file."""
    data, feeds = scenario.data, table.layout.sensors
    raw = pd.read_csv(data.file, dtype={data.episode: str})
    raw[data.time] /= 1000 if data.time_unit == "ms" else 1
    length = round(feeds[0].window / raw[data.time].diff().median())
    columns = [column for feed in feeds for column in feed.columns]
    cut = np.empty((len(table.times), len(columns), length))
    for name, own in raw.groupby(data.episode):
        looks, times = table.episodes == table.episode_names.index(name), own[data.time].to_numpy()
        ends = (times - times[0]).searchsorted(table.times[looks] + 1e-6)
        rows = np.maximum(ends[:, None] + np.arange(-length, 0), 0)
        cut[looks] = own[columns].to_numpy()[rows].swapaxes(1, 2)
    return cut


def described(cut):
    """Moments, quantiles, roughness and four band powers of each column, and their correlations."""
    centred = cut - cut.mean(axis=-1, keepdims=True)
    scores = centred / (cut.std(axis=-1, keepdims=True) + 1e-9)
    power = np.abs(np.fft.rfft(centred)[..., 1:]) ** 2
    first, second = np.triu_indices(cut.shape[1], 1)
    return np.hstack(
        [
            cut.mean(axis=-1),
            cut.std(axis=-1),
            *np.quantile(cut, [0, 0.25, 0.5, 0.75, 1], axis=-1),
            np.abs(np.diff(cut)).mean(axis=-1),
            (scores**3).mean(axis=-1),
            *(np.log(band.sum(axis=-1) + 1e-9) for band in np.array_split(power, 4, axis=-1)),
            (scores[:, first] * scores[:, second]).mean(axis=-1),
        ]
    )


def trees(cut, y):
    X = described(cut)
    return lambda train: TREES.fit(X[train], y[train]).predict_proba(X)


def minirocket(cut, y):
    def probabilities(train):
        X = MiniRocketMultivariate(1000, random_state=0).fit(cut[train]).transform(cut).to_numpy()
        ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 10)))
        calibrated = CalibratedClassifierCV(ridge, cv=3, ensemble=False)
        return calibrated.fit(X[train], y[train]).predict_proba(X)

    return probabilities


def time_over_trees(scenario, table):
    """To train on the whole file, with margins from three folds, and then to recognise it."""
    start = process_time()
    recognise(calibrate(scenario, jobs=1), scenario.data.file)
    ours, known = process_time() - start, table.labels >= 0
    X, y = described(windows(scenario, table))[known], table.labels[known]
    folds = GroupKFold(3).split(X, y, table.episodes[known])
    cross_val_predict(TREES, X, y, cv=folds, method="predict_proba")
    shares = TREES.fit(X, y).predict_proba(described(windows(scenario, table)))
    forward(np.maximum(shares, FLOOR), STAY)
    return ours / (process_time() - start - ours)


def on_recordings(paths):
    print("| scenario | the default | `fuses: evidence` | extra trees | MiniRocket | time |")
    print("|---" * 6 + "|")
    for scenario in map(load_scenario, paths):
        world = build_world(scenario)
        cut, labels = windows(scenario, world.table), world.table.labels
        ours = [our_accuracy(scenario, each) for each in ("dempster", APART)]
        peers = [peer_accuracy(world, peer(cut, labels)) for peer in (trees, minirocket)]
        cells = *(f"{a:.3f}" for a in ours + peers), f"{time_over_trees(scenario, world.table):.1f}"
        print(f"| {scenario.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    on_recordings(sys.argv[1:]) if sys.argv[1:] else on_simulations()
