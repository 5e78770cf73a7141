"""The sweep picture: curves along one key, and heat maps over two."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from fusion_sim.core.arrays import Floats
from fusion_sim.experiment import Sweep
from fusion_sim.experiment.scoring.metrics import MEETS, metric_of
from fusion_sim.report import tables, titles, wording
from fusion_sim.report.figures import scales, style
from fusion_sim.report.figures.comparison import draw_band, line_styles, with_title_and_legend
from fusion_sim.report.figures.style import INK, MUTED, finish, literal
from fusion_sim.report.strategies import Lineup

MOST_ROWS = 12
_MOST_LABELS = 12  # along an axis
_LOWER_BOUND = "Arrows mark lower bounds"


def axis_of(values: Sequence[str]) -> tuple[list[str], Floats, str]:
    """A key's values in order, their places, and the scale: linear, log, or named values.

    >>> values, places, scale = axis_of(["100", "1", "10"])
    >>> values, scale
    (['1', '10', '100'], 'log')
    """
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float)
    if not np.isfinite(numbers).all():
        return list(values), np.arange(len(values), dtype=float), "named"
    order = np.argsort(numbers)
    wide = numbers.min() > 0 and numbers.max() >= 20 * numbers.min()
    steps = np.diff(numbers[order])
    scale = "log" if wide and not np.allclose(steps, steps[0]) else "linear"
    return [values[index] for index in order], numbers[order], scale


def plot_sweep(
    ax: Axes, sweep: Sweep, metric: str = "accuracy", at: Mapping[str, object] | None = None
) -> Axes:
    """A metric against one key, with 95% bands.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    sweep : from `sweep_result`.
    metric : one of those in the sweep's table.
    at : the value of every other key.
    """
    rows, (key,) = _slice(sweep, metric, at, free=1)
    values, places, scale = axis_of(list(rows[key].unique()))
    for name, look in line_styles(Lineup.of_sweep(sweep)).items():
        own = rows[rows["strategy"] == name].drop_duplicates(key).set_index(key).reindex(values)
        draw_band(ax, places, own, wording.scale(metric), look)
        bounded = own["lower_bound"].eq(True).to_numpy()
        for spot in zip(places[bounded], own["mean"][bounded], strict=True):
            arrow = {"arrowstyle": "<-", "color": look["color"], "linewidth": 0.9}
            ax.annotate("", spot, (0, 14), textcoords="offset points", arrowprops=arrow)
    if rows["lower_bound"].any():
        ax.text(0.98, 0.02, _LOWER_BOUND, transform=ax.transAxes, ha="right", size=style.SMALL)
    low, high = sweep_extent(sweep, metric)
    if metric == wording.promised(sweep.table["metric"]) and "fusion.risk" not in sweep.keys:
        risk = sweep.scenario.fusion.risk * 100
        ax.axhline(risk, color=MUTED, linewidth=0.9, linestyle=":")
        high = max(high, risk)
    scales.set_range(ax, low, high)
    if scale == "log":
        ax.set_xscale("log")
        ax.minorticks_off()
    if scale != "linear":
        _name_ticks(ax, "x", places, values)
    ax.set(xlabel=literal(key, 44), ylabel=literal(wording.label_with_unit(metric), 44))
    return finish(ax)


def plot_heat_map(
    ax: Axes,
    sweep: Sweep,
    metric: str = "accuracy",
    strategy: str | None = None,
    at: Mapping[str, object] | None = None,
) -> Axes:
    """One strategy's mean over two keys, on a scale shared by all. Brighter is better.

    Parameters
    ----------
    ax, sweep, metric, at : as for `plot_sweep`.
    strategy : its name; by default the first.
    """
    rows, (across, up) = _slice(sweep, metric, at, free=2)
    strategies = Lineup.of_sweep(sweep).labels
    strategy = next(iter(strategies)) if strategy is None else strategy
    if strategy not in strategies:
        raise ValueError(f"the sweep has no strategy {strategy!r}; it has {', '.join(strategies)}")
    xs, ys = (axis_of(list(rows[key].unique()))[0] for key in (across, up))
    own = rows[rows["strategy"] == strategy].drop_duplicates([across, up])
    means = own.pivot(index=up, columns=across, values="mean").reindex(index=ys, columns=xs)
    bounds = own.pivot(index=up, columns=across, values="lower_bound").reindex(index=ys, columns=xs)
    factor, (low, high) = wording.scale(metric), sweep_extent(sweep, metric)
    image = ax.imshow(
        means.to_numpy(float) * factor,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        cmap="viridis" if metric_of(metric).higher_is_better else "viridis_r",
        vmin=low,
        vmax=high,
    )
    bar = ax.figure.colorbar(image, ax=ax, pad=0.02)
    bar.ax.tick_params(labelsize=style.SMALL, length=2)
    if len(xs) <= 6 and len(ys) <= 10:
        for (row, column), value in np.ndenumerate(means.to_numpy(float)):
            red, green, blue, _ = image.cmap(image.norm(value * factor))
            dark = math.isfinite(value) and 0.3 * red + 0.6 * green + 0.1 * blue < 0.5
            sign = ">" if math.isfinite(value) and bounds.iloc[row, column] else ""
            number = sign + wording.digits(metric, value)
            text = ax.text(column, row, number, ha="center", va="center")
            text.set(size=style.SMALL - 1, color="white" if dark else INK)
    _name_ticks(ax, "x", np.arange(len(xs)), xs)
    _name_ticks(ax, "y", np.arange(len(ys)), ys)
    ax.set(xlabel=literal(across, 40), ylabel=literal(up, 36))
    label = wording.label_with_unit(metric) + (", at least" if own["lower_bound"].any() else "")
    ax.set_title(f"{literal(strategies[strategy])}\n{literal(label, 44)}")
    return finish(ax)


def sweep_figure(sweep: Sweep) -> Figure:
    """Curves for one key, and heat maps for two.

    With more, a row of curves along the first key for each of the first 12 settings of the others.

    Parameters
    ----------
    sweep : from `sweep_result`.
    """
    title = f"{sweep.scenario.name}: {titles.of_sweep(sweep)}"
    strategies = list(Lineup.of_sweep(sweep).labels)
    metrics = wording.in_order(sweep.table.dropna(subset="mean")["metric"])
    if len(sweep.keys) == 1:
        left_out = {"total_conflicts"}
        if not sweep.scenario.unknown_classes and "fusion.false_alarm" not in sweep.keys:
            left_out.add("false_alarm")
        metrics = [name for name in metrics if name not in left_out]
        figure, axes = _grid(math.ceil(len(metrics) / 3), 3)
        for ax, metric in zip(axes.flat, metrics, strict=False):
            plot_sweep(ax, sweep, metric)
        for ax in axes.flat[len(metrics) :]:
            ax.remove()
        return with_title_and_legend(figure, f"{title}; 95% bands", Lineup.of_sweep(sweep))
    requirements = [name for name in metrics if MEETS in name]
    metrics = list(dict.fromkeys([*wording.main_metrics(metrics), *requirements]))
    if len(sweep.keys) == 2:
        figure, axes = _grid(len(strategies), len(metrics))
        for (row, column), ax in np.ndenumerate(axes):
            plot_heat_map(ax, sweep, metrics[column], strategies[row])
        return with_title_and_legend(figure, f"{title}; brighter is better", None)
    others = (
        tables.with_settings_as_text(sweep)[list(sweep.keys[1:])]
        .drop_duplicates()
        .to_dict("records")
    )
    if len(others) > MOST_ROWS:
        title = f"First {MOST_ROWS} of {len(others)} settings of {title}"
    figure, axes = _grid(min(len(others), MOST_ROWS), len(metrics))
    for (row, column), ax in np.ndenumerate(axes):
        ax.set_title("\n".join(literal(f"{k} = {v}", 44) for k, v in others[row].items()))
        plot_sweep(ax, sweep, metrics[column], others[row])
    return with_title_and_legend(figure, title, Lineup.of_sweep(sweep))


def sweep_extent(sweep: Sweep, metric: str) -> tuple[float, float]:
    """Over the whole grid, so that all the panels of a metric can be compared."""
    rows = sweep.table[sweep.table["metric"] == metric]
    return scales.extent(metric, rows, len(sweep.scenario.classes))


def _grid(rows: int, columns: int) -> tuple[Figure, NDArray[Any]]:
    figure = Figure(figsize=(3.4 * columns, 2.7 * rows + 0.6), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def _slice(
    sweep: Sweep, metric: str, at: Mapping[str, object] | None, free: int
) -> tuple[pd.DataFrame, list[str]]:
    """The rows of one metric at the given values, and the keys that still vary."""
    at = at or {}
    keys = [key for key in sweep.keys if key not in at]
    if len(keys) != free or not set(at) <= set(sweep.keys):
        known = ", ".join(sweep.keys)
        raise ValueError(f"`at` must give values for all but {free} of the sweep's keys: {known}")
    rows = tables.with_settings_as_text(sweep)
    for key, value in {"metric": metric, **at}.items():
        rows = rows[rows[key] == wording.setting(value)]
        if rows.empty:
            raise ValueError(f"the sweep has no {key} {value!r}")
    return rows, keys


def _name_ticks(ax: Axes, axis: str, places: NDArray[np.generic], values: Sequence[str]) -> None:
    every = math.ceil(len(values) / _MOST_LABELS)
    names = [literal(value, 18) for value in values[::every]]
    if axis == "y":
        ax.set_yticks(places[::every], names)
    elif len(names) * max(map(len, names)) > 32:
        ax.set_xticks(places[::every], names, rotation=35, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(places[::every], names)
