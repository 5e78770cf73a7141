"""Scoring estimates against the truth. This is the only use of evaluation's labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.fusion import TOTAL_CONFLICT, Estimates
from fusion_sim.fusion.evidence import Flags, Floats, Integers, at_label, leaders
from fusion_sim.world import Scene, World

TIED, NONE_OF_THESE = -1, -2  # decisions that are no class


@dataclass(frozen=True)
class Metric:
    label: str
    kind: Literal["share", "seconds", "number"]
    higher_is_better: bool = False
    yes_or_no: bool = False  # a target mostly scores 0 or 1
    least: float = 0.0


METRICS = {
    "accuracy": Metric("accuracy", "share", higher_is_better=True, yes_or_no=True),
    "step_accuracy": Metric("step accuracy", "share", higher_is_better=True),
    "true_class_lost": Metric("true class lost", "share", yes_or_no=True),
    "time_to_single": Metric("time to a single class", "seconds"),
    "final_set_size": Metric("final set size", "number", least=1.0),
    "brier": Metric("Brier score", "number"),
    "total_conflicts": Metric("estimates in total conflict", "number"),
    "false_alarm": Metric("false 'none of these'", "share", yes_or_no=True),
    "unknown_detected": Metric("unknown detected", "share", higher_is_better=True, yes_or_no=True),
    "change_delay": Metric("delay in following a change", "seconds"),
    "lost_after_grace": Metric("true class lost after grace", "share", yes_or_no=True),
}


class Judge:
    """Scores any strategy's estimates of one scene. NaN marks a metric that does not apply."""

    def __init__(self, world: World, scene: Scene) -> None:
        self.scenario, self.truth = world.scenario, scene.truth
        self.ticks, self.active = scene.observations.times, scene.observations.active
        self.known = self.active & (self.truth.labels < len(world.classes))
        self.labels = np.where(self.known, self.truth.labels, 0)
        self._tracks = np.arange(len(self.active))
        self._last = self.active.shape[1] - 1 - self.active[:, ::-1].argmax(axis=1)
        self.length = self.ticks[:, -1] / TICKS_PER_SECOND
        if world.episodes is None:
            self.length = np.full_like(self.length, self.scenario.duration)

    def at_end(self, values: Floats | Flags | Integers) -> Floats:
        """From (tracks, steps, ...), each track's last estimate."""
        final: Floats = values[self._tracks, self._last]
        return final

    def credit(self, estimates: Estimates) -> Floats:
        """(tracks, steps) 1 where the true class leads; a tie shares it."""
        return at_label(leaders(estimates.score), self.labels)

    def accuracies(self, credit: Floats) -> tuple[Floats, Floats]:
        """At the last estimate, and over all of them."""
        return self._if_known_at_end(self.at_end(credit)), self._mean(credit)

    def decisions(self, estimates: Estimates) -> Integers:
        shares = leaders(self.at_end(estimates.score))
        decision = np.where(shares.max(axis=1) == 1, shares.argmax(axis=1), TIED)
        if self.scenario.unknown_classes:
            decision[self.at_end(estimates.unknown).astype(bool)] = NONE_OF_THESE
        return decision

    def metrics(self, estimates: Estimates, credit: Floats, sizes: Integers) -> Floats:
        """(tracks, metrics), in the order of `METRICS`."""
        lost = ~at_label(estimates.in_set, self.labels)
        single = self.active & (sizes == 1)
        first_single = self.ticks[self._tracks, single.argmax(axis=1)] / TICKS_PER_SECOND
        probability = estimates.probability
        squares = np.einsum("...c,...c->...", probability, probability)
        strangers = self.at_end(self.active & ~self.known)
        accuracy, step_accuracy = self.accuracies(credit)
        values = {
            "accuracy": accuracy,
            "step_accuracy": step_accuracy,
            "true_class_lost": self._ever(lost, self.known),
            "time_to_single": np.where(
                self.known.any(axis=1),
                np.where(single.any(axis=1), first_single, self.length),
                np.nan,
            ),
            "final_set_size": self._if_known_at_end(self.at_end(sizes)),
            "brier": self._mean(squares - 2 * at_label(probability, self.labels) + 1),
            "total_conflicts": (self.active & (estimates.conflict >= TOTAL_CONFLICT)).sum(axis=1),
            "false_alarm": self._ever(estimates.unknown, self._settled),
            "unknown_detected": np.where(strangers, self.at_end(estimates.unknown), np.nan),
            "change_delay": self._change_delay(credit == 1),
            "lost_after_grace": self._ever(lost, self._settled & (self.scenario.fusion.grace > 0)),
        }
        return np.stack([values[name] for name in METRICS], axis=1)

    @cached_property
    def _settled(self) -> Flags:
        changed, grace = self.truth.changed, to_ticks(self.scenario.fusion.grace)
        return self.known & ((changed < 0) | (self.ticks - changed >= grace))

    def _if_known_at_end(self, values: Floats) -> Floats:
        return np.where(self.at_end(self.known), values, np.nan)

    def _mean(self, values: Floats) -> Floats:
        counts = self.known.sum(axis=1)
        mean: Floats = (values * self.known).sum(axis=1) / np.where(counts, counts, np.nan)
        return mean

    def _ever(self, happens: Flags, counted: Flags) -> Floats:
        return np.where(counted.any(axis=1), (happens & counted).any(axis=1), np.nan)

    def _change_delay(self, right: Flags) -> Floats:
        """Mean seconds from a change until the new class leads, or else until its last estimate."""
        changed = np.where(self.known, self.truth.changed, -1)
        delays = np.full(len(changed), np.nan)
        for track in np.flatnonzero((changed >= 0).any(axis=1)):
            waits = []
            for moment in np.unique(changed[track, changed[track] >= 0]):
                steps = np.flatnonzero(changed[track] == moment)
                followed = steps[right[track, steps]]
                waits.append(self.ticks[track, [*followed[:1], steps[-1]][0]] - moment)
            delays[track] = np.mean(waits) / TICKS_PER_SECOND
        return delays
