"""The columns that a layout names, found in a sheet and read as rows.

Rows are a data frame with `file`, `line`, a column for each role, and each feed's slots.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from fusion_sim.problems import Key, Problem, ScenarioError, quoted, suggestion
from fusion_sim.recordings import cells, clocks
from fusion_sim.recordings.layout import Feed, Layout
from fusion_sim.recordings.sheet import Sheet


class Columns:
    """Notes all that is wrong before it stops."""

    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet, self.layout = sheet, layout
        self.problems: list[Problem] = []
        self.roles: dict[str, int] = {}
        self.slots: dict[str, int] = {}
        for role, name in layout.roles.items():
            if found := self._distinct(sheet.called(name), ("data", role)):
                self.roles[role] = found[0]
            else:
                self._missing(("data", role), f"no column {quoted(name)}", name)

    def resolve(self, feed: Feed) -> Feed:
        """The feed with its columns as the header spells them, pattern by pattern."""
        roles = {column: role for role, column in self.roles.items()}
        columns: dict[str, int] = {}
        for index, pattern in enumerate(feed.columns):
            key = ("sensors", feed.name, "columns", index)
            matched = self.sheet.matching(pattern)
            found = self._distinct([column for column in matched if column not in roles], key)
            if matched and not found:
                message = f"matches only the {roles[matched[0]]} column, which no sensor may read"
                self._note(key, f"{quoted(pattern)} {message}")
            elif not found:
                self._missing(key, f"{quoted(pattern)} matches no column", pattern)
            columns |= {self.sheet.header[column]: column for column in found}
        feed = feed.model_copy(update={"columns": tuple(columns)})
        self.slots |= zip(feed.slots, columns.values(), strict=True)
        return feed

    def rows(self) -> pd.DataFrame:
        """The values of the roles and of the feeds that were resolved."""
        sheet, time = self.sheet, self.roles.get("time")
        numeric = sorted(set(self.slots.values()))
        counted = (
            [time] if time is not None and clocks.holds_numbers(sheet, time, self.layout) else []
        )
        rows: dict[str, Any] = {"file": sheet.source, "line": sheet.lines}
        if mark := self.layout.decimal or self._attempt(cells.decimal_mark, numeric + counted):
            numbers = {
                column: self._attempt(cells.read_numbers, column, mark) for column in numeric
            }
            rows |= {slot: numbers[column] for slot, column in self.slots.items()}
            if time is not None:
                rows["time"] = self._attempt(clocks.read_ticks, time, mark, self.layout)
        for role, column in self.roles.items():
            if role != "time":
                rows[role] = self._attempt(cells.read_names, column)
        if self.problems:
            raise ScenarioError(self.problems)
        return pd.DataFrame(rows)

    def _attempt(self, read: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return read(self.sheet, *arguments)
        except ScenarioError as error:
            self.problems += error.problems
            return None

    def _note(self, setting: Key, message: str) -> None:
        self.problems.append(Problem(self.sheet.source, None, "", message, setting))

    def _missing(self, key: Key, message: str, name: str) -> None:
        self._note(key, f"{message}; {suggestion(name, filter(None, self.sheet.header))}")

    def _distinct(self, columns: list[int], key: Key) -> list[int]:
        seen: dict[str, int] = {}
        for column in columns:
            first = seen.setdefault(name := self.sheet.header[column], column)
            if first != column:
                message = f"columns {first + 1} and {column + 1} are both called {quoted(name)}"
                self._note(key, f"{message}; rename one in the table")
        return columns
