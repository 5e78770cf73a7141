"""Set rules: on whose evidence, and past what margin, a class is ruled out."""

import numpy as np

from fusion_sim.core.arrays import Floats
from fusion_sim.fusion.thresholds import WorstCases


class Calibrated:
    """A class goes when it trails the leader by more than its own calibrated margin."""

    promises = True  # the risk, for which it needs calibration runs
    expects_a_liar = False

    def views(self, sensors: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Groups of sensors. A class goes only if each of them, on its own, would rule it out."""
        return [sensors]

    def margins(self, cases: WorstCases, classes: int, risk: float) -> Floats:
        """(views, classes) how far behind a class may be."""
        return cases.margins(classes, risk)


class LeaveOneOut(Calibrated):
    """The union of the sets without each sensor, and so of the set without the one that lies."""

    expects_a_liar = True

    def views(self, sensors: tuple[str, ...]) -> list[tuple[str, ...]]:
        return [tuple(other for other in sensors if other != sensor) for sensor in sensors]


class Fixed(Calibrated):
    """The textbook's cut: the classes with at least `risk` times the leader's plausibility."""

    promises = False

    def margins(self, cases: WorstCases, classes: int, risk: float) -> Floats:
        return np.full((1, classes), -np.log(risk))
