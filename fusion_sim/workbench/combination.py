"""A table's sources fused under each rule: as sources are added, or as one of them changes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from fusion_sim.belief import Frame, Mass, Rule, TooLargeError, conflict
from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError
from fusion_sim.workbench.sources import MAX_SETS, Sources, set_name

CLASSIC_RULES = ("dempster", "yager", "dubois_prade", "pcr6", "murphy", "deng")
VARIED_STEPS = 101

Cases = Mapping[float, list[Mass]]  # the sources to fuse at each step
Value = TypeVar("Value")


@dataclass(frozen=True)
class Axis:
    """What changes from one step to the next."""

    column: str  # in the CSV file
    heading: str  # in a printed table
    label: str  # in a figure
    phrase: str  # a step in a sentence, with {} for its value


SOURCE_COUNT = Axis("sources", "Sources", "Sources combined", "{} sources")


@dataclass(frozen=True)
class FusedTable:
    """`masses` has a row for each rule and step with a result, and a column for each set."""

    classes: tuple[str, ...]
    axis: Axis
    steps: list[float]
    masses: pd.DataFrame
    conflict: dict[float, float]  # between the sources, by step
    notes: list[str]

    def largest(self, count: int) -> pd.DataFrame:
        """The columns of the sets that reach the largest masses, in their usual order."""
        ranks = self.masses.max().rank(method="first", ascending=False)
        return self.masses.loc[:, ranks <= count]


def combine_sources(sources: Sources, rules: Sequence[str] = ()) -> FusedTable:
    """The first 2, 3, … n sources. By default under the classic rules and the user's own."""
    counts = range(2, len(sources.masses) + 1)
    cases: Cases = {count: sources.masses[:count] for count in counts}
    return _fused_table(sources, SOURCE_COUNT, cases, rules)


def vary_source(
    sources: Sources, source: str, from_set: str, to_set: str, rules: Sequence[str] = ()
) -> FusedTable:
    """All the sources, while what one of them has on two sets moves from the first to the other."""
    index = sources.index(source)
    name, frame = sources.names[index], sources.frame
    losing, gaining = sources.set_called(from_set), sources.set_called(to_set)
    if losing == gaining:
        raise InputError(f"{from_set!r} and {to_set!r} are the same set, so no mass can move")
    given = {labels: float(value) for labels, value in sources.masses[index].to_dict().items()}
    total = given.get(losing, 0.0) + given.get(gaining, 0.0)
    if total == 0:
        raise InputError(f"source {name!r} has no mass on {from_set!r} or {to_set!r} to move")

    cases = {}
    for share in np.linspace(0, 1, VARIED_STEPS).tolist():
        masses = list(sources.masses)
        masses[index] = Mass(frame, given | {losing: (1 - share) * total, gaining: share * total})
        cases[float(f"{share * total:.12g}")] = masses
    m_to, m_from = f"m({set_name(frame, gaining)})", f"m({set_name(frame, losing)})"
    label = f"{m_to} of source {name}, with {m_to} + {m_from} = {total:.4g}"
    axis = Axis("varied", "Varied", label, "a varied mass of {}")
    return _fused_table(sources, axis, cases, rules)


def _fused_table(sources: Sources, axis: Axis, cases: Cases, rules: Sequence[str]) -> FusedTable:
    """Where a rule has no result it has no row, and a note says why."""
    notes: list[str] = []
    rows = {}
    for name in dict.fromkeys(rules or _default_rules(notes)):
        extensions.require_rule(name)
        fuse = _with_plain_result(extensions.load("rule", name))
        for step, masses in _at_each_step(name, fuse, axis, cases, notes).items():
            rows[name, step] = masses
    if not rows:
        raise InputError(" ".join(notes))
    conflicts = _at_each_step("The conflict", lambda m: float(conflict(m)), axis, cases, notes)

    frame = sources.frame
    used = set().union(*rows.values(), *(mass.to_dict() for mass in sources.masses))
    sets = sorted(used, key=lambda labels: _size_then_classes(frame, labels))
    table = pd.DataFrame(
        [[row.get(labels, 0.0) for labels in sets] for row in rows.values()],
        pd.MultiIndex.from_tuples(rows, names=["rule", axis.column]),
        pd.Index([set_name(frame, labels) for labels in sets], name="set"),
    )
    return FusedTable(frame.classes, axis, list(cases), table, conflicts, [*sources.notes, *notes])


def _default_rules(notes: list[str]) -> list[str]:
    """The classic rules, and those of the user's that need no parameter."""
    rules = list(CLASSIC_RULES)
    for name in extensions.names("rule"):
        if name in extensions.BUILT_IN["rule"]:
            continue
        try:
            extensions.require_rule(name)
        except InputError as error:
            notes.append(f"Left out: {error}.")
        else:
            rules.append(name)
    return rules


def _at_each_step(
    title: str, compute: Callable[[list[Mass]], Value], axis: Axis, cases: Cases, notes: list[str]
) -> dict[float, Value]:
    """The results by step. Each reason for a missing result is added to `notes` once."""
    results = {}
    failures: dict[str, list[float]] = {}
    steps = list(cases)
    for position, step in enumerate(steps):
        try:
            results[step] = compute(cases[step])
        except TooLargeError as error:  # later steps are no smaller, and finding that out is slow
            failures[str(error)] = steps[position:]
            break
        except ValueError as error:  # such as total conflict, or a dogmatic mass
            failures.setdefault(str(error), []).append(step)
    for reason, failed in failures.items():
        notes.append(f"{title} has no result {_where(axis, failed, steps)}: {reason}.")
    return results


def _where(axis: Axis, failed: list[float], steps: list[float]) -> str:
    if failed == steps[-len(failed) :]:
        return f"from {axis.phrase.format(f'{failed[0]:g}')} on"
    values = ", ".join(f"{step:g}" for step in failed[:3])
    more = f" and {len(failed) - 3} more steps" if len(failed) > 3 else ""
    return f"at {axis.phrase.format(values)}{more}"


def _with_plain_result(rule: Rule) -> Callable[[list[Mass]], dict[tuple[str, ...], float]]:
    def fuse(masses: list[Mass]) -> dict[tuple[str, ...], float]:
        fused = rule(masses).to_dict()
        if len(fused) > MAX_SETS:
            raise TooLargeError(f"it has more than {MAX_SETS:,} sets")
        return {labels: float(value) for labels, value in fused.items()}

    return fuse


def _size_then_classes(frame: Frame, labels: tuple[str, ...]) -> tuple[int, list[int]]:
    return len(labels), [frame.index(label) for label in labels]
