"""The verdict on a strategy's promise, from what was measured and from nothing else."""

import math
from collections.abc import Mapping

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment.scoring.intervals import exact_bounds
from fusion_sim.fusion.thresholds import cases_needed

ERROR = 0.025  # the chance of calling a kept promise broken: overall, and again among its parts
TOLERANCE = 1.5  # times the risk: what the runs must exclude for a promise to count as kept


def verdict(
    lost: Floats, parts: Mapping[str, Floats], risk: float, groups: int = 0
) -> tuple[str, str]:
    """`kept`, `broken` or `unproven`, and why.

    `lost` has each run's share of targets that lost their class, and `parts` the same for each
    class and each target. If the runs were drawn from so many `groups` of a table, each with one
    class, they prove no more than that many would.
    """
    if not len(lost):
        return "unproven", "no target had a known class, outside any grace"
    worst_first = sorted((p for p in parts if len(parts[p])), key=lambda p: -parts[p].mean())
    overall, low = f"{lost.mean():.1%} lost", exact_bounds(lost, ERROR)[0]
    high = exact_bounds(lost, ERROR, groups or math.inf)[1]

    def above(error: float) -> list[str]:
        found = [p for p in worst_first if exact_bounds(parts[p], error)[0] > risk]
        return [f"{parts[part].mean():.1%} for {part}" for part in found[:3]]

    if (clear := above(ERROR / max(len(worst_first), 1))) or low > risk:
        return "broken", ", ".join([overall, *(clear or above(ERROR))])
    if doubtful := above(ERROR):
        return "unproven", f"{overall}, but {', '.join(doubtful)}, which may be chance"
    if lost.mean() > risk or high > TOLERANCE * risk:
        return "unproven", f"{overall}, and these runs allow up to {high:.1%}"
    if rare := [part for part in parts if len(parts[part]) < cases_needed(risk)]:
        return "unproven", f"{overall}, but {rare[0]} has only {len(parts[rare[0]])} to judge by"
    most = [f"at most {parts[part].mean():.1%}, for {part}" for part in worst_first[:1]]
    return "kept", "; ".join([overall, *most])
