"""The answer that leads a comparison: which strategy comes first, and whether its lead is real."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fusion_sim.experiment import Comparison, Lead
from fusion_sim.experiment.scoring.metrics import MEETS, metric_of
from fusion_sim.experiment.scoring.requirements import on_time
from fusion_sim.report import wording
from fusion_sim.report.descriptions import requirements
from fusion_sim.report.parts import Conclusion
from fusion_sim.report.strategies import Lineup
from fusion_sim.report.tables import NEVER, MeanCell, estimates

_MEETING = {"met": "meets", "missed": "misses", "undecided": "is too close to call on"}


def verdict(comparison: Comparison) -> str:
    """Which strategy comes first: on the requirements, in pace and in risk."""
    names = Lineup.of_comparison(comparison).contenders or list(comparison.ranking)
    best, lead = names[0], comparison.lead
    pace = _pace(comparison, best)
    if pace is None:
        return "No target had a known class, so there is nothing to rank by."
    promise = f"the promised risk of {wording.stated_risk(comparison.scenario)}"
    too = ", as all the ranked strategies do" if len(names) > 1 else ""
    but = "and" if pace.startswith("never") else "but"
    outcome = {
        "kept": f"and keeps {promise}",
        "unproven": f"{but} these runs do not prove {promise}",
        "broken": f"{but} breaks {promise}{too}",
    }[_promises(comparison)[best]]
    opening = _on_requirements(comparison, best)
    subject = f"{opening} It" if opening else best
    if lead is None:
        return f"{subject} {pace}, {outcome}."
    tie = f", within the noise of {lead.runner_up}" if lead.within_noise else ""
    return f"{subject} ranks first{tie}: it {pace}, {outcome}."


def _on_requirements(comparison: Comparison, strategy: str) -> str:
    own = _requirements_of(comparison, strategy)
    parts = [
        f"{_MEETING[row['verdict']]} {row['requirement']} ({_what_decides(row)})"
        for row in own.to_dict("records")
        if row["targets"]
    ]
    if not parts:
        return ""
    exceptions = requirements.exceptions(own)
    return f"{strategy} {' and '.join(parts)}{f', but {exceptions}' if exceptions else ''}."


def _what_decides(row: Mapping[str, Any]) -> str:
    if row["verdict"] == on_time(row):
        return f"{row['mean']:.1%}, where {row['probability'] * 100:g}% is needed"
    false = wording.a_day(row["false_per_day"])
    return f"{false} false declarations a day, where the limit is {row['false_limit']:g}"


def _pace(comparison: Comparison, strategy: str) -> str | None:
    table = comparison.metrics[comparison.metrics["strategy"] == strategy]
    if wording.changes_class(table["metric"]):
        means = table.set_index("metric")["mean"]
        right, delay, switches = (
            wording.amount(name, means.get(name, float("nan")))
            for name in ("step_accuracy", "change_delay", "false_switches")
        )
        each = "stretch" if comparison.scenario.is_replay else "target"
        return (
            f"is right {right} of the time, follows a change in {delay}, makes {switches} false "
            f"switches a {each}"
        )
    (time,) = estimates(table, ["time_to_single"])
    if isinstance(time, MeanCell):
        pace = f"comes down to one class in {time.mean.replace('>', 'over ')} on average"
        if never := table.set_index("metric")["mean"].get("never_single", 0):
            pace += f" (never, for {wording.amount('never_single', never)} of targets)"
        return pace
    return "never comes down to one class" if time == NEVER else None


def _on_lead(comparison: Comparison, lead: Lead) -> str:
    """Whether the first strategy is really ahead of the second, and in what."""
    metric, promises = metric_of(lead.metric), _promises(comparison)
    change = wording.difference(lead.metric, lead.mean, lead.low, lead.high)
    what = metric.label.replace("meets", "meeting", 1) if MEETS in lead.metric else metric.label
    is_better = (lead.mean > 0) == metric.higher_is_better
    if is_better and not lead.within_noise:
        # A simulation trains once, and no number of runs shows how another training would differ.
        scope = ", as both were trained from this seed" if comparison.n_units is None else ""
        return f"Its lead over {lead.runner_up} in {what} is real{scope}: {change}."
    difference = f"In {what} it is behind: {change}."
    if lead.within_noise:
        difference = f"The difference in {what} is within the noise: {change}."
    if promises[lead.leader] == promises[lead.runner_up]:
        if lead.within_noise:
            return f"It is not shown to be better than {lead.runner_up}. {difference}"
        return f"It is ahead of {lead.runner_up} only as it loses the true class less. {difference}"
    theirs = promises[lead.runner_up]
    return f"It is ahead of {lead.runner_up} only as that one's promise is {theirs}. {difference}"


def conclusion(comparison: Comparison) -> Conclusion:
    first = next(iter(Lineup.of_comparison(comparison).labels))
    own, reasons = _requirements_of(comparison, first), []
    if comparison.lead is not None:
        reasons.append(_on_lead(comparison, comparison.lead))
    is_good = _promises(comparison)[first] == "kept"
    for asked, row in zip(comparison.scenario.requirements, own.to_dict("records"), strict=True):
        reasons.append(requirements.outcome(comparison.scenario, asked, row))
        is_good = is_good and requirements.verdict_of(row) == "met"
    return Conclusion(verdict(comparison), is_good, reasons)


def _promises(comparison: Comparison) -> dict[str, str]:
    return dict(zip(comparison.promise["strategy"], comparison.promise["verdict"], strict=True))


def _requirements_of(comparison: Comparison, strategy: str) -> pd.DataFrame:
    table = comparison.requirements
    return table[table["strategy"] == strategy] if len(table) else table
