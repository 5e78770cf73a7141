"""Which sensor looked at which target, and when."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment import Run, Timeline
from fusion_sim.report import story, titles
from fusion_sim.report.figures import style
from fusion_sim.report.figures.scales import bars
from fusion_sim.report.figures.style import INK, MUTED, colour, finish, literal
from fusion_sim.scenes.scene import Aim

AIMS: dict[str, dict[str, Any]] = {
    "looking": {"facecolor": "#cfe6f5"},
    "turning": {"facecolor": "#ffffff", "edgecolor": "#7fb2d3", "hatch": "...."},
}
_MOST_TARGETS = 60


def draw_aims(ax: Axes, run: Run, timeline: Timeline) -> None:
    """Behind each tasked sensor's row of reports, when it was on this target."""
    for sensor, aims in timeline.aims.items():
        for name, look in AIMS.items():
            spells, _ = bars((aims == Aim[name.upper()])[:, None], _periods(timeline), 0.4)
            outlines = [each + np.array([0, run.sensors.index(sensor)]) for each in spells]
            ax.add_collection(PolyCollection(outlines, linewidths=0, zorder=0.5, **look))


def tasking_figure(run: Run) -> Figure:
    """Who looked at whom: a row for each target, and in it a lane for each tasked sensor.

    Parameters
    ----------
    run : from `run`, on a scenario in which a sensor has a `capacity`.
    """
    timelines, sensors = run.timelines[:_MOST_TARGETS], list(run.timelines[0].aims)
    height = len(timelines) * (0.2 + 0.08 * len(sensors)) + 1.4
    figure = Figure(figsize=(10.5, height), layout="constrained")
    ax, lane = figure.subplots(), 0.8 / len(sensors)
    for row, timeline in enumerate(timelines):
        edges = _periods(timeline)
        ax.fill_between(edges[[0, -1]], row - 0.44, row + 0.44, color="#f3f3f3", linewidth=0)
        for index, aims in enumerate(timeline.aims.values()):
            for aim, alpha in ((Aim.LOOKING, 1.0), (Aim.TURNING, 0.3)):
                spells, _ = bars((aims == aim)[:, None], edges, lane / 2)
                shift = np.array([0, row - 0.4 + (index + 0.5) * lane])
                look: dict[str, Any] = {"color": colour(index), "alpha": alpha, "linewidths": 0}
                ax.add_collection(PolyCollection([each + shift for each in spells], **look))
        single = timeline.times[timeline.in_set.sum(axis=1) == 1][:1]
        ax.plot(single, [row] * len(single), color=INK, marker="|", markersize=14, mew=1.6)
    ax.set_yticks(range(len(timelines)), [literal(story.heading(each), 40) for each in timelines])
    ax.set(ylim=(len(timelines) - 0.5, -0.5), xlabel="Time (s)", xmargin=0.005)
    ax.set_title(literal(f"{run.scenario.name}: {titles.of_run(run)}", 110), color=MUTED)
    keys = [*(Patch(color=colour(index)) for index in range(len(sensors))), ax.lines[0]]
    names = [*sensors, "one class left"]
    if any((aims == Aim.TURNING).any() for each in timelines for aims in each.aims.values()):
        keys, names = [*keys, Patch(color=MUTED, alpha=0.3)], [*names, "paler: turning"]
    ax.lines[0].set_linestyle("")
    style.legend(figure, keys, names, loc="outside lower center", ncols=min(len(keys), 7))
    finish(ax)
    return figure


def _periods(timeline: Timeline) -> Floats:
    """The edges of the periods that end at the estimates, since a look comes before its use."""
    times = timeline.times
    if not len(times):
        return np.zeros(1)
    period = times[1] - times[0] if len(times) > 1 else times[0]
    return np.append(times[0] - period, times)
