"""Sensors: what they measure, when they look, how they fail and how they reach the centre."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from fusion_sim.core import extensions
from fusion_sim.core.clock import to_ticks
from fusion_sim.scenario.fields import (
    NUMBER,
    WHOLE,
    Count,
    Many,
    Name,
    Number,
    Parameters,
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

Matrix = Many[Vector]
Spread = Positive | list[Positive]
FEATURE_MODELS = ("gaussian", "student", "mixture")


class Gaussian(Section):
    """A look is `mean[class] + bias + std * e`, with `e` standard normal."""

    model: Literal["gaussian"] = "gaussian"
    """The kind of model."""
    names: Many[Name] | None = None
    """What the features are called."""
    mean: dict[Name, Vector]
    """The features of each class."""
    std: Spread | dict[Name, Spread] = 1.0
    """A number or one per feature, for all classes or by class."""
    covariance: Matrix | dict[Name, Matrix] | None = None
    """A full matrix in place of `std`, for all classes or by class."""


class Student(Gaussian):
    """As `gaussian`, with heavy tails: `e` is multivariate Student's t, and `std` its scale."""

    model: Literal["student"]  # type: ignore[assignment]
    """The kind of model."""
    dof: Positive = 4
    """Degrees of freedom. Fewer give heavier tails."""


class Mode(Section):
    """One way that a class can look, such as head-on or broadside."""

    mean: Vector
    """The features in this mode."""
    weight: Positive = 1
    """How often it is seen, relative to the class's other modes."""


class Mixture(Section):
    """As `gaussian`, but each look draws one of its class's modes."""

    model: Literal["mixture"] = "mixture"
    """The kind of model. It may be left out, as `modes` implies it."""
    names: Many[Name] | None = None
    """What the features are called."""
    modes: dict[Name, Some[Mode]]
    """The modes of each class."""
    std: Spread | dict[Name, Spread] = 1.0
    """A number or one per feature, for all classes or by class."""
    covariance: Matrix | dict[Name, Matrix] | None = None
    """A full matrix in place of `std`, for all classes or by class."""


class CustomFeatures(Section):
    """A feature model that an extension provides."""

    model: Name
    """Its registered name."""
    parameters: Parameters = Field(default_factory=dict)
    """Its arguments."""

    @classmethod
    def written_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A model that is not known may be a misspelling, whose keys are not to blame."""
        known = given.get("model") in extensions.names("feature_model")
        return {key: given[key] for key in given if known or key in cls.model_fields}


def feature_section(features: Any) -> str:
    """The name of the section that some `features` are."""
    if not isinstance(features, dict):
        return type(features).__name__
    model = features.get("model") or ("mixture" if "modes" in features else "gaussian")
    return model.title() if model in FEATURE_MODELS else "CustomFeatures"


Features = Annotated[
    Annotated[Gaussian, Tag("Gaussian")]
    | Annotated[Student, Tag("Student")]
    | Annotated[Mixture, Tag("Mixture")]
    | Annotated[CustomFeatures, Tag("CustomFeatures")],
    Discriminator(feature_section),
]


class Fault(Section):
    """A surprise: it never appears in the library or in calibration."""

    shorthand = "kind"

    kind: Name
    """`outage`, `drift`, `noise`, `stuck`, `spoof`, `wrong_target`, or an extension."""
    start: Seconds = 0
    """Looks from this time on are affected."""
    end: Span | None = None
    """Looks from this time on are sound again. Never, if left out."""
    shown: Name | None = Field(default=None, alias="as")
    """For `spoof`: the class whose features the sensor sees."""
    rate: Number | Vector | None = None
    """For `drift`: the offset gained per second since `start`; a number or one per feature."""
    std: Spread | None = None
    """For `noise`: the added noise, in the features' units; a number or one per feature."""
    value: Number | Vector | None = None
    """For `stuck`: what the sensor repeats. Its last sound look, if left out."""
    probability: Probability = 1
    """The chance that a look in the window is affected."""
    parameters: Parameters = Field(default_factory=dict)
    """For an extension: its arguments."""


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


class FieldOfView(Section):
    """The sector that a sensor sees."""

    bearing: Number = 0
    """Its centre, in degrees clockwise from north (the y axis)."""
    width: Annotated[float, Field(gt=0, le=360), NUMBER] = 360
    """Its full width, in degrees."""


class RangeNoise(Section):
    """Noise is multiplied by `max(1, distance / reference) ** exponent`."""

    reference: Positive
    """The distance within which looks are as clear as the library's."""
    exponent: Annotated[float, Field(gt=0, le=8), NUMBER] = 1
    """How fast noise grows beyond it."""


class Sensor(Section):
    """A sensor with its node. It has one of `features`, `columns`, `confusion` and `masses`."""

    name: Name
    """Its name, which also keys its random numbers."""
    period: Period | None = None
    """Seconds between looks: 1 if left out, or the recorded times in a replay. With a period, a
    replayed sensor reads the newest row at each look."""
    phase: Seconds = 0
    """Seconds by which all looks come later than `period`, 2 * `period`, ..."""
    jitter: Seconds = 0
    """A further shift of each look, uniform between 0 and this many seconds."""
    features: Features | None = None
    """The model that generates looks."""
    columns: Some[Name] | None = None
    """The columns of `data` that it reads. Globs such as `torso_*` are allowed."""
    confusion: Probability | dict[Name, dict[Name, Probability]] | None = None
    """For a sensor that declares a class: the chance of being right, or a map from true class to
    declared class to probability."""
    masses: Annotated[dict[Name, Name], Field(min_length=1)] | None = None
    """For a sensor that gives masses or probabilities: a map from a class, a category or `any` to
    the column of `data` with its mass."""
    file: Path | None = None
    """Its own table or pattern of tables, in place of `data.file`, with the time column and the
    episode column if there is one."""
    header: Some[Name] | None = None
    """The names of the columns of its `file`, if that has no header."""
    window: Period | None = None
    """Seconds of raw samples that become one look."""
    window_features: Name | None = None
    """An extension that turns a window into features, in place of the built-in ones."""
    library: Count | dict[Name, Count] = 300
    """Labelled samples per class for `features`, drawn without bias, correlation or faults."""
    bias: Number | Vector = 0.0
    """An offset in the field that the library does not have; a number or one per feature."""
    correlation: Annotated[float, Field(gt=-1, lt=1), NUMBER] = 0
    """The AR(1) coefficient of the noise from one look to the next."""
    groups: dict[Name, Some[Name]] | None = None
    """Named sets of classes, where the sensor tells only these apart. Every class is in one.
    `features` and `library` may then be given by group."""
    position: Point = (0, 0)
    """Where it stands, as x (east) and y (north)."""
    range: Positive | None = None
    """How far it sees. Without limit, if left out."""
    field_of_view: FieldOfView | None = None
    """The sector that it sees. All round, if left out."""
    detection: Probability | dict[Name, Probability] = 1.0
    """The chance that a look at a visible target gives a report; or that chance by class or
    category, with 1 for those left out."""
    capacity: Count | None = None
    """How many targets one look can take in, as the strategy's `tasking` chooses. All, if left
    out."""
    slew: Seconds = 0
    """With a `capacity`: seconds that it takes to turn to another target, in which it sees none."""
    range_noise: RangeNoise | None = None
    """Noise that grows with distance."""
    price: Annotated[float, Field(ge=0), NUMBER] | None = None
    """For `design`, in any unit. A sensor without one is part of every suite."""
    node: Node = Node()
    """Its classifier."""
    faults: Many[Fault] = Field(default_factory=list)
    """What goes wrong, and when."""
    link: Link = Link()
    """The way to the fusion centre."""

    @property
    def reads(self) -> list[str] | None:
        """The columns that it reads, if it is fed by a table."""
        return self.columns or (list(self.masses.values()) if self.masses else None)

    @property
    def mount(self) -> tuple[int, int, int] | None:
        """Its capacity if it has one, and the ticks and the looks that it takes to turn."""
        ticks = to_ticks(self.slew)
        looks = -(-ticks // to_ticks(self.period or 1))
        return (self.capacity, ticks, looks) if self.capacity else None
