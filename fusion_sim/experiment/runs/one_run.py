"""Single runs under one strategy, in full detail: `run` and `run_many`."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral

import numpy as np

from fusion_sim.core.arrays import Floats
from fusion_sim.core.errors import InputError
from fusion_sim.experiment.evaluation.blocks import play_and_judge
from fusion_sim.experiment.results import Run
from fusion_sim.experiment.runs.recorder import Recorder, in_world
from fusion_sim.experiment.runs.tracks import TrackRecorder
from fusion_sim.experiment.scoring.metrics import measured
from fusion_sim.experiment.scoring.requirements import declarations_table
from fusion_sim.experiment.studies.tabulation import accounts, as_table
from fusion_sim.experiment.training import Training, runnable, train
from fusion_sim.fusion import Centre
from fusion_sim.parallel.workers import Progress, Workers
from fusion_sim.recogniser import Step
from fusion_sim.scenario import Strategy, load_scenario
from fusion_sim.scenario.joints import joined
from fusion_sim.scenario.load import Source
from fusion_sim.world import World, build_world, choices


def run(
    scenario: Source,
    strategy: choices.Choice | None = None,
    seed: int | None = None,
    *,
    number: int | None = None,
    episode: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Train, calibrate and make one run.

    Parameters
    ----------
    scenario : a path, a bundled name, a dict with the keys of a file, or a loaded `Scenario`.
    strategy : a name or a `Strategy`; by default the scenario's first.
    seed : in place of the scenario's.
    number : picks the run that has this number in a comparison with the same seed.
    episode : in a replay, picks one by name instead.
    jobs : how many cores to use; by default all.
    progress : called with a stage, how much of it is done, and of how much.
    """
    loaded = load_scenario(scenario)
    chosen = choices.one_strategy(loaded, strategy)
    loaded = choices.amended(loaded, strategies=[chosen], seed=seed, run=number)
    world = build_world(loaded)
    if episode is not None:
        if number is not None:
            raise InputError("give a run's number or an episode, not both")
        loaded = loaded.model_copy(update={"run": _episode_number(world, str(episode))})
    return _runs(world, chosen, [loaded.run], jobs, progress)[0]


def run_many(
    scenario: Source,
    numbers: Iterable[int],
    strategy: choices.Choice | None = None,
    seed: int | None = None,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Run]:
    """What `run` gives for several runs, from one training a fold.

    Parameters
    ----------
    scenario, strategy, seed, jobs, progress : as for `run`.
    numbers : which runs, such as `range(100)`.
    """
    asked = list(numbers) if isinstance(numbers, Iterable) else []
    if not asked or not all(isinstance(each, Integral) and int(each) >= 0 for each in asked):
        raise InputError("numbers must be one or more whole numbers from 0, such as range(100)")
    loaded = load_scenario(scenario)
    chosen = choices.one_strategy(loaded, strategy)
    world = build_world(choices.amended(loaded, strategies=[chosen], seed=seed))
    return _runs(world, chosen, list(map(int, asked)), jobs, progress)


def _runs(
    world: World, chosen: Strategy, numbers: list[int], jobs: int | None, progress: Progress | None
) -> list[Run]:
    strategies, _ = runnable(world, [chosen])
    folds = {number: world.fold_of(number) for number in numbers}
    made: dict[int, Run] = {}
    with Workers(jobs, progress=progress, threads=True) as workers:
        for fold in set(folds.values()):
            training = train(world, strategies, fold, workers)
            made |= {n: _played(world, chosen, training, n) for n in folds if folds[n] == fold}
    return [made[number] for number in numbers]


def _played(world: World, chosen: Strategy, training: Training, number: int) -> Run:
    loaded = world.scenario.model_copy(update={"run": number})
    sensors = (*world.sensors, *joined(chosen, world.sensors))
    recorder = Recorder(world.classes, sensors, loaded.category_classes)
    recogniser = training.fits[chosen.name].recogniser
    tracks = TrackRecorder(recogniser.centre.tracking)

    def record(step: Step[str]) -> None:
        recorder.add(step)
        tracks.add(step)

    (stretches,) = play_and_judge(world, [number], {chosen.name: recogniser}, record).values()
    rows = measured(stretches, loaded, stretches=loaded.is_replay)
    played = Run(
        scenario=loaded,
        strategy=chosen.name,
        number=loaded.run,
        episode=None if world.episodes is None else world.episodes[loaded.run],
        classes=world.classes,
        sensors=sensors,
        timelines=in_world(recorder, world, number, stretches),
        thresholds=thresholds_of(recogniser.centre),
        metrics=as_table(rows, loaded).drop(columns="run"),
        reports=accounts(world.sensors, recorder.fates),
        calibration=training.calibration[chosen.name],
        notes=training.notes,
        declarations=declarations_table(stretches, loaded),
    )
    return tracks.added_to(played)


def _episode_number(world: World, episode: str) -> int:
    if world.episodes is None:
        raise InputError("there are no episodes to pick from: the scenario has no `data.episode`")
    if episode not in world.episodes:
        near = get_close_matches(episode, world.episodes, n=3, cutoff=0)
        raise InputError(f"there is no episode {episode!r}; the nearest are {', '.join(near)}")
    return world.episodes.index(episode)


def thresholds_of(centre: Centre) -> Floats | None:
    """The gap past which each class goes, if the set rule judges on all the sensors together."""
    return np.asarray(centre.margins)[0] if centre.views == [centre.sensors] else None
