import os
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from fusion_sim.cli import main
from fusion_sim.scenario import ScenarioError, load_scenario

# Tests run side by side, one on each core. Threads within each would only get in each other's way.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture
def write(tmp_path):
    def write(content, name="scenario.yaml"):
        path = tmp_path / name
        path.write_bytes(dedent(content).encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def problems():
    def problems(source):
        with pytest.raises(ScenarioError) as caught:
            load_scenario(source)
        return caught.value.problems

    return problems


@pytest.fixture(scope="session")
def small():
    """Makes a scenario that trains and calibrates in a fraction of a second."""

    def make(sensor=None, fusion=None, **changes):
        means = {
            "radar": {"jet": [0], "drone": [1.5], "kite": [1.5]},
            "sonar": {"jet": [0], "drone": [0], "kite": [1.5]},
        }
        node = {"parameters": {"n_neighbors": 20, "alpha": 0.3, "gamma": 1.0}}
        return {
            "name": "small",
            "seed": 3,
            "duration": 8,
            "classes": ["jet", "drone", "kite"],
            "sensors": [
                {"name": name, "features": {"mean": mean}, "library": 40, "node": node}
                | (sensor or {})
                for name, mean in means.items()
            ],
            "fusion": {"calibration_runs": 200} | (fusion or {}),
        } | changes

    return make


@pytest.fixture(scope="session")
def benchmark_scenarios():
    folder = Path(__file__).parents[2] / "shared" / "scenarios"
    if not folder.is_dir():
        pytest.skip("the benchmark recordings are not part of the project")
    return folder


@pytest.fixture
def cli(monkeypatch, capsys):
    def call(line):
        monkeypatch.setattr(sys, "argv", ["fusion-sim", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call
