"""Results in the terminal. Every string goes through `Text`, so names are never markup."""

from collections.abc import Iterable
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from fusion_sim.core.problems import counted, printable
from fusion_sim.experiment.display import Pictured
from fusion_sim.report.descriptions import description_of
from fusion_sim.report.parts import DETAILS, SCREEN, Answer, Conclusion, Remarks, Stories, TablePart
from fusion_sim.report.story import Story
from fusion_sim.report.tables import Cell, MeanCell, TextTable, narrowed
from fusion_sim.report.wording import seconds

_TONES = {"right": "green", "wrong": "bold red", "warning": "yellow", "": ""}


def show(result: Pictured, console: Console | None = None, *, details: bool = False) -> None:
    """Print a run's story, a comparison's ranking, a sweep's table or a design's answer.

    Parameters
    ----------
    result : from `run`, `compare`, `sweep_result`, `design` or `recognise`.
    console : where to print, a `rich.console.Console`; by default standard output.
    details : print every table, with its intervals, and not just about one screen.
    """
    console = console or Console()
    description = description_of(result)
    about = description.about(result)
    console.print(_text(about.name, "bold") + _text(f": {about.subtitle}"))
    for part in description.parts_on(DETAILS if details else SCREEN, result):
        match part:
            case Answer():
                _print_conclusion(part.make(result), console)
            case TablePart():
                _print_tables(part, result, console)
            case Remarks():
                _print_list("*", part.make(result), console)
            case Stories():
                for story in part.make(result):
                    _print_story(story, console)
    print_notes(about.notes, console)


def print_notes(notes: Iterable[str], console: Console) -> None:
    _print_list("Note:", notes, console)


def _print_list(mark: str, items: Iterable[str], console: Console) -> None:
    grid = RichTable.grid(padding=(0, 1))
    grid.add_column(style="yellow", no_wrap=True)
    grid.add_column(overflow="fold")
    for item in items:
        grid.add_row(_text(mark), _text(item))
    if grid.rows:
        console.print()
        console.print(grid)


def _print_conclusion(conclusion: Conclusion, console: Console) -> None:
    style = "bold"
    if conclusion.is_pass_or_fail:
        style = _TONES["right" if conclusion.is_good else "wrong"]
    console.print()
    console.print(_text(conclusion.sentence, style))
    _print_list("*", conclusion.reasons, console)


def _print_story(story: Story, console: Console) -> None:
    grid = RichTable.grid(padding=(0, 2))
    grid.add_column(justify="right", min_width=8, no_wrap=True)
    grid.add_column(overflow="fold")
    for line in story.lines:
        grid.add_row(_text(seconds(line.time)), _text(line.text, _TONES[line.tone]))
    more = f", with {counted(story.left_out, 'event')} left out" if story.left_out else ""
    console.print()
    console.print(_text(story.heading, "bold") + _text(more, "dim"), grid)


def _print_tables(part: TablePart[object], result: object, console: Console) -> None:
    for table in part.tables(result):
        if part.only_if_it_fits and _width(table) > console.width:
            continue
        pieces = narrowed(table, part.terminal_columns)
        for piece in pieces:
            print_table(piece if piece is pieces[-1] else replace(piece, caption=""), console)


def print_table(table: TextTable, console: Console) -> None:
    if not table.rows:
        return
    drawn = RichTable(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    is_tight = _width(table) > console.width
    for index, name in enumerate(table.header):
        is_name = index < table.names
        drawn.add_column(_text(name), justify="left" if is_name else "right", overflow="fold")
        if is_tight and not is_name:  # headings and names wrap, numbers never
            cells = [line for row in table.rows for line in _cell(row[index]).split()]
            words = _text(name).split(" ")
            drawn.columns[index].width = max(part.cell_len for part in [*cells, *words])
    for row in table.rows:
        drawn.add_row(*map(_cell, row))
    console.print()
    if table.title:
        console.print(_text(table.title, "bold"))
    console.print(drawn)
    if table.caption:
        console.print(_text(table.caption, "dim"))


def _width(table: TextTable) -> int:
    """Of the table with nothing wrapped."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(map(_cell_width, column)) for column in columns]
    return sum(widths) + 2 * (len(widths) - 1)


def _cell_width(cell: Cell) -> int:
    return max(line.cell_len for line in _cell(cell).split())


def _cell(cell: Cell) -> Text:
    if isinstance(cell, MeanCell):
        return Text.assemble(cell.mean, "\n", (cell.interval, "dim"))
    return _text(cell)


def _text(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))
