"""The files of a result. They appear together or not at all."""

import io
import warnings
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from matplotlib.figure import Figure

from fusion_sim.core.errors import InputError
from fusion_sim.experiment import Comparison, Design, Run, Sweep
from fusion_sim.report import design_words, pages, requirement_tables, style, tables, typesetting
from fusion_sim.report.comparison_plots import comparison_figure, curves_figure
from fusion_sim.report.design_plots import declarations_figure, design_figure
from fusion_sim.report.requirement_plots import requirements_figure
from fusion_sim.report.spreadsheets import categories_csv, long_table_csv, table_csv, timeline_csv
from fusion_sim.report.suite_plots import tasking_figure
from fusion_sim.report.summary_json import summary_json
from fusion_sim.report.sweep_plots import sweep_figure
from fusion_sim.report.timeline_plots import timeline_figure
from fusion_sim.scenario import Scenario, dump_scenario, table_files
from fusion_sim.storage.results_folder import Contents, ResultsFolder, open_results

Result = Run | Comparison | Sweep | Design

FIGURE_FORMATS = ("png", "svg", "pdf")
_FIGURES = (
    "timeline",
    "comparison",
    "curves",
    "sweep",
    "tasking",
    "requirements",
    "design",
    "declarations",
)
RESULT_FILES = frozenset(
    {"timeline.csv", "runs.csv", "sweep.csv", "summary.json", "report.html", "scenario.yaml"}
    | {
        "curves.csv",
        "timelines.csv",
        "categories.csv",
        "requirements.csv",
        "declarations.csv",
        "suites.csv",
    }
    | {f"{stem}.{kind}" for stem in _FIGURES for kind in FIGURE_FORMATS}
    | {
        f"{stem}.{kind}"
        for stem in ("run", "comparison", "sweep", "design")
        for kind in ("tex", "md")
    }
)
_DPI, _LEAST_DPI, _PIXELS = 200, 90, 4e6  # large figures get fewer dots per inch


def save(result: Result, folder: Path, *, figure_formats: Sequence[str] = ("png",)) -> list[Path]:
    """Write a result's files into an existing folder, replacing any of the same name.

    The result's own scenario and table are never replaced, nor a scenario.yaml of the user's.

    Parameters
    ----------
    result : from `run`, `compare`, `sweep_result`, `design` or `recognise`.
    folder : where to write.
    figure_formats : of the pictures: any of "png", "svg" and "pdf".
    """
    for kind in figure_formats:
        if kind not in FIGURE_FORMATS:
            raise InputError(f"a figure format is one of {', '.join(FIGURE_FORMATS)}, not {kind!r}")
    with open_results(Path(folder), ["scenario.yaml"], inputs_of(result.scenario)) as results:
        return write_result(result, results, figure_formats)


def write_result(
    result: Result, folder: ResultsFolder, figure_formats: Sequence[str]
) -> list[Path]:
    """As `save`, into a folder that is already open."""
    with style.default_settings():
        return folder.write(_contents(result, list(dict.fromkeys(figure_formats))))


def inputs_of(scenario: Scenario) -> list[Path]:
    """The files that a scenario came from."""
    return [file for file in (scenario.origin, *table_files(scenario)) if file]


def _contents(result: Result, formats: Sequence[str]) -> Contents:
    yield "scenario.yaml", [dump_scenario(result.scenario).encode()]
    if isinstance(result, Run):
        yield from _of_run(result, formats)
    elif isinstance(result, Comparison):
        yield from _of_comparison(result, formats)
    elif isinstance(result, Sweep):
        yield from _of_sweep(result, formats)
    else:
        yield from _of_design(result, formats)


def _of_run(run: Run, formats: Sequence[str]) -> Contents:
    yield "timeline.csv", timeline_csv(run)
    yield "summary.json", [summary_json(run)]
    yield from _in_print("run", run)
    yield from _Picture("timeline", timeline_figure(run)).files(formats)
    if run.scenario.categories:
        yield "categories.csv", categories_csv(run)
    tasking = None
    if any(each.aims for each in run.timelines):
        yield from (picture := _Picture("tasking", tasking_figure(run))).files(formats)
        tasking = picture.drawn("png")
    yield "report.html", [pages.run_page(run, tasking)]


def _of_comparison(comparison: Comparison, formats: Sequence[str]) -> Contents:
    yield "runs.csv", [table_csv(comparison.runs)]
    yield "summary.json", [summary_json(comparison)]
    yield from _in_print("comparison", comparison)
    yield "curves.csv", [table_csv(comparison.curves)]
    if comparison.timelines is not None:
        yield "timelines.csv", long_table_csv(comparison.timelines)
    for stem, draw in (("comparison", comparison_figure), ("curves", curves_figure)):
        yield from _Picture(stem, draw(comparison)).files(formats)
    declared = None
    if len(comparison.requirements):
        yield "requirements.csv", [table_csv(comparison.requirements)]
        yield "declarations.csv", long_table_csv(comparison.declarations)
        picture = _Picture("requirements", requirements_figure(comparison))
        yield from picture.files(formats)
        declared = picture.drawn("png")
    yield "report.html", [pages.comparison_page(comparison, declared)]


def _of_sweep(sweep: Sweep, formats: Sequence[str]) -> Contents:
    yield "sweep.csv", [table_csv(sweep.table)]
    if len(sweep.requirements):
        yield "requirements.csv", [table_csv(sweep.requirements)]
    yield from _in_print("sweep", sweep)
    yield from (picture := _Picture("sweep", sweep_figure(sweep))).files(formats)
    heat_maps = picture.drawn("png") if len(sweep.keys) == 2 else None
    yield "report.html", [pages.sweep_page(sweep, heat_maps)]


def _of_design(design: Design, formats: Sequence[str]) -> Contents:
    suites = design.suites.assign(sensors=design.suites["sensors"].map("+".join))
    yield "suites.csv", [table_csv(suites)]
    yield "declarations.csv", long_table_csv(design.declarations)
    yield "summary.json", [summary_json(design)]
    yield from typesetting.files("design", design_words.tables(design))
    pictures = {}
    for stem, draw in (("design", design_figure), ("declarations", declarations_figure)):
        yield from (picture := _Picture(stem, draw(design))).files(formats)
        pictures[stem] = picture.drawn("png")
    yield "report.html", [pages.design_page(design, pictures)]


def _in_print(stem: str, result: Run | Comparison | Sweep) -> Contents:
    first = [table for table in requirement_tables.of_result(result) if table.rows]
    return typesetting.files(stem, [*first, *tables.for_print(result)])


class _Picture:
    """A figure that is drawn once in each format, for its files and for a page."""

    def __init__(self, stem: str, figure: Figure) -> None:
        self.stem, self.drawn = stem, cache(partial(figure_bytes, figure))

    def files(self, formats: Sequence[str]) -> Contents:
        return ((f"{self.stem}.{kind}", [self.drawn(kind)]) for kind in formats)


def figure_bytes(figure: Figure, kind: str) -> bytes:
    area = figure.get_figwidth() * figure.get_figheight()
    dpi = min(max(round((_PIXELS / area) ** 0.5), _LEAST_DPI), _DPI)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `style` has said so, once
        figure.savefig(buffer, format=kind, dpi=dpi)
    return buffer.getvalue()
