"""Targets: what they are, when they are there and how they move. Any number may be drawn."""

from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from fusion_sim.core import limits
from fusion_sim.scenario.fields import WHOLE, Name, Number, Positive, Seconds, Section, Span

RANDOM = "random"


def _ends(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("expected two numbers, the smaller first, as in [0, 30]")
    return ends


class Between(Section):
    """In place of a number in a target: one that is drawn for each run, and each of a `count`."""

    between: Annotated[list[Number], AfterValidator(_ends)]
    """The least and the most. All between them are equally likely."""


Place = tuple[Number | Between, Number | Between]


def bounds(value: float | Between) -> tuple[float, float]:
    """The least and the most that a number can be."""
    return (value.between[0], value.between[1]) if isinstance(value, Between) else (value, value)


def middle(value: float | Between) -> float:
    """The mean of what a number can be."""
    return sum(bounds(value)) / 2


def is_by_class(speed: Any) -> bool:
    """Whether a speed is a map by class, and not one number, which may be drawn."""
    return isinstance(speed, dict) and "between" not in speed


Speed = Annotated[
    Annotated[Positive | Between, Tag("for all classes")]
    | Annotated[dict[Name, Positive | Between], Tag("for each class")],
    Discriminator(lambda speed: "for each class" if is_by_class(speed) else "for all classes"),
]


class Change(Section):
    """A target becomes another class."""

    time: Span | Between
    """Looks from this time on show the new class."""
    label: Name = Field(default=RANDOM, alias="class")
    """The new class; or a category or `random`, for any of its classes but the present one."""


class Waypoint(Section):
    """A place that a target passes, moving in a straight line from the one before."""

    time: Seconds | Between
    """When it is there."""
    position: Place
    """Where, as x (east) and y (north)."""


class Circle(Section):
    """A point that is drawn for each run, anywhere on a circle."""

    centre: Place = (0, 0)
    """Its centre."""
    radius: Positive | Between
    """Its radius."""


class Route(Section):
    """A straight line, begun when the target appears. The target rests at its end."""

    start: Place | Circle = Field(alias="from")
    """Where it begins."""
    end: Place | Circle = Field(alias="to")
    """Where it ends."""
    speed: Speed
    """Distance per second; or that for every class, by class or category."""


class Target(Section):
    """Something to recognise."""

    shorthand = "name"

    name: Name
    """Its name, which also keys its random numbers."""
    count: Annotated[int, Field(ge=1, le=limits.TARGETS), WHOLE] | None = None
    """So many like targets, named `track1`, `track2`, ... for the name `track`."""
    label: Name = Field(default=RANDOM, alias="class")
    """One of `classes` or `unknown_classes`. For a category, or `random`, one of its classes or of
    all `classes` is drawn for each run."""
    changes: list[Change] = Field(default_factory=list)
    """Later classes, in order of time."""
    appears: Seconds | Between = 0
    """When it comes into the scene."""
    leaves: Span | Between | None = None
    """The last time that it is there. It stays, if left out."""
    position: Place | None = None
    """Where it is when it appears. With no position, waypoints or route, every sensor sees it
    clearly."""
    velocity: Place = (0, 0)
    """Distance per second, from `position`."""
    waypoints: list[Waypoint] = Field(default_factory=list)
    """In place of `position` and `velocity`. The target rests at either end."""
    route: Route | None = None
    """In place of `position` and `velocity`, or of `waypoints`."""
    altitude: Number | Between = 0
    """Its height above the sensors, which adds to its distance from them."""

    @property
    def has_place(self) -> bool:
        return self.position is not None or bool(self.waypoints) or self.route is not None

    @property
    def speeds_by_class(self) -> dict[str, float | Between] | None:
        """Its route's speeds, if they depend on its class."""
        return self.route.speed if self.route and isinstance(self.route.speed, dict) else None

    @property
    def names(self) -> list[str]:
        """Those of the targets that it stands for."""
        if self.count is None:
            return [self.name]
        return [f"{self.name}{number + 1}" for number in range(self.count)]
