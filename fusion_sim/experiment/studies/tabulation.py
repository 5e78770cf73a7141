"""From the outcomes of blocks to the tables of a comparison."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fusion_sim.core import plugins
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.experiment.evaluation.plan import Evaluation, Plan
from fusion_sim.experiment.evaluation.timelines import timelines_table
from fusion_sim.experiment.results import Comparison
from fusion_sim.experiment.scoring import promise
from fusion_sim.experiment.scoring.curves import curve_times, curves_table
from fusion_sim.experiment.scoring.intervals import interval, paired
from fusion_sim.experiment.scoring.metrics import METRICS, measured
from fusion_sim.experiment.scoring.requirements import (
    declarations_table,
    on_requirements,
    requirements_table,
    stacked,
)
from fusion_sim.experiment.scoring.worth import worth_table
from fusion_sim.recogniser.decision import Decider
from fusion_sim.scenario import Scenario
from fusion_sim.scenes.scene import FATES
from fusion_sim.scenes.tally import Rows

WORST_RUNS = 5
_INTERVAL = ["mean", "low", "high"]


def tabulate(
    scenario: Scenario, plan: Plan, evaluation: Evaluation, notes: tuple[str, ...]
) -> Comparison:
    counts, baseline, calibration = evaluation.counts, plan.baseline, evaluation.calibration
    names, replay, times = list(counts), scenario.is_replay, curve_times(plan.world)
    timelines = None
    if plan.keeps_timelines:
        timelines = timelines_table(np.concatenate(evaluation.timelines), names, plan.world)
    units = {name: measured(rows, scenario, stretches=replay) for name, rows in counts.items()}
    samples = {name: _Sample(rows, scenario) for name, rows in units.items()}
    targets = [target.name for target in scenario.population]

    metrics, by_class, targeted, differences, verdicts = [], [], [], [], []
    for name, sample in samples.items():
        spells = measured(counts[name], scenario, stretches=True)
        classes = dict(
            _split(spells, "label", [*scenario.classes, *scenario.unknown_classes], scenario)
        )
        each_target = dict(_split(units[name], "target", targets, scenario))
        metrics += [(name, *row) for row in sample.intervals()]
        by_class += [(name, c, *row) for c, own in classes.items() for row in own.intervals()]
        targeted += [(name, t, *row) for t, own in each_target.items() for row in own.intervals()]
        kind = "a stretch of class" if len(spells["run"]) > len(units[name]["run"]) else "class"
        parts = {f"{kind} {label}": own.lost for label, own in classes.items() if own.is_known}
        if len(targets) > 1:
            parts |= {f"target {t}": own.lost for t, own in each_target.items() if own.is_known}
        groups = np.unique(spells["group"][spells["group"] >= 0]).size
        verdicts.append((name, *promise.verdict(sample.lost, parts, scenario.fusion.risk, groups)))
        for key, values in sample.values.items() if name != baseline else ():
            mean, low, high = paired(values - samples[baseline].values[key], METRICS[key])
            differences.append((name, key, mean, low, high, not (low > 0 or high < 0)))

    runs = pd.concat([as_table(rows, scenario).assign(strategy=n) for n, rows in units.items()])
    runs = runs[["strategy", *runs.columns[:-1]]].reset_index(drop=True)
    columns = ["metric", *_INTERVAL]
    broken = {name for name, verdict, _ in verdicts if verdict == "broken"}
    sensors = sorted(sensor.name for sensor in scenario.sensors)
    declared = {name: declarations_table(rows, scenario) for name, rows in counts.items()}
    requirements = stacked(
        {n: requirements_table(declared[n], scenario) for n in names}, "strategy"
    )
    return Comparison(
        scenario=scenario,
        classes=tuple(scenario.classes),
        n_runs=len(np.unique(counts[baseline]["run"])),
        baseline=baseline,
        ranking=tuple(sorted(names, key=lambda name: (name in broken, *samples[name].standing()))),
        runs=runs,
        metrics=pd.DataFrame(metrics, columns=["strategy", *columns]),
        by_class=pd.DataFrame(by_class, columns=["strategy", "class", *columns]),
        by_target=pd.DataFrame(targeted, columns=["strategy", "target", *columns]),
        promise=pd.DataFrame(verdicts, columns=["strategy", "verdict", "reason"]),
        differences=pd.DataFrame(differences, columns=["strategy", *columns, "within_noise"]),
        curves=curves_table(names, times, evaluation.curves, len(scenario.classes)),
        confusion={name: _confusion(scenario, runs[runs["strategy"] == name]) for name in names},
        sensors=worth_table(evaluation.ablations, counts[baseline], scenario),
        worst=_worst(runs, scenario.seed),
        reports=accounts(sensors, evaluation.fates),
        calibration=calibration,
        timelines=timelines,
        notes=(*notes, *evaluation.notes, *on_requirements(requirements)),
        requirements=requirements,
        declarations=stacked(declared, "strategy"),
    )


def accounts(sensors: Sequence[str], fates: Integers) -> pd.DataFrame:
    """What became of each sensor's reports."""
    table = pd.DataFrame(fates, pd.Index(sensors, name="sensor"), FATES)
    table.insert(0, "sent", fates.sum(axis=1))
    return table


def as_table(rows: Rows, scenario: Scenario) -> pd.DataFrame:
    """Measured rows with names for their numbers, and the metrics that apply to any of them."""
    labels = np.array([*scenario.classes, *scenario.unknown_classes], object)
    decisions = np.array([*scenario.classes, "(none of these)", "(tie)"], object)
    targets = np.array([target.name for target in scenario.population], object)
    metrics = {name: rows[name] for name in METRICS if not np.isnan(rows[name]).all()}
    who = {"run": rows["run"], "target": targets[rows["target"]], "truth": labels[rows["label"]]}
    decision = decisions[rows["decision"].astype(np.int64)]
    table = pd.DataFrame(who | {"decision": decision, **metrics, "start": rows["start"]})
    if "cost" in metrics:
        table["action"] = np.array(Decider.of(scenario).actions, object)[rows["action"].astype(int)]
    return table


class _Sample:
    """Each metric's independent values: a run's mean, or in a replay a stretch's own."""

    def __init__(self, rows: Rows, scenario: Scenario) -> None:
        run = np.unique(rows["run"], return_inverse=True)[1]
        self.unit = np.arange(len(run)) if scenario.is_replay else run
        self.classes = len(scenario.classes)
        self.values = {
            name: _means(rows[name], run if name == "any_lost" else self.unit)
            for name in METRICS
            if not np.isnan(rows[name]).all()
        }
        self.is_known = "true_class_lost" in self.values  # whether anything was promised
        promised = "lost_after_grace" if scenario.fusion.grace else "true_class_lost"
        lost = self.values.get(promised, np.zeros(0))
        self.lost: Floats = lost[~np.isnan(lost)]

    def intervals(self) -> Iterator[tuple[str, float, float, float]]:
        for name, values in self.values.items():
            mean, low, high = interval(values, METRICS[name])
            if name == "time_to_single" and np.nanmin(self.values["never_single"]) == 1:
                mean = low = high = np.nan  # the length of the runs is no answer
            yield name, mean, low, min(high, self.classes) if name == "final_set_size" else high

    def standing(self) -> tuple[float, ...]:
        """The quicker first, and then the more accurate."""
        signs = {"time_to_single": 1, "accuracy": -1}
        return tuple(s * float(np.nanmean(self.values.get(key, 0))) for key, s in signs.items())


def _split(
    rows: Rows, key: str, names: Sequence[str], scenario: Scenario
) -> Iterator[tuple[str, _Sample]]:
    order = np.argsort(rows[key], kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(rows[key][order])) + 1):
        yield names[rows[key][own[0]]], _Sample({k: v[own] for k, v in rows.items()}, scenario)


def _means(values: Floats, unit: Integers) -> Floats:
    """The mean over each unit's rows, as far as a value applies to them."""
    counts = np.bincount(unit, ~np.isnan(values))
    return np.bincount(unit, np.nan_to_num(values)) / np.where(counts, counts, np.nan)


def _confusion(scenario: Scenario, runs: pd.DataFrame) -> pd.DataFrame:
    counts = runs.groupby(["truth", "decision"]).size().unstack(fill_value=0)
    others = [column for column in counts.columns if column not in scenario.classes]
    return counts.reindex(
        index=[*scenario.classes, *scenario.unknown_classes],
        columns=[*scenario.classes, *others],
        fill_value=0,
    )


def _worst(runs: pd.DataFrame, seed: int) -> pd.DataFrame:
    columns = ["strategy", "run", "target", "truth", "decision", "step_accuracy"]
    scored = runs.reindex(columns=columns).dropna().sort_values("step_accuracy", kind="stable")
    worst = scored.groupby("strategy", sort=False).head(WORST_RUNS).reset_index(drop=True)
    start = shlex.join(["fusion-sim", "run", "scenario.yaml", *plugins.as_options()])
    commands = [
        f"{start} --strategy {shlex.quote(name)} --seed {seed} --run {number}"
        for name, number in zip(worst["strategy"], worst["run"], strict=True)
    ]
    return worst.assign(seed=seed, command=commands)
