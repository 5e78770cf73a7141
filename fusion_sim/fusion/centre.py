"""The fusion centre: its parts, its learned numbers, and what it makes of accumulated evidence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fusion_sim.arrays import Flags, Floats, Integers
from fusion_sim.belief import Frame, Mass, Rule, conflict
from fusion_sim.clock import NEVER
from fusion_sim.fusion.accumulation import Accumulation, Forgetting
from fusion_sim.fusion.combiners import Combination, Combiner, Dempster, Opinion
from fusion_sim.fusion.evidence import gaps
from fusion_sim.fusion.health import Health, Status
from fusion_sim.fusion.memory import Retention, Total
from fusion_sim.fusion.reliability import Reliability, trust
from fusion_sim.fusion.set_rules import Calibrated
from fusion_sim.fusion.tasking import Tasking

TOTAL_CONFLICT = 1 - 1e-9
MAJORITY = 3  # it takes three sensors to outvote one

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

    def retention(self, sensor: str) -> Retention:
        return Retention(self.accumulation, self.forgetting, self.health.get(sensor))


class Estimates:
    """The centre's view of targets, over any leading axes. Each part is computed when first read.

    `folded` gives the mass of any sensors, if that is not just their combination.
    """

    def __init__(
        self,
        centre: Centre,
        totals: Mapping[str, Total],
        folded: Callable[[Sensors], Mass] | None = None,
    ) -> None:
        self.centre, self.sensors, self._folded = centre, centre.sensors, folded
        self.totals = {sensor: totals[sensor] for sensor in self.sensors}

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
        return gaps(np.stack(scores, axis=-2))

    @cached_property
    def conflict(self) -> Floats:
        """(...) Dempster's conflict between the sensors' accumulated evidence, undiscounted."""
        return np.asarray(conflict([each.undiscounted for each in self.opinions.values()]))

    @cached_property
    def misfit(self) -> Floats:
        """(..., views) how strange the looks are for the class that suits them best, in deviations.

        One sensor against the rest is a fault and not a new class, so each view leaves one out.
        """
        totals, leaves_out = list(self.totals.values()), len(self.sensors) >= MAJORITY
        if not leaves_out:  # then a sensor that was sound at first is taken to have broken
            were_sound = (each.looks - each.suspect[..., 0] > 0.5 for each in totals)
            broke = (sound & self._sensors_are_to_blame for sound in were_sound)
            totals = list(map(Total.without_suspect, totals, broke))
        misfit = np.stack([each.misfit for each in totals])
        looks = np.stack([each.looks for each in totals])
        misfit, looks = (a.sum(0) - a if leaves_out else a.sum(0)[None] for a in (misfit, looks))
        least: Floats = misfit.min(axis=-1) / np.sqrt(np.maximum(looks, 1))
        return np.moveaxis(least, 0, -1)

    @cached_property
    def status(self) -> Integers:
        """(..., sensors) a `Status`, which says why a sensor is set aside."""
        own = np.stack([each.status for each in self.totals.values()], axis=-1)
        return np.where((own == Status.ERRATIC) & ~self._sensors_are_to_blame[..., None], 0, own)

    @cached_property
    def trust(self) -> Floats:
        """(..., sensors) below 1 where a sensor is discounted and the others contradict it."""
        doubted = [self.centre.judges or r.discount < 1 for r in self.centre.reliability.values()]
        own = np.stack([each.log_plausibility for each in self.opinions.values()], axis=-2)
        return np.where(doubted, trust(own), 1.0)

    @cached_property
    def opinions(self) -> dict[str, Opinion]:
        """Each sensor's say, before the others' trust in it."""
        opinions = {}
        for sensor, worth in self.centre.reliability.items():
            total = self.totals[sensor].without_suspect(self._sensors_are_to_blame)
            weights = total.weights * worth.factor(total.looks)[..., None]
            opinions[sensor] = Opinion(self.centre.frame, total.sets, weights, worth.discount)
        return opinions

    @cached_property
    def _sensors_are_to_blame(self) -> Flags:
        """(...) If most sensors are erratic at once it is the target that is odd, and all count."""
        erratic = sum(each.status == Status.ERRATIC for each in self.totals.values())
        return np.asarray(2 * erratic <= sum(each.looks > 0 for each in self.totals.values()))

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
