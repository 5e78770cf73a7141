"""One block of evaluation runs: played to the recognisers, judged, and reduced to small arrays."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.experiment.evaluation.timelines import estimates_of
from fusion_sim.experiment.scoring.curves import Curves
from fusion_sim.experiment.scoring.judge import Judge
from fusion_sim.fusion import Centre
from fusion_sim.nodes import ExactNode
from fusion_sim.recogniser import Recogniser, Step, play
from fusion_sim.recogniser.ablation import Ablation
from fusion_sim.recogniser.calibration import is_affected
from fusion_sim.scenes.scene import FATES
from fusion_sim.scenes.tally import Rows
from fusion_sim.world import World

Key = TypeVar("Key", bound=Hashable)


def play_and_judge(
    world: World,
    runs: Sequence[int],
    recognisers: Mapping[Key, Recogniser],
    watch: Callable[[Step[Key]], None],
    brief: Collection[Key] = (),
) -> dict[Key, Rows]:
    """Each recogniser's counts on runs of one fold, with a row for each stretch.

    `watch` is shown every step. For those in `brief`, only the headline metrics are counted.
    """
    courses = world.courses(runs)
    judges = {key: Judge(world.scenario, courses, brief=key in brief) for key in recognisers}
    nodes = [node for each in recognisers.values() for node in each.nodes.values()]
    oracle = any(isinstance(node, ExactNode) for node in nodes)
    start = partial(world.start, runs, "evaluation", world.fold_of(runs[0]), oracle=oracle)
    for step in play(start, recognisers):
        judges[step.key].add(step.scene, step.findings, step.tracks)
        watch(step)
    return {key: _numbered(each.rows(), runs, len(world.targets)) for key, each in judges.items()}


def _numbered(rows: Rows, runs: Sequence[int], targets: int) -> Rows:
    """With the run and the target of each row, and a `track` that is unique among all runs."""
    place, target = np.divmod(rows["track"], targets)
    run = np.asarray(runs)[place]
    return rows | {"run": run, "target": target, "track": run * targets + target}


@dataclass(frozen=True)
class Outcome:
    """What is kept of a block. The judges' counts are the fields of structured arrays."""

    strategies: NDArray[Any]  # (strategies, stretches)
    ablations: NDArray[Any]  # (ablations, stretches)
    ablated: NDArray[np.str_]  # (ablations, 2) the sensor and the case of each
    curves: Floats  # (strategies, 3, CURVES, times) the sums of 1, x and x² over runs
    fates: Integers  # (sensors, FATES) of the reports that the baseline was sent
    timelines: NDArray[Any]  # (rows,) empty, unless they are kept
    # (rows,) the counts in the world's other conditions, each with its `condition` and `strategy`
    conditions: NDArray[Any]


@dataclass(frozen=True)
class Evaluator:
    """All that a worker needs to evaluate the runs of one fold."""

    world: World
    recognisers: dict[str, Recogniser]
    baseline: str
    ablations: dict[Ablation, Centre] = field(default_factory=dict)  # of the baseline
    curve_times: Integers | None = None  # without them, only headline metrics are counted
    keeps_timelines: bool = False

    def chunk(self, blocks: Sequence[Sequence[int]]) -> list[Outcome]:
        return [self.block(runs) for runs in blocks]

    def block(self, runs: Sequence[int]) -> Outcome:
        world, names = self.world, list(self.recognisers)
        baseline = self.recognisers[self.baseline]
        players: dict[Any, Recogniser] = {self.baseline: baseline} | self.recognisers
        players |= {key: replace(baseline, centre=each) for key, each in self.ablations.items()}
        curves = {}
        if self.curve_times is not None:
            curves = {name: Curves(self.curve_times, len(runs), world) for name in names}
        fates = np.zeros((len(world.sensors), len(FATES)), np.int64)
        estimates = []

        def watch(step: Step[Any]) -> None:
            if step.key in curves:
                curves[step.key].add(step.scene, step.findings)
                if self.keeps_timelines:
                    estimates.append(estimates_of(step, names.index(step.key), len(world.targets)))
                if step.key == self.baseline:
                    fates[:] += [each.sum(axis=0) for each in step.scene.truth.fates.values()]

        counts = play_and_judge(world, runs, players, watch, brief=players.keys() - curves.keys())
        return Outcome(
            strategies=np.array([_structured(counts[name]) for name in names]),
            ablations=np.array([_structured(counts[key]) for key in self.ablations]),
            ablated=np.array(list(self.ablations), str),
            curves=np.array([each.moments() for each in curves.values()]),
            fates=fates,
            timelines=np.concatenate(estimates or [np.zeros(0)]),
            conditions=np.concatenate(list(self._in_conditions(runs, counts)) or [np.zeros(0)]),
        )

    def _in_conditions(
        self, runs: Sequence[int], as_written: Mapping[Any, Rows]
    ) -> Iterator[NDArray[Any]]:
        """A recogniser is played again only where a condition changes what its sensors report."""
        brief = self.recognisers.keys() if self.curve_times is None else ()
        for condition, variant in enumerate(self.world.variants.values()):
            players = {
                name: _not_pointing(each, variant.absent)
                for name, each in self.recognisers.items()
                if is_affected(each, variant.changed)
            }
            counts = dict(as_written)
            if players:
                counts |= play_and_judge(variant.world, runs, players, lambda _: None, brief)
            for strategy, name in enumerate(self.recognisers):
                size = len(counts[name]["track"])
                whose = {"condition": np.full(size, condition), "strategy": np.full(size, strategy)}
                yield _structured(counts[name] | whose)


def _not_pointing(recogniser: Recogniser, absent: str) -> Recogniser:
    """Pointing takes time, and changes nothing if the only sensor to point is `absent`."""
    tasking = recogniser.centre.tasking
    if tasking is None or set(tasking.mounts) != {absent}:
        return recogniser
    return replace(recogniser, centre=replace(recogniser.centre, tasking=None))


def _structured(rows: Rows) -> NDArray[Any]:
    kinds = [(name, column.dtype) for name, column in rows.items()]
    return np.asarray(np.rec.fromarrays(list(rows.values()), kinds))
