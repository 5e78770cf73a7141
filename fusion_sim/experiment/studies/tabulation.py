"""From what was counted in a study's runs to the tables of a comparison."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from fusion_sim.core import plugins
from fusion_sim.core.arrays import Integers
from fusion_sim.experiment.evaluation.plan import Evaluation, Plan
from fusion_sim.experiment.evaluation.timelines import timelines_table
from fusion_sim.experiment.results import Comparison
from fusion_sim.experiment.scoring.curves import curve_times, curves_table
from fusion_sim.experiment.scoring.intervals import excludes_zero, interval, paired
from fusion_sim.experiment.scoring.metrics import METRICS, metric_of, promised
from fusion_sim.experiment.scoring.ranking import lead, ranking
from fusion_sim.experiment.scoring.requirements import on_requirements, stacked
from fusion_sim.experiment.scoring.scores import Measures, Scores
from fusion_sim.recogniser.ablation import APART, CASES, Ablation
from fusion_sim.recogniser.decision import Decider
from fusion_sim.scenario import Scenario
from fusion_sim.scenes.scene import FATES
from fusion_sim.scenes.tally import Rows
from fusion_sim.world import choices

WORST_RUNS = 10
_INTERVAL = ["metric", "mean", "low", "high"]
_OF_THE_LEADER = ("accuracy", "step_accuracy")  # all there is for a sensor alone, which has no set


def tabulate(
    scenario: Scenario, plan: Plan, evaluation: Evaluation, notes: tuple[str, ...]
) -> Comparison:
    world, classes = plan.world, len(scenario.classes)
    standings = plan.standings(evaluation)
    scores = {name: each.as_written for name, each in standings.items()}
    origins = scores[plan.baseline].origins
    tables = {name: _runs(each) for name, each in scores.items()}
    runs = stacked(tables, "strategy")
    requirements = stacked({n: each.requirements for n, each in standings.items()}, "strategy")
    design_effects = {name: _design_effect(each) for name, each in scores.items()}
    timelines = None
    if plan.keeps_timelines:
        timelines = timelines_table(np.concatenate(evaluation.timelines), list(scores), world)
    return Comparison(
        scenario=scenario,
        classes=world.classes,
        n_runs=runs["run"].nunique(),
        baseline=plan.baseline,
        ranking=ranking(standings),
        runs=runs,
        metrics=pd.DataFrame(
            [(name, *row) for name, own in scores.items() for row in _means(own.metrics, classes)],
            columns=["strategy", *_INTERVAL],
        ),
        by_class=_parts({name: each.by_class for name, each in scores.items()}, "class", classes),
        by_target=_parts(
            {name: each.by_target for name, each in scores.items()}, "target", classes
        ),
        promise=pd.DataFrame(
            [(name, *each.promise) for name, each in standings.items()],
            columns=["strategy", "verdict", "reason"],
        ),
        differences=_differences(scores, plan.baseline),
        curves=curves_table(design_effects, curve_times(world), evaluation.curves, classes),
        confusion={name: _confusion(scenario, table) for name, table in tables.items()},
        sensors=_worth(evaluation.ablations, scores[plan.baseline]),
        worst=_worst(runs, scenario),
        reports=accounts(world.sensors, evaluation.fates),
        calibration=evaluation.calibration,
        notes=(*notes, *evaluation.notes, *on_requirements(requirements), *_on_terms(scenario)),
        timelines=timelines,
        requirements=requirements,
        declarations=stacked({n: each.declarations for n, each in scores.items()}, "strategy"),
        lead=lead(standings, [s.name for s in plan.strategies if choices.is_limit(s, scenario)]),
        unit=origins.unit,
        n_units=origins.count(),
        conditions=stacked({name: each.table for name, each in standings.items()}, "strategy"),
    )


def _on_terms(scenario: Scenario) -> Iterator[str]:
    if scenario.traffic:
        yield (
            "Targets' means and shares are weighted to the traffic. Curves, counts and the share "
            "of runs that lost a class show the runs as they were made."
        )
    if scenario.conditions:
        yield (
            "Promises and requirements are judged in their worst condition. Other figures are for "
            "the scenario as written, unless they name a condition."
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
    table = {
        "run": rows["run"],
        "target": targets[rows["target"]],
        "truth": labels[rows["label"]],
        "decision": decisions[rows["decision"].astype(int)],
    }
    table |= {
        name: rows[name] for name in METRICS if name in rows and not np.isnan(rows[name]).all()
    }
    table["start"] = rows["start"]
    if "action" in rows:
        table["action"] = np.array(Decider.of(scenario).actions, object)[rows["action"].astype(int)]
    if scenario.is_replay:
        table["estimates"] = rows["estimates"].astype(int)
    return pd.DataFrame(table)


def _runs(scores: Scores) -> pd.DataFrame:
    origins = scores.origins.names(scores.rows["track"])
    return as_table(scores.rows, scores.scenario).assign(**origins)


def _means(measures: Measures, classes: int) -> Iterator[tuple[str, float, float, float]]:
    for name, measure in measures.items():
        mean, low, high = interval(measure.mean, METRICS[name])
        if name == "time_to_single" and measures["never_single"].mean.value == 1:
            mean = low = high = np.nan  # the length of the runs is no answer
        yield name, mean, low, min(high, classes) if name == "final_set_size" else high


def _parts(parts: Mapping[str, Mapping[str, Measures]], kind: str, classes: int) -> pd.DataFrame:
    """Each strategy's metrics for each class, or for each target."""
    rows = [
        (strategy, part, *row)
        for strategy, own in parts.items()
        for part, measures in own.items()
        for row in _means(measures, classes)
    ]
    return pd.DataFrame(rows, columns=["strategy", kind, *_INTERVAL])


def _differences(scores: Mapping[str, Scores], baseline: str) -> pd.DataFrame:
    rows = []
    for name in [name for name in scores if name != baseline]:
        for metric, measure in scores[name].measures.items():
            difference = paired(measure.minus(scores[baseline].measures[metric]), metric_of(metric))
            rows.append((name, metric, *difference, not excludes_zero(difference)))
    return pd.DataFrame(rows, columns=["strategy", *_INTERVAL, "within_noise"])


def _design_effect(scores: Scores) -> float:
    """Curves keep only sums over runs, so their bands are widened as the accuracies' are."""
    accuracies = [scores.metrics[name] for name in _OF_THE_LEADER if name in scores.metrics]
    return max((each.design_effect() for each in accuracies), default=1)


def _worth(ablations: Mapping[Ablation, Rows], whole: Scores) -> pd.DataFrame:
    """Each ablation's metrics, and their paired change from those with every sensor.

    A suite with fewer sensors has no joint node, so it is set against the whole without one too.
    """
    apart = Scores(ablations[APART], whole.origins) if APART in ablations else whole
    rows = []
    for (sensor, case), counts in ablations.items():
        if case not in CASES:
            continue
        reference = whole if case == "failed" else apart
        for name, measure in Scores(counts, whole.origins).measures.items():
            if case != "alone" or name in _OF_THE_LEADER:
                metric = metric_of(name)
                change = paired(measure.minus(reference.measures[name]), metric)
                rows.append((sensor, case, name, *interval(measure.mean, metric), *change))
    columns = ["sensor", "case", *_INTERVAL, "change", "change_low", "change_high"]
    return pd.DataFrame(rows, columns=columns).dropna(subset="mean").reset_index(drop=True)


def _confusion(scenario: Scenario, runs: pd.DataFrame) -> pd.DataFrame:
    counts = runs.groupby(["truth", "decision"]).size().unstack(fill_value=0)
    others = [column for column in counts.columns if column not in scenario.classes]
    return counts.reindex(
        index=[*scenario.classes, *scenario.unknown_classes],
        columns=[*scenario.classes, *others],
        fill_value=0,
    )


def _worst(runs: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    """Those that lost the true class come first, and then those that were right least often."""
    columns = ["strategy", "run", "target", "truth", "decision", "step_accuracy"]
    lost = runs.reindex(columns=[promised(scenario)]).squeeze(axis=1) == 1
    scored = runs.reindex(columns=columns).assign(lost=lost).dropna()
    ordered = scored.sort_values(["lost", "step_accuracy"], ascending=[False, True], kind="stable")
    once_each = ordered.drop_duplicates(["strategy", "run"])
    worst = once_each.groupby("strategy", sort=False).head(WORST_RUNS).reset_index(drop=True)
    start = shlex.join(["fusion-sim", "run", "scenario.yaml", *plugins.as_options()])
    commands = [
        f"{start} --strategy {shlex.quote(name)} --seed {scenario.seed} --run {number}"
        for name, number in zip(worst["strategy"], worst["run"], strict=True)
    ]
    return worst.assign(seed=scenario.seed, command=commands)
