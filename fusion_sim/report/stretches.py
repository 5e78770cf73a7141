"""The story of a new recording: its stretches, as judged in hindsight."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from fusion_sim.core.problems import counted
from fusion_sim.experiment import Run, Segment, Timeline
from fusion_sim.report import story, wording
from fusion_sim.report.story import Line, Story
from fusion_sim.report.tables import TextTable
from fusion_sim.report.wording import duration, seconds

_NEARLY_ALL = 0.75  # of a stretch's labels, below which "right" says for how much
_NAMED_IN_A_ROW = 4  # stretches, in a summary of one line


def story_of(run: Run, timeline: Timeline, limit: int) -> Story:
    """A line for each stretch, among the declarations and the sensors' troubles.

    Those take up to a third of the `limit` lines, or whatever the stretches leave.
    """
    segments = timeline.segments
    asides, left_out = story.asides(run, timeline, max(limit - len(segments), limit // 3))
    shown = _most_telling(segments, limit - len(asides))
    heading = story.heading(timeline)
    if len(shown) < len(segments):
        heading += f": {len(shown)} of {len(segments):,} stretches, the last and the longest"
    lines = [*(_line(run, timeline, each) for each in shown), *asides]
    return Story(heading, sorted(lines, key=lambda line: line.time), left_out)


def stories(run: Run, limit: int) -> list[Story]:
    return [story_of(run, each, limit) for each in run.timelines]


def outcome(run: Run, timeline: Timeline) -> Line:
    """The whole story in one line."""
    segments = timeline.segments
    if len(segments) == 1:
        return _line(run, timeline, segments[0])
    text = ", then ".join(name for name, _ in groupby(each.label for each in segments))
    if len(segments) > _NAMED_IN_A_ROW:
        text = f"{len(segments):,} stretches, from {segments[0].label} to {segments[-1].label}"
    is_wrong = any(_mostly_true(run, timeline, each)[1] is False for each in segments)
    return Line(segments[0].start, text, "wrong" if is_wrong else "")


def _most_telling(segments: Sequence[Segment], count: int) -> list[Segment]:
    """The last; then each class's longest, so that a rare one is not lost; then the longest."""
    by_length = sorted(range(len(segments)), key=lambda index: -segments[index].seconds)
    longest_of_class: dict[str, int] = {}
    for index in by_length:
        longest_of_class.setdefault(segments[index].label, index)
    order = list(dict.fromkeys([len(segments) - 1, *longest_of_class.values(), *by_length]))
    return [segments[index] for index in sorted(order[:count])]


def _line(run: Run, timeline: Timeline, segment: Segment) -> Line:
    text, tone = f"{segment.label} for {duration(segment.seconds)}", "warning"
    label = segment.label if segment.label in run.classes else None
    truth, is_right = _mostly_true(run, timeline, segment)
    if is_right is not None:
        text += ": right" if is_right else f": wrong, it is mostly {truth}"
    if is_right:
        labels = [each for each in timeline.truth[segment.steps] if each]
        share = labels.count(truth) / len(labels)
        text += f" for {share:.0%} of it" if share < _NEARLY_ALL else ""
    if label is not None:
        in_set = timeline.in_set[segment.steps]
        alone = in_set[:, run.classes.index(label)] & (in_set.sum(axis=1) == 1)
        if alone.any():
            since = timeline.times[segment.steps][alone.argmax()]
            text, tone = f"{text}; the one class left at {seconds(since)}", ""
        else:
            text += "; never the one class left"
    if is_right is not None:
        tone = "right" if is_right else "wrong"
    return Line(segment.start, text, tone, label)


def _mostly_true(run: Run, timeline: Timeline, segment: Segment) -> tuple[str, bool | None]:
    """The commonest label in a stretch and whether it agrees, or None if most of it has none."""
    ((truth, _),) = Counter(timeline.truth[segment.steps]).most_common(1)
    if not truth:
        return truth, None
    if truth in run.classes:
        return truth, truth == segment.label
    return truth, bool(timeline.unknown[segment.steps.start])


def has_changes(run: Run) -> bool:
    return any(len(each.segments) > 1 for each in run.timelines)


def time_by_class(run: Run) -> TextTable:
    """How long each class lasted, over all the recordings."""
    lengths: dict[str, list[float]] = {name: [] for name in run.classes}
    for timeline in run.timelines:
        for segment in timeline.segments:
            lengths.setdefault(segment.label, []).append(segment.seconds)
    total = sum(map(sum, lengths.values()))
    rows = [
        [name, f"{len(own):,}", duration(sum(own)), f"{sum(own) / total:.1%}", duration(max(own))]
        for name, own in lengths.items()
        if any(own)
    ]
    header = ["Class", "Stretches", "Time", "Share", "Longest"]
    return TextTable("In hindsight", header, rows, "segments.csv has every stretch.")


def scores(run: Run, *, brief: bool = False) -> TextTable:
    """How well the answers agree with the recordings' own labels."""
    names = wording.main_metrics(run.scores) if brief else wording.in_order(run.scores)
    if "unknown_detected" in run.scores:  # as the other metrics leave such stretches out
        names = list(dict.fromkeys([*names, "unknown_detected"]))
    rows = [[wording.label(name), _score(run, name)] for name in names]
    if (share := run.scores.get("hindsight_accuracy")) is not None:
        rows.insert(0, ["Step accuracy in hindsight", wording.amount("step_accuracy", share)])
    labelled = int(np.sum(run.metrics["truth"] != ""))
    title = f"Against the labels, on {counted(labelled, 'stretch')}"
    return TextTable(title, ["Metric", "Mean"], rows)


def _score(run: Run, metric: str) -> str:
    amount = wording.amount(metric, run.scores[metric])
    if metric == "time_to_single" and run.scores["never_single"] > 0:
        return "never" if run.scores["never_single"] == 1 else f"at least {amount}"
    return amount
