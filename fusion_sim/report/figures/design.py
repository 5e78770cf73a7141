"""The pictures of a design: price against performance, and where the suite declares targets."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fusion_sim.experiment import Design
from fusion_sim.report.figures import style
from fusion_sim.report.figures.requirements import name_unit, plot_declaration_map, plot_declared
from fusion_sim.report.figures.style import FAINT, INK, MUTED, colour, finish, literal
from fusion_sim.scenario import Requirement, Sensor

_VERDICT_STYLES = {
    "met": ("meets every requirement", colour(0), "o"),
    "undecided": ("too close to call", colour(1), "D"),
    "missed": ("misses one, or breaks the risk", "#999999", "X"),
}
_NAMED = 8  # suites in a panel


def plot_price(ax: Axes, design: Design, requirement: Requirement) -> Axes:
    """Each suite's share of targets that meet a requirement, against its price."""
    suites = design.suites
    price = suites["price"].to_numpy(float)
    mean, low, high = (
        suites[f"{requirement.name}_{k}"].to_numpy(float) * 100 for k in ("mean", "low", "high")
    )
    ax.axhline(requirement.probability * 100, color=INK, linewidth=0.9, linestyle="--")
    ax.step(price, np.fmax.accumulate(mean), where="post", color=FAINT, linewidth=2, zorder=1)
    for verdict, (_, shade, shape) in _VERDICT_STYLES.items():
        own = (suites["verdict"] == verdict).to_numpy()
        ax.vlines(price[own], low[own], high[own], color=shade, linewidth=0.8)
        ax.scatter(price[own], mean[own], s=20, color=shade, marker=shape, linewidths=0, zorder=3)
    # Only suites that are well ahead of all the cheaper ones have room for a name.
    gain = mean - np.fmax.accumulate(np.append(0, mean[:-1]))
    named = {index for index in np.argsort(-gain)[:_NAMED].tolist() if gain[index] > 5}
    for index, sensors in enumerate(suites["sensors"]):
        spot, is_best = (price[index], mean[index]), sensors == design.best
        if is_best:
            ax.scatter(*spot, s=130, facecolors="none", edgecolors=INK, zorder=4)
        if is_best or index in named:
            is_left = spot[0] <= 0.6 * price.max()
            name = literal(" + ".join(sensors), 34)
            text = ax.annotate(
                name,
                spot,
                (8 if is_left else -8, 5 if is_best and spot[1] < 90 else -11),
                textcoords="offset points",
            )
            text.set(
                size=style.SMALL, ha="left" if is_left else "right", color=INK if is_best else MUTED
            )
    ax.set(xlabel="Price", ylabel="Targets declared in time (%)", ylim=(-6, 104))
    ax.set_title(literal(requirement.name))
    return finish(ax)


def design_figure(design: Design) -> Figure:
    """Price against performance, for each requirement.

    Parameters
    ----------
    design : from `design`.
    """
    asked = design.scenario.requirements
    columns = min(len(asked), 2)
    rows = math.ceil(len(asked) / columns)
    figure = Figure(figsize=(3.5 * columns + 4, 3.6 * rows + 0.7), layout="constrained")
    for index, requirement in enumerate(asked, start=1):
        plot_price(figure.add_subplot(rows, columns, index), design, requirement)
    keys = {
        name: Line2D([], [], color=c, marker=m, ls="", ms=5)
        for name, c, m in _VERDICT_STYLES.values()
    }
    keys["needed"] = Line2D([], [], color=INK, linewidth=0.9, linestyle="--")
    if design.best:
        keys["recommended"] = Line2D([], [], color=INK, marker="o", ls="", ms=9, mfc="none")
    style.legend(
        figure, list(keys.values()), list(keys), loc="outside lower center", ncols=len(keys)
    )
    return _titled(figure, design, f"price against performance, on {design.n_runs:,} runs")


def declarations_figure(design: Design) -> Figure:
    """When the suite that is shown declares targets, and where if they have places.

    Parameters
    ----------
    design : from `design`.
    """
    asked, table = design.scenario.requirements, design.declarations
    sensors: list[Sensor] = [
        sensor for sensor in design.scenario.sensors if sensor.name in design.shown
    ]
    look = {"color": style.strategy_pens([design.strategy])[design.strategy].colour}
    placed = bool(table["x"].notna().any())
    figure = Figure(figsize=(10.5 if placed else 7, 4 * len(asked) + 0.3), layout="constrained")
    rows = figure.subplots(len(asked), 2 if placed else 1, squeeze=False)
    for axes, each in zip(rows, asked, strict=True):
        plot_declared(axes[-1], [(table, look)], each, "range" if each.before else "time")
        if placed:
            plot_declaration_map(axes[0], table, each, sensors)
    name_unit(figure, design.scenario.distance_unit)
    return _titled(figure, design, f"{' + '.join(design.shown)}, on {design.n_fresh:,} fresh runs")


def _titled(figure: Figure, design: Design, title: str) -> Figure:
    text = literal(f"{design.scenario.name}: {title}", 100)
    style.with_fonts([figure.suptitle(text, size=style.NORMAL + 1)])
    return figure
