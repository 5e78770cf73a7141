"""The files of a result. They appear together or not at all."""

import io
import warnings
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from matplotlib.figure import Figure

from fusion_sim.errors import InputError
from fusion_sim.experiment import Comparison, Run, Sweep
from fusion_sim.report import pages, style, tables, typesetting
from fusion_sim.report.comparison_plots import comparison_figure, curves_figure
from fusion_sim.report.spreadsheets import long_table_csv, table_csv, timeline_csv
from fusion_sim.report.summary_json import summary_json
from fusion_sim.report.sweep_plots import sweep_figure
from fusion_sim.report.timeline_plots import timeline_figure
from fusion_sim.results_folder import Contents, ResultsFolder, open_results
from fusion_sim.scenario import Scenario, dump_scenario, table_files

FIGURE_FORMATS = ("png", "svg", "pdf")
_FIGURES = ("timeline", "comparison", "curves", "sweep")
RESULT_FILES = frozenset(
    {"timeline.csv", "runs.csv", "sweep.csv", "summary.json", "report.html", "scenario.yaml"}
    | {"curves.csv", "timelines.csv"}
    | {f"{stem}.{kind}" for stem in _FIGURES for kind in FIGURE_FORMATS}
    | {f"{stem}.{kind}" for stem in ("run", "comparison", "sweep") for kind in ("tex", "md")}
)
_DPI, _LEAST_DPI, _PIXELS = 200, 90, 4e6  # large figures get fewer dots per inch


def save(
    result: Run | Comparison | Sweep, folder: Path, *, figure_formats: Sequence[str] = ("png",)
) -> list[Path]:
    """Write a result's files into an existing folder, replacing any of the same name.

    The result's own scenario and table are never replaced, nor a scenario.yaml of the user's.
    """
    for kind in figure_formats:
        if kind not in FIGURE_FORMATS:
            raise InputError(f"a figure format is one of {', '.join(FIGURE_FORMATS)}, not {kind!r}")
    with open_results(Path(folder), ["scenario.yaml"], inputs_of(result.scenario)) as results:
        return write_result(result, results, figure_formats)


def write_result(
    result: Run | Comparison | Sweep, folder: ResultsFolder, figure_formats: Sequence[str]
) -> list[Path]:
    """As `save`, into a folder that is already open."""
    with style.default_settings():
        return folder.write(_contents(result, list(dict.fromkeys(figure_formats))))


def inputs_of(scenario: Scenario) -> list[Path]:
    """The files that a scenario came from."""
    return [file for file in (scenario.origin, *table_files(scenario)) if file]


def _contents(result: Run | Comparison | Sweep, formats: Sequence[str]) -> Contents:
    yield "scenario.yaml", [dump_scenario(result.scenario).encode()]
    if isinstance(result, Run):
        yield "timeline.csv", timeline_csv(result)
        yield "summary.json", [summary_json(result)]
        yield from typesetting.files("run", tables.for_print(result))
        figure = timeline_figure(result)
        yield from ((f"timeline.{kind}", [figure_bytes(figure, kind)]) for kind in formats)
        yield "report.html", [pages.run_page(result)]
    elif isinstance(result, Comparison):
        yield "runs.csv", [table_csv(result.runs)]
        yield "summary.json", [summary_json(result)]
        yield from typesetting.files("comparison", tables.for_print(result))
        yield "curves.csv", [table_csv(result.curves)]
        if result.timelines is not None:
            yield "timelines.csv", long_table_csv(result.timelines)
        for stem, draw in (("comparison", comparison_figure), ("curves", curves_figure)):
            figure = draw(result)
            yield from ((f"{stem}.{kind}", [figure_bytes(figure, kind)]) for kind in formats)
        yield "report.html", [pages.comparison_page(result)]
    else:
        yield "sweep.csv", [table_csv(result.table)]
        yield from typesetting.files("sweep", tables.for_print(result))
        picture = cache(partial(figure_bytes, sweep_figure(result)))
        yield from ((f"sweep.{kind}", [picture(kind)]) for kind in formats)
        heat_maps = picture("png") if len(result.keys) == 2 else None
        yield "report.html", [pages.sweep_page(result, heat_maps)]


def figure_bytes(figure: Figure, kind: str) -> bytes:
    area = figure.get_figwidth() * figure.get_figheight()
    dpi = min(max(round((_PIXELS / area) ** 0.5), _LEAST_DPI), _DPI)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `style` has said so, once
        figure.savefig(buffer, format=kind, dpi=dpi)
    return buffer.getvalue()
