"""From what was declared of each target to each requirement's probability and verdict."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.experiment.scoring.declarations import COLUMNS
from fusion_sim.experiment.scoring.intervals import interval
from fusion_sim.experiment.scoring.metrics import MEETS, by_target, metric_of
from fusion_sim.scenario import Requirement, Scenario
from fusion_sim.scenes.tally import Rows

PERCENTILES = (10, 50, 90)
RESULTS = (
    *("probability", "mean", "low", "high", "verdict", "targets", "weakest_class", "weakest_mean"),
    *("false_mean", "false_low", "false_high", "false_ever", "ever_declared", "deadline_reached"),
    *(f"{what}_p{percent}" for what in ("time", "range") for percent in PERCENTILES),
)


def declarations_table(rows: Rows, scenario: Scenario) -> pd.DataFrame:
    """From a judge's rows, one for each requirement and target."""
    rows, tables = by_target(rows), []
    targets = np.array([target.name for target in scenario.population], object)[rows["target"]]
    labels = np.array([*scenario.classes, *scenario.unknown_classes], object)
    for index, requirement in enumerate(scenario.requirements):
        own = {name: rows[f"{name}:{index}"] for name in COLUMNS}
        label = own.pop("label")
        who = {"requirement": requirement.name, "run": rows["run"], "target": targets}
        belongs = np.isin(labels, scenario.classes_of(requirement.declare))[label]
        tables.append(pd.DataFrame(who | {"truth": labels[label], "belongs": belongs} | own))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def requirements_table(declarations: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    """`requirement` and `RESULTS`, from one strategy's declarations."""
    rows = [(each.name, *_results(each, own)) for each, own in _each(declarations, scenario)]
    return pd.DataFrame(rows, columns=["requirement", *RESULTS])


def by_run(declarations: pd.DataFrame, scenario: Scenario) -> dict[str, Floats]:
    """Each requirement as a metric, with independent values that can be paired."""
    return {
        MEETS + each.name: _shares(own["in_time"], own["belongs"], own["run"])
        for each, own in _each(declarations, scenario)
    }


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


def _results(requirement: Requirement, table: pd.DataFrame) -> Iterator[object]:
    share, members = metric_of(MEETS), table[table["belongs"]]
    mean, low, high = interval(_shares(table["in_time"], table["belongs"], table["run"]), share)
    needed = requirement.probability
    verdict = "met" if low >= needed else "missed" if high < needed else "undecided"
    yield from (needed, mean, low, high, verdict, len(members))
    by_class = members.groupby("truth")["in_time"].mean()
    yield from (by_class.idxmin(), by_class.min()) if len(by_class) else ("", np.nan)
    yield from interval(_shares(table["in_time"], ~table["belongs"], table["run"]), share)
    yield table.loc[~table["belongs"], "time"].notna().mean()
    yield from (members["time"].notna().mean(), members["reached"].mean())
    for what in ("time", "range"):
        yield from members[what].quantile(np.divide(PERCENTILES, 100))


def _shares(hit: Flags, counts: Flags, run: Integers) -> Floats:
    """A value for each run. Their mean is the share of hits among all the targets that count.

    Runs differ in how many count, so the ratio is linearised: p + (hits − p · n) / mean n.
    """
    run = np.unique(run, return_inverse=True)[1]
    hits, sizes = np.bincount(run, hit & counts), np.bincount(run, counts)
    if not sizes.any():
        return np.full(len(sizes), np.nan)
    share = hits.sum() / sizes.sum()
    return np.where(sizes, share + (hits - share * sizes) / sizes[sizes > 0].mean(), np.nan)
