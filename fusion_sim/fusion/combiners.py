"""Combiners: from each sensor's opinion to a fused mass, and the scores that rank the classes."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import softmax

from fusion_sim.arrays import Floats
from fusion_sim.belief import Frame, Mass, Rule, combine
from fusion_sim.fusion.evidence import TIE, Sets, contour


class Opinion:
    """One sensor's accumulated evidence, scaled by its reliability, and the discount due on it."""

    def __init__(self, frame: Frame, sets: Sets, weights: Floats, discount: float | Floats) -> None:
        self.frame, self.sets, self.weights, self.discount = frame, sets, weights, discount

    def discounted(self, further: Floats) -> "Opinion":
        weaker = Opinion(self.frame, self.sets, self.weights, self.discount * further)
        weaker.undiscounted, weaker.log_plausibility = self.undiscounted, self.log_plausibility
        return weaker

    @cached_property
    def contour(self) -> Floats:
        """(..., classes) log-plausibilities up to a constant, before discounting."""
        return contour(self.frame, self.sets, self.weights)

    @cached_property
    def undiscounted(self) -> Mass:
        return Mass.from_weights(self.frame, self.weights, self.sets)

    @cached_property
    def log_plausibility(self) -> Floats:
        """(..., classes) before discounting."""
        return self.undiscounted.log_plausibility()

    @cached_property
    def mass(self) -> Mass:
        return self.undiscounted.discount(self.discount)

    @cached_property
    def score(self) -> Floats:
        """`contour` after discounting, which makes a plausibility pl into r · pl + 1 − r."""
        if np.all(self.discount == 1):
            return self.contour
        kept = np.asarray(self.discount)[..., None]
        with np.errstate(divide="ignore"):
            return np.asarray(np.logaddexp(np.log(kept) + self.log_plausibility, np.log1p(-kept)))


class Combination:
    """Opinions under any rule of combination. Each part is computed when it is first read."""

    def __init__(self, opinions: Sequence[Opinion], rule: Rule = combine) -> None:
        self.opinions, self.rule = opinions, rule

    @cached_property
    def mass(self) -> Mass:
        return self.rule([each.mass for each in self.opinions])

    @cached_property
    def score(self) -> Floats:
        """(..., classes) log-plausibilities up to a constant."""
        # An impossible class is far behind, but by a number that can be compared and calibrated.
        return np.maximum(self.mass.log_plausibility(), -1e300)

    @cached_property
    def probability(self) -> Floats:
        """(..., classes) pignistic."""
        return self.mass.probability()


Combiner = Callable[[Sequence[Opinion]], Combination]


class Dempster(Combination):
    """Dempster's rule multiplies plausibilities, so ranking needs no mass."""

    @cached_property
    def score(self) -> Floats:
        return np.asarray(sum(each.score for each in self.opinions))


class Bayes(Dempster):
    """The normalised product of the plausibilities, with nothing left on larger sets."""

    @cached_property
    def probability(self) -> Floats:
        return np.asarray(softmax(self.score, axis=-1))

    @cached_property
    def mass(self) -> Mass:
        shares = np.concatenate([self.probability, 0 * self.probability[..., :1]], axis=-1)
        return Mass.from_singletons(self.opinions[0].frame, shares)


class Vote(Bayes):
    """Each class's share of the votes."""

    @cached_property
    def probability(self) -> Floats:
        votes = np.asarray(sum(each.contour for each in self.opinions)) + TIE
        return np.asarray(votes / votes.sum(axis=-1, keepdims=True))
