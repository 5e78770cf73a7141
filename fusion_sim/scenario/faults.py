"""Faults as they are written. `world/faults.py` has what each kind does."""

from dataclasses import dataclass

from pydantic import Field

from fusion_sim.scenario.fields import (
    Deviation,
    Name,
    Number,
    Parameters,
    Probability,
    Seconds,
    Section,
    Some,
    Span,
    Vector,
)


@dataclass(frozen=True)
class FaultKind:
    """Which of the keys of `Fault` a kind takes, beside those that every fault has."""

    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    needs_features: bool = False  # so a sensor that gives a class or masses cannot have it

    @property
    def keys(self) -> tuple[str, ...]:
        return self.required + self.optional


FAULT_KINDS = {
    "outage": FaultKind(),
    "drift": FaultKind(required=("rate",), needs_features=True),
    "noise": FaultKind(required=("std",), needs_features=True),
    "stuck": FaultKind(optional=("value",)),
    "spoof": FaultKind(required=("shown",)),
    "wrong_target": FaultKind(),
}
EXTENSION_FAULT = FaultKind(optional=("parameters",))
PER_FEATURE = ("rate", "std", "value")  # the keys that hold a number, or one for each feature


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
    """For `spoof`: the class whose features the sensor sees; or `random`, for any class but the
    true one, drawn for each target."""
    rate: Number | Vector | None = None
    """For `drift`: the offset gained per second since `start`; a number or one per feature."""
    std: Deviation | None = None
    """For `noise`: the added noise, in the features' units; a number or one per feature."""
    value: Number | Vector | None = None
    """For `stuck`: what the sensor repeats. Its last sound look, if left out."""
    probability: Probability = 1
    """The chance that a look in the window is affected."""
    classes: Some[Name] | None = None
    """The classes or categories whose targets are affected. All, if left out."""
    parameters: Parameters = Field(default_factory=dict)
    """For an extension: its arguments."""
