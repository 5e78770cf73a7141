"""The fusion centre: a strategy with its learned numbers, turning evidence into estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from fusion_sim.belief import Frame, Mass, Rule, combine, conflict
from fusion_sim.fusion import sequential
from fusion_sim.fusion.evidence import (
    TIE,
    Evidence,
    Flags,
    Floats,
    Labelled,
    at_label,
    contour,
    gaps,
)
from fusion_sim.fusion.memory import Total, total
from fusion_sim.fusion.reliability import Reliability, trust
from fusion_sim.fusion.thresholds import Scores
from fusion_sim.scenario.strategy import Forgetting, Strategy

TOTAL_CONFLICT = 1 - 1e-9
MAJORITY = 3  # it takes three sensors to outvote one


@dataclass(frozen=True)
class Centre:
    """A strategy ready for use. Until it has `margins` it rules no class out."""

    frame: Frame
    strategy: Strategy  # filled in
    reliability: dict[str, Reliability]  # the sensors that count
    forgetting: Forgetting
    over_sensors: Rule = combine
    over_periods: Rule = combine  # the rule over time, where sensors come first
    margins: Floats | None = None  # (views, classes) the gap past which a class is ruled out
    misfit_limit: float = np.inf  # past it, the outcome is "none of these classes"

    @property
    def accumulation(self) -> str:
        """The rule by which each sensor's own reports add up."""
        time_first = self.strategy.order == "time_first"
        return str(self.strategy.over_time) if time_first else "dempster"

    def totals(self, evidence: Evidence) -> dict[str, Total]:
        return {
            sensor: total(evidence, sensor, self.accumulation, self.forgetting)
            for sensor in self.reliability
        }

    def estimate(self, evidence: Evidence) -> "Estimates":
        """Every estimate of a batch of tracks, with leading axes (tracks, steps)."""
        if self.strategy.order == "time_first":
            return Estimates(self, self.totals(evidence))
        return _FoldedEstimates(self, evidence)

    def score(self, runs: Labelled, grace: int) -> Scores:
        """The worst moments of labelled runs, from which thresholds are calibrated."""
        estimates = self.estimate(runs.evidence)
        counted = runs.settled(grace)
        truth_gap = at_label(estimates.view_gaps, runs.labels[..., None])
        worst = [
            np.where((counted & (runs.labels == label))[..., None], truth_gap, -np.inf).max(axis=1)
            for label in range(len(self.frame))
        ]
        misfit = np.where(counted, estimates.misfit, -np.inf).max(axis=1)
        return Scores(runs.run, np.stack(worst, axis=-1), misfit)


class Estimates:
    """The centre's view of targets, over any leading axes. Each part is computed when first read.

    `mass`, `probability`, `score`, `in_set`, `conflict`, `unknown` and `trust` are the outputs.
    """

    def __init__(self, centre: Centre, totals: dict[str, Total]) -> None:
        self.centre, self.totals = centre, totals
        self.sensors = tuple(totals)

    @cached_property
    def mass(self) -> Mass:
        """The fused mass."""
        if self.centre.strategy.over_sensors not in ("bayes", "vote"):
            return self._combined(self.sensors)
        shares = self.probability
        return Mass.from_singletons(
            self.centre.frame, np.concatenate([shares, np.zeros_like(shares[..., :1])], axis=-1)
        )

    @cached_property
    def probability(self) -> Floats:
        """(..., classes) pignistic; the posterior under `bayes`, the share of the `vote`."""
        shares: Floats
        match self.centre.strategy.over_sensors:
            case "bayes":
                shares = softmax(self.score, axis=-1)
            case "vote":
                votes = self.sensor_scores.sum(axis=-2) + TIE
                shares = votes / votes.sum(axis=-1, keepdims=True)
            case _:
                shares = self.mass.probability()
        return shares

    @cached_property
    def score(self) -> Floats:
        """(..., classes) log-plausibilities up to a constant, which rank the classes."""
        if self._scores_add:
            return self._score_of(self.sensors)
        return _finite(self.mass.log_plausibility())

    @cached_property
    def view_gaps(self) -> Floats:
        """(..., views, classes) gaps to the leader: of all sensors, or with each left out."""
        if self.centre.strategy.set_rule != "leave_one_out":
            return gaps(self.score)[..., None, :]
        if len(self.sensors) == 1:  # if the only sensor may lie, nothing can be ruled out
            return np.zeros_like(self.score)[..., None, :]
        if (
            self.centre.strategy.reliability == "conflict"
        ):  # through trust, a liar would get back in
            unjudged = self.centre.strategy.model_copy(update={"reliability": "learned"})
            return Estimates(replace(self.centre, strategy=unjudged), self.totals).view_gaps
        views = [[other for other in self.sensors if other != sensor] for sensor in self.sensors]
        return gaps(np.stack([self._score_of(view) for view in views], axis=-2))

    @cached_property
    def in_set(self) -> Flags:
        """(..., classes) the hypothesis set: the classes that some view keeps, and the leader."""
        margins = np.inf if self.centre.margins is None else self.centre.margins
        kept: Flags = np.logical_or.reduce(self.view_gaps <= margins + TIE, axis=-2)
        if self.centre.strategy.set_rule == "leave_one_out":
            kept |= gaps(self.score) <= TIE
        return kept

    @cached_property
    def conflict(self) -> Floats:
        """(...) Dempster's conflict between the sensors' accumulated evidence, undiscounted."""
        return np.asarray(conflict(list(self._masses.values())))

    @cached_property
    def misfit(self) -> Floats:
        """(...) how strange the looks are for the class that suits them best, in deviations."""
        by_sensor = [each.misfit for each in self.totals.values()]
        summed = np.sum(by_sensor, axis=0)
        if len(by_sensor) >= MAJORITY:  # one sensor against the rest is a fault, not a new class
            summed -= np.max(by_sensor, axis=0)
        looks = np.sum([each.looks for each in self.totals.values()], axis=0)
        least: Floats = summed.min(axis=-1) / np.sqrt(np.maximum(looks, 1))
        return least

    @cached_property
    def unknown(self) -> Flags:
        """(...) the outcome "none of these classes"."""
        return self.misfit > self.centre.misfit_limit + TIE

    @cached_property
    def trust(self) -> Floats:
        """(..., sensors) below 1 where a sensor is discounted and the others contradict it."""
        doubted = [
            self.centre.strategy.reliability == "conflict" or each.discount < 1
            for each in self.centre.reliability.values()
        ]
        own = np.stack([mass.log_plausibility() for mass in self._masses.values()], axis=-2)
        return np.where(doubted, trust(own), 1.0)

    @cached_property
    def sensor_scores(self) -> Floats:
        """(..., sensors, classes) each sensor's `score`, before discounting."""
        return np.stack([self._contour(sensor) for sensor in self.sensors], axis=-2)

    @cached_property
    def _weights(self) -> dict[str, Floats]:
        return {
            sensor: each.weights * self.centre.reliability[sensor].factor(each.looks)[..., None]
            for sensor, each in self.totals.items()
        }

    def _contour(self, sensor: str) -> Floats:
        return contour(self.centre.frame, self.totals[sensor].sets, self._weights[sensor])

    @cached_property
    def _masses(self) -> dict[str, Mass]:
        return {
            sensor: Mass.from_weights(self.centre.frame, weights, self.totals[sensor].sets)
            for sensor, weights in self._weights.items()
        }

    @cached_property
    def _discounts(self) -> dict[str, float | Floats]:
        judged = self.centre.strategy.reliability == "conflict"
        return {
            sensor: each.discount * self.trust[..., index] if judged else each.discount
            for index, (sensor, each) in enumerate(self.centre.reliability.items())
        }

    @cached_property
    def _discounted(self) -> dict[str, Mass]:
        return {
            sensor: mass.discount(self._discounts[sensor]) for sensor, mass in self._masses.items()
        }

    def _combined(self, sensors: Sequence[str]) -> Mass:
        return self.centre.over_sensors([self._discounted[sensor] for sensor in sensors])

    @property
    def _scores_add(self) -> bool:
        """Dempster's rule multiplies plausibilities, so ranking needs no combination."""
        return self.centre.strategy.over_sensors in ("dempster", "bayes", "vote")

    @cached_property
    def _discounted_scores(self) -> dict[str, Floats]:
        return {
            sensor: self._contour(sensor)
            if np.all(discount == 1)
            else self._discounted[sensor].log_plausibility()
            for sensor, discount in self._discounts.items()
        }

    def _score_of(self, sensors: Sequence[str]) -> Floats:
        if self._scores_add:
            summed: Floats = np.sum([self._discounted_scores[each] for each in sensors], axis=0)
            return summed
        return _finite(self._combined(sensors).log_plausibility())


class _FoldedEstimates(Estimates):
    """Sensors first: each period's reports are combined, and the periods folded over time."""

    def __init__(self, centre: Centre, evidence: Evidence) -> None:
        super().__init__(centre, centre.totals(evidence))
        self.evidence = evidence

    @property
    def _scores_add(self) -> bool:
        return False

    def _combined(self, sensors: Sequence[str]) -> Mass:
        centre = self.centre
        reliability = {sensor: centre.reliability[sensor] for sensor in sensors}
        return sequential.fold(
            self.evidence, reliability, centre.over_sensors, centre.over_periods, centre.forgetting
        )


def _finite(log_plausibility: Floats) -> Floats:
    """An impossible class is far behind, but by a number that can be compared and calibrated."""
    return np.maximum(log_plausibility, -1e300)
