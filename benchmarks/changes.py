"""Following changes of class, as the Markdown tables of docs/benchmarks.md.

    uv run --group benchmark python benchmarks/changes.py [SCENARIO ...]

With no argument, simulated changes beside the exact filter. Otherwise continuous recordings, beside
untuned extra trees and MiniRocket. Those get the same folds and windows, and a forward filter.
"""

import sys
from itertools import pairwise

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier

from fusion_sim import Strategy, compare, load_scenario
from fusion_sim.world import build_world

RUNS = 600
STAY = 0.9  # the chance of the same class in the next window, for the peers
FLOOR = 1e-3  # of their probabilities, so that one window cannot veto a class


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


def trees(world):
    X, y = np.hstack(list(world.table.features.values())), world.table.labels
    return lambda train: (
        ExtraTreesClassifier(random_state=0).fit(X[train], y[train]).predict_proba(X)
    )


def on_recordings(paths):
    print("| scenario | the default | `fuses: evidence` | extra trees |\n" + "|---" * 4 + "|")
    for scenario in map(load_scenario, paths):
        world = build_world(scenario)
        ours = (our_accuracy(scenario, each) for each in ("dempster", APART))
        cells = *ours, peer_accuracy(world, trees(world))
        print("|", scenario.name, *(f"| {each:.3f}" for each in cells), "|", flush=True)


APART = Strategy(name="apart", fuses="evidence")

if __name__ == "__main__":
    on_recordings(sys.argv[1:]) if sys.argv[1:] else on_simulations()
