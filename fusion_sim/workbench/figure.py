"""A panel for each set: its fused mass at each step, with a line for each rule."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fusion_sim.report.figures import style
from fusion_sim.workbench.combination import SOURCE_COUNT, FusedTable

_PANELS, _COLUMNS = 8, 4
_SPREAD = 0.3  # of a step: rules stand side by side, so that those that agree can all be seen
_MARKERS_ON_A_LINE = 8
_LONGEST_LABEL = 70
# Seven dashes beside nine colours, so that a pair of them repeats only after 63 rules.
_DASHES = ((), (5, 2), (1, 1.5), (5, 1.5, 1, 1.5), (9, 2), (2.5, 2.5), (5, 1.5, 1, 1.5, 1, 1.5))


def fused_figure(fused: FusedTable) -> Figure:
    """The sets with the largest masses."""
    masses = fused.largest(_PANELS)
    sets, rules = list(masses), list(masses.index.unique("rule"))
    rows = math.ceil(len(sets) / _COLUMNS)
    columns = math.ceil(len(sets) / rows)
    legend_width = 0.8 + 0.06 * min(max(map(len, rules)), _LONGEST_LABEL)
    figure = Figure(figsize=(2.5 * columns + legend_width, 2.4 * rows + 0.4), layout="constrained")
    for index, name in enumerate(sets):
        ax = figure.add_subplot(rows, columns, index + 1)
        lines = _plot_set(ax, fused, masses[name], rules)
        ax.set(title=f"m({style.literal(name)})", ylim=(-0.03, 1.03))
        ax.grid(axis="y", color=style.FAINT)
        style.finish(ax)
    label = figure.supxlabel(style.literal(fused.axis.label, _LONGEST_LABEL), fontsize=style.NORMAL)
    legend = style.legend(figure, lines, rules, loc="outside right upper", handlelength=4)
    for text, rule in zip(legend.get_texts(), rules, strict=True):
        text.set_text(style.literal(rule, _LONGEST_LABEL))  # rules may differ in parameters alone
    style.with_fonts([label, *legend.get_texts()])
    return figure


def _plot_set(ax: Axes, fused: FusedTable, masses: pd.Series, rules: list[str]) -> list[Line2D]:
    counts_sources = fused.axis == SOURCE_COUNT
    marker_gap = math.ceil(len(fused.steps) / _MARKERS_ON_A_LINE)
    lines = []
    for index, rule in enumerate(rules):
        curve = masses.xs(rule).reindex(fused.steps)  # a step without a result leaves a gap
        place = (index + 0.5) / len(rules)  # among the rules, from 0 to 1
        shift = _SPREAD * (place - 0.5) if counts_sources else 0.0
        # Each rule has its markers at other steps, and one on any point that no line reaches.
        marked = pd.RangeIndex(len(curve)) % marker_gap == int(place * marker_gap)
        is_alone = curve.shift(1).isna() & curve.shift(-1).isna()
        lines += ax.plot(
            curve.index + shift,
            curve.to_numpy(),
            color=style.colour(index),
            linestyle=(0, _DASHES[index % len(_DASHES)]),
            linewidth=1.2,
            marker=style.marker(index),
            markersize=4,
            markevery=marked | is_alone.to_numpy(),
        )
    if counts_sources:
        ax.set_xlim(fused.steps[0] - _SPREAD, fused.steps[-1] + _SPREAD)
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return lines
