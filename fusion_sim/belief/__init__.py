"""Belief functions over leading batch axes: frames, masses, rules, measures and decisions."""

from fusion_sim.belief.averages import weighted_average
from fusion_sim.belief.contexts import learn_contextual_discount
from fusion_sim.belief.decisions import decide, expected_loss, least_loss, undominated
from fusion_sim.belief.errors import TooLargeError, TotalConflictError
from fusion_sim.belief.frame import Frame
from fusion_sim.belief.mass import Mass, Rule
from fusion_sim.belief.measures import conflict, deng_entropy, jousselme_distance, nonspecificity
from fusion_sim.belief.probabilities import dsmp, generalised_bayes
from fusion_sim.belief.registry import RULES, combine, register_rule
from fusion_sim.belief.rules import evidential_reasoning

__all__ = [
    "RULES",
    "Frame",
    "Mass",
    "Rule",
    "TooLargeError",
    "TotalConflictError",
    "combine",
    "conflict",
    "decide",
    "deng_entropy",
    "dsmp",
    "evidential_reasoning",
    "expected_loss",
    "generalised_bayes",
    "jousselme_distance",
    "learn_contextual_discount",
    "least_loss",
    "nonspecificity",
    "register_rule",
    "undominated",
    "weighted_average",
]
