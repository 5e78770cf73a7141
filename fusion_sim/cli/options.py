"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

import yaml
from typer import Argument, Option

from fusion_sim.core.errors import InputError

ScenarioName = Annotated[
    str, Argument(metavar="SCENARIO", help="A scenario file, or the name of a bundled one.")
]
Seed = Annotated[int | None, Option(min=0, help="In place of the scenario's seed.")]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where results go. By default a new folder in outputs/."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in --out.")]
Formats = Annotated[str, Option(help="Figure formats besides PNG: svg, pdf or svg,pdf.")]
Details = Annotated[bool, Option("--details", help="Print every table, not just one screen.")]
Jobs = Annotated[int | None, Option(help="Worker processes. By default, one per core.")]
Strategies = Annotated[
    str | None, Option(metavar="A,B", help="Presets, or strategies named in the scenario.")
]
Runs = Annotated[
    int | None, Option(min=1, help="How many runs: 1000 by default, or every episode or row.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
ChunkSize = Annotated[int | None, Option(min=1, help="Runs per task. It changes no result.")]
Resume = Annotated[
    bool, Option("--resume", help="Go on with the study in --out, or the latest one in outputs/.")
]


def listed(text: str | None) -> list[str]:
    """The items of `a, b`."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def figure_formats(text: str) -> list[str]:
    from fusion_sim.report import FIGURE_FORMATS

    formats = ["png", *listed(text.lower())]
    if wrong := [each for each in formats if each not in FIGURE_FORMATS]:
        raise InputError(f"--formats takes {', '.join(FIGURE_FORMATS)}, not {wrong[0]!r}")
    return formats


def grid(settings: list[str]) -> dict[str, list[str]]:
    """The values of each `KEY=V1,V2`, as typed. Commas inside brackets do not split.

    >>> grid(["sensors.radar.bias=0, [1, 2]"])
    {'sensors.radar.bias': ['0', '[1, 2]']}
    """
    values = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals) or key in values:
            raise InputError(f"--vary takes KEY=V1,V2 once for each key, not {setting!r}")
        typed = f"[{text}]"
        try:
            (sequence,) = yaml.compose_all(typed, yaml.SafeLoader)
        except (yaml.YAMLError, RecursionError, ValueError):
            raise InputError(f"--vary {key}: cannot read {text!r} as a list of values") from None
        if not isinstance(sequence, yaml.SequenceNode):
            raise InputError(f"--vary {key}: {text!r} has unbalanced brackets")
        values[key] = [typed[i.start_mark.index : i.end_mark.index] for i in sequence.value]
    return values
