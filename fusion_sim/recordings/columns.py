"""The columns that a layout names, found in a sheet and read as rows.

Rows are a data frame with `file`, `line`, a column for each role, and each feed's slots. Times are
ticks, and a label of "" is none.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Floats
from fusion_sim.core.problems import Key, Problem, ScenarioError, quoted, refuse, suggestion
from fusion_sim.recordings import cells, masses
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.sheet import Sheet
from fusion_sim.recordings.times import NUMBER, Form


class ColumnReader:
    """Notes all that is wrong with one sheet before it stops.

    The `optional` roles, which may include the time, are read only if the sheet has them.
    """

    def __init__(self, sheet: Sheet, layout: Layout, optional: Collection[str] = ()) -> None:
        self.sheet, self.layout = sheet, layout
        self.problems: list[Problem] = []
        self.roles: dict[str, int] = {}
        self.clocks: dict[str, list[int]] = {}
        self.form: Form | None = None  # of the times that were read last
        for role, name in layout.roles.items():
            if role not in optional or sheet.called(name):
                for column in self.find(name, ("data", role)):
                    self.roles[role] = column
        names = layout.time_columns
        if names and ("time" not in optional or all(map(sheet.called, names))):
            found = [column for name in names for column in self.find(name, ("data", "time"))]
            self.clocks = {"time": found} if len(found) == len(names) else {}

    def find(self, name: str, setting: Key) -> list[int]:
        """The column with this name, if there is one."""
        found = self.sheet.called(name)
        if not found:
            self._missing(setting, f"no column {quoted(name)}", name)
        if len(found) > 1:
            twice = quoted(self.sheet.header[found[0]])
            message = f"columns {found[0] + 1} and {found[1] + 1} are both called {twice}"
            self._note(setting, f"{message}; rename one in the table")
        return found[:1]

    def resolve(self, feed: Feed) -> Feed:
        """The feed with its columns as the header spells them, pattern by pattern."""
        roles = {column: role for role, column in self.roles.items()}
        roles |= dict.fromkeys(self.clocks.get("time", ()), "time")
        roles |= {column: "where" for name in feed.where for column in self.sheet.called(name)}
        names: list[str] = []
        for index, pattern in enumerate(feed.columns):
            key: Key = ("sensors", feed.name, "columns", index)
            matched = self.sheet.matching(pattern)
            if feed.holds_masses:
                key, matched = ("sensors", feed.name, "masses"), self.sheet.called(pattern)
            found = [column for column in matched if column not in roles]
            if matched and not found:
                message = f"matches only the {roles[matched[0]]} column, which no sensor may read"
                self._note(key, f"{quoted(pattern)} {message}")
            elif not found:
                self._missing(key, f"{quoted(pattern)} matches no column", pattern)
            names += [self.sheet.header[column] for column in found]
        return feed.model_copy(update={"columns": tuple(dict.fromkeys(names))})

    def leave_out_units(self, feeds: Collection[Feed]) -> None:
        """Take the rows of units, which loggers write below the header, out of the sheet."""
        called = self.sheet.called
        measured = [column for feed in feeds for name in feed.columns for column in called(name)]
        named = [column for feed in feeds for name in feed.where for column in called(name)]
        units = cells.rows_of_units(
            self.sheet,
            measured,
            self.clocks.get("time", []),
            [*self.roles.values(), *named],
            self.layout,
        )
        self.sheet = self.sheet.without(units, "of units")

    def rows(self, feeds: Sequence[Feed] = ()) -> pd.DataFrame:
        """The values of the roles and of resolved feeds, which share their `where` and `rate`."""
        slots = {
            slot: column
            for feed in feeds
            for slot, name in zip(feed.slots, feed.columns, strict=True)
            for column in self.find(name, ("sensors", feed.name, "columns"))
        }
        sheet, layout = self._chosen(feeds[0]) if feeds else self.sheet, self.layout
        clocks = {} if feeds and layout.rate_of(feeds[0]) else self.clocks
        measured = sorted(set(slots.values()))
        rows: dict[str, Any] = {"file": sheet.source, "line": pd.Index(sheet.lines).to_numpy()}
        if not len(sheet.lines):
            self.require_sound()
            return pd.DataFrame()
        counted = [each[0] for each in clocks.values() if cells.holds_numbers(sheet, each, layout)]
        if mark := layout.decimal or self._attempt(cells.decimal_mark, sheet, measured + counted):
            numbers = {
                column: self._attempt(
                    cells.read_numbers, sheet, column, mark, layout.codes(sheet.header[column])
                )
                for column in measured
            }
            rows |= {slot: numbers[column] for slot, column in slots.items()}
            for slot, columns in clocks.items():
                if times := self._attempt(cells.read_times, sheet, columns, mark, layout):
                    rows[slot], folds, self.form = times
                    rows["fold"] = np.maximum(folds, rows.get("fold", 0))
        for role, column in self.roles.items():
            is_blank = layout.is_no_label if role == "label" else None
            rows[role] = self._attempt(cells.read_names, sheet, column, is_blank)
        self.require_sound()
        for feed in feeds:
            if feed.holds_masses:
                given = np.column_stack([rows[slot] for slot in feed.slots])
                rows |= zip(feed.slots, _masses(feed, given, sheet).T, strict=True)
        return pd.DataFrame(rows)

    def require_sound(self) -> None:
        """Stop, if any problem has been noted."""
        if self.problems:
            raise ScenarioError(self.problems)

    def _chosen(self, feed: Feed) -> Sheet:
        """The rows that a sensor's `where` selects."""
        sheet = self.sheet
        for name, value in feed.where.items():
            for column in self.find(name, ("sensors", feed.name, "where", name)):
                codes, spellings = sheet.spellings(column)
                fits = np.array(
                    [cells.plain(each) == cells.plain(value) for each in spellings], bool
                )
                sheet = sheet.take(np.flatnonzero(fits[codes]))
        return sheet

    def _attempt(self, read: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return read(*arguments)
        except ScenarioError as error:
            self.problems += error.problems
            return None

    def _note(self, setting: Key, message: str) -> None:
        self.problems.append(Problem(self.sheet.source, None, "", message, setting))

    def _missing(self, key: Key, message: str, name: str) -> None:
        header = [column for column in self.sheet.header if column]
        hint = suggestion(name, header)
        if 2 * sum(bool(NUMBER.fullmatch(column)) for column in header) >= len(header):
            setting = "data.labels_header" if "start" in self.clocks else "data.header"
            hint += f". If the file has no header, name its columns in {setting}"
        elif not "".join([name, *header]).isascii() and not hint.endswith("?"):
            hint += ". If these names are garbled, set data.encoding"
        self._note(key, f"{message}; {hint}")


def _masses(feed: Feed, rows: Floats, sheet: Sheet) -> Floats:
    if (wrong := masses.unsound(rows)).any():
        found = ", ".join(f"{each:g}" for each in np.nan_to_num(rows[wrong][0]))
        message = (
            f"the masses of {quoted(feed.name)} must be 0 or more and sum to 1; found {found}. "
            "Mass on no class in particular needs a column under 'any'"
        )
        refuse(sheet.source, message, sheet.lines[int(wrong.argmax())])
    return masses.completed(rows)
