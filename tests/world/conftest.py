"""Small worlds, built from scenario files as a user's would be."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import yaml

from fusion_sim.scenario import load_scenario
from fusion_sim.world import build_world

MEANS = {"a": [0.0, 0.0], "b": [3.0, -1.0], "c": [-2.0, 4.0]}


@pytest.fixture
def load(tmp_path):
    """The world of a scenario with exactly these keys."""

    def load(**keys):
        path = tmp_path / "scenario.yaml"
        path.write_text(yaml.safe_dump(keys))
        return build_world(load_scenario(path))

    return load


@pytest.fixture
def simulate(load):
    """A world with the sensor `eye`, changed by `eye=`, and any `others`."""

    def simulate(eye=None, others=(), **keys):
        usual = {"features": {"model": "gaussian", "mean": MEANS}}
        sensors = [{**usual, "name": "eye", **(eye or {})}, *({**usual, **o} for o in others)]
        return load(**{"duration": 10, "classes": list(MEANS), "sensors": sensors, **keys})

    return simulate


@pytest.fixture
def recorded(load, tmp_path):
    """A world on a table whose sensors `left` and `right` read the columns `x` and `y`."""

    def recorded(columns, data=None, left=None, right=None, **keys):
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
        sensors = [
            {"name": "left", "columns": ["x"], **(left or {})},
            {"name": "right", "columns": ["y"], **(right or {})},
        ]
        return load(data={"file": "table.csv", **(data or {})}, sensors=sensors, **keys)

    return recorded


@pytest.fixture
def by_run():
    """A scene as {run: everything about that run}, free of its place in the batch."""

    def by_run(scene):
        truth, seen, runs = scene.truth, scene.observations, {}
        for place, run in enumerate(dict.fromkeys(truth.run.tolist())):
            tracks = np.flatnonzero(truth.run == run)
            active = seen.active[tracks]
            parts = [array[tracks][active] for array in (seen.times, truth.labels, truth.changed)]
            for name, reports in seen.reports.items():
                mine = np.isin(reports.track, tracks)
                track, *rest = dataclasses.astuple(reports)
                rest += [truth.report_labels[name]]
                parts += [array[mine] for array in rest if array is not None]
                parts += [track[mine] - tracks[0], truth.fates[name][place]]
            runs[run] = [part.tobytes() for part in parts]
        return runs

    return by_run
