"""The figures of the reproduction. Bands and whiskers are 95% intervals."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fusion_sim.paper.experiments import AFTER, BEFORE, FITTED_ROWS, TEST_ROWS
from fusion_sim.paper.tables import MEAN, ScoreTable
from fusion_sim.report.figures.style import FAINT, MUTED, SMALL, colour, finish, marker


def figures(tables: dict[str, ScoreTable]) -> dict[str, Figure]:
    accuracy, correction, shift = (
        tables[name].estimates for name in ("accuracy", "correction", "shift")
    )
    gains = shift[shift.method != BEFORE].groupby("case", sort=False)
    return {
        "clusters": _clusters(tables["clusters"].estimates),
        "accuracy": _panels({"": accuracy[accuracy["set"] == MEAN]}, "mean test accuracy (%)"),
        "correction": _panels(
            {"": correction[correction["set"] == MEAN]}, "mean points gained", zero=True
        ),
        "shift": _panels(dict(iter(gains)), "mean points gained", zero=True),
    }


def _clusters(estimates: pd.DataFrame) -> Figure:
    figure = Figure((5.5, 3.4), layout="constrained")
    ax = figure.subplots()
    for index, rows in enumerate((TEST_ROWS, FITTED_ROWS)):
        before, after = (estimates[estimates.method == f"{s}, {rows}"] for s in (BEFORE, AFTER))
        counts, ink = after.clusters.astype(int), colour(index)
        ax.fill_between(counts, after.low, after.high, color=ink, alpha=0.12, linewidth=0)
        ax.plot(counts, after["mean"], color=ink, marker=marker(index), label=f"{AFTER}, {rows}")
        ax.plot(counts, before["mean"], color=ink, linestyle="--", label=f"{BEFORE}, {rows}")
    ax.set(xscale="log", xlabel="clusters", ylabel="accuracy (%)", title="Satimage")
    ax.set_xticks(counts, counts.astype(str))
    ax.minorticks_off()
    ax.legend(frameon=False, fontsize=SMALL, loc="upper left")
    finish(ax)
    return figure


def _panels(panels: dict[str, pd.DataFrame], label: str, zero: bool = False) -> Figure:
    methods = max(map(len, panels.values()))
    figure = Figure((3.4 + 1.8 * len(panels), 1 + 0.25 * methods), layout="constrained")
    axes = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (title, estimates) in zip(axes, panels.items(), strict=True):
        if zero:
            ax.axvline(0, color=MUTED, linewidth=0.8)
        _whiskers(ax, estimates)
        ax.set(title=title, xlabel=label, ylim=(methods - 0.5, -0.5))
        finish(ax)
    return figure


def _whiskers(ax: Axes, estimates: pd.DataFrame) -> None:
    half = estimates.high - estimates["mean"]
    ax.errorbar(estimates["mean"], estimates.method, xerr=half, fmt="o", ms=4, color=colour(0))
    ax.grid(color=FAINT)
