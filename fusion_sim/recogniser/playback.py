"""New recordings as sources for the loop: an episode is a track. Its truth may be unknown."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.recordings import Table
from fusion_sim.recordings.empty_cells import filled_in
from fusion_sim.scenes.scene import FATES, UNLABELLED, Observations, Reports, Scene, Truth, Urgency
from fusion_sim.scenes.schedule import every_period, period_ends

SPAN = 4096  # estimates in a scene

Looks = tuple[Integers, Floats]  # ticks in order, and features


class Labels(NamedTuple):
    """An episode's truth, from each of some ticks on. The first of them is 0."""

    starts: Integers
    labels: Integers

    def at(self, ticks: Integers) -> tuple[Integers, Integers]:
        """The labels, and when the class last changed or -1. A gap in the labels is no change."""
        known = np.flatnonzero(self.labels != UNLABELLED)
        changes = known[1:][np.diff(self.labels[known]) != 0]
        changed = np.full(len(self.starts), -1)
        changed[changes] = self.starts[changes]
        spell = self.starts.searchsorted(ticks, "right") - 1
        return self.labels[spell], np.maximum.accumulate(changed)[spell]


NO_LABELS = Labels(np.zeros(1, np.int64), np.array([UNLABELLED]))


class Playback:
    """One episode's looks, each of which arrives as it is made."""

    tracks, tasked = 1, frozenset[str]()

    def __init__(
        self, name: str, looks: Mapping[str, Looks], due: Integers, labels: Labels = NO_LABELS
    ) -> None:
        self.name, self.looks, self.due, self.labels = name, looks, due, labels
        self._now = -1

    def schedule(self, stepwise: bool) -> Sequence[int]:
        steps = 1 if stepwise else SPAN
        return [*self.due[steps - 1 : -1 : steps].tolist(), int(self.due[-1])]

    def branch(self, sensors: Collection[str]) -> "Playback":
        looks = {sensor: self.looks[sensor] for sensor in sensors}
        return Playback(self.name, looks, self.due, self.labels)

    def advance(self, until: int, urgency: Urgency | None = None) -> Scene:
        reports, labels, fates = {}, {}, {}
        for sensor, (ticks, features) in self.looks.items():
            new = slice(*ticks.searchsorted([self._now, until], "right"))
            track = np.zeros_like(ticks[new])
            reports[sensor] = Reports(track, ticks[new], ticks[new], features[new])
            labels[sensor] = self.labels.at(ticks[new])[0]
            fates[sensor] = np.array([[len(track) * (fate == "fused") for fate in FATES]])
        times = self.due[None, slice(*self.due.searchsorted([self._now, until], "right"))]
        self._now, unknown = until, np.full_like(times, UNLABELLED)
        who = np.zeros(1, np.int64), (self.name,), np.array([[0, self.due[-1]]])
        return Scene(
            Observations(times, np.ones(times.shape, bool), reports, NEVER),
            Truth(*who, *self.labels.at(times), unknown, unknown, labels, fates, aims={}),
        )


def playbacks(
    table: Table,
    heard: Sequence[str],
    period: float | None,
    paces: Mapping[str, float | None],
    classes: Sequence[str] = (),
) -> Iterator[Playback]:
    """The episodes, with estimates due when the live centre decides on the `heard` sensors' looks.

    A sensor with a pace reads its newest row every so many seconds, as it did in training.
    The truth indexes `classes`, and any other label is none.
    """
    assert table.times is not None and table.episodes is not None
    ticks = np.rint(table.times * TICKS_PER_SECOND).astype(np.int64)
    order = np.lexsort((ticks, table.episodes))
    labels = _labels(table, classes)
    has_look = {sensor: table.has_look(sensor) for sensor in table.features}
    medians = {feed.name: feed.medians for feed in table.layout.sensors} if table.layout else {}
    for rows in np.split(order, np.flatnonzero(np.diff(table.episodes[order])) + 1):
        looks, moments = {}, []
        for sensor, features in sorted(table.features.items()):
            own = rows[has_look[sensor][rows]]
            recorded, times = ticks[own], _ends(ticks[own], paces.get(sensor))
            if paces.get(sensor):
                newest = (np.diff(times, append=NEVER) > 0) & (times <= ticks[rows[-1]])
                own, times = own[newest], times[newest]
            looks[sensor] = times, filled_in(features[own], medians.get(sensor, ()))
            if sensor in heard:  # a paced look may come after the last row
                moments += [recorded, times[times > recorded.max(initial=0)]]
        due, episode = np.unique(np.concatenate(moments)), table.episodes[rows[0]]
        if period and len(due):
            due = every_period(due, to_ticks(period))
        yield Playback(table.episode_names[episode], looks, due, labels[episode])


def _labels(table: Table, classes: Sequence[str]) -> list[Labels]:
    """Of each episode."""
    assert table.spells is not None
    episodes, times, labels = table.spells
    numbers = [classes.index(name) if name in classes else UNLABELLED for name in table.label_names]
    starts = np.rint(times * TICKS_PER_SECOND).astype(np.int64)
    bounds = np.flatnonzero(np.diff(episodes)) + 1
    own = np.split(np.array([*numbers, UNLABELLED])[labels], bounds)
    return list(map(Labels, np.split(starts, bounds), own))


def _ends(ticks: Integers, period: float | None) -> Integers:
    return ticks if period is None else period_ends(ticks, to_ticks(period))
