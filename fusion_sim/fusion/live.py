"""The centre's answer about one target, as live use gives it."""

from dataclasses import dataclass

from fusion_sim.belief import Mass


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
