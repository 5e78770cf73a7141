"""The story of a run: what happened to each target's hypothesis set, and when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from fusion_sim.core.arrays import Flags
from fusion_sim.core.problems import counted
from fusion_sim.experiment import Run, Timeline
from fusion_sim.fusion import TOTAL_CONFLICT, Status
from fusion_sim.recogniser.decision import OVERRULED, UNDECIDED
from fusion_sim.report import track_story
from fusion_sim.report.wording import seconds
from fusion_sim.scenario import Fault

DISTRUSTED_BELOW = 0.5
# The higher its number, the sooner a kind of event is cut from a long story.
_ORDER_OF_CUTTING = {
    **dict.fromkeys(("class_changed", "declared", "withdrawn"), -1),
    "ruled_out": 1,
    **dict.fromkeys(("came_back", "trusted", "restored", "known"), 2),
}
_REASONS = {
    "stuck": "stuck, repeating one look",
    "erratic": "erratic, with looks that fit no class",
    "conflicting": "it contradicts the other sensors",
}


@dataclass(frozen=True)
class Event:
    """One turn in a target's story. Fields that do not apply to its kind are None."""

    time: float
    kind: str
    label: str | None = None  # the class or category that it is about
    sensor: str | None = None  # for `ruled_out`, the one that spoke most against the class
    right: bool | None = None  # judged by the truth at that time, if that is known
    delay: float | None = None  # for `class_changed`, until the new class led
    reason: str | None = None  # for `set_aside`: stuck, erratic or conflicting; else a clause


# One sentence: for each class or sensor in it, an event and its repeats.
Passage = list[list[Event]]


@dataclass(frozen=True)
class Line:
    """A sentence of the story. `tone` is `right`, `wrong`, `warning` or empty."""

    time: float
    text: str
    tone: str = ""
    label: str | None = None  # the first class that it names


@dataclass(frozen=True)
class Story:
    """One target's lines, and how many events they leave out."""

    heading: str
    lines: list[Line]
    left_out: int


@dataclass(frozen=True)
class FaultSpell:
    """When the scenario injects a fault. The recogniser is never told."""

    start: float
    end: float  # infinite if it never ends
    label: str  # such as "spoof as tank" or "outage, 30% of looks"


def faults(run: Run) -> dict[str, list[FaultSpell]]:
    """The injected faults of each sensor that has any, in order of time."""
    if run.number is None:  # new recordings, into which nothing was injected
        return {}
    spells = {}
    for sensor in run.scenario.sensors:
        possible = [_spell(fault) for fault in sensor.faults if fault.probability > 0]
        if possible:
            spells[sensor.name] = sorted(possible, key=lambda spell: spell.start)
    return spells


def _spell(fault: Fault) -> FaultSpell:
    label = f"{fault.kind} as {fault.shown}" if fault.shown else fault.kind
    if fault.classes:
        label += f" on {', '.join(fault.classes)}"
    if fault.probability < 1:
        label += f", {fault.probability * 100:g}% of looks"
    return FaultSpell(fault.start, np.inf if fault.end is None else fault.end, label)


def unused(timeline: Timeline) -> Flags:
    """The sensors that the strategy leaves out, which have neither trust nor evidence."""
    return np.logical_not(timeline.trust.any(axis=0) | timeline.sensor_gap.any(axis=(0, 2)))


def distrusted(timeline: Timeline) -> Flags:
    """Where the other sensors give reason to doubt a sensor, shape (steps, sensors)."""
    return (timeline.trust < DISTRUSTED_BELOW) & ~unused(timeline)


def unheeded(timeline: Timeline) -> Flags:
    """Where a sensor is distrusted or set aside, shape (steps, sensors)."""
    return distrusted(timeline) | (timeline.status > 0)


def declared(run: Run, timeline: Timeline, category: str) -> Flags:
    """Where the whole set lies in a class or category, and the target is not unknown: (steps,)."""
    outside = ~np.isin(run.classes, run.scenario.classes_of(category))
    return np.asarray(~timeline.in_set[:, outside].any(axis=1) & ~timeline.unknown)


def truth_spells(timeline: Timeline) -> list[tuple[int, int, str]]:
    """The first step, the step after the last, and the class of each spell of one true class.

    Where the truth is unknown there is no spell.
    """
    truth = timeline.truth
    starts = [step for step in range(len(truth)) if step == 0 or truth[step] != truth[step - 1]]
    spells = pairwise([*starts, len(truth)])
    return [(start, end, truth[start]) for start, end in spells if truth[start]]


def turns(flags: Flags, before: bool) -> Flags:
    """Where flags differ from those of the step before."""
    return np.diff(flags, axis=0, prepend=before)


def events(run: Run, timeline: Timeline) -> list[Event]:
    """Everything that happened to one target, in order of time."""
    sources = (
        _class_changes,
        _track_turns,
        _health_changes,
        _trust_changes,
        _set_changes,
        _declarations,
        _outcomes,
    )
    found = [event for source in sources for event in source(run, timeline)]
    return sorted(found, key=lambda event: event.time)


def _class_changes(run: Run, timeline: Timeline) -> Iterator[Event]:
    for change in timeline.changes:
        yield Event(change.time, "class_changed", change.label, delay=change.delay)


def _track_turns(run: Run, timeline: Timeline) -> Iterator[Event]:
    for time, sentence in track_story.turns(run, timeline):
        yield Event(time, "track", reason=sentence)


def _health_changes(run: Run, timeline: Timeline) -> Iterator[Event]:
    for step, sensor in np.argwhere(np.diff(timeline.status, axis=0, prepend=0)).tolist():
        time, status = float(timeline.times[step]), Status(timeline.status[step, sensor])
        kind, reason = ("set_aside", status.name.lower()) if status else ("restored", None)
        yield Event(time, kind, sensor=run.sensors[sensor], reason=reason)


def _trust_changes(run: Run, timeline: Timeline) -> Iterator[Event]:
    # A sensor that is set aside for its conflict has no trust, which is no news of its own.
    doubted = distrusted(timeline) & (timeline.status != Status.CONFLICTING)
    for step, sensor in np.argwhere(turns(doubted, before=False)).tolist():
        kind = "distrusted" if doubted[step, sensor] else "trusted"
        yield Event(float(timeline.times[step]), kind, sensor=run.sensors[sensor])


def _set_changes(run: Run, timeline: Timeline) -> Iterator[Event]:
    steps, classes = np.nonzero(turns(timeline.in_set, before=True))
    leaders = timeline.gap[steps].argmin(axis=1)
    behind, ahead = (np.nan_to_num(timeline.sensor_gap[steps, :, c]) for c in (classes, leaders))
    against = behind - ahead  # (changes, sensors): how much each prefers the leader to the class
    against[unheeded(timeline)[steps]] = 0  # the centre has discounted what these say
    several = np.count_nonzero(~unused(timeline)) > 1
    for step, index, weights in zip(steps.tolist(), classes.tolist(), against, strict=True):
        time, name = float(timeline.times[step]), run.classes[index]
        if timeline.in_set[step, index]:
            reason = track_story.why_reopened(run, timeline, step)
            yield Event(time, "reopened" if reason else "came_back", name, reason=reason)
        else:
            witness = run.sensors[weights.argmax()] if several and weights.max() > 0 else None
            truth = timeline.truth[step]
            yield Event(time, "ruled_out", name, witness, right=name != truth if truth else None)


def _declarations(run: Run, timeline: Timeline) -> Iterator[Event]:
    required = [each.declare for each in run.scenario.requirements]
    for name in dict.fromkeys([*timeline.categories, *required]):
        members, flags = run.scenario.classes_of(name), declared(run, timeline, name)
        for step in np.flatnonzero(turns(flags, before=len(members) == len(run.classes))).tolist():
            time, truth = float(timeline.times[step]), timeline.truth[step]
            if flags[step]:
                yield Event(time, "declared", name, right=truth in members if truth else None)
            else:
                yield Event(time, "withdrawn", name)


def _outcomes(run: Run, timeline: Timeline) -> Iterator[Event]:
    for step in np.flatnonzero(turns(timeline.unknown, before=False)).tolist():
        time, truth = float(timeline.times[step]), timeline.truth[step]
        if timeline.unknown[step]:
            yield Event(time, "unknown", right=truth not in run.classes if truth else None)
        else:
            yield Event(time, "known")
    is_decided = (timeline.in_set.sum(axis=1) == 1) & ~timeline.unknown
    alone = timeline.in_set & is_decided[:, None]
    for step, index in np.argwhere(alone & turns(alone, before=False)).tolist():
        time, name, truth = float(timeline.times[step]), run.classes[index], timeline.truth[step]
        yield Event(time, "single", name, right=name == truth if truth else None)


def _threads(found: Sequence[Event]) -> list[list[Event]]:
    """Each thing that happened, with its repeats, in order of first happening."""
    threads: dict[tuple[object, ...], list[Event]] = {}
    spell, named = 0, None  # after a change of class, the same event is news again
    for event in found:
        # Where the truth is unknown, settling on another class counts as a change of class.
        settles_anew = event.kind == "single" and event.right is None and event.label != named
        if settles_anew:
            named = event.label
        if settles_anew or event.kind == "class_changed":
            spell += 1
        key = spell, event.kind, event.label or event.sensor, event.right, event.reason
        threads.setdefault(key, []).append(event)
    return list(threads.values())


def _passages(found: Sequence[Event]) -> list[Passage]:
    """Threads that differ only in whom they are about share a sentence."""
    alike: dict[tuple[object, ...], Passage] = {}
    for thread in _threads(found):
        first, times = thread[0], tuple(event.time for event in thread)
        alike.setdefault((times, first.kind, first.right, first.reason), []).append(thread)
    return list(alike.values())


def _order_of_cutting(passage: Passage) -> int:
    event = passage[0][0]
    return -2 if event.right is False else _ORDER_OF_CUTTING.get(event.kind, 0)


def _line(passage: Passage) -> Line:
    first, *repeats = passage[0]
    text, tone = _sentence([thread[0] for thread in passage])
    if len(repeats) == 1:
        text += f"; again at {seconds(repeats[0].time)}"
    elif repeats:
        text += f"; {len(repeats):,} more times, last at {seconds(repeats[-1].time)}"
    return Line(first.time, text, tone, first.label)


def _sentence(group: Sequence[Event]) -> tuple[str, str]:
    event = group[0]
    names = ", ".join(str(each.label or each.sensor) for each in group)
    judged = {True: "right", False: "wrong", None: ""}[event.right]
    verdict = f", which is {judged}" if judged else ""
    match event.kind:
        case "ruled_out":
            witnesses = ", ".join(dict.fromkeys(each.sensor for each in group if each.sensor))
            reason = f" (mainly by {witnesses})" if witnesses else ""
            if event.right is not False:
                return f"ruled out {names}{reason}", ""
            return f"ruled out {names}, the true class{reason}", "wrong"
        case "came_back":
            return f"{names} came back", ""
        case "reopened":
            return f"{names} came back, as {event.reason}", "warning"
        case "track":
            return str(event.reason), ""
        case "declared":
            return f"declared {names}{verdict}", judged
        case "withdrawn":
            return f"no longer declared {names}", "warning"
        case "single":
            return f"one class left: {names}{verdict}", judged
        case "unknown":
            return f'"none of these classes"{verdict}', judged
        case "known":
            return 'no longer "none of these classes"', ""
        case "class_changed":
            followed = "never followed"
            if event.delay is not None:
                followed = f"took {seconds(event.delay)} to follow"
            return f"the target became {names}; the estimate {followed}", "warning"
        case "set_aside":
            return f"set {names} aside: {_REASONS[str(event.reason)]}", "warning"
        case "restored":
            return f"using {names} again", ""
        case "distrusted":
            return f"distrusting {names}, at odds with the other sensors", "warning"
        case _:
            return f"trusting {names} again", ""


def heading(timeline: Timeline) -> str:
    """The target and what it really was."""
    names = [name for name, _ in groupby(filter(None, timeline.truth))]
    if not names:
        return timeline.target
    if len(names) > 3:
        names = [names[0], f"{counted(len(names) - 2, 'more change')}", names[-1]]
    return f"{timeline.target} (truth: {', then '.join(names)})"


def ending(run: Run, timeline: Timeline) -> Line:
    """How the story ended, from when that stood, and whether it was right if the truth is known."""
    if not len(timeline.times):
        return Line(0, "the target was not there at any estimate", "warning")
    time, truth = float(timeline.times[-1]), timeline.truth[-1]
    left = [name for name, kept in zip(run.classes, timeline.in_set[-1], strict=True) if kept]
    if timeline.unknown[-1]:
        outcome, right = '"none of these classes"', truth not in run.classes
    elif len(left) == 1:
        outcome, right = left[0], left[0] == truth
    elif truth in left or (left and not truth):
        return Line(time, f"ends undecided between {', '.join(left)}", "warning")
    else:
        outcome, right = ", ".join(left) or "no class", False
    verb, label = "ends with", None
    if settled := _settled(run, timeline):
        time, verb, label = settled.time, "settles on", settled.label
    if not truth:
        return Line(time, f"{verb} {outcome}", "", label)
    if right:
        return Line(time, f"{verb} {outcome}: right", "right", label)
    return Line(time, f"{verb} {outcome}: wrong, it is {truth}", "wrong", label)


def _settled(run: Run, timeline: Timeline) -> Event | None:
    """The event that gave the final answer, unless the truth has changed since."""
    if not len(timeline.times) or not (timeline.unknown[-1] or timeline.in_set[-1].sum() == 1):
        return None
    kind = "unknown" if timeline.unknown[-1] else "single"
    *_, last = (event for event in _outcomes(run, timeline) if event.kind == kind)
    since = np.searchsorted(timeline.times, last.time)
    return last if len(set(timeline.truth[since:])) == 1 else None


def _with_action(line: Line, run: Run, timeline: Timeline) -> Line:
    own = run.metrics[run.metrics["target"] == timeline.target]
    if "action" not in own or own.empty:
        return line
    last = own.iloc[-1]
    if last["action"] == UNDECIDED:
        action = "no class is chosen"
    elif "cost" not in own:
        action = f"with the priors, the likeliest class in the set is {last['action']}"
    else:
        action = f"the decision of least cost is {last['action']}"
        if last["overruled"]:
            action += f" ({OVERRULED})"
    return replace(line, text=f"{line.text}; {action}")


def story(run: Run, timeline: Timeline, limit: int) -> tuple[list[Line], int]:
    """One target's story in at most `limit` lines, and how many events it leaves out.

    Each thing is said once, with its repeats counted. The ending is always told.
    """
    settled = _settled(run, timeline)
    passages = _passages([event for event in events(run, timeline) if event != settled])
    told, left_out = _told(passages, limit - 1)
    told.append(_with_action(ending(run, timeline), run, timeline))
    return sorted(told, key=lambda line: line.time), left_out


def asides(run: Run, timeline: Timeline, limit: int) -> tuple[list[Line], int]:
    """As `story`, of the declarations and the sensors' health alone."""
    sources = (_health_changes, _trust_changes, _declarations)
    found = [event for source in sources for event in source(run, timeline)]
    return _told(_passages(sorted(found, key=lambda event: event.time)), limit)


def _told(passages: Sequence[Passage], limit: int) -> tuple[list[Line], int]:
    order = sorted(range(len(passages)), key=lambda index: _order_of_cutting(passages[index]))
    left_out = sum(len(thread) for index in order[limit:] for thread in passages[index])
    return [_line(passages[index]) for index in sorted(order[:limit])], left_out


def stories(run: Run, limit: int) -> list[Story]:
    """Every target's story, each in at most `limit` lines."""
    return [Story(heading(each), *story(run, each, limit)) for each in run.timelines]


def first_loss(run: Run, timeline: Timeline) -> float | None:
    """When the true class was first out of the set, outside the grace after a change."""
    is_true = np.array(timeline.truth, object)[:, None] == np.array(run.classes, object)
    lost = (is_true & ~timeline.in_set).any(axis=1)
    for change in timeline.changes:
        since = (timeline.times - change.time).round(6)
        lost &= (since < 0) | (since >= run.scenario.fusion.grace)
    return float(timeline.times[lost.argmax()]) if lost.any() else None


def withdrawals(run: Run, timeline: Timeline) -> list[tuple[str, float, float]]:
    """What was declared and then withdrawn, with the times of both."""
    return [
        (str(first.label), first.time, second.time)
        for first, second in pairwise(_declarations(run, timeline))
        if (first.kind, second.kind) == ("declared", "withdrawn") and first.label == second.label
    ]


def total_conflicts(run: Run) -> int:
    """The estimates at which the sensors contradicted each other outright, over all targets."""
    if run.is_recognition:  # whose metrics leave out the estimates with no label
        return sum(int(np.sum(each.conflict >= TOTAL_CONFLICT)) for each in run.timelines)
    return int(run.metrics["total_conflicts"].sum()) if "total_conflicts" in run.metrics else 0
