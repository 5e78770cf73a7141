"""From the outcomes of blocks to the tables of a comparison."""

import shlex
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from fusion_sim.clock import TICKS_PER_SECOND
from fusion_sim.experiment.evaluation import CASES, CURVES, Outcome
from fusion_sim.experiment.intervals import from_moments, interval, paired
from fusion_sim.experiment.metrics import METRICS
from fusion_sim.experiment.results import Comparison
from fusion_sim.fusion.evidence import Floats, Integers
from fusion_sim.scenario import Scenario
from fusion_sim.world import FATES

WORST_RUNS = 5
_INTERVAL = ["mean", "low", "high"]


def summarise(
    scenario: Scenario,
    baseline: str,
    outcomes: Sequence[Outcome],
    times: Integers,
    calibration: dict[str, dict[str, object]],
    notes: tuple[str, ...],
) -> Comparison:
    names = list(calibration)
    order = np.argsort(np.concatenate([each.run for each in outcomes]), kind="stable")
    run, truth, decisions, values, ablated = (
        np.concatenate([getattr(each, part) for each in outcomes])[order]
        for part in ("run", "truth", "decisions", "metrics", "ablations")
    )
    runs = _runs(scenario, names, run, truth, decisions, values)
    by_run = _mean_by_run(run, values)
    of_baseline = by_run[:, names.index(baseline)]

    metrics, differences = [], []
    for (s, name), (m, (key, metric)) in product(enumerate(names), enumerate(METRICS.items())):
        if key in runs:
            metrics.append((name, key, *interval(by_run[:, s, m], metric)))
            if name != baseline:
                mean, low, high = paired(by_run[:, s, m] - of_baseline[:, m], metric)
                differences.append((name, key, mean, low, high, not (low > 0 or high < 0)))
    table = pd.DataFrame(metrics, columns=["strategy", "metric", *_INTERVAL])
    sensors = sorted(sensor.name for sensor in scenario.sensors)
    return Comparison(
        scenario=scenario,
        classes=tuple(scenario.classes),
        n_runs=len(by_run),
        baseline=baseline,
        ranking=_ranking(table, names, scenario.fusion.risk),
        runs=runs,
        metrics=table,
        differences=pd.DataFrame(differences, columns=[*table.columns, "within_noise"]),
        curves=_curves(
            names, times, np.sum([each.curves for each in outcomes], axis=0), len(scenario.classes)
        ),
        confusion={name: _confusion(scenario, runs[runs["strategy"] == name]) for name in names},
        sensors=_sensors(sensors, _mean_by_run(run, ablated), of_baseline),
        worst=_worst(runs, scenario.seed),
        reports=accounts(sensors, np.sum([each.fates for each in outcomes], axis=0)),
        calibration=calibration,
        notes=notes,
    )


def accounts(sensors: Sequence[str], fates: Integers) -> pd.DataFrame:
    """What became of each sensor's reports."""
    table = pd.DataFrame(fates, pd.Index(sensors, name="sensor"), FATES)
    table.insert(0, "sent", fates.sum(axis=1))
    return table


def metric_columns(values: Floats) -> dict[str, Floats]:
    """From (rows, metrics), those that apply to some row."""
    columns = zip(METRICS, values.T, strict=True)
    return {name: column for name, column in columns if not np.isnan(column).all()}


def _runs(
    scenario: Scenario,
    names: list[str],
    run: Integers,
    truth: Integers,
    decisions: Integers,
    values: Floats,
) -> pd.DataFrame:
    labels = np.array([*scenario.classes, *scenario.unknown_classes], object)
    verdicts = np.array([*scenario.classes, "(none of these)", "(tie)"], object)
    targets = np.array(sorted(target.name for target in scenario.targets), object)
    return pd.DataFrame(
        {
            "strategy": np.repeat(np.array(names, object), len(run)),
            "run": np.tile(run, len(names)),
            "target": np.resize(targets, len(run) * len(names)),
            "truth": np.tile(labels[truth], len(names)),
            "decision": verdicts[decisions.T.ravel()],
            **metric_columns(values.swapaxes(0, 1).reshape(-1, len(METRICS))),
        }
    )


def _mean_by_run(run: Integers, values: Floats) -> Floats:
    """The mean over each run's targets, as far as a value applies to them."""
    grouped = values.reshape(len(np.unique(run)), -1, *values.shape[1:])
    counts = (~np.isnan(grouped)).sum(axis=1)
    means: Floats = np.nansum(grouped, axis=1) / np.where(counts, counts, np.nan)
    return means


def _ranking(metrics: pd.DataFrame, names: list[str], risk: float) -> tuple[str, ...]:
    """Those that keep the risk come first; then the quicker, and then the more accurate."""
    rows = {(row.strategy, row.metric): row for row in metrics.itertuples()}

    def standing(name: str) -> tuple[float, ...]:
        if (name, "accuracy") not in rows:
            return ()
        lost = rows.get((name, "lost_after_grace"), rows[name, "true_class_lost"])
        # Thresholds are themselves estimates, so a rate a little over the risk is no breach.
        breaks_risk = lost.low > 1.2 * risk
        return breaks_risk, rows[name, "time_to_single"].mean, -rows[name, "accuracy"].mean

    return tuple(sorted(names, key=standing))


def _curves(names: list[str], times: Integers, moments: Floats, n_classes: int) -> pd.DataFrame:
    frames = []
    for (s, name), (c, curve) in product(enumerate(names), enumerate(CURVES)):
        count, total, squares = moments[:, s, c]
        bands = from_moments(count, total, squares, share=curve == "accuracy")
        if curve == "set_size":
            bands = bands.clip(1, n_classes)
        columns = {"strategy": name, "metric": curve, "time": times / TICKS_PER_SECOND}
        frames.append(pd.DataFrame(columns | dict(zip(_INTERVAL, bands, strict=True)))[count > 0])
    return pd.concat(frames, ignore_index=True)


def _confusion(scenario: Scenario, runs: pd.DataFrame) -> pd.DataFrame:
    counts = runs.groupby(["truth", "decision"]).size().unstack(fill_value=0)
    others = [column for column in counts.columns if column not in scenario.classes]
    return counts.reindex(
        index=[*scenario.classes, *scenario.unknown_classes],
        columns=[*scenario.classes, *others],
        fill_value=0,
    )


def _sensors(sensors: list[str], ablated: Floats, of_baseline: Floats) -> pd.DataFrame:
    rows = []
    for (s, sensor), (c, case) in product(enumerate(sensors), enumerate(CASES)):
        for m, key in enumerate(["accuracy", "step_accuracy"]):
            if not np.isnan(values := ablated[:, s, c, m]).all():
                change = paired(values - of_baseline[:, list(METRICS).index(key)], METRICS[key])
                rows.append((sensor, case, key, *interval(values, METRICS[key]), *change))
    changes = ["change", "change_low", "change_high"]
    return pd.DataFrame(rows, columns=["sensor", "case", "metric", *_INTERVAL, *changes])


def _worst(runs: pd.DataFrame, seed: int) -> pd.DataFrame:
    columns = ["strategy", "run", "target", "truth", "decision", "step_accuracy"]
    scored = runs.reindex(columns=columns).dropna().sort_values("step_accuracy", kind="stable")
    worst = scored.groupby("strategy", sort=False).head(WORST_RUNS).reset_index(drop=True)
    commands = [
        f"fusion-sim run scenario.yaml --strategy {shlex.quote(name)} --seed {seed} --run {number}"
        for name, number in zip(worst["strategy"], worst["run"], strict=True)
    ]
    return worst.assign(seed=seed, command=commands)
