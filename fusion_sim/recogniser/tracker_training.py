"""A strategy's tracker: what the scenario says of its sensors, and field runs of its targets."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fusion_sim.association.pairing import Pairing
from fusion_sim.association.rules import by_position
from fusion_sim.association.scanners import Scanner
from fusion_sim.association.tracker import Scan, Tracker, Tracking
from fusion_sim.core import extensions
from fusion_sim.core.arrays import Floats
from fusion_sim.core.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.recogniser.associating import in_order
from fusion_sim.scenario import FieldOfView, Fusion, Scenario, Sensor, Strategy
from fusion_sim.scenario.strategy import KNOWN
from fusion_sim.scenes.scene import Examples, Scene, run_places

DETECTION = 0.1, 0.95  # the least and the most that the tracker counts on
LEAST_TURN = 0.2  # of the highest speed: no real target keeps as straight as a simulated one can
NOISES = 4.0 ** -np.arange(6)  # the process noises that are tried, in turn² a scan
TUNING_TARGETS = 150


def tracking_of(strategy: Strategy, scenario: Scenario) -> Tracking | None:
    """The tracker of a filled-in strategy, if it needs one, before it knows how targets move."""
    if not scenario.has_tracks or strategy.association == KNOWN:
        return None
    listed = strategy.sensors if isinstance(strategy.sensors, list) else None
    scanners = {
        sensor.name: _scanner(sensor)
        for sensor in sorted(scenario.sensors, key=lambda sensor: sensor.name)
        if sensor.measures and (listed is None or sensor.name in listed)
    }
    rule = extensions.load("association", str(strategy.association))
    return Tracking(scanners, rule, hedges=rule is not by_position)


def _scanner(sensor: Sensor) -> Scanner:
    measures, link, detection = sensor.measures, sensor.link, sensor.detection
    assert measures is not None
    chance = min(detection.values(), default=1) if isinstance(detection, dict) else detection
    extent = math.radians((sensor.field_of_view or FieldOfView()).width)
    if measures.position or measures.range:
        extent *= (sensor.longest_range or math.inf) ** 2 / 2
    return Scanner(
        **measures.model_dump(),
        detection=float(np.clip(chance * (1 - link.loss), *DETECTION)),
        clutter=sensor.clutter * (1 - link.loss) / extent,
        period=to_ticks(sensor.period or 1),
        jitter=to_ticks(sensor.jitter + link.jitter),
        lateness=link.lateness,
        pointed=sensor.capacity is not None,
        site=None if sensor.waypoints else sensor.position,
    )


def tuned(
    trackings: Sequence[Tracking | None], examples: Examples, settings: Fusion
) -> list[Tracking | None]:
    """Each with how targets move, and the process noise at which its sensors track them best."""
    if not any(trackings):
        return list(trackings)
    source = examples.field[0].start()
    scenes = [source.advance(until) for until in source.schedule(stepwise=False)]
    fastest, turn = np.max([_motion(scene) for scene in scenes], axis=0).tolist()
    seconds = int(scenes[-1].observations.times.max()) / TICKS_PER_SECOND
    noises: dict[tuple[str, ...], float] = {}
    learned: list[Tracking | None] = []
    for each in trackings:
        if each is not None:
            # Even a target at rest may drift by as much in a run as no report would show.
            errors = [e.position or e.range or 0 for e in each.scanners.values() if e.searches]
            speed = max(fastest, min(errors, default=0) / seconds)
            each = replace(each, speed=speed, turn=max(turn, LEAST_TURN * speed))
            if (sensors := tuple(each.scanners)) not in noises:
                stated = settings.process_noise
                noises[sensors] = _best_noise(each, scenes) if stated is None else stated
            each = replace(each, process_noise=noises[sensors])
        learned.append(each)
    return learned


def _motion(scene: Scene) -> tuple[float, float]:
    """The highest speed, and the largest change of velocity within two estimates."""
    seen, places = scene.observations, scene.truth.places
    assert places is not None
    there = np.where(seen.active[..., None], places, np.nan)
    velocity = np.diff(there, axis=1) / np.diff(seen.times)[..., None] * TICKS_PER_SECOND
    speed, turn = (
        float(np.nanmax(np.linalg.norm(each, axis=-1), initial=0))
        for each in (velocity, velocity[:, 2:] - velocity[:, :-2])
    )
    return speed, turn


def _best_noise(tracking: Tracking, scenes: Sequence[Scene]) -> float:
    periods = [each.period for each in tracking.scanners.values() if each.searches]
    if not periods:
        return 0.0
    noises = NOISES * tracking.turn**2 * TICKS_PER_SECOND / min(periods)
    scanners = {name: each for name, each in tracking.scanners.items() if not each.pointed}
    plain = replace(tracking, scanners=scanners, rule=by_position, hedges=False)
    errors = np.array([_errors(replace(plain, process_noise=each), scenes) for each in noises])
    # Having no track is as bad as the worst errors are, and so is every estimate of a broken one.
    worst = np.max(errors, where=np.isfinite(errors), initial=0)
    return float(noises[np.minimum(errors, worst).mean(axis=1).argmin()])


def _errors(tracking: Tracking, scenes: Sequence[Scene]) -> Floats:
    """The squared distance from each target to its track at each estimate; inf if it has none."""
    run = run_places(scenes[0].truth)
    run = run[run <= run[:TUNING_TARGETS][-1]]
    tracker, pairing, errors = Tracker(tracking, int(run[-1]) + 1, 1), Pairing(run), []
    for scene in scenes:
        seen, scans = scene.observations, {}
        assert scene.truth.places is not None
        for sensor in tracking.scanners:
            true = seen.reports[sensor][seen.reports[sensor].track < len(run)]
            false = seen.clutter.get(sensor, true[:0])
            each = true.joined(
                [replace(true, track=run[true.track]), false[false.track <= run[-1]]]
            )
            measurement, vacuous = np.asarray(each.measurement), np.zeros((len(each.track), 1))
            scans[sensor] = Scan(each.track, each.measured, each.arrived, measurement, vacuous)
        for step, rounds in enumerate(in_order(scans, seen.times[0])):
            for sensor, rows in rounds:
                tracker.take(sensor, scans[sensor][rows], np.ones((1, 1)))
            picture, present = tracker.picture(seen.times[0, step]), seen.active[: len(run), step]
            places = scene.truth.places[: len(run), step]
            row = pairing.advance(picture, places, present)
            offsets = np.vstack([picture.position, (np.inf, np.inf)])[row] - places
            errors.append((offsets[present] ** 2).sum(axis=1))
    return np.concatenate(errors)
