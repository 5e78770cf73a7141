"""What a centre makes of the evidence that each source has given in the present stretch.

Each source's total is scaled by its worth, sensors that fail a test of health are set aside, the
strategy's rule combines the rest, and the time stage allows for a change of class.
"""

from collections.abc import Callable, Mapping
from dataclasses import astuple
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from fusion_sim.belief import Mass
from fusion_sim.core.arrays import Flags, Floats, Integers, first_to_last, some, stacked
from fusion_sim.fusion.centre import Centre, Sensors
from fusion_sim.fusion.changes import Filtered
from fusion_sim.fusion.combiners import Combination, Opinion, conflict_between
from fusion_sim.fusion.evidence import TIE, gaps
from fusion_sim.fusion.health import IN_DOUBT, Status, conflict_removed
from fusion_sim.fusion.memory import Total, sensors_are_to_blame
from fusion_sim.fusion.reliability import Reliability, trust

TOTAL_CONFLICT = 1 - 1e-9


class Folded(NamedTuple):
    """What a strategy that combines sensors first has made of them."""

    mass: Callable[[Sensors], Mass]
    conflict: Floats


class Stretch(NamedTuple):
    """Where each estimate stands in time, (tracks, steps)."""

    age: Floats  # estimates since the stretch began
    filtered: Filtered | None = None
    views: Mapping[Sensors, int] = {}  # the places of those that the filter has


def giving_way(alone: Floats, together: Floats, looks: Floats, sound: Flags) -> Floats:
    """(sources, ...) what the sources count for, of which the last is the joint node.

    Each sensor goes over from its worth `alone` to that `together` with the joint node, for the
    share of its `looks` that this node has read. It reads a faulty sensor's features too, so it is
    heard only where all are `sound`.
    """
    share = np.minimum(sound * looks[-1] / np.maximum(looks, TIE), 1)
    worth: Floats = share * together
    worth[:-1] += (1 - share[:-1]) * alone
    return worth


def side_by_side(sources: Mapping[str, Reliability], axes: int) -> Reliability:
    """The worth of all the sources at once, for arrays (sources, ...) with so many further axes."""
    return _side_by_side(tuple(sources.values()), axes)


@lru_cache(maxsize=256)
def _side_by_side(sources: tuple[Reliability, ...], axes: int) -> Reliability:
    by_field = np.array([astuple(each) for each in sources]).T
    return Reliability(*by_field.reshape(*by_field.shape, *[1] * axes))


class Estimates:
    """The centre's view of targets, over any leading axes. Parts are computed when first read."""

    def __init__(
        self,
        centre: Centre,
        totals: Mapping[str, Total],
        stretch: Stretch | None = None,
        folded: Folded | None = None,
    ) -> None:
        self.centre, self.sensors, self.folded = centre, centre.sensors, folded
        self.totals = {sensor: totals[sensor] for sensor in self.sensors}
        self.stretch = stretch or Stretch(np.ones(totals[self.sensors[0]].looks.shape))
        self._of_sources = totals
        self._to_blame = sensors_are_to_blame(self.totals.values())
        self._sound_totals = [each.without_suspect(self._to_blame) for each in self.totals.values()]
        self._worth = side_by_side(centre.reliability, self.stretch.age.ndim)

    @property
    def mass(self) -> Mass:
        return self._final.mass

    @property
    def probability(self) -> Floats:
        """(..., classes)"""
        return self._final.probability

    @cached_property
    def score(self) -> Floats:
        """(..., classes) log-plausibilities up to a constant, which rank the classes."""
        return self._timed(self._of_stretch.score, self.sensors)

    @cached_property
    def gap(self) -> Floats:
        """(..., classes) how far each class is behind the leader."""
        return gaps(self.score)

    @cached_property
    def view_gaps(self) -> Floats:
        """(..., views, classes) the same in each of the set rule's views."""
        views = self.centre.views
        if views == [self.sensors]:
            return self.gap[..., None, :]
        # Views do not discount by trust, as that depends on the sensor which a view leaves out.
        scores = [
            self._timed(self._combined(self.opinions, view).score, view) if view else 0 * self.gap
            for view in views
        ]
        return first_to_last(gaps(np.stack(scores))).swapaxes(-1, -2)

    @cached_property
    def gaps_without(self) -> Floats:
        """(sensors, ..., classes) the gaps with each sensor left out, under Dempster's rule."""
        scores = self._own_scores.sum(axis=0) - self._own_scores
        if (filtered := self._filtered) is None:
            return gaps(scores)
        views = [self.stretch.views.get(view, 0) for view in self.centre.each_left_out]
        return gaps(filtered.score(scores, np.array(views) if any(views) else 0))

    def beyond(self, margins: Floats, on_time: Floats | float = 1.0) -> tuple[Flags, Flags]:
        """(..., classes) where a class may stay out of the set, and where it may be ruled out.

        For both it must be past its margins, (views, classes), in every view, and without any
        sensor that may be lying. To be ruled out it must also be so without any that is in doubt.
        Margins widen as far as the track is unlike calibration, in which sensors were `on_time`.
        """
        centre, coverage = self.centre, self.centre.coverage
        if coverage is not None:
            margins = coverage.widened(margins, self.looks * on_time, self.stretch.age)
        if centre.changes is not None:
            # A gap may equal its margin, and the mere chance of a change must not push it past.
            margins = margins + centre.changes.allowance
        beyond: Flags = np.logical_and.reduce(self.view_gaps > margins + TIE, axis=-2)
        if coverage is None or not centre.can_leave_out or len(centre.views) > 1:
            return beyond, beyond
        doubted = self._own_status == IN_DOUBT
        if centre.conflict_doubt < np.inf:
            doubted |= self.conflict_removed > centre.conflict_doubt + TIE
        if self.suspects is None and not (some(doubted) and some(beyond)):
            return beyond, beyond
        margins = margins[..., 0, :]
        if self.suspects is not None:
            # The fused gaps may rest on a liar, so only the gaps without each suspect decide.
            without = np.expand_dims(coverage.without, tuple(range(1, doubted.ndim)))
            within = self.gaps_without <= np.maximum(margins, without) + TIE
            beyond = beyond | np.logical_or.reduce(self.suspects)[..., None]
            beyond &= ~np.logical_or.reduce(within & self.suspects[..., None])
        within = self.gaps_without <= margins + TIE
        return beyond, beyond & ~np.logical_or.reduce(within & doubted[..., None])

    @cached_property
    def conflict(self) -> Floats:
        """(...) Dempster's conflict between the sensors, where the strategy's rule meets them."""
        if self.folded is not None:
            return self.folded.conflict
        return conflict_between(list(self.opinions.values()))

    @cached_property
    def conflict_removed(self) -> Floats:
        """(sensors, ...) how much of the conflict goes when a sensor is left out.

        The sensors' scales are left out. One that repeats the others has a low scale, yet it is as
        good a witness as they are, and a joint node reads its features in full.
        """
        scales = np.maximum(self._worth.scale, TIE)[..., None]
        return conflict_removed(self._own_scores / scales) / self._overlength

    @cached_property
    def suspects(self) -> Flags | None:
        """(sensors, ...) the sensors that could be the one that contradicts the rest, if any do."""
        limit = self.centre.conflict_limit
        if limit == np.inf or not some(conflicting := self.conflict_removed > limit + TIE):
            return None
        most = self.conflict_removed.max(axis=0)
        return np.asarray(conflicting & (self.conflict_removed >= most - limit))

    @cached_property
    def misfit(self) -> Floats:
        """(..., views) how strange the looks are for the class that suits them best, in deviations.

        One sensor against the rest is a fault and not a new class. So where the rest can outvote
        one, each view leaves one out.
        """
        totals, leaves_out = list(self.totals.values()), len(self.sensors) > 2
        if not leaves_out and any(each.has_suspect for each in totals):
            # Two sensors cannot outvote each other. One that turned erratic after some sound looks
            # is taken to have broken, so its later looks do not make the target strange.
            were_sound = (each.looks - each.suspect[..., 0] > 0.5 for each in totals)
            broke = (sound & self._to_blame for sound in were_sound)
            totals = list(map(Total.without_suspect, totals, broke))
        sums = stacked([each.sums[..., : each.first_weight] for each in totals])
        of_all = sums.sum(axis=0, keepdims=True)
        sums = of_all - sums if leaves_out else of_all
        looks, misfit = sums[..., 0], sums[..., 1:]
        deviations = np.sqrt(np.maximum(looks, 1) * self._overlength)
        return first_to_last(misfit.min(axis=-1) / deviations)

    @cached_property
    def status(self) -> Integers:
        """(..., sensors) a `Status`, which says why a sensor is set aside."""
        own = np.maximum(self._own_status, Status.SOUND.value)
        if self._to_blame is not True:
            own[(own == Status.ERRATIC.value) & ~self._to_blame] = Status.SOUND
        if self._outvoted is not None:
            own[self._outvoted & (own == Status.SOUND.value)] = Status.CONFLICTING
        return first_to_last(own)

    @cached_property
    def trust(self) -> Floats:
        """(..., sensors) below 1 where a sensor counts for less and the others contradict it."""
        doubted = [self.centre.judges or r.discount < 1 for r in self.centre.reliability.values()]
        trusted = np.ones((*self.stretch.age.shape, len(doubted)))
        if any(doubted):
            own = [each.log_plausibility[..., None, :] for each in self.opinions.values()]
            trusted = np.where(doubted, trust(np.concatenate(own, axis=-2)), trusted)
        return trusted if self._outvoted is None else trusted * ~first_to_last(self._outvoted)

    @cached_property
    def looks(self) -> Floats:
        """(sensors, ...) the looks that count."""
        return np.array([each.looks for each in self._sound_totals])

    @cached_property
    def opinions(self) -> dict[str, Opinion]:
        """Each sensor's say among the sensors alone, before the others' trust in it."""
        return self._opinions(self._factors)

    @cached_property
    def _factors(self) -> Floats:
        """(sensors, ...) what their weights are multiplied by."""
        return self._worth.factor(self.looks)

    def _opinions(self, factors: Floats) -> dict[str, Opinion]:
        frame, opinions = self.centre.frame, {}
        for index, (sensor, worth) in enumerate(self.centre.reliability.items()):
            total = self._sound_totals[index]
            weights = total.weights * factors[index, ..., None]
            opinions[sensor] = Opinion(frame, total.sets, weights, worth.discount)
        return opinions

    @cached_property
    def _own_status(self) -> Integers:
        return np.array([each.status for each in self.totals.values()])

    @cached_property
    def _own_scores(self) -> Floats:
        """(sensors, ..., classes)"""
        return stacked([each.score for each in self.opinions.values()])

    @cached_property
    def _overlength(self) -> Floats | float:
        """A stretch's age over the longest in calibration, and at least 1.

        The tests of health divide by this, or a small lasting error would in the end fail them.
        """
        coverage = self.centre.coverage
        return 1.0 if coverage is None else np.maximum(self.stretch.age / coverage.age, 1)

    @cached_property
    def _outvoted(self) -> Flags | None:
        """(sensors, ...) the suspect whose leaving removes more conflict than any other's."""
        if self.suspects is None:
            return None
        foremost = self.conflict_removed >= self.conflict_removed.max(axis=0) - TIE
        return np.asarray(self.suspects & foremost & (foremost.sum(axis=0) == 1))

    @cached_property
    def _of_stretch(self) -> Combination:
        """The rule's combination, as if the class had not changed since the stretch began."""
        if self.centre.joint:
            opinions = self._with_joint()
        elif self._outvoted is not None:
            opinions = self._opinions(self._factors * ~self._outvoted)
        else:
            opinions = self.opinions
        if self.centre.judges:
            opinions = opinions | {
                sensor: opinions[sensor].discounted(self.trust[..., index])
                for index, sensor in enumerate(self.sensors)
            }
        combined = self._combined(opinions, tuple(opinions))
        if (rates := self.centre.base_rates) is None:
            return combined
        weights = np.broadcast_to(np.log(rates / rates.min()), combined.score.shape)
        return combined.with_weights(self.centre.frame, weights)

    def _with_joint(self) -> dict[str, Opinion]:
        """The sensors' opinions beside the joint node, and its own."""
        joint = self.centre.joint
        assert joint is not None
        of_joint, sound = self._of_sources[joint.source], self.status.max(axis=-1) == 0
        for total, looks in zip(self.totals.values(), self.looks, strict=True):
            if total.has_suspect:  # the joint node has read any looks that were withdrawn
                sound &= looks == total.looks
        looks = np.concatenate([self.looks, of_joint.looks[None]])
        together = self._worth_of_sources.factor(looks)
        factors = giving_way(self._factors, together, looks, sound)
        if self._outvoted is not None:
            factors[:-1] *= ~self._outvoted
        weights = of_joint.weights * factors[-1, ..., None]
        own = Opinion(self.centre.frame, of_joint.sets, weights, 1.0)
        return self._opinions(factors) | {joint.source: own}

    @property
    def _worth_of_sources(self) -> Reliability:
        """That of the sensors, or of all the sources where a joint node is heard."""
        if (joint := self.centre.joint) is None:
            return self._worth
        in_order = {source: joint.reliability[source] for source in self.centre.sources}
        return side_by_side(in_order, self.stretch.age.ndim)

    def _combined(self, opinions: Mapping[str, Opinion], sources: Sensors) -> Combination:
        if (folded := self.folded) is not None:
            return Combination((), lambda _: folded.mass(sources))
        return self.centre.combiner([opinions[source] for source in sources])

    @cached_property
    def _filtered(self) -> Filtered | None:
        """The filter's output, with the prior of the stretch scaled down as its looks are.

        That prior comes from the looks that showed the change, which the filter took as
        independent. They share their errors with the stretch's later looks.
        """
        if (filtered := self.stretch.filtered) is None or not some(filtered.prior):
            return filtered
        worth = self._worth_of_sources
        looks = np.array([self._of_sources[source].looks for source in self.centre.sources])
        together, one_by_one = worth.factor(looks) * looks, worth.per_look * looks
        share = np.minimum((together.sum(axis=0) + TIE) / (one_by_one.sum(axis=0) + TIE), 1)
        kept, changed, prior, begins = filtered
        return Filtered(kept, changed, prior * share[..., None], begins)

    def _timed(self, score: Floats, view: Sensors) -> Floats:
        filtered = self._filtered
        return score if filtered is None else filtered.score(score, self.stretch.views[view])

    @cached_property
    def _final(self) -> Combination:
        """The time stage enters as one more opinion, which brings the plausibilities to `score`."""
        if self.stretch.filtered is None:
            return self._of_stretch
        raised = self.score - self._of_stretch.score
        weights = raised - raised.min(axis=-1, keepdims=True)
        return self._of_stretch.with_weights(self.centre.frame, weights)
