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
from fusion_sim.core.problems import printable, unknown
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
    names: list[str]
    masses: list[Mass]
    notes: list[str]

    @property
    def frame(self) -> Frame:
        return self.masses[0].frame

    def index(self, source: str) -> int:
        """The place of the source with this name or, if none has it, this number from 1."""
        if self.names.count(source) > 1:
            raise InputError(f"several sources are called {source!r}; give its number, from 1")
        numbers = [str(number) for number in range(1, len(self.names) + 1)]
        for choices in (self.names, numbers):
            if source in choices:
                return choices.index(source)
        raise InputError(unknown("source", source, self.names))

    def set_called(self, heading: str) -> tuple[str, ...]:
        """A set, written as a column's heading may be."""
        labels = _members(heading)
        for label in labels:
            if label not in self.frame.classes:
                raise InputError(unknown("class", label, self.frame.classes))
        return _in_order(self.frame, labels)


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
    if len(cells) < 3 or len(cells.columns) < 2:
        raise InputError(
            "expected a header and at least two sources, with at least two columns of sets, "
            "separated by commas, semicolons or tabs"
        )
    # The header names every column, so it is the first of the fullest rows. Titles are above it.
    top = (cells.iloc[:, 1:] != "").sum(axis=1).idxmax()
    header, rows = list(cells.loc[top]), cells[cells.index > top]
    if not 2 <= len(rows) <= MAX_SOURCES:
        raise InputError(f"expected 2 to {MAX_SOURCES} sources below row {top}, found {len(rows)}")
    masses, notes = [], []
    names = [str(number) for number in range(1, len(rows) + 1)]
    if _starts_with_names(header, rows):
        typed = list(rows.iloc[:, 0])
        if not any(typed) and header[0]:
            notes.append(f"The blank column {header[0]} is not read as a class. For one, put 0s.")
        names = [name or number for name, number in zip(typed, names, strict=True)]
        header, rows = header[1:], rows.iloc[:, 1:]
    frame, sets = _sets(header, top)
    for name, (number, *row) in zip(names, rows.itertuples(), strict=True):
        source = f"source {name!r} in row {number}"
        values = [
            _mass(cell, f"{source}, set {set_name(frame, labels)}")
            for cell, labels in zip(row, sets, strict=True)
        ]
        total = math.fsum(values)
        if not _sums_to_one(values):
            raise InputError(f"the masses of {source} sum to {total:.6g}, not 1")
        if abs(total - 1) > 1e-6:
            notes.append(f"The masses of source {name} sum to {total:.6g}, and were rescaled.")
        masses.append(Mass(frame, {s: v / total for s, v in zip(sets, values, strict=True)}))
    for label in frame:
        if len(label) > 1 and set(label) <= set(frame):
            notes.append(f'{label} is read as one class. For a set, write "{",".join(label)}".')
    return Sources(path, names, masses, notes)


def _starts_with_names(header: list[str], rows: pd.DataFrame) -> bool:
    """Whether the first column names the sources, or holds masses as the others do.

    It holds masses if the rows then sum to 1. Names may be numbers too, and a table may have a
    mistake, so otherwise the reading under which the rows sum nearer to 1 is taken.
    """
    if not header[0]:
        return True
    if (rows.iloc[:, 0] == "").all():
        return not any(header[0] in _members(heading) for heading in header[1:] if heading)
    values = rows.map(_number).astype(float)
    masses = values.where((values >= 0) & (values <= 1))
    if all(_sums_to_one(list(row)) for row in masses.itertuples(index=False)):
        return False
    error_as_names = (masses.iloc[:, 1:].sum(axis=1) - 1).abs().sum()
    error_as_masses = (masses.sum(axis=1) - 1).abs().sum()
    return bool(error_as_names <= error_as_masses)


def _in_order(frame: Frame, labels: list[str]) -> tuple[str, ...]:
    """A set's classes in the frame's order. No labels stand for the whole frame."""
    return frame.from_bitmask(frame.to_bitmask(labels or frame.classes))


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
    sets = [_in_order(frame, labels) for labels in members]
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
    value = _number(cell)
    if not 0 <= value <= 1:
        raise InputError(f"{where}: expected a mass from 0 to 1, found {cell!r}")
    return value


def _number(cell: str) -> float:
    """NaN for text. A mass is at most 1, so a comma in it can only mark decimals.

    >>> [_number(cell) for cell in ("0,25", "25%", "1/4", "０．２５", "-", "radar")]
    [0.25, 0.25, 0.25, 0.25, 0.0, nan]
    """
    text = unicodedata.normalize("NFKC", cell).replace(",", ".").lower()  # also full-width digits
    if text in ("", "-", "–", "—"):
        return 0.0
    found = _NUMBER.fullmatch(text)
    if found is None:
        return math.nan
    divisor = 100 if "%" in text else float(found["bottom"] or 1)
    return float(found["top"]) / divisor


def _sums_to_one(values: list[float]) -> bool:
    """Within what rounding can move a sum by: half a unit of the last place for each mass."""
    places = 0
    while places < 6 and any(abs(round(value, places) - value) >= 1e-9 for value in values):
        places += 1
    count = sum(value > 0 for value in values)
    tolerance = min(max(count * 10.0**-places / 2, 0.001), 0.02)
    return abs(math.fsum(values) - 1) <= tolerance + 1e-9
