"""The range over which a metric is drawn."""

import pandas as pd
from matplotlib.axes import Axes

from fusion_sim.experiment.scoring.metrics import metric_of
from fusion_sim.report import wording

_NARROWEST = {"share": 0.1, "seconds": 1.0, "number": 0.2}
_INTERVALS = 3  # a scale is at least as long as this many typical intervals


def extent(metric: str, rows: pd.DataFrame, classes: int) -> tuple[float, float]:
    """From the best possible value, past the rows' `low` and `high`, in the units that are shown.

    It is long enough for noise to look small, and ends where the possible values do.

    >>> extent("accuracy", pd.DataFrame({"mean": [1.0], "low": [0.99], "high": [1.0]}), 3)
    (90.0, 100.0)
    """
    about, values = metric_of(metric), rows[["mean", "low", "high"]].astype(float)
    noise = _INTERVALS * (values["high"] - values["low"]).median()
    # Python's `min` and `max` pass over a NaN that does not come first.
    span = max(_NARROWEST[about.kind], noise)
    if about.higher_is_better:
        low, high = max(0.0, min(1 - span, values.min().min())), 1.0
    else:
        low = min(about.least, values["mean"].min())
        high = max(low + span, values.max().max())
        if about.kind == "share":
            high = min(high, 1.0)
        elif metric == "final_set_size":
            high = min(high, max(classes, values["mean"].max(), 2))
    return float(low * wording.scale(metric)), float(high * wording.scale(metric))


def set_range(ax: Axes, low: float, high: float) -> None:
    """Set the y axis, with room for a marker at each end but none for another tick."""
    room = 0.02 * (high - low)
    ax.set_ylim(low - room, high + room)
