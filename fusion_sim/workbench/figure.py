"""A panel for each set: its mass against the number of sources, with a line for each rule."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fusion_sim.report import style
from fusion_sim.workbench.combination import Combination

_PANELS, _COLUMNS = 8, 4
_SPREAD = 0.3  # of a step: rules stand side by side, so that those that agree can all be seen


def combination_figure(combination: Combination) -> Figure:
    """The sets with the largest masses."""
    masses = combination.largest(_PANELS)
    sets, rules = list(masses), list(masses.index.unique("rule"))
    rows = math.ceil(len(sets) / _COLUMNS)
    columns = math.ceil(len(sets) / rows)
    figure = Figure(figsize=(2.5 * columns + 1.6, 2.4 * rows + 0.4), layout="constrained")
    for index, name in enumerate(sets):
        ax = figure.add_subplot(rows, columns, index + 1)
        lines = _plot_set(ax, masses[name], rules)
        ax.set(title=f"m({style.literal(name)})", xlabel="Sources combined", ylim=(-0.03, 1.03))
        style.finish(ax)
    style.legend(figure, lines, rules, loc="outside right upper")
    return figure


def _plot_set(ax: Axes, masses: pd.Series, rules: list[str]) -> list[Line2D]:
    last = masses.index.get_level_values("sources").max()
    lines = []
    for index, rule in enumerate(rules):
        shift = _SPREAD * ((index + 0.5) / len(rules) - 0.5)
        lines += ax.plot(
            masses[rule].index + shift,
            masses[rule].to_numpy(),
            color=style.colour(index),
            marker=style.marker(index),
            markersize=4,
            markevery=math.ceil(last / 15),
            linewidth=1.2,
        )
    ax.set_xlim(2 - _SPREAD, last + _SPREAD)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.grid(axis="y", color=style.FAINT)
    return lines
