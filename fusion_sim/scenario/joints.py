"""Which sensors' features a strategy joins for one node to read, and what that node is."""

from collections.abc import Sequence

from fusion_sim.scenario.recorded_sensors import ColumnsSensor
from fusion_sim.scenario.sensor import FeatureSensor, Sensor
from fusion_sim.scenario.strategy import Node, Strategy

# The default on recorded features. They are often many, and of uneven use, which it allows for.
ENSEMBLE = Node(classifier="ensemble")


def joined(strategy: Strategy, sensors: Sequence[str]) -> dict[str, list[str]]:
    """The sensors that a filled-in strategy hears as one, under their joint name; if any."""
    members = sorted(strategy.sensors if isinstance(strategy.sensors, list) else sensors)
    joins = strategy.fuses == "features" and len(members) > 1
    return {" + ".join(members): members} if joins else {}


def also_joined(strategy: Strategy, sensors: Sequence[Sensor]) -> dict[str, list[str]]:
    """The sensors whose joint node a filled-in strategy may hear beside their own; if any.

    Simulated sensors have independent noise, which leaves a joint node nothing to add.
    """
    members = [
        sensor
        for sensor in sorted(sensors, key=lambda sensor: sensor.name)
        if isinstance(sensor, ColumnsSensor) and not sensor.groups and not sensor.capacity
        if not isinstance(strategy.sensors, list) or sensor.name in strategy.sensors
    ]
    if strategy.fuses != "both" or not members:
        return {}
    if len(members) == 1 and joint_node(strategy, members) != ENSEMBLE:  # it would be the same node
        return {}
    names = [sensor.name for sensor in members]
    return {" + ".join(names) if len(names) > 1 else f"{names[0]} + {names[0]}": names}


def joint_node(strategy: Strategy, members: Sequence[Sensor]) -> Node:
    """The strategy's own; or else the one that all the members have, or the default."""
    first, *others = (each.node for each in members if isinstance(each, FeatureSensor))
    node = strategy.node or (first if all(each == first for each in others) else Node())
    is_recorded = all(isinstance(each, ColumnsSensor) for each in members)
    return ENSEMBLE if is_recorded and node == Node() else node


def obstacle_to_joining(members: Sequence[Sensor]) -> str | None:
    """Why these sensors' features cannot be joined, as far as the scenario shows."""
    any_recorded = any(isinstance(each, ColumnsSensor) for each in members)
    for sensor in members:
        if not isinstance(sensor, FeatureSensor):
            return f"sensor {sensor.name!r} gives no features"
        if sensor.reports_silence:
            return f"sensor {sensor.name!r} gives no features when it is silent"
        if sensor.capacity:
            return f"sensor {sensor.name!r} has to be told where to look"
        if any_recorded and not isinstance(sensor, ColumnsSensor):
            return f"sensor {sensor.name!r} is simulated, and others read a table"
    return None


def in_step(sensors: Sequence[Sensor]) -> bool:
    """Whether all look at one pace, and every look at a target that is there reaches the centre."""
    misses = {"detection", "range", "field_of_view", "jitter"}
    for sensor in sensors:
        link = sensor.link
        if sensor.model_dump(include=misses, exclude_defaults=True) or link.loss or link.burst:
            return False
    return len({sensor.period for sensor in sensors}) == 1
