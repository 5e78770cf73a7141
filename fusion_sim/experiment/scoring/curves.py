"""Means over runs against time, which are summed as the runs go by."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fusion_sim.core.arrays import Floats, Integers, in_ranges
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.experiment.scoring.intervals import Mean, interval
from fusion_sim.experiment.scoring.metrics import METRICS
from fusion_sim.fusion import Findings
from fusion_sim.fusion.evidence import at_label, leaders
from fusion_sim.fusion.steps import first_step
from fusion_sim.scenes.scene import Scene
from fusion_sim.world import World

CURVES = (
    *("accuracy", "set_size"),
    *("true_class_probability", "true_class_belief", "true_class_plausibility"),
)
CURVE_POINTS = 240


def curve_times(world: World) -> Integers:
    """The ticks at which curves are drawn: those of the estimates, or a spread of them."""
    times = world.longest_times()
    spread = np.linspace(0, 1, CURVE_POINTS) ** 1.5 * (len(times) - 1)
    return times if len(times) <= CURVE_POINTS else times[np.unique(spread.astype(int))]


class Curves:
    """Each track's latest values at some times, for as long as it is there and of a known class."""

    def __init__(self, times: Integers, runs: int, world: World) -> None:
        self.times, self.runs, self.classes = times, runs, len(world.classes)
        self.values = np.zeros((len(CURVES), runs * len(world.targets), len(times)))
        self.shown = np.zeros(self.values.shape[1:], bool)
        self.from_appearance = world.scenario.curves_from == "appearance"
        self.last = np.full((len(self.shown), 1), -1)  # each track's latest estimate so far
        self.carried = np.zeros((len(CURVES) + 1, len(self.shown), 1))  # and what it showed

    def add(self, scene: Scene, findings: Findings) -> None:
        estimates, labels = findings.estimates, scene.truth.labels
        known = (labels >= 0) & (labels < self.classes)
        of_classes = estimates.probability, estimates.mass.belief(), estimates.mass.plausibility()
        new = [
            known & scene.observations.active,
            at_label(leaders(estimates.score), labels * known) * known,
            findings.in_set.sum(axis=-1),
            *(at_label(each, labels * known) for each in of_classes),
        ]
        values = np.concatenate([self.carried, new], axis=2)
        ticks = np.hstack([self.last, scene.observations.times])
        origin = self.from_appearance * scene.truth.stay[:, 0]
        # The points after a track's last estimate, and up to its latest one.
        track, point = in_ranges(*self.times.searchsorted(ticks[:, [0, -1]].T - origin, "right"))
        step = first_step(ticks, track, self.times[point] + origin[track] + 1) - 1
        step = first_step(ticks, track, ticks[track, step])  # not the padding that repeats it
        self.shown[track, point] = values[0, track, step]
        self.values[:, track, point] = values[1:, track, step]
        self.last, self.carried = ticks[:, -1:], values[..., -1:]

    def moments(self) -> Floats:
        """(3, CURVES, times). A run's value at a time is the mean over the targets there."""
        shown = self.shown.reshape(self.runs, -1, len(self.times))
        present = shown.sum(axis=1)
        totals = (self.values.reshape(-1, *shown.shape) * shown).sum(axis=2)
        means = totals / np.maximum(present, 1)
        count = np.broadcast_to((present > 0).sum(axis=0), (len(CURVES), len(self.times)))
        return np.stack([count, means.sum(axis=1), (means**2).sum(axis=1)])


def curves_table(
    design_effects: Mapping[str, float], times: Integers, moments: Floats, classes: int
) -> pd.DataFrame:
    """From the `moments` of all runs, (strategies, 3, CURVES, times).

    `design_effects` says, for each strategy, how many of its runs are worth one independent run.
    """
    rows = []
    for (name, effect), own in zip(design_effects.items(), moments, strict=True):
        for curve, sums in zip(CURVES, own.transpose(1, 2, 0).tolist(), strict=True):
            is_size = curve == "set_size"
            metric = METRICS["final_set_size" if is_size else "step_accuracy"]
            for time, (count, total, squares) in zip(times.tolist(), sums, strict=True):
                if count:
                    mean, low, high = interval(_mean(count, total, squares, effect), metric)
                    high = min(high, classes if is_size else 1)
                    rows.append((name, time / TICKS_PER_SECOND, curve, mean, low, high))
    return pd.DataFrame(rows, columns=["strategy", "time", "metric", "mean", "low", "high"])


def _mean(count: float, total: float, squares: float, design_effect: float) -> Mean:
    mean, independent = total / count, max(count / design_effect, 1)
    spread = max(squares / count - mean**2, 0)
    return Mean(mean, spread / max(independent - 1, 1e-9), independent, independent)
