"""Requirements as tables and sentences."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from fusion_sim.experiment import Run
from fusion_sim.experiment.scoring.metrics import FALSE_EVER, FALSE_SHARE, MEETS
from fusion_sim.experiment.scoring.requirements import INTERVALS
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


def outcome(asked: Requirement, row: Mapping[str, Any]) -> str:
    """What a requirement asks for, what was reached, and the false declarations."""
    if not row["targets"]:
        return f"{asked.name} asks for {in_words(asked)}. There were none."
    text = f"{asked.name} asks for {in_words(asked)}. It reached {row['mean']:.1%}."
    if row["verdict"] == "undecided":
        text += f" These runs allow anything from {row['low']:.1%} to {row['high']:.1%}."
    if row["weakest_mean"] < min(row["mean"], asked.probability):
        text += f" For {row['weakest_class']} alone it was only {row['weakest_mean']:.1%}."
    if pd.notna(row["false_ever"]):
        text += f" Of the other targets, {row['false_ever']:.1%} were declared by mistake"
        if row["false_ever"]:
            text += (
                f" at some time, so {row['false_share']:.1%} of the alarms were false; "
                f"{row['false_mean']:.1%} still stood declared at the deadline"
            )
        text += "."
    return text


def exceptions(table: pd.DataFrame) -> str:
    """Such as "it misses warning for fpv", where a class misses what is met on average."""
    rows = table[(table["verdict"] != "missed") & (table["missed_for"] != "")].to_dict("records")
    misses = [f"{row['requirement']} for {row['missed_for']}" for row in rows]
    return f"it misses {' and '.join(misses)}" if misses else ""


def percent(row: Mapping[str, Any], columns: Iterable[str]) -> Cell:
    """The mean and its bounds that are in these columns of a row."""
    mean, low, high = (row[column] * 100 for column in columns)
    return NOT_MEASURED if math.isnan(mean) else MeanCell(f"{mean:.1f}%", f"{low:.1f}-{high:.1f}")


def verdict_of(row: Mapping[str, Any]) -> str:
    """A row's verdict, with any class that it does not hold for."""
    if row["missed_for"] and row["verdict"] != "missed":
        return f"{row['verdict']}, but missed for {row['missed_for']}"
    return str(row["verdict"])


def verdicts(
    table: pd.DataFrame, requirements: Sequence[Requirement], keys: Sequence[str]
) -> TextTable:
    """Each requirement's verdict, for each value of the columns `keys`."""
    rows = [
        [
            *_names(row, keys),
            verdict_of(row),
            f"{row['probability'] * 100:g}%",
            percent(row, INTERVALS[MEETS]),
            MeanCell(f"{row['weakest_mean']:.1%}", row["weakest_class"])
            if row["targets"]
            else NOT_MEASURED,
            percent(row, INTERVALS[FALSE_EVER]),
            percent(row, INTERVALS[FALSE_SHARE]),
        ]
        for row in table.to_dict("records")
    ]
    names = [*map(_heading, keys), "Requirement", "Verdict"]
    caption = (
        "".join(f"{each.name}: {in_words(each)}. " for each in requirements)
        + "Met: the whole 95% interval is high enough; missed: none of it is. False declarations: "
        "the share of the other targets that were ever declared. Alarms that are false: their "
        "share of all the targets that were declared."
    )
    header = [
        *names,
        "Needed",
        "Measured",
        "Weakest class",
        "False declarations",
        "Alarms that are false",
    ]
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
            percent(row, ("false_mean", "false_low", "false_high")),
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
        "Others declared at the deadline",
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
    rows = [
        [
            *(row[key] for key in ("requirement", "target", "truth")),
            _outcome_for(row),
            "never" if math.isnan(row["time"]) else f"{_short(row['time'])} s",
            NOT_MEASURED if math.isnan(row["range"]) else _short(row["range"]),
        ]
        for row in run.declarations.to_dict("records")
        if row["belongs"] or row["false"]
    ]
    header = ["Requirement", "Target", "Truth", "Outcome", "Declared after", "At range"]
    return TextTable("Requirements", header, rows, names=4)


def _outcome_for(target: Mapping[str, Any]) -> str:
    if target["belongs"]:
        return "met" if target["in_time"] else "missed"
    return "falsely declared" if target["in_time"] else "falsely declared, but not at the deadline"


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
        verdicts = own.apply(verdict_of, axis=1)
        parts = [f"{verdict} under {_cases(rows, keys)}" for verdict, rows in own.groupby(verdicts)]
        yield f"Requirement {name} is {'; '.join(parts)}."


def _cases(rows: pd.DataFrame, keys: Sequence[str]) -> str:
    """Such as "vote (61.0%), yager (70.2%)"."""
    cases = [
        f"{' / '.join(setting(row[key]) for key in keys)} ({amount('accuracy', row['mean'])})"
        for row in rows.to_dict("records")
    ]
    return first_few(cases)
