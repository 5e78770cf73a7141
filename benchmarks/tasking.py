"""What choosing where to look gains in time, and what the closed loop costs in processor time.

Usage: python benchmarks/tasking.py [SCENARIO] [RUNS]
"""

import sys
import time

import pandas as pd

from fusion_sim import Scenario, Strategy, compare, load_scenario, with_values

STRATEGIES = ["dempster", Strategy(name="round_robin", tasking="round_robin")]


def timed(scenario: Scenario, runs: int) -> tuple[float, pd.DataFrame]:
    start = time.process_time()
    rows = compare(scenario, STRATEGIES, runs, jobs=1).runs
    return time.process_time() - start, rows


def main(name: str = "tasking", runs: str = "1000") -> None:
    scenario = load_scenario(name)
    closed, rows = timed(scenario, int(runs))
    by_run = rows.groupby(["strategy", "run"])["time_to_single"].agg(each="mean", all="max")
    times = by_run.groupby("strategy").mean()
    times.loc["ratio"] = times.loc["round_robin"] / times.loc["dempster"]
    print("Seconds until each target, and all of them, have a single class:")
    print(times.round(2))
    print("True class lost:")
    print(rows.pivot_table("true_class_lost", "strategy", "truth", margins=True).round(3))
    unlimited = with_values(scenario, {"sensors.*.capacity": None, "sensors.*.slew": 0})
    print(
        f"Processor time: {closed / timed(unlimited, int(runs))[0]:.2f} times that without capacity"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
