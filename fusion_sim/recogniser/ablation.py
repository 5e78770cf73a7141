"""A centre with fewer sensors, to show what each is worth."""

from dataclasses import replace

from fusion_sim.fusion import Centre, Estimates, Reliability
from fusion_sim.fusion.centre import NO_LIMITS
from fusion_sim.parallel.workers import Workers
from fusion_sim.recogniser.learning import FieldEvidence, alone
from fusion_sim.recogniser.parts import Blueprint
from fusion_sim.scenario import Tuning

# A sensor by itself; the rest calibrated anew without it; and as they are, on the day it fails.
CASES = ("alone", "without", "failed")
# Leaving out one sensor costs time in the number of them all, and refitting the rest much more.
MOST_WEIGHED, MOST_REFITS = 30, 6

Ablation = tuple[str, str]  # a sensor, and one of the CASES
# The centre without its joint node, if it has one. A centre `without` a sensor has none either, as
# that node reads the sensor, so it is to be compared with this one.
APART: Ablation = ("", "apart")


def to_calibrate(
    centre: Centre, blueprint: Blueprint, field: FieldEvidence, workers: Workers
) -> dict[Ablation, Centre]:
    """The centre without each of the sensors that are missed most.

    Without one of the first few, the others' reliability is fitted anew, if the strategy learns it.
    Without any other they keep theirs, so that those centres share their opinions with the whole.
    """
    if len(centre.sensors) == 1:
        return {}
    whole, weighed = _plain(centre), _by_worth(centre, field)[:MOST_WEIGHED]
    rest = {
        sensor: {s: worth for s, worth in centre.reliability.items() if s != sensor}
        for sensor in weighed
    }
    if blueprint.learns_worth and len(field.survey.sampled.label):
        tasks = [tuple(rest[sensor]) for sensor in weighed[:MOST_REFITS]]
        fitted = workers.map(
            "Weighing sensors", _refitted, (field, centre, blueprint.tuning), tasks
        )
        rest |= zip(weighed, fitted, strict=False)
    centres = {(s, "without"): _tasked_as(whole, whole.with_sensors(rest[s])) for s in weighed}
    return centres | ({APART: whole} if centre.joint else {})


def completed(centre: Centre, calibrated: dict[Ablation, Centre]) -> dict[Ablation, Centre]:
    """With the cases that need no calibration of their own, given the `centre` that has its own."""
    whole, ablations = _plain(centre), {}
    for (sensor, case), each in calibrated.items():
        if case == "without":
            ablations[sensor, "alone"] = _tasked_as(whole, alone(whole, sensor))
            ablations[sensor, "failed"] = replace(whole, failed=sensor)
        ablations[sensor, case] = each
    return ablations


def _plain(centre: Centre) -> Centre:
    """Without what no measure of worth reads: strangers, and changes that do not come."""
    changes = centre.changes if centre.changes and centre.changes.expected else None
    return replace(centre, joint=None, changes=changes, misfit_limits=NO_LIMITS)


def _by_worth(centre: Centre, field: FieldEvidence) -> list[str]:
    """First the sensors without which Dempster's rule has the most log-loss on the field runs."""
    if len(centre.sensors) <= MOST_REFITS or not len(field.survey.sampled.label):
        return list(centre.sensors)
    opinions = Estimates(centre, field.survey.totals).opinions
    fused = sum(each.score for each in opinions.values())
    return sorted(
        opinions, key=lambda s: -field.importance @ field.losses(fused - opinions[s].score)
    )


def _refitted(
    shared: tuple[FieldEvidence, Centre, Tuning], sensors: tuple[str, ...]
) -> dict[str, Reliability]:
    field, centre, tuning = shared
    return field.reliability(centre, sensors, tuning)


def _tasked_as(whole: Centre, part: Centre) -> Centre:
    """The part must direct its own sensors, or those that it lacks would still be of help."""
    if whole.tasking is None:
        return part
    mounts = {
        sensor: each for sensor, each in whole.tasking.mounts.items() if sensor in part.sensors
    }
    return replace(part, tasking=replace(whole.tasking, mounts=mounts) if mounts else None)
