"""A design in words and tables, the recommendation first."""

from collections.abc import Iterator, Sequence
from typing import Any

from fusion_sim.experiment import Design
from fusion_sim.report import requirement_tables
from fusion_sim.report.requirement_tables import in_words, percent
from fusion_sim.report.tables import TextTable
from fusion_sim.report.wording import amount, counted

_OUTCOMES = {"met": "Pass", "missed": "Fail", "undecided": "Too close to call"}


def subtitle(design: Design) -> str:
    scenario, suites = design.scenario, counted(len(design.suites), "suite")
    risk = f"risk {scenario.fusion.risk * 100:g}%"
    runs = counted(design.n_runs, "run")
    return f"{suites} on {runs}, strategy {design.strategy}, seed {scenario.seed}, {risk}"


def price_of(design: Design) -> float:
    """Of the suite that is shown."""
    return float(design.suites["price"][list(design.suites["sensors"]).index(design.shown)])


def recommendation(design: Design) -> str:
    """The answer, in a sentence or two."""
    suite = f"{_joined(design.shown)}, at a price of {price_of(design):,.10g}"
    if design.best is not None:
        cheapest = "the cheapest suite found" if design.searched else "the cheapest suite shown"
        return f"PASS. Choose {suite}. It is {cheapest} to meet every requirement."
    if _open_questions(design):
        return f"NOT PROVEN. No suite was shown to meet every requirement. The closest is {suite}."
    tried = " that was tried" if design.searched else ""
    return f"FAIL. No suite{tried} meets every requirement. The closest is {suite}."


def reasons(design: Design) -> Iterator[str]:
    """How that suite did on each requirement, and what else bears on the choice."""
    results = design.requirements.to_dict("records")
    for asked, row in zip(design.scenario.requirements, results, strict=True):
        found = f"It reached {row['mean']:.1%}." if row["targets"] else "There were none."
        if row["targets"] and row["verdict"] == "undecided":
            found += f" These runs allow anything from {row['low']:.1%} to {row['high']:.1%}."
        if row["weakest_mean"] < min(row["mean"], asked.probability):
            found += f" For {row['weakest_class']} alone it was only {row['weakest_mean']:.1%}."
        if row["false_mean"] >= 0:
            found += (
                f" Of the other targets, {row['false_mean']:.1%} stood declared by mistake at the "
                f"deadline, and {row['false_ever']:.1%} were at some time."
            )
        yield f"{_OUTCOMES[row['verdict']]}: {asked.name} asks for {in_words(asked)}. {found}"
    yield f"These figures are from {counted(design.n_fresh, 'fresh run')}, not those that chose it."
    if doubtful := _open_questions(design):
        first, more = doubtful[0], len(doubtful) - 1
        yield (
            f"{'A cheaper suite' if design.best else 'A suite'} was too close to call: "
            f"{_joined(first['sensors'])}, at {first['price']:,.10g}. "
            + (f"The same goes for {counted(more, 'other')}. " if more else "")
            + "More runs may settle it."
        )


def tables(design: Design) -> list[TextTable]:
    """The suite that is shown, and then all of them."""
    asked = design.scenario.requirements
    rows = [
        [
            " + ".join(row["sensors"]),
            row["verdict"] + (row["confirmation"] and f", {row['confirmation']} on fresh runs"),
            f"{row['price']:,.10g}",
            *(percent(row, f"{each.name}_") for each in asked),
            amount("true_class_lost", row["true_class_lost"]),
        ]
        for row in design.suites.to_dict("records")
    ]
    header = ["Sensors", "Verdict", "Price", *(each.name for each in asked), "True class lost"]
    caption = "The share of targets declared in time, with its 95% interval, on the first runs."
    return [
        requirement_tables.verdicts(design.requirements, asked, ()),
        requirement_tables.moments(design.requirements, ()),
        TextTable("The suites, by price", header, rows, caption, names=2),
    ]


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
