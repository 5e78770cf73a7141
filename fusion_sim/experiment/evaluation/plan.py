"""Evaluating strategies on many runs, fold by fold and block by block, with a checkpoint."""

from collections import UserDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.errors import InputError
from fusion_sim.experiment.evaluation.blocks import Evaluator, Outcome
from fusion_sim.experiment.evaluation.checkpoint import Checkpoint
from fusion_sim.experiment.scoring.conditions import Standing
from fusion_sim.experiment.scoring.curves import curve_times
from fusion_sim.experiment.scoring.samples import Origins
from fusion_sim.experiment.scoring.scores import Scores
from fusion_sim.experiment.training import Training, train
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser import NodeCache
from fusion_sim.recogniser.ablation import Ablation
from fusion_sim.scenario import Strategy
from fusion_sim.scenario.conditions import name_as_written
from fusion_sim.scenes.tally import Rows
from fusion_sim.world import World

CHUNK_BLOCKS = 4  # the most that make one task, by default
FEWEST_CHUNKS = 32  # so that the workers finish together


@dataclass(frozen=True)
class Evaluation:
    """What was counted in all the runs of a plan. Rows are stretches, in order of track."""

    counts: dict[str, Rows]  # by strategy
    conditions: dict[str, dict[str, Rows]]  # the same in the other conditions, by their names
    ablations: dict[Ablation, Rows]  # of the baseline
    curves: Floats  # as in an `Outcome`, summed over the blocks
    fates: Integers  # likewise
    timelines: list[NDArray[Any]]  # by block
    calibration: dict[str, dict[str, object]]  # by strategy
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    """Strategies, and the runs to evaluate them on.

    With a `baseline`, everything is measured, and that strategy's sensors are weighed. Without
    one, only the headline metrics and the requirements are, which is quicker.
    """

    world: World
    strategies: Sequence[Strategy]
    runs: Integers
    baseline: str = ""
    keeps_timelines: bool = False
    # By fold and strategy. Plans in one world that share this train each strategy only once.
    trained: dict[tuple[int, str], Training] | None = None

    @cached_property
    def blocks(self) -> list[Sequence[int]]:
        """The runs that are computed together, fold after fold."""
        folds = np.array([self.world.fold_of(run) for run in self.runs])
        return [
            block
            for fold in np.unique(folds)
            for block in self.world.blocks(self.runs[folds == fold].tolist())
        ]

    def carry_out(
        self,
        workers: Workers,
        checkpoint: Checkpoint,
        cache: NodeCache | None = None,
        chunk_size: int | None = None,
    ) -> Evaluation:
        """Do whatever the checkpoint does not hold yet."""
        if chunk_size is not None and chunk_size < 1:
            raise InputError("the chunk size must be 1 or more")
        outcomes, by_fold = self._finished(checkpoint), defaultdict(list)
        for index, block in enumerate(self.blocks):
            by_fold[self.world.fold_of(block[0])].append(index)
        learned = []
        for fold, indices in by_fold.items():
            to_do = [index for index in indices if index not in outcomes]
            record = checkpoint.load_json(f"fold-{fold}")
            if to_do or record is None:
                training = self._training(fold, workers, cache)
                record = {"calibration": training.calibration, "notes": training.notes}
                checkpoint.save_json(f"fold-{fold}", record)
                evaluator = self._evaluator(training)
                del training  # its field runs are large, and no longer needed
                self._run(evaluator, self._chunks(to_do, chunk_size), workers, checkpoint, outcomes)
            learned.append(record)
        return self._joined([outcomes[index] for index in range(len(self.blocks))], learned)

    def standings(self, evaluation: Evaluation) -> dict[str, Standing]:
        """Each strategy's scores in every condition."""
        first = name_as_written(self.world.scenario)
        worlds = {first: self.world} | {n: each.world for n, each in self.world.variants.items()}
        origins = {name: Origins(world, self.blocks) for name, world in worlds.items()}
        counts = {first: evaluation.counts} | evaluation.conditions
        return {
            strategy: Standing(
                {
                    name: Scores(counts[name][strategy], origins[name], len(worlds))
                    for name in worlds
                }
            )
            for strategy in evaluation.counts
        }

    def _training(self, fold: int, workers: Workers, cache: NodeCache | None) -> Training:
        keys = [(fold, each.name) for each in self.strategies]
        if self.trained is not None and all(key in self.trained for key in keys):
            return Training.joined([self.trained[key] for key in keys])
        training = train(self.world, self.strategies, fold, workers, cache, self.baseline)
        if self.trained is not None:
            self.trained.update({key: training.of(key[1]) for key in keys})
        return training

    def _finished(self, checkpoint: Checkpoint) -> "Outcomes":
        outcomes = Outcomes()
        for index in range(len(self.blocks)):
            kept = checkpoint.load_block(index)
            if kept is not None and (kept.timelines.dtype.names or not self.keeps_timelines):
                outcomes[index] = kept
        return outcomes

    def _evaluator(self, training: Training) -> Evaluator:
        recognisers = {name: fit.recogniser for name, fit in training.fits.items()}
        if not self.baseline:
            return Evaluator(self.world, recognisers, self.strategies[0].name)
        ablations, times = training.fits[self.baseline].ablations, curve_times(self.world)
        return Evaluator(
            self.world, recognisers, self.baseline, ablations, times, self.keeps_timelines
        )

    def _chunks(self, blocks: list[int], chunk_size: int | None) -> list[list[int]]:
        """Whole blocks, so that a run is computed in the same batch whatever the chunk."""
        size = min(CHUNK_BLOCKS, len(blocks) // FEWEST_CHUNKS)
        if chunk_size is not None:
            size = chunk_size // len(self.blocks[0])
        size = max(size, 1)
        return [blocks[start : start + size] for start in range(0, len(blocks), size)]

    def _run(
        self,
        evaluator: Evaluator,
        chunks: list[list[int]],
        workers: Workers,
        checkpoint: Checkpoint,
        outcomes: "Outcomes",
    ) -> None:
        done = sum(len(self.blocks[index]) for index in outcomes)
        workers.progress("Running", done, len(self.runs))
        tasks = [[self.blocks[index] for index in chunk] for chunk in chunks]
        for position, results in workers.each(Evaluator.chunk, evaluator, tasks):
            for index, outcome in zip(chunks[position], results, strict=True):
                checkpoint.save_block(index, outcome)
                outcomes[index] = outcome
                done += len(self.blocks[index])
            workers.progress("Running", done, len(self.runs))

    def _joined(self, outcomes: list[Outcome], learned: list[dict[str, Any]]) -> Evaluation:
        names = [each.name for each in self.strategies]
        calibration = {}
        for name in names:
            folds = [record["calibration"][name] for record in learned]
            calibration[name] = folds[0] if len(folds) == 1 else {"folds": folds}
        ablated = defaultdict(list)
        for outcome in outcomes:
            for key, counts in zip(outcome.ablated.tolist(), outcome.ablations, strict=True):
                ablated[tuple(key)].append(counts)
        return Evaluation(
            counts={
                name: _in_order([each.strategies[index] for each in outcomes])
                for index, name in enumerate(names)
            },
            conditions={
                condition: _by_strategy([each.conditions for each in outcomes], index, names)
                for index, condition in enumerate(self.world.variants)
            },
            # Among very many sensors, some are weighed in one fold and not in another.
            ablations={
                key: _in_order(parts)
                for key, parts in sorted(ablated.items())
                if len(parts) == len(outcomes)
            },
            curves=np.asarray(sum(each.curves for each in outcomes)),
            fates=np.sum([each.fates for each in outcomes], axis=0),
            timelines=[each.timelines for each in outcomes],
            calibration=calibration,
            notes=tuple(dict.fromkeys(note for record in learned for note in record["notes"])),
        )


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


def _by_strategy(parts: list[NDArray[Any]], condition: int, names: list[str]) -> dict[str, Rows]:
    """The counts of several blocks in one of the other conditions."""
    records = np.concatenate([each[each["condition"] == condition] for each in parts])
    counts = records[[n for n in records.dtype.names or () if n not in ("condition", "strategy")]]
    return {name: _in_order([counts[records["strategy"] == i]]) for i, name in enumerate(names)}


def _in_order(parts: list[NDArray[Any]]) -> Rows:
    """The counts of several blocks as one set of columns, in order of track."""
    records = np.concatenate(parts)
    order = np.argsort(records["track"], kind="stable")
    return {name: records[name][order] for name in records.dtype.names or ()}
