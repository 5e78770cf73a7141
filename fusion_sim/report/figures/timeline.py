"""The timeline picture and its panels."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation
from rich.cells import cell_len

from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.experiment import Run, Testimony, Timeline
from fusion_sim.fusion import Status
from fusion_sim.report import story, titles
from fusion_sim.report.figures import style
from fusion_sim.report.figures.scales import TimeAxis, bars
from fusion_sim.report.figures.style import FAINT, INK, MUTED, colour, finish, literal, marker
from fusion_sim.report.figures.tasking import AIMS, draw_aims
from fusion_sim.report.figures.tracks import MAY_SWAP, SWAP, draw_track
from fusion_sim.report.strategies import counts_votes
from fusion_sim.scenes.scene import Aim

MOST_TARGETS = 24
_POINTS = 1000  # along a curve
_MARKS = 70  # along a sensor's row
_JOINED = 40  # spells of the truth, at most, are drawn as one line
_LETTER = 0.013  # the share of the time axis that one takes
_UNSEEN = 0.05  # a difference in gap that is too small to see
_NONE = "none of these"
_DOUBTS: dict[str, dict[str, Any]] = {
    "distrusted": {"facecolor": "#f0f0f0", "edgecolor": "#a8a8a8", "hatch": "////"},
    "set aside: stuck": {"facecolor": "#dfe3f0", "edgecolor": "#9aa3c4", "hatch": "---"},
    "set aside: erratic": {"facecolor": "#fbe3d4", "edgecolor": "#e0a581", "hatch": "xxx"},
    "set aside: conflicting": {"facecolor": "#eadcf0", "edgecolor": "#b592c4", "hatch": "|||"},
}
_IN_USE: dict[str, Any] = {"facecolor": "#e6f3e6"}
_FAULT: dict[str, Any] = {"color": "#c1121f", "linewidth": 1.6}
_MARGIN: dict[str, Any] = {"linewidth": 1, "linestyle": ":"}
_WIDENED: dict[str, Any] = {"alpha": 0.18, "linewidth": 0}
_TRUTH: dict[str, Any] = {"color": INK, "linewidth": 1.1, "linestyle": (0, (3, 1.5))}


def plot_gaps(ax: Axes, run: Run, target: str | None = None) -> Axes:
    """Why classes go: each one's gap to the leader, and its margin while it is in the set.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `run` or `recognise`.
    target : its name; by default the first.
    """
    timeline, axis = _chosen(run, target)
    exits = story.turns(timeline.in_set, before=True) & ~timeline.in_set
    margins = np.full(len(run.classes), np.inf) if run.thresholds is None else run.thresholds
    # Gaps grow without end, so the panel stops soon after the depth at which classes go.
    depths = timeline.gap[exits] if run.thresholds is None else margins
    deepest = depths[np.isfinite(depths)].max(initial=0)
    depth = 1.4 * deepest if deepest > 0 else 5
    starts = axis.groups(timeline.times, _POINTS)
    times = timeline.times[starts]
    gaps = np.minimum(np.maximum.reduceat(timeline.gap, starts), 10 * depth)
    exits = np.logical_or.reduceat(exits, starts)
    shown = exits | np.logical_or.reduceat(timeline.in_set, starts)
    colours = [colour(index) for index in range(len(run.classes))]
    courses = [np.column_stack([times, own]) for own in gaps.T]
    ax.add_collection(LineCollection(courses, colors=colours, linewidths=0.7, alpha=0.35))
    bounds = np.where(shown & np.isfinite(margins), margins, np.nan)
    lines = [np.column_stack([times, own]) for own in bounds.T]
    ax.add_collection(LineCollection(lines, colors=colours, **_MARGIN))
    widened = np.logical_or.reduceat(_kept_past_margin(run, timeline), starts)
    for index in np.flatnonzero(widened.any(axis=0)).tolist():
        until_it_goes = widened[:, index] | exits[:, index] & np.append(False, widened[:-1, index])
        depths = np.where(until_it_goes, np.maximum(gaps[:, index], margins[index]), np.nan)
        ax.fill_between(times, margins[index], depths, color=colour(index), **_WIDENED)
    for index, name in enumerate(run.classes):
        ax.plot(
            times,
            np.where(shown[:, index], gaps[:, index], np.nan),
            color=colour(index),
            linewidth=2 if name in timeline.truth else 1.1,
            marker=marker(index),
            markersize=4.5,
            markevery=np.flatnonzero(exits[:, index]).tolist(),
            label=literal(name),
        )
    # A class that goes at a gap below the panel has its mark on the floor.
    sunk = exits & (gaps > depth)
    for index in np.flatnonzero(sunk.any(axis=0)).tolist():
        look: dict[str, Any] = {"color": colour(index), "marker": marker(index), "markersize": 4.5}
        when = times[sunk[:, index]]
        ax.plot(when, np.full(len(when), depth), linestyle="", clip_on=False, zorder=3, **look)
    if run.thresholds is None:
        remark = "a class goes once it trails whichever sensor is left out"
        ax.text(1, 0.02, remark, transform=ax.transAxes, ha="right", size=style.SMALL, color=MUTED)
    ax.set_yticks(
        [tick for tick in MaxNLocator(4, steps=[1, 2, 5]).tick_values(0, depth) if tick <= depth]
    )
    in_votes = counts_votes(run.scenario, run.strategy)
    label = "Votes behind the leader" if in_votes else "Gap to the leader"
    ax.set(ylim=(depth, -0.04 * depth), ylabel=label)
    return finish(axis.apply(ax))


def _kept_past_margin(run: Run, timeline: Timeline) -> Flags:
    """(steps, classes) Margins widen while a sensor is silent or in doubt, and on a long track."""
    margins = np.inf if run.thresholds is None else run.thresholds
    return np.asarray(timeline.in_set & (timeline.gap > margins + _UNSEEN))


def plot_beliefs(ax: Axes, run: Run, target: str | None = None) -> Axes:
    """Each class's band from belief to plausibility, around its pignistic probability.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `run` or `recognise`.
    target : its name; by default the first.
    """
    timeline, axis = _chosen(run, target)
    starts = axis.groups(timeline.times, _POINTS)
    times = timeline.times[starts]
    low = np.minimum.reduceat(timeline.belief, starts)
    high = np.maximum.reduceat(timeline.plausibility, starts)
    count, truths = len(run.classes), set(timeline.truth)
    outlines = [
        np.column_stack([np.r_[times, times[::-1]], np.r_[low[:, index], high[::-1, index]]])
        for index in range(count)
    ]
    colours = [colour(index) for index in range(count)]
    ax.add_collection(PolyCollection(outlines, facecolors=colours, alpha=0.2, linewidths=0))
    spaced = axis.groups(times, 9)[1:]
    for index, name in enumerate(run.classes):
        probability = timeline.probability[starts, index]
        marked = np.union1d(spaced, [probability.argmax()]) if len(times) else spaced
        ax.plot(
            times,
            probability,
            color=colour(index),
            linewidth=1.8 if name in truths else 0.9,
            marker=marker(index),
            markersize=3.5,
            markevery=marked[probability[marked] > 0.04].tolist(),  # none in the crowd at zero
            zorder=3 if name in truths else 2,
            label=literal(name),
        )
    ax.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    ax.set(ylim=(-0.03, 1.03), ylabel="Belief to plausibility")
    return finish(axis.apply(ax))


def plot_hindsight(ax: Axes, run: Run, target: str | None = None) -> Axes:
    """The classes' probabilities given the whole recording, stacked, with the stretches' names.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `recognise`.
    target : its name; by default the first.
    """
    timeline, axis = _chosen(run, target)
    if timeline.hindsight is None:
        raise ValueError("only the result of `recognise` is judged in hindsight")
    shares = np.column_stack([timeline.hindsight * ~timeline.unknown[:, None], timeline.unknown])
    starts = axis.groups(timeline.times, _POINTS)
    means = np.add.reduceat(shares, starts) / np.diff(starts, append=len(shares))[:, None]
    colours = [*(colour(index) for index in range(len(run.classes))), MUTED]
    edges, heights = axis.edges[[*starts, -1]], np.vstack([means, means[-1]]).T
    ax.stackplot(edges, heights, colors=colours, step="post", alpha=0.6, linewidth=0)
    for before, after in pairwise(timeline.segments):
        if before.end < after.start:  # a pause in the recording
            ax.axvspan(before.end, after.start, color="white", linewidth=0)
    for segment in timeline.segments:
        left, right = axis.share(segment.start), axis.share(segment.end)
        if right - left > 2 * _LETTER:
            name = literal(segment.label)
            is_wide = right - left > _LETTER * cell_len(name)
            text = ax.text((left + right) / 2, 0.5, name, transform=ax.transAxes, clip_on=True)
            text.set(ha="center", va="center", size=style.SMALL, rotation=0 if is_wide else 90)
    ax.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    ax.set(ylim=(0, 1), ylabel="In hindsight")
    return finish(axis.apply(ax))


def plot_hypothesis_set(ax: Axes, run: Run, target: str | None = None) -> Axes:
    """A bar for each class while it is in the set, and a dashed line along the truth.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `run` or `recognise`.
    target : its name; by default the first.
    """
    timeline, axis = _chosen(run, target)
    names, edges = _set_rows(run, timeline), axis.edges
    flags = np.column_stack([timeline.in_set, timeline.unknown])[:, : len(names)]
    colours = [*(colour(index) for index in range(len(run.classes))), MUTED]
    spells, rows = bars(flags, edges, 0.36)
    shades = [colours[row] for row in rows]
    # The outline keeps a spell visible when it is shorter than a pixel.
    ax.add_collection(PolyCollection(spells, color=shades, alpha=0.6, linewidths=0.2))
    for index in range(len(run.classes)):
        _key(ax, index)
    path: list[tuple[float, float]] = []
    truths = story.truth_spells(timeline)
    for start, end, name in truths:
        row = run.classes.index(name) if name in run.classes else len(run.classes)
        # The line breaks where the truth is unknown, and where its steps would hide the bars.
        if path and (path[-1][0] < edges[start] or len(truths) > _JOINED):
            path.append((edges[start], np.nan))
        path += [(edges[start], row), (edges[end], row)]
    ax.plot(*np.reshape(path, (-1, 2)).T, **_TRUTH)
    _name_rows(ax, names, "Hypothesis set", pad=12)
    for label, name in zip(ax.get_yticklabels(), names, strict=True):
        label.set_fontweight("bold" if name in timeline.truth else "normal")
    return finish(axis.apply(ax))


def plot_categories(ax: Axes, run: Run, target: str | None = None) -> Axes:
    """Each category's belief (dark) and plausibility (light), underlined while it is declared.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `run` or `recognise`.
    target : its name; by default the first.
    """
    timeline, axis = _chosen(run, target)
    _draw_categories(ax, run, timeline, axis)
    _name_rows(ax, list(timeline.categories), "Belief in")
    return finish(axis.apply(ax))


def _draw_categories(ax: Axes, run: Run, timeline: Timeline, axis: TimeAxis) -> None:
    """A row for each category, filled to its belief and its plausibility, and its declarations."""
    if not len(timeline.times):
        return
    starts = axis.groups(timeline.times, _POINTS)
    times = np.append(timeline.times[starts], axis.edges[-1:])
    for row, (name, bounds) in enumerate(timeline.categories.items()):
        floor, (belief, plausibility) = row + 0.3, bounds[[*starts, -1]].T
        for values, shade in ((plausibility, FAINT), (belief, "#8c8c8c")):
            ax.fill_between(times, floor, floor - 0.7 * values, color=shade, step="post", lw=0)
        spells, _ = bars(story.declared(run, timeline, name)[:, None], axis.edges, 0.06)
        outlines = [each + np.array([0, row + 0.42]) for each in spells]
        ax.add_collection(PolyCollection(outlines, color=INK, linewidths=0.2))


def _plot_track(ax: Axes, run: Run, target: str | None = None) -> Axes:
    timeline, axis = _chosen(run, target)
    draw_track(ax, timeline, axis)
    _name_rows(ax, ["track"], "")
    return finish(axis.apply(ax))


def plot_conflict(ax: Axes, run: Run, target: str | None = None) -> Axes:
    """The conflict between the sensors' accumulated evidence.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `run` or `recognise`.
    target : its name; by default the first.
    """
    timeline, axis = _chosen(run, target)
    starts = axis.groups(timeline.times, _POINTS)
    times, peaks = timeline.times[starts], np.maximum.reduceat(timeline.conflict, starts)
    ax.fill_between(times, peaks, color=FAINT, linewidth=0)
    ax.plot(times, peaks, color=MUTED, linewidth=1)
    ax.set(ylim=(0, 1.05), yticks=[0, 1], ylabel="Conflict")
    return finish(axis.apply(ax))


def plot_sensors(ax: Axes, run: Run, target: str | None = None) -> Axes:
    """The class that each report favoured, over its sensor's health and under injected faults.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `run` or `recognise`.
    target : its name; by default the first.
    """
    timeline, axis = _chosen(run, target)
    in_use, _ = bars(~story.unheeded(timeline) & ~story.unused(timeline), axis.edges, 0.46)
    ax.add_collection(PolyCollection(in_use, linewidths=0, zorder=0.4, **_IN_USE))
    for name, flags in _doubts(timeline).items():
        spells, _ = bars(flags, axis.edges, 0.46)
        ax.add_collection(PolyCollection(spells, linewidths=0, **_DOUBTS[name]))
    draw_aims(ax, run, timeline)
    said = [np.empty((0, 4))]
    for row, (sensor, unused) in enumerate(zip(run.sensors, story.unused(timeline), strict=True)):
        if unused:
            middle = {"transform": ax.get_yaxis_transform(), "ha": "center", "va": "center"}
            ax.text(0.5, row, "no say of its own", middle, size=style.SMALL, color=MUTED)
        elif sensor in timeline.looks and len(timeline.looks[sensor].measured):
            said.append(_favoured(timeline.looks[sensor], axis, row))
    times, rows, favoured, sureness = np.concatenate(said).T
    for index in np.unique(favoured).astype(int).tolist():
        own = favoured == index
        pen: dict[str, Any] = {"color": colour(index), "marker": marker(index), "linewidths": 0}
        if index < 0:  # the report favoured no class
            pen = {"color": MUTED, "marker": "|", "linewidths": 0.5}
        ax.scatter(times[own], rows[own], s=7 + 25 * sureness[own], clip_on=False, **pen)
    _draw_faults(ax, run, axis)
    _name_rows(ax, run.sensors, "Sensors")
    return finish(axis.apply(ax))


def _favoured(looks: Testimony, axis: TimeAxis, row: int) -> Floats:
    """For each mark in a sensor's row: its time, its height, its class or -1, and its sureness."""
    times, support = _marks(looks, axis)
    best, even = support.max(axis=1), 1 / support.shape[1]
    sureness = (best - even) / max(1 - even, 0.5)
    leads = (support == best[:, None]) & (sureness > 1e-9)[:, None]
    report, column = np.nonzero(np.column_stack([~leads.any(axis=1), leads]))
    # The classes of a group lead together, and their marks share the row's height.
    marks_in_report = np.bincount(report)[report]
    place_in_report = np.arange(len(report)) - report.searchsorted(report)
    offset = (place_in_report + 0.5) / marks_in_report - 0.5
    return np.column_stack([times[report], row + 0.7 * offset, column - 1, sureness[report]])


def _draw_faults(ax: Axes, run: Run, axis: TimeAxis) -> None:
    """A named line along the top of a sensor's row for each fault."""
    for sensor, spells in story.faults(run).items():
        top = run.sensors.index(sensor) - 0.44
        named: dict[float, list[str]] = {}
        for spell in spells:
            start, end = max(spell.start, axis.start), min(spell.end, axis.edges[-1])
            if start < end:
                ax.plot([start, end], [top, top], marker=3, markersize=3.5, **_FAULT)
                # Names that would run into each other are joined.
                place = next((p for p in named if axis.share(start) - p < 0.15), axis.share(start))
                named.setdefault(place, []).append(spell.label)
        for place, labels in named.items():
            name = literal("; ".join(dict.fromkeys(labels)), 40)
            text = ax.text(place + 0.006, top + 0.04, name, transform=ax.get_yaxis_transform())
            text.set(size=style.SMALL - 1, color=_FAULT["color"], va="top", clip_on=True)
            text.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 0.4, "alpha": 0.8})


def timeline_figure(run: Run, targets: Sequence[str] | None = None) -> Figure:
    """The whole timeline, with a set of panels for each target.

    Parameters
    ----------
    run : from `run` or `recognise`.
    targets : their names; by default the first 24.
    """
    chosen = [_chosen(run, name)[0] for name in targets or ()] or run.timelines[:MOST_TARGETS]
    # Sizes are inches, worked out here because a layout engine would double the time to draw.
    set_rows = [_set_rows(run, timeline) for timeline in chosen] or [run.classes]
    names = [*max(set_rows, key=len), *run.sensors]
    categories = list(chosen[0].categories) if chosen else []
    left = 0.65 + 0.072 * max(cell_len(literal(name)) for name in [*names, *categories])
    sensor_height = 0.36 if story.faults(run) else 0.17  # a fault's name needs room
    set_height = max(0.17 * (len(names) - len(run.sensors)), 0.95)
    heights, gap = [1.9, set_height, max(sensor_height * len(run.sensors), 0.95)], 0.13
    panels = [
        plot_hindsight if run.is_recognition else plot_gaps,
        plot_hypothesis_set,
        plot_sensors,
    ]
    if categories:
        panels.insert(2, plot_categories)
        heights.insert(2, max(0.3 * len(categories), 0.65))
    if any(timeline.association for timeline in chosen):
        panels.insert(2, _plot_track)
        heights.insert(2, 0.22)
    keys = _keys(run, chosen)
    plot_width, above, below, head = 5.6, 0.35, 0.4, 0.3
    cell_width = left + plot_width + 0.3
    cell_height = above + sum(heights) + len(panels) * gap + below
    rows = max(math.isqrt(len(chosen)), 1)
    columns = max(math.ceil(len(chosen) / rows), 1)
    key_columns = min(len(keys), 4 * columns)
    foot = 0.12 + 0.18 * math.ceil(len(keys) / key_columns)
    width, height = columns * cell_width, head + rows * cell_height + foot
    figure = Figure(figsize=(width, height))
    figure.set_layout_engine("none")
    for place, timeline in enumerate(chosen):
        x = (place % columns * cell_width + left) / width
        top = height - head - place // columns * cell_height - above
        title = literal(story.heading(timeline), 70)
        figure.text(x, (top + 0.08) / height, title, size=style.NORMAL + 1, weight="bold")
        for panel, high in zip(panels, heights, strict=True):
            ax = figure.add_axes((x, (top - high) / height, plot_width / width, high / height))
            ax.set_autoscale_on(False)  # each panel sets its limits
            panel(ax, run, timeline.target)
            ax.yaxis.set_label_coords((0.3 - left) / plot_width, 0.5)
            if panel is not plot_sensors:
                _without_time_labels(ax)
            top -= high + gap
    title = f"{literal(run.scenario.name)}: {literal(titles.of_run(run), 80)}"
    if len(chosen) < len(run.timelines):
        title += f" ({len(chosen)} of {len(run.timelines)} targets)"
    figure.text(0.15 / width, 1 - 0.22 / height, title, size=style.NORMAL, color=MUTED)
    style.with_fonts(figure.texts)
    style.legend(figure, list(keys.values()), list(keys), loc="lower center", ncols=key_columns)
    return figure


def _without_time_labels(ax: Axes) -> None:
    """One line of marks looks like the axis's own ticks, and is drawn in far less time."""
    start, end = ax.get_xlim()
    ticks = [tick for tick in ax.xaxis.get_majorticklocs() if start <= tick <= end]
    look: dict[str, Any] = {"marker": TICKDOWN, "ms": style.TICK, "mew": 0.8, "color": MUTED}
    marks = Line2D(ticks, [0] * len(ticks), ls="", transform=ax.get_xaxis_transform(), **look)
    ax.figure.add_artist(marks)
    ax.xaxis.set_visible(False)


def _keys(run: Run, chosen: Sequence[Timeline]) -> dict[str, Artist]:
    """The legend, of only what these targets' panels show."""
    keys: dict[str, Artist] = {}
    if run.thresholds is not None and not run.is_recognition:
        keys["a class's margin"] = Line2D([], [], color=MUTED, **_MARGIN)
        if any(_kept_past_margin(run, timeline).any() for timeline in chosen):
            keys["margin widened"] = Patch(color=MUTED, **_WIDENED)
    if any(any(timeline.truth) for timeline in chosen):
        keys["true class"] = Line2D([], [], **_TRUTH)
    keys["favoured (larger: surer)"] = Line2D([], [], color=MUTED, marker="o", ls="", ms=4)
    keys["sensor in use"] = Patch(linewidth=0, **_IN_USE)
    for name, look in _DOUBTS.items():
        if any(_doubts(timeline)[name].any() for timeline in chosen):
            keys[name] = Patch(linewidth=0, **look)
    if story.faults(run):
        keys["injected fault"] = Line2D([], [], **_FAULT)
    if any(timeline.categories for timeline in chosen):
        keys["declared"] = Line2D([], [], color=INK, linewidth=2.5)
    if any(timeline.association for timeline in chosen):
        keys["tracks may swap"] = Patch(linewidth=0, **MAY_SWAP)
        keys["change of track"] = Line2D([], [], **SWAP)
    for name, look in AIMS.items():
        if any((a == Aim[name.upper()]).any() for each in chosen for a in each.aims.values()):
            keys[name] = Patch(linewidth=0, **look)
    return keys


def _chosen(run: Run, target: str | None) -> tuple[Timeline, TimeAxis]:
    for timeline in run.timelines:
        if target in (None, timeline.target):
            return timeline, TimeAxis.of(timeline)
    known = ", ".join(timeline.target for timeline in run.timelines)
    raise ValueError(f"the run has no target {target!r}; it has {known}")


def _doubts(timeline: Timeline) -> dict[str, Flags]:
    aside = [timeline.status == each for each in (Status.STUCK, Status.ERRATIC, Status.CONFLICTING)]
    distrusted = story.distrusted(timeline) & (timeline.status != Status.CONFLICTING)
    return dict(zip(_DOUBTS, (distrusted, *aside), strict=True))


def _set_rows(run: Run, timeline: Timeline) -> tuple[str, ...]:
    strange = timeline.unknown.any() or not set(timeline.truth) <= {*run.classes, ""}
    return (*run.classes, _NONE) if strange else run.classes


def _key(ax: Axes, index: int) -> None:
    """A class's marker beside its name, which makes the panel the legend of the others."""
    look: dict[str, Any] = {"color": colour(index), "marker": marker(index), "markersize": 4.5}
    beside = ax.get_yaxis_transform() + ScaledTranslation(-0.09, 0, ax.figure.dpi_scale_trans)
    ax.plot([0], [index], transform=beside, clip_on=False, **look)


def _name_rows(ax: Axes, names: Sequence[str], title: str, pad: float = 4) -> None:
    ax.set_yticks(range(len(names)), [literal(name) for name in names])
    ax.set(ylim=(len(names) - 0.45, -0.55), ylabel=title)
    ax.tick_params(axis="y", left=False, pad=pad)


def _marks(looks: Testimony, axis: TimeAxis) -> tuple[Floats, Floats]:
    """Times and support of reports; of their means in short spells, where they would overlap."""
    starts = axis.groups(looks.measured, _MARKS)
    counts = np.diff(starts, append=len(looks.measured))
    times = np.add.reduceat(looks.measured, starts) / counts
    return times, np.add.reduceat(looks.support, starts) / counts[:, None]
