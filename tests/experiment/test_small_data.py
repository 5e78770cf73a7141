"""From end to end, learning does no worse than the plain method, and mutes no honest sensor."""

import numpy as np
import pandas as pd
import pytest

from fusion_sim import compare


def accuracy(scenario, strategies, **options):
    runs = compare(scenario, strategies, jobs=1, **options).runs
    return runs.groupby("strategy", observed=True)["accuracy"].mean()


def recording(file, episodes, classes, folds, seed):
    """Episodes of eight looks by two sensors, whose classes lie 1.5 deviations apart."""
    episode, time = np.divmod(np.arange(8 * episodes), 8)
    label = episode % classes
    looks = 1.5 * label[:, None] + np.random.default_rng(seed).normal(size=(len(label), 2))
    table = pd.DataFrame(looks, columns=["echo", "hum"])
    table.assign(episode=episode, time=time, label=[f"c{c}" for c in label]).to_csv(
        file, index=False
    )
    return {
        "data": {"file": str(file), "episode": "episode", "time": "time", "folds": folds},
        "sensors": [{"name": name, "columns": name} for name in ("echo", "hum")],
    }


@pytest.mark.parametrize(
    ("episodes", "classes", "folds"), [(6, 2, 3), (6, 3, 2), (8, 2, 2), (12, 2, 2), (12, 4, 3)]
)
def test_few_episodes_do_as_well_as_the_textbook(tmp_path, episodes, classes, folds):
    scenarios = (recording(tmp_path / f"{n}.csv", episodes, classes, folds, n) for n in range(4))
    mean = sum(accuracy(each, ["dempster", "textbook"]) for each in scenarios) / 4
    assert mean["textbook"] > 0.85
    assert mean["dempster"] >= mean["textbook"] - 0.03


@pytest.mark.parametrize("seed", range(3))
def test_redundant_sensors_outvote_a_liar(seed):
    spoof = {"kind": "spoof", "as": "setosa"}
    scenario = {
        "duration": 20,
        "data": {"dataset": "iris"},
        "sensors": [
            {"name": "SL", "columns": ["sepal*length*"]},
            {"name": "SW", "columns": ["sepal*width*"]},
            {"name": "PL", "columns": ["petal*length*"], "faults": [spoof]},
            {"name": "PW", "columns": ["petal*width*"]},
        ],
        "targets": [{"name": "flower", "class": "versicolor"}],
        "fusion": {"calibration_runs": 100},
    }
    assert accuracy(scenario, ["resilient"], runs=100, seed=seed)["resilient"] >= 0.8


def test_a_few_long_simulated_runs_are_enough_for_a_correction(monkeypatch):
    for budget in "QUICK_REPORTS", "PATIENT_REPORTS":  # leaves two field runs for each class
        monkeypatch.setattr(f"fusion_sim.world.simulation.{budget}", 1000)
    features = {"mean": {"common": [0.0], "rare": [0.5]}}
    scenario = {
        "classes": ["common", "rare"],
        "duration": 2000,
        "sensors": [{"name": "s", "features": features, "library": {"common": 270, "rare": 30}}],
        "fusion": {"period": 500, "calibration_runs": 4},
    }
    assert accuracy(scenario, ["dempster"], runs=20)["dempster"] > 0.9
