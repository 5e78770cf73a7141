"""From what was declared of each target to each requirement's probability and verdict."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment.scoring.intervals import Interval, exact_bounds, interval
from fusion_sim.experiment.scoring.judge import DECLARATION, by_target
from fusion_sim.experiment.scoring.metrics import FALSE_EVER, FALSE_SHARE, MEETS, metric_of
from fusion_sim.experiment.scoring.promise import ERROR
from fusion_sim.experiment.scoring.samples import Measure, Sample
from fusion_sim.experiment.scoring.traffic import others_a_day, traffic_weights
from fusion_sim.scenario import Requirement, Scenario
from fusion_sim.scenes.tally import Rows

PERCENTILES = (10, 50, 90)
RESULTS = (
    *("probability", "mean", "low", "high", "verdict", "targets", "weakest_class", "weakest_mean"),
    *("false_mean", "false_low", "false_high", "false_ever", "ever_declared", "deadline_reached"),
    *(f"{what}_p{percent}" for what in ("time", "range") for percent in PERCENTILES),
    *("false_ever_low", "false_ever_high", "false_share", "false_share_low", "false_share_high"),
    "missed_for",
    *("false_limit", "false_per_day", "false_per_day_low", "false_per_day_high"),
)
PER_DAY = ("false_per_day", "false_per_day_low", "false_per_day_high")
VERDICTS = ("met", "undecided", "missed")  # best first
# The columns of RESULTS that hold each of a requirement's metrics, with its bounds.
INTERVALS = {
    MEETS: ("mean", "low", "high"),
    FALSE_EVER: ("false_ever", "false_ever_low", "false_ever_high"),
    FALSE_SHARE: ("false_share", "false_share_low", "false_share_high"),
}


def declarations_table(rows: Rows, scenario: Scenario) -> pd.DataFrame:
    """From a judge's rows, one for each requirement and target."""
    rows, tables = by_target(rows), []
    targets = np.array([target.name for target in scenario.population], object)[rows["target"]]
    labels = np.array([*scenario.classes, *scenario.unknown_classes], object)
    for index, requirement in enumerate(scenario.requirements):
        own = {name: rows[f"{name}:{index}"] for name in DECLARATION}
        label = own.pop("label")
        who = {"requirement": requirement.name, "run": rows["run"], "target": targets}
        belongs = np.isin(labels, scenario.classes_of(requirement.declare))[label]
        tables.append(pd.DataFrame(who | {"truth": labels[label], "belongs": belongs} | own))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def requirements_table(
    declarations: pd.DataFrame, scenario: Scenario, sample: Sample
) -> pd.DataFrame:
    """`requirement` and `RESULTS`, from one strategy's declarations of a sample of targets."""
    rows = [_results(each, own, scenario, sample) for each, own in _each(declarations, scenario)]
    return pd.DataFrame(rows, columns=["requirement", *RESULTS])


def as_metrics(
    declarations: pd.DataFrame, scenario: Scenario, sample: Sample
) -> dict[str, Measure]:
    """Whether each target met a requirement, and whether any other was declared against a limit."""
    measures = {}
    for each, own in _each(declarations, scenario):
        belongs, weights = own["belongs"], _weights(own, scenario)
        measures[MEETS + each.name] = _share(own["in_time"], belongs, sample, weights)
        if each.false_per_day:
            measures[FALSE_EVER + each.name] = _share(own["false"], ~belongs, sample, weights)
    return measures


def shortfalls(table: pd.DataFrame) -> pd.Series:
    """How far each row of a `requirements_table` is from being met: 0 if it is."""
    late = (table["probability"] - table["low"]).astype(float).fillna(1).clip(lower=0)
    limit, most = table["false_limit"].astype(float), table["false_per_day_high"].astype(float)
    excess = (1 - limit / most).fillna(1).clip(lower=0)
    return late + excess.where(limit.notna(), 0)


def on_time(row: Mapping[str, Any]) -> str:
    """The verdict on the share of targets that are declared in time."""
    if row["low"] >= row["probability"]:
        return "met"
    return "missed" if row["high"] < row["probability"] else "undecided"


def on_limit(row: Mapping[str, Any]) -> str:
    """The verdict on the false declarations a day."""
    if np.isnan(row["false_limit"]) or row["false_per_day_high"] <= row["false_limit"]:
        return "met"
    return "missed" if row["false_per_day_low"] > row["false_limit"] else "undecided"


def verdict_on(row: Mapping[str, Any]) -> str:
    """The worse of those two."""
    return max(on_time(row), on_limit(row), key=VERDICTS.index)


def stacked(tables: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """Tables one below the other, with their names in a first column."""
    return pd.concat(tables, names=[key]).reset_index(level=0).reset_index(drop=True)


def on_requirements(table: pd.DataFrame) -> Iterator[str]:
    """What the reader should know of a `requirements_table`."""
    for row in table.drop_duplicates("requirement").to_dict("records"):
        if not row["targets"]:
            yield f"No target was of a class that {row['requirement']} is about."
        elif row["deadline_reached"] < 1:
            yield (
                f"For {1 - row['deadline_reached']:.1%} of its targets, the deadline of "
                f"{row['requirement']} did not come. They are judged at their last estimate."
            )
        if pd.notna(row["false_limit"]) and pd.isna(row["false_per_day"]):
            yield (
                f"The false declarations a day of {row['requirement']} are not known, as some "
                "class of the traffic was never among the targets."
            )


def _each(table: pd.DataFrame, scenario: Scenario) -> Iterator[tuple[Requirement, pd.DataFrame]]:
    return ((each, table[table["requirement"] == each.name]) for each in scenario.requirements)


def _results(
    requirement: Requirement, table: pd.DataFrame, scenario: Scenario, sample: Sample
) -> dict[str, object]:
    def share(hit: str, among: pd.Series) -> Interval:
        return interval(_share(table[hit], among, sample, weights).mean, metric_of(MEETS))

    belongs, needed = table["belongs"], requirement.probability
    weights, declared = _weights(table, scenario), table["time"].notna()
    results: dict[str, object] = {
        "requirement": requirement.name,
        "probability": needed,
        "false_limit": requirement.false_per_day or np.nan,
        "targets": int(belongs.sum()),
        "ever_declared": _share(declared, belongs, sample, weights).mean.value,
        "deadline_reached": _share(table["reached"], belongs, sample, weights).mean.value,
    }
    results |= zip(INTERVALS[MEETS], share("in_time", belongs), strict=True)
    results |= zip(
        ("false_mean", "false_low", "false_high"), share("in_time", ~belongs), strict=True
    )
    false_ever = share("false", ~belongs)
    if scenario.traffic:
        # A few false declarations cannot show how far they come together, any more than none can.
        none = _share(table["false"] & False, ~belongs, sample, weights).mean
        false_ever = (*false_ever[:2], max(false_ever[2], interval(none, metric_of(MEETS))[2]))
    results |= zip(INTERVALS[FALSE_EVER], false_ever, strict=True)
    others = others_a_day(scenario, requirement)
    all_came = bool(others) and others.keys() <= set(table["truth"].unique())
    a_day = sum(others.values()) if all_came else np.nan
    results |= zip(PER_DAY, (a_day * each for each in false_ever), strict=True)
    mean, low, high = share("false", declared)
    if all_came and mean < 1:
        # The few false alarms in the runs stand for many in a day, and so bound their share too.
        rightly = weights[declared & ~table["false"]].sum()
        fewest, most = (a_day * each for each in false_ever[1:])
        low, high = min(low, fewest / (fewest + rightly)), max(high, most / (most + rightly))
    results |= zip(INTERVALS[FALSE_SHARE], (mean, low, high), strict=True)
    for what in ("time", "range"):
        values = table[what].where(belongs).to_numpy(float)
        spread = _percentiles(values, weights if scenario.traffic else None)
        results |= {f"{what}_p{p}": value for p, value in zip(PERCENTILES, spread, strict=True)}
    return results | {"verdict": verdict_on(results)} | _by_class(table, needed, sample)


def _percentiles(values: Floats, weights: Floats | None) -> Floats:
    """Of the values that are not NaN."""
    known = ~np.isnan(values)
    if not known.any():
        return np.full(len(PERCENTILES), np.nan)
    if weights is None:
        return np.percentile(values[known], PERCENTILES)
    order = np.argsort(values[known])
    shares = weights[known][order].cumsum() / weights[known].sum()
    return np.asarray(values[known][order][shares.searchsorted(np.array(PERCENTILES) / 100)])


def _by_class(table: pd.DataFrame, needed: float, sample: Sample) -> dict[str, object]:
    """The class that meets a requirement least often, and those that clearly miss it."""
    names, alike = sorted(table["truth"][table["belongs"]].unique()), np.ones(len(table))
    shares = {n: _share(table["in_time"], table["truth"] == n, sample, alike).mean for n in names}
    weakest_first = sorted(names, key=lambda name: shares[name].value)
    missed = [n for n in weakest_first if exact_bounds(shares[n], ERROR / len(names))[1] < needed]
    return {
        "weakest_class": weakest_first[0] if names else "",
        "weakest_mean": shares[weakest_first[0]].value if names else np.nan,
        "missed_for": ", ".join(missed),
    }


def _weights(table: pd.DataFrame, scenario: Scenario) -> Floats:
    """But for the traffic, every target counts alike, however many its run has."""
    names = pd.Index([*scenario.classes, *scenario.unknown_classes])
    return traffic_weights(names.get_indexer(pd.Index(table["truth"])), scenario)


def _share(hit: pd.Series, among: pd.Series, sample: Sample, weights: Floats) -> Measure:
    return Measure(sample, np.where(among, hit, np.nan), weights)
