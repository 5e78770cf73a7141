"""What every kind of sensor has: when and where it looks, and its link to the centre."""

import math
from typing import Annotated, ClassVar

from pydantic import Field

from fusion_sim.core import limits
from fusion_sim.core.clock import to_ticks
from fusion_sim.scenario.faults import Fault
from fusion_sim.scenario.fields import (
    NUMBER,
    WHOLE,
    Count,
    Many,
    Name,
    Number,
    Period,
    Point,
    Positive,
    Probability,
    Seconds,
    Section,
    Some,
    Span,
    Vector,
)
from fusion_sim.scenario.strategy import Node
from fusion_sim.scenario.target import Waypoint, middle


class Burst(Section):
    """Spells in which the link loses everything. Their lengths are exponential."""

    every: Span
    """Mean seconds from the end of one spell to the start of the next."""
    length: Span
    """Mean seconds that a spell lasts."""


class Link(Section):
    """The way from a sensor to the fusion centre."""

    delay: Seconds = 0
    """Seconds that every report takes."""
    jitter: Seconds = 0
    """A further delay, uniform between 0 and this many seconds, so reports can overtake."""
    loss: Probability = 0
    """The chance that a report is lost, independently of the others."""
    burst: Burst | None = None
    """Bursty loss."""
    duplicate: Probability = 0
    """The chance that a report is sent twice."""
    bandwidth: Annotated[float, Field(ge=1e-6), NUMBER] | None = None
    """Reports per second that the link carries. Unlimited, if left out."""
    queue: Annotated[int, Field(ge=0), WHOLE] = 10
    """Reports that may wait for bandwidth. Those that find the queue full are dropped."""

    @property
    def lateness(self) -> int:
        """The most ticks that a report is on its way."""
        queued = (self.queue + 1) / self.bandwidth if self.bandwidth else 0
        return to_ticks(queued + self.delay + self.jitter)


class FieldOfView(Section):
    """The sector that a sensor sees."""

    bearing: Number = 0
    """Its centre, in degrees clockwise from north (the y axis)."""
    width: Annotated[float, Field(gt=0, le=360), NUMBER] = 360
    """Its full width, in degrees."""


class Measures(Section):
    """The standard deviations of a sensor's errors: `position`, `range` and `bearing`, or `bearing`
    alone."""

    position: Positive | None = None
    """Of x and of y."""
    range: Positive | None = None
    """Of the distance over the ground."""
    bearing: Annotated[float, Field(gt=0, le=30), NUMBER] | None = None
    """In degrees."""


class Sensor(Section):
    """The keys of every sensor. One of `features`, `confusion`, `columns` and `masses` says which
    kind it is, and each kind has further keys."""

    kind_key: ClassVar[str]  # the key that makes a sensor this kind

    name: Name
    """Its name, which also keys its random numbers."""
    period: Period | None = None
    """Seconds between looks: 1 if left out, or the recorded times in a replay. With a period, a
    replayed sensor reads the newest row at each look."""
    phase: Seconds = 0
    """Seconds by which all looks come later than `period`, 2 * `period`, ..."""
    jitter: Seconds = 0
    """A further shift of each look, uniform between 0 and this many seconds."""
    position: Point = (0, 0)
    """Where it stands, as x (east) and y (north)."""
    waypoints: list[Waypoint] = Field(default_factory=list)
    """In place of `position`, for a sensor that moves. It rests at either end."""
    range: Positive | dict[Name, Positive] | None = None
    """How far it sees; or that distance for every class, by class or category. Without limit, if
    left out."""
    field_of_view: FieldOfView | None = None
    """The sector that it sees. All round, if left out."""
    detection: Probability | dict[Name, Probability] = 1.0
    """The chance that a look at a visible target gives a report; or that chance by class or
    category, with 1 for those left out."""
    measures: Measures | None = None
    """What it measures of a target's place. Its reports then do not say which target they are of,
    and a tracker has to work that out."""
    clutter: Annotated[float, Field(ge=0, le=limits.CLUTTER), NUMBER] = 0
    """With `measures`: the mean number of false reports a look, spread evenly over its range and
    sector. Each looks like a class that is drawn at random."""
    capacity: Count | None = None
    """How many targets one look can take in, as the strategy's `tasking` chooses. All, if left
    out."""
    slew: Seconds = 0
    """With a `capacity`: seconds that it takes to turn to another target, in which it sees none."""
    price: Annotated[float, Field(ge=0), NUMBER] | None = None
    """For `design`, in any unit. A sensor without one is part of every suite."""
    faults: Many[Fault] = Field(default_factory=list)
    """What goes wrong, and when."""
    link: Link = Link()
    """The way to the fusion centre."""

    @property
    def places(self) -> list[Point]:
        """For maps: its position or its waypoints, with any drawn number at its middle."""
        waypoints = [each.position for each in self.waypoints]
        return [(middle(x), middle(y)) for x, y in waypoints] or [self.position]

    @property
    def reports_silence(self) -> bool:
        """Whether a look that detects nothing reaches the centre, as a report of nothing."""
        return False

    @property
    def longest_range(self) -> float | None:
        """How far it sees the class that it sees farthest."""
        return max(self.range.values()) if isinstance(self.range, dict) else self.range

    @property
    def mount(self) -> tuple[int, int, int] | None:
        """Its capacity if it has one, and the ticks and the looks that it takes to turn."""
        if self.capacity is None:
            return None
        ticks = to_ticks(self.slew)
        return self.capacity, ticks, math.ceil(ticks / to_ticks(self.period or 1))


class FeatureSensor(Sensor):
    """A sensor whose looks are features, which its node learns to classify."""

    bias: Number | Vector = 0.0
    """An offset in the field that the library does not have; a number or one per feature."""
    groups: dict[Name, Some[Name]] | None = None
    """Named sets of classes, where the sensor tells only these apart. Every class is in one.
    `features` and `library` may then be given by group."""
    node: Node = Node()
    """Its classifier."""
