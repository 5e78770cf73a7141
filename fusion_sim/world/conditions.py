"""A world in each of its other conditions, and what one recogniser learns from all of them."""

from dataclasses import dataclass, replace
from typing import Any

from fusion_sim.core.errors import InputError
from fusion_sim.scenario import Scenario
from fusion_sim.scenario.conditions import other_conditions, with_outage
from fusion_sim.scenes.scene import Examples
from fusion_sim.world.world import World


@dataclass(frozen=True)
class Variant:
    """The world in one condition. Its runs have the same luck as those of the world as written."""

    world: World
    in_training: World  # it shows the faults that the condition adds; any others stay surprises
    changed: frozenset[str]  # the sensors that the condition makes a difference to
    absent: str  # a sensor that sends nothing, if that is the whole difference


def variants_of(world: World) -> dict[str, Variant]:
    """By condition, all but the one in which the scenario is written."""
    variants = {}
    for name, scenario in other_conditions(world.scenario).items():
        own = type(world)(scenario, world.table)
        in_training = type(world)(_without_surprises(scenario, world.scenario), world.table)
        in_training.condition = name
        for sensor in world.sensors:
            if own.width(sensor) != world.width(sensor):
                raise InputError(f"condition {name!r} changes how many features {sensor!r} has")
        changed = _changed(scenario, world.scenario)
        variants[name] = Variant(own, in_training, changed, _absent(scenario, world.scenario))
    return variants


def examples_of(world: World, fold: int, *, oracle: bool = False) -> Examples:
    """The libraries as they are written, with field and calibration runs of every condition."""
    examples = world.examples(fold, oracle=oracle)
    for name, variant in world.variants.items():
        own = (variant.world if oracle else variant.in_training).examples(fold, oracle=oracle)
        tags: dict[str, Any] = {"condition": name, "changed": variant.changed}
        if not examples.meets_strangers:  # limits of misfit have none for a missing sensor
            tags["absent"] = variant.absent
        tagged = [replace(each, **tags) for each in own.calibration]
        # On real data, further field runs would only show the same rows again.
        field = own.field if world.table is None and not variant.absent else []
        examples = replace(
            examples,
            field=[*examples.field, *field],
            calibration=[*examples.calibration, *tagged],
            stretches=max(examples.stretches, own.stretches),
        )
    return examples


def _without_surprises(scenario: Scenario, written: Scenario) -> Scenario:
    sensors = [
        sensor.model_copy(update={"faults": [f for f in sensor.faults if f not in before.faults]})
        for sensor, before in zip(scenario.sensors, written.sensors, strict=True)
    ]
    return scenario.model_copy(update={"sensors": sensors})


def _absent(scenario: Scenario, written: Scenario) -> str:
    """A sensor whose silence is evidence is never absent: its outage tells of dark targets."""
    for sensor in written.sensors:
        if not sensor.reports_silence and scenario == with_outage(written, sensor):
            return sensor.name
    return ""


def _changed(scenario: Scenario, written: Scenario) -> frozenset[str]:
    same_targets = (scenario.targets, scenario.traffic) == (written.targets, written.traffic)
    pairs = zip(scenario.sensors, written.sensors, strict=True)
    return frozenset(now.name for now, before in pairs if now != before or not same_targets)
