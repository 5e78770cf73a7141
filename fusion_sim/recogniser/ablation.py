"""A centre with fewer sensors, to show what each is worth."""

from dataclasses import replace

from fusion_sim.fusion import Centre
from fusion_sim.fusion.centre import NO_LIMITS, Estimates, with_sensors
from fusion_sim.fusion.learning import Lessons, Taught, Trial, alone
from fusion_sim.parallel.workers import Workers

CASES = ("alone", "without")
# Leaving out one sensor costs time in the number of them all, and refitting the rest much more.
MOST_WEIGHED, MOST_REFITS = 30, 6

Ablation = tuple[str, str]  # a sensor, and one of the CASES


def ablated(
    lessons: Lessons, wholes: Taught, trial: Trial, workers: Workers
) -> dict[Ablation, Taught]:
    """The centre with a sensor alone, and without it, for each of those that are missed most.

    Without one of the first few, the others' reliability is refitted. Without
    any other they keep theirs, so that those centres share their opinions with the whole.
    """
    centre = wholes[None]
    if len(centre.sensors) == 1:
        return {}
    weighed = _by_worth(centre, trial)[:MOST_WEIGHED]
    missed, shared = weighed[:MOST_REFITS], (lessons, wholes, trial)
    refits = workers.map("Weighing sensors", _refitted_without, shared, missed)
    withouts = dict(zip(missed, refits, strict=True))
    for sensor in weighed[MOST_REFITS:]:
        withouts[sensor] = {part: _without(each, sensor) for part, each in wholes.items()}
    alones: dict[str, Taught] = {s: {None: alone(centre, s)} for s in weighed}
    return {
        (sensor, case): {
            part: replace(_tasked_as(centre, each), misfit_limits=NO_LIMITS)
            for part, each in taught.items()
        }
        for sensor, without in withouts.items()
        for case, taught in zip(CASES, (alones[sensor], without), strict=True)
    }


def _by_worth(centre: Centre, trial: Trial) -> list[str]:
    """First the sensors without which Dempster's rule has the most log-loss on the field runs."""
    if len(centre.sensors) <= MOST_REFITS or not len(trial.moments.label):
        return list(centre.sensors)
    opinions = Estimates(centre, trial.totals).opinions
    fused = sum(each.score for each in opinions.values())
    return sorted(opinions, key=lambda s: -trial.log_loss(fused - opinions[s].score))


def _without(centre: Centre, sensor: str) -> Centre:
    return with_sensors(centre, {s: r for s, r in centre.reliability.items() if s != sensor})


def _refitted_without(shared: tuple[Lessons, Taught, Trial], sensor: str) -> Taught:
    lessons, wholes, trial = shared
    return lessons.by_part(lessons.refitted(_without(wholes[None], sensor), trial), trial, wholes)


def _tasked_as(whole: Centre, part: Centre) -> Centre:
    """The part must direct its own sensors, or those that it lacks would still be of help."""
    if whole.tasking is None:
        return part
    mounts = {
        sensor: each for sensor, each in whole.tasking.mounts.items() if sensor in part.sensors
    }
    return replace(part, tasking=replace(whole.tasking, mounts=mounts) if mounts else None)
