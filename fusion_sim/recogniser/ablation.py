"""A centre with fewer sensors, to show what each is worth."""

from dataclasses import replace

from fusion_sim.fusion import Centre
from fusion_sim.fusion.centre import with_sensors
from fusion_sim.fusion.learning import Lessons, Trial, alone
from fusion_sim.workers import Workers

CASES = ("alone", "without")

Ablation = tuple[str, str]  # a sensor, and one of the CASES


def ablated(
    lessons: Lessons, centre: Centre, trial: Trial, workers: Workers
) -> dict[Ablation, Centre]:
    """The centre with each sensor alone, and without it with the others' reliability refitted."""
    sensors = centre.sensors if len(centre.sensors) > 1 else ()
    without = workers.map("Weighing sensors", _without, (lessons, centre, trial), sensors)
    return {
        (sensor, case): _tasked_as(centre, each)
        for sensor, others in zip(sensors, without, strict=True)
        for case, each in zip(CASES, (alone(centre, sensor), others), strict=True)
    }


def _without(shared: tuple[Lessons, Centre, Trial], sensor: str) -> Centre:
    lessons, centre, trial = shared
    others = {name: worth for name, worth in centre.reliability.items() if name != sensor}
    return lessons.refitted(with_sensors(centre, others), trial)


def _tasked_as(whole: Centre, part: Centre) -> Centre:
    """The part must direct its own sensors, or those that it lacks would still be of help."""
    if whole.tasking is None:
        return part
    mounts = {
        sensor: each for sensor, each in whole.tasking.mounts.items() if sensor in part.sensors
    }
    return replace(part, tasking=replace(whole.tasking, mounts=mounts) if mounts else None)
