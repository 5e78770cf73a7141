"""Many runs of one scenario under several strategies: `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np

from fusion_sim.core.arrays import Integers
from fusion_sim.core.errors import InputError
from fusion_sim.experiment.results import Comparison
from fusion_sim.experiment.scoring.curves import curve_times
from fusion_sim.experiment.studies.checkpoint import Checkpoint, open_checkpoint
from fusion_sim.experiment.studies.evaluation import Evaluator, Outcomes
from fusion_sim.experiment.studies.identity import Identity
from fusion_sim.experiment.studies.tabulation import tabulate
from fusion_sim.experiment.studies.timelines import require_room, timelines_table
from fusion_sim.experiment.training import train
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.recogniser import NodeCache
from fusion_sim.scenario import load_scenario
from fusion_sim.scenario.load import Source
from fusion_sim.world import build_world, choices
from fusion_sim.world.choices import DEFAULT

HANDFUL = (DEFAULT, "uncorrected", "textbook", "vote", "best_sensor", "resilient", "oracle")
MOST_ROWS = 20_000_000  # runs times targets times strategies
CHUNK_BLOCKS = 4


def compare(
    scenario: Source,
    strategies: Sequence[choices.Choice] | None = None,
    runs: int | None = None,
    seed: int | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    chunk_size: int | None = None,
    checkpoint: str | PathLike[str] | None = None,
    resume: bool = True,
    timelines: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Give several strategies the same runs, and measure them.

    Parameters
    ----------
    scenario : a path, a bundled name, a dict with the keys of a file, or a loaded `Scenario`.
    strategies : names or `Strategy` objects; by default the scenario's own, or else a handful of
        presets.
    runs : how many; by default the scenario's, or else 1,000 or every episode of a replay.
    seed : in place of the scenario's.
    jobs : how many cores to use; by default all. The result does not depend on it.
    scheduler : the address of a Dask cluster to compute on.
    chunk_size : runs per task. The result does not depend on it.
    checkpoint : a folder to keep finished chunks in.
    resume : go on from the chunks that `checkpoint` already holds.
    timelines : keep every estimate of every run, which takes memory.
    progress : called with a stage, how much of it is done, and of how much.
    """
    study = Study(scenario, strategies, runs, seed, timelines=timelines)
    with (
        Workers(jobs, scheduler, progress) as workers,
        open_checkpoint(checkpoint, resume, [study.identity()]) as store,
    ):
        return study.carry_out(workers, store, chunk_size)


class Study:
    """A comparison that has been checked and laid out in blocks, but not yet run."""

    def __init__(
        self,
        source: Source,
        strategies: Sequence[choices.Choice] | None,
        runs: int | None,
        seed: int | None,
        default: Sequence[str] = HANDFUL,
        *,
        timelines: bool = False,
    ) -> None:
        scenario = load_scenario(source)
        asked = choices.strategies_named(scenario, strategies or scenario.strategies or default)
        self.scenario = choices.amended(scenario, strategies=asked, seed=seed, runs=runs)
        self.world = build_world(self.scenario)
        self.strategies, self.notes = choices.feasible(self.world, asked)
        names = [each.name for each in self.strategies]
        self.baseline = DEFAULT if DEFAULT in names else names[0]
        numbers = self._run_numbers()
        self.scenario = self.scenario.model_copy(update={"runs": len(numbers)})
        self.keeps_timelines = timelines
        if timelines:
            require_room(self.world, len(numbers), len(names))
        folds = np.array([self.world.fold_of(number) for number in numbers])
        self.blocks = [
            (int(fold), block)
            for fold in np.unique(folds)
            for block in self.world.blocks(numbers[folds == fold].tolist())
        ]

    def identity(self) -> Identity:
        table = self.world.table
        return Identity(self.scenario, self.strategies, "" if table is None else table.digest)

    def carry_out(
        self,
        workers: Workers,
        store: Checkpoint,
        chunk_size: int | None = None,
        cache: NodeCache | None = None,
    ) -> Comparison:
        if chunk_size is not None and chunk_size < 1:
            raise InputError("the chunk size must be 1 or more")
        times = curve_times(self.world)
        outcomes = Outcomes()
        for index, kept in enumerate(map(store.load_block, range(len(self.blocks)))):
            if kept is not None and (kept.timelines.dtype.names or not self.keeps_timelines):
                outcomes[index] = kept
        learned = []
        for fold in dict.fromkeys(fold for fold, _ in self.blocks):
            to_do = [i for i, (f, _) in enumerate(self.blocks) if f == fold and i not in outcomes]
            record = store.load_json(f"fold-{fold}")
            if to_do or record is None:
                training = train(self.world, self.strategies, fold, workers, cache, self.baseline)
                record = {"calibration": training.calibration, "notes": training.notes}
                store.save_json(f"fold-{fold}", record)
                recognisers = {name: fit.recogniser for name, fit in training.fits.items()}
                ablated = training.fits[self.baseline].ablations
                del training
                evaluator = Evaluator(
                    self.world,
                    fold,
                    recognisers,
                    self.baseline,
                    ablated,
                    times,
                    self.keeps_timelines,
                )
                self._evaluate(evaluator, self._chunks(to_do, chunk_size), workers, store, outcomes)
            learned.append(record)
        notes = [
            *store.notes,
            *self.notes,
            *(note for record in learned for note in record["notes"]),
        ]
        names = [each.name for each in self.strategies]
        calibration = {name: learned[0]["calibration"][name] for name in names}
        if len(learned) > 1:
            calibration = {n: {"folds": [r["calibration"][n] for r in learned]} for n in names}
        comparison = tabulate(
            self.scenario,
            self.baseline,
            [outcomes[index] for index in range(len(self.blocks))],
            times,
            calibration,
            tuple(dict.fromkeys(notes)),
        )
        if not self.keeps_timelines:
            return comparison
        records = np.concatenate([each.timelines for each in outcomes.values()])
        return replace(comparison, timelines=timelines_table(records, names, self.world))

    def _evaluate(
        self,
        evaluator: Evaluator,
        chunks: list[list[int]],
        workers: Workers,
        store: Checkpoint,
        outcomes: Outcomes,
    ) -> None:
        done, total = sum(len(self.blocks[i][1]) for i in outcomes), self.scenario.runs or 0
        workers.progress("Running", done, total)
        tasks = [[self.blocks[index][1] for index in chunk] for chunk in chunks]
        for position, results in workers.each(Evaluator.chunk, evaluator, tasks):
            for index, outcome in zip(chunks[position], results, strict=True):
                store.save_block(index, outcome)
                outcomes[index] = outcome
                done += len(self.blocks[index][1])
            workers.progress("Running", done, total)

    def _chunks(self, blocks: list[int], chunk_size: int | None) -> list[list[int]]:
        """Whole blocks, so that a run is computed in the same batch whatever the chunk."""
        size = min(CHUNK_BLOCKS, len(blocks) // 32)
        if chunk_size is not None:
            size = chunk_size // len(self.blocks[0][1])
        size = max(size, 1)
        return [blocks[start : start + size] for start in range(0, len(blocks), size)]

    def _run_numbers(self) -> Integers:
        asked = self.scenario.runs or 0
        if asked * len(self.world.targets) * len(self.strategies) > MOST_ROWS:
            raise InputError(
                f"runs times targets times strategies is past the limit of {MOST_ROWS:,}"
            )
        numbers = self.world.run_numbers(self.scenario.runs)
        if len(numbers) < asked:
            self.notes.append(f"There are {len(numbers)} episodes, so that many runs were made.")
        return numbers
