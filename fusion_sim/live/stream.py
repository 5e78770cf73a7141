"""Following a stream of records, each a look or a table's row, in bounded memory."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from fusion_sim.core import limits
from fusion_sim.core.arrays import Floats
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed, quoted, unknown
from fusion_sim.live.features import by_name, numbers
from fusion_sim.live.recogniser import LiveRecogniser
from fusion_sim.live.times import tick_of
from fusion_sim.recordings import Layout
from fusion_sim.recordings.clocks import SECONDS
from fusion_sim.recordings.masses import completed
from fusion_sim.recordings.windows import OpenWindow

Record = Mapping[str, Any]


@dataclass
class _Target:
    origin: int  # its first record's tick: periods and windows count from there, as in a file
    windows: dict[str, OpenWindow] = field(default_factory=dict)
    time: object = None  # as its latest record gave it


class Follower:
    """Turns records into looks, as recordings were read in training, and answers with estimates."""

    def __init__(self, live: LiveRecogniser) -> None:
        self.live = live
        self.layout = (live.provenance and live.provenance.layout) or Layout(sensors=())
        self._feeds = {feed.name: feed for feed in self.layout.sensors}
        self._columns = {s: getattr(n, "names", ()) for s, n in live.recogniser.nodes.items()}
        self._columns |= {feed.name: feed.columns for feed in self.layout.sensors}
        self._targets: dict[Hashable, _Target] = {}  # the one heard of longest ago comes first

    def take(self, record: object) -> Iterator[Record]:
        """The estimate that a record brings, unless it completes no look."""
        if not isinstance(record, Mapping):
            raise InputError(f"expected an object in braces, found {quoted(record)}")
        name = _first(record, self.layout.episode, "target", otherwise="target")
        if not isinstance(name, str | int):
            raise InputError(f"a target is named by text or a whole number, not {quoted(name)}")
        if record.get("drop") is True:
            yield from self._drop(name)
            return
        time = _first(record, self.layout.time, "time")
        tick, readings = self._tick(time), self._readings(record)
        target = self._targets.pop(name, _Target(tick))
        self._targets[name] = target
        target.time, tick = time, tick - target.origin
        if len(self._targets) > limits.STREAM_TARGETS:
            oldest = next(iter(self._targets))
            warnings.warn(f"too many targets, so {oldest!r} is forgotten", stacklevel=2)
            yield from self._drop(oldest)
        heard = self._close(name, tick)
        for sensor, values in readings.items():
            if (feed := self._feeds.get(sensor)) and feed.window:
                target.windows.setdefault(sensor, OpenWindow(feed)).add(tick, values)
            else:
                heard |= self.live.observe(sensor, name, tick / TICKS_PER_SECOND, values)
        if heard:
            yield self._estimate(name)

    def finish(self) -> Iterator[Record]:
        """The estimates that the last windows bring."""
        for name in list(self._targets):
            yield from self._drop(name)

    def _drop(self, name: Hashable) -> Iterator[Record]:
        if name in self._targets and self._close(name, None):
            yield self._estimate(name)
        self._targets.pop(name, None)
        self.live.drop(name)

    def _close(self, name: Hashable, tick: int | None) -> bool:
        """Observe the windows that are over. Returns whether any counted."""
        heard = False
        for sensor, window in self._targets[name].windows.items():
            if look := window.close(tick):
                heard |= self.live.observe(sensor, name, *look)
        return heard

    def _tick(self, time: Any) -> int:
        if isinstance(time, int | float):
            return tick_of(time * SECONDS[self.layout.time_unit or "s"])
        if isinstance(time, str):
            time = _parsed(time, self.layout.time_format)
        return tick_of(time)

    def _readings(self, record: Record) -> dict[str, Any]:
        """By sensor, the values that a record has for it, if none of them is empty."""
        features = record.get("features", record)
        sensors = [record["sensor"]] if "sensor" in record else self._fitting(features)
        readings = {}
        for sensor in sensors:
            if not isinstance(sensor, str) or sensor not in self._columns:
                raise InputError(unknown("sensor", str(sensor), self._columns))
            try:
                if (values := self._values(sensor, features)) is not None:
                    readings[sensor] = values
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError(f"sensor {sensor!r}: {error}") from None
        return readings

    def _values(self, sensor: str, features: Any) -> Floats | None:
        columns = self._columns[sensor]
        cells = by_name(features, columns) if isinstance(features, Mapping) else features
        cells = cells if isinstance(cells, list) else [cells]
        if columns and len(cells) != len(columns):
            raise ValueError(f"expected {len(columns)} feature(s), found {len(cells)}")
        empty = map(self.layout.is_empty, cells, columns or [""] * len(cells))
        given = [np.nan if is_empty else cell for cell, is_empty in zip(cells, empty, strict=True)]
        values = numbers(given, self.live.recogniser.nodes[sensor])
        if values.ndim != 1 or (np.abs(values) > limits.MAGNITUDE).any():
            raise ValueError(f"features must be finite numbers, not {quoted(cells)}")
        if sensor in self._feeds and self._feeds[sensor].holds_masses:
            values = completed(values[None])[0]
        return None if np.isnan(values).any() else values

    def _fitting(self, features: object) -> list[str]:
        """The sensors whose columns a record has."""
        keys = {key.strip().casefold() for key in features} if isinstance(features, dict) else set()
        fitting = [s for s, own in self._columns.items() if own and _folded(own) <= keys]
        # Sensors that read one table may share a column. Those with files of their own do not.
        marks = {s: self._feeds[s].marks if s in self._feeds else s for s in fitting}
        readers = {(column, marks[s]) for s in fitting for column in self._columns[s]}
        if not fitting or len(readers) > len({column for column, _ in readers}):
            found = f"{listed(fitting)} alike" if fitting else "no sensor"
            raise InputError(f'its features fit {found}; say which it is for with "sensor"')
        return fitting

    def _estimate(self, name: Hashable) -> Record:
        estimate = self.live.estimate(name, final=False)
        mass, classes = estimate.mass, self.live.centre.frame.classes
        shares = mass.probability(), mass.belief(), mass.plausibility()
        by_class = (dict(zip(classes, np.ravel(each).tolist(), strict=True)) for each in shares)
        return {
            "target": name,
            "time": self._targets[name].time,
            "elapsed": estimate.time,
            "hypotheses": estimate.hypotheses,
            "unknown": estimate.unknown,
            **dict(zip(("probability", "belief", "plausibility"), by_class, strict=True)),
            "conflict": estimate.conflict,
            "set_aside": estimate.set_aside,
            "past_horizon": estimate.past_horizon,
        }


def _first(record: Record, *keys: str | None, otherwise: object = None) -> Any:
    """The value of the first of these keys that the record has, in any letter case."""
    folded = {key.strip().casefold(): value for key, value in record.items()}
    return next((folded[k.casefold()] for k in keys if k and k.casefold() in folded), otherwise)


def _folded(names: tuple[str, ...]) -> set[str]:
    return {name.casefold() for name in names}


def _parsed(time: str, pattern: str | None) -> Any:
    """A time in the training's format, or of day. Any other is left for `tick_of` to judge."""
    for each in filter(None, (pattern, "%H:%M:%S", "%H:%M:%S.%f")):
        try:
            return datetime.strptime(time, each)
        except ValueError:
            continue
    return time
