"""A combination in the terminal and in files."""

from collections.abc import Sequence

from rich.console import Console

from fusion_sim.report import style, typesetting
from fusion_sim.report.files import FIGURE_FORMATS, figure_bytes
from fusion_sim.report.spreadsheets import table_csv
from fusion_sim.report.tables import TextTable
from fusion_sim.report.terminal import print_notes, print_table
from fusion_sim.storage.results_folder import ResultsFolder
from fusion_sim.workbench.combination import Combination
from fusion_sim.workbench.figure import combination_figure

COMBINED_FILES = frozenset(f"combined.{kind}" for kind in ("csv", "tex", "md", *FIGURE_FORMATS))
_TYPESET_SETS = 8  # what fits across a page


def show_combination(combination: Combination, console: Console) -> None:
    """Print as many sets as the terminal has room for."""
    rules = combination.masses.index.unique("rule")
    room = console.width - max(map(len, rules)) - len("  Sources")
    count = max(room // len("  0.0000"), 2)
    while count > 2 and sum(max(len(name) + 5, 8) for name in combination.largest(count)) > room:
        count -= 1
    print_table(_table(combination, count), console)
    print_notes(combination.notes, console)


def write_combination(
    combination: Combination, folder: ResultsFolder, figure_formats: Sequence[str]
) -> None:
    """Write combined.csv, which has every set, the typeset tables and the figure."""
    numbers = combination.masses.stack(future_stack=True).rename("mass").reset_index()
    with style.default_settings():
        figure = combination_figure(combination)
        pictures = {f"combined.{kind}": [figure_bytes(figure, kind)] for kind in figure_formats}
    typeset = typesetting.files("combined", [_table(combination, _TYPESET_SETS)])
    folder.write([("combined.csv", [table_csv(numbers)]), *typeset, *pictures.items()])


def _table(combination: Combination, most_sets: int) -> TextTable:
    masses = combination.largest(most_sets)
    rows = [
        [rule if count == 2 else "", str(count), *(f"{mass:.4f}" for mass in row)]
        for (rule, count), *row in masses.itertuples()
    ]
    caption = f"The classes are {', '.join(combination.classes)}."
    if (total := len(combination.masses.columns)) > most_sets:
        caption += f" These are the {most_sets} largest of {total} sets; combined.csv has them all."
    header = ["Rule", "Sources", *(f"m({name})" for name in masses)]
    return TextTable("Combined masses", header, rows, caption)
