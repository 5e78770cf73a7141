"""The fusion centre: its parts, its learned numbers, and what it makes of accumulated evidence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fusion_sim.belief import Frame, Mass, Rule
from fusion_sim.core.arrays import Flags, Floats, Integers, first_to_last, some
from fusion_sim.core.clock import NEVER
from fusion_sim.fusion.accumulation import Accumulation, Forgetting
from fusion_sim.fusion.combiners import Combination, Combiner, Dempster, Opinion, conflict_between
from fusion_sim.fusion.evidence import gaps
from fusion_sim.fusion.health import Health, Status
from fusion_sim.fusion.memory import Retention, Total
from fusion_sim.fusion.reliability import Reliability, trust
from fusion_sim.fusion.set_rules import Calibrated
from fusion_sim.fusion.tasking import Tasking

TOTAL_CONFLICT = 1 - 1e-9
MAJORITY = 3  # it takes three sensors to outvote one
NO_LIMITS = np.zeros(0)  # of misfit, for a centre whose "none of these classes" nobody reads

Sensors = tuple[str, ...]


@dataclass(frozen=True)
class Centre:
    """A strategy resolved into parts. The defaults are Dempster's rule, and rule nothing out."""

    frame: Frame
    reliability: dict[str, Reliability]  # the sensors that count
    accumulation: Accumulation = field(default_factory=Accumulation)
    forgetting: Forgetting = field(default_factory=Forgetting)
    health: Mapping[str, Health] = field(default_factory=dict)  # the sensors that are watched
    judges: bool = False  # whether a sensor is discounted as far as the others contradict it
    combiner: Combiner = Dempster
    over_periods: Rule | None = None  # the rule over time, where sensors come first
    set_rule: Calibrated = field(default_factory=Calibrated)
    tasking: Tasking | None = None  # if any of its sensors must be told where to look
    margins: Floats | None = None  # (views, classes) the gap past which a class is ruled out
    misfit_limits: Floats | float = np.inf  # (views,) past them it is "none of these classes"
    horizon: int = NEVER  # ticks from a track's first estimate within which classes may go
    reopens: bool = False  # whether a class returns within its margin, or only when it leads
    # By sensor, what field tracks had: the fewest looks at any estimate, and the most in all.
    usual: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def sensors(self) -> Sensors:
        return tuple(self.reliability)

    @property
    def spots_strangers(self) -> bool:
        return np.size(self.misfit_limits) > 0

    def retention(self, sensor: str) -> Retention:
        return Retention(self.accumulation, self.forgetting, self.health.get(sensor))


class Estimates:
    """The centre's view of targets, over any leading axes. Each part is computed when first read.

    `folded` gives the mass of any sensors, if that is not just their combination. `shared` holds,
    by sensor, the opinions that other centres have formed on the same totals, and takes this one's.
    """

    def __init__(
        self,
        centre: Centre,
        totals: Mapping[str, Total],
        folded: Callable[[Sensors], Mass] | None = None,
        shared: Mapping[str, dict[Reliability, Opinion]] | None = None,
    ) -> None:
        self.centre, self.sensors, self._folded = centre, centre.sensors, folded
        self.totals = {sensor: totals[sensor] for sensor in self.sensors}
        self._shared = shared or {}

    @property
    def mass(self) -> Mass:
        return self._fused.mass

    @property
    def probability(self) -> Floats:
        """(..., classes)"""
        return self._fused.probability

    @property
    def score(self) -> Floats:
        """(..., classes) log-plausibilities up to a constant, which rank the classes."""
        return self._fused.score

    @cached_property
    def gap(self) -> Floats:
        """(..., classes) how far each class is behind the leader."""
        return gaps(self.score)

    @cached_property
    def view_gaps(self) -> Floats:
        """(..., views, classes) the same in each of the set rule's views."""
        views = self.centre.set_rule.views(self.sensors)
        if views == [self.sensors]:
            return self.gap[..., None, :]
        # Views go without trust, through which a liar that is left out would get back in.
        scores = [self._combined(self.opinions, v).score if v else 0 * self.gap for v in views]
        return first_to_last(gaps(np.stack(scores))).swapaxes(-1, -2)

    @cached_property
    def conflict(self) -> Floats:
        """(...) Dempster's conflict between the sensors' accumulated evidence, undiscounted."""
        return conflict_between(list(self.opinions.values()))

    @cached_property
    def misfit(self) -> Floats:
        """(..., views) how strange the looks are for the class that suits them best, in deviations.

        One sensor against the rest is a fault and not a new class, so each view leaves one out.
        """
        totals, leaves_out = list(self.totals.values()), len(self.sensors) >= MAJORITY
        if not leaves_out and any(each.has_suspect for each in totals):
            # Then a sensor that was sound at first is taken to have broken.
            were_sound = (each.looks - each.suspect[..., 0] > 0.5 for each in totals)
            broke = (sound & self._sensors_are_to_blame for sound in were_sound)
            totals = list(map(Total.without_suspect, totals, broke))
        misfit = np.concatenate([each.misfit[None] for each in totals])
        looks = np.array([each.looks for each in totals])
        misfit, looks = (a.sum(0) - a if leaves_out else a.sum(0)[None] for a in (misfit, looks))
        return first_to_last(misfit.min(axis=-1) / np.sqrt(np.maximum(looks, 1)))

    @cached_property
    def status(self) -> Integers:
        """(..., sensors) a `Status`, which says why a sensor is set aside."""
        own = np.array([each.status for each in self.totals.values()])
        if self._sensors_are_to_blame is not True:
            own[(own == Status.ERRATIC.value) & ~self._sensors_are_to_blame] = Status.SOUND
        return first_to_last(own)

    @cached_property
    def trust(self) -> Floats:
        """(..., sensors) below 1 where a sensor is discounted and the others contradict it."""
        doubted = [self.centre.judges or r.discount < 1 for r in self.centre.reliability.values()]
        own = np.concatenate([e.log_plausibility[..., None, :] for e in self.opinions.values()], -2)
        return np.where(doubted, trust(own), 1.0)

    @cached_property
    def opinions(self) -> dict[str, Opinion]:
        """Each sensor's say, before the others' trust in it."""
        return {s: self._opinion(s, worth) for s, worth in self.centre.reliability.items()}

    def _opinion(self, sensor: str, worth: Reliability) -> Opinion:
        total, blamed = self.totals[sensor], self._sensors_are_to_blame
        depends_on_others = blamed is not True and total.has_suspect
        formed = {} if depends_on_others else self._shared.get(sensor, {})
        if (opinion := formed.get(worth)) is None:
            total = total.without_suspect(blamed)
            weights = worth.weighed(total.weights, total.looks)
            opinion = formed[worth] = Opinion(
                self.centre.frame, total.sets, weights, worth.discount
            )
        return opinion

    @cached_property
    def _sensors_are_to_blame(self) -> Flags | Literal[True]:
        """(...) If most sensors are erratic at once it is the target that is odd, and all count."""
        totals = self.totals.values()
        if not (erratic := [each.erratic for each in totals if each.erratic is not None]):
            return True
        speaking = np.array([each.looks for each in totals]) > 0
        odd = 2 * np.array(erratic).sum(axis=0) > speaking.sum(axis=0)
        return ~odd if some(odd) else True

    @cached_property
    def _fused(self) -> Combination:
        opinions = self.opinions
        if self.centre.judges:
            opinions = {
                sensor: each.discounted(self.trust[..., index])
                for index, (sensor, each) in enumerate(opinions.items())
            }
        return self._combined(opinions, self.sensors)

    def _combined(self, opinions: dict[str, Opinion], sensors: Sensors) -> Combination:
        if (folded := self._folded) is not None:
            return Combination((), lambda _: folded(sensors))
        return self.centre.combiner([opinions[sensor] for sensor in sensors])


def with_sensors(centre: Centre, reliability: dict[str, Reliability]) -> Centre:
    """The centre on other terms, for which its thresholds no longer hold."""
    return replace(centre, reliability=reliability, margins=None, tasking=None, usual={})
