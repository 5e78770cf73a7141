"""What a strategy that `fuses: features` makes of its sensors."""

from collections.abc import Sequence

from fusion_sim.scenario.sensor import FeatureSensor, Sensor
from fusion_sim.scenario.strategy import Node, Strategy


def joined(strategy: Strategy, sensors: Sequence[str]) -> dict[str, list[str]]:
    """The sensors whose features a filled-in strategy joins, under their joint name; if any."""
    members = sorted(strategy.sensors if isinstance(strategy.sensors, list) else sensors)
    joins = strategy.fuses == "features" and len(members) > 1
    return {" + ".join(members): members} if joins else {}


def joint_node(strategy: Strategy, members: Sequence[Sensor]) -> Node:
    """The strategy's own; or else the one that all the members have, or the default."""
    first, *others = (each.node for each in members if isinstance(each, FeatureSensor))
    return strategy.node or (first if all(each == first for each in others) else Node())
