"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.status import Status

LOG_SECONDS = 10


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A callback that takes a stage, and how much of how much is done."""
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("left")
    bars = Progress(
        TextColumn("{task.description}", markup=False), *columns, console=console, transient=True
    )
    tasks: dict[str, TaskID] = {}
    logged = bars.get_time()

    def report(stage: str, done: int, total: int) -> None:
        nonlocal logged
        if new := stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total, completed=done)
        elif done == 0:
            bars.reset(tasks[stage], total=total)
        bars.update(tasks[stage], completed=done, total=total)
        if not console.is_terminal and (new or bars.get_time() - logged > LOG_SECONDS):
            console.print(bars.make_tasks_table([bars.tasks[tasks[stage]]]))
            logged = bars.get_time()

    if console.is_terminal:
        with bars:
            yield report
    else:
        yield report


def waiting(stage: str) -> Status:
    """A spinner in a terminal, for work that cannot be counted."""
    return Console(stderr=True).status(stage)
