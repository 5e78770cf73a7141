"""From a figure to the bytes of an image."""

import io
import math
import warnings
import zlib
from typing import Any

from matplotlib.figure import Figure

from fusion_sim.report.parts import Picture

_DPI, _LEAST_DPI, _PIXELS = 200, 90, 4e6  # large figures get fewer dots per inch


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """A figure as a "png", "svg" or "pdf" file."""
    area = figure.get_figwidth() * figure.get_figheight()
    dpi = min(max(round(math.sqrt(_PIXELS / area)), _LEAST_DPI), _DPI)
    buffer = io.BytesIO()
    # Run lengths suit flat colours: the file is a tenth larger, and takes two thirds of the time.
    options: dict[str, Any] = {"pil_kwargs": {"compress_type": zlib.Z_RLE}} if kind == "png" else {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `style` has said so, once
        figure.savefig(buffer, format=kind, dpi=dpi, **options)
    return buffer.getvalue()


class Gallery:
    """A result's pictures. Each is drawn once, though both a file and the page may show it."""

    def __init__(self, result: object) -> None:
        self._result = result
        self._figures: dict[str, Figure] = {}
        self._images: dict[tuple[str, str], bytes] = {}

    def figure(self, picture: Picture[Any]) -> Figure:
        if picture.stem not in self._figures:
            self._figures[picture.stem] = picture.draw(self._result)
        return self._figures[picture.stem]

    def image(self, picture: Picture[Any], kind: str) -> bytes:
        key = picture.stem, kind
        if key not in self._images:
            self._images[key] = figure_bytes(self.figure(picture), kind)
        return self._images[key]
