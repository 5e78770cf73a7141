"""Reading the parts of format 1 that later formats store differently, into today's stages."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fusion_sim.core.arrays import Floats
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.fusion import Centre, Changes, Reliability
from fusion_sim.fusion.thresholds import Coverage
from fusion_sim.nodes import ClassifierNode, Node, SummedNode
from fusion_sim.recogniser.loop import Recogniser

Parts = Mapping[str, Any]

# Such a file has no calibration of how rare a change must be. This is at the rare end of what
# calibration gives, for each stretch as long as those that it was trained on.
CHANCE_OF_CHANGE = 1e-8


class _Corrected(NamedTuple):
    """Something, and the matrices on accumulated evidence that were stored with it, by sensor."""

    value: Any
    matrices: Mapping[str, Floats | None]


def _node(parts: Parts) -> Node:
    """A node could have a second classifier, whose weights were added to the first one's."""
    own = {name: part for name, part in parts.items() if name not in ("views", "shares")}
    node = ClassifierNode(**own)
    if parts.get("views") is None:
        return node
    second = replace(node, classifier=parts["views"], correction=None)
    matrices = tuple(share * np.eye(len(node.sets)) for share in parts["shares"])
    return SummedNode(node.frame, node.sets, node.names, (node, second), matrices)


def _reliability(parts: Parts) -> _Corrected:
    own = {name: part for name, part in parts.items() if name != "matrix"}
    return _Corrected(Reliability(**own), {"": parts.get("matrix")})


def _centre(parts: Parts) -> _Corrected:
    """It had a horizon where training showed no change of class, and now allows for rare ones."""
    gone = ("horizon", "reopens", "usual")
    own = {name: part for name, part in parts.items() if name not in gone}
    worth = {sensor: each.value for sensor, each in parts["reliability"].items()}
    centre = replace(Centre(**own), reliability=worth)
    if (horizon := parts["horizon"]) < NEVER and not centre.forgets:
        dwell = max(horizon / TICKS_PER_SECOND, 1) / CHANCE_OF_CHANGE
        centre = replace(centre, changes=Changes.uniform(len(centre.frame), dwell, expected=False))
    if centre.margins is not None and centre.set_rule.promises:
        # Calibration had waited for the sensors that always reported before the first estimate.
        awaited = [parts.get("usual", {}).get(sensor, (0,))[0] > 0 for sensor in worth]
        without = np.outer(awaited, np.ones(len(centre.frame)))
        centre = replace(centre, coverage=Coverage(without, np.zeros(len(worth)), 0, horizon, 1))
    matrices = {sensor: each.matrices[""] for sensor, each in parts["reliability"].items()}
    return _Corrected(centre, matrices)


def _recogniser(parts: Parts) -> Recogniser:
    """A matrix on a sum of weights is the same matrix on each, so it moves into the node."""
    (centre, matrices), nodes = parts["centre"], dict(parts["nodes"])
    for sensor, change in matrices.items():
        if change is not None:
            node, identity = nodes[sensor], np.eye(len(change))
            matrix = identity + (identity - 1 / len(change)) @ change
            nodes[sensor] = SummedNode(node.frame, node.sets, node.names, (node,), (matrix,))
    return Recogniser(nodes, centre, parts.get("overlaps", {}))


READERS: dict[str, Callable[[Parts], object]] = {
    "classifier_node": _node,
    "centre_matrix": lambda parts: parts["change"],
    "reliability": _reliability,
    "centre": _centre,
    "recogniser": _recogniser,
}


def with_coverage(parts: dict[str, Any]) -> dict[str, Any]:
    """No margin was calibrated for a silent sensor or a long track, so those get −ln(risk)."""
    recogniser, trained, period = parts["recogniser"], parts["provenance"], parts["period"]
    if (coverage := recogniser.centre.coverage) is None:
        return parts
    least = -float(np.log(trained.scenario.fusion.risk)) if trained else 0.0
    age = coverage.ticks / to_ticks(period) + 1 if period else np.inf
    coverage = replace(coverage, without=least * coverage.without, age=age, least=least)
    centre = replace(recogniser.centre, coverage=coverage)
    return parts | {"recogniser": replace(recogniser, centre=centre)}
