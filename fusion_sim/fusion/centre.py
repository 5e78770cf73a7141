"""The fusion centre: a strategy's stages, with the numbers that each has learned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fusion_sim.association.tracker import Tracking
from fusion_sim.belief import Frame, Rule
from fusion_sim.core.arrays import Floats
from fusion_sim.fusion.accumulation import Accumulation, Fading
from fusion_sim.fusion.changes import Changes
from fusion_sim.fusion.combiners import Bayes, Combiner, Dempster, Vote
from fusion_sim.fusion.health import Health
from fusion_sim.fusion.memory import Retention
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.fusion.set_rules import Calibrated, LeaveOneOut
from fusion_sim.fusion.tasking import Tasking
from fusion_sim.fusion.thresholds import Coverage

NO_LIMITS = np.zeros(0)  # of misfit, for a centre whose "none of these classes" nobody reads

Sensors = tuple[str, ...]


@dataclass(frozen=True)
class JointWorth:
    """What sources are worth while a node on the features of several sensors is heard beside them.

    The sensors are then worth less, as that node repeats much of what they say.
    """

    source: str  # the name of that node's reports
    reliability: dict[str, Reliability]  # its own, and that of every sensor


@dataclass(frozen=True)
class Centre:
    """A strategy resolved into parts. The defaults are Dempster's rule, and rule nothing out."""

    frame: Frame
    # Worth
    reliability: dict[str, Reliability]  # the sensors that count
    joint: JointWorth | None = None
    judges: bool = False  # whether a sensor is discounted as far as the others contradict it
    base_rates: Floats | None = None  # (classes,) how common each is, where that counts as evidence
    # The rules of combination
    accumulation: Accumulation = field(default_factory=Accumulation)
    combiner: Combiner = Dempster
    over_periods: Rule | None = None  # the rule over time, where sensors come first
    # Health
    health: Mapping[str, Health] = field(default_factory=dict)  # the sensors that are watched
    conflict_limit: float = np.inf  # past it, a sensor that contradicts the rest is set aside
    conflict_doubt: float = np.inf  # past it, no class is ruled out on that sensor's word alone
    misfit_limits: Floats | float = np.inf  # (views,) past them it is "none of these classes"
    # Time: one of the two, or neither
    changes: Changes | None = None
    forgetting: Fading = field(default_factory=Fading)
    # The set
    set_rule: Calibrated = field(default_factory=Calibrated)
    margins: Floats | None = None  # (views, classes) the gap past which a class is ruled out
    coverage: Coverage | None = None  # what those margins were calibrated on

    tasking: Tasking | None = None  # if any of its sensors must be told where to look
    tracking: Tracking | None = None  # if reports do not all say which target they are of
    failed: str | None = None  # a sensor whose reports never come, to show what that costs

    @cached_property
    def sensors(self) -> Sensors:
        return tuple(self.reliability)

    @cached_property
    def sources(self) -> Sensors:
        """The sensors, and any joint node."""
        return (*self.sensors, self.joint.source) if self.joint else self.sensors

    @cached_property
    def views(self) -> list[Sensors]:
        """The choices of sensors that must each rule a class out."""
        return self.set_rule.views(self.sensors)

    @cached_property
    def each_left_out(self) -> list[Sensors]:
        return LeaveOneOut().views(self.sensors)

    @cached_property
    def can_leave_out(self) -> bool:
        """Whether the fused score is a sum over several sensors, from which one can be taken."""
        adds = self.combiner in (Dempster, Bayes, Vote)
        return adds and self.over_periods is None and len(self.sensors) > 1

    @property
    def reopens(self) -> bool:
        """Whether a class returns as soon as it is within its margin, or only when it leads.

        A track may pass to a target whose class it has ruled out, so with a tracker it returns.
        """
        expects_changes = self.changes is not None and self.changes.expected
        may_change = expects_changes or self.tracking is not None
        return may_change or self.forgets or not self.set_rule.promises

    @property
    def mixes(self) -> bool:
        """Whether its time stage takes in the chance that tracks have swapped."""
        hedges = self.tracking is not None and self.tracking.hedges
        return hedges and self.over_periods is None and not self.forgets

    @cached_property
    def forgets(self) -> bool:
        return self.forgetting != Fading()

    @property
    def spots_strangers(self) -> bool:
        return np.size(self.misfit_limits) > 0

    def retention(self, source: str) -> Retention:
        return Retention(self.accumulation, self.forgetting, self.health.get(source))

    def with_sensors(self, reliability: dict[str, Reliability]) -> "Centre":
        """The centre on other terms, for which its limits no longer hold."""
        uncalibrated = replace(
            self, margins=None, coverage=None, conflict_limit=np.inf, conflict_doubt=np.inf
        )
        tracking = self.tracking and self.tracking.with_sensors(reliability)
        return replace(
            uncalibrated, reliability=reliability, joint=None, tasking=None, tracking=tracking
        )
