"""A comparison on a table whose rows are each tested once, as papers on classifiers report it."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.experiment.evaluation.plan import Evaluation, Plan
from fusion_sim.experiment.results import Comparison
from fusion_sim.experiment.scoring.intervals import interval
from fusion_sim.experiment.scoring.metrics import METRICS
from fusion_sim.experiment.scoring.samples import Origins, Sample
from fusion_sim.experiment.scoring.signals import SIGNALS
from fusion_sim.experiment.scoring.significance import LEVEL, auroc, corrected_t_test, holm
from fusion_sim.scenes.tally import Rows
from fusion_sim.world.one_look import CORRUPTIONS, OneLook

# The metrics that say nothing of time. With one look the others repeat these, or mean nothing.
TIMELESS = (
    *("accuracy", "macro_f1", "true_class_lost", "final_set_size", "brier"),
    *("false_alarm", "unknown_detected", "cost", "overruled"),
)
SOUND = "sound"
_TIE = "(tie)"


@dataclass(frozen=True, repr=False)
class Classification(Comparison):
    """A `Comparison` on a table with no `duration`, which has nothing about time.

    The ranking is by accuracy, and there is no `lead`. `metrics` gains `macro_f1`, and the column
    `deviation`: the standard deviation over repeats. `differences` is in accuracy alone, and gains
    `p` and `p_holm`. `runs` gains `repeat`, `row`, `line`, the signals, and any corruptions.
    """

    repeats: int = 1
    # strategy, rows (sound, a corruption, corrupted or unknown), count, accuracy, and for each
    # signal its AUROC: the chance that it is higher in such a row than in a sound one
    detection: pd.DataFrame = field(default_factory=pd.DataFrame)


def classification(whole: Comparison, plan: Plan, evaluation: Evaluation) -> Classification:
    """From the comparison of the same runs."""
    world = plan.world
    assert isinstance(world, OneLook)
    about, counts = _about_runs(world, plan), evaluation.counts
    sample = Origins(world, plan.blocks).sample(plan.runs, plan.runs)
    tables = {name: _runs(whole, name, counts[name], about) for name in counts}
    metrics = pd.concat(
        [_metrics(whole, name, tables[name], counts[name], sample) for name in counts],
        ignore_index=True,
    )
    accuracy = metrics[metrics["metric"] == "accuracy"].set_index("strategy")["mean"].round(12)
    changed = {
        "ranking": tuple(sorted(counts, key=lambda name: -accuracy.get(name, 0))),
        "lead": None,
        "runs": pd.concat(tables.values(), ignore_index=True),
        "metrics": metrics,
        "by_class": _timeless(whole.by_class),
        "by_target": whole.by_target[:0],
        "differences": _differences(tables, whole.baseline, sample, world.folds.count),
        "curves": whole.curves[:0],
        "confusion": {name: _confusion(world, table) for name, table in tables.items()},
        "sensors": _timeless(whole.sensors),
        "worst": whole.worst[:0],
    }
    detection = [(name, *row) for name in tables for row in _detection(tables[name], world.classes)]
    return replace(
        Classification(**vars(whole) | changed),
        repeats=world.repeats,
        detection=pd.DataFrame(
            detection, columns=["strategy", "rows", "count", "accuracy", *SIGNALS]
        ),
    )


def kinds_of_row(runs: pd.DataFrame, classes: tuple[str, ...]) -> dict[str, pd.Series]:
    """Which runs are sound, have each corruption or any of several, or are of no known class."""
    known = runs["truth"].isin(classes)
    kinds = {name: known & runs[name] for name in CORRUPTIONS if name in runs}
    struck = pd.DataFrame(kinds, runs.index).any(axis=1)
    if len(kinds) > 1:
        kinds["corrupted"] = struck
    kinds = {SOUND: known & ~struck, **kinds, "unknown": ~known}
    return {name: flags for name, flags in kinds.items() if flags.any()}


def macro_f1(truth: Integers, chosen: Integers) -> Floats:
    """A value for each row, whose mean is the macro F1 and whose spread gives its variance.

    A class's F1 is 2 · hits / (its rows + the rows given it). Each row's value is the mean of those
    plus the row's influence on that mean (the delta method).
    """
    size, hits = max(truth.max(), chosen.max()) + 1, truth == chosen
    totals = np.bincount(truth, minlength=size) + np.bincount(chosen, minlength=size)
    f1 = 2 * np.bincount(truth, hits, size) / np.maximum(totals, 1)
    influence = (2 * hits - f1[truth]) / totals[truth] - f1[chosen] / totals[chosen]
    return np.asarray((f1.sum() + len(truth) * influence) / np.count_nonzero(totals))


def _about_runs(world: OneLook, plan: Plan) -> pd.DataFrame:
    """Each run's repeat, row, line and corruptions, in order of run."""
    parts = [pd.DataFrame(world.corruptions(block), block) for block in plan.blocks]
    corruptions = pd.concat(parts).sort_index().reset_index(drop=True)
    repeat, row = world.repeats_and_rows(plan.runs)
    places = pd.DataFrame({"repeat": repeat, "row": row, "line": world.folds.table.lines[row]})
    return places.join(corruptions.loc[:, corruptions.any()])


def _runs(whole: Comparison, strategy: str, counts: Rows, about: pd.DataFrame) -> pd.DataFrame:
    """The decision is the leading class, which accuracy judges, even if the row fits none."""
    own = whole.runs[whole.runs["strategy"] == strategy].reset_index(drop=True)
    timed = [name for name in [*METRICS, "start"] if name in own and name not in TIMELESS]
    leaders = np.array(whole.classes, object)[counts["leader"].astype(int)]
    own = own.drop(columns=timed).assign(decision=np.where(counts["tied"], _TIE, leaders))
    return own.join(about).assign(**{name: counts[name] for name in SIGNALS})


def _metrics(
    whole: Comparison, strategy: str, runs: pd.DataFrame, counts: Rows, sample: Sample
) -> pd.DataFrame:
    table = _timeless(whole.metrics[whole.metrics["strategy"] == strategy]).set_index("metric")
    known = counts["label"] < len(whole.classes)
    if known.any():
        values = np.full(len(runs), np.nan)
        for repeat in runs["repeat"].unique():
            own = known & (runs["repeat"] == repeat).to_numpy()
            values[own] = macro_f1(counts["label"][own], counts["leader"][own].astype(int))
        mean = sample.mean(values, np.ones(len(values)))
        mean = replace(mean, value=float(np.clip(round(mean.value, 12), 0, 1)))
        table.loc["macro_f1"] = [strategy, *interval(mean, METRICS["macro_f1"])]
        runs = runs.assign(macro_f1=values)
    present = [name for name in TIMELESS if name in table.index]
    table["deviation"] = runs.groupby("repeat")[present].mean().std()
    return table.loc[present].reset_index()[[*whole.metrics.columns, "deviation"]]


def _timeless(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["metric"].isin(TIMELESS)].reset_index(drop=True)


def _differences(
    tables: Mapping[str, pd.DataFrame], baseline: str, sample: Sample, folds: int
) -> pd.DataFrame:
    """Each other strategy's accuracy less the baseline's."""
    base, rows = tables[baseline], []
    assert sample.group is not None
    if "accuracy" in base:
        known = base["accuracy"].notna().to_numpy()
        fold = (base["repeat"] * folds + base["fold"]).to_numpy()
        for name in [name for name in tables if name != baseline]:
            gain = (tables[name]["accuracy"] - base["accuracy"]).to_numpy()
            test = corrected_t_test(gain[known], fold[known], sample.group[known], folds)
            rows.append((name, "accuracy", *astuple(test)))
    table = pd.DataFrame(rows, columns=["strategy", "metric", "mean", "low", "high", "p"])
    table["p_holm"] = holm(table["p"].to_numpy(float))
    return table.assign(within_noise=table["p_holm"] > LEVEL)


def _confusion(world: OneLook, runs: pd.DataFrame) -> pd.DataFrame:
    counts = pd.crosstab(runs["truth"], runs["decision"])
    decisions = [*world.classes, *([_TIE] if _TIE in counts else [])]
    return counts.reindex(index=list(world.folds.names), columns=decisions, fill_value=0)


def _detection(runs: pd.DataFrame, classes: tuple[str, ...]) -> Iterator[tuple[object, ...]]:
    """Nothing, if all the rows are sound."""
    kinds = kinds_of_row(runs, classes)
    for kind, flags in kinds.items() if set(kinds) != {SOUND} else ():
        own, areas = runs[flags], dict.fromkeys(SIGNALS, np.nan)
        for signal in SIGNALS if kind != SOUND and SOUND in kinds else ():
            if runs[signal].notna().all():
                areas[signal] = auroc(own[signal].to_numpy(), runs[signal][kinds[SOUND]].to_numpy())
        accuracy = own["accuracy"].mean() if "accuracy" in own else np.nan
        yield kind, len(own), accuracy, *areas.values()
