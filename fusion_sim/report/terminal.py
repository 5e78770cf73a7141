"""Results in the terminal. Every string goes through `Text`, so names are never markup."""

from collections.abc import Iterable
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fusion_sim.experiment import Comparison, Design, Run, Sweep, Timeline
from fusion_sim.report import brief, design_words, requirement_tables, story, tables, wording
from fusion_sim.report.tables import Cell, MeanCell, TextTable
from fusion_sim.report.wording import HEADLINE, counted, in_order, printable, seconds

_TONES = {"right": "green", "wrong": "bold red", "warning": "yellow", "": ""}
_STORY_LINES = 24  # shared between the targets
_AROUND_A_STORY = 2  # lines: a blank one and the heading
_SHORTEST_STORY, _LONGEST_STORY = 4, 150
_WORTH_COLUMNS = 3


def show(
    result: Run | Comparison | Sweep | Design, console: Console, *, details: bool = False
) -> None:
    """Print a run's story, a comparison's ranking, a sweep's table or a design's answer.

    Parameters
    ----------
    result : from `run`, `compare`, `sweep_result`, `design` or `recognise`.
    console : where to print, such as `rich.console.Console()`.
    details : print every table, with its intervals, and not just about one screen.
    """
    about = design_words.subtitle(result) if isinstance(result, Design) else tables.subtitle(result)
    console.print(_text(result.scenario.name, "bold") + _text(f": {about}"))
    if isinstance(result, Run):
        _show_run(result, console, details)
    elif isinstance(result, Comparison):
        _show_comparison(result, console, details)
    elif isinstance(result, Sweep):
        _show_sweep(result, console, details)
    else:
        _show_design(result, console, details)
    if details and not isinstance(result, Design):
        for table in [*requirement_tables.of_result(result), tables.composition(result)]:
            print_table(table, console)
    print_notes(result.notes, console)


def print_notes(notes: Iterable[str], console: Console) -> None:
    _print_list("Note:", notes, console)


def _print_list(mark: str, items: Iterable[str], console: Console) -> None:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(style="yellow", no_wrap=True)
    grid.add_column(overflow="fold")
    for item in items:
        grid.add_row(_text(mark), _text(item))
    if grid.rows:
        console.print()
        console.print(grid)


def _show_run(run: Run, console: Console, details: bool) -> None:
    share = _STORY_LINES // max(len(run.timelines), 1) - _AROUND_A_STORY
    if details or share >= _SHORTEST_STORY:
        for timeline in run.timelines:
            _print_story(run, timeline, _LONGEST_STORY if details else share, console)
    else:
        print_table(brief.outcomes(run), console)
    _print_list("*", brief.on_run(run), console)
    if details:
        print_table(tables.reports(run), console)


def _print_story(run: Run, timeline: Timeline, limit: int, console: Console) -> None:
    lines, left_out = story.story(run, timeline, limit)
    grid = Table.grid(padding=(0, 2))
    grid.add_column(justify="right", min_width=8, no_wrap=True)
    grid.add_column(overflow="fold")
    for line in lines:
        grid.add_row(_text(seconds(line.time)), _text(line.text, _TONES[line.tone]))
    more = f", with {counted(left_out, 'event')} left out" if left_out else ""
    console.print()
    console.print(_text(story.heading(timeline), "bold") + _text(more, "dim"), grid)


def _show_comparison(comparison: Comparison, console: Console, details: bool) -> None:
    console.print()
    console.print(_text(tables.verdict(comparison), "bold"))
    if details:
        _print_measurements(comparison, console)
    else:
        print_table(brief.ranking(comparison), console)
    _print_list("*", brief.on_comparison(comparison), console)


def _print_measurements(comparison: Comparison, console: Console) -> None:
    metrics = in_order(comparison.metrics["metric"])
    print_table(tables.ranking(comparison, metrics[: len(HEADLINE)]), console)
    print_table(tables.promise(comparison), console)
    print_table(tables.by_class(comparison, comparison.baseline, wording.brief(metrics)), console)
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
        if _width(confusion) <= console.width:
            print_table(confusion, console)


def _show_sweep(sweep: Sweep, console: Console, details: bool) -> None:
    metrics = wording.brief(sweep.table["metric"])
    print_table(tables.points(sweep, metrics) if details else brief.points(sweep), console)
    _print_list("*", brief.on_sweep(sweep), console)


def _show_design(design: Design, console: Console, details: bool) -> None:
    tone = _TONES["right" if design.best else "wrong"]
    console.print()
    console.print(_text(design_words.recommendation(design), tone))
    _print_list("*", design_words.reasons(design), console)
    for table in design_words.tables(design) if details else [brief.suites(design)]:
        print_table(table, console)


def print_table(table: TextTable, console: Console) -> None:
    if not table.rows:
        return
    drawn = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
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
    widths = [max(line.cell_len for c in column for line in _cell(c).split()) for column in columns]
    return sum(widths) + 2 * (len(widths) - 1)


def _cell(cell: Cell) -> Text:
    if isinstance(cell, MeanCell):
        return Text.assemble(cell.mean, "\n", (cell.interval, "dim"))
    return _text(cell)


def _text(text: str, style: str = "") -> Text:
    return Text.assemble((printable(text), style))
