"""The map of a run's reports, tracks and swaps, and a target's tracks on its timeline."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fusion_sim.experiment import Run, Timeline
from fusion_sim.report import titles, track_story
from fusion_sim.report.figures import style
from fusion_sim.report.figures.scales import TimeAxis, bars
from fusion_sim.report.figures.style import FAINT, INK, MUTED, finish, literal

MAY_SWAP: dict[str, Any] = {"facecolor": "#f6d9a8"}
SWAP: dict[str, Any] = {"color": "#c1121f", "marker": "x", "linestyle": "", "markersize": 7}
_ROUTE: dict[str, Any] = {"color": FAINT, "linewidth": 5, "solid_capstyle": "round"}
_TAKEN: dict[str, Any] = {"marker": ".", "linestyle": "", "markersize": 2.5}
_SPARE: dict[str, Any] = {"color": MUTED, "marker": "+", "linestyle": "", "markersize": 3}
_MOST_REPORTS, _MOST_NAMES = 20_000, 24


def draw_track(ax: Axes, timeline: Timeline, axis: TimeAxis) -> None:
    """In one row: the target's tracks by number, where they may have swapped, and changes."""
    assert timeline.association is not None
    close = timeline.association.swap_chance >= track_story.CLOSE
    for flags, look in ((timeline.association.track > 0, {"facecolor": FAINT}), (close, MAY_SWAP)):
        spells, _ = bars(flags[:, None], axis.edges, 0.4)
        ax.add_collection(PolyCollection(spells, linewidths=0, **look))
    for start, end, number in track_story.track_spells(timeline):
        if axis.share(axis.edges[end]) - axis.share(axis.edges[start]) > 0.05:
            middle = (axis.edges[start] + axis.edges[end]) / 2
            ax.text(middle, 0, str(number), ha="center", va="center", size=style.SMALL)
    steps = [step for step, _, _ in track_story.swaps(timeline)]
    ax.plot(axis.edges[steps], np.zeros(len(steps)), **SWAP)


def plot_tracks(ax: Axes, run: Run) -> Axes:
    """A map of the targets' routes, the reports that give a place, the tracks, and their swaps.

    Parameters
    ----------
    ax : the Matplotlib axes to draw on, which are returned.
    run : from `run` or `recognise`, with a tracker.
    """
    routes = () if run.is_recognition else run.timelines
    for timeline in routes:
        assert timeline.positions is not None
        ax.plot(*timeline.positions.T, **_ROUTE)
        steps = [step for step, _, _ in track_story.swaps(timeline)]
        ax.plot(*timeline.positions[steps].T, zorder=4, **SWAP)
        if len(timeline.times) and len(routes) <= _MOST_NAMES:
            _name(ax, literal(timeline.target), timeline.positions[0], -9, INK)
    tracks = run.tracks.groupby("track")
    for place, (number, own) in enumerate(tracks):
        ax.plot(own["x"], own["y"], color=style.colour(place), linewidth=1.1, zorder=3)
        if len(tracks) <= _MOST_NAMES:
            _name(ax, f"track {number}", own[["x", "y"]].iloc[-1], 9, style.colour(place))
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.1)
    if len(run.scans):
        placed = run.scans[run.scans["bearing"].isna()]
        placed = placed[:: len(placed) // _MOST_REPORTS + 1]
        colours = {number: style.colour(place) for place, number in enumerate(tracks.groups)}
        for number, own in placed.groupby("track"):
            look = _TAKEN | {"color": colours[number]} if number in colours else _SPARE
            # Clutter lies far around, and would shrink the tracks if it set the limits.
            add = ax.add_artist if colours else ax.add_line
            add(Line2D(own["x"], own["y"], alpha=0.6, **look))
    unit = f" ({literal(run.scenario.distance_unit)})" if run.scenario.distance_unit else ""
    ax.set(xlabel=f"East{unit}", ylabel=f"North{unit}")
    return finish(ax)


def tracks_figure(run: Run) -> Figure:
    """`plot_tracks`, with a legend.

    Parameters
    ----------
    run : from `run` or `recognise`, with a tracker.
    """
    figure = Figure(figsize=(7, 5.6), layout="constrained")
    ax = plot_tracks(figure.add_subplot(), run)
    title = f"{literal(run.scenario.name)}: {literal(titles.of_run(run), 80)}"
    ax.set_title(title, loc="left", size=style.NORMAL, color=MUTED)
    keys: dict[str, dict[str, Any]] = {"track": {"color": INK, "linewidth": 1.1}}
    if not run.is_recognition:
        keys |= {"true route": _ROUTE, "change of track": SWAP}
        keys |= {"a track's report": _TAKEN | {"color": INK}, "other report": _SPARE}
    handles = [Line2D([], [], **look) for look in keys.values()]
    style.legend(figure, handles, list(keys), loc="outside lower center", ncols=len(keys))
    return figure


def _name(ax: Axes, text: str, place: Any, rise: float, colour: str) -> None:
    look: dict[str, Any] = {"ha": "center", "va": "center", "size": style.SMALL, "color": colour}
    style.with_fonts(
        [ax.annotate(text, tuple(place), (0, rise), textcoords="offset points", **look)]
    )
