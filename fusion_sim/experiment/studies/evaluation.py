"""One block of evaluation runs, under every strategy, reduced to a few small arrays."""

from collections import UserDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.experiment.scoring.curves import Curves
from fusion_sim.experiment.scoring.metrics import Judge
from fusion_sim.experiment.studies.timelines import estimates_of
from fusion_sim.fusion import Centre
from fusion_sim.nodes import ExactNode
from fusion_sim.recogniser import Recogniser, play
from fusion_sim.recogniser.ablation import CASES
from fusion_sim.scenes.scene import Scene
from fusion_sim.scenes.tally import Rows
from fusion_sim.world import World


@dataclass(frozen=True)
class Outcome:
    """A judge's rows are the fields of structured arrays."""

    strategies: NDArray[Any]  # (stretches, strategies)
    ablations: NDArray[Any]  # (stretches, sensors that the baseline uses, CASES)
    weighed: Integers  # those sensors' places among all
    curves: Floats  # (3, strategies, CURVES, times) the sums of 1, x and x² over runs
    fates: Integers  # (sensors, FATES)
    timelines: NDArray[Any]  # (rows,) none, unless they are kept


class Outcomes(UserDict[int, Outcome]):
    """By block. Curves are large, so each block hands its sums on to the next, and keeps zero.

    They are added in the order of the blocks, whatever the order in which those come.
    """

    _summed = 0  # the block that holds the sums of all before it

    def __setitem__(self, index: int, outcome: Outcome) -> None:
        self.data[index] = outcome
        while self._summed in self and self._summed + 1 in self:
            done, following = self[self._summed], self[self._summed + 1]
            self.data[self._summed] = replace(done, curves=np.zeros(()))
            self._summed += 1
            self.data[self._summed] = replace(following, curves=done.curves + following.curves)


def judged(judge: Judge, scene: Scene, world: World) -> Rows:
    """A judge's rows, with the run and the target of each. `track` is unique within a study."""
    rows, targets = judge.rows(), len(world.targets)
    run, target = scene.truth.run[rows["track"]], rows["track"] % targets
    return rows | {"run": run, "target": target, "track": run * targets + target}


@dataclass(frozen=True)
class Evaluator:
    """All that a worker needs to evaluate the runs of one fold."""

    world: World
    fold: int
    recognisers: dict[str, Recogniser]
    baseline: str
    ablations: dict[tuple[str, str], Centre]
    times: Integers
    keeps_timelines: bool = False

    def chunk(self, blocks: Sequence[Sequence[int]]) -> list[Outcome]:
        return [self.block(runs) for runs in blocks]

    def block(self, runs: Sequence[int]) -> Outcome:
        world, baseline = self.world, self.recognisers[self.baseline]
        players: dict[Any, Recogniser] = {self.baseline: baseline} | self.recognisers
        players |= {key: replace(baseline, centre=each) for key, each in self.ablations.items()}
        courses = world.courses(runs)
        judges = {
            key: Judge(world.scenario, courses, brief=key in self.ablations) for key in players
        }
        curves = {name: Curves(self.times, len(runs), world) for name in self.recognisers}
        fates, kept = np.zeros((len(world.sensors), 1), np.int64), []
        exact = any(isinstance(n, ExactNode) for r in players.values() for n in r.nodes.values())
        for step in play(
            partial(world.start, runs, "evaluation", self.fold, oracle=exact), players
        ):
            credit = judges[step.key].add(step.scene, step.findings)
            if step.key in curves:
                curves[step.key].add(step.scene, step.findings, credit)
                if self.keeps_timelines:
                    kept.append(estimates_of(step, [*curves].index(step.key), len(world.targets)))
            if step.key == self.baseline:
                fates = fates + [each.sum(axis=0) for each in step.scene.truth.fates.values()]

        records = {key: _records(judged(each, step.scene, world)) for key, each in judges.items()}
        strategies = np.stack([records[name] for name in self.recognisers], axis=1)
        weighed = [s for s in world.sensors if (s, CASES[0]) in self.ablations]
        ablated = np.array([[records[sensor, case] for case in CASES] for sensor in weighed])
        return Outcome(
            strategies,
            np.moveaxis(ablated.reshape(len(weighed), len(CASES), len(strategies)), -1, 0),
            np.array([world.sensors.index(sensor) for sensor in weighed], np.int64),
            np.stack([each.moments() for each in curves.values()], axis=1),
            fates,
            np.concatenate(kept or [np.zeros(0)]),
        )


def _records(rows: Rows) -> NDArray[Any]:
    return np.asarray(
        np.rec.fromarrays(list(rows.values()), [(k, v.dtype) for k, v in rows.items()])
    )
