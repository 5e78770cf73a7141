"""The interactive views of a page, and the numbers that their scripts draw.

A run's flags (the hypothesis set, "none of these", distrust) are kept for every step, as bits.
Its numbers are kept for as many steps, called frames, as fit in `BUDGET`.
"""

import base64
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.experiment import Comparison, Run, Sweep, Testimony, Timeline
from fusion_sim.fusion import Status
from fusion_sim.report import story, strategies, tables, track_story, wording
from fusion_sim.report.figures import style
from fusion_sim.report.figures.comparison import CURVES, curve, curve_extent
from fusion_sim.report.figures.sweep import axis_of, sweep_extent
from fusion_sim.report.parts import View
from fusion_sim.report.strategies import Lineup
from fusion_sim.scenario import Scenario, Sensor
from fusion_sim.scenario.target import middle
from fusion_sim.scenes.scene import Aim
from fusion_sim.world.zones import outline_of

BUDGET = 5_000_000  # bytes
_FEWEST_FRAMES, _MOST_FRAMES = 20, 2000
_MOST_POINTS = 15_000  # of tracks, and of reports


def run_view(run: Run, stories: list[story.Story]) -> View:
    """A time slider tied to the map, the beliefs, the set and each sensor's evidence."""
    values = {
        "stories": stories,
        "leaves_one_out": strategies.strategy_of(run).set_rule == "leave_one_out",
        "forgetting": strategies.forgetting_of(run),
        "total_conflicts": story.total_conflicts(run),
    }
    scripts = ["target.js", "timeline.js", "map.js", "tracks.js", "evidence.js", "run.js"]
    return View("run.html", scripts, _of_run(run), values)


def comparison_view(comparison: Comparison) -> View:
    """Curves against time, with strategies to toggle."""
    values = {"title": "Against time", "remark": strategies.on_votes(comparison)}
    return View("curves.html", ["curves.js"], _of_comparison(comparison), values)


def sweep_view(sweep: Sweep) -> View:
    """Curves along a sweep's first key, at each setting of the others."""
    return View("curves.html", ["curves.js"], _of_sweep(sweep), {"title": "Curves", "remark": ""})


def _of_run(run: Run) -> dict[str, object]:
    times = np.unique(np.concatenate([[], *(timeline.times for timeline in run.timelines)]))
    classes, sensors = len(run.classes), len(run.sensors)
    frame_bytes = 16 * classes + 4 * sensors * (classes + 4) + 16 + 6 * len(run.scenario.categories)
    frames = BUDGET // (frame_bytes * max(len(run.timelines), 1))
    frames = min(max(frames, _FEWEST_FRAMES), _MOST_FRAMES)
    places: dict[str, dict[str, Any]] = {
        sensor.name: _place_of(sensor, run.scenario) for sensor in run.scenario.sensors
    }
    centre = {"position": np.mean([each["position"] for each in places.values()], axis=0).tolist()}
    for name, spells in story.faults(run).items():
        places[name]["faults"] = [asdict(spell) for spell in spells]
    return {
        "colours": style.COLOURS,
        "markers": style.MARKERS,
        "votes": strategies.counts_votes(run.scenario, run.strategy),
        "times": times,
        "classes": run.classes,
        "categories": [
            {"name": name, "classes": members}
            for name, members in run.scenario.category_classes.items()
        ],
        "thresholds": run.thresholds,
        "unit": run.scenario.distance_unit,
        "deadlines": [
            {"name": each.name, "points": outline_of(each.before)}
            for each in run.scenario.requirements
            if each.before
        ],
        # Sensors that are joined into one stand together in their middle.
        "sensors": [{"name": s, "faults": [], **places.get(s, centre)} for s in run.sensors],
        "targets": [_of_target(run, timeline, times, frames) for timeline in run.timelines],
        "tracker": _of_tracker(run) if len(run.scans) else None,
    }


def _of_tracker(run: Run) -> dict[str, object]:
    """Rows that begin with a time and a place, thinned where there are too many."""
    tracks, scans = (each[:: len(each) // _MOST_POINTS + 1] for each in (run.tracks, run.scans))
    return {
        "reports": scans[["time", "x", "y", "bearing", "track"]].to_numpy(float),
        "tracks": [
            {"number": number, "points": own[["time", "x", "y"]].to_numpy()}
            for number, own in tracks.groupby("track")
        ],
        "swaps": [
            [each.times[step], *each.positions[step]]
            for each in run.timelines
            if each.positions is not None
            for step, _, _ in track_story.swaps(each)
        ],
    }


def _place_of(sensor: Sensor, scenario: Scenario) -> dict[str, Any]:
    """Where a sensor is, and how far it sees. Any drawn number is at its middle."""
    place: dict[str, Any] = {"position": sensor.places[0], "range": sensor.longest_range}
    if isinstance(sensor.range, dict):
        names = [*scenario.classes, *scenario.unknown_classes]
        place["ranges"] = dict(zip(names, scenario.by_class(sensor.range, 0), strict=True))
    if sensor.waypoints:
        place["route"] = sensor.places
        place["route_times"] = [middle(each.time) for each in sensor.waypoints]
    return place | sensor.model_dump(include={"field_of_view"})


def frames_of(timeline: Timeline, most: int) -> Integers:
    """At most `most` steps: those where the set changes, and others evenly spread."""
    steps = np.arange(len(timeline.times))
    if len(steps) <= most:
        return steps
    changes = np.flatnonzero(story.turns(timeline.in_set, before=True).any(axis=1))
    # If there are too many, each class's first exit still comes before any other change.
    first_exits = np.unique(timeline.in_set.argmin(axis=0))
    room = most * 2 // 3
    wanted = np.union1d(first_exits[:room], _spread(changes, room - len(first_exits[:room])))
    return np.union1d(wanted, _spread(steps, most - len(wanted)))


def _spread(steps: Integers, count: int) -> Integers:
    places = np.linspace(0, len(steps) - 1, min(count, len(steps)))
    return steps.take(places.round().astype(np.intp))


def latest_reports(looks: Testimony, times: Floats) -> Integers:
    """At each time, the most recently measured report that has arrived; -1 before any has."""
    order = np.argsort(looks.arrived, kind="stable")
    newest = np.append(-1, np.maximum.accumulate(order))
    return newest[np.searchsorted(looks.arrived[order], times, side="right")]


def _of_target(run: Run, timeline: Timeline, times: Floats, most: int) -> dict[str, object]:
    frames = frames_of(timeline, most)
    support = np.full((len(frames), len(run.sensors), len(run.classes)), np.nan)
    measured, ignorance = np.full((2, *support.shape[:2]), np.nan)
    serial = np.full(measured.shape, -1)  # of the latest report: a jump is reports not shown
    for column, sensor in enumerate(run.sensors):
        if (looks := timeline.looks.get(sensor)) is not None:
            serial[:, column] = latest = latest_reports(looks, timeline.times[frames])
            heard, latest = latest >= 0, latest[latest >= 0]
            support[heard, column] = looks.support[latest]
            measured[heard, column] = looks.measured[latest]
            ignorance[heard, column] = looks.ignorance[latest]
    fused = ("belief", "plausibility", "probability", "gap", "trust")
    places = np.searchsorted(times, timeline.times)
    aims, association = np.zeros(timeline.status.shape, np.int64), timeline.association
    for sensor, own in timeline.aims.items():
        aims[:, run.sensors.index(sensor)] = own
    return {
        "name": timeline.target,
        "tasked": [sensor in timeline.aims for sensor in run.sensors],
        "first": places[:1].sum(),
        "steps": len(timeline.times),
        "truth": story.truth_spells(timeline),
        "segments": [(each.steps.start, each.steps.stop, each.label) for each in timeline.segments],
        "tracks": track_story.track_spells(timeline),
        "frames": frames,
        "unused": story.unused(timeline),
        "bits": {
            "inSet": _bits(timeline.in_set),
            "unknown": _bits(timeline.unknown),
            "distrusted": _bits(story.unheeded(timeline)),
            **{aim.name.lower(): _bits(aims == aim) for aim in Aim if aim and timeline.aims},
            "maySwap": _bits(association.swap_chance >= track_story.CLOSE) if association else "",
            "stuck": _bits(timeline.status == Status.STUCK),
            "erratic": _bits(timeline.status == Status.ERRATIC),
            "conflicting": _bits(timeline.status == Status.CONFLICTING),
        },
        "floats": {
            **{name: _floats(getattr(timeline, name)[frames], "<f4") for name in fused},
            "places": _floats(places if (np.diff(places) > 1).any() else [], "<f4"),
            "measured": _floats(measured, "<f4"),
            "serial": _floats(serial, "<f4"),
            "positions": _floats(
                [] if timeline.positions is None else timeline.positions[frames], "<f4"
            ),
        },
        "halves": {
            "categories": _floats([each[frames] for each in timeline.categories.values()], "<f2"),
            "support": _floats(support, "<f2"),
            "ignorance": _floats(ignorance, "<f2"),
            "sensorGap": _floats(timeline.sensor_gap[frames], "<f2"),
        },
    }


def _bits(flags: Flags) -> str:
    return base64.b64encode(np.packbits(flags, bitorder="little").tobytes()).decode()


def _floats(values: ArrayLike, dtype: str) -> str:
    with np.errstate(over="ignore"):  # what is too large becomes infinite, and is shown as such
        return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def _of_comparison(comparison: Comparison) -> dict[str, object]:
    lineup = Lineup.of_comparison(comparison)
    charts = []
    for metric, (label, factor) in CURVES.items():
        curves = [curve(comparison, name, metric) for name in lineup.labels]
        series = [{"x": rows["time"].to_numpy(), **_band(rows, factor)} for rows in curves]
        extent = curve_extent(comparison, metric)
        charts.append({"title": label, "extent": extent, "xLabel": "Time (s)", "series": series})
    return {**_legend(lineup), "views": [{"name": "", "charts": charts}]}


def _of_sweep(sweep: Sweep) -> dict[str, object]:
    table, lineup = tables.with_settings_as_text(sweep), Lineup.of_sweep(sweep)
    key, *others = sweep.keys
    names = list(lineup.labels)
    values, places, scale = axis_of(list(table[key].unique()))
    grid = pd.MultiIndex.from_product([names, values])
    shared = {"xLabel": key, "names": values, "places": places, "scale": scale}
    extents = {metric: sweep_extent(sweep, metric) for metric in wording.in_order(table["metric"])}
    views = []
    for setting, rows in table.groupby(others, sort=False) if others else [((), table)]:
        charts = []
        for metric in wording.in_order(rows["metric"]):
            own = rows[rows["metric"] == metric].drop_duplicates(["strategy", key])
            band = _band(own.set_index(["strategy", key]).reindex(grid), wording.scale(metric))
            parts = {name: part.reshape(len(names), -1) for name, part in band.items()}
            series = [
                {"x": places, **{name: part[index] for name, part in parts.items()}}
                for index in range(len(names))
            ]
            title = wording.label_with_unit(metric)
            if own["lower_bound"].any():
                title += ", at least"
            charts.append({"title": title, "extent": extents[metric], "series": series, **shared})
        name = ", ".join(f"{k} = {value}" for k, value in zip(others, setting, strict=True))
        views.append({"name": name, "charts": charts})
    return {**_legend(lineup), "views": views}


def _legend(lineup: Lineup) -> dict[str, object]:
    labels = lineup.labels
    colours, markers = zip(*style.strategy_pens(labels).values(), strict=True)
    return {
        "strategies": list(labels.values()),
        "colours": colours,
        "markers": markers,
        "limits": [name in lineup.limits for name in labels],
    }


def _band(rows: pd.DataFrame, factor: float) -> dict[str, Any]:
    return {key: (rows[key].to_numpy(float) * factor).round(4) for key in ("mean", "low", "high")}
