"""Sensors whose looks are read from a table: as features, or as masses."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from fusion_sim.scenario.categories import ANY
from fusion_sim.scenario.data import Rate
from fusion_sim.scenario.fields import (
    Name,
    Period,
    Some,
)
from fusion_sim.scenario.sensor import FeatureSensor, Sensor


class RecordedSensor(Sensor):
    """A sensor that reads a table."""

    file: Path | None = None
    """Its own table or pattern of tables, in place of `data.file`, with the time column and the
    episode column if there is one."""
    header: Some[Name] | None = None
    """The names of the columns of its `file`, if that has no header."""
    where: dict[Name, Name] = Field(default_factory=dict)
    """A map from a column to a value: the sensor reads only those rows. For tables in long form."""
    rate: Rate | None = None
    """Its rows a second, in place of `data.time` or `data.rate`. The first is at time 0."""

    @property
    def reads(self) -> list[str]:
        """The columns that it reads."""
        raise NotImplementedError


class ColumnsSensor(RecordedSensor, FeatureSensor):
    """A sensor with `columns`, whose features and library are the rows of a table."""

    kind_key = "columns"

    columns: Some[Name]
    """The columns of `data` that it reads. Globs such as `torso_*` are allowed."""
    per_column: bool = False
    """Whether each of these columns is a sensor of its own, named after the column."""
    window: Period | None = None
    """Seconds of raw samples that become one look."""
    step: Period | None = None
    """Seconds from one `window` to the next, so that they may overlap. As long as one, if left
    out."""
    window_features: Name | None = None
    """An extension that turns a window into features, in place of the built-in ones."""

    @property
    def reads(self) -> list[str]:
        return self.columns


class MassesSensor(RecordedSensor):
    """A sensor with `masses`, which a table gives as masses or probabilities."""

    kind_key = "masses"

    masses: Annotated[dict[Name, Name], Field(min_length=1)]
    """A map from a class, a category or `any` to the column of `data` with its mass."""

    @property
    def reads(self) -> list[str]:
        return list(self.masses.values())


def named_sets(
    classes: Sequence[str], categories: Mapping[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    """The classes that each key of `masses` stands for."""
    return {ANY: tuple(classes), **categories, **{name: (name,) for name in classes}}
