"""A table's cells, in named columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NoReturn

from fusion_sim import limits
from fusion_sim.problems import composed, quoted, refuse

Records = Iterable[tuple[int, list[str]]]  # the cells of each row, with its line
TOO_LARGE = "larger than the limit of {:,} bytes, unpacked"


@dataclass(frozen=True)
class Sheet:
    """The cells below the header, without blank rows."""

    source: str
    header: list[str]
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    delimiter: str = ","

    def refuse(self, column: int, row: int, message: str) -> NoReturn:
        """Stop at one cell."""
        refuse(self.source, message, self.lines[row], f"column {quoted(self.header[column])}")

    def called(self, name: str) -> list[int]:
        """Columns with this very name, even if it looks like a glob, as `speed [m/s]` does."""
        exact = [i for i, column in enumerate(self.header) if column == tidy(name)]
        return exact or [
            i for i, column in enumerate(self.header) if folded(column) == folded(name)
        ]

    def matching(self, pattern: str) -> list[int]:
        """Columns with this name, or else those that it matches as a glob."""
        names = self.header
        # Letter case counts only in a table that uses it to tell columns apart.
        if len(set(names)) == len(set(map(folded, names))):
            names, pattern = [folded(name) for name in names], folded(pattern)
        return self.called(pattern) or [
            i for i, name in enumerate(names) if name and fnmatchcase(name, pattern)
        ]


def tidy(name: str) -> str:
    """A column's name on one line."""
    return composed(" ".join(name.split()))


def folded(name: str) -> str:
    """What is the same in all spellings of a column's name."""
    return tidy(name).casefold()


def likeness(cells: list[str], wanted: set[str]) -> tuple[int, int]:
    """How much a row is like the header: the folded names that it has, or else its width."""
    named = len(wanted.intersection(map(folded, cells)))
    return named, 0 if named else sum(map(bool, cells))


def from_records(source: str, records: Records, delimiter: str = ",") -> Sheet:
    """The sheet whose header is the first record."""
    records = iter(records)
    first, header = next(records)
    header = [tidy(name) for name in header]
    width = max(i for i, name in enumerate(header) if name) + 1
    body: list[str] = []  # flat, since a list for each row would keep the garbage collector busy
    lines, count = [], 0
    for line, cells in records:
        count += len(cells) or 1
        if count > limits.TABLE_CELLS:
            refuse(source, f"more than the limit of {limits.TABLE_CELLS:,} cells", line)
        if not any(map(str.strip, cells)):
            continue
        if len(cells) < width or (len(cells) > width and any(map(str.strip, cells[width:]))):
            message = (
                f"expected {width} cells, as in the header on line {first}; found {len(cells)}"
            )
            if len(cells) > width and delimiter == ",":
                message += "; a cell with a comma in it needs quotes"
            refuse(source, message, line)
        body += cells[:width]
        lines.append(line)
    if not body:
        refuse(source, "no rows below the header", first)
    return Sheet(source, header[:width], [body[i::width] for i in range(width)], lines, delimiter)
