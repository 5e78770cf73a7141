"""Fit a centre's numbers on labelled field runs. Thresholds come later, from other runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from fusion_sim.core.arrays import Columns, Flags, Floats, Integers
from fusion_sim.fusion.accumulation import Forgetting
from fusion_sim.fusion.centre import MAJORITY, Centre, Estimates, with_sensors
from fusion_sim.fusion.combiners import Dempster
from fusion_sim.fusion.evidence import TIE, at_label, contour, gaps, leaders
from fusion_sim.fusion.matrices import learn_matrices
from fusion_sim.fusion.memory import Total
from fusion_sim.fusion.reliability import DOUBT, Reliability, learn_reliability

DOUBTS = (DOUBT, 0.015, 0.01, 0.005, 0.001, 0.0001)
# The factor by which doubt may raise the spare hypotheses, and the log-loss. Both are small where
# all is well: this much costs about 5% in time.
AFFORDABLE = 1.18
NEGLIGIBLE = 1e-3  # of either

Taught = dict[int | None, Centre]  # by the part of the field runs that it has not learned from


@dataclass(frozen=True)
class Moments(Columns):
    """Some of the estimates of field runs, (moments,), closer together early in a stretch."""

    label: Integers
    stretch: Integers  # numbered in any way
    steps: Floats  # how many estimates it stands for
    stress: Floats  # how much more it matters to reliability than they do on average
    settled: Flags  # outside the grace after a change
    part: Integers

    def shares(self, weights: Floats | float = 1.0) -> Floats:
        """What each counts for in a sum in which every stretch counts as one."""
        stretch = np.unique(self.stretch, return_inverse=True)[1]
        return np.asarray(
            self.steps * weights / np.bincount(stretch, self.steps * weights)[stretch]
        )


@dataclass(frozen=True)
class Trial:
    """Each sensor's total at those moments: enough to try any centre that remembers alike."""

    moments: Moments
    totals: dict[str, Total]

    def only(self, kept: Flags) -> "Trial":
        return Trial(self.moments[kept], {s: total[kept] for s, total in self.totals.items()})

    def usual(self, sensor: str) -> tuple[float, float]:
        """The fewest looks that an estimate rested on, and the most reports that a track had."""
        total = self.totals[sensor]
        most = float(total.heard.max(initial=0))
        return float(total.looks.min(initial=most)), most

    def scores(self, centre: Centre) -> Floats:
        return Estimates(centre, self.totals).score

    def held_out_scores(self, taught: Taught) -> Floats:
        """Each part's by the centre that has not learned from it, if there is one."""
        scores = self.scores(taught[None])
        for part, centre in taught.items():
            if part is not None:
                own = self.moments.part == part
                scores = np.where(own[:, None], self.scores(centre), scores)
        return scores

    def boldness(self, centre: Centre) -> float:
        """The sum of all gaps, before any discount."""
        opinions = Estimates(centre, self.totals).opinions.values()
        return float(gaps(np.sum([each.contour for each in opinions], axis=0)).sum())

    def step_accuracy(self, scores: Floats) -> float:
        return self._mean(at_label(leaders(scores), self.moments.label))

    def log_loss(self, scores: Floats) -> float:
        return -self._mean(at_label(log_softmax(scores, axis=-1), self.moments.label))

    def set_size(self, scores: Floats, risk: float) -> float:
        """The mean size of the set that would hold these very runs to the risk."""
        gap, stretch = gaps(scores), np.unique(self.moments.stretch, return_inverse=True)[1]
        worst = np.zeros(stretch.max() + 1)
        np.maximum.at(worst, stretch, self.moments.settled * at_label(gap, self.moments.label))
        return self._mean((gap <= np.quantile(worst, 1 - risk) + TIE).sum(axis=-1))

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.moments.shares()))


@dataclass(frozen=True)
class Lessons:
    """What a strategy leaves to be learned."""

    reliability: bool
    best_sensor: bool
    risk: float
    graced: bool  # whether the risk is waived for a while after a change of class
    corrected: frozenset[str] = frozenset()  # the sensors that may get a matrix at the centre

    def learn(
        self, blank: Centre, trials: Mapping[Forgetting, Trial], parts: Collection[int | None] = ()
    ) -> Taught:
        """Choose the sensors, the reliability, and the forgetting among those that were tried."""

        def cost(candidate: Centre) -> float:
            trial = trials[candidate.forgetting]
            # With no grace the set has to stay wide whatever is forgotten, so it cannot judge.
            scores = trial.scores(candidate)
            return trial.set_size(scores, self.risk) if self.graced else trial.log_loss(scores)

        if not len(next(iter(trials.values())).moments.label):
            return dict.fromkeys({None, *parts}, blank)
        tried = [self._fitted(replace(blank, forgetting=f), trial) for f, trial in trials.items()]
        centre = min(tried, key=cost) if len(tried) > 1 else tried[0]
        trial = trials[centre.forgetting]
        return self._with_doubt(self.by_part(centre, trial, parts), trial)

    def refitted(self, centre: Centre, trial: Trial, portion: float = 1.0) -> Centre:
        """The centre with its reliabilities fitted, if they are learned. Discounts stay.

        The trial is that `portion` of the field runs.
        """
        trial = trial.only(trial.moments.settled)
        moments, totals = trial.moments, [trial.totals[sensor] for sensor in centre.sensors]
        if not self.reliability or not len(moments.label):
            return centre
        learned = learn_reliability(
            np.stack([contour(centre.frame, each.sets, each.weights) for each in totals], axis=1),
            np.stack([each.looks for each in totals], axis=1),
            moments.label,
            moments.shares(moments.stress),
        )
        reliability = {
            sensor: replace(new, discount=old.discount)
            for (sensor, old), new in zip(centre.reliability.items(), learned, strict=True)
        }
        return self._with_matrices(replace(centre, reliability=reliability), trial, portion)

    def _with_matrices(self, centre: Centre, trial: Trial, portion: float) -> Centre:
        moments, sensors = trial.moments, [s for s in centre.sensors if s in self.corrected]
        if not sensors:
            return centre
        opinions = Estimates(centre, trial.totals).opinions
        matrices = learn_matrices(
            np.sum([each.contour for each in opinions.values()], axis=0),
            np.stack([opinions[sensor].weights for sensor in sensors], axis=1),
            moments.label,
            moments.shares(),
            portion,
        )
        own = {
            sensor: replace(centre.reliability[sensor], matrix=matrix)
            for sensor, matrix in zip(sensors, matrices, strict=True)
        }
        return replace(centre, reliability=centre.reliability | own)

    def by_part(self, centre: Centre, trial: Trial, parts: Collection[int | None]) -> Taught:
        """The centre; and where field runs must calibrate too, the same without each part."""
        return {
            part: centre if part is None else self.without_part(centre, trial, part)
            for part in {None, *parts}
        }

    def without_part(self, centre: Centre, trial: Trial, part: int) -> Centre:
        """The centre as the other parts would have taught it, to score this one with.

        It corrects as freely and is as bold as the centre itself, which the margins are for.
        """
        others = trial.moments.part != part
        portion = float(np.average(others, weights=trial.moments.shares()))
        refitted = self.refitted(centre, trial.only(others), portion)
        bold, other = (trial.boldness(each) for each in (centre, refitted))
        factor = bold / other if other else 1.0
        scaled = {s: replace(r, scale=r.scale * factor) for s, r in refitted.reliability.items()}
        return replace(refitted, reliability=scaled)

    def _fitted(self, centre: Centre, trial: Trial) -> Centre:
        if self.best_sensor:
            singles = {sensor: alone(centre, sensor) for sensor in centre.sensors}
            best = max(singles, key=lambda s: trial.step_accuracy(trial.scores(singles[s])))
            centre = replace(centre, reliability=singles[best].reliability)
        return self.refitted(centre, trial)

    def _with_doubt(self, taught: Taught, trial: Trial) -> Taught:
        """Discount each sensor's accumulated evidence a little, so that no one liar can win.

        Field runs have no faults, so they show only what a discount costs. The largest one that
        costs little is taken.
        """
        centre = taught[None]
        if not self.reliability or centre.over_periods or len(centre.sensors) < MAJORITY:
            return taught

        def doubting(doubt: float) -> Taught:
            return {part: _discounted(each, 1 - doubt) for part, each in taught.items()}

        if centre.set_rule.expects_a_liar or centre.combiner is not Dempster:
            return doubting(DOUBT)

        def costs(candidate: Taught) -> Floats:
            scores = trial.held_out_scores(candidate)
            # Real margins are wider, being for each class, and a discount caps gaps near them.
            return np.array([trial.set_size(scores, self.risk / 2) - 1, trial.log_loss(scores)])

        limits = AFFORDABLE * costs(taught) + NEGLIGIBLE
        return next((each for each in map(doubting, DOUBTS) if all(costs(each) <= limits)), taught)


def _discounted(centre: Centre, discount: float) -> Centre:
    reliability = {s: replace(r, discount=discount) for s, r in centre.reliability.items()}
    return replace(centre, reliability=reliability)


def alone(centre: Centre, sensor: str) -> Centre:
    """The centre with one sensor, at face value: what it was worth among others does not apply."""
    return with_sensors(centre, {sensor: Reliability()})
