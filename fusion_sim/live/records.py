"""A stream's records, read as the rows of a file are. Each is a look, or a row of a table."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fusion_sim.core import limits
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed, quoted, unknown
from fusion_sim.live.features import by_name
from fusion_sim.nodes import DeclaredNode, Node
from fusion_sim.nodes.silence import SilenceNode
from fusion_sim.recordings import Feed, Layout
from fusion_sim.recordings.cells import WORDS, plain
from fusion_sim.recordings.empty_cells import are_looks, filled_in
from fusion_sim.recordings.masses import completed
from fusion_sim.recordings.times import Time, joined, one_time

Record = Mapping[str, Any]
Values = tuple[float, ...]


class Row(NamedTuple):
    """What a record says of its target."""

    line: int
    written: object  # its time, as it gave it
    time: Time | None  # none if its sensors count their rows
    readings: dict[str, Values | None]  # by each sensor that it is for; none if it has no look


class RecordReader:
    """Reads records for the nodes that were trained on a layout."""

    def __init__(self, layout: Layout, nodes: Mapping[str, Node]) -> None:
        self.layout, self.nodes = layout, nodes
        self.feeds = {
            name: Feed(name=name, columns=getattr(node, "names", ()), marks=(name,))
            for name, node in nodes.items()
        }
        self.feeds |= {feed.name: feed for feed in layout.sensors}
        self._codes = {
            name: [_Codes.of(layout.codes(column)) for column in feed.columns]
            for name, feed in self.feeds.items()
        }
        self._has_sensor_column = any(
            name.casefold() == "sensor" for feed in layout.sensors for name in feed.where
        )
        self._with_columns = lru_cache(maxsize=64)(self._having)

    def target(self, record: object) -> tuple[str | int, Record]:
        """The name of a record's target, and the record with its keys in one letter case."""
        if not isinstance(record, Mapping):
            raise InputError(f"expected an object in braces, found {quoted(record)}")
        folded = {str(key).strip().casefold(): value for key, value in record.items()}
        name = folded.get(
            (self.layout.episode or "target").casefold(), folded.get("target", "target")
        )
        if isinstance(name, float) and name.is_integer():  # as in a data frame's row of numbers
            name = int(name)
        if not isinstance(name, str | int):
            raise InputError(f"a target is named by text or a whole number, not {quoted(name)}")
        return name, folded

    def row(self, record: Record, folded: Record, line: int) -> Row:
        """The time and the readings of a record."""
        features = record.get("features", record)
        is_named = self._names_its_sensor(record)
        sensors = [record["sensor"]] if is_named else self._fitting(features, folded)
        readings = {}
        for sensor in sensors:
            if not isinstance(sensor, str) or sensor not in self.feeds:
                raise InputError(unknown("sensor", str(sensor), self.feeds))
            try:
                readings[sensor] = self._values(self.feeds[sensor], features, is_named=is_named)
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError(f"sensor {sensor!r}: {error}") from None
        written = self._written_time(folded)
        if all(self.layout.rate_of(self.feeds[sensor]) for sensor in readings):
            return Row(line, None, None, readings)
        return Row(line, written, one_time(written, self.layout), readings)

    def _names_its_sensor(self, record: Record) -> bool:
        """A table in long form may have a column `sensor`, whose values are not our names."""
        if "sensor" not in record:
            return False
        return not self._has_sensor_column or str(record["sensor"]) in self.feeds

    def _written_time(self, folded: Record) -> object:
        names = [name.casefold() for name in self.layout.time_columns]
        if not names or not all(name in folded for name in names):
            return folded.get("time")
        return (
            folded[names[0]] if len(names) == 1 else joined([str(folded[name]) for name in names])
        )

    def _fitting(self, features: object, folded: Record) -> list[str]:
        """The sensors whose columns a record has, and whose `where` it meets."""
        having = self._with_columns(tuple(features) if isinstance(features, Mapping) else ())
        for name in (name for feed in having for name in feed.where):
            if name.casefold() not in folded:
                raise InputError(f'it lacks {quoted(name)}; or say which it is for with "sensor"')
        return [
            feed.name
            for feed in having
            if all(
                plain(str(folded[name.casefold()])) == plain(value)
                for name, value in feed.where.items()
            )
        ]

    def _having(self, keys: tuple[str, ...]) -> list[Feed]:
        given = {str(key).strip().casefold() for key in keys}
        having = [
            feed
            for feed in self.feeds.values()
            if feed.columns and given.issuperset(name.casefold() for name in feed.columns)
        ]
        # Sensors that read one table may share a column. Those with files of their own do not.
        readers = {(column, feed.marks) for feed in having for column in feed.columns}
        if not having or len(readers) > len({column for column, _ in readers}):
            found = f"{listed([feed.name for feed in having])} alike" if having else "no sensor"
            raise InputError(f'its features fit {found}; say which it is for with "sensor"')
        return having

    def _values(self, feed: Feed, features: Any, *, is_named: bool) -> Values | None:
        """A sensor whose silence is evidence gives it as empty cells, in a line that names it."""
        is_look = is_named and isinstance(self.nodes[feed.name], SilenceNode)
        if features is None:
            features = [None] * max(len(feed.columns), 1)
        cells = by_name(features, feed.columns) if isinstance(features, Mapping) else features
        cells = cells if isinstance(cells, list) else [cells]
        if feed.columns and len(cells) != len(feed.columns):
            raise ValueError(f"expected {len(feed.columns)} feature(s), found {len(cells)}")
        codes = self._codes[feed.name] or [_Codes.of(())] * len(cells)
        values = tuple(
            self._number(cell, own, feed) for cell, own in zip(cells, codes, strict=True)
        )
        if any(abs(value) > limits.MAGNITUDE for value in values):
            raise ValueError(f"features must be finite numbers, not {quoted(cells)}")
        if feed.holds_masses:
            values = tuple(completed(np.array([values]))[0].tolist())
        if not any(map(math.isnan, values)) or (is_look and all(map(math.isnan, values))):
            return values
        if not are_looks(np.isnan([values]), feed)[0]:
            return None
        return tuple(filled_in(np.array(values), feed.medians).tolist())

    def _number(self, cell: Any, codes: "_Codes", feed: Feed) -> float:
        if cell is None:
            return math.nan
        if isinstance(cell, str):
            node, text = self.nodes[feed.name], cell.strip()
            if text in codes.texts or math.isnan(WORDS.get(text.lower(), 0)):
                return math.nan
            node = node.inner if isinstance(node, SilenceNode) else node
            if isinstance(node, DeclaredNode):
                return float(node.number_of(cell))
            cell = WORDS.get(text.lower(), text.replace(self.layout.decimal or ".", "."))
        number = float(cell)
        is_code = any(math.isclose(number, code, rel_tol=1e-7) for code in codes.numbers)
        return math.nan if is_code else number


class _Codes(NamedTuple):
    """What means "empty" in a column."""

    texts: Sequence[str]
    numbers: list[float]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "_Codes":
        numbers = []
        for text in texts:
            with suppress(ValueError):
                numbers.append(float(text))
        return cls(texts, numbers)
