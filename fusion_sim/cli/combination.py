"""The command that combines a table of masses."""

import sys
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

from fusion_sim.cli import options
from fusion_sim.cli.folders import results_folder


def combine(
    table: Annotated[
        str, Argument(help="A row per source and a column per set; or deng2004, an example.")
    ],
    rules: Annotated[
        str | None, Option(metavar="A,B", help="By default six classic rules, and your own.")
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    formats: options.Formats = "",
) -> None:
    """Combine a table of masses under several rules."""
    from fusion_sim.workbench.combination import combine_sources
    from fusion_sim.workbench.output import COMBINED_FILES, show_combination, write_combination
    from fusion_sim.workbench.sources import read_sources

    sources, figure_formats = read_sources(table), options.figure_formats(formats)
    title = f"{sources.path.stem}-combine"
    with results_folder(
        out, title, COMBINED_FILES, inputs=[sources.path], overwrite=overwrite
    ) as folder:
        combination = combine_sources(sources, options.listed(rules))
        write_combination(combination, folder, figure_formats)
    show_combination(combination, Console())
    print(f"Results are in {folder.path}", file=sys.stderr)
