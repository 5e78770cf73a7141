"""The verdict on a strategy's promise, from what was measured and from nothing else."""

from collections.abc import Mapping
from typing import NamedTuple

from fusion_sim.experiment.scoring.intervals import Mean, exact_bounds
from fusion_sim.fusion.thresholds import cases_needed

VERDICTS = ("kept", "unproven", "broken")  # best first
ERROR = 0.025  # the chance of calling a kept promise broken: overall, and again among its parts
TOLERANCE = 1.5  # times the risk: what the runs must exclude for a promise to count as kept


class Promise(NamedTuple):
    verdict: str  # one of VERDICTS
    reason: str


def verdict(
    lost: Mean, parts: Mapping[str, Mean], risk: float, unit: str = "run", conditions: int = 1
) -> Promise:
    """From the share of targets that `lost` their class, and the same for each class and target.

    `unit` is what is independent. On real data, no more is proved than so many targets would prove.
    The chance of wrongly calling it broken is shared among the `conditions` that it is judged in.
    """
    if not lost.observations:
        return Promise("unproven", "no target had a known class, outside any grace")
    measured = [part for part in parts if parts[part].observations]
    worst_first = sorted(measured, key=lambda part: -parts[part].value)
    low, high = exact_bounds(lost, ERROR / conditions)[0], exact_bounds(lost, ERROR)[1]
    overall = f"{lost.value:.1%} lost"

    def clearly_above_the_risk(error: float) -> list[str]:
        found = [part for part in worst_first if exact_bounds(parts[part], error)[0] > risk]
        return [f"{parts[part].value:.1%} for {part}" for part in found[:3]]

    doubtful = clearly_above_the_risk(ERROR / conditions)
    tests = conditions * max(len(worst_first), 1)
    clear = clearly_above_the_risk(ERROR / tests)  # Bonferroni's allowance
    if clear or low > risk:
        return Promise("broken", ", ".join([overall, *(clear or doubtful)]))
    if doubtful:
        return Promise("unproven", f"{overall}, but {', '.join(doubtful)}, which may be chance")
    evidence = "runs" if unit == "run" else "data"
    overall_and_bound = f"{overall}, and these {evidence} allow up to {high:.1%}"
    if lost.value > risk or high > TOLERANCE * risk:
        return Promise("unproven", overall_and_bound)
    # One person or machine in many may fail in a way that none of these did.
    _, high_by_unit = exact_bounds(lost, ERROR, lost.independent)
    if unit in ("episode", "group") and high_by_unit > TOLERANCE * risk:
        return Promise("unproven", f"{overall}, but so few {unit}s cannot speak for others")
    for part, own in parts.items():
        if own.observations < cases_needed(risk):
            few = f"{part} has only {own.observations:.0f} to judge by"
            return Promise("unproven", f"{overall}, but {few}")
    if worst_first and parts[worst_first[0]].value > risk:
        part, own = worst_first[0], parts[worst_first[0]]
        by_chance = (
            f"{own.value:.1%} for {part} is within chance, from {own.observations:,.0f} cases"
        )
        return Promise("kept", f"{overall_and_bound}; {by_chance}")
    return Promise("kept", overall_and_bound)
