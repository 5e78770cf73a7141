"""The pictures of a comparison, and their panels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from fusion_sim.experiment import Comparison
from fusion_sim.report import titles, wording
from fusion_sim.report.figures import scales, style
from fusion_sim.report.figures.style import FAINT, MUTED, finish, literal
from fusion_sim.report.figures.true_class import draw_true_class
from fusion_sim.report.strategies import Lineup, on_votes
from fusion_sim.world.choices import DEFAULT

# A curve's axis label, and the factor from its stored values to those shown.
TRUE_CLASS = {
    f"true_class_{name}": (f"{name.capitalize()} of the true class", 1)
    for name in ("belief", "probability", "plausibility")
}
CURVES = {"accuracy": ("Accuracy (%)", 100), "set_size": ("Classes in the set", 1), **TRUE_CLASS}
_SCALED_AS = {"accuracy": "accuracy", "set_size": "final_set_size"}
_POINTS = 500

LineStyle = dict[str, Any]  # the properties of a line


def line_styles(lineup: Lineup) -> dict[str, LineStyle]:
    """How each strategy's line is drawn: by colour, marker and dash. A limit has no marker."""
    styles = {}
    in_order = sorted(lineup.contenders, key=lambda name: (name != DEFAULT, name))
    for name, pen in style.strategy_pens(lineup.labels).items():
        line = {"color": pen.colour, "linewidth": 1.3, "label": literal(lineup.labels[name])}
        if name in lineup.limits:
            styles[name] = line | {"linestyle": "--"}
        else:
            dash = style.dash(in_order.index(name))
            styles[name] = line | {"marker": pen.marker, "markersize": 4, "linestyle": dash}
    return styles


def curve(comparison: Comparison, strategy: str, metric: str) -> pd.DataFrame:
    """A strategy's time, mean, low and high, at no more points than a picture can show."""
    table = comparison.curves
    rows = table[(table["strategy"] == strategy) & (table["metric"] == metric)]
    # The first steps are all kept, as that is where the curves move.
    spread = np.linspace(0, len(rows) - 1, min(len(rows), _POINTS)).round().astype(int)
    return rows.iloc[np.union1d(spread, np.arange(min(len(rows), _POINTS // 5)))]


def curve_extent(comparison: Comparison, metric: str) -> tuple[float, float]:
    """The range over which all strategies' curves are drawn."""
    if metric not in _SCALED_AS:
        return 0.0, 1.0
    rows = comparison.curves[comparison.curves["metric"] == metric]
    return scales.extent(_SCALED_AS[metric], rows, len(comparison.classes))


def draw_band(ax: Axes, x: ArrayLike, rows: pd.DataFrame, factor: float, look: LineStyle) -> None:
    """A mean with its interval."""
    mean, low, high = (rows[key].to_numpy(float) * factor for key in ("mean", "low", "high"))
    ax.fill_between(x, low, high, color=look["color"], alpha=0.16, linewidth=0)
    every = 1 if len(mean) <= 16 else len(mean) // 7
    ax.plot(x, mean, markevery=(len(ax.lines) % every, every), **look)
    ax.grid(color=FAINT, linewidth=0.6)


def with_title_and_legend(
    figure: Figure, title: str, lineup: Lineup | None, remark: str = ""
) -> Figure:
    """Put a title and any remark above a figure, and the legend of the strategies below."""
    lines = "\n".join(literal(line, 130) for line in (title, remark) if line)
    style.with_fonts([figure.suptitle(lines, size=style.NORMAL + 1, wrap=True)])
    if lineup is not None:
        keys = [Line2D([], [], **look) for look in line_styles(lineup).values()]
        names = list(lineup.labels.values())
        most_columns = max(int(figure.get_figwidth() / (0.7 + 0.06 * max(map(len, names)))), 1)
        rows = math.ceil(len(keys) / most_columns)
        columns = math.ceil(len(keys) / rows)
        style.legend(figure, keys, names, loc="outside lower center", ncols=columns, handlelength=4)
    return figure


def plot_curves(ax: Axes, comparison: Comparison, metric: str = "accuracy") -> Axes:
    """A metric of `curves.csv` against time for each strategy, with 95% bands.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    comparison : from `compare`.
    metric : "accuracy", "set_size", "true_class_belief", "true_class_probability" or
        "true_class_plausibility".
    """
    if metric not in CURVES:
        raise ValueError(f"metric must be one of {', '.join(CURVES)}, not {metric!r}")
    if comparison.scenario.is_one_look:
        raise ValueError("a table whose rows are each tested once has no curves against time")
    label, factor = CURVES[metric]
    for name, look in line_styles(Lineup.of_comparison(comparison)).items():
        rows = curve(comparison, name, metric)
        draw_band(ax, rows["time"].to_numpy(float), rows, factor, look)
    scales.set_range(ax, *curve_extent(comparison, metric))
    ax.set(xlabel="Time (s)", ylabel=label)
    return finish(ax)


def plot_speed_and_risk(ax: Axes, comparison: Comparison) -> Axes:
    """Time to a single class against the measured risk, with 95% intervals.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    comparison : from `compare`.
    """
    table = comparison.metrics.set_index(["strategy", "metric"])[["mean", "low", "high"]]
    lost = wording.promised(comparison.metrics["metric"])
    lineup = Lineup.of_comparison(comparison)
    for name, look in line_styles(lineup).items():
        # Neither applies, and nothing is drawn, if no target is of a known class.
        share, time = table.reindex([(name, lost), (name, "time_to_single")]).to_numpy(float)
        if name in lineup.limits:
            ax.axhline(time[0], **look)
            continue
        risk = share * 100
        look.update(markersize=5.5, linewidth=1)
        ax.errorbar(
            risk[0],
            time[0],
            xerr=np.abs(risk[1:] - risk[0])[:, None],
            yerr=np.abs(time[1:] - time[0])[:, None],
            **look,
        )
    accepted = comparison.scenario.fusion.risk * 100
    ax.axvline(accepted, color=MUTED, linewidth=0.9, linestyle=":", zorder=1)
    ax.annotate(
        f"accepted risk, {accepted:g}%",
        (accepted, 1),
        (0, 2),
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
        ha="center",
        size=style.SMALL,
        color=MUTED,
    )
    ax.grid(color=FAINT, linewidth=0.6)
    ax.set_xlabel(wording.label_with_unit(lost))
    ax.set_ylabel(wording.label_with_unit("time_to_single"))
    ax.update_datalim([(0, 0), (accepted * 1.5, 0)])
    ax.autoscale_view()
    ax.set_ylim(bottom=0)
    ax.set_xlim(right=min(ax.get_xlim()[1], 102))
    return finish(ax)


def comparison_figure(comparison: Comparison) -> Figure:
    """Accuracy and set size against time, and speed against risk.

    Parameters
    ----------
    comparison : from `compare`.
    """
    figure = Figure(figsize=(10.5, 3.9), layout="constrained")
    accuracy, size, speed = figure.subplots(1, 3)
    plot_curves(accuracy, comparison, "accuracy")
    plot_curves(size, comparison, "set_size")
    plot_speed_and_risk(speed, comparison)
    title = f"{comparison.scenario.name}: {titles.of_comparison(comparison)}; 95% intervals"
    return with_title_and_legend(figure, title, Lineup.of_comparison(comparison))


def curves_figure(
    comparison: Comparison,
    panels: Sequence[str] | None = None,
    display_names: Mapping[str, str] | None = None,
) -> Figure:
    """Curves against time, under a strip that shows the true class.

    Parameters
    ----------
    comparison : from `compare`.
    panels : metrics, as for `plot_curves`. By default the scenario's `curve_panels`, or else the
        true class's belief, probability and plausibility.
    display_names : what to call strategies, beside the scenario's own `display_names`.
    """
    scenario = comparison.scenario
    names = scenario.display_names | dict(display_names or {})
    comparison = replace(comparison, scenario=scenario.model_copy(update={"display_names": names}))
    panels = [panels] if isinstance(panels, str) else panels
    panels = panels or scenario.curve_panels or list(TRUE_CLASS)
    figure = Figure(figsize=(max(3.5 * len(panels), 5.5), 3.9), layout="constrained")
    for ax, metric in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        draw_true_class(plot_curves(ax, comparison, metric), scenario)
    title = (
        f"{comparison.scenario.name}: {titles.of_comparison(comparison)}; means with 95% intervals"
    )
    remark = on_votes(comparison) if TRUE_CLASS.keys() & panels else ""
    return with_title_and_legend(figure, title, Lineup.of_comparison(comparison), remark)
