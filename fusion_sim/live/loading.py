"""Loading a recogniser. It is tried once, so that damage shows now and not in the midst of use."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from fusion_sim.core.clock import to_ticks
from fusion_sim.live.recogniser import LiveRecogniser
from fusion_sim.nodes import MassesNode, Node
from fusion_sim.recogniser import saving
from fusion_sim.recordings.features import feature_names
from fusion_sim.scenario import RecordedSensor


def load_recogniser(path: str | os.PathLike[str]) -> LiveRecogniser:
    """The recogniser that `save` or `fusion-sim train` wrote. No code in the file is ever run.

    Parameters
    ----------
    path : the file.
    """
    return saving.read(Path(path), _tried)


def _tried(**parts: Any) -> LiveRecogniser:
    live = LiveRecogniser(**parts)
    _require_agreement(live)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            _follow_a_target(LiveRecogniser(**parts))
    except ValueError as error:  # which would otherwise read as a fault in the user's looks
        raise ValueError(f"it fails on a look: {error}") from None
    return live


def _require_agreement(live: LiveRecogniser) -> None:
    """The nodes, the centre and what is kept of training must speak of the same things."""
    nodes, frame, trained = live.recogniser.nodes, live.centre.frame, live.provenance
    margins = live.centre.margins
    agrees = [
        live.period is None or to_ticks(live.period) > 0,
        all(isinstance(note, str) for note in live.notes),
        all(node.frame == frame for node in live.recogniser.sources.values()),
        margins is None or margins.shape == (len(live.centre.views), len(frame)),
        all(0 <= worth.discount <= 1 for worth in live.centre.reliability.values()),
        set(live.centre.sources) <= set(live.recogniser.sources),
    ]
    if trained is not None:
        recorded = {s.name for s in trained.scenario.sensors if isinstance(s, RecordedSensor)}
        agrees += [
            margins is not None,
            trained.layout is None
            or {feed.name for feed in trained.layout.sensors} >= recorded & set(nodes),
            tuple(trained.scenario.classes) == tuple(frame.classes),
            {sensor.name for sensor in trained.scenario.sensors} >= set(nodes),
        ]
    for feed in trained.layout.sensors if trained and trained.layout else ():
        agrees.append(len(set(feed.columns)) == len(feed.columns) > 0)
        agrees.append(len(feed.medians) == (len(feed.columns) if feed.fills else 0))
        if feed.name in nodes and not feed.window_features:
            names = feature_names(feed.columns, feed.feature_set) if feed.window else feed.columns
            agrees.append(len(names) == _width(nodes[feed.name]))
    if not all(agrees):
        raise ValueError("its parts do not fit together")


def _follow_a_target(live: LiveRecogniser) -> None:
    """With every sensor, then with one, and then after a pause."""
    nodes, period = live.recogniser.nodes, live.period or 1
    for step, sensors in [(1, list(nodes)), (2, list(nodes)[:1]), (9, list(nodes))]:
        for sensor in sensors:
            width = _width(nodes[sensor])
            value = 1 / width if isinstance(nodes[sensor], MassesNode) else 0
            live.observe(sensor, "trial", step * period, np.full(width, value))
    estimate = live.estimate("trial")
    if not np.isfinite([*estimate.mass.probability(), estimate.conflict]).all():
        raise ValueError("its answer is no number")
    if live.provenance is not None:
        live.decide("trial")
    for sensor in live.centre.tasking.mounts if live.centre.tasking else ():
        live.next_look(sensor, ["trial", "other"], 10 * period)


def _width(node: Node) -> int:
    """How many features a node reads."""
    if names := getattr(node, "names", ()):
        return len(names)
    if inner := getattr(node, "inner", None) or getattr(node, "nodes", (None,))[0]:
        return _width(inner)
    if classifier := getattr(node, "classifier", None):
        return int(classifier.n_features_in_)
    return int(getattr(node, "width", 1))
