"""From what was declared of each target to each requirement's probability and verdict."""

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np
import pandas as pd

from fusion_sim.experiment.scoring.intervals import Interval, exact_bounds, interval
from fusion_sim.experiment.scoring.judge import DECLARATION, by_target
from fusion_sim.experiment.scoring.metrics import FALSE_EVER, FALSE_SHARE, MEETS, metric_of
from fusion_sim.experiment.scoring.promise import ERROR
from fusion_sim.experiment.scoring.samples import Measure, Sample
from fusion_sim.scenario import Requirement, Scenario
from fusion_sim.scenes.tally import Rows

PERCENTILES = (10, 50, 90)
RESULTS = (
    *("probability", "mean", "low", "high", "verdict", "targets", "weakest_class", "weakest_mean"),
    *("false_mean", "false_low", "false_high", "false_ever", "ever_declared", "deadline_reached"),
    *(f"{what}_p{percent}" for what in ("time", "range") for percent in PERCENTILES),
    *("false_ever_low", "false_ever_high", "false_share", "false_share_low", "false_share_high"),
    "missed_for",
)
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
    rows = [_results(each, own, sample) for each, own in _each(declarations, scenario)]
    return pd.DataFrame(rows, columns=["requirement", *RESULTS])


def as_metrics(
    declarations: pd.DataFrame, scenario: Scenario, sample: Sample
) -> dict[str, Measure]:
    """Whether each requirement was met, for each target that it is about."""
    return {
        MEETS + each.name: _share(own["in_time"], own["belongs"], sample)
        for each, own in _each(declarations, scenario)
    }


def shortfalls(table: pd.DataFrame) -> pd.Series:
    """How far each row of a `requirements_table` is from being met: 0 if it is."""
    return (table["probability"] - table["low"]).astype(float).fillna(1).clip(lower=0)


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


def _each(table: pd.DataFrame, scenario: Scenario) -> Iterator[tuple[Requirement, pd.DataFrame]]:
    return ((each, table[table["requirement"] == each.name]) for each in scenario.requirements)


def _results(requirement: Requirement, table: pd.DataFrame, sample: Sample) -> dict[str, object]:
    def share(hit: str, among: pd.Series) -> Interval:
        return interval(_share(table[hit], among, sample).mean, metric_of(MEETS))

    belongs, needed = table["belongs"], requirement.probability
    members = table[belongs]
    mean, low, high = share("in_time", belongs)
    results: dict[str, object] = {
        "requirement": requirement.name,
        "probability": needed,
        "verdict": "met" if low >= needed else "missed" if high < needed else "undecided",
        "targets": len(members),
        "ever_declared": members["time"].notna().mean(),
        "deadline_reached": members["reached"].mean(),
    }
    results |= zip(INTERVALS[MEETS], (mean, low, high), strict=True)
    results |= zip(
        ("false_mean", "false_low", "false_high"), share("in_time", ~belongs), strict=True
    )
    results |= zip(INTERVALS[FALSE_EVER], share("false", ~belongs), strict=True)
    results |= zip(INTERVALS[FALSE_SHARE], share("false", table["time"].notna()), strict=True)
    for what, percent in product(("time", "range"), PERCENTILES):
        results[f"{what}_p{percent}"] = members[what].quantile(percent / 100)
    return results | _by_class(table, needed, sample)


def _by_class(table: pd.DataFrame, needed: float, sample: Sample) -> dict[str, object]:
    """The class that meets a requirement least often, and those that clearly miss it."""
    names = sorted(table["truth"][table["belongs"]].unique())
    shares = {name: _share(table["in_time"], table["truth"] == name, sample).mean for name in names}
    weakest_first = sorted(names, key=lambda name: shares[name].value)
    missed = [n for n in weakest_first if exact_bounds(shares[n], ERROR / len(names))[1] < needed]
    return {
        "weakest_class": weakest_first[0] if names else "",
        "weakest_mean": shares[weakest_first[0]].value if names else np.nan,
        "missed_for": ", ".join(missed),
    }


def _share(hit: pd.Series, among: pd.Series, sample: Sample) -> Measure:
    """Every target counts alike, however many its run has."""
    return Measure(sample, np.where(among, hit, np.nan), np.ones(len(hit)))
