"""How well the default strategy recognises, as the Markdown tables of docs/benchmarks.md.

    uv run python benchmarks/recognition.py [SCENARIO ...]

With no argument it takes the bundled benchmarks, also with other means, faults and few field looks;
otherwise scenario files on real data.
"""

import sys

import numpy as np

from fusion_sim import Strategy, compare, load_scenario, with_values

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
    "came_back": 3,
}
FAULTS = {
    "stuck": {"kind": "stuck"},
    "noise of 4": {"kind": "noise", "std": 4},
    "drift of 0.2 a second": {"kind": "drift", "rate": 0.2},
}
FIELD_LOOKS = (0, 60, 600, 6000, 20_000)


def rows(scenario, strategies):
    result = compare(scenario, strategies, RUNS)
    table = result.metrics.set_index(["strategy", "metric"])
    for strategy in strategies:
        cells = (
            "{1:.{0}f} ({2:.{0}f}–{3:.{0}f})".format(digits, *table.loc[strategy, metric])
            for metric, digits in DIGITS.items()
        )
        yield [result.scenario.name, f"`{strategy}`", *cells]


def means(scenario, values, strategies, runs=RUNS // 2):
    result = compare(with_values(scenario, values), strategies, runs)
    return result.metrics.set_index(["strategy", "metric"])["mean"]


def exact_time(scenario, runs=24_000):
    """Mean seconds to one class for the true likelihoods, with margins that spend all the risk."""
    classes, steps = scenario.classes, int(scenario.duration)
    centres = np.hstack([[each.features.mean[c] for c in classes] for each in scenario.sensors])
    truth = np.arange(runs) % len(classes)
    noise = np.random.default_rng(0).normal(size=(runs, steps, centres.shape[1]))
    scores = ((centres[truth, None] + noise) @ centres.T - (centres**2).sum(axis=1) / 2).cumsum(1)
    gaps = scores.max(axis=2, keepdims=True) - scores
    worst = gaps[np.arange(runs), :, truth].max(axis=1)
    margins = np.quantile(worst.reshape(-1, len(classes)), 1 - scenario.fusion.risk, axis=0)
    out, times = np.zeros((runs, len(classes)), bool), np.full(runs, steps)
    for time, gap in enumerate(gaps.swapaxes(0, 1), 1):
        out = (out | (gap > margins)) & (gap > 0)
        times = np.where((~out).sum(axis=1) == 1, np.minimum(times, time), times)
    return times.mean()


def with_other_means(name, seed):
    """Each sensor still confounds one pair of classes."""
    scenario, rng, values = load_scenario(name), np.random.default_rng(seed), {"seed": seed}
    for number, sensor in enumerate(scenario.sensors):
        centres = rng.normal(0, 0.35, (6, 4))
        centres[2 * number + 1] = centres[2 * number]
        by_class = dict(zip(scenario.classes, centres.tolist(), strict=True))
        values[f"sensors.{sensor.name}.features.mean"] = by_class
    return with_values(scenario, values)


def over_exact_bayes():
    yield ["scenario", "as bundled", "with five other sets of means and seeds"]
    for name in ("clean", "biased", "imbalanced"):
        scenarios = [load_scenario(name), *(with_other_means(name, s) for s in range(500, 505))]
        times = [means(s, {}, ["dempster"], RUNS)["dempster", "time_to_single"] for s in scenarios]
        first, *others = np.divide(times, list(map(exact_time, scenarios)))
        yield [name, f"{first:.2f}", ", ".join(f"{each:.2f}" for each in others)]


def faults():
    """The worst of the three sensors to break, watched and not."""
    strategies = ["dempster", Strategy(name="ignored", health="ignored")]
    worst = {"accuracy": min, "true_class_lost": max, "false_alarm": max, "time_to_single": max}
    yield ["fault", *worst]
    for title, fault in {"none": None, **FAULTS}.items():
        keys = [f"sensors.{name}.faults" for name in ("radar", "infrared", "acoustic")]
        cases = [{key: [fault | {"start": 3}]} for key in keys] if fault else [{}]
        tables = [means("clean", case, strategies) for case in cases]
        cells = (
            [pick(table[name, metric] for table in tables) for name in ("dempster", "ignored")]
            for metric, pick in worst.items()
        )
        yield [title, *("{:.3f} ({:.3f})".format(*pair) for pair in cells)]


def field_looks():
    """Seconds to one class, and accuracy. The library is the field's own, and has no bias."""
    yield [
        "labelled field looks per sensor",
        "correct `clean`",
        "correct `biased`",
        "are the library",
    ]
    for looks in FIELD_LOOKS:
        studies = [(name, {"fusion.field_looks": looks}) for name in ("clean", "biased")]
        if looks:
            studies.append(("clean", {"fusion.field_looks": 0, "sensors.*.library": looks // 6}))
        tables = [means(*study, ["dempster"])["dempster"] for study in studies]
        yield [f"{looks:,}", *(f"{t.time_to_single:.1f} s, {t.accuracy:.3f}" for t in tables)]


def show(header, *lines):
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for line in lines:
        print("|", " | ".join(line), "|")
    print(flush=True)


if __name__ == "__main__":
    studies = dict.fromkeys(sys.argv[1:], ("dempster", "best_sensor")) or SYNTHETIC
    show(["scenario", "strategy", *DIGITS], *(r for study in studies.items() for r in rows(*study)))
    if not sys.argv[1:]:
        show(*over_exact_bayes())
        show(*faults())
        show(*field_looks())
