"""One run under one strategy, in full detail: `run`."""

from difflib import get_close_matches

import numpy as np
import pandas as pd
from scipy.special import softmax

from fusion_sim.belief import Mass
from fusion_sim.clock import TICKS_PER_SECOND
from fusion_sim.errors import InputError
from fusion_sim.experiment import plan
from fusion_sim.experiment.metrics import Judge
from fusion_sim.experiment.results import Looks, Run, Timeline
from fusion_sim.experiment.summary import accounts, metric_columns
from fusion_sim.experiment.training import train
from fusion_sim.fusion import Estimates, Evidence
from fusion_sim.fusion.evidence import contour, gaps
from fusion_sim.scenario import load_scenario
from fusion_sim.scenario.load import Source
from fusion_sim.workers import Progress, Workers
from fusion_sim.world import Scene, World, build_world


def run(
    scenario: Source,
    strategy: plan.Choice | None = None,
    seed: int | None = None,
    *,
    number: int | None = None,
    episode: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Train, calibrate and make one run, by default under the scenario's first strategy.

    `number` picks the run that has that number in a comparison with the same seed; in a replay,
    `episode` picks one by name.
    """
    loaded = load_scenario(scenario)
    chosen = plan.one_strategy(loaded, strategy)
    loaded = plan.amended(loaded, strategies=[chosen], seed=seed, run=number)
    world = build_world(loaded)
    if episode is not None:
        if number is not None:
            raise InputError("give a run's number or an episode, not both")
        loaded = loaded.model_copy(update={"run": _episode_number(world, str(episode))})
    strategies, _ = plan.feasible(world, [chosen])
    with Workers(jobs, progress=progress, threads=True) as workers:
        system, _ = train(world, strategies, world.fold_of(loaded.run), workers)
        scene, by_strategy = system.observe([loaded.run])
        centre, evidence = system.centres[chosen.name], by_strategy[chosen.name]
        estimates = centre.estimate(evidence)
        timelines = _timelines(world, scene, evidence, estimates)

    judge = Judge(world, scene)
    values = judge.metrics(estimates, judge.credit(estimates), estimates.in_set.sum(axis=-1))
    who = {"target": scene.truth.target, "truth": [each.truth[-1] for each in timelines]}
    one_view = centre.margins is not None and chosen.set_rule != "leave_one_out"
    return Run(
        scenario=loaded,
        strategy=chosen.name,
        number=loaded.run,
        episode=None if world.episodes is None else world.episodes[loaded.run],
        classes=world.classes,
        sensors=world.sensors,
        timelines=timelines,
        thresholds=centre.margins[0] if centre.margins is not None and one_view else None,
        metrics=pd.DataFrame(who | metric_columns(values)),
        reports=accounts(world.sensors, np.concatenate(list(scene.truth.fates.values()))),
        calibration=system.calibration[chosen.name],
        notes=system.notes,
    )


def _episode_number(world: World, episode: str) -> int:
    if world.episodes is None:
        raise InputError("there are no episodes to pick from: the scenario has no `data.episode`")
    if episode not in world.episodes:
        near = get_close_matches(episode, world.episodes, n=3, cutoff=0)
        raise InputError(f"there is no episode {episode!r}; the nearest are {', '.join(near)}")
    return world.episodes.index(episode)


def _timelines(
    world: World, scene: Scene, evidence: Evidence, estimates: Estimates
) -> tuple[Timeline, ...]:
    labels = np.array([*world.classes, *world.scenario.unknown_classes], object)
    # Sensors that the strategy does not use have no trust and no say.
    used = [world.sensors.index(sensor) for sensor in estimates.sensors]
    trust = np.zeros((*evidence.times.shape, len(world.sensors)))
    trust[..., used] = estimates.trust
    sensor_gap = np.zeros((*trust.shape, len(world.classes)))
    sensor_gap[..., used, :] = gaps(estimates.sensor_scores)
    per_step = {
        "times": evidence.times / TICKS_PER_SECOND,
        "belief": estimates.mass.belief(),
        "plausibility": estimates.mass.plausibility(),
        "probability": estimates.probability,
        "gap": gaps(estimates.score),
        "in_set": estimates.in_set,
        "conflict": estimates.conflict,
        "unknown": estimates.unknown,
        "trust": trust,
        "sensor_gap": sensor_gap,
    }
    return tuple(
        Timeline(
            target=target,
            truth=tuple(labels[scene.truth.labels[track, present]]),
            looks={sensor: _looks(evidence, sensor, track) for sensor in world.sensors},
            positions=world.positions(target, evidence.times[track, present]),
            **{name: values[track, present] for name, values in per_step.items()},
        )
        for track, (target, present) in enumerate(
            zip(scene.truth.target, scene.observations.active, strict=True)
        )
    )


def _looks(evidence: Evidence, sensor: str, track: int) -> Looks:
    reports = evidence.sensors[sensor]
    rows = reports.track == track
    weights = reports.weights[rows]
    return Looks(
        reports.measured[rows] / TICKS_PER_SECOND,
        reports.arrived[rows] / TICKS_PER_SECOND,
        softmax(contour(evidence.frame, reports.sets, weights), axis=-1),
        Mass.from_weights(evidence.frame, weights, reports.sets).ignorance(),
    )
