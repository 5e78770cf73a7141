"""The critical-difference diagram (Demšar, JMLR 7, 2006)."""

import math

import numpy as np
from matplotlib.figure import Figure

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment import League
from fusion_sim.experiment.scoring.significance import LEVEL
from fusion_sim.report.figures import style
from fusion_sim.report.figures.style import INK, MUTED, literal
from fusion_sim.report.strategies import league_labels

_BAR_STEP = 0.45  # between bars, in lines of text
_LINE_INCHES = 0.24


def alike(ranks: Floats, critical_difference: float) -> list[tuple[int, int]]:
    """The first and last of each longest run of sorted ranks that do not really differ.

    >>> alike(np.array([1.0, 1.5, 2.4, 4.0]), 1.0)
    [(0, 1), (1, 2)]
    """
    lasts = ranks.searchsorted(ranks + critical_difference, "right") - 1
    is_longest = np.diff(lasts, prepend=-1) > 0
    return [
        (first, int(last)) for first, last in enumerate(lasts) if is_longest[first] and last > first
    ]


def ranks_figure(league: League) -> Figure:
    """Mean ranks on an axis. A bar joins strategies that these data sets cannot tell apart.

    Parameters
    ----------
    league : from `compare` on a list of scenarios.
    """
    labels, ranks = league_labels(league), league.mean_ranks.to_numpy(float)
    count, difference = len(ranks), league.critical_difference
    # Pairs are compared only once Friedman's test has shown that some differ.
    bars = alike(ranks, difference if league.p <= LEVEL else np.inf)
    on_left, first_line = math.ceil(count / 2), 1 + _BAR_STEP * len(bars)
    depth = first_line + on_left
    figure = Figure(figsize=(7, _LINE_INCHES * (depth + 3) + 0.2), layout="constrained")
    ax = figure.subplots()
    end = max(count, 1 + difference)
    margin = 0.06 * (end - 1)
    ax.set(xlim=(1 - margin, end + margin), ylim=(depth - 0.4, -2.8))
    ax.set_axis_off()

    ax.plot([1, count], [0, 0], color=INK, linewidth=1)
    for rank in range(1, count + 1):
        ax.plot([rank, rank], [0, -0.25], color=INK, linewidth=1)
        ax.text(rank, -0.35, str(rank), ha="center", va="bottom", size=style.NORMAL)
    ax.plot([1, 1 + difference], [-1.7, -1.7], color=MUTED, linewidth=1, marker="|")
    words = f"critical difference, {difference:.2f}"
    ax.text(1 + difference / 2, -1.9, words, ha="center", size=style.SMALL, color=MUTED)

    for place, (name, rank) in enumerate(league.mean_ranks.items()):
        is_left = place < on_left
        line = first_line + (place if is_left else count - 1 - place)
        edge = 1 - margin if is_left else count + margin
        ax.plot([rank, rank, edge], [0, line, line], color=INK, linewidth=0.7)
        side = "right" if is_left else "left"
        text = f" {literal(labels[name])} ({rank:.2f}) "
        ax.text(edge, line, text, ha=side, va="center", size=style.NORMAL)
    for index, (first, last) in enumerate(bars):
        span = ranks[first] - margin / 5, ranks[last] + margin / 5
        ax.plot(span, [0.5 + _BAR_STEP * index] * 2, color=INK, linewidth=3)
    style.with_fonts(ax.texts)
    return figure
