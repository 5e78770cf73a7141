"""Sensors whose looks are drawn from a model: of their features, or of the class they declare."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Field, Tag

from fusion_sim.core import extensions
from fusion_sim.core.arrays import Floats
from fusion_sim.scenario.fields import (
    NUMBER,
    Count,
    Deviation,
    Many,
    Name,
    NotNegative,
    Parameters,
    Positive,
    Probability,
    Section,
    Some,
    Vector,
)
from fusion_sim.scenario.sensor import FeatureSensor, Sensor

Matrix = Many[Vector]
Spread = NotNegative | list[NotNegative]
FEATURE_MODELS = ("gaussian", "student", "mixture")
LIBRARY = 300  # samples of each class, by default


class Gaussian(Section):
    """A look is `mean[class] + bias + std * e`, with `e` standard normal."""

    model: Literal["gaussian"] = "gaussian"
    """The kind of model."""
    names: Many[Name] | None = None
    """What the features are called."""
    mean: dict[Name, Vector]
    """The features of each class."""
    std: Deviation | dict[Name, Deviation] = 1.0
    """A number or one per feature, for all classes or by class."""
    covariance: Matrix | dict[Name, Matrix] | None = None
    """A full matrix in place of `std`, for all classes or by class."""
    spread: Spread | dict[Name, Spread] = 0.0
    """The standard deviation of a class's mean from one target to the next, written as `std` is.
    More looks at one target do not average it out."""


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
    std: Deviation | dict[Name, Deviation] = 1.0
    """A number or one per feature, for all classes or by class."""
    covariance: Matrix | dict[Name, Matrix] | None = None
    """A full matrix in place of `std`, for all classes or by class."""
    spread: Spread | dict[Name, Spread] = 0.0
    """The standard deviation of a class's mean from one target to the next, written as `std` is.
    More looks at one target do not average it out."""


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


class RangeNoise(Section):
    """Noise is multiplied by `max(1, distance / reference) ** exponent`."""

    reference: Positive
    """The distance within which looks are as clear as the library's."""
    exponent: Annotated[float, Field(gt=0, le=8), NUMBER] = 1
    """How fast noise grows beyond it."""


class SyntheticSensor(Sensor):
    """A sensor whose looks are drawn from a model, and not read from a table."""

    silence: Literal["ignored", "evidence"] = "ignored"
    """With `evidence`, a look that gives no report counts for the classes whose `detection` is
    low."""

    @property
    def reports_silence(self) -> bool:
        return self.silence == "evidence"


class SimulatedSensor(SyntheticSensor, FeatureSensor):
    """A sensor with `features`, which are drawn from a model."""

    kind_key = "features"

    features: Features
    """The model that generates looks."""
    library: Count | dict[Name, Count] = LIBRARY
    """Labelled samples per class, each of a different target, drawn without bias, correlation or
    faults."""
    correlation: Annotated[float, Field(gt=-1, lt=1), NUMBER] = 0
    """The AR(1) coefficient of the noise from one look to the next."""
    range_noise: RangeNoise | None = None
    """Noise that grows with distance."""


class DeclaringSensor(SyntheticSensor):
    """A sensor with `confusion`, which declares a class and is right as often as its data sheet
    says."""

    kind_key = "confusion"

    confusion: Probability | dict[Name, dict[Name, Probability]]
    """The chance of being right, or a map from true class to declared class to probability."""
    correlation: Probability = 0
    """The chance that a look repeats the last one at that target, right or wrong."""

    def matrix(self, true: Sequence[str], classes: Sequence[str]) -> Floats:
        """P(declared | true), (true, classes). With one number, errors are spread evenly."""
        confusion = self.confusion
        if isinstance(confusion, dict):
            matrix = np.array([[confusion[row].get(name, 0) for name in classes] for row in true])
            return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))
        is_right = np.array([[row == name for name in classes] for row in true])
        known = np.where(is_right, confusion, (1 - confusion) / (len(classes) - 1))
        return np.where(is_right.any(axis=1, keepdims=True), known, 1 / len(classes))
