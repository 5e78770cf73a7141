"""The default strategy beside untuned extra trees on all of a table's columns, as a Markdown table.

    uv run python benchmarks/trees.py SCENARIO ...

The trees get the scenario's own folds, and their log-probabilities are summed over a run. Each
scenario must have a table, and targets that keep their class.
"""

import sys

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from fusion_sim import Strategy, compare, load_scenario
from fusion_sim.world import build_world

DRAWS = 400  # runs for each class and fold, where the table has no episodes
FLOOR = 1e-3  # of a probability, so that one look cannot veto a class
NO_TREES = Strategy(
    name="no trees", preset="joint", node={"classifier": "ensemble", "parameters": {"n_trees": 0}}
)


def runs(world, fold, rng):
    """The rows of each held-out run: an episode, or looks drawn from one class and one group."""
    table, folds = world.table, world.folds
    held_out = (folds.of_row == fold) & folds.known
    if table.episodes is not None:
        for episode in np.unique(table.episodes[held_out]):
            yield np.flatnonzero(held_out & (table.episodes == episode))
        return
    groups = np.zeros_like(table.labels) if folds.groups is None else folds.groups
    for label in np.unique(table.labels[held_out]):
        members = held_out & (table.labels == label)
        for group in rng.choice(np.unique(groups[members]), DRAWS):
            rows = np.flatnonzero(members & (groups == group))
            yield rng.choice(rows, len(world.longest_times()))


def trees_accuracy(scenario):
    world, rng, hits = build_world(scenario), np.random.default_rng(0), []
    X, y = np.hstack(list(world.table.features.values())), world.table.labels
    for fold in range(world.n_folds):
        train = (world.folds.of_row != fold) & world.folds.known
        trees = make_pipeline(
            SimpleImputer(strategy="median"), ExtraTreesClassifier(random_state=0)
        ).fit(X[train], y[train])
        logs = np.log(np.maximum(trees.predict_proba(X), FLOOR))
        for rows in runs(world, fold, rng):
            hits.append(trees.classes_[logs[rows].sum(axis=0).argmax()] == y[rows[-1]])
    return np.mean(hits)


if __name__ == "__main__":
    print("| scenario | `dempster` | `best_sensor` | `joint` | without its trees | extra trees |")
    print("|---" * 6 + "|")
    for scenario in map(load_scenario, sys.argv[1:]):
        strategies = ["dempster", "best_sensor", "joint"]
        metrics = compare(scenario, [*strategies, NO_TREES]).metrics
        means = metrics.set_index(["metric", "strategy"])["mean"]["accuracy"]
        cells = [*means[[*strategies, NO_TREES.name]], trees_accuracy(scenario)]
        print("|", scenario.name, *(f"| {each:.3f}" for each in cells), "|", flush=True)
