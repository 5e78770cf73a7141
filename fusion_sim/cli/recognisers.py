"""The commands that make a recogniser's file, and that apply one."""

import sys
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Exit, Option

from fusion_sim.cli import options, startup
from fusion_sim.cli.folders import results_folder
from fusion_sim.cli.progress import progress_bar
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import counted, listed, printable
from fusion_sim.parallel.importing import kept_for_good

STREAM = "-"


def train(
    scenario: options.ScenarioName,
    out: Annotated[Path, Option(metavar="FILE", help="The recogniser's file, as pumps.fsim.")],
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="By default the scenario's first, or dempster.")
    ] = None,
    jobs: options.Jobs = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a recogniser.")] = False,
) -> None:
    """Fit on all the data, and save a recogniser."""
    loaded = startup.read_scenario(scenario)
    startup.import_engine()
    from fusion_sim.experiment import calibrate
    from fusion_sim.recogniser.saving import require_replaceable

    require_replaceable(out)
    if out.exists() and not overwrite:
        raise InputError(f"{out} holds an earlier recogniser; give another --out, or --overwrite")
    with progress_bar() as bar:
        live = calibrate(loaded, strategy, jobs=jobs, progress=bar)
    live.save(out)
    classes, sensors = len(live.centre.frame), len(live.recogniser.sensors)
    print(f"{out} tells {counted(classes, 'class')} apart with {counted(sensors, 'sensor')}.")
    joint = live.recogniser.joint
    if joint and len(joint.join.members) > 1:
        print(f"A joint node reads {printable(listed(list(joint.join.members)))} together.")
    for note in live.notes:
        print(f"Note: {printable(note)}")


def recognise(
    file: Annotated[Path, Argument(help="A recogniser that `train` saved.")],
    recordings: Annotated[
        list[str], Argument(help="Files or patterns; or - for JSON lines on standard input.")
    ],
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    formats: options.Formats = "",
    details: options.Details = False,
    state: Annotated[
        Path | None,
        Option(
            metavar="PATH", help="For a stream: start from the tracks here, and keep them here."
        ),
    ] = None,
) -> None:
    """Tell the story of recordings that need no labels, or follow a stream."""
    if STREAM in recordings and (len(recordings) > 1 or out or formats):
        raise InputError("a stream goes to standard output; give - without other files or options")
    if state and recordings != [STREAM]:
        raise InputError("--state is for a stream; give - in place of the recordings")
    startup.import_engine()
    from fusion_sim.live import load_recogniser

    live = load_recogniser(file)
    if recordings == [STREAM]:
        from fusion_sim.cli.stream import follow

        raise Exit(0 if follow(live, state) else 2)
    startup.import_report()
    from fusion_sim.experiment import recognise
    from fusion_sim.recordings.paths import expand
    from fusion_sim.report import show
    from fusion_sim.report.files import RESULT_FILES, write_result

    figure_formats, title = options.figure_formats(formats), f"{file.stem}-recognise"
    inputs = [file, *(path for each in recordings for path in expand(Path(each)))]
    with results_folder(out, title, RESULT_FILES, inputs=inputs, overwrite=overwrite) as folder:
        result = recognise(live, recordings)
        with kept_for_good():
            write_result(result, folder, figure_formats)
    show(result, Console(), details=details)
    print(f"Results are in {folder.path}", file=sys.stderr)
