"""Made-up results, so that reports are tested apart from the simulation."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fusion_sim.experiment import ClassChange, Comparison, Lead, Run, Sweep, Testimony, Timeline
from fusion_sim.scenario import Scenario

CLASSES = ("tank", "truck", "car")
SENSORS = ("radar", "camera")
STRATEGIES = ("dempster", "yager", "vote")
# Each metric's mean for the first strategy, and what every further strategy adds to it.
MEANS = {
    "accuracy": (0.95, -0.03),
    "step_accuracy": (0.85, -0.02),
    "true_class_lost": (0.04, 0.01),
    "time_to_single": (12.0, 2.0),
    "final_set_size": (1.2, 0.1),
    "brier": (0.08, 0.02),
}


def scenario_of(classes, sensors, name):
    features = {"mean": {label: [index] for index, label in enumerate(classes)}}
    return Scenario.model_validate(
        {
            "name": name,
            "duration": 10,
            "classes": classes,
            "targets": [{"name": "one", "position": (0, 100)}],
            "sensors": [
                {"name": sensor, "features": features, "position": (40 * i, 25 * (i % 3))}
                | ({"range": 150, "field_of_view": {"width": 120}} if i == 0 else {})
                for i, sensor in enumerate(sensors)
            ],
        }
    )


def reports_of(sensors):
    counts = {"sent": 1200, "fused": 1190, "lost": 7, "dropped": 0, "duplicate": 1, "in_transit": 2}
    return pd.DataFrame(counts, index=list(sensors))


def timeline_of(target, truth, weights, classes, sensors, first_step=1, placed=False):
    """The timeline of reports whose log-plausibilities are `weights` (steps, sensors, classes)."""
    times = np.arange(len(weights), dtype=float) + first_step
    totals = weights.cumsum(axis=0)
    fused = totals.sum(axis=1)
    gap = fused.max(axis=1, keepdims=True) - fused
    probability = np.exp(-gap) / np.exp(-gap).sum(axis=1, keepdims=True)
    ignorance = 0.5 / np.arange(1, len(times) + 1)[:, None]
    support = np.exp(weights) / np.exp(weights).sum(axis=2, keepdims=True)
    return Timeline(
        target=target,
        times=times,
        truth=tuple(truth),
        changes=(),
        belief=probability * (1 - ignorance),
        plausibility=probability * (1 - ignorance) + ignorance,
        probability=probability * (1 - ignorance) + ignorance / len(classes),
        gap=gap,
        in_set=gap <= 3,
        conflict=1 - ignorance[:, 0],
        unknown=np.zeros(len(times), dtype=bool),
        trust=np.ones((len(times), len(sensors))),
        status=np.zeros((len(times), len(sensors)), int),
        sensor_gap=totals.max(axis=2, keepdims=True) - totals,
        looks={
            sensor: Testimony(times, times, support[:, i], np.full(len(times), 0.25))
            for i, sensor in enumerate(sensors)
        },
        positions=np.linspace((0, 100 + first_step), (200, 60), len(times)) if placed else None,
    )


def run_of(timelines, classes, sensors, name="made up"):
    metrics = pd.DataFrame(
        {"target": each.target, "truth": (each.truth or classes)[-1], "accuracy": 1.0}
        | {"time_to_single": 4.0, "change_delay": np.nan, "total_conflicts": 0}
        for each in timelines
    )
    return Run(
        scenario=scenario_of(classes, sensors, name),
        strategy="dempster",
        number=0,
        episode=None,
        classes=tuple(classes),
        sensors=tuple(sensors),
        timelines=tuple(timelines),
        thresholds=np.full(len(classes), 3.0),
        metrics=metrics,
        reports=reports_of(sensors),
        calibration={"threshold": np.float64(3), "limit": np.inf},
        notes=(f"A note on {name}.",),
    )


def random_run(classes=CLASSES, sensors=SENSORS, targets=("one",), steps=30, name="made up"):
    rng = np.random.default_rng(0)
    timelines = []
    for index, target in enumerate(targets):
        weights = rng.normal(0, 0.5 / len(sensors) ** 0.5, (steps, len(sensors), len(classes)))
        weights[:, :, index % len(classes)] += 1.5 / len(sensors) / max(steps, 1) ** 0.5
        truth = [classes[index % len(classes)]] * steps
        timelines.append(timeline_of(target, truth, weights, classes, sensors, 1 + index, True))
    return run_of(timelines, classes, sensors, name)


def scripted_run():
    """A tank that becomes a car at 6 s. Against the threshold of 3, the gaps are

    time   1  2  3  4  5  6  7  8
    tank   0  0  0  0  0  0  1  5
    truck  1  4  4  2  6  6  7  11
    car    1  1  5  5  5  5  0  0
    """
    weights = np.zeros((8, 2, 3))
    weights[:, 0, 1] = [-1, -3, 0, 2, -4, 0, 0, 0]  # the radar speaks of the truck
    weights[:, 1, 2] = [-1, 0, -4, 0, 0, 0, 6, 4]  # and the camera of the car
    timeline = timeline_of("one", ["tank"] * 5 + ["car"] * 3, weights, CLASSES, SENSORS)
    timeline = replace(timeline, changes=(ClassChange(6.0, "car", 1.0),))
    timeline.trust[2:4, 1] = 0.2
    return run_of([timeline], CLASSES, SENSORS)


def interval(mean, half):
    return {"mean": mean, "low": mean - half, "high": mean + half}


def comparison_of(
    strategies=STRATEGIES, classes=CLASSES, sensors=SENSORS, steps=20, name="made up"
):
    places = list(enumerate(strategies))
    metrics = [
        {"strategy": strategy, "metric": metric, **interval(first + i * step, abs(step) / 2)}
        for (i, strategy), (metric, (first, step)) in itertools.product(places, MEANS.items())
    ]
    differences = [  # the second strategy is within the noise, and later ones are not
        {"strategy": strategy, "metric": metric, **interval(i * step, abs(step) * 1.5)}
        | {"within_noise": i == 1}
        for (i, strategy), (metric, (_, step)) in itertools.product(places[1:], MEANS.items())
    ]
    times = np.arange(1.0, steps + 1)
    curves = [
        pd.DataFrame(
            {"strategy": strategy, "metric": metric, "time": times, **interval(mean, 0.02)}
        )
        for i, strategy in places
        for metric, mean in [
            ("accuracy", 0.9 - 0.03 * i - 0.5 / times),
            ("set_size", 1 + 0.1 * i + 2 / times),
            ("true_class_belief", 0.8 - 0.03 * i - 0.5 / times),
            ("true_class_probability", 0.85 - 0.03 * i - 0.4 / times),
            ("true_class_plausibility", 0.9 - 0.03 * i - 0.1 / times),
        ]
    ]
    worth = [
        {"sensor": sensor, "case": case, "metric": metric, **interval(0.7, 0.02)}
        | {"change": -0.1 * i, "change_low": -0.1 * i - 0.01, "change_high": -0.1 * i + 0.01}
        for i, sensor in enumerate(sensors)
        for case in ("alone", "without")
        for metric in ("accuracy", "step_accuracy")
    ]
    runs = pd.DataFrame(
        {"strategy": strategy, "run": run, "target": "one", "truth": classes[0]}
        | {"decision": classes[run], "step_accuracy": 0.5, "margin": -1.5}
        for strategy in strategies
        for run in (0, 1)
    )
    counts = pd.DataFrame(np.eye(len(classes)) * 30 + 1, index=list(classes), columns=list(classes))
    return Comparison(
        scenario=scenario_of(classes, sensors, name),
        classes=tuple(classes),
        n_runs=1000,
        baseline=strategies[0],
        ranking=tuple(strategies),
        runs=runs,
        metrics=pd.DataFrame(metrics),
        by_class=pd.DataFrame(row | {"class": label} for label in classes for row in metrics),
        by_target=pd.DataFrame(row | {"target": "one"} for row in metrics),
        promise=pd.DataFrame({"strategy": strategies, "verdict": "kept", "reason": "4.0% lost"}),
        differences=pd.DataFrame(differences, columns=[*metrics[0], "within_noise"]),
        curves=pd.concat(curves),
        confusion=dict.fromkeys(strategies, counts),
        sensors=pd.DataFrame(worth),
        worst=runs.head(2).assign(
            lost=False, seed=7, command="fusion-sim run scenario.yaml --seed 7"
        ),
        reports=reports_of(sensors),
        calibration={strategy: {"threshold": np.nan} for strategy in strategies},
        notes=(f"A note on {name}.",),
        lead=Lead(*strategies[:2], "time_to_single", -2, -5, 1, True) if strategies[1:] else None,
    )


def sweep_of(grid, strategies=STRATEGIES[:2]):
    """Point number p of the grid has the means of strategy number p in a comparison."""
    rows = [
        dict(zip(grid, point, strict=True))
        | {"strategy": strategy, "metric": metric}
        | {**interval(first + (p + i / 2) * step, abs(step) / 4), "runs": 100, "lower_bound": False}
        for p, point in enumerate(itertools.product(*grid.values()))
        for i, strategy in enumerate(strategies)
        for metric, (first, step) in MEANS.items()
    ]
    return Sweep(scenario_of(CLASSES, SENSORS, "made up"), tuple(grid), pd.DataFrame(rows), ())


@pytest.fixture
def run():
    return scripted_run()


@pytest.fixture
def comparison():
    return comparison_of()


@pytest.fixture(scope="session")
def make_run():
    return random_run


@pytest.fixture(scope="session")
def make_comparison():
    return comparison_of


@pytest.fixture(scope="session")
def make_sweep():
    return sweep_of


@pytest.fixture(scope="session")
def awkward():
    """Names that are code to a browser, Matplotlib, Rich, a spreadsheet or a format string."""
    return (
        "</script><img src=x onerror=alert(1)>",
        r"$\frac$",
        "[red]x[/blue]",
        "=1+1",
        '100%s, "a"',
        "_hidden",
        "-1",
        "坦克",
    )
