"""Nothing that a scenario declares about evaluation reaches the recogniser."""

import numpy as np
import pandas as pd
import pytest

from fusion_sim import calibrate

PROBES = np.linspace(-2, 4, 7)


def fitted(scenario, fold=None):
    """Every number of the centre, and what the nodes make of some looks."""
    live = calibrate(scenario, fold=fold, jobs=1)
    centre = live.centre
    reports = [live.classify(sensor, [x]) for sensor in live.sensors for x in PROBES]
    return {
        "centre": (centre.reliability, centre.forgetting, centre.health, centre.changes.dwell),
        "thresholds": (centre.margins.tolist(), centre.misfit_limits.tolist(), centre.reopens),
        "masses": [mass.to_dense().tolist() for mass, _ in reports],
        "misfits": [misfit.tolist() for _, misfit in reports],
    }


def with_a_bird(scenario):
    for sensor in scenario["sensors"]:
        sensor["features"]["mean"]["bird"] = [-4]
    return scenario | {"unknown_classes": ["bird"]}


@pytest.fixture(scope="module")
def quick(small):
    return lambda *given, **keys: small(*given, fusion={"field_looks": 600}, duration=40, **keys)


@pytest.fixture(scope="module")
def changing(quick):
    return fitted(quick(targets=[{"name": "t", "changes": [{"time": 20}]}]))


@pytest.mark.parametrize(
    ("target", "sensor", "birds"),
    [
        ({"class": "jet", "changes": [{"time": 20, "class": "kite"}]}, {}, False),
        ({"changes": [{"time": 3}]}, {}, False),
        ({"changes": [{"time": 20}]}, {"faults": [{"kind": "spoof", "as": "kite"}]}, False),
        ({"class": "bird", "changes": [{"time": 20}]}, {}, True),
    ],
    ids=["classes", "times of changes", "faults", "unknown classes"],
)
def test_in_a_simulation(quick, changing, target, sensor, birds):
    scenario = quick(sensor, targets=[{"name": "t", **target}])
    assert fitted(with_a_bird(scenario) if birds else scenario) == changing


def test_a_bias_is_known_only_from_field_looks(small):
    def masses(bias, looks):
        return fitted(small({"bias": bias}, {"field_looks": looks}))["masses"]

    assert masses(0, 0) == masses(1, 0)
    assert masses(0, 300) != masses(1, 300)


@pytest.mark.parametrize("data", [{}, {"group": "take"}, {"episode": "take", "time": "time"}])
def test_the_rows_of_an_unknown_class_in_a_table(tmp_path, data):
    take = np.repeat(np.arange(60), 4)
    table = pd.DataFrame({"take": take, "time": np.tile(np.arange(4), 60)})
    table["label"] = np.where(np.arange(240) == 7, "odd", np.array(["a", "odd", "b"])[take % 3])
    table["x"] = take % 3 + np.random.default_rng(0).normal(size=240)
    table.to_csv(tmp_path / "rows.csv", index=False)
    scenario = {
        "duration": 3,
        "classes": ["a", "b"],
        "data": {"file": str(tmp_path / "rows.csv"), "folds": 2, **data},
        "sensors": [{"name": "s", "columns": ["x"], "detection": 0.8}],
        "fusion": {"risk": 0.2} | ({} if "episode" in data else {"calibration_runs": 100}),
    }
    assert fitted(scenario | {"unknown_classes": ["odd"]}, 0) == fitted(scenario, 0)
