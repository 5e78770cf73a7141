"""The commands that make a recogniser's file, and that apply one."""

import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from rich.console import Console
from typer import Argument, Exit, Option

from fusion_sim.cli import options, startup
from fusion_sim.cli.folders import results_folder
from fusion_sim.cli.progress import progress_bar, waiting
from fusion_sim.core import limits
from fusion_sim.core.errors import InputError

if TYPE_CHECKING:
    from fusion_sim.live import LiveRecogniser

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
    from fusion_sim.scenario import load_scenario

    with waiting("Reading the scenario"):
        loaded = load_scenario(scenario)
    startup.import_engine()
    from fusion_sim.experiment import calibrate
    from fusion_sim.recogniser.saving import require_replaceable
    from fusion_sim.report.wording import counted, printable

    require_replaceable(out)
    if out.exists() and not overwrite:
        raise InputError(f"{out} holds an earlier recogniser; give another --out, or --overwrite")
    with progress_bar() as bar:
        live = calibrate(loaded, strategy, jobs=jobs, progress=bar)
    live.save(out)
    classes, sensors = len(live.centre.frame), len(live.centre.sensors)
    print(f"{out} tells {counted(classes, 'class')} apart with {counted(sensors, 'sensor')}.")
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
) -> None:
    """Tell the story of recordings that need no labels, or follow a stream."""
    if STREAM in recordings and (len(recordings) > 1 or out or formats):
        raise InputError("a stream goes to standard output; give - without other files or options")
    startup.import_engine()
    from fusion_sim.live import load_recogniser

    live = load_recogniser(file)
    if recordings == [STREAM]:
        raise Exit(0 if _follow(live) else 2)
    from fusion_sim.experiment import recognise
    from fusion_sim.recordings.paths import expand
    from fusion_sim.report import show
    from fusion_sim.report.files import RESULT_FILES, write_result

    figure_formats, title = options.figure_formats(formats), f"{file.stem}-recognise"
    inputs = [file, *(path for each in recordings for path in expand(Path(each)))]
    with results_folder(out, title, RESULT_FILES, inputs=inputs, overwrite=overwrite) as folder:
        result = recognise(live, recordings)
        write_result(result, folder, figure_formats)
    show(result, Console(), details=details)
    print(f"Results are in {folder.path}", file=sys.stderr)


def _follow(live: "LiveRecogniser") -> bool:
    """A faulty line is reported and passed over. Returns whether there was none."""
    from fusion_sim.live.stream import Follower
    from fusion_sim.report.wording import printable

    follower, sound = Follower(live), True
    for number, line in enumerate(_lines(sys.stdin.buffer), start=1):
        # Recorded, since Python would remember each message that it has shown.
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                for estimate in follower.take(_record(line)) if line.strip() else ():
                    print(json.dumps(estimate), flush=True)
            except InputError as error:
                print(f"error: line {number}: {printable(error)}", file=sys.stderr)
                sound = False
        for each in caught:
            print(f"warning: line {number}: {printable(each.message)}", file=sys.stderr)
    for estimate in follower.finish():
        print(json.dumps(estimate), flush=True)
    return sound


def _lines(stream: BinaryIO) -> Iterator[bytes]:
    """Of a line that is too long, only enough to show that it is."""
    while line := stream.readline(limits.LINE_BYTES + 1):
        rest = line
        while len(rest) > limits.LINE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(limits.LINE_BYTES + 1)
        yield line


def _record(line: bytes) -> object:
    if len(line) > limits.LINE_BYTES:
        raise InputError(f"it is longer than {limits.LINE_BYTES:,} bytes")
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {getattr(error, 'msg', error)}") from None
