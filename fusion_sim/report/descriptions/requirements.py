"""Requirements as tables and sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from fusion_sim.experiment import Run
from fusion_sim.report.tables import Cell, MeanCell, TextTable
from fusion_sim.report.wording import NOT_MEASURED, amount, first_few, seconds, setting
from fusion_sim.scenario import Requirement


def in_words(requirement: Requirement) -> str:
    """Such as "at least 90% of hostile targets declared within 20 s of appearing"."""
    if zone := requirement.before:
        x, y = zone.position
        deadline = f"before they come within a range of {zone.range:g} from [{x:g}, {y:g}]"
    else:
        deadline = f"within {seconds(requirement.within or 0)} of appearing"
    share = f"{requirement.probability * 100:g}%"
    return f"at least {share} of {requirement.declare} targets declared {deadline}"


def percent(row: Mapping[str, Any], prefix: str = "") -> Cell:
    """A row's `mean`, `low` and `high`."""
    mean, low, high = (row[prefix + key] * 100 for key in ("mean", "low", "high"))
    return NOT_MEASURED if math.isnan(mean) else MeanCell(f"{mean:.1f}%", f"{low:.1f}-{high:.1f}")


def verdicts(
    table: pd.DataFrame, requirements: Sequence[Requirement], keys: Sequence[str]
) -> TextTable:
    """Each requirement's verdict, for each value of the columns `keys`."""
    rows = [
        [
            *_names(row, keys),
            row["verdict"],
            f"{row['probability'] * 100:g}%",
            percent(row),
            MeanCell(f"{row['weakest_mean']:.1%}", row["weakest_class"])
            if row["targets"]
            else NOT_MEASURED,
            percent(row, "false_"),
        ]
        for row in table.to_dict("records")
    ]
    names = [*map(_heading, keys), "Requirement", "Verdict"]
    caption = (
        "".join(f"{each.name}: {in_words(each)}. " for each in requirements)
        + "Met: the whole 95% interval is high enough; missed: none of it is. False declarations: "
        "the share of the other targets that stood declared at the deadline."
    )
    header = [*names, "Needed", "Measured", "Weakest class", "False declarations"]
    return TextTable("Requirements", header, rows, caption, names=len(names))


def moments(table: pd.DataFrame, keys: Sequence[str]) -> TextTable:
    """When and how far away each requirement's targets were first declared."""

    def spread(row: Mapping[str, Any], what: str, unit: str) -> Cell:
        low, middle, high = (row[f"{what}_p{each}"] for each in (10, 50, 90))
        if math.isnan(middle):
            return NOT_MEASURED
        return MeanCell(f"{_short(middle)}{unit}", f"{_short(low)}-{_short(high)}")

    rows = [
        [
            *_names(row, keys),
            f"{row['ever_declared']:.1%}",
            NOT_MEASURED if math.isnan(row["false_ever"]) else f"{row['false_ever']:.1%}",
            spread(row, "time", " s"),
            spread(row, "range", ""),
        ]
        for row in table.to_dict("records")
        if row["targets"]
    ]
    header = [
        *map(_heading, keys),
        "Requirement",
        "Ever declared",
        "Others ever declared",
        "Time",
        "Range",
    ]
    caption = (
        "Medians, with the 10th and 90th percentiles, among the targets that were ever declared. "
        "Time is from appearing. Range is from the zone's centre, or else from the nearest sensor."
    )
    return TextTable("At the first declaration", header, rows, caption, names=len(keys) + 1)


def of_run(run: Run) -> TextTable:
    """What became of each requirement, target by target."""
    outcomes = {(True, True): "met", (True, False): "missed", (False, True): "falsely declared"}
    rows = [
        [
            *(row[key] for key in ("requirement", "target", "truth")),
            outcomes[row["belongs"], row["in_time"]],
            "never" if math.isnan(row["time"]) else f"{_short(row['time'])} s",
            NOT_MEASURED if math.isnan(row["range"]) else _short(row["range"]),
        ]
        for row in run.declarations.to_dict("records")
        if row["belongs"] or row["in_time"]
    ]
    header = ["Requirement", "Target", "Truth", "Outcome", "Declared after", "At range"]
    return TextTable("Requirements", header, rows, names=4)


def _names(row: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
    return [setting(row[key]) for key in (*keys, "requirement")]


def _heading(key: str) -> str:
    return "Strategy" if key == "strategy" else key


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def remarks(table: pd.DataFrame, keys: Sequence[str]) -> Iterator[str]:
    """For each requirement, the values of the columns `keys` that met it and that missed it."""
    if table.empty:
        return
    for name, own in table.groupby("requirement", sort=False):
        parts = []
        for verdict in ("missed", "undecided", "met"):
            rows = own[own["verdict"] == verdict]
            if len(rows):
                parts.append(f"{verdict} for {_cases(rows, keys)}")
        yield f"Requirement {name}: {'; '.join(parts)}."


def _cases(rows: pd.DataFrame, keys: Sequence[str]) -> str:
    """Such as "vote (61.0%), yager (70.2%)"."""
    cases = [
        f"{' / '.join(setting(row[key]) for key in keys)} ({amount('accuracy', row['mean'])})"
        for row in rows.to_dict("records")
    ]
    return first_few(cases)
