"""The picture of a run of one look, which has no time to show: what each sensor said of a row."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fusion_sim.experiment import Run, Timeline
from fusion_sim.report import titles
from fusion_sim.report.figures import style
from fusion_sim.report.figures.comparison import with_title_and_legend
from fusion_sim.report.figures.style import finish, literal

MOST_ROWS, MOST_SENSORS, MOST_NAMED_CLASSES = 4, 40, 30


def look_figure(run: Run) -> Figure:
    """For each of the first rows, every sensor's support for the classes, and their fusion."""
    shown = [each for each in run.timelines if len(each.times)][:MOST_ROWS]
    bars = min(len(run.sensors), MOST_SENSORS) + 2
    figure = Figure(figsize=(7, 1 + len(shown) * (0.7 + 0.2 * bars)), layout="constrained")
    for ax, timeline in zip(figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True):
        _plot_look(ax, run, timeline)
    names = run.classes[:MOST_NAMED_CLASSES]
    keys = [Patch(color=style.colour(index)) for index in range(len(names))]
    style.legend(figure, keys, names, loc="outside lower center", ncols=min(len(names), 5))
    return with_title_and_legend(figure, f"{run.scenario.name}: {titles.of_run(run)}", None)


def _plot_look(ax: Axes, run: Run, timeline: Timeline) -> None:
    heard = [(name, each.support[-1]) for name, each in timeline.looks.items() if len(each.support)]
    names, shares = zip(*heard[:MOST_SENSORS], ("fused", timeline.probability[-1]), strict=True)
    places = np.append(np.arange(len(names) - 1), len(names) - 0.4)
    widths = np.array(shares)
    starts = widths.cumsum(axis=1) - widths
    for index in range(len(run.classes)):
        ax.barh(places, widths[:, index], 0.8, starts[:, index], color=style.colour(index), ec="w")
    ax.set_yticks(places, [literal(name) for name in names])
    truth = f" (truth: {timeline.truth[-1]})" if timeline.truth[-1] else ""
    ax.set_title(literal(timeline.target + truth, 70))
    ax.set(xlim=(0, 1), ylim=(places[-1] + 0.6, -0.6))
    ax.set_xlabel("Each sensor's support, and the fused probability")
    finish(ax)
