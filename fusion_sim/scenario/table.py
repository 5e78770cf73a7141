"""The real data behind sensors with `columns`, as arrays."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import numpy as np

from fusion_sim import limits
from fusion_sim.problems import (
    Key,
    Problem,
    ScenarioError,
    quoted,
    refuse,
    suggestion,
)
from fusion_sim.scenario import cells
from fusion_sim.scenario.cells import Floats, Integers
from fusion_sim.scenario.fields import AlreadyReported
from fusion_sim.scenario.schema import Data, Scenario
from fusion_sim.scenario.sheet import NoHeader, Sheet, read_bytes, read_sheet

Patterns = tuple[tuple[int, str, tuple[str, ...]], ...]  # each sensor's index, name and `columns`


@dataclass(frozen=True)
class Table:
    """The rows of the scenario's classes, in the file's order."""

    features: dict[str, Floats]  # by sensor, (rows, columns); NaN where it did not report
    columns: dict[str, tuple[str, ...]]  # by sensor, as the header spells them
    labels: Integers  # (rows,) index into `label_names`
    label_names: tuple[str, ...]  # `classes + unknown_classes`
    groups: Integers | None  # (rows,) index into `group_names`
    group_names: tuple[str, ...]
    episodes: Integers | None  # (rows,) index into `episode_names`
    episode_names: tuple[str, ...]
    times: Floats | None  # (rows,) seconds
    lines: Integers  # (rows,) where each is in the file
    digest: str = ""  # of the values, so the same however the file was saved
    left_out: dict[str, int] = field(default_factory=dict)  # rows of other labels, by label


@dataclass(frozen=True)
class Reading:
    """All rows of a table, as far as they could be read, and what stood in the way."""

    table: Table | None
    findings: tuple[tuple[Key, str], ...]  # in the scenario
    problems: tuple[Problem, ...] = ()  # in the table


def load_table(scenario: Scenario) -> Table:
    """The table of a loaded scenario. The file is parsed again only if its content changed."""
    if scenario.data is None:
        refuse(scenario.name, "this scenario has no table", key="data")
    reading = read_data(scenario)
    problems = [Problem(scenario.name, None, ".".join(map(str, k)), m) for k, m in reading.findings]
    if reading.table is None or problems or reading.problems:
        raise ScenarioError([*problems, *reading.problems])
    for name in set(scenario.classes) - set(reading.table.label_names):
        refuse(scenario.data.file, f"no row has the class {quoted(name)}")
    return select(reading.table, [*scenario.classes, *scenario.unknown_classes])


def select(table: Table, classes: Sequence[str]) -> Table:
    """A copy with only the rows of these classes, whose labels index them."""
    index = {name: i for i, name in enumerate(classes)}
    labels = np.array([index.get(name, -1) for name in table.label_names])[table.labels]
    kept = labels >= 0
    counts = np.bincount(table.labels[~kept], minlength=len(table.label_names))
    left_out = {name: int(n) for name, n in zip(table.label_names, counts, strict=True) if n}
    if table.episodes is not None and table.times is not None:  # a repeat is not a second look
        rows = np.column_stack([table.episodes, table.times, labels, *table.features.values()])
        firsts = np.unique(np.nan_to_num(rows, nan=np.inf), axis=0, return_index=True)[1]
        kept &= np.isin(np.arange(len(rows)), firsts)

    def renumbered(codes: Integers | None, names: tuple[str, ...]) -> tuple[Any, tuple[str, ...]]:
        if codes is None:
            return None, ()
        present, renumbering = np.unique(codes[kept], return_inverse=True)
        return renumbering.astype(np.int64), tuple(names[code] for code in present)

    chosen = Table(
        {name: values[kept] for name, values in sorted(table.features.items())},
        dict(sorted(table.columns.items())),
        labels[kept].astype(np.int64),
        tuple(classes),
        *renumbered(table.groups, table.group_names),
        *renumbered(table.episodes, table.episode_names),
        None if table.times is None else table.times[kept],
        table.lines[kept],
    )
    shapes = {name: values.shape for name, values in chosen.features.items()}
    digest = hashlib.sha256(repr((shapes, chosen.label_names, chosen.episode_names)).encode())
    for array in (*chosen.features.values(), chosen.labels, chosen.groups, chosen.episodes):
        digest.update(b"-" if array is None else array.tobytes())
    digest.update(b"-" if chosen.times is None else chosen.times.tobytes())
    return replace(chosen, digest=digest.hexdigest(), left_out=left_out)


def read_data(scenario: Scenario) -> Reading:
    """Every row of a scenario's table, with the columns of those sensors that are sound."""
    patterns = []
    for index, sensor in enumerate(getattr(scenario, "sensors", [])):
        with suppress(AlreadyReported):
            if sensor.columns:
                patterns.append((index, str(sensor.name), tuple(map(str, sensor.columns))))
    with suppress(AlreadyReported):
        if (
            (data := scenario.data)
            and len(dict(data)) == len(Data.model_fields)
            and (data.file is None) != (data.dataset is None)
        ):
            return _read(data, tuple(patterns))
    return Reading(None, ())


def _read(data: Data, patterns: Patterns) -> Reading:
    try:
        content = read_bytes(data.file, limits.TABLE_BYTES) if data.file else b""
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        return Reading(None, ((("data", "file"), f"cannot read {data.file}: {reason}"),))
    # The content is the key, since a file can change and keep its size and its time.
    return _parse(data.model_copy(update={"folds": 2}), content, patterns)


@lru_cache(maxsize=2)
def _parse(data: Data, content: bytes, patterns: Patterns) -> Reading:
    try:
        sheet = read_sheet(data, content)
    except NoHeader as error:
        return Reading(None, ((("data", "label"), str(error)),))
    except ScenarioError as error:
        return Reading(None, (), error.problems)
    header = _Header(sheet, data)
    sensors = {name: header.match(index, globs) for index, name, globs in patterns}
    problems: list[Problem] = []

    def attempt(read: Callable[..., Any], column: Any, *arguments: Any) -> Any:
        try:
            return None if column is None else read(sheet, column, *arguments)
        except ScenarioError as error:
            problems.extend(error.problems)
            return None

    used = sorted({column for columns in sensors.values() for column in columns})
    time = header.roles.get("time")
    seconds = [time] if time is not None and cells.holds_seconds(sheet, time) else []
    mark = data.decimal or attempt(cells.decimal_mark, used + seconds)
    numbers = {column: attempt(cells.read_numbers, column, mark) for column in used if mark}
    labels, groups, episodes = (
        attempt(cells.read_names, header.roles.get(role)) or (None, ())
        for role in ("label", "group", "episode")
    )
    times = attempt(cells.read_times, time, mark, episodes[0]) if mark and episodes[1] else None
    if labels[0] is None:
        return Reading(None, tuple(header.findings), tuple(problems))
    sound = {
        name: columns
        for name, columns in sensors.items()
        if columns and all(numbers.get(column) is not None for column in columns)
    }
    table = Table(
        {name: np.column_stack([numbers[c] for c in columns]) for name, columns in sound.items()},
        {name: tuple(sheet.header[c] for c in columns) for name, columns in sound.items()},
        labels[0],
        labels[1],
        groups[0],
        groups[1],
        episodes[0],
        episodes[1],
        times,
        np.array(sheet.lines, dtype=np.int64),
    )
    return Reading(table, tuple(header.findings), tuple(problems))


class _Header:
    """Finds the columns that a scenario names, and notes those that it cannot."""

    def __init__(self, sheet: Sheet, data: Data) -> None:
        self.names = sheet.header
        self.findings: list[tuple[Key, str]] = []
        self.roles: dict[str, int] = {}
        for role in ("label", "group", "episode", "time"):
            if (name := getattr(data, role)) is None:
                continue
            if found := self._called(name):
                self.roles[role] = found[0]
                self._check_distinct(found, ("data", role))
            else:
                self._missing(("data", role), f"no column {quoted(name)}", name)

    def match(self, sensor: int, patterns: tuple[str, ...]) -> list[int]:
        """A sensor's columns, in the order of its patterns and then of the table."""
        roles = {column: role for role, column in self.roles.items()}
        columns: list[int] = []
        for i, pattern in enumerate(patterns):
            key = ("sensors", sensor, "columns", i)
            matched = self._called(pattern) or self._globbed(pattern)
            found = [column for column in matched if column not in roles]
            if matched and not found:
                message = f"matches only the {roles[matched[0]]} column, which no sensor may read"
                self.findings.append((key, f"{quoted(pattern)} {message}"))
            elif not found:
                self._missing(key, f"{quoted(pattern)} matches no column", pattern)
            self._check_distinct(found, key)
            columns += found
        return list(dict.fromkeys(columns))

    def _called(self, name: str) -> list[int]:
        """Columns with this very name, even if it looks like a glob, as `speed [m/s]` does."""
        name = name.strip()
        exact = [i for i, column in enumerate(self.names) if column == name]
        return exact or [i for i, c in enumerate(self.names) if c.casefold() == name.casefold()]

    def _globbed(self, pattern: str) -> list[int]:
        # Letter case counts only in a table that uses it to tell columns apart.
        tells_apart = len(set(self.names)) > len({name.casefold() for name in self.names})
        fold: Callable[[str], str] = str if tells_apart else str.casefold
        return [i for i, n in enumerate(self.names) if n and fnmatchcase(fold(n), fold(pattern))]

    def _missing(self, key: Key, message: str, name: str) -> None:
        self.findings.append((key, f"{message}; {suggestion(name, filter(None, self.names))}"))

    def _check_distinct(self, columns: list[int], key: Key) -> None:
        seen: dict[str, int] = {}
        for column in columns:
            first = seen.setdefault(name := self.names[column], column)
            if first != column:
                message = f"columns {first + 1} and {column + 1} are both called {quoted(name)}"
                self.findings.append((key, f"{message}; rename one in the table"))
