"""What the story of a run says of tracks: when a target's track changed, or may have."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fusion_sim.core.problems import counted
from fusion_sim.experiment import Run, Timeline

CLOSE = 0.01  # the chance of a swap at one estimate from which it is told and drawn
_FAINT = 1e-4  # and from which it can bring a class back


def track_spells(timeline: Timeline) -> list[tuple[int, int, int]]:
    """The first step, the step after the last, and the number of each track that a target had."""
    if timeline.association is None:
        return []
    track = timeline.association.track
    starts = np.flatnonzero(np.diff(track, prepend=-1)).tolist()
    spells = pairwise([*starts, len(track)])
    return [(start, end, int(track[start])) for start, end in spells if track[start]]


def swaps(timeline: Timeline) -> list[tuple[int, int, int]]:
    """The step at which a target got another track, with the numbers of the old and the new."""
    changes = pairwise(track_spells(timeline))
    return [(start, old, new) for (_, _, old), (start, _, new) in changes if old != new]


def turns(run: Run, timeline: Timeline) -> Iterator[tuple[float, str]]:
    """The times and the sentences of what happened to a target's track."""
    if (association := timeline.association) is None:
        return
    times, spells = timeline.times.tolist(), track_spells(timeline)
    if spells:
        yield times[spells[0][0]], f"found, as track {spells[0][2]}"
    if spells and spells[-1][1] < len(times):
        yield times[spells[-1][1]], "its track is lost"
    told = set()
    for step in np.flatnonzero(association.swap_chance >= CLOSE).tolist():
        if (pair := frozenset([association.track[step], association.other[step]])) not in told:
            other = _whose(run, int(association.other[step]), times[step])
            yield times[step], f"its track comes so close to {other} that they may swap"
        told.add(pair)
    for step, old, new in swaps(timeline):
        earlier = run.tracks[(run.tracks["track"] == new) & (run.tracks["time"] < times[step])]
        owners = [name for name in earlier["target"] if name]
        was = f", which was following {owners[-1]}" if owners else ""
        yield times[step], f"its track changes from {old} to {new}{was}"


def why_reopened(run: Run, timeline: Timeline, step: int) -> str | None:
    """Why a class came back at a step, if that is down to association."""
    if (association := timeline.association) is None or not step:
        return None
    before, now = association.track[step - 1 : step + 1].tolist()
    if before != now:
        return "it has another track" if now else "it has no track"
    if association.swap_chance[step] < _FAINT:
        return None
    other = _whose(run, int(association.other[step]), float(timeline.times[step]))
    return f"its track may have swapped with {other}"


def on_false_tracks(run: Run) -> Iterator[str]:
    if "false_tracks" in run.metrics and (false := int(run.metrics["false_tracks"].max())):
        declared = int(run.metrics["false_tracks_declared"].max())
        yield f"{counted(false, 'track')} followed no target, of which {declared} got declared."


def _whose(run: Run, number: int, time: float) -> str:
    if not number:
        return "one that is not yet confirmed"
    own = run.tracks[(run.tracks["track"] == number) & (run.tracks["time"] <= time)]
    owners = [name for name in own["target"] if name]
    return f"that of {owners[-1]}" if owners else f"track {number}"
