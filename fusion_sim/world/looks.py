"""All that one sensor measures in a batch of runs, before any of it is sent."""

from dataclasses import dataclass

from fusion_sim.world.scene import Flags, Floats, Integers


@dataclass
class Looks:
    """A sensor's looks at every target, seen or not. Faults change them in place."""

    times: Integers  # (runs, looks) in order, padded with NEVER
    seen: Flags  # (runs, targets, looks) whether the look gives a report
    features: Floats  # (runs, targets, looks, features)
    rows: Integers | None  # (runs, targets, looks) for a table's sensor: the rows read
    # How the features came about, for exact Bayes.
    scale: Floats  # (runs, targets, looks) the factor on the noise
    spoofed: Integers  # (runs, looks) the class shown in place of the true one, or -1
    offset: Floats  # (runs, looks, features) bias and drift
    added: Floats  # (runs, looks, features) the variance of added noise
    source: Integers  # (runs, targets, looks) the look whose features this one has, or -1
