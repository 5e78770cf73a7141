"""The look of the figures, set on each artist so that Matplotlib's settings stay the user's."""

import logging
import zlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from fusion_sim.core.problems import printable

# Okabe and Ito's colours without the yellow, then three of Paul Tol's. Colour is never the only
# cue: each series also has a marker, and a pair of them repeats only after 90 series.
_OKABE_ITO = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7")
COLOURS = (*_OKABE_ITO, "#332288", "#999933", "#882255")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "h")
# Lengths of ink and of gap, in line widths. Plain dashes are left for limits.
DASHES = ((), (1, 1.2), (6, 1.5, 1, 1.5), (9, 2), (2.5, 1.2), (5, 1.2, 1, 1.2, 1, 1.2), (1, 3))
INK, MUTED, FAINT = "#1a1a1a", "#666666", "#e4e4e4"
SMALL, NORMAL, TICK = 8, 9, 2.5  # points
_LONGEST_NAME = 28


class Pen(NamedTuple):
    """How a series is drawn."""

    colour: str
    marker: str


# The strategies that are compared by default have colours that no other strategy takes.
_USUAL = ("dempster", "uncorrected", "textbook", "vote", "best_sensor", "resilient")
_OTHERS = ("yager", "pcr6", "murphy", "cautious", "bayes", "joint")
_SPARE = (*COLOURS[6:], "#117733", "#8C510A", "#AA4499", "#44AA99", "#CC6677", "#7F7FE0")
_PRESET_PENS = {
    **dict(zip(_USUAL, map(Pen, _OKABE_ITO, MARKERS), strict=True)),
    **dict(zip(_OTHERS, map(Pen, _SPARE, "X<>hsD"), strict=False)),
    "oracle": Pen(MUTED, "h"),
}


def default_settings() -> AbstractContextManager[None]:
    """Set aside the user's Matplotlib settings, which may need LaTeX or hide our colours."""
    return matplotlib.style.context("default")


def colour(index: int) -> str:
    """The colour of a class or a sensor."""
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """The marker of a class or a sensor."""
    return MARKERS[index % len(MARKERS)]


def dash(index: int) -> tuple[int, tuple[float, ...]]:
    """The line style of a series. The first is solid."""
    return 0, DASHES[index % len(DASHES)]


def strategy_pens(strategies: Iterable[str]) -> dict[str, Pen]:
    """Each strategy's colour and marker, in the order given.

    They follow from its name, and so stay the same between studies. Only a name that would share
    a colour with another in this study moves on to the next free one.
    """
    names = list(strategies)
    pens = {name: _PRESET_PENS[name] for name in names if name in _PRESET_PENS}
    for name in sorted(set(names) - set(pens)):
        start, taken = zlib.crc32(name.encode(errors="replace")), list(pens.values())
        steps = range(start, start + len(_SPARE) * len(MARKERS))
        choices = [Pen(_SPARE[step % len(_SPARE)], marker(step)) for step in steps]
        colours = [pen.colour for pen in taken]
        pens[name] = min(choices, key=lambda pen: (pen in taken, colours.count(pen.colour)))
    return {name: pens[name] for name in names}


def literal(name: object, longest: int = _LONGEST_NAME) -> str:
    r"""A name that Matplotlib draws as typed, with its middle cut out if it is too long.

    >>> print(literal("$x$"), literal("abcdefghijklmnop", longest=9))
    \$x\$ abcd…mnop
    """
    text = printable(name)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-((longest - 1) // 2) :]}"
    return text.replace("$", r"\$")


def finish(ax: Axes) -> Axes:
    """Quieten the frame, and give names the fonts that they need."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL, length=TICK, color=MUTED)
    ax.set_axisbelow(True)
    texts = [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
    for text in texts[:3]:
        text.set_fontsize(NORMAL)
    with_fonts([*texts, *(t.label1 for axis in (ax.xaxis, ax.yaxis) for t in axis.majorTicks)])
    return ax


def legend(
    owner: Axes | Figure, handles: Sequence[Artist], names: Sequence[str], **options: Any
) -> Legend:
    """A legend of users' names."""
    # Matplotlib leaves out labels that start with an underscore, so names go in afterwards.
    made = owner.legend(handles, ["-"] * len(names), frameon=False, fontsize=SMALL, **options)
    for text, name in zip(made.get_texts(), names, strict=True):
        text.set_text(literal(name))
    with_fonts(made.get_texts())
    return made


def with_fonts(texts: Iterable[Text]) -> None:
    """Add installed fonts for the characters that the texts' own font lacks, such as Chinese."""
    for text in texts:
        if not text.get_text().isascii():
            own = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
            lacking = [each for each in text.get_text() if not own.get_char_index(ord(each))]
            families = [family for each in lacking if (family := _family_with(each))]
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))


@cache
def _family_with(character: str) -> str | None:
    for font in _installed_fonts():
        if font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    _say_that_a_font_is_missing()
    return None


@cache
def _say_that_a_font_is_missing() -> None:
    logging.getLogger(__name__).warning(
        "Some characters of names are boxes in the figures, as no installed font has them. "
        "For Chinese, Japanese and Korean, install Noto Sans CJK."
    )


@cache
def _installed_fonts() -> list[font_manager.FontEntry]:
    """Upright fonts, sans-serif and Simplified Chinese first."""
    manager = font_manager.fontManager
    # Matplotlib's list is cached on disk, and lacks the fonts that were installed since.
    present = set(font_manager.findSystemFonts())
    for path in sorted(present - {font.fname for font in manager.ttflist}):
        try:
            manager.addfont(path)
        except (OSError, RuntimeError, NotImplementedError):  # bitmap fonts, such as emoji
            continue
    fonts = [font for font in manager.ttflist if font.fname in present and font.style == "normal"]
    return sorted(fonts, key=lambda f: ("Sans" not in f.name, "SC" not in f.name, f.name, f.fname))
