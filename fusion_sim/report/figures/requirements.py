"""When and where targets are declared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Wedge

from fusion_sim.experiment import Comparison
from fusion_sim.report import titles
from fusion_sim.report.figures import style
from fusion_sim.report.figures.comparison import LineStyle, line_styles, with_title_and_legend
from fusion_sim.report.figures.style import FAINT, INK, MUTED, colour, finish, literal, marker
from fusion_sim.report.strategies import Lineup
from fusion_sim.scenario import Requirement, Scenario, Sensor
from fusion_sim.world.zones import outline_of

_POINTS, _DOTS = 300, 3000  # along a curve, and on a map
_AXES = {"time": "Time from appearing (s)", "range": "Range"}
_TO_OUTLINE = "Distance left to the deadline"
_MAP_AXES = "East", "North"
_RANGE = "#9cc3dc"


def plot_declared(
    ax: Axes,
    declarations: Sequence[tuple[pd.DataFrame, LineStyle]],
    requirement: Requirement,
    by: str,
) -> Axes:
    """The share of targets declared by a `time` or a `range`, for each of some declarations."""
    for index, (table, look) in enumerate(declarations):
        own = table[(table["requirement"] == requirement.name) & table["belongs"]]
        values = np.sort(own[by].dropna())
        if by == "range":  # targets come closer, so the farthest are declared first
            values = values[::-1]
        ranks = np.unique(np.linspace(0, len(values) - 1, min(len(values), _POINTS)).astype(int))
        (line,) = ax.step(values[ranks], 100 * (ranks + 1) / max(len(own), 1), where="post")
        every = len(ranks) // 7 + 1
        line.set(markevery=(index * 5 % every, every), **look)
    zone_range = (requirement.before.range or 0) if requirement.before else None
    deadline = requirement.within if by == "time" else zone_range
    if deadline is not None:
        needed = deadline, requirement.probability * 100
        ax.plot(*needed, color=INK, marker="+", markersize=9)
        ax.annotate(
            "needed", needed, (-4, -11), textcoords="offset points", ha="right", size=style.SMALL
        )
    to_outline = by == "range" and requirement.before and requirement.before.outline
    ax.set(
        xlabel=_TO_OUTLINE if to_outline else _AXES[by],
        ylabel="Declared so far (%)",
        ylim=(-2, 102),
    )
    ax.set_title(f"{literal(requirement.name)}: {literal(requirement.declare)}")
    ax.xaxis.set_inverted(by == "range")
    ax.grid(color=FAINT, linewidth=0.6)
    return finish(ax)


def plot_declaration_map(
    ax: Axes,
    declarations: pd.DataFrame,
    requirement: Requirement,
    scenario: Scenario,
    suite: Sequence[str],
) -> Axes:
    """Where each target was first declared, among the sensors and their range for that class."""
    sensors = [sensor for sensor in scenario.sensors if sensor.name in suite]
    own = (
        declarations[declarations["requirement"] == requirement.name].head(_DOTS).dropna(subset="x")
    )
    kinds = {
        "met": own[own["belongs"] & own["in_time"]],
        "missed": own[own["belongs"] & ~own["in_time"]],
        f"not {requirement.declare}": own[~own["belongs"]],
    }
    dots = [
        ax.scatter(
            some["x"],
            some["y"],
            s=7,
            color=colour(shade),
            marker=marker(shade),
            alpha=0.6,
            linewidths=0,
        )
        for shade, some in zip((0, 1, 5), kinds.values(), strict=True)
    ]
    sites: dict[tuple[float, float], list[str]] = {}
    for sensor in sensors:
        sites.setdefault(sensor.places[0], []).append(sensor.name)
        if len(sensor.places) > 1:
            ax.plot(*zip(*sensor.places, strict=True), color=MUTED, linewidth=0.8)
        if radius := _range_for(sensor, requirement, scenario):
            view = sensor.field_of_view
            middle, half = (90 - view.bearing, view.width / 2) if view else (0, 180)
            reach = Wedge(sensor.places[0], radius, middle - half, middle + half)
            ax.add_artist(reach).set(fill=False, edgecolor=_RANGE, linewidth=0.8)
    for site, names in sites.items():
        ax.plot(*site, color=INK, marker="s", markersize=4)
        label = literal(", ".join(names), 36)
        text = ax.annotate(label, site, (0, 6), textcoords="offset points", ha="center")
        text.set(size=style.SMALL, bbox={"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 1})
    keys: dict[str, Artist] = dict(zip(kinds, dots, strict=True))
    if zone := requirement.before:
        (keys["deadline"],) = ax.plot(*outline_of(zone).T, color=INK, linewidth=1.2, linestyle="--")
    if any(sensor.range for sensor in sensors):
        keys["a sensor's range"] = Line2D([], [], color=_RANGE, linewidth=0.8)
    if any(len(sensor.places) > 1 for sensor in sensors):
        keys["a sensor's path"] = Line2D([], [], color=MUTED, linewidth=0.8)
    ax.set(xlabel=_MAP_AXES[0], ylabel=_MAP_AXES[1], aspect="equal", adjustable="datalim")
    ax.set_title(f"{literal(requirement.name)}: where targets are first declared")
    style.legend(
        ax,
        list(keys.values()),
        list(keys),
        loc="upper center",
        bbox_to_anchor=(0.5, -0.14),
        ncols=3,
        markerscale=2,
    )
    return finish(ax)


def _range_for(sensor: Sensor, requirement: Requirement, scenario: Scenario) -> float | None:
    """How far a sensor sees every class that a requirement is about."""
    if not isinstance(sensor.range, dict):
        return sensor.range
    ranges = dict(zip(scenario.classes, scenario.by_class(sensor.range, 0), strict=False))
    return min(ranges[name] for name in scenario.classes_of(requirement.declare))


def name_unit(figure: Figure, unit: str | None) -> None:
    """Add a unit to the labels of the axes that show distances."""
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if unit and (label := axis.get_label_text()) in (_AXES["range"], _TO_OUTLINE, *_MAP_AXES):
            axis.set_label_text(f"{label} ({literal(unit, 20)})")


def requirements_figure(comparison: Comparison) -> Figure:
    """For each requirement, the distributions of time and of range at the first declaration.

    Parameters
    ----------
    comparison : from `compare`, on a scenario with `requirements`.
    """
    table, asked = comparison.declarations, comparison.scenario.requirements
    parts = [
        (table[table["strategy"] == name], look)
        for name, look in line_styles(Lineup.of_comparison(comparison)).items()
    ]
    rows = [by for by in _AXES if by == "time" or table[by].notna().any()]
    figure = Figure(figsize=(max(4.2 * len(asked), 7), 3 * len(rows) + 0.7), layout="constrained")
    for (row, column), ax in np.ndenumerate(figure.subplots(len(rows), len(asked), squeeze=False)):
        plot_declared(ax, parts, asked[column], rows[row])
    name_unit(figure, comparison.scenario.distance_unit)
    title = f"{comparison.scenario.name}: {titles.of_comparison(comparison)}"
    return with_title_and_legend(figure, title, Lineup.of_comparison(comparison))
