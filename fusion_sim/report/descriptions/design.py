"""The report on a design: the recommendation first, and then the suites behind it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from fusion_sim.core.problems import counted
from fusion_sim.experiment import Design
from fusion_sim.experiment.scoring.metrics import MEETS, promised
from fusion_sim.experiment.scoring.requirements import INTERVALS, PER_DAY, on_limit, on_time
from fusion_sim.report import titles
from fusion_sim.report.descriptions import common, requirements
from fusion_sim.report.export.spreadsheets import (
    long_table_csv,
    table_csv,
)
from fusion_sim.report.export.summary import design_summary
from fusion_sim.report.figures.design import conditions_figure, declarations_figure, design_figure
from fusion_sim.report.parts import (
    FOLDER,
    NOTEBOOK,
    PAGE,
    SCREEN,
    Answer,
    Conclusion,
    Description,
    File,
    Picture,
    TablePart,
)
from fusion_sim.report.tables import TextTable
from fusion_sim.report.wording import amount, first_few, label, stated_risk
from fusion_sim.scenario import Requirement

_OUTCOMES = {"met": "Pass", "missed": "Fail", "undecided": "Too close to call"}
_SCREEN_SUITES = 6


def price_of(design: Design) -> float:
    """Of the suite that is shown."""
    return float(design.suites["price"][list(design.suites["sensors"]).index(design.shown)])


def recommendation(design: Design) -> str:
    """The answer, in a sentence or two."""
    suite = f"{_joined(design.shown)}, at a price of {price_of(design):,.10g}"
    every = "every requirement"
    if design.scenario.conditions:
        every += " in every condition"
    if design.best is not None:
        cheapest = "the cheapest suite found" if design.searched else "the cheapest suite shown"
        if exceptions := requirements.exceptions(design.requirements):
            return (
                f"PASS on average, but not for every class. {cheapest.capitalize()} to meet "
                f"{every} is {suite}, and {exceptions}. {_without_exceptions(design)}"
            )
        return f"PASS. Choose {suite}. It is {cheapest} to meet {every}."
    none = "No suite"
    if budget := design.scenario.budget:
        none += f" within the budget of {budget:,.10g}"
    if _open_questions(design):
        return f"NOT PROVEN. {none} was shown to meet {every}. The closest is {suite}."
    tried = " that was tried" if design.searched else ""
    return f"FAIL. {none}{tried} meets {every} within the risk. The closest is {suite}."


def _without_exceptions(design: Design) -> str:
    """The cheapest other suite that passed on the first runs with no class clearly missing."""
    for row in design.suites.to_dict("records"):
        passed = (row["confirmation"] or row["verdict"]) == "met"
        if passed and not _missed_for(design, row) and row["sensors"] != design.best:
            suite = f"{_joined(row['sensors'])}, at {row['price']:,.10g}"
            return f"If every class matters, choose {suite}: it missed for none on the first runs."
    return "No other suite passed without such a miss."


def _missed_for(design: Design, suite: Mapping[str, Any]) -> str:
    classes = (suite[f"{each.name}_missed_for"] for each in design.scenario.requirements)
    return ", ".join(dict.fromkeys(filter(None, classes)))


def reasons(design: Design) -> Iterator[str]:
    """How that suite did on each requirement, and what else bears on the choice."""
    scenario, results = design.scenario, design.requirements.to_dict("records")
    yield from _on_passing_only_once(design)
    told: set[str] = set()  # false declarations are the same for any deadline
    for asked, row in zip(scenario.requirements, results, strict=True):
        timely = requirements.on_timely(scenario, asked, row)
        yield f"{_OUTCOMES[on_time(row)]}: {asked.name}. {timely}"
        false = requirements.on_false(scenario, asked, row)
        if false and asked.false_per_day:
            yield f"{_OUTCOMES[on_limit(row)]}: {asked.name}. {false}"
        elif false and asked.declare not in told:
            yield f"{asked.name}: {false}"
        told.add(asked.declare)
    for name, risk in design.risks_needed.items():
        yield (
            f"The limit on false declarations in {name} needs a lower risk than "
            f"{scenario.fusion.risk:g}. Set fusion.risk to {risk:g} or less, which keeps that "
            "limit with any suite, and design again."
        )
    if scenario.conditions:
        yield f"The conditions are: {first_few(list(design.conditions['condition'].unique()), 12)}."
    verdict, reason = design.promise
    if verdict == "kept":  # what follows is about chance in single classes, and changes nothing
        reason = reason.partition("; ")[0]
    yield (
        f"A target's true class may be ruled out, and so lost, with a risk of at most "
        f"{stated_risk(scenario)}. That promise is {verdict}: {reason}."
    )
    yield f"These figures are from {counted(design.n_fresh, 'fresh run')}, not those that chose it."
    yield from _on_broken_suites(design)
    doubtful = _open_questions(design)
    if doubtful:
        first, more = doubtful[0], len(doubtful) - 1
        yield (
            f"{'A cheaper suite' if design.best else 'A suite'} was too close to call: "
            f"{_joined(first['sensors'])}, at {first['price']:,.10g}. "
            + (f"The same goes for {counted(more, 'other')}. " if more else "")
            + f"More {'data' if scenario.data else 'runs'} may settle it."
        )


def _on_passing_only_once(design: Design) -> Iterator[str]:
    """Why a suite is not chosen, although the figures that follow all pass."""
    passes_now = (design.requirements["verdict"] == "met").all()
    if design.best is None and passes_now and design.promise.verdict != "broken":
        yield (
            "A suite must pass twice. This one passed on the fresh runs below, but not on the "
            "first runs."
        )


def _on_broken_suites(design: Design) -> Iterator[str]:
    """Cheaper suites that meet the requirements only by losing the true class too often."""
    asked = design.scenario.requirements
    broken = [
        f"{' + '.join(row['sensors'])} ({_breach(design, row)})"
        for row in design.suites.to_dict("records")
        if row["promise"] == "broken"
        and row["price"] < price_of(design)
        and all(row[f"{each.name}_verdict"] == "met" for each in asked)
    ]
    if broken:
        yield f"Cheaper, but passed over for breaking the risk: {first_few(broken)}."


def _breach(design: Design, suite: Mapping[str, Any]) -> str:
    """The most that it lost in any condition. One class can break the risk while all keep it."""
    rows = [suite, *design.suite_conditions.to_dict("records")]
    lost = promised(design.scenario)
    most = max(row[lost] for row in rows if row["sensors"] == suite["sensors"])
    if most > design.scenario.fusion.risk:
        return f"{most:.1%} lost"
    return f"{most:.1%} lost overall, but too many of some class or target"


def conclusion(design: Design) -> Conclusion:
    passed = design.best is not None and not requirements.exceptions(design.requirements)
    return Conclusion(recommendation(design), passed, list(reasons(design)), is_pass_or_fail=True)


def conclusion_as_table(design: Design) -> TextTable:
    return TextTable("", [recommendation(design)], [[reason] for reason in reasons(design)])


def requirement_tables(design: Design) -> list[TextTable]:
    """How the suite that is shown did on the fresh runs."""
    return [
        requirements.by_condition(design.conditions, design.scenario, ()),
        requirements.verdicts(design.requirements, design.scenario.requirements, ()),
        requirements.moments(design.requirements, ()),
    ]


def suites(design: Design) -> TextTable:
    """Every suite that was tried."""
    asked, lost = design.scenario.requirements, promised(design.scenario)
    daily = asked if design.scenario.traffic else []
    rows = [
        [
            " + ".join(row["sensors"]),
            _verdict(design, row),
            f"{row['price']:,.10g}",
            *(requirements.percent(row, _columns(each, INTERVALS[MEETS])) for each in asked),
            *(requirements.per_day(row, _columns(each, PER_DAY)) for each in daily),
            amount(lost, row[lost]),
        ]
        for row in design.suites.to_dict("records")
    ]
    header = ["Sensors", "Verdict", "Price", *(each.name for each in asked)]
    header += [*(f"{each.name}: false a day" for each in daily), label(lost)]
    caption = "The share of targets declared in time, with its 95% interval, on the first runs."
    if design.scenario.conditions:
        caption += (
            " Requirements are in each suite's worst condition, and the last column is for the "
            "scenario as written."
        )
    return TextTable("The suites, by price", header, rows, caption, names=2)


def _columns(requirement: Requirement, keys: Sequence[str]) -> list[str]:
    return [f"{requirement.name}_{key}" for key in keys]


def _verdict(design: Design, suite: Mapping[str, Any]) -> str:
    if suite["promise"] == "broken":
        return "breaks the risk"
    verdict = str(suite["verdict"])
    if suite["confirmation"]:
        verdict += f", {suite['confirmation']} on fresh runs"
    if suite["verdict"] != "missed" and (classes := _missed_for(design, suite)):
        verdict += f", but missed for {classes}"
    return verdict


def nearest_suites(design: Design) -> TextTable:
    """The suite that is shown, after the next cheaper ones."""
    table = suites(design)
    end = list(design.suites["sensors"]).index(design.shown) + 1
    rows = [row[:-1] for row in table.rows[:end][-_SCREEN_SUITES:]]
    title = "This suite and the next cheaper ones, on the first runs"
    caption = "A requirement's column is the share of its targets declared in time."
    if design.scenario.conditions:
        caption += " Each figure is from the suite's worst condition."
    return common.without_intervals(TextTable(title, table.header[:-1], rows, caption, names=2))


def _by_suite_csv(table: pd.DataFrame) -> bytes:
    return table_csv(table.assign(sensors=table["sensors"].map("+".join)))


def _has_conditions(design: Design) -> bool:
    return bool(design.scenario.conditions)


def summary_json(design: Design) -> bytes:
    return design_summary(design, price_of(design), recommendation(design))


def _open_questions(design: Design) -> list[dict[str, Any]]:
    """Suites that may meet the requirements, and would be a better answer if they did."""
    return [
        row
        for row in design.suites.to_dict("records")
        if (row["confirmation"] or row["verdict"]) == "undecided"
        and (design.best is None or row["price"] < price_of(design))
    ]


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


DESCRIPTION = Description[Design](
    kind=Design,
    stem="design",
    about=lambda design: common.about(design, titles.of_design(design)),
    parts=[
        Answer(conclusion),
        Picture(
            "design", design_figure, on=FOLDER | PAGE | NOTEBOOK, title="Price against performance"
        ),
        Picture(
            "conditions", conditions_figure, title="Suites against conditions", when=_has_conditions
        ),
        Picture("declarations", declarations_figure, title="When and where targets are declared"),
        TablePart(conclusion_as_table, on=NOTEBOOK),
        TablePart(requirement_tables),
        TablePart(nearest_suites, on=SCREEN),
        TablePart(suites),
        File("scenario.yaml", common.scenario_yaml),
        File("suites.csv", lambda design: _by_suite_csv(design.suites)),
        File("conditions.csv", lambda d: _by_suite_csv(d.suite_conditions), when=_has_conditions),
        File("declarations.csv", lambda design: long_table_csv(design.declarations)),
        File("summary.json", summary_json),
    ],
    notes_last=True,
)
