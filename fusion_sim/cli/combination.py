"""The command that combines a table of masses."""

import sys
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from fusion_sim.cli import options, startup
from fusion_sim.cli.folders import results_folder
from fusion_sim.core.errors import InputError


def combine(
    table: Annotated[
        str, Argument(help="A row per source and a column per set; or deng2004, an example.")
    ],
    rules: Annotated[
        str | None,
        Option(metavar="A,B(KEY=VALUE)", help="By default six classic rules, and your own."),
    ] = None,
    vary: Annotated[
        str | None,
        Option(metavar="SOURCE:FROM:TO", help="Move that source's mass from one set to another."),
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    formats: options.Formats = "",
) -> None:
    """Combine a table of masses under several rules."""
    startup.import_report()
    from fusion_sim.workbench.combination import combine_sources, vary_source
    from fusion_sim.workbench.output import COMBINED_FILES, show_fused, write_fused
    from fusion_sim.workbench.sources import read_sources

    sources, figure_formats = read_sources(table), options.figure_formats(formats)
    title = f"{sources.path.stem}-combine"
    with results_folder(
        out, title, COMBINED_FILES, inputs=[sources.path], overwrite=overwrite
    ) as folder:
        names = _rule_names(rules or "")
        if vary is None:
            fused = combine_sources(sources, names)
        else:
            fused = vary_source(sources, *_source_and_sets(vary), names)
        write_fused(fused, folder, figure_formats)
    show_fused(fused, Console())
    print(f"Results are in {folder.path}", file=sys.stderr)


def _rule_names(text: str) -> list[str]:
    """Commas inside a rule's brackets do not split.

    >>> _rule_names("yager, mine(a=1, b=(2, 3)),")
    ['yager', 'mine(a=1, b=(2, 3))']
    """
    names: list[str] = []
    for piece in text.split(","):
        if names and names[-1].count("(") > names[-1].count(")"):
            names[-1] += f",{piece}"
        else:
            names.append(piece)
    return [name.strip() for name in names if name.strip()]


def _source_and_sets(text: str) -> tuple[str, str, str]:
    parts = [part.strip() for part in text.rsplit(":", 2)]
    if len(parts) < 3 or not all(parts):
        raise InputError(f"--vary takes SOURCE:FROM:TO, such as m2:B:A or 2:B:any, not {text!r}")
    return parts[0], parts[1], parts[2]
