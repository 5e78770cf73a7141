"""Inputs at the stated limits, and growth on the way there: processor time and peak memory.

    python benchmarks/limits.py [CASE ...]

Each case is a whole command on one core. All of them take over half an hour.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from fusion_sim.core import limits

COMPARE = "compare --strategies dempster"


def simulated(classes=3, sensors=2, **keys):
    rng, names = np.random.default_rng(0), [f"c{i}" for i in range(classes)]
    means = rng.normal(0, 0.4, (sensors, classes, 4)).round(3).tolist()
    own = keys.pop("sensor", {})
    listed = [
        {"name": f"s{i}", "features": {"mean": dict(zip(names, each, strict=True))}, **own}
        for i, each in enumerate(means)
    ]
    return {"duration": 60, "classes": names, "sensors": listed, **keys}


def table(rows, length=None):
    """Ten cells a row. With a `length` of episodes it is replayed, and without one drawn from."""
    rng, episode = np.random.default_rng(0), np.arange(rows) // (length or 100)
    looks = rng.normal(0, 0.5, (3, 7))[episode % 3] + rng.normal(size=(rows, 7))
    frame = pd.DataFrame(looks.round(3), columns=["u0", "u1", "u2", "u3", "v0", "v1", "v2"])
    frame["label"], frame["episode"] = np.array(list("abc"))[episode % 3], episode
    frame["time"] = np.arange(rows) % (length or 100)
    frame.to_csv("rows.csv", index=False)
    data = {"file": "rows.csv"} | ({"episode": "episode", "time": "time"} if length else {})
    sensors = [{"name": name, "columns": f"{name}*"} for name in "uv"]
    return {"data": data, "sensors": sensors} | ({} if length else {"duration": 60})


def long_run(estimates, reports):
    """With one run to calibrate on, as each costs as much as a run."""
    pace = {"period": 2 * estimates / reports}
    return simulated(duration=estimates, sensor=pace, fusion={"calibration_runs": 1})


def suite(sensors, runs):
    need = {"name": "soon", "declare": "c0", "within": 5, "probability": 0.9}
    return simulated(3, sensors, duration=5, runs=runs, sensor={"price": 1}, requirements=[need])


CASES = {
    "rows_10k": ("run", lambda: table(10_000)),
    "rows_100k": ("run", lambda: table(100_000)),
    "rows_1m": ("run", lambda: table(1_000_000)),
    "episodes_1k": (COMPARE, lambda: table(20_000, 20)),
    "episodes_10k": (COMPARE, lambda: table(200_000, 20)),
    "classes_20": (COMPARE, lambda: simulated(20, 3)),
    "most_classes": (COMPARE, lambda: simulated(limits.CLASSES, 3)),
    "most_sensors": (COMPARE, lambda: simulated(sensors=limits.SENSORS)),
    "most_targets": ("run", lambda: simulated(targets=[{"name": "t", "count": limits.TARGETS}])),
    "most_samples": ("run", lambda: simulated(sensor={"library": limits.LIBRARY_SAMPLES // 3})),
    "most_cells": ("run", lambda: table(limits.TABLE_CELLS // 10 - 1)),
    "longest_run": ("run", lambda: long_run(limits.ESTIMATES_PER_RUN, limits.REPORTS_PER_RUN)),
    "most_priced": ("design", lambda: suite(limits.PRICED_SENSORS, 1000)),
    "largest_design": ("design", lambda: suite(2, limits.DESIGN_TARGETS)),
}


def measure(command, make):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("case.yaml").write_text(yaml.safe_dump(make()))
        line = [sys.executable, "-m", "fusion_sim", *command.split(), "case.yaml", "--jobs=1"]
        with Path("log").open("w") as log:
            _, status, usage = os.wait4(subprocess.Popen(line, stdout=log, stderr=log).pid, 0)
        if status:
            raise RuntimeError(Path("log").read_text()[-2000:])
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


if __name__ == "__main__":
    print("| case | command | seconds | GB |\n|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        seconds, memory = measure(*CASES[name])
        print(
            f"| {name} | `{CASES[name][0].split()[0]}` | {seconds:.0f} | {memory:.2f} |", flush=True
        )
