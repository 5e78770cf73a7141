"""What one sensor measures, on its way from the target to the centre."""

from dataclasses import dataclass

from fusion_sim.core.arrays import Columns, Flags, Floats, Integers


@dataclass
class Looks(Columns):
    """Looks at every target, (runs, targets, looks), or a list of those that were sent.

    Faults and the link change them in place.
    """

    track: Integers
    measured: Integers  # in order, padded with NEVER
    arrived: Integers  # NEVER, unless it reaches the centre
    seen: Flags  # whether the look gives a report
    features: Floats  # (..., features)
    label: Integers  # the target's true class
    instant: Integers  # when it was due, before phase and jitter
    row: Integers  # of a table, that it would read if it were not spoofed; else -1
    # How the features came about, for exact Bayes.
    source: Integers  # the number of the look whose features this one has, or -1
    spoofed: Integers  # the class shown in place of the true one, or -1
    scale: Floats  # the factor on the noise
    offset: Floats  # (..., features) bias and drift
    added: Floats  # (..., features) the variance of added noise
    measurement: Floats | None  # (..., 4) see `Reports`, if the sensor `measures`


@dataclass
class PossibleLooks(Looks):
    """Every look that a sensor could take. All are drawn, so that its choice changes no luck."""

    in_sight: Flags  # whether it can be chosen; `seen` also says whether it would be detected
    covered: Flags  # whether it would be in sight whatever its class, so that silence is telling
    lot: Floats  # uniform, to settle a tie

    def looks(self) -> Looks:
        return Looks(**{name: getattr(self, name) for name in Looks.__dataclass_fields__})
