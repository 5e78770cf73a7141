"""Weighting targets back to the traffic, in which some classes are much rarer than in the runs."""

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.scenario import Requirement, Scenario


def traffic_weights(labels: Integers, scenario: Scenario) -> Floats:
    """How many targets of a day each of these stands for; or 1, with no traffic."""
    if not scenario.traffic:
        return np.ones(len(labels))
    a_day = np.array(scenario.by_class(scenario.traffic, 0))
    return np.asarray(a_day[labels] / np.bincount(labels)[labels])


def others_a_day(scenario: Scenario, requirement: Requirement) -> dict[str, float]:
    """The traffic of the classes that a requirement must not declare."""
    declared = scenario.classes_of(requirement.declare)
    return {name: count for name, count in scenario.traffic.items() if name not in declared}
