"""How well the default strategy recognises, as the Markdown tables of docs/benchmarks.md.

    uv run python benchmarks/recognition.py [SCENARIO ...]

With no argument it takes the five bundled benchmarks; otherwise scenario files on real data.
"""

import sys

from fusion_sim import compare

RUNS = 2000
SYNTHETIC = {
    "clean": ["dempster", "uncorrected", "textbook", "oracle"],
    "correlated": ["dempster", "textbook", "oracle"],
    "imbalanced": ["dempster", "uncorrected", "oracle"],
    "biased": ["dempster", "uncorrected", "oracle"],
    "spoofed": ["dempster", "resilient", "textbook"],
}
DIGITS = {
    "accuracy": 3,
    "step_accuracy": 3,
    "true_class_lost": 3,
    "time_to_single": 1,
    "final_set_size": 2,
}


def rows(scenario, strategies):
    result = compare(scenario, strategies, RUNS)
    table = result.metrics.set_index(["strategy", "metric"])
    for strategy in strategies:
        cells = (
            "{1:.{0}f} ({2:.{0}f}–{3:.{0}f})".format(digits, *table.loc[strategy, metric])
            for metric, digits in DIGITS.items()
        )
        yield [result.scenario.name, f"`{strategy}`", *cells]


if __name__ == "__main__":
    studies = dict.fromkeys(sys.argv[1:], ("dempster", "best_sensor")) or SYNTHETIC
    print("| scenario | strategy |", " | ".join(DIGITS), "|\n" + "|---" * (len(DIGITS) + 2) + "|")
    for study in studies.items():
        for row in rows(*study):
            print("|", " | ".join(row), "|", flush=True)
