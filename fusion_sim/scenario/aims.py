"""What matters to the user: requirements, the conditions to meet them in, and costs."""

from typing import Annotated

from pydantic import Field

from fusion_sim.core import limits
from fusion_sim.scenario.fields import (
    NUMBER,
    Name,
    Parameters,
    Point,
    Positive,
    Probability,
    Section,
    Some,
    Span,
)

ANY_ONE_DOWN = "any_one_down"

Cost = Annotated[float, Field(ge=0), NUMBER]


class Zone(Section):
    """A circle, a line or a polygon on the ground, and all the air above it."""

    position: Point = (0, 0)
    """A circle's centre."""
    range: Positive | None = None
    """A circle's radius."""
    line: Annotated[list[Point], Field(max_length=limits.CORNERS)] | None = None
    """Two or more points. It may be crossed in either direction."""
    polygon: Annotated[list[Point], Field(max_length=limits.CORNERS)] | None = None
    """Three or more corners, in order."""

    @property
    def outline(self) -> list[Point]:
        """The points of a line, or those of a polygon and its first again. A circle has none."""
        return [*self.polygon, self.polygon[0]] if self.polygon else self.line or []


class Requirement(Section):
    """A target that belongs to `declare` meets it if, at its last estimate by the deadline, its
    whole hypothesis set lies in `declare`. The deadline is `within` or `before`."""

    name: Name
    """Its name in results."""
    declare: Name
    """A class or a category."""
    within: Span | None = None
    """Seconds from when the target appears."""
    before: Zone | None = None
    """Until the target first enters this zone, or crosses this line."""
    probability: Probability
    """The share of such targets that must meet it."""
    false_per_day: Positive | None = None
    """The most other targets a day that may ever be declared. It needs `traffic`."""


class Condition(Section):
    """A state of the world, such as fog. The recogniser is not told which one holds."""

    name: Name
    """Its name in results."""
    set: Parameters = Field(default_factory=dict)
    """Dotted keys below `sensors`, `targets` or `traffic`, as in a sweep, with their values in this
    condition."""


class Costs(Section):
    """What decisions cost. The one of least expected cost is taken."""

    decisions: Some[Name] | None = None
    """The classes or categories to decide between: `classes`, if left out."""
    matrix: dict[Name, dict[Name, Cost]] = Field(default_factory=dict)
    """From the true class or category, to the decision, to its cost. The narrower name counts."""
    wrong: Cost = 1
    """The cost of a wrong decision that `matrix` leaves out. A right one costs nothing."""
    undecided: Cost | None = None
    """The price of not deciding. A decision is always made, if left out."""
