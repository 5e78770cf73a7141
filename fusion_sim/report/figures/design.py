"""The pictures of a design: its suites by price and by condition, and where one declares."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fusion_sim.core.problems import counted
from fusion_sim.experiment import Design
from fusion_sim.experiment.scoring.requirements import PER_DAY
from fusion_sim.report.figures import style
from fusion_sim.report.figures.requirements import name_unit, plot_declaration_map, plot_declared
from fusion_sim.report.figures.style import FAINT, INK, MUTED, colour, finish, literal
from fusion_sim.report.wording import a_day
from fusion_sim.scenario import Requirement
from fusion_sim.scenario.conditions import other_conditions

_VERDICT_STYLES = {
    "met": ("meets every requirement", colour(0), "o"),
    "undecided": ("too close to call", colour(1), "D"),
    "missed": ("misses one, or the risk", "#999999", "X"),
}
_CELL_STYLES = {  # the sign says it without the colour
    "met": ("met", "#d3e8f5", ""),
    "undecided": ("? too close to call", "#fbeccb", "? "),
    "missed": ("✗ missed, or risk broken", "#f3c3a5", "✗ "),
}
MOST_SUITES = 40  # rows that a figure has room for
_ROW = 0.21  # inches
_NAME = 90  # characters


def charted(design: Design) -> pd.DataFrame:
    """The suites that get a row, by price.

    If there are too many: the one shown, those that beat every cheaper one, and the nearest.
    """
    suites = design.suites
    means = suites[[f"{each.name}_mean" for each in design.scenario.requirements]].fillna(0)
    is_record = (means > means.cummax().shift(fill_value=-1)).any(axis=1)
    apart = np.abs(np.arange(len(suites)) - list(suites["sensors"]).index(design.shown))
    wanted = np.lexsort((apart, ~is_record, apart > 0))[:MOST_SUITES]
    return suites.iloc[np.sort(wanted)].reset_index(drop=True)


def design_figure(design: Design) -> Figure:
    """A row for each suite, with its price and how it does on each requirement.

    Parameters
    ----------
    design : from `design`.
    """
    suites, scenario = charted(design), design.scenario
    panels = [(_plot_timely, each) for each in scenario.requirements]
    panels += [(_plot_false, each) for each in scenario.requirements if scenario.traffic]
    size = _names_width(suites) + 1.8 + max(2.6 * len(panels), 4), _ROW * len(suites) + 1.7
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(1, 1 + len(panels), width_ratios=[0.6] + [1] * len(panels))
    bars = axes[0].barh(suites.index, suites["price"], height=0.6, color="#c4c4c4")
    prices = [f"{price:,.10g}" for price in suites["price"]]
    axes[0].bar_label(bars, prices, padding=2, size=style.SMALL)
    axes[0].set(title="Price", xticks=[], xlim=(0, 1.35 * suites["price"].max() or 1))
    for ax, (plot, requirement) in zip(axes[1:], panels, strict=True):
        plot(ax, suites, requirement)
        ax.hlines(suites.index, 0, 1, FAINT, linewidth=0.5, transform=ax.get_yaxis_transform())
    for ax in axes:
        for row in np.flatnonzero([each == design.best for each in suites["sensors"]]):
            ax.axhspan(row - 0.5, row + 0.5, color=_CELL_STYLES["met"][1], zorder=0)
        _name_rows(ax, design, suites, named=ax is axes[0])
    keys: dict[str, Any] = {
        name: Line2D([], [], color=shade, marker=shape, ls="", ms=5)
        for name, shade, shape in _VERDICT_STYLES.values()
    }
    keys["asked for"] = Line2D([], [], color=INK, linewidth=0.9, linestyle="--")
    if design.best:
        keys["recommended"] = Patch(color=_CELL_STYLES["met"][1])
    style.legend(
        figure, list(keys.values()), list(keys), loc="outside lower center", ncols=len(keys)
    )
    worst = " in their worst conditions" if scenario.conditions else ""
    return _titled(figure, design, f"{_how_many(design, suites)}{worst}, on {design.n_runs:,} runs")


def _plot_timely(ax: Axes, suites: pd.DataFrame, requirement: Requirement) -> None:
    columns = [f"{requirement.name}_{key}" for key in ("mean", "low", "high")]
    _plot_intervals(ax, suites, suites[columns] * 100, requirement.probability * 100)
    ax.set(title=f"{literal(requirement.name)}: declared in time (%)", xlim=(-4, 104))


def _plot_false(ax: Axes, suites: pd.DataFrame, requirement: Requirement) -> None:
    columns = [f"{requirement.name}_{key}" for key in PER_DAY]
    _plot_intervals(ax, suites, suites[columns], requirement.false_per_day)
    ax.set(title=f"{literal(requirement.name)}: false declarations a day")


def _plot_intervals(
    ax: Axes, suites: pd.DataFrame, intervals: pd.DataFrame, asked: float | None
) -> None:
    mean, low, high = intervals.to_numpy(float).T
    verdicts = suites["confirmation"].where(suites["confirmation"] != "", suites["verdict"])
    if asked is not None:
        ax.axvline(asked, color=INK, linewidth=0.9, linestyle="--")
    for verdict, (_, shade, shape) in _VERDICT_STYLES.items():
        own = np.flatnonzero(verdicts == verdict)
        ax.hlines(own, low[own], high[own], color=shade, linewidth=1.2, zorder=3)
        ax.scatter(mean[own], own, s=24, color=shade, marker=shape, linewidths=0, zorder=3)


def conditions_figure(design: Design) -> Figure:
    """A row for each suite and a column for each condition, for each requirement.

    Parameters
    ----------
    design : from `design`, on a scenario with `conditions`.
    """
    suites, asked = charted(design), design.scenario.requirements
    names = list(design.conditions["condition"].unique())
    cells = {
        (row["sensors"], row["condition"], row["requirement"]): row
        for row in design.suite_conditions.to_dict("records")
    }
    width = _names_width(suites) + max(1.05 * len(names), 4.5)
    height = (_ROW * len(suites) + 1) * len(asked) + 0.6
    figure = Figure(figsize=(width, height), layout="constrained")
    for ax, each in zip(figure.subplots(len(asked), squeeze=False)[:, 0], asked, strict=True):
        shades = []
        for place, suite in enumerate(suites["sensors"]):
            for column, name in enumerate(names):
                shade, text = _cell(cells[suite, name, each.name])
                shades.append(to_rgb(shade))
                ax.text(
                    column, place, text, size=style.SMALL, ha="center", va="center"
                ).set_in_layout(False)
        edges = np.arange(len(names) + 1) - 0.5, np.arange(len(suites) + 1) - 0.5
        ax.pcolormesh(*edges, np.reshape(shades, (len(suites), -1, 3)), edgecolor="white", lw=0.8)
        ax.set_xticks(
            range(len(names)), [literal(name, 40).replace(" ", "\n", 1) for name in names]
        )
        ax.xaxis.tick_top()
        false = ", and in brackets false declarations a day" if design.scenario.traffic else ""
        ax.set_title(f"{literal(each.name)}: declared in time{false}")
        _name_rows(ax, design, suites, named=True)
        ax.spines[:].set_visible(False)
    keys = {name: Patch(color=shade) for name, shade, _ in _CELL_STYLES.values()}
    style.legend(figure, list(keys.values()), list(keys), loc="outside lower center", ncols=3)
    return _titled(figure, design, f"{_how_many(design, suites)}, on {design.n_runs:,} runs")


def _cell(row: dict[Any, Any]) -> tuple[str, str]:
    """The colour and the text for one suite in one condition."""
    _, shade, sign = _CELL_STYLES["missed" if row["promise"] == "broken" else row["verdict"]]
    timely = f"{row['mean']:.0%}" if row["targets"] else "n/a"
    false = f" ({a_day(row['false_per_day'])})" if pd.notna(row["false_per_day"]) else ""
    return shade, sign + timely + false


def _name_rows(ax: Axes, design: Design, suites: pd.DataFrame, *, named: bool) -> None:
    names = [literal(" + ".join(each), _NAME) for each in suites["sensors"]] if named else []
    ax.set_yticks(range(len(names)), names)
    for text, suite in zip(ax.get_yticklabels(), suites["sensors"], strict=False):
        text.set(color=INK, weight="bold" if suite == design.best else "normal")
    ax.set_ylim(len(suites) - 0.5, -0.5)
    finish(ax).spines["left"].set_color(MUTED)


def _names_width(suites: pd.DataFrame) -> float:
    """In inches."""
    return 0.065 * min(max(len(" + ".join(each)) for each in suites["sensors"]), _NAME)


def _how_many(design: Design, suites: pd.DataFrame) -> str:
    some = f"{len(suites)} of " if len(suites) < len(design.suites) else ""
    return some + counted(len(design.suites), "suite")


def declarations_figure(design: Design) -> Figure:
    """When the suite that is shown declares targets, and where if they have places.

    With `conditions`, each requirement is shown in its worst.

    Parameters
    ----------
    design : from `design`.
    """
    asked, table = design.scenario.requirements, design.declarations
    look = {"color": style.strategy_pens([design.strategy])[design.strategy].colour}
    others = other_conditions(design.scenario)
    placed = bool(table["x"].notna().any())
    figure = Figure(figsize=(10.5 if placed else 7, 4 * len(asked) + 0.3), layout="constrained")
    rows = figure.subplots(len(asked), 2 if placed else 1, squeeze=False)
    for axes, each, worst in zip(rows, asked, design.requirements["condition"], strict=True):
        own = table[table["condition"] == worst] if design.scenario.conditions else table
        plot_declared(axes[-1], [(own, look)], each, "range" if each.before else "time")
        if placed:
            plot_declaration_map(
                axes[0], own, each, others.get(worst, design.scenario), design.shown
            )
        for ax in axes if design.scenario.conditions else ():
            ax.title.set_text(f"{ax.get_title()}\nin the worst condition ({literal(worst)})")
            style.with_fonts([ax.title])
    name_unit(figure, design.scenario.distance_unit)
    return _titled(figure, design, f"{' + '.join(design.shown)}, on {design.n_fresh:,} fresh runs")


def _titled(figure: Figure, design: Design, title: str) -> Figure:
    text = literal(f"{design.scenario.name}: {title}", 100)
    style.with_fonts([figure.suptitle(text, size=style.NORMAL + 1)])
    return figure
