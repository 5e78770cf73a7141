"""Requirements as tables and sentences."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from fusion_sim.experiment import Run
from fusion_sim.experiment.scoring.metrics import FALSE_EVER, FALSE_SHARE, MEETS, promised
from fusion_sim.experiment.scoring.requirements import INTERVALS, PER_DAY, on_time
from fusion_sim.report.tables import Cell, MeanCell, TextTable
from fusion_sim.report.wording import (
    NOT_MEASURED,
    a_day,
    amount,
    first_few,
    label,
    seconds,
    setting,
)
from fusion_sim.scenario import Requirement, Scenario


def in_words(requirement: Requirement) -> str:
    """Such as "at least 90% of hostile targets declared within 20 s of appearing"."""
    share = f"{requirement.probability * 100:g}%"
    text = f"at least {share} of {requirement.declare} targets declared {_deadline(requirement)}"
    if limit := requirement.false_per_day:
        text += f", with at most {limit:g} false declaration{'s' * (limit != 1)} a day"
    return text


def _deadline(requirement: Requirement) -> str:
    if (zone := requirement.before) is None:
        return f"within {seconds(requirement.within or 0)} of appearing"
    if zone.range is None:
        return "before they cross the line" if zone.line else "before they enter the zone"
    x, y = zone.position
    return f"before they come within a range of {zone.range:g} from [{x:g}, {y:g}]"


def outcome(scenario: Scenario, asked: Requirement, row: Mapping[str, Any]) -> str:
    """What a requirement asks for, what was reached, and the false declarations."""
    text = f"{asked.name} asks for {in_words(asked)}."
    if not row["targets"]:
        return f"{text} There were none."
    text += f" It reached {row['mean']:.1%}{in_the_worst(scenario, row['condition'])}."
    return " ".join(filter(None, [text + on_doubts(row), on_false(scenario, asked, row)]))


def on_timely(scenario: Scenario, asked: Requirement, row: Mapping[str, Any]) -> str:
    """The share that is declared in time, for a reader who has not seen the scenario."""
    if not row["targets"]:
        return f"There were no {asked.declare} targets to judge it by."
    return (
        f"{row['mean']:.1%} of {asked.declare} targets are declared {_deadline(asked)}"
        f"{in_the_worst(scenario, row['condition'])}. "
        f"At least {asked.probability * 100:g}% is needed.{on_doubts(row)}"
    )


def on_doubts(row: Mapping[str, Any]) -> str:
    text = ""
    if on_time(row) == "undecided":
        text += f" These runs allow anything from {row['low']:.1%} to {row['high']:.1%}."
    if row["weakest_mean"] < min(row["mean"], row["probability"]):
        text += f" For {row['weakest_class']} alone it was only {row['weakest_mean']:.1%}."
    return text


def on_false(scenario: Scenario, asked: Requirement, row: Mapping[str, Any]) -> str:
    """The false declarations: a day's, if the traffic is known."""
    if pd.isna(row["false_ever"]):
        return ""
    where = in_the_worst(scenario, row["false_condition"])
    if pd.notna(row["false_per_day"]):
        mean, low, high = (a_day(row[column]) for column in PER_DAY)
        text = (
            f"Other targets are falsely declared {asked.declare} {mean} times a day{where}, "
            f"and very likely {low} to {high} times."
        )
        if asked.false_per_day:
            text += f" The limit is {asked.false_per_day:g} a day."
        if row["false_ever"]:
            text += f" That makes {row['false_share']:.0%} of the alarms false."
        return text
    text = f"Of the other targets, {row['false_ever']:.1%} were declared by mistake"
    if row["false_ever"]:
        return (
            f"{text} at some time{where}, so {row['false_share']:.1%} of the alarms were false; "
            f"{row['false_mean']:.1%} still stood declared at the deadline."
        )
    return f"{text}."


def in_the_worst(scenario: Scenario, condition: str) -> str:
    return f" in the worst condition ({condition})" if scenario.conditions else ""


def per_day(row: Mapping[str, Any], columns: Iterable[str] = PER_DAY) -> Cell:
    """The false declarations a day and their bounds, which are in these columns of a row."""
    mean, low, high = (row[column] for column in columns)
    return NOT_MEASURED if pd.isna(mean) else MeanCell(a_day(mean), f"{a_day(low)}-{a_day(high)}")


def by_condition(table: pd.DataFrame, scenario: Scenario, keys: Sequence[str]) -> TextTable:
    """The promise and each requirement in each condition, for each value of the columns `keys`."""
    lost, rows = promised(scenario), []
    for row in table.to_dict("records"):
        names = [setting(row[key]) for key in (*keys, "condition")] + [row["promise"]]
        numbers: list[Cell] = [amount(name, row.get(name, math.nan)) for name in (lost, "accuracy")]
        if scenario.requirements:
            names += [row["requirement"], verdict_of(row)]
            false = per_day(row) if scenario.traffic else percent(row, INTERVALS[FALSE_EVER])
            numbers = [percent(row, INTERVALS[MEETS]), false, *numbers]
        rows.append([*names, *numbers])
    names, headings = [*map(_heading, keys), "Condition", "Promise"], [label(lost), "Accuracy"]
    if scenario.requirements:
        names += ["Requirement", "Verdict"]
        headings = ["In time", "False a day" if scenario.traffic else "Falsely declared", *headings]
    caption = "One recogniser is used in all of them, and is not told which condition holds."
    return TextTable("In each condition", names + headings, rows, caption, names=len(names))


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
    has_traffic = len(table) > 0 and table["false_per_day"].notna().any()
    rows = [
        [
            *_names(row, keys),
            verdict_of(row),
            f"{row['probability'] * 100:g}%",
            percent(row, INTERVALS[MEETS]),
            MeanCell(f"{row['weakest_mean']:.1%}", row["weakest_class"])
            if row["targets"]
            else NOT_MEASURED,
            per_day(row) if has_traffic else percent(row, INTERVALS[FALSE_EVER]),
            percent(row, INTERVALS[FALSE_SHARE]),
        ]
        for row in table.to_dict("records")
    ]
    names = [*map(_heading, keys), "Requirement", "Verdict"]
    caption = (
        "".join(f"{each.name}: {in_words(each)}. " for each in requirements)
        + "Met: the whole 95% interval is high enough; missed: none of it is. False declarations: "
        + f"the {'number a day' if has_traffic else 'share'} of the other targets that were ever "
        + "declared. Alarms that are false: their share of all the targets that were declared."
    )
    header = [
        *names,
        "Needed",
        "Measured",
        "Weakest class",
        "False declarations a day" if has_traffic else "False declarations",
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
        "Time is from appearing. Range is from a circle's centre, or from a line or an outline, "
        "and negative past those; or else from the nearest sensor."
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
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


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
