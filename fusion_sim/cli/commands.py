"""The commands: each reads its options, calls the library and shows the result."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import Console
from rich.table import Table
from rich.text import Text
from typer import Argument, Exit, Option, Typer

from fusion_sim.cli import combination, options, recognisers, startup
from fusion_sim.cli.folders import CHECKPOINT, results_folder
from fusion_sim.cli.plugin_option import WithPlugins
from fusion_sim.cli.progress import progress_bar, waiting
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import counted, unknown
from fusion_sim.parallel.importing import kept_for_good

if TYPE_CHECKING:
    from fusion_sim.report.files import Result
    from fusion_sim.scenario import Scenario

app = Typer(
    cls=WithPlugins, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fusion-sim {version('fusion-sim')}")
        raise Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print it and exit.")
    ] = False,
) -> None:
    """With these sensors and this fusion strategy, how soon do we know what the target is?"""


@app.command()
def run(
    scenario: options.ScenarioName,
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="By default the scenario's first, or dempster.")
    ] = None,
    seed: options.Seed = None,
    number: Annotated[
        int | None, Option("--run", min=0, help="The run with this number in a comparison.")
    ] = None,
    episode: Annotated[str | None, Option(metavar="NAME", help="The episode to replay.")] = None,
    jobs: options.Jobs = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    formats: options.Formats = "",
    details: options.Details = False,
) -> None:
    """Make one run, tell its story and draw its timeline."""
    loaded = startup.read_scenario(scenario)
    startup.import_report()
    from fusion_sim.experiment import run

    work = partial(run, loaded, strategy, seed, number=number, episode=episode, jobs=jobs)
    _carry_out("run", work, loaded, out, formats, overwrite, details)


@app.command()
def compare(
    scenarios: Annotated[
        list[str],
        Argument(
            metavar="SCENARIO...",
            help="A scenario file, or the name of a bundled one. Several make one table of all.",
        ),
    ],
    strategies: options.Strategies = None,
    runs: options.Runs = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
    resume: options.Resume = False,
    timelines: Annotated[
        bool, Option("--timelines", help="Also write every run's estimates, to timelines.csv.")
    ] = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    formats: options.Formats = "",
    details: options.Details = False,
) -> None:
    """Compare fusion strategies on the same Monte Carlo runs, or rows of a table."""
    loaded = [startup.read_scenario(each) for each in scenarios]
    startup.start_workers(jobs, scheduler)
    from fusion_sim.experiment import compare

    source = loaded if len(loaded) > 1 else loaded[0]
    work = partial(compare, source, options.listed(strategies), runs, seed, timelines=timelines)
    work = partial(work, jobs=jobs, scheduler=scheduler, chunk_size=chunk_size)
    _carry_out("compare", work, loaded, out, formats, overwrite, details, resume)


@app.command()
def sweep(
    scenario: options.ScenarioName,
    vary: Annotated[
        list[str],
        Option(metavar="KEY=V1,V2", help="Such as 'sensors.*.link.loss=0,0.5'. Repeat for a grid."),
    ],
    more: Annotated[list[str] | None, Argument(metavar="[KEY=V1,V2]...", hidden=True)] = None,
    strategies: options.Strategies = None,
    runs: options.Runs = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    chunk_size: options.ChunkSize = None,
    resume: options.Resume = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    formats: options.Formats = "",
    details: options.Details = False,
) -> None:
    """Compare over a grid of settings."""
    grid = options.grid([*vary, *(more or [])])
    loaded = startup.read_scenario(scenario)
    startup.start_workers(jobs, scheduler)
    from fusion_sim.experiment import sweep_result

    # Values go into the file as it was written, so that paths and defaults follow from it.
    work = partial(sweep_result, scenario, grid, options.listed(strategies), runs, seed)
    work = partial(work, jobs=jobs, scheduler=scheduler, chunk_size=chunk_size)
    _carry_out("sweep", work, loaded, out, formats, overwrite, details, resume)


app.command()(recognisers.train)
app.command()(recognisers.recognise)


@app.command()
def design(
    scenario: options.ScenarioName,
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="By default the scenario's first, or dempster.")
    ] = None,
    runs: Annotated[
        int | None, Option(min=1, help="How many to choose on, and again to confirm on: 1000.")
    ] = None,
    budget: Annotated[
        float | None, Option(metavar="PRICE", help="The most that a suite may cost.")
    ] = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    resume: options.Resume = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    formats: options.Formats = "",
    details: options.Details = False,
) -> None:
    """Find the cheapest suite of sensors that meets the requirements."""
    loaded = startup.read_scenario(scenario)
    startup.start_workers(jobs, scheduler)
    from fusion_sim.experiment import design

    work = partial(design, loaded, strategy, runs, seed, budget=budget)
    work = partial(work, jobs=jobs, scheduler=scheduler)
    _carry_out("design", work, loaded, out, formats, overwrite, details, resume)


app.command()(combination.combine)


@app.command()
def paper(
    data: Annotated[
        Path | None, Option(metavar="DIR", help="The seven CSV files. By default, from OpenML.")
    ] = None,
    splits: Annotated[int, Option(min=2, help="How many times each set is halved.")] = 5,
    jobs: options.Jobs = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Repeat the experiments of Guan, Zhao and Liu (2019) on held-out rows."""
    from fusion_sim.paper.reproduction import PAPER_FILES, reproduce_into

    with (
        results_folder(out, "paper", PAPER_FILES, overwrite=overwrite) as folder,
        progress_bar() as bar,
    ):
        result = reproduce_into(folder, data, splits, jobs or -1, bar)
    for name, table in result.tables.items():
        print(f"{name}\n{table.to_string(float_format='{:.3f}'.format)}\n")
    print(f"Results are in {folder.path}", file=sys.stderr)


@app.command()
def check(scenario: options.ScenarioName) -> None:
    """Validate a scenario without running it."""
    loaded = startup.read_scenario(scenario)
    from fusion_sim.recordings import describe
    from fusion_sim.world.choices import check

    world = check(loaded)
    subjects = counted(len(world.targets), "target")
    if world.episodes is not None:
        subjects = f"{len(world.episodes)} episodes"
    elif world.scenario.is_one_look:
        subjects = f"{len(world.run_numbers(None)):,} runs of one row each"
    print(
        f"{scenario} is valid: {len(world.classes)} classes, "
        f"{counted(len(world.sensors), 'sensor')}, {subjects}, "
        f"up to {world.reports_per_run:,} reports a run."
    )
    for line in describe(world.table) if world.table else ():
        print(line)


@app.command()
def examples(
    name: Annotated[str | None, Argument(help="The one to copy into this folder.")] = None,
) -> None:
    """List the bundled scenarios, or copy one here."""
    from fusion_sim.scenario import bundled_scenarios
    from fusion_sim.scenario.load import open_document
    from fusion_sim.storage.files import write_whole

    bundled = bundled_scenarios()
    if name is None:
        table = Table(box=None, show_header=False, pad_edge=False)
        table.add_column(no_wrap=True, style="bold")
        for each, path in bundled.items():
            table.add_row(each, Text(open_document(path).data["description"]))
        Console().print(table)
        return
    if (source := bundled.get(name.removesuffix(".yaml"))) is None:
        raise InputError(unknown("example", name, list(bundled)))
    files = sorted(source.parent.glob(f"{source.stem}.*"))  # with its table, if it has one
    if taken := [file.name for file in files if Path(file.name).exists()]:
        raise InputError(f"{taken[0]} is already here; move it away first")
    for file in files:
        print(write_whole(Path(file.name), [file.read_bytes()]))


@app.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for completion in editors."""
    from fusion_sim.scenario import json_schema

    print(json.dumps(json_schema(), indent=2))


def _carry_out(
    command: str,
    work: Callable[..., "Result"],
    loaded: "Scenario | list[Scenario]",
    out: Path | None,
    formats: str,
    overwrite: bool,
    details: bool,
    resume: bool = False,
) -> None:
    from fusion_sim.report import show
    from fusion_sim.report.files import RESULT_FILES, inputs_of, write_result

    figure_formats = options.figure_formats(formats)
    scenarios = loaded if isinstance(loaded, list) else [loaded]
    title = "-".join([*(each.name for each in scenarios), command])
    inputs = [file for each in scenarios for file in inputs_of(each)]
    with results_folder(
        out, title, RESULT_FILES, inputs=inputs, overwrite=overwrite, resume=resume
    ) as folder:
        if command != "run":
            work = partial(work, checkpoint=folder.path / CHECKPOINT, resume=resume)
        with progress_bar() as bar:
            result = work(progress=bar)
        with waiting("Writing the results"), kept_for_good():
            write_result(result, folder, figure_formats)
    show(result, Console(), details=details)
    if not details:
        print("The rest is in report.html; --details prints it here.", file=sys.stderr)
    print(f"Results are in {folder.path}", file=sys.stderr)
