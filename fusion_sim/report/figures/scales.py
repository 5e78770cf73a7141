"""The axes that panels share: the range over which a metric is drawn, and a run's time axis."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.experiment import Timeline
from fusion_sim.experiment.scoring.metrics import metric_of
from fusion_sim.report import story, wording

_NARROWEST = {"share": 0.1, "seconds": 1.0, "number": 0.2}
_INTERVALS = 3  # a scale is at least as long as this many typical intervals
_LONG = 500  # steps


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


@dataclass(frozen=True)
class TimeAxis:
    """Logarithmic for a long run whose story is all at the start, and otherwise linear."""

    start: float
    edges: Floats  # (steps + 1,) an estimate holds from its edge to the next
    logarithmic: bool

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        """The axis that suits a timeline."""
        times = timeline.times
        if not len(times):
            return cls(0, np.ones(1), logarithmic=False)
        step = times[-1] - times[-2] if len(times) > 1 else 1
        edges = np.append(times, times[-1] + step / 2)  # the last estimate shows for half a step
        flags = [timeline.in_set, ~timeline.unknown, ~story.distrusted(timeline)]
        eventful = times[story.turns(np.column_stack(flags), before=True).any(axis=1)]
        early = 0 < eventful.max(initial=0) < times[-1] / 10
        first_looks = [each.measured[0] for each in timeline.looks.values() if len(each.measured)]
        first = min([times[0], *first_looks])
        keeps_class = len(set(timeline.truth)) == 1 and len(timeline.segments) <= 1
        if len(times) > _LONG and early and first > 0 and keeps_class:
            return cls(first * 0.9, edges, logarithmic=True)
        return cls(min(first, max(times[0] - step, 0)), edges, logarithmic=False)

    def groups(self, times: Floats, most: int) -> Integers:
        """Where each group starts, when sorted times are drawn as about `most` points or fewer."""
        if len(times) <= most:
            return np.arange(len(times))
        spacing = np.geomspace if self.logarithmic else np.linspace
        starts = np.searchsorted(times, spacing(self.start, self.edges[-1], most, endpoint=False))
        return np.unique(starts[starts < len(times)])

    def share(self, time: float) -> float:
        """How far along the axis a time is, from 0 to 1."""
        ends = np.array([self.start, time, self.edges[-1]])
        start, place, end = np.log(ends) if self.logarithmic else ends
        return float((place - start) / (end - start))

    def apply(self, ax: Axes) -> Axes:
        """Make this the x axis."""
        if self.logarithmic:
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter(StrMethodFormatter("{x:.12g}"))
            ax.minorticks_off()
        label = "Time (s, logarithmic)" if self.logarithmic else "Time (s)"
        ax.set(xlim=(self.start, self.edges[-1]), xlabel=label)
        return ax


def bars(flags: Flags, edges: Floats, half: float) -> tuple[list[Floats], list[int]]:
    """A rectangle for each spell in each column of `flags`, and that column."""
    columns, steps = np.nonzero(np.diff(flags.T, axis=1, prepend=False, append=False))
    rows, start, end = columns[::2], edges[steps[::2]], edges[steps[1::2]]
    corners = [[start, rows - half], [start, rows + half], [end, rows + half], [end, rows - half]]
    return list(np.moveaxis(np.array(corners), -1, 0)), rows.tolist()
