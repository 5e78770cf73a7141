"""The decision of least expected cost. It is made on the fused mass, and never changes the set."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fusion_sim.belief import Mass
from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.scenario import Costs, Scenario

UNDECIDED = "(undecided)"


@dataclass(frozen=True)
class Decider:
    actions: tuple[str, ...]  # the decisions, after UNDECIDED if that has a price
    priors: Floats  # (classes,)
    costs: Floats  # (classes and unknown classes, actions)

    @classmethod
    def of(cls, scenario: Scenario) -> "Decider":
        """Without `costs` every mistake costs 1, so that the most probable class is taken."""
        costs = scenario.costs or Costs()
        actions, columns = tuple(costs.decisions or scenario.classes), []
        for action in actions:
            given = {truth: row[action] for truth, row in costs.matrix.items() if action in row}
            listed = np.array(scenario.by_class(given, np.nan))
            usual = scenario.by_class({action: 0}, costs.wrong)
            columns.append(np.where(np.isnan(listed), usual, listed))
        if costs.undecided is not None:
            actions = (UNDECIDED, *actions)
            columns.insert(0, np.full(len(columns[0]), costs.undecided))
        priors = scenario.by_class(scenario.priors, 1)[: len(scenario.classes)]
        return cls(actions, np.array(priors, float), np.column_stack(columns).astype(float))

    def decide(self, mass: Mass, unknown: Flags) -> Integers:
        """Indices of `actions`. "None of these classes" is undecided, where that is allowed."""
        # Dempster's rule with a prior gives probabilities in proportion to prior · plausibility.
        posterior = softmax(mass.log_plausibility() + np.log(self.priors), axis=-1)
        expected = posterior @ self.costs[: len(self.priors)]
        least = expected <= expected.min(axis=-1, keepdims=True) * (1 + 1e-9)  # the first of a tie
        return np.where(unknown & (self.actions[0] == UNDECIDED), 0, least.argmax(axis=-1))
