"""Each estimate's probabilities given the whole recording, and not only its past.

The backward pass is sound only on what the forward filter of the same Markov model gave. A rule
whose belief stays short of certainty, as Yager's does, would have the last class reach back over
the whole recording. So it runs on the filter's own probabilities, whatever the strategy's rule.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.clock import to_ticks
from fusion_sim.fusion import Changes, Fading
from fusion_sim.fusion.estimates import Estimates
from fusion_sim.fusion.fuser import swap_chances
from fusion_sim.recogniser.loop import Recogniser, Step, play
from fusion_sim.recogniser.playback import Playback
from fusion_sim.recogniser.scan_playback import TrackPlayback

_LEAST_TRUST = 0.5


class Hindsight:
    """Is shown the steps of one episode as they are played, and then looks back over them."""

    def __init__(self, recogniser: Recogniser, episode: Playback) -> None:
        self.recogniser, self.episode = recogniser, episode
        self._filtered: list[Floats] = []
        self._overruled: list[Flags] = []

    def add(self, step: Step[str]) -> None:
        estimates = step.findings.estimates
        filtered = _filtered(estimates)
        # The filter hears every sensor, even one that the centre distrusts and decides against.
        differs = filtered.argmax(axis=1) != estimates.score[0].argmax(axis=1)
        self._filtered.append(filtered)
        self._overruled.append(differs[:, None] & (estimates.trust[0] < _LEAST_TRUST))

    def probabilities(self) -> Floats:
        """(steps, classes)"""
        centre, ticks = self.recogniser.centre, self.episode.due
        filtered, overruled = np.concatenate(self._filtered), np.concatenate(self._overruled)
        if isinstance(self.episode, TrackPlayback) and centre.mixes:
            swaps = swap_chances(centre, self.episode.swaps, ticks[None], ticks[None] > ticks[0])
            changes = centre.changes or Changes.never(len(centre.frame))
            return changes.in_hindsight(filtered, ticks, swaps[0])
        if centre.changes is not None:
            if centre.tracking is None and (centre.over_periods or overruled.any()):
                filtered = self._filtered_anew(overruled)
            return centre.changes.in_hindsight(filtered, ticks)
        # A fading memory speaks of a moment in its past, so each moment is judged that much later.
        # One that never fades takes the class to be the same throughout, and is read at the end.
        if not centre.forgets:
            return filtered[-1:].repeat(len(ticks), axis=0)
        later = ticks + to_ticks(median_age(centre.forgetting))
        return filtered[ticks.searchsorted(later, "right") - 1]

    def _filtered_anew(self, overruled: Flags) -> Floats:
        """By a centre that has the filter, and without the looks of a sensor that was overruled."""
        centre, name, due = self.recogniser.centre, self.episode.name, self.episode.due
        looks = dict(self.episode.looks)
        by_sensor = dict(zip(centre.sensors, overruled.T, strict=True))
        for sensor in looks.keys() & by_sensor.keys():
            ticks, features = looks[sensor]
            heard = ~by_sensor[sensor].take(due.searchsorted(ticks), mode="clip")
            looks[sensor] = ticks[heard], features[heard]
        filtering = replace(self.recogniser, centre=replace(centre, over_periods=None))
        steps = play(lambda: Playback(name, looks, due), {name: filtering})
        return np.concatenate([_filtered(step.findings.estimates) for step in steps])


def _filtered(estimates: Estimates) -> Floats:
    """The filter's probabilities on all sensors; with no filter, the scaled plausibilities."""
    if (filtered := estimates.stretch.filtered) is None:
        return np.asarray(softmax(estimates.score[0], axis=-1))
    return np.asarray(filtered.kept[0, 0] + filtered.changed[0, 0])


def median_age(forgetting: Fading) -> float:
    """In seconds: half of the weight that is remembered is of looks older than this.

    >>> median_age(Fading(half_life=4)), median_age(Fading(window=10))
    (4.0, 5.0)
    """
    window = forgetting.window or np.inf
    if forgetting.half_life is None:
        return window / 2
    oldest = np.exp2(-window / forgetting.half_life)  # the weight of a look as it leaves
    return float(-forgetting.half_life * np.log2((1 + oldest) / 2))
