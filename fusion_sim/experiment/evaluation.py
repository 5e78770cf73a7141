"""One block of evaluation runs, under every strategy, reduced to a few small arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_sim.experiment.metrics import Judge
from fusion_sim.experiment.system import System
from fusion_sim.fusion import Centre, Labelled
from fusion_sim.fusion.evidence import Flags, Floats, Integers
from fusion_sim.fusion.learning import alone, only, with_reliability
from fusion_sim.world import World

CURVES = ("accuracy", "set_size")
CURVE_POINTS = 240
CASES = ("alone", "without")


@dataclass(frozen=True)
class Outcome:
    run: Integers  # (tracks,)
    truth: Integers  # (tracks,) at the last estimate
    decisions: Integers  # (tracks, strategies)
    metrics: Floats  # (tracks, strategies, metrics)
    ablations: Floats  # (tracks, sensors, CASES, 2) accuracy and step accuracy
    curves: Floats  # (3, strategies, CURVES, times) the sums of 1, x and x² over runs
    fates: Integers  # (sensors, FATES)


def curve_times(world: World) -> Integers:
    """The ticks at which curves are drawn: those of the estimates, or a spread of them."""
    runs = range(1 if world.episodes is None else len(world.episodes))
    longest = max(
        (world.observe([r], "evaluation", world.fold_of(r)).observations.times[0] for r in runs),
        key=lambda times: times[-1],
    )
    times = np.unique(longest)
    spread = np.linspace(0, 1, CURVE_POINTS) ** 1.5 * (len(times) - 1)
    return times if len(times) <= CURVE_POINTS else times[np.unique(spread.astype(int))]


def ablations(shared: tuple[Centre, Labelled], sensor: str) -> tuple[Centre, ...]:
    """The centre with one sensor alone, and without it with the others' reliability refitted."""
    centre, runs = shared
    others = [each for each in centre.reliability if each != sensor]
    if sensor not in centre.reliability or not others:
        return ()
    return alone(centre, sensor), with_reliability(only(centre, others), runs)


@dataclass(frozen=True)
class Evaluator:
    """All that a worker needs to evaluate the runs of one fold."""

    system: System
    ablations: Sequence[tuple[Centre, ...]]  # by sensor
    times: Integers

    def chunk(self, blocks: Sequence[Sequence[int]]) -> list[Outcome]:
        return [self.block(runs) for runs in blocks]

    def block(self, runs: Sequence[int]) -> Outcome:
        scene, evidence = self.system.observe(runs)
        judge = Judge(self.system.nodes.world, scene)
        steps = np.array([each.searchsorted(self.times, "right") - 1 for each in judge.ticks])
        shown = np.take_along_axis(judge.known, steps, axis=1)
        shown &= (steps >= 0) & (self.times <= judge.ticks[:, -1:])

        decisions, metrics, curves = [], [], []
        for name, centre in self.system.centres.items():
            estimates = centre.estimate(evidence[name])
            credit, sizes = judge.credit(estimates), estimates.in_set.sum(axis=-1)
            decisions.append(judge.decisions(estimates))
            metrics.append(judge.metrics(estimates, credit, sizes))
            sampled = (np.take_along_axis(each, steps, axis=1) for each in (credit, sizes))
            curves.append([_moments_over_runs(each, shown, len(runs)) for each in sampled])

        ablated = np.full((len(judge.ticks), len(self.ablations), len(CASES), 2), np.nan)
        for sensor, centres in enumerate(self.ablations):
            for case, centre in enumerate(centres):
                credit = judge.credit(centre.estimate(evidence[centre.strategy.name]))
                ablated[:, sensor, case] = np.stack(judge.accuracies(credit), axis=1)
        return Outcome(
            scene.truth.run,
            judge.at_end(scene.truth.labels).astype(np.int64),
            np.stack(decisions, axis=1),
            np.stack(metrics, axis=1),
            ablated,
            np.moveaxis(np.array(curves), 2, 0),
            np.stack([fates.sum(axis=0) for fates in scene.truth.fates.values()]),
        )


def _moments_over_runs(values: Floats, shown: Flags, n_runs: int) -> Floats:
    """A run's value at a time is the mean over the targets that are there."""
    by_run = (n_runs, -1, values.shape[1])
    present = shown.reshape(by_run).sum(axis=1)
    means = (values * shown).reshape(by_run).sum(axis=1) / np.maximum(present, 1)
    return np.stack([(present > 0).sum(axis=0), means.sum(axis=0), (means**2).sum(axis=0)])
