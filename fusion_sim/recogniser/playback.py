"""New recordings as sources for the loop: an episode is a track, and its truth is unknown."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.recordings import Table
from fusion_sim.scenes.scene import FATES, UNLABELLED, Observations, Reports, Scene, Truth, Urgency

SPAN = 4096  # estimates in a scene

Looks = tuple[Integers, Floats]  # ticks in order, and features


class Playback:
    """One episode's looks, each of which arrives as it is made."""

    tracks, tasked = 1, frozenset[str]()

    def __init__(self, name: str, looks: Mapping[str, Looks], due: Integers) -> None:
        self.name, self.looks, self.due = name, looks, due
        self._now = -1

    def schedule(self, stepwise: bool) -> Sequence[int]:
        steps = 1 if stepwise else SPAN
        return [*self.due[steps - 1 : -1 : steps].tolist(), int(self.due[-1])]

    def branch(self, sensors: Collection[str]) -> "Playback":
        return Playback(self.name, {sensor: self.looks[sensor] for sensor in sensors}, self.due)

    def advance(self, until: int, urgency: Urgency | None = None) -> Scene:
        reports, labels, fates = {}, {}, {}
        for sensor, (ticks, features) in self.looks.items():
            new = slice(*ticks.searchsorted([self._now, until], "right"))
            track = np.zeros_like(ticks[new])
            reports[sensor] = Reports(track, ticks[new], ticks[new], features[new])
            labels[sensor] = track + UNLABELLED
            fates[sensor] = np.array([[len(track) * (fate == "fused") for fate in FATES]])
        times = self.due[None, slice(*self.due.searchsorted([self._now, until], "right"))]
        self._now, unknown = until, np.full_like(times, UNLABELLED)
        who = np.zeros(1, np.int64), (self.name,), np.array([[0, self.due[-1]]])
        return Scene(
            Observations(times, np.ones(times.shape, bool), reports, NEVER),
            Truth(*who, unknown, unknown, unknown, unknown, labels, fates, aims={}),
        )


def playbacks(
    table: Table, heard: Sequence[str], period: float | None, paces: Mapping[str, float | None]
) -> Iterator[Playback]:
    """The episodes, with estimates due when the live centre decides on the `heard` sensors' looks.

    A sensor with a pace reads its newest row every so many seconds, as it did in training.
    """
    assert table.times is not None and table.episodes is not None
    ticks = np.rint(table.times * TICKS_PER_SECOND).astype(np.int64)
    order = np.lexsort((ticks, table.episodes))
    for rows in np.split(order, np.flatnonzero(np.diff(table.episodes[order])) + 1):
        looks, moments = {}, []
        for sensor, features in sorted(table.features.items()):
            own = rows[~np.isnan(features[rows]).any(axis=1)]
            recorded, times = ticks[own], _ends(ticks[own], paces.get(sensor))
            if paces.get(sensor):
                newest = (np.diff(times, append=NEVER) > 0) & (times <= ticks[rows[-1]])
                own, times = own[newest], times[newest]
            looks[sensor] = times, features[own]
            if sensor in heard:  # a paced look may come after the last row
                moments += [recorded, times[times > recorded.max(initial=0)]]
        due = np.unique(_ends(np.concatenate(moments), period))
        if period and len(due):
            due = np.arange(due[0], due[-1] + 1, to_ticks(period))
        yield Playback(table.episode_names[table.episodes[rows[0]]], looks, due)


def _ends(ticks: Integers, period: float | None) -> Integers:
    """The end of the period that each tick is in. The first takes in 0."""
    if period is None:
        return ticks
    return np.maximum(-(-ticks // to_ticks(period)), 1) * to_ticks(period)
