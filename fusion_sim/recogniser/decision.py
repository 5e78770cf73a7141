"""What to do about a target: the action of least expected cost. It never changes the set.

A class's probability is in proportion to prior · plausibility, which is Dempster's rule with the
prior. A target that is unseen or "none of these classes" gets no class. Otherwise the action lies
within the hypothesis set, unless the user has stated `costs` under which another is cheaper.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from fusion_sim.belief import Mass
from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.scenario import Costs, Scenario

UNDECIDED = "(undecided)"
OVERRULED = "the set has ruled it out, but under the stated costs and priors it is the cheapest"


class Decision(str):
    """The name of an action: a class, a category or "(undecided)".

    Attributes
    ----------
    overrules : whether the hypothesis set has ruled out all that it names.
    reason : why it was taken all the same, or else empty.
    """

    overrules: bool = False

    @property
    def reason(self) -> str:
        return OVERRULED if self.overrules else ""


@dataclass(frozen=True)
class Decider:
    classes: tuple[str, ...]
    actions: tuple[str, ...]  # UNDECIDED, and then the decisions
    names: Flags  # (actions, classes) the classes that each stands for
    priors: Floats  # (classes,)
    costs: Floats  # (classes and unknown classes, actions)
    may_overrule: bool  # the set, as the user has stated costs
    may_abstain: bool  # where there is an answer to give, as that has a price

    @classmethod
    def of(cls, scenario: Scenario) -> Self:
        """Without `costs` every mistake costs 1, so that the most probable class is taken."""
        stated = scenario.costs or Costs()
        decisions, columns = tuple(stated.decisions or scenario.classes), []
        for action in decisions:
            given = {truth: row[action] for truth, row in stated.matrix.items() if action in row}
            listed = np.array(scenario.by_class(given, np.nan))
            usual = scenario.by_class({action: 0}, stated.wrong)
            columns.append(np.where(np.isnan(listed), usual, listed))
        costs = np.column_stack(columns).astype(float)
        # With no price of its own, giving no class costs as much as the worst decision.
        undecided = costs.max(axis=1)
        if stated.undecided is not None:
            undecided[:] = stated.undecided
        members = [scenario.classes, *map(scenario.classes_of, decisions)]
        return cls(
            classes=tuple(scenario.classes),
            actions=(UNDECIDED, *decisions),
            names=np.array([np.isin(scenario.classes, each) for each in members]),
            priors=np.array(scenario.by_class(scenario.priors, 1)[: len(scenario.classes)], float),
            costs=np.column_stack([undecided, costs]),
            may_overrule=scenario.costs is not None,
            may_abstain=stated.undecided is not None,
        )

    def decide(self, mass: Mass, no_class: Flags, in_set: Flags) -> Integers:
        """Indices of `actions` for a batch. `no_class` marks the unseen and the unknown."""
        posterior = softmax(mass.log_plausibility() + np.log(self.priors), axis=-1)
        expected = posterior @ self.costs[: len(self.classes)]
        if not self.may_abstain:
            expected[..., 0] = np.inf
        if not self.may_overrule:
            expected[~(in_set @ self.names.T)] = np.inf
        least = expected <= expected.min(axis=-1, keepdims=True) * (1 + 1e-9)  # the first of a tie
        return np.where(no_class, 0, least.argmax(axis=-1))

    def overrules(self, action: Integers, in_set: Flags) -> Flags:
        """Where the set has ruled out every class that the action stands for."""
        return np.asarray(~(self.names[action] & in_set).any(axis=-1) & (action > 0))

    def decision(self, mass: Mass, hypotheses: Collection[str], *, answerable: bool) -> Decision:
        """For one target, which is `answerable` if it was seen and is of some known class."""
        in_set = np.array([name in hypotheses for name in self.classes])
        action = self.decide(mass, np.array(not answerable), in_set)
        decision = Decision(self.actions[int(action)])
        decision.overrules = bool(self.overrules(action, in_set))
        return decision
