"""A table with a row per source and a column per set, as papers print it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fusion_sim.belief import Frame, Mass
from fusion_sim.core.errors import InputError
from fusion_sim.report.wording import printable
from fusion_sim.workbench.cells import read_cells

EXAMPLES = {"deng2004": Path(__file__).with_name("deng2004.csv")}
MAX_SOURCES, MAX_SETS = 200, 1024
WHOLE_FRAME, EMPTY_SET = "any", "∅"
_FRAME_SIGNS = (WHOLE_FRAME, "θ", "ω")
_NUMBER = re.compile(r"(?P<top>[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?) ?(%|/ ?(?P<bottom>[1-9]\d*))?")


@dataclass(frozen=True)
class Sources:
    """The masses of a table's rows, and what the user should know about how they were read."""

    path: Path
    masses: list[Mass]
    notes: list[str]


def read_sources(name: str) -> Sources:
    """From a file, or the name of a bundled example."""
    path = EXAMPLES[name] if name in EXAMPLES and not Path(name).is_file() else Path(name)
    try:
        return _sources(path, read_cells(path))
    except InputError as error:
        raise InputError(printable(f"{name}: {error}")) from None


def set_name(frame: Frame, labels: Sequence[str]) -> str:
    """A set as a column's heading."""
    return WHOLE_FRAME if len(labels) == len(frame) else ",".join(labels) or EMPTY_SET


def _sources(path: Path, cells: pd.DataFrame) -> Sources:
    if len(cells) < 3 or len(cells.columns) < 3:
        raise InputError(
            "expected a header and at least two sources, with a column of names and at least two "
            "of sets, separated by commas, semicolons or tabs"
        )
    # The header names every column, so it is the first of the fullest rows. Titles are above it.
    top = (cells.iloc[:, 1:] != "").sum(axis=1).idxmax()
    frame, sets = _sets(list(cells.loc[top])[1:], top)
    rows = cells[cells.index > top]
    if not 2 <= len(rows) <= MAX_SOURCES:
        raise InputError(f"expected 2 to {MAX_SOURCES} sources below row {top}, found {len(rows)}")
    masses, notes = [], []
    for number, name, *row in rows.itertuples():
        source = f"source {name!r} in row {number}"
        values = [
            _mass(cell, f"{source}, set {set_name(frame, labels)}")
            for cell, labels in zip(row, sets, strict=True)
        ]
        total = math.fsum(values)
        if abs(total - 1) > _rounding(values) + 1e-9:
            raise InputError(f"the masses of {source} sum to {total:.6g}, not 1")
        if abs(total - 1) > 1e-6:
            notes.append(f"The masses of {name} sum to {total:.6g}, and were rescaled.")
        masses.append(Mass(frame, {s: v / total for s, v in zip(sets, values, strict=True)}))
    for label in frame:
        if len(label) > 1 and set(label) <= set(frame):
            notes.append(f'{label} is read as one class. For a set, write "{",".join(label)}".')
    return Sources(path, masses, notes)


def _sets(header: list[str], row: int) -> tuple[Frame, list[tuple[str, ...]]]:
    """The classes, in the order in which the header first names them, and each column's set."""
    if len(header) > MAX_SETS:
        raise InputError(f"has more than the limit of {MAX_SETS:,} sets")
    if any(not cell or re.fullmatch(r"0?[.,]\d+", cell) for cell in header):
        raise InputError(f"every column needs a set as its heading, at or above row {row}")
    members = [_members(cell) for cell in header]
    classes = list(dict.fromkeys(label for labels in members for label in labels))
    if len(classes) < 2:
        raise InputError(
            "the header must name every class, and at least two; a column may be blank"
        )
    frame = Frame(classes)
    sets = [frame.from_bitmask(frame.to_bitmask(labels or classes)) for labels in members]
    for index, labels in enumerate(sets):
        if (first := sets.index(labels)) < index:
            raise InputError(
                f"the columns {header[first]!r} and {header[index]!r} are the same set"
            )
    return frame, sets


def _members(heading: str) -> list[str]:
    """The classes in a heading; none for the whole frame.

    >>> _members("A, C"), _members("m({A,C})"), _members("A ∪ C"), _members("Θ")
    (['A', 'C'], ['A', 'C'], ['A', 'C'], [])
    """
    text = unicodedata.normalize("NFC", heading)
    for wrapper in (r"m ?\((.*)\)", r"\{(.*)\}"):
        if found := re.fullmatch(wrapper, text):
            text = found[1].strip()
    if text.casefold() in _FRAME_SIGNS:
        return []
    labels = [label.strip() for label in re.split("[,，∪]", text)]
    if any(label.casefold() in ("", EMPTY_SET, *_FRAME_SIGNS) for label in labels):
        raise InputError(f"the heading {heading!r} is not a class, a list of classes or `any`")
    return labels


def _mass(cell: str, where: str) -> float:
    """A mass is at most 1, so a comma in it can only mark decimals.

    >>> [_mass(cell, "") for cell in ("0,25", "25%", "1/4", "０．２５", "-")]
    [0.25, 0.25, 0.25, 0.25, 0.0]
    """
    text = unicodedata.normalize("NFKC", cell).replace(",", ".").lower()  # also full-width digits
    if text in ("", "-", "–", "—"):
        return 0.0
    if found := _NUMBER.fullmatch(text):
        value = float(found["top"]) / (100 if "%" in text else float(found["bottom"] or 1))
        if 0 <= value <= 1:
            return value
    raise InputError(f"{where}: expected a mass from 0 to 1, found {cell!r}")


def _rounding(values: list[float]) -> float:
    """How far rounding can move a row's sum: half a unit of the last place for each mass."""
    places = next((n for n in range(6) if all(abs(round(v, n) - v) < 1e-9 for v in values)), 6)
    return min(max(sum(map(bool, values)) * 10.0**-places / 2, 0.001), 0.02)
