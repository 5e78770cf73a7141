"""Many runs of a scenario, or of several, under several strategies: `compare`."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, overload

from fusion_sim.core.arrays import Integers
from fusion_sim.core.errors import InputError
from fusion_sim.experiment.evaluation.checkpoint import Checkpoint, identity_of, open_checkpoint
from fusion_sim.experiment.evaluation.plan import Plan
from fusion_sim.experiment.evaluation.timelines import require_room
from fusion_sim.experiment.notes import on_table
from fusion_sim.experiment.results import Comparison
from fusion_sim.experiment.studies.classification import classification
from fusion_sim.experiment.studies.league import League, league, with_shared_strategies
from fusion_sim.experiment.studies.tabulation import tabulate
from fusion_sim.experiment.training import runnable
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.recogniser import NodeCache
from fusion_sim.scenario import load_scenario
from fusion_sim.scenario.load import Source
from fusion_sim.world import build_world, choices
from fusion_sim.world.choices import DEFAULT

HANDFUL = (DEFAULT, "uncorrected", "textbook", "vote", "best_sensor", "resilient", "oracle")
HANDFUL_FOR_ONE_LOOK = (DEFAULT, "textbook_dempster", "vote", "best_sensor")
MOST_ROWS = 20_000_000  # runs times targets times strategies


@overload
def compare(
    scenario: Source,
    strategies: Sequence[choices.Choice] | None = ...,
    runs: int | None = ...,
    seed: int | None = ...,
    *,
    jobs: int | None = ...,
    scheduler: str | None = ...,
    chunk_size: int | None = ...,
    checkpoint: str | PathLike[str] | None = ...,
    resume: bool = ...,
    timelines: bool = ...,
    progress: Progress | None = ...,
) -> Comparison: ...
@overload
def compare(
    scenario: list[Any] | tuple[Source, ...],
    strategies: Sequence[choices.Choice] | None = ...,
    runs: int | None = ...,
    seed: int | None = ...,
    *,
    jobs: int | None = ...,
    scheduler: str | None = ...,
    chunk_size: int | None = ...,
    checkpoint: str | PathLike[str] | None = ...,
    resume: bool = ...,
    timelines: bool = ...,
    progress: Progress | None = ...,
) -> League: ...
def compare(
    scenario: Source | list[Any] | tuple[Source, ...],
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
) -> Comparison | League:
    """Give several strategies the same runs, and measure them.

    A table with no `duration` gives a `Classification`, and a list of scenarios a `League`.

    Parameters
    ----------
    scenario : a path, a bundled name, a dict with the keys of a file, or a loaded `Scenario`; or
        a list of those.
    strategies : names or `Strategy` objects; by default the scenario's own, or else a handful of
        presets.
    runs : how many; by default the scenario's, or else 1,000, or every episode or row.
    seed : in place of the scenario's.
    jobs : how many cores to use; by default all. The result does not depend on it.
    scheduler : the address of a Dask cluster to compute on.
    chunk_size : runs per task. The result does not depend on it.
    checkpoint : a folder to keep finished chunks in.
    resume : go on from the chunks that `checkpoint` already holds.
    timelines : keep every estimate of every run, which takes memory.
    progress : called with a stage, how much of it is done, and of how much.
    """
    study: Study | Studies
    if isinstance(scenario, list | tuple):
        study = Studies(scenario, strategies, runs, seed, timelines=timelines)
    else:
        study = Study(scenario, strategies, runs, seed, timelines=timelines)
    with (
        Workers(jobs, scheduler, progress) as workers,
        open_checkpoint(checkpoint, resume, study.identity) as store,
    ):
        return study.carry_out(workers, store, chunk_size)


class Studies:
    """A study of the same strategies in each of several scenarios. All are checked first."""

    def __init__(
        self,
        sources: Sequence[Source],
        strategies: Sequence[choices.Choice] | None,
        runs: int | None,
        seed: int | None,
        *,
        timelines: bool,
    ) -> None:
        scenarios = [load_scenario(source) for source in sources]
        default = HANDFUL_FOR_ONE_LOOK if any(each.is_one_look for each in scenarios) else HANDFUL
        self.studies = [
            Study(each, None, runs, seed, timelines=timelines)
            for each in with_shared_strategies(scenarios, strategies, default)
        ]
        identities = [study.identity for study in self.studies]
        self.identity = {part: repr([each[part] for each in identities]) for part in identities[0]}

    def carry_out(self, workers: Workers, checkpoint: Checkpoint, chunk_size: int | None) -> League:
        results, remarks = {}, {}
        for index, study in enumerate(self.studies):
            workers.progress("Scenarios", index, len(self.studies))
            name = study.scenario.name
            results[name] = study.carry_out(workers, checkpoint.part(index), chunk_size)
            remarks[name] = [*checkpoint.notes, *study.notes, *on_table(study.world)]
        workers.progress("Scenarios", len(results), len(results))
        return league(results, remarks)


class Study:
    """A comparison that has been checked, but not yet run."""

    def __init__(
        self,
        source: Source,
        strategies: Sequence[choices.Choice] | None,
        runs: int | None,
        seed: int | None,
        default: Sequence[str] = (),
        *,
        timelines: bool = False,
    ) -> None:
        scenario = load_scenario(source)
        default = default or (HANDFUL_FOR_ONE_LOOK if scenario.is_one_look else HANDFUL)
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
        result = tabulate(self.scenario, self.plan, evaluation, (*checkpoint.notes, *self.notes))
        if self.scenario.is_one_look:
            return classification(result, self.plan, evaluation)
        return result

    def _run_numbers(self) -> Integers:
        asked = self.scenario.runs or 0
        count = len(self.world.run_numbers(asked or None)) if self.scenario.is_one_look else asked
        if count * len(self.world.targets) * len(self.strategies) > MOST_ROWS:
            raise InputError(
                f"runs times targets times strategies is past the limit of {MOST_ROWS:,}"
            )
        numbers = self.world.run_numbers(self.scenario.runs)
        if len(numbers) < asked:
            units = "rows to test" if self.scenario.is_one_look else "episodes"
            self.notes.append(f"There are {len(numbers)} {units}, so that many runs were made.")
        return numbers
