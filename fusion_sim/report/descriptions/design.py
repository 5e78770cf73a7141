"""The report on a design: the recommendation first, and then the suites behind it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fusion_sim.experiment import Design
from fusion_sim.experiment.scoring.metrics import promised
from fusion_sim.report import titles
from fusion_sim.report.descriptions import common, requirements
from fusion_sim.report.export.spreadsheets import (
    long_table_csv,
    table_csv,
)
from fusion_sim.report.export.summary import design_summary
from fusion_sim.report.figures.design import declarations_figure, design_figure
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
    Table,
)
from fusion_sim.report.tables import (
    Cell,
    TextTable,
)
from fusion_sim.report.wording import amount, counted, first_few, label, stated_risk

_OUTCOMES = {"met": "Pass", "missed": "Fail", "undecided": "Too close to call"}
_SCREEN_SUITES = 6


def price_of(design: Design) -> float:
    """Of the suite that is shown."""
    return float(design.suites["price"][list(design.suites["sensors"]).index(design.shown)])


def recommendation(design: Design) -> str:
    """The answer, in a sentence or two."""
    suite = f"{_joined(design.shown)}, at a price of {price_of(design):,.10g}"
    if design.best is not None:
        cheapest = "the cheapest suite found" if design.searched else "the cheapest suite shown"
        if exceptions := requirements.exceptions(design.requirements):
            return (
                f"PASS on average, but not for every class. {cheapest.capitalize()} to meet every "
                f"requirement is {suite}, and {exceptions}. {_without_exceptions(design)}"
            )
        return f"PASS. Choose {suite}. It is {cheapest} to meet every requirement."
    if _open_questions(design):
        return f"NOT PROVEN. No suite was shown to meet every requirement. The closest is {suite}."
    tried = " that was tried" if design.searched else ""
    return f"FAIL. No suite{tried} meets every requirement within the risk. The closest is {suite}."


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
    results = design.requirements.to_dict("records")
    for asked, row in zip(design.scenario.requirements, results, strict=True):
        yield f"{_OUTCOMES[row['verdict']]}: {requirements.outcome(asked, row)}"
    verdict, reason = design.promise
    yield f"The promised risk of {stated_risk(design.scenario)} is {verdict}: {reason}."
    yield f"These figures are from {counted(design.n_fresh, 'fresh run')}, not those that chose it."
    yield from _on_broken_suites(design)
    doubtful = _open_questions(design)
    if doubtful:
        first, more = doubtful[0], len(doubtful) - 1
        yield (
            f"{'A cheaper suite' if design.best else 'A suite'} was too close to call: "
            f"{_joined(first['sensors'])}, at {first['price']:,.10g}. "
            + (f"The same goes for {counted(more, 'other')}. " if more else "")
            + "More runs may settle it."
        )


def _on_broken_suites(design: Design) -> Iterator[str]:
    """Cheaper suites that meet the requirements only by losing the true class too often."""
    asked = design.scenario.requirements
    broken = [
        f"{' + '.join(row['sensors'])} ({row[promised(design.scenario)]:.1%} lost)"
        for row in design.suites.to_dict("records")
        if row["promise"] == "broken"
        and row["price"] < price_of(design)
        and all(row[f"{each.name}_verdict"] == "met" for each in asked)
    ]
    if broken:
        yield f"Cheaper, but passed over for breaking the risk: {first_few(broken)}."


def conclusion(design: Design) -> Conclusion:
    passed = design.best is not None and not requirements.exceptions(design.requirements)
    return Conclusion(recommendation(design), passed, list(reasons(design)), is_pass_or_fail=True)


def conclusion_as_table(design: Design) -> TextTable:
    return TextTable("", [recommendation(design)], [[reason] for reason in reasons(design)])


def requirement_tables(design: Design) -> list[TextTable]:
    """How the suite that is shown did on the fresh runs."""
    return [
        requirements.verdicts(design.requirements, design.scenario.requirements, ()),
        requirements.moments(design.requirements, ()),
    ]


def suites(design: Design) -> TextTable:
    """Every suite that was tried."""
    asked, lost = design.scenario.requirements, promised(design.scenario)
    rows = [
        [
            " + ".join(row["sensors"]),
            _verdict(design, row),
            f"{row['price']:,.10g}",
            *(_share(row, each.name) for each in asked),
            amount(lost, row[lost]),
        ]
        for row in design.suites.to_dict("records")
    ]
    header = ["Sensors", "Verdict", "Price", *(each.name for each in asked), label(lost)]
    caption = "The share of targets declared in time, with its 95% interval, on the first runs."
    return TextTable("The suites, by price", header, rows, caption, names=2)


def _share(suite: Mapping[str, Any], requirement: str) -> Cell:
    return requirements.percent(suite, [f"{requirement}_{key}" for key in ("mean", "low", "high")])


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
    return common.without_intervals(TextTable(title, table.header[:-1], rows, caption, names=2))


def suites_csv(design: Design) -> bytes:
    return table_csv(design.suites.assign(sensors=design.suites["sensors"].map("+".join)))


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
        Picture("declarations", declarations_figure, title="When and where targets are declared"),
        Table(conclusion_as_table, on=NOTEBOOK),
        Table(requirement_tables),
        Table(nearest_suites, on=SCREEN),
        Table(suites),
        File("scenario.yaml", common.scenario_yaml),
        File("suites.csv", suites_csv),
        File("declarations.csv", lambda design: long_table_csv(design.declarations)),
        File("summary.json", summary_json),
    ],
)
