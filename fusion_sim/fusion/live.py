"""The centre's answer about one target, as live use gives it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from itertools import compress
from typing import TYPE_CHECKING, Any, Self

from fusion_sim.belief import Mass
from fusion_sim.fusion.estimates import Estimates
from fusion_sim.fusion.fuser import Findings
from fusion_sim.fusion.health import Status


@dataclass(frozen=True)
class Estimate:
    """What the centre makes of one target at one time."""

    time: float  # seconds; since 1970 in UTC, if times are timestamps
    mass: Mass
    hypotheses: tuple[str, ...]  # the hypothesis set
    conflict: float
    unknown: bool  # "none of these classes"
    trust: dict[str, float]  # by sensor
    set_aside: dict[str, str]  # the sensors that are, and why: "stuck", "erratic" or "conflicting"
    past_horizon: bool = False  # never: classes are ruled out on a track of any length

    @classmethod
    def _of(cls, time: float, found: Findings) -> Self:
        """That at the last step of one track. Its dearer fields are computed when first read."""
        estimate, classes = object.__new__(cls), found.estimates.centre.frame.classes
        vars(estimate).update(
            time=time,
            hypotheses=tuple(map(str, compress(classes, found.in_set[0, -1].tolist()))),
            unknown=bool(found.unknown[0, -1]),
            _estimates=found.estimates,
        )
        return estimate

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle has the fields alone."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *_WHEN_READ})

    if not TYPE_CHECKING:  # which would otherwise accept any attribute

        def __getattr__(self, name: str) -> Any:
            if name not in _WHEN_READ:
                return object.__getattribute__(self, name)
            return vars(self).setdefault(name, _WHEN_READ[name](self._estimates))


def _trust(estimates: Estimates) -> dict[str, float]:
    return dict(zip(estimates.sensors, estimates.trust[0, -1].tolist(), strict=True))


def _set_aside(estimates: Estimates) -> dict[str, str]:
    statuses = zip(estimates.sensors, estimates.status[0, -1].tolist(), strict=True)
    return {sensor: Status(status).name.lower() for sensor, status in statuses if status}


_WHEN_READ: dict[str, Callable[[Estimates], object]] = {
    "mass": lambda estimates: estimates.mass[0, -1],
    "conflict": lambda estimates: float(estimates.conflict[0, -1]),
    "trust": _trust,
    "set_aside": _set_aside,
}
