"""What was understood of a table, in words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.problems import Problem, listed
from fusion_sim.recordings.sampling import FULL
from fusion_sim.recordings.table import Table

_MOST_ALIKE = 3


def describe(table: Table) -> Iterator[str]:
    """Lines on the episodes, the classes, and what each sensor uses and leaves out."""
    whole = [_count(len(table.labels), "row")]
    if table.episodes is not None and table.times is not None:
        lengths = np.zeros(len(table.episode_names))
        np.maximum.at(lengths, table.episodes, table.times)
        whole.append(f"{_count(len(lengths), 'episode')} of {_range(lengths)} s")
    if table.group_names:
        whole.append(_count(len(table.group_names), "group"))
    yield f"Table: {', '.join(whole)}."
    for label, name in enumerate(table.label_names):
        yield f"  class {name!r}: {_extent(table, table.labels == label)}"
    if (table.labels < 0).any():
        yield f"  no label: {_extent(table, table.labels < 0)}, neither learned from nor scored"
    if table.left_out:
        rows, labels = sum(table.left_out.values()), listed(list(table.left_out))
        yield f"  {rows:,} rows are left out, as their labels are not among the classes: {labels}"
    for name in table.features:
        yield from _sensor(table, name)
    yield from warnings(table)


def warnings(table: Table) -> Iterator[str]:
    """What the reader decided by itself, which belongs beside any result."""
    yield from table.notes
    for feed in table.layout.sensors if table.layout else ():
        if feed.window and feed.sampling and feed.sampling.slowest < FULL * feed.sampling.rate:
            rates = f"{feed.sampling.rate:.4g} Hz, but at {feed.sampling.slowest:.4g} Hz"
            yield f"Sensor {feed.name!r} is usually sampled at {rates} in its slowest episode."
        if feed.dropped:
            yield f"Sensor {feed.name!r} does not use {listed(feed.dropped)}: too often empty."
    yield from on_filling(table)
    if table.copies:
        sets = f"{_count(len(table.copies), 'set')}, such as {listed(table.copies[0], 4)}"
        yield f"Episodes that are copies of each other stay in one fold: {sets}."


def on_filling(table: Table) -> Iterator[str]:
    """How many of each sensor's looks have empty cells."""
    for name, features in table.features.items():
        if count := int((table.has_look(name) & np.isnan(features).any(axis=1)).sum()):
            yield (
                f"Sensor {name!r} has empty cells filled in with training medians in "
                f"{_count(count, 'row')}. It leaves out any row that is half empty or more."
            )


def condensed(problems: Iterable[Problem]) -> list[Problem]:
    """Many problems that differ only in names and numbers have one cause, so the first is kept."""
    alike: dict[str, list[Problem]] = {}
    for problem in dict.fromkeys(problems):
        cause = re.sub(r"""'[^']*'|"[^"]*"|\d+""", "", problem.message).split(";")[0]
        alike.setdefault(cause, []).append(problem)
    kept = []
    for first, *others in alike.values():
        if len(others) < _MOST_ALIKE:
            kept += [first, *others]
        else:
            kept.append(
                replace(first, message=f"{first.message} (and {len(others):,} more like it)")
            )
    return kept


def _sensor(table: Table, name: str) -> Iterator[str]:
    reports, feed = table.has_look(name), table.feed(name)
    text = f"Sensor {name!r}: {_count(int(reports.sum()), 'look')}"
    if feed and feed.window:
        text += f" from windows of {feed.window:g} s"
        text += f" at {feed.sampling.rate:.4g} Hz" if feed.sampling else ""
    if table.episodes is not None and table.times is not None:
        episodes, times = table.episodes[reports], table.times[reports]
        order = np.lexsort((times, episodes))
        if len(steps := np.diff(times[order])[np.diff(episodes[order]) == 0]):
            text += f", usually {np.median(steps):.4g} s apart"
        if silent := len(table.episode_names) - len(np.unique(episodes)):
            text += f", but none in {_count(silent, 'episode')}"
    yield f"{text}."
    yield f"  columns: {listed(feed.columns if feed else table.columns[name], 8)}"
    for reason, count in table.unused.get(name, {}).items():
        yield f"  left out: {_count(count, 'row')} {reason}"


def _extent(table: Table, rows: Flags) -> str:
    text = _count(int(rows.sum()), "row")
    if table.episodes is None:
        return text
    return f"{text} in {_count(len(np.unique(table.episodes[rows])), 'episode')}"


def _range(values: Floats) -> str:
    return " to ".join(dict.fromkeys(f"{round(v, 3):,.10g}" for v in (values.min(), values.max())))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
