"""A recording as a sequence of stretches, each of the class that is likeliest in hindsight."""

from collections.abc import Sequence

import numpy as np

from fusion_sim.core.arrays import Integers
from fusion_sim.experiment.results import Segment, Timeline
from fusion_sim.experiment.scoring.judge import NONE_OF_THESE, TIED
from fusion_sim.fusion.evidence import TIE
from fusion_sim.scenes.schedule import QUIET_STEPS

NO_CLASS = {NONE_OF_THESE: "(none of these)", TIED: "(tie)"}


def segments(timeline: Timeline, classes: Sequence[str]) -> tuple[Segment, ...]:
    """Each lasts until the next begins, or until its last look before a long pause.

    Only an estimate with a new look can begin one, so that a silence invents no change.
    """
    assert timeline.hindsight is not None
    times, heard = timeline.times, _with_a_new_look(timeline)
    probability = timeline.hindsight[heard]
    leads = probability >= probability.max(axis=1, keepdims=True) - TIE
    answers = np.where(leads.sum(axis=1) == 1, leads.argmax(axis=1), TIED)
    answers[timeline.unknown[heard]] = NONE_OF_THESE

    waits = np.diff(times[heard])
    pauses = waits > QUIET_STEPS * (np.median(waits) if len(waits) else 0)
    names, found, first = dict(enumerate(classes)) | NO_CLASS, [], 0
    for last in [*np.flatnonzero(pauses | (np.diff(answers) != 0)).tolist(), len(waits)]:
        if last == len(waits):
            stop, end = len(times), times[-1]
        elif pauses[last]:
            stop, end = heard[last] + 1, times[heard[last]]
        else:
            stop, end = heard[last + 1], times[heard[last + 1]]
        steps = slice(int(heard[first]), int(stop))
        found.append(Segment(float(times[steps.start]), float(end), names[answers[last]], steps))
        first = last + 1
    return tuple(found)


def _with_a_new_look(timeline: Timeline) -> Integers:
    """Those steps, and the first."""
    steps = [timeline.times.searchsorted(each.arrived) for each in timeline.looks.values()]
    heard = np.unique(np.concatenate([[0], *steps]))
    return np.asarray(heard[heard < len(timeline.times)])
