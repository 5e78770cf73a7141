"""The report on a sweep: the metrics at each point of the grid."""

from collections.abc import Iterator, Sequence

from fusion_sim.experiment import Sweep
from fusion_sim.report import strategies, titles, wording
from fusion_sim.report.descriptions import common, requirements
from fusion_sim.report.export.spreadsheets import table_csv
from fusion_sim.report.figures.sweep import sweep_figure
from fusion_sim.report.page.data import sweep_view
from fusion_sim.report.parts import (
    DETAILS,
    FOLDER,
    NOTEBOOK,
    PAGE,
    PAPER,
    SCREEN,
    Description,
    File,
    Interactive,
    Picture,
    Remarks,
    TablePart,
)
from fusion_sim.report.strategies import Lineup
from fusion_sim.report.tables import INTERVALS, TextTable, estimates, with_settings_as_text


def points(sweep: Sweep, metrics: Sequence[str]) -> TextTable:
    """A row per point of the grid and strategy."""
    groups = with_settings_as_text(sweep).groupby([*sweep.keys, "strategy"], sort=False)
    named = Lineup.of_sweep(sweep).labels
    rows = [
        [", ".join(point), named[strategy], *estimates(group, metrics)]
        for (*point, strategy), group in groups
    ]
    header = ["Setting", "Strategy", *map(wording.label, metrics)]
    return TextTable(", ".join(sweep.keys), header, rows, INTERVALS, names=2)


def all_points(sweep: Sweep) -> TextTable:
    return points(sweep, wording.in_order(sweep.table["metric"]))


def main_points(sweep: Sweep) -> TextTable:
    return points(sweep, wording.main_metrics(sweep.table["metric"]))


def first_points(sweep: Sweep) -> TextTable:
    """As many points as fit on a screen, with their means."""
    metrics = common.screen_metrics(sweep.table["metric"])
    table, most = points(sweep, metrics), common.SCREEN_ROWS
    header = [*table.header[:2], *(common.SHORT_HEADINGS[name] for name in metrics)]
    caption = Lineup.of_sweep(sweep).on_limits
    if len(table.rows) > most:
        caption = f"The first {most} of {len(table.rows):,} rows. {caption}".strip()
    return common.without_intervals(TextTable("", header, table.rows[:most], caption, names=2))


def requirement_verdicts(sweep: Sweep) -> TextTable:
    """The caption states the requirements, unless the sweep changes them."""
    are_swept = any(key.startswith("requirements") for key in sweep.keys)
    stated = [] if are_swept else sweep.scenario.requirements
    return requirements.verdicts(sweep.requirements, stated, [*sweep.keys, "strategy"])


def remarks(sweep: Sweep) -> Iterator[str]:
    """The requirements. A sweep's notes name the settings at which a promise is broken."""
    return requirements.remarks(sweep.requirements, [*sweep.keys, "strategy"])


def composition(sweep: Sweep) -> TextTable:
    """A sweep learns anew at each point, so this is what the scenario asks for."""
    nothing_learned: dict[str, object] = {name: {} for name in sweep.table["strategy"]}
    made_of = strategies.made_of(sweep.scenario, nothing_learned)
    return common.composition(made_of, "The swept keys may change this.")


DESCRIPTION = Description[Sweep](
    kind=Sweep,
    stem="sweep",
    about=lambda sweep: common.about(sweep, titles.of_sweep(sweep)),
    parts=[
        TablePart(requirement_verdicts),
        TablePart(
            lambda s: requirements.by_condition(s.conditions, s.scenario, [*s.keys, "strategy"])
        ),
        Picture("sweep", sweep_figure, on=FOLDER | NOTEBOOK),
        Picture(
            "sweep",
            sweep_figure,
            on=PAGE,
            when=lambda sweep: len(sweep.keys) == 2,
            title="Heat maps",
            alt_text="Heat maps of the means in the table below",
        ),
        Interactive(sweep_view),
        TablePart(first_points, on=SCREEN),
        TablePart(main_points, on=DETAILS | NOTEBOOK),
        TablePart(all_points, on=PAGE | PAPER, anchor="points", paper_columns=2),
        Remarks(remarks),
        TablePart(composition, anchor="composition"),
        File("scenario.yaml", common.scenario_yaml),
        common.CONDITIONS_CSV,
        File("sweep.csv", lambda sweep: table_csv(sweep.table)),
        File(
            "requirements.csv",
            lambda sweep: table_csv(sweep.requirements),
            when=lambda sweep: len(sweep.requirements) > 0,
        ),
    ],
)
