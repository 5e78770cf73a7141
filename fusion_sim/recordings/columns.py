"""The columns that a layout names, found in a sheet and read as rows.

Rows are a data frame with `file`, `line`, a column for each role, and each feed's slots. Times are
ticks, and a label of "" is none.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Floats
from fusion_sim.core.problems import Key, Problem, ScenarioError, quoted, refuse, suggestion
from fusion_sim.recordings import cells, clocks, masses
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.sheet import Sheet


class Columns:
    """Notes all that is wrong with one sheet before it stops."""

    def __init__(self, sheet: Sheet, layout: Layout, optional: Collection[str] = ()) -> None:
        self.sheet, self.layout = sheet, layout
        self.problems: list[Problem] = []
        self.roles: dict[str, int] = {}
        self.clocks: dict[str, int] = {}
        self.slots: dict[str, int] = {}
        for role, name in layout.roles.items():
            if role not in optional or sheet.called(name):
                (self.clocks if role == "time" else self.roles).update(
                    self.find(role, name, ("data", role))
                )

    def find(self, slot: str, name: str, setting: Key) -> dict[str, int]:
        """The slot and the column with this name, if there is one."""
        if found := self._distinct(self.sheet.called(name), setting):
            return {slot: found[0]}
        self._missing(setting, f"no column {quoted(name)}", name)
        return {}

    def resolve(self, feed: Feed) -> Feed:
        """The feed with its columns as the header spells them, pattern by pattern."""
        roles = {column: role for role, column in (self.roles | self.clocks).items()}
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

    def rows(self, feeds: Collection[Feed] = ()) -> pd.DataFrame:
        """The values of the roles and of these resolved feeds."""
        for feed in feeds:
            for slot, name in zip(feed.slots, feed.columns, strict=True):
                self.slots |= self.find(slot, name, ("sensors", feed.name, "columns"))
        sheet, layout, measured = self.sheet, self.layout, sorted(set(self.slots.values()))
        counted = [c for c in self.clocks.values() if clocks.holds_numbers(sheet, c, layout)]
        rows: dict[str, Any] = {"file": sheet.source, "line": sheet.lines}
        if mark := layout.decimal or self._attempt(cells.decimal_mark, measured + counted):
            numbers = {
                column: self._attempt(
                    cells.read_numbers, column, mark, layout.codes(sheet.header[column])
                )
                for column in measured
            }
            rows |= {slot: numbers[column] for slot, column in self.slots.items()}
            for slot, column in self.clocks.items():
                rows[slot] = self._attempt(clocks.read_ticks, column, mark, layout)
        for role, column in self.roles.items():
            is_blank = layout.is_no_label if role == "label" else None
            rows[role] = self._attempt(cells.read_names, column, is_blank)
        if self.problems:
            raise ScenarioError(self.problems)
        table = pd.DataFrame(rows)
        for feed in feeds:
            if feed.holds_masses:
                table[feed.slots] = self._masses(feed, table[feed.slots].to_numpy(float))
        return table

    def _masses(self, feed: Feed, rows: Floats) -> Floats:
        if (wrong := masses.unsound(rows)).any():
            found = ", ".join(f"{each:g}" for each in np.nan_to_num(rows[wrong][0]))
            message = (
                f"the masses of {quoted(feed.name)} must be 0 or more and sum to 1; found {found}. "
                "Mass on no class in particular needs a column under 'any'"
            )
            refuse(self.sheet.source, message, self.sheet.lines[int(wrong.argmax())])
        return masses.completed(rows)

    def _attempt(self, read: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return read(self.sheet, *arguments)
        except ScenarioError as error:
            self.problems += error.problems
            return None

    def _note(self, setting: Key, message: str) -> None:
        self.problems.append(Problem(self.sheet.source, None, "", message, setting))

    def _missing(self, key: Key, message: str, name: str) -> None:
        header = [column for column in self.sheet.header if column]
        hint = suggestion(name, header)
        if 2 * sum(bool(cells.NUMBER.fullmatch(column)) for column in header) >= len(header):
            hint += ". If the file has no header, name its columns in data.header"
        elif not "".join([name, *header]).isascii() and not hint.endswith("?"):
            hint += ". If these names are garbled, set data.encoding"
        self._note(key, f"{message}; {hint}")

    def _distinct(self, columns: list[int], key: Key) -> list[int]:
        if len(columns) > 1:
            name = quoted(self.sheet.header[columns[0]])
            message = f"columns {columns[0] + 1} and {columns[1] + 1} are both called {name}"
            self._note(key, f"{message}; rename one in the table")
        return columns
