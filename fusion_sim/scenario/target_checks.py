"""What must hold of targets, whichever numbers are drawn for them."""

from collections.abc import Collection, Sequence
from typing import Any

from fusion_sim.core import limits
from fusion_sim.core.clock import to_ticks
from fusion_sim.core.problems import Findings, Key, listed, nearest
from fusion_sim.scenario.checking import among, check, distinct, left_out
from fusion_sim.scenario.fields import Section
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.target import RANDOM, Between, Circle, Target, bounds


@check
def check_targets(scenario: Scenario) -> Findings:
    """All that is wrong with the targets."""
    targets = list(enumerate(scenario.targets))
    for index, target in targets:
        key = ("targets", index)
        yield from _labels(key, target, scenario)
        yield from _stay(key, target)
        yield from _motion(key, target)
        yield from _route((*key, "route"), target)
        yield from _speed((*key, "route", "speed"), target, scenario)
        yield from in_order(key, target, "changes")
        yield from in_order(key, target, "waypoints")
    if (count := scenario.target_count) > limits.TARGETS:
        yield ("targets",), f"{count:,} of them are more than the limit of {limits.TARGETS:,}"
        return
    named = ((("targets", i, "name"), n) for i, t in targets for n in getattr(t, "names", ()))
    yield from dict(reversed(list(distinct("target", named)))).items()  # each one's first
    if scenario.is_replay and count > 1:
        yield ("targets",), "a replay has one target, which the episode recorded"


@check
def is_estimated(key: Key, target: Target, period: float, seconds: float) -> Findings:
    """A target must be there for an estimate, however late it appears and early it leaves."""
    appears = bounds(target.appears)[1]
    leaves = None if target.leaves is None else bounds(target.leaves)[0]
    last = seconds if leaves is None else min(seconds, leaves)
    final = to_ticks(last) // to_ticks(period) * to_ticks(period)
    if (leaves is None or leaves >= appears) and final < max(1, to_ticks(appears)):
        is_drawn = isinstance(target.appears, Between) or isinstance(target.leaves, Between)
        absent = "may not be there" if is_drawn else "is not there"
        when = f"every {period:g} s until {seconds:g} s"
        yield key, f"this target {absent} for any estimate; they come {when}"


@check
def _labels(key: Key, target: Target, scenario: Scenario) -> Findings:
    if hasattr(scenario, "data") and scenario.is_replay:
        reason = "in a replay, where the table gives the class"
        yield from left_out(key, target, ("label", "changes"), reason)
    elif scenario.classes:
        valid = [*scenario.classes, *scenario.unknown_classes, *scenario.categories, RANDOM]
        yield from among((*key, "class"), "class", target.label, valid)
        for index, change in enumerate(target.changes):
            yield from among((*key, "changes", index, "class"), "class", change.label, valid)


@check
def _stay(key: Key, target: Target) -> Findings:
    yield from _time((*key, "appears"), target.appears, may_be_zero=True)
    if target.leaves is not None:
        yield from _time((*key, "leaves"), target.leaves, may_be_zero=False)
        if bounds(target.leaves)[0] < (appears := bounds(target.appears)[1]):
            yield (*key, "leaves"), f"expected a time after it appears, at {appears:g} s"


@check
def _motion(key: Key, target: Target) -> Findings:
    if target.route:
        others = ("position", "velocity", "waypoints")
        yield from left_out(key, target, others, "together with 'route'")
    elif target.waypoints:
        yield from left_out(key, target, ("position", "velocity"), "together with 'waypoints'")
    elif target.position is None:
        reason = "without a 'position' to start from"
        yield from left_out(key, target, ("velocity", "altitude"), reason)


@check
def _route(key: Key, target: Target) -> Findings:
    if (route := target.route) is None:
        return
    for name, end in {"from": route.start, "to": route.end}.items():
        if isinstance(end, Circle) and bounds(end.radius)[0] < 0:
            yield (*key, name, "radius"), "expected a radius of at least 0"


@check
def _speed(key: Key, target: Target, scenario: Scenario) -> Findings:
    if target.route is None:
        return
    speed = target.route.speed
    if not isinstance(speed, dict):
        yield from _above_zero(key, speed)
        return
    for name, own in speed.items():
        yield from _above_zero((*key, name), own)
    if scenario.is_replay:
        yield key, "expected one speed in a replay, whose rows may have no class"
    else:
        # Training takes the target as each of `classes` in turn, whatever its own class is.
        labels = [target.label, *(change.label for change in target.changes)]
        unknown = [name for name in scenario.unknown_classes if name in labels]
        yield from covers(key, speed, [*scenario.classes, *unknown], scenario)


def _above_zero(key: Key, speed: float | Between) -> Findings:
    if bounds(speed)[0] <= 0:
        yield key, "expected speeds above 0"


@check
def covers(key: Key, names: Collection[str], needed: Sequence[str], scenario: Scenario) -> Findings:
    """Some names are all classes or categories, and leave none of the `needed` classes out."""
    if not scenario.classes:
        return
    valid = [*scenario.classes, *scenario.unknown_classes, *scenario.categories]
    for name in names:
        yield from among((*key, name), "class or category", name, valid)
    meant = [name if name in valid else nearest(name, valid) or name for name in names]
    covered = {each for name in meant for each in scenario.classes_of(name)}
    if missing := [name for name in needed if name not in covered]:
        yield key, f"expected a value for every class; there is none for {listed(missing)}"


@check
def in_order(key: Key, owner: Section, name: str) -> Findings:
    """The `changes` or the `waypoints` of a target or a sensor come in order of time."""
    events: Sequence[Any] = getattr(owner, name)
    for index, event in enumerate(events):
        where, before = (*key, name, index, "time"), bounds(events[index - 1].time)[1]
        yield from _time(where, event.time, may_be_zero=name == "waypoints")
        if index and to_ticks(bounds(event.time)[0]) <= to_ticks(before):
            yield where, f"expected a time after the one before, {before:g} s"


def _time(key: Key, time: float | Between, *, may_be_zero: bool) -> Findings:
    least, most = bounds(time)
    if least < 0 or (least == 0 and not may_be_zero):
        yield key, f"expected times {'of at least' if may_be_zero else 'above'} 0"
    elif most > limits.SECONDS:
        yield key, f"beyond the limit of {limits.SECONDS:g} seconds"
