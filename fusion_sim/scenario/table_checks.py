"""What must hold between a scenario and its table."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fusion_sim.core import limits
from fusion_sim.core.arrays import Integers
from fusion_sim.core.problems import Findings, Key, Problem, listed, quoted, suggestion
from fusion_sim.recordings import Table
from fusion_sim.recordings.account import condensed
from fusion_sim.scenario.checking import among, check, left_out
from fusion_sim.scenario.data import Data
from fusion_sim.scenario.fields import AlreadyReported
from fusion_sim.scenario.recorded_sensors import (
    ColumnsSensor,
    MassesSensor,
    RecordedSensor,
    named_sets,
)
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenes.schedule import QUIET_STEPS


@check
def check_data(scenario: Scenario, table: Table | None) -> Findings:
    """All that is wrong with `data`, given every row of its table if that could be read."""
    if (data := scenario.data) is None:
        return
    yield from check_source(scenario)
    yield from _keys(data, scenario.is_replay, [sensor.file for sensor in _recorded(scenario)])
    yield from _is_read(scenario)
    if table is None:
        return
    findings = list(_classes(scenario, table))
    yield from _condensed(findings)
    classes = [*scenario.classes, *scenario.unknown_classes]
    if not findings and len(set(classes)) == len(classes) > 1:
        table = table.select(classes)
        yield from _condensed(_folds(scenario, data, table))
        yield from _episodes(scenario, table)
        yield from _condensed(_complete_rows(scenario, table))


def _condensed(findings: Iterable[tuple[Key, str]]) -> Findings:
    for problem in condensed(Problem("", None, "", message, key) for key, message in findings):
        yield problem.setting, problem.message


def extent(scenario: Scenario, table: Table | None) -> tuple[float, int]:
    """The most seconds and the most rows that one run of a replay has."""
    if table is None or table.times is None or table.episodes is None:
        raise AlreadyReported
    seconds = scenario.duration or float(table.times.max())
    return seconds, int(np.bincount(table.episodes[table.times <= seconds], minlength=1).max())


def without_pauses(scenario: Scenario, table: Table | None, seconds: float) -> float:
    """Of the longest run's seconds, those that have estimates. Most of a long pause has none."""
    period = scenario.fusion.period
    if (
        scenario.duration
        or not period
        or not table
        or table.times is None
        or table.episodes is None
    ):
        return seconds
    order = np.lexsort((table.times, table.episodes))
    steps = np.clip(np.diff(table.times[order], prepend=0), 0, QUIET_STEPS * period)
    return min(
        seconds, float(np.bincount(table.episodes[order], steps).max()) + QUIET_STEPS * period
    )


@check
def check_source(scenario: Scenario) -> Findings:
    """What leaves it unclear which table to read."""
    if (data := scenario.data) is None:
        return
    if data.file and data.dataset:
        yield ("data",), "expected either 'file' or 'dataset', found both"
    if data.episode is not None and not scenario.is_replay:
        yield ("data", "time"), "missing; a replay needs both 'episode' and 'time', or a 'rate'"
    if data.time is not None and data.rate is not None:
        yield ("data", "rate"), "expected either 'time' or 'rate', found both"
    own = [sensor.file is not None for sensor in _recorded(scenario) if sensor.reads]
    if not (data.file or data.dataset or (own and all(own))):
        yield ("data",), "expected 'file' or 'dataset', or a 'file' for each sensor; found neither"


@check
def _keys(data: Data, is_replay: bool, files: list[Path | None]) -> Findings:
    if not is_replay:
        yield from left_out(("data",), data, ["labels"], "without 'time'")
    if data.labels is None:
        yield from left_out(("data",), data, ["labels_header", "labels_unit"], "without 'labels'")
    if data.time is None:
        unread = ["time_format", "time_zone", *["time_unit"] * (data.labels is None)]
        yield from left_out(("data",), data, unread, "without 'time'")
    elif data.time_format:
        yield from left_out(("data",), data, ["time_unit"], "together with 'time_format'")
    if not any(
        f and f.suffix.lower() in (".xlsx", ".xlsm") for f in [data.file, data.labels, *files]
    ):
        yield from left_out(("data",), data, ["sheet"], "unless 'file' is an .xlsx workbook")
    times = data.time if isinstance(data.time, list) else [data.time]
    for role, name in [
        ("group", data.group),
        ("split", data.split),
        ("episode", data.episode),
        *(("time", t) for t in times),
    ]:
        if (name or "").casefold() == data.label.casefold():
            yield ("data", role), "expected another column than the label's"


@check
def _is_read(scenario: Scenario) -> Findings:
    if not _recorded(scenario) and all(hasattr(s, s.kind_key) for s in scenario.sensors):
        yield ("data",), "has no effect, as no sensor has 'columns' or 'masses'"


def _likeness(label: str) -> str | float:
    """What two spellings of one label have in common, as `Car` and `car`, or `1` and `1.0`."""
    if "." in label or "," in label or label.isdigit():
        with suppress(ValueError):
            return float(label.replace(",", "."))
    return " ".join(label.casefold().split())


@check
def _classes(scenario: Scenario, table: Table) -> Findings:
    named: list[tuple[Key, str]] = [
        ((key, index), name)
        for key in ("classes", "unknown_classes")
        for index, name in enumerate(getattr(scenario, key))
    ]
    for key, name in named:
        if name not in table.label_names:
            hint = suggestion(name, table.label_names)
            yield key, f"no row of the table has the label {quoted(name)}; {hint}"
    wanted = {name for _, name in named}
    spellings: dict[str | float, list[str]] = {}
    for label in table.label_names:
        spellings.setdefault(_likeness(label), []).append(label)
    for alike in spellings.values():
        vouched = "classes" in scenario.model_fields_set and wanted.issuperset(alike)
        if len(alike) > 1 and wanted.intersection(alike) and not vouched:
            firsts = [table.lines[table.labels == table.label_names.index(a)][0] for a in alike]
            found = " and ".join(
                f"{quoted(a)} (line {n})" for a, n in zip(alike, firsts, strict=True)
            )
            fix = "spell them alike or, if they are different classes, list each in 'classes'"
            yield ("data", "label"), f"the table has the labels {found}; {fix}"


@check
def _folds(scenario: Scenario, data: Data, table: Table) -> Findings:
    if data.split is not None:
        return
    key, fix = ("data", "folds"), "or list only the other classes in 'classes'"
    units, unit = (table.episodes, "episode") if table.groups is None else (table.groups, "group")
    copies = ""
    if table.copies:
        copies = f" (copies, such as episodes {listed(table.copies[0], 3)}, are one group)"
    if units is None:
        units, unit = np.arange(len(table.labels)), "row"
    if (count := _how_many(units[table.labels >= 0])) < data.folds:
        yield key, f"{data.folds} folds need as many {unit}s, and the table has {count}{copies}"
        return
    # Episodes and single rows are held out as they come. Other runs draw every class from a fold.
    needed = 2 if scenario.is_replay or scenario.is_one_look else data.folds
    for label, name in enumerate(table.label_names):
        count = _how_many(units[table.labels == label])
        if count < needed and label < len(scenario.classes):
            has = f"class {quoted(name)} has only {count} {unit}{'s' * (count > 1)}{copies}"
            if count > 1:
                yield key, f"{has}, too few for {data.folds} folds; use fewer, {fix}"
            else:
                has += f" (line {table.lines[table.labels == label][0]} of the table)"
                yield key, f"{has}, so none to hold out; correct the label, add rows, {fix}"


def _how_many(units: Integers) -> int:
    """Asked for counts, NumPy sorts. Otherwise it hashes, which is far slower on a million rows."""
    return len(np.unique_counts(units).values)


@check
def _episodes(scenario: Scenario, table: Table) -> Findings:
    if table.episodes is None or table.times is None:
        return
    order = np.lexsort((table.times, table.episodes))
    before, after = order[:-1], order[1:]
    same = table.episodes[before] == table.episodes[after]
    simultaneous = same & (table.times[before] == table.times[after])
    simultaneous &= np.minimum(table.labels[before], table.labels[after]) >= 0
    clashes = {"time": (simultaneous & (table.labels[before] != table.labels[after]))}
    if table.groups is not None:
        clashes["group"] = same & (table.groups[before] != table.groups[after])
    for role, clash in clashes.items():
        for at in np.flatnonzero(clash)[:1]:
            name = quoted(table.episode_names[table.episodes[before[at]]])
            what = "two groups" if role == "group" else "two labels at one time"
            lines = f"on lines {table.lines[before[at]]} and {table.lines[after[at]]} of the table"
            fix = "give each recording a name of its own"
            yield ("data", role), f"episode {name} has {what}, {lines}; {fix}"
    if scenario.duration is not None:
        early = set(table.episodes[table.times <= scenario.duration].tolist())
        if late := [name for i, name in enumerate(table.episode_names) if i not in early]:
            yield ("duration",), f"a run ends before the first row of episode {listed(late, 3)}"


@check
def _complete_rows(scenario: Scenario, table: Table) -> Findings:
    for index, sensor in enumerate(scenario.sensors):
        features = table.features.get(sensor.name)
        if features is None or not isinstance(sensor, RecordedSensor):
            continue
        key = ("sensors", index, sensor.kind_key)
        if np.isnan(features).all():
            blank = listed(sensor.reads)
            yield key, f"the sensor would never report, as every cell of {blank} is empty"
            continue
        seen = set(table.labels[table.has_look(sensor.name)].tolist())
        if unseen := [name for i, name in enumerate(scenario.classes) if i not in seen]:
            yield key, f"no row of {listed(unseen)} has enough of these cells for the node to learn"


def _recorded(scenario: Scenario) -> list[RecordedSensor]:
    return [sensor for sensor in scenario.sensors if isinstance(sensor, RecordedSensor)]


@check
def check_recorded(key: Key, sensor: RecordedSensor, scenario: Scenario) -> Findings:
    """All that is wrong with the keys by which a sensor reads a table."""
    if isinstance(sensor, MassesSensor):
        yield from _masses((*key, "masses"), sensor.masses, scenario)
    if scenario.data is None:
        yield (*key, sensor.kind_key), "needs a table; add 'data' with its 'file'"
    elif not scenario.is_replay:
        timed = [name for name in ("file", "window", "where") if name in type(sensor).model_fields]
        yield from left_out(key, sensor, timed, "without 'data.time' or a 'rate'")
    elif not (scenario.data.time or scenario.data.rate or sensor.rate):
        yield (
            (*key, "rate"),
            "missing; as other sensors have one, this needs a 'rate' or 'data.time'",
        )
    yield from check_overlap(key, sensor)
    if sensor.file is None:
        yield from left_out(key, sensor, ["header"], "without a 'file'; use 'data.header'")
    if isinstance(sensor, ColumnsSensor) and sensor.window is None:
        yield from left_out(key, sensor, ["step", "window_features"], "without a 'window'")


@check
def check_overlap(key: Key, sensor: RecordedSensor) -> Findings:
    """A sample may be in only so many windows."""
    if isinstance(sensor, ColumnsSensor) and sensor.window and sensor.step:
        least = sensor.window / limits.WINDOW_OVERLAP
        if sensor.step < least:
            limit = f"the limit is {limits.WINDOW_OVERLAP} steps to a window"
            yield (*key, "step"), f"expected at least {least:g} s; {limit}"


@check
def _masses(key: Key, columns: dict[str, str], scenario: Scenario) -> Findings:
    valid = named_sets(scenario.classes, scenario.category_classes)
    owners: dict[str, str] = {}
    for name, column in columns.items():
        if scenario.classes:
            yield from among((*key, name), "class or category", name, valid)
        if (owner := owners.setdefault(column, name)) != name:
            yield (*key, name), f"the column {quoted(column)} already holds {quoted(owner)}"
