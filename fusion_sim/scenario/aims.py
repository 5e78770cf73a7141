"""What matters to the user: requirements to meet, and the costs of decisions."""

from typing import Annotated

from pydantic import Field

from fusion_sim.scenario.fields import (
    NUMBER,
    Name,
    Point,
    Positive,
    Probability,
    Section,
    Some,
    Span,
)

Cost = Annotated[float, Field(ge=0), NUMBER]


class Zone(Section):
    """A circle on the ground, and all the air above it."""

    position: Point = (0, 0)
    """Its centre."""
    range: Positive
    """Its radius."""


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
    """Until the target first enters this zone."""
    probability: Probability
    """The share of such targets that must meet it."""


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
