"""The results folder: a result in every medium that is a file. All appear together, or none."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from fusion_sim.core.errors import InputError
from fusion_sim.experiment.display import Pictured
from fusion_sim.report.descriptions import DESCRIPTIONS, description_of
from fusion_sim.report.figures import style
from fusion_sim.report.figures.rendering import Gallery
from fusion_sim.report.page.html import page
from fusion_sim.report.parts import FOLDER, Description, File, NumberedFiles, Picture
from fusion_sim.report.text import typesetting
from fusion_sim.scenario import Scenario, table_files
from fusion_sim.storage.results_folder import Contents, ResultsFolder, open_results

Result: TypeAlias = Pictured
FIGURE_FORMATS = ("png", "svg", "pdf")


def _file_names(description: Description[Any]) -> Iterator[str]:
    yield from ("report.html", *typesetting.file_names(description))
    for part in description.parts:
        if isinstance(part, File | NumberedFiles):
            yield part.name
        elif isinstance(part, Picture):
            yield from (f"{part.stem}.{kind}" for kind in FIGURE_FORMATS)


RESULT_FILES = frozenset(name for each in DESCRIPTIONS for name in _file_names(each))


def save(result: Result, folder: Path, *, figure_formats: Sequence[str] = ("png",)) -> list[Path]:
    """Write a result's files into an existing folder.

    As with the commands, a file is replaced only if fusion-sim wrote it and it is unchanged. Any
    other in the way is an error, and so is the result's own scenario or table.

    Parameters
    ----------
    result : from `run`, `compare`, `sweep_result`, `design` or `recognise`.
    folder : where to write.
    figure_formats : of the pictures: any of "png", "svg" and "pdf".
    """
    for kind in figure_formats:
        if kind not in FIGURE_FORMATS:
            raise InputError(f"a figure format is one of {', '.join(FIGURE_FORMATS)}, not {kind!r}")
    description = description_of(result)
    inputs = [file for each in description.about(result).scenarios for file in inputs_of(each)]
    # An earlier result may have had more of these, which would seem to belong to this one.
    numbered = [part.name for part in description.parts if isinstance(part, NumberedFiles)]
    with open_results(Path(folder), numbered, inputs) as results:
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
    description, gallery = description_of(result), Gallery(result)
    for part in description.parts_on(FOLDER, result):
        if isinstance(part, File):
            made = part.make(result)
            yield part.name, [made] if isinstance(made, bytes) else made
        elif isinstance(part, NumberedFiles):
            yield from ((name, [made]) for name, made in part.by_name(result).items())
        elif isinstance(part, Picture):
            for kind in formats:
                yield f"{part.stem}.{kind}", [gallery.image(part, kind)]
    yield from typesetting.files_of(result)
    yield "report.html", [page(result, gallery).encode()]
