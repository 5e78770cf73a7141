"""Many runs of one scenario under several strategies: `compare`."""

from collections.abc import Sequence
from os import PathLike

from fusion_sim.core.arrays import Integers
from fusion_sim.core.errors import InputError
from fusion_sim.experiment.evaluation.checkpoint import Checkpoint, identity_of, open_checkpoint
from fusion_sim.experiment.evaluation.plan import Plan
from fusion_sim.experiment.evaluation.timelines import require_room
from fusion_sim.experiment.results import Comparison
from fusion_sim.experiment.studies.tabulation import tabulate
from fusion_sim.experiment.training import runnable
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.recogniser import NodeCache
from fusion_sim.scenario import load_scenario
from fusion_sim.scenario.load import Source
from fusion_sim.world import build_world, choices
from fusion_sim.world.choices import DEFAULT

HANDFUL = (DEFAULT, "uncorrected", "textbook", "vote", "best_sensor", "resilient", "oracle")
MOST_ROWS = 20_000_000  # runs times targets times strategies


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
        open_checkpoint(checkpoint, resume, study.identity) as store,
    ):
        return study.carry_out(workers, store, chunk_size)


class Study:
    """A comparison that has been checked, but not yet run."""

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
        self.strategies, self.notes = runnable(self.world, asked)
        names = [each.name for each in self.strategies]
        baseline = DEFAULT if DEFAULT in names else names[0]
        numbers = self._run_numbers()
        self.scenario = self.scenario.model_copy(update={"runs": len(numbers)})
        if timelines:
            require_room(self.world, len(numbers), len(names))
        self.plan = Plan(self.world, self.strategies, numbers, baseline, timelines)
        self.identity = identity_of(self.world, self.scenario, self.strategies)

    def carry_out(
        self,
        workers: Workers,
        checkpoint: Checkpoint,
        chunk_size: int | None = None,
        cache: NodeCache | None = None,
    ) -> Comparison:
        evaluation = self.plan.carry_out(workers, checkpoint, cache, chunk_size)
        return tabulate(self.scenario, self.plan, evaluation, (*checkpoint.notes, *self.notes))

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
