"""Combiners: from each sensor's opinion to a fused mass, and the scores that rank the classes."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import softmax

from fusion_sim.belief import Frame, Mass, Rule, combine, conflict
from fusion_sim.belief.arithmetic import NOISE
from fusion_sim.core.arrays import Floats
from fusion_sim.fusion.evidence import TIE, Sets, are_disjoint, contour, singletons


class Opinion:
    """One sensor's accumulated evidence, scaled by its reliability, and the discount due on it.

    Weights on disjoint sets are m(A) / m(Ω) = exp(w) − 1, so most that is asked needs no `Mass`.
    """

    def __init__(self, frame: Frame, sets: Sets, weights: Floats, discount: float | Floats) -> None:
        self.frame, self.sets, self.weights, self.discount = frame, sets, weights, discount
        # (..., classes) log-plausibilities up to a constant, before discounting.
        self.contour = contour(frame, sets, weights)

    def discounted(self, further: Floats) -> "Opinion":
        weaker = Opinion(self.frame, self.sets, self.weights, self.discount * further)
        weaker.log_plausibility = self.log_plausibility
        return weaker

    def mass_of(self, weights: Floats) -> Mass:
        """The mass that has these weights on its sets."""
        sets = None if self.sets == singletons(self.frame) else self.sets  # the default is quicker
        return Mass.from_weights(self.frame, weights, sets)

    @cached_property
    def undiscounted(self) -> Mass:
        return self.mass_of(self.weights)

    @cached_property
    def log_plausibility(self) -> Floats:
        """(..., classes) before discounting."""
        if not are_disjoint(self.sets):
            return self.undiscounted.log_plausibility()
        return np.minimum(self.contour + self.log_ignorance, 0)

    @cached_property
    def log_ignorance(self) -> Floats:
        """(..., 1) log m(Ω) before discounting, for disjoint sets."""
        top = self.weights.max(axis=-1, keepdims=True)
        total = np.exp(self.weights - top).sum(axis=-1, keepdims=True)
        return np.asarray(-top - np.log(total - (len(self.sets) - 1) * np.exp(-top)))

    @cached_property
    def discounted_weights(self) -> Floats:
        """(..., sets) those of `mass`, for disjoint sets."""
        if self._is_whole:
            return np.maximum(self.weights, 0)
        on_sets = self.score
        if self.contour is not self.weights:
            on_sets = self._after_discount(self.weights + self.log_ignorance)
        return np.maximum(on_sets - self._after_discount(self.log_ignorance), 0)

    @cached_property
    def mass(self) -> Mass:
        return self.undiscounted.discount(self.discount)

    @cached_property
    def score(self) -> Floats:
        """`contour` after discounting."""
        return self.contour if self._is_whole else self._after_discount(self.log_plausibility)

    @property
    def _is_whole(self) -> bool:
        is_one = self.discount == 1
        return is_one if isinstance(is_one, bool) else bool(is_one.all())

    def _after_discount(self, logs: Floats) -> Floats:
        """Discounting makes a plausibility, or the mass on Ω, from x into r · x + 1 − r."""
        if not isinstance(kept := self.discount, np.ndarray):  # below 1, so nothing underflows
            return np.asarray(np.log(kept * np.exp(logs) + (1 - kept)))
        with np.errstate(divide="ignore"):
            return np.asarray(
                np.logaddexp(np.log(kept)[..., None] + logs, np.log1p(-kept)[..., None])
            )


def conflict_between(opinions: Sequence[Opinion]) -> Floats:
    """Dempster's conflict before discounting. Normalising divides m(Ω) by what that leaves."""
    if not _are_alike(opinions):
        return np.asarray(conflict([each.undiscounted for each in opinions]))
    first = opinions[0]
    joint = Opinion(first.frame, first.sets, _summed([each.weights for each in opinions]), 1.0)
    agreement = _summed([each.log_ignorance for each in opinions]) - joint.log_ignorance
    return np.where(agreement < NOISE * (joint.log_ignorance - 1), -np.expm1(agreement), 0)[..., 0]


def _are_alike(opinions: Sequence[Opinion]) -> bool:
    """Whether all speak of the same disjoint sets."""
    sets = opinions[0].sets
    return are_disjoint(sets) and all(each.sets == sets for each in opinions)


def _summed(terms: Sequence[Floats]) -> Floats:
    return sum(terms[1:], terms[0])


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

    def with_weights(self, frame: Frame, weights: Floats) -> "Combination":
        """The result, combined by Dempster's rule with further weights on the classes."""
        return Combination((), lambda _: combine([self.mass, Mass.from_weights(frame, weights)]))


Combiner = Callable[[Sequence[Opinion]], Combination]


class Dempster(Combination):
    """Dempster's rule multiplies plausibilities, so ranking needs no mass."""

    @cached_property
    def score(self) -> Floats:
        return _summed([each.score for each in self.opinions])

    @cached_property
    def mass(self) -> Mass:
        if not _are_alike(self.opinions):
            return self.rule([each.mass for each in self.opinions])
        weights = _summed([each.discounted_weights for each in self.opinions])
        return self.opinions[0].mass_of(weights)

    def with_weights(self, frame: Frame, weights: Floats) -> Combination:
        return type(self)([*self.opinions, Opinion(frame, singletons(frame), weights, 1.0)])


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

    def with_weights(self, frame: Frame, weights: Floats) -> Combination:
        """The shares stay those of the votes that were cast in this stretch."""
        return self
