"""report.html, one file that holds its styles, scripts and data, and a result in a notebook."""

import base64
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.transforms import Bbox

from fusion_sim.core.problems import counted
from fusion_sim.report import wording
from fusion_sim.report.descriptions import description_of
from fusion_sim.report.export.summary import jsonable
from fusion_sim.report.figures import style
from fusion_sim.report.figures.rendering import Gallery
from fusion_sim.report.parts import NOTEBOOK, PAGE, Interactive, Medium, Picture, TablePart

_PIXELS_PER_INCH = 96


@dataclass(frozen=True)
class _Image:
    """A picture as the templates need it."""

    base64: str  # of the PNG
    width: int  # pixels
    colour_scales: list[Bbox]  # the panels whose colours are values, which no theme may change

    @property
    def width_on_page(self) -> int:
        """So that its lettering is about as large as the page's."""
        return round(1.25 * self.width)


def page(result: object, gallery: Gallery) -> str:
    """The whole of report.html, which works offline."""
    return _render("page.html", PAGE, result, gallery)


def notebook(result: object) -> str:
    """A result's picture, its main table and its notes, with no script."""
    with style.default_settings():
        return _render("notebook.html", NOTEBOOK, result, Gallery(result))


def _render(template: str, medium: Medium, result: object, gallery: Gallery) -> str:
    """The template gets each part with its content. parts.html has a macro for each kind."""
    description = description_of(result)
    sections, view = [], None
    for part in description.parts_on(medium, result):
        content = _content(part, result, gallery)
        sections.append((type(part).__name__, part, content))
        if isinstance(part, Interactive):
            view = content
    return (
        _environment()
        .get_template(template)
        .render(
            about=description.about(result),
            notes_last=description.notes_last,
            sections=sections,
            data=jsonable(view.data) if view else {},
            scripts=view.scripts if view else (),
            version=version("fusion-sim"),
        )
    )


def _content(part: Any, result: object, gallery: Gallery) -> Any:
    if isinstance(part, TablePart):
        return part.tables(result)
    if isinstance(part, Picture):
        return _image(part, gallery)
    return part.make(result)


def _image(picture: Picture[Any], gallery: Gallery) -> _Image:
    png, figure = gallery.image(picture, "png"), gallery.figure(picture)
    scales = [ax for ax in figure.axes if ax.images or ax.get_label() == "<colorbar>"]
    return _Image(
        base64=base64.b64encode(png).decode(),
        width=round(figure.get_figwidth() * _PIXELS_PER_INCH),
        colour_scales=[ax.get_position() for ax in scales],
    )


def _with_code(note: str) -> Markup:
    """A note with the keys that it has in backticks set as code.

    >>> print(_with_code("Set `a<b`"))
    Set <code>a&lt;b</code>
    """
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(note))))


@cache
def _environment() -> Environment:
    loader = PackageLoader("fusion_sim.report.page")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals["inline"] = lambda name: Markup(loader.get_source(environment, name)[0])
    environment.filters.update(seconds=wording.seconds, counted=counted, with_code=_with_code)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
