"""What each stage of the default earns, as the Markdown tables of docs/benchmarks.md.

    uv run python benchmarks/stages.py [SCENARIO ...]

Each column switches one stage off. With no argument it takes simulations, each of which needs one
stage; otherwise scenario files on real data.
"""

import sys

from fusion_sim import Strategy, compare, load_scenario, with_values

RUNS = 1000
WITHOUT = {
    "the default": {},
    "no correction": {"correction": "none"},
    "no joint node": {"fuses": "evidence"},
    "no worth": {"reliability": "none"},
    "no health": {"health": "ignored"},
    "no time": {"changes": "none"},
    "no calibrated set": {"set_rule": "fixed"},
}
SIMULATIONS = {
    "clean": ("clean", {}),
    "biased": ("biased", {}),
    "correlated": ("correlated", {}),
    "clean, one sensor correlated": ("clean", {"sensors.radar.correlation": 0.9}),
    "clean, a sensor spoofed": (
        "clean",
        {"sensors.radar.faults": [{"kind": "spoof", "as": "fighter"}]},
    ),
    "clean, a sensor stuck": ("clean", {"sensors.radar.faults": [{"kind": "stuck", "start": 3}]}),
    "class_change": ("class_change", {"fusion.forgetting": None}),
}


def cells(scenario, runs):
    """Step accuracy, the share that lost the true class, and seconds to one class."""
    strategies = [Strategy(name=name, **parts) for name, parts in WITHOUT.items()]
    means = compare(scenario, strategies, runs).metrics.set_index(["strategy", "metric"])["mean"]
    for name in WITHOUT:
        own = means[name]
        lost = own.get("lost_after_grace", own["true_class_lost"])
        yield f"{own['step_accuracy']:.1%}, {lost:.1%}, {own['time_to_single']:.3g} s"


if __name__ == "__main__":
    print("| scenario |", " | ".join(WITHOUT), "|\n" + "|---" * (len(WITHOUT) + 1) + "|")
    studies = {each.name: each for each in map(load_scenario, sys.argv[1:])}
    for title, scenario in (
        studies or {t: with_values(*s) for t, s in SIMULATIONS.items()}
    ).items():
        runs = None if scenario.is_replay else RUNS
        print(f"| {title} |", " | ".join(cells(scenario, runs)), "|", flush=True)
