"""Results in the terminal. Every string goes through `Text`, so names are never markup."""

from collections.abc import Iterable
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fusion_sim.experiment import Comparison, Design, Run, Sweep
from fusion_sim.report import design_words, requirement_tables, story, tables
from fusion_sim.report.tables import Cell, MeanCell, TextTable
from fusion_sim.report.wording import HEADLINE, brief, counted, in_order, printable, seconds

_TONES = {"right": "green", "wrong": "bold red", "warning": "yellow", "": ""}
_EVENTS = 60  # shared between the targets
_FEWEST_EVENTS = 3
_SWEEP_ROWS = 40
_CLASS_ROWS = 10
_WORTH_COLUMNS = 3


def show(result: Run | Comparison | Sweep | Design, console: Console) -> None:
    """Print a run's story, a comparison's ranking, a sweep's table or a design's answer.

    Parameters
    ----------
    result : from `run`, `compare`, `sweep_result`, `design` or `recognise`.
    console : where to print, such as `rich.console.Console()`.
    """
    name = _text(result.scenario.name, "bold")
    if isinstance(result, Design):
        console.print(name + _text(f": {design_words.subtitle(result)}"))
        _show_design(result, console)
        return
    console.print(name + _text(f": {tables.subtitle(result)}"))
    for table in requirement_tables.of_result(result):
        print_table(table, console)
    if isinstance(result, Run):
        _show_run(result, console)
    elif isinstance(result, Comparison):
        _show_comparison(result, console)
    else:
        _show_sweep(result, console)
    print_table(tables.composition(result), console)
    print_notes(result.notes, console)


def print_notes(notes: Iterable[str], console: Console) -> None:
    for note in notes:
        console.print(Text("\nNote: ", "yellow").append(printable(note), "default"))


def _show_run(run: Run, console: Console) -> None:
    limit = max(_EVENTS // max(len(run.timelines), 2), _FEWEST_EVENTS)
    for timeline in run.timelines:
        lines, left_out = story.story(run, timeline, limit)
        grid = Table.grid(padding=(0, 2))
        grid.add_column(justify="right", min_width=8, no_wrap=True)
        grid.add_column(overflow="fold")
        rows = [(_text(seconds(each.time)), _text(each.text, _TONES[each.tone])) for each in lines]
        if left_out:
            more = f"and {counted(left_out, 'more event')} along the way"
            rows.insert(-1, (_text("..."), _text(more, "dim")))
        for row in rows:
            grid.add_row(*row)
        console.print()
        console.print(_text(story.heading(timeline), "bold"), grid)
    if conflicts := story.total_conflicts(run):
        warning = f"The sensors were in total conflict at {counted(conflicts, 'estimate')}."
        console.print()
        console.print(_text(warning, "yellow"))
    print_table(tables.reports(run), console)


def _show_comparison(comparison: Comparison, console: Console) -> None:
    metrics = in_order(comparison.metrics["metric"])
    print_table(tables.ranking(comparison, metrics[: len(HEADLINE)]), console)
    print_table(tables.promise(comparison), console)
    classes = tables.by_class(comparison, comparison.baseline, brief(metrics))
    if len(classes.rows) > _CLASS_ROWS:
        caption = "These are lost most often. The others are in report.html and summary.json."
        classes = replace(classes, rows=classes.rows[:_CLASS_ROWS], caption=caption)
    print_table(classes, console)
    others = [name for name in metrics[len(HEADLINE) :] if name != "any_lost"]
    for start in range(0, len(others), len(HEADLINE)):
        table = tables.ranking(comparison, others[start : start + len(HEADLINE)])
        print_table(replace(table, title="More metrics", caption=""), console)
    print_table(tables.differences(comparison), console)
    worth = tables.narrowed(tables.sensors(comparison), _WORTH_COLUMNS)
    for table in worth:
        print_table(table if table is worth[-1] else replace(table, caption=""), console)
    if comparison.baseline in comparison.confusion:
        confusion = tables.confusion(comparison, comparison.baseline)
        columns = zip(confusion.header, *confusion.rows, strict=True)
        width = sum(max(_cell(cell).cell_len for cell in column) + 2 for column in columns)
        if width <= console.width + 2:
            print_table(confusion, console)


def _show_sweep(sweep: Sweep, console: Console) -> None:
    metrics = in_order(sweep.table["metric"])
    table = tables.points(sweep, brief(metrics))
    if len(table.rows) > _SWEEP_ROWS:
        means = [[getattr(cell, "mean", cell) for cell in row] for row in table.rows]
        table = replace(table, rows=means, caption="Intervals are in sweep.csv.")
    print_table(table, console)


def _show_design(design: Design, console: Console) -> None:
    console.print()
    console.print(
        _text(design_words.recommendation(design), _TONES["right" if design.best else "wrong"])
    )
    for reason in design_words.reasons(design):
        console.print(_text(reason))
    for table in design_words.tables(design):
        if len(table.rows) > _SWEEP_ROWS:
            table = replace(
                table, rows=table.rows[:_SWEEP_ROWS], caption="The rest are in suites.csv."
            )
        print_table(table, console)
    print_notes(design.notes, console)


def print_table(table: TextTable, console: Console) -> None:
    if not table.rows:
        return
    drawn = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    for index, name in enumerate(table.header):
        is_name = index < table.names
        drawn.add_column(_text(name), justify="left" if is_name else "right", overflow="fold")
        if not is_name:  # headings and names wrap, numbers never
            cells = [line for row in table.rows for line in _cell(row[index]).split()]
            words = _text(name).split(" ")
            drawn.columns[index].width = max(part.cell_len for part in [*cells, *words])
    for row in table.rows:
        drawn.add_row(*map(_cell, row))
    console.print()
    console.print(_text(table.title, "bold"), drawn)
    if table.caption:
        console.print(_text(table.caption, "dim"))


def _cell(cell: Cell) -> Text:
    if isinstance(cell, MeanCell):
        return Text.assemble(cell.mean, "\n", (cell.interval, "dim"))
    return _text(cell)


def _text(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))
