"""The processor time of `design` with a scenario's conditions, over that without them.

Usage: python benchmarks/conditions.py [SCENARIO] [FOLDER]

The results of both designs are kept in the folder, if one is given.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from fusion_sim import Scenario, load_scenario, with_values
from fusion_sim.scenario import dump_scenario

TARGET = 4


def timed(scenario: Scenario, out: Path) -> float:
    file = out.with_suffix(".yaml")
    file.write_text(dump_scenario(scenario), encoding="utf-8")
    command = ["-m", "fusion_sim", "design", str(file), "--jobs", "1", "--out", str(out)]
    before = os.times()
    subprocess.run([sys.executable, *command], check=True)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def main(name: str = "harbour", folder: str = "") -> None:
    scenario = load_scenario(name)
    with TemporaryDirectory() as temporary:
        home = Path(folder or temporary)
        home.mkdir(parents=True, exist_ok=True)
        one = timed(with_values(scenario, {"conditions": []}), home / "one")
        every = timed(scenario, home / "every")
    print(f"Processor time: {every:.0f} s with the conditions, and {one:.0f} s without")
    print(f"Ratio: {every / one:.2f}, where the target is at most {TARGET}")


if __name__ == "__main__":
    main(*sys.argv[1:])
