"""From a mass to a choice."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief.log_table import membership
from fusion_sim.belief.mass import Mass
from fusion_sim.core.arrays import Flags, Floats, Integers

_TIE = 1e-9  # relative; closer scores differ by the rounding of a long fusion, not by evidence


def decide(mass: Mass, by: str = "pignistic") -> Any:
    """The label with the largest score. A tie goes to the class that is first in the frame.

    Parameters
    ----------
    mass : one, or a batch, which gives an object array of labels.
    by : the score: "belief", "plausibility" or "pignistic" probability.

    Examples
    --------
    >>> from fusion_sim.belief import Frame
    >>> m = Mass(Frame(["a", "b", "c"]), {"a": 0.4, ("b", "c"): 0.6})
    >>> decide(m, by="belief"), decide(m, by="plausibility")
    ('a', 'b')
    """
    criteria = {
        "belief": Mass.belief,
        "plausibility": Mass.plausibility,
        "pignistic": Mass.probability,
    }
    if by not in criteria:
        raise ValueError(f"unknown criterion {by!r}; choose from {', '.join(criteria)}")
    scores = criteria[by](mass.normalize())
    return np.array(mass.frame.classes, dtype=object)[_first_best(scores)]


def undominated(mass: Mass) -> Flags:
    """Interval dominance: the classes whose plausibility no belief exceeds, shape (..., C).

    Parameters
    ----------
    mass : one, or a batch.
    """
    mass = mass.normalize()
    best_belief: Floats = mass.belief().max(axis=-1, keepdims=True)
    return mass.plausibility() >= best_belief * (1 - _TIE)


def expected_loss(mass: Mass, costs: ArrayLike, bound: str = "pignistic") -> Floats:
    """The expected loss of each action, shape (..., A).

    Parameters
    ----------
    mass : one, or a batch.
    costs : (C, A), by true class and action.
    bound : within a focal set the truth is taken to be uniform ("pignistic"), the costliest class
        ("upper") or the cheapest ("lower").
    """
    costs = np.asarray(costs, dtype=float)
    if costs.ndim != 2 or len(costs) != len(mass.frame):
        raise ValueError(f"costs must have shape ({len(mass.frame)}, actions), not {costs.shape}")
    if not np.isfinite(costs).all():
        raise ValueError("costs must be finite")
    if bound == "pignistic":
        return np.asarray(mass.probability() @ costs)
    if bound not in ("upper", "lower"):
        raise ValueError(f"unknown bound {bound!r}; choose from pignistic, upper, lower")
    classes, sets, logs = mass._table.normalised()
    extreme = np.max if bound == "upper" else np.min
    set_costs = np.array([extreme(costs[holds], axis=0) for holds in membership(sets, classes)])
    return np.tensordot(np.exp(logs), set_costs, axes=(0, 0))


def least_loss(
    mass: Mass, costs: ArrayLike, reject_cost: float | None = None, bound: str = "pignistic"
) -> Any:
    """The label to declare at the least expected loss, or None where rejecting costs less.

    Parameters
    ----------
    mass, bound : as for `expected_loss`.
    costs : (C, C), by true class and declared class.
    reject_cost : of declaring nothing; if left out, a class is always declared.
    """
    losses = expected_loss(mass, costs, bound)
    if losses.shape[-1] != len(mass.frame):
        raise ValueError("costs must have a column for each class; see expected_loss for others")
    if reject_cost is not None:
        if not np.isfinite(reject_cost):
            raise ValueError("reject_cost must be finite; leave it out to never reject")
        losses = np.concatenate([losses, np.full((*mass.shape, 1), reject_cost)], axis=-1)
    return np.array([*mass.frame.classes, None], dtype=object)[_first_best(-losses)]


def _first_best(scores: Floats) -> Integers:
    best = scores.max(axis=-1, keepdims=True)
    first: Integers = (scores >= best - _TIE * np.abs(best)).argmax(axis=-1)
    return first
