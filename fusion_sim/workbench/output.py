"""The fused masses in the terminal and in files."""

from collections.abc import Sequence

from rich.console import Console

from fusion_sim.report.export.spreadsheets import table_csv
from fusion_sim.report.figures import style
from fusion_sim.report.figures.rendering import figure_bytes
from fusion_sim.report.files import FIGURE_FORMATS
from fusion_sim.report.tables import TextTable
from fusion_sim.report.text import typesetting
from fusion_sim.report.text.terminal import print_notes, print_table
from fusion_sim.storage.results_folder import ResultsFolder
from fusion_sim.workbench.combination import SOURCE_COUNT, VARIED_STEPS, FusedTable
from fusion_sim.workbench.figure import fused_figure

COMBINED_FILES = frozenset(f"combined.{kind}" for kind in ("csv", "tex", "md", *FIGURE_FORMATS))
_TYPESET_SETS = 8  # what fits across a page
_MASS_WIDTH = len("  0.0000")


def show_fused(fused: FusedTable, console: Console) -> None:
    """Print as many sets as the terminal has room for, and then the conflict."""
    rule_width = max(map(len, fused.masses.index.unique("rule")))
    room = console.width - rule_width - max(len(f"  {fused.axis.heading}"), _MASS_WIDTH)
    count = max(room // _MASS_WIDTH, 2)
    while count > 2 and _width(list(fused.largest(count))) > room:
        count -= 1
    print_table(_mass_table(fused, count), console)
    print_table(_conflict_table(fused), console)
    print_notes(fused.notes, console)


def write_fused(fused: FusedTable, folder: ResultsFolder, figure_formats: Sequence[str]) -> None:
    """Write combined.csv, which has every set and step, the typeset tables and the figure."""
    numbers = fused.masses.stack(future_stack=True).rename("mass").reset_index()
    numbers["conflict"] = numbers[fused.axis.column].map(fused.conflict)
    with style.default_settings():
        figure = fused_figure(fused)
        pictures = {f"combined.{kind}": [figure_bytes(figure, kind)] for kind in figure_formats}
    typeset = typesetting.files("combined", [_mass_table(fused, _TYPESET_SETS)])
    folder.write([("combined.csv", [table_csv(numbers)]), *typeset, *pictures.items()])


def _width(sets: list[str]) -> int:
    return sum(max(len(f"  m({name})"), _MASS_WIDTH) for name in sets)


def _printed_steps(fused: FusedTable) -> dict[float, str]:
    """Every number of sources, or the ends and quarters of a varied mass, each with its text."""
    if fused.axis == SOURCE_COUNT:
        return {step: str(step) for step in fused.steps}
    return {step: f"{step:.4f}" for step in fused.steps[:: VARIED_STEPS // 4]}


def _mass_table(fused: FusedTable, most_sets: int) -> TextTable:
    masses, steps = fused.largest(most_sets), _printed_steps(fused)
    rows, last_rule = [], None
    for (rule, step), *row in masses.itertuples():
        if step in steps:
            rows.append([rule if rule != last_rule else "", steps[step], *map(_decimals, row)])
            last_rule = rule
    caption = f"The classes are {', '.join(fused.classes)}."
    if fused.axis != SOURCE_COUNT:
        caption += f" What varies is {fused.axis.label}."
    total = len(fused.masses.columns)
    if total > most_sets:
        caption += f" These are the {most_sets} largest of {total} sets; combined.csv has them all."
    header = ["Rule", fused.axis.heading, *(f"m({name})" for name in masses)]
    return TextTable("Combined masses", header, rows, caption)


def _conflict_table(fused: FusedTable) -> TextTable:
    steps = _printed_steps(fused)
    rows = [[steps[step], _decimals(k)] for step, k in fused.conflict.items() if step in steps]
    caption = "K is the mass that the conjunctive rule leaves on the empty set."
    return TextTable("Conflict", [fused.axis.heading, "K"], rows, caption, names=0)


def _decimals(mass: float) -> str:
    return f"{mass:.4f}"
