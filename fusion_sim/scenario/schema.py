"""A scenario: the classes, the targets, the sensors and the fusion centre."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from fusion_sim import limits
from fusion_sim.recordings.layout import TimeUnit
from fusion_sim.scenario.categories import reached
from fusion_sim.scenario.fields import (
    ONE_OR_MORE,
    WHOLE,
    Many,
    Name,
    Point,
    Seconds,
    Section,
    Some,
    Span,
    Text,
)
from fusion_sim.scenario.sensor import Sensor
from fusion_sim.scenario.strategy import Fusion, Strategy

RANDOM = "random"
Classes = Annotated[list[Name], Field(max_length=limits.CLASSES), ONE_OR_MORE]


class Change(Section):
    """A target becomes another class."""

    time: Span
    """Looks from this time on show the new class."""
    label: Name = Field(default=RANDOM, alias="class")
    """The new class, or `random`: any of `classes` but the present one."""


class Waypoint(Section):
    """A place that a target passes, moving in a straight line from the one before."""

    time: Seconds
    """When it is there."""
    position: Point
    """Where, as x (east) and y (north)."""


class Target(Section):
    """Something to recognise."""

    shorthand = "name"

    name: Name
    """Its name, which also keys its random numbers."""
    label: Name = Field(default=RANDOM, alias="class")
    """One of `classes` or `unknown_classes`, or `random`: one of `classes`, drawn for each run."""
    changes: list[Change] = Field(default_factory=list)
    """Later classes, in order of time."""
    appears: Seconds = 0
    """When it comes into the scene."""
    leaves: Span | None = None
    """The last time that it is there. It stays, if left out."""
    position: Point | None = None
    """Where it is when it appears. With no position or waypoints, every sensor sees it clearly."""
    velocity: Point = (0, 0)
    """Distance per second, from `position`."""
    waypoints: list[Waypoint] = Field(default_factory=list)
    """A route in place of `position` and `velocity`. The target rests at either end."""


Targets = Annotated[list[Target], Field(min_length=1, max_length=limits.TARGETS), ONE_OR_MORE]


def _codec(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; expected one such as utf-8 or gbk") from None
    return name


class Data(Section):
    """A real table that feeds the sensors: a `file`, a `dataset`, or each sensor's own `file`."""

    shorthand = "file"

    file: Path | None = None
    """A CSV (also gzipped), .xlsx or Parquet file, relative to the scenario file. A pattern such as
    `walks/{label}/*.csv` stands for several."""
    dataset: Literal["digits", "iris", "wine", "breast_cancer"] | None = None
    """A table that comes with scikit-learn. Its label column is `label`."""
    label: Name = "label"
    """The column with the true class."""
    labels: Path | None = None
    """In its place, a table of intervals with the columns `start`, `end` (exclusive), the label,
    and the episode if there is one."""
    folds: Annotated[int, Field(ge=2), WHOLE] = 5
    """The rows are split into this many parts. A run uses one, and its nodes learn the rest."""
    group: Name | None = None
    """A column whose equal values, such as one person's rows, stay in the same part."""
    episode: Name | None = None
    """The column that names recordings. Each is replayed as one run. If left out, each file of
    a pattern is one, or else each stretch of one label."""
    time: Name | None = None
    """For a replay: the column with numbers, times of day or ISO 8601 timestamps. An episode starts
    at its first row."""
    time_unit: TimeUnit | None = None
    """The unit of times that are numbers: `s`, if left out."""
    time_format: Name | None = None
    """A strftime pattern for times in any other form, such as `%d/%m/%Y %H:%M`."""
    header: Some[Name] | None = None
    """The names of the columns, for files that have no header."""
    missing: Many[Text] | dict[Name, Many[Text]] = Field(default_factory=list)
    """Values that mean "empty", such as -9999: in every sensor's columns and the label's, or by
    column."""
    encoding: Annotated[Name, AfterValidator(_codec)] | None = None
    """The encoding of text files, such as `gbk`. Needed only where it is not recognised."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where the numbers leave a doubt, as `1,234` does."""
    sheet: Name | None = None
    """The sheet of a workbook. Needed only where several have the label column."""


@dataclass
class _Origin:
    file: Path | None = field(default=None, compare=False)  # equal wherever they came from


class Scenario(Section):
    """Everything that a run needs."""

    format: Annotated[Literal[1], WHOLE] = 1
    """The version of the file format."""
    name: Name = "scenario"
    """Its name in results. The file's name, if left out."""
    description: Text = ""
    """One line on what it shows."""
    seed: Annotated[int, Field(ge=0), WHOLE] = 0
    """The same seed gives the same results."""
    run: Annotated[int, Field(ge=0, le=10**9), WHOLE] = 0
    """Which of the seed's runs `run` shows. In a replay, the episodes are numbered from 0."""
    runs: Annotated[int, Field(ge=1, le=10**7), WHOLE] | None = None
    """How many runs `compare` makes: 1,000 if left out, or every episode of a replay."""
    duration: Span | None = None
    """Seconds that a run lasts. A replay lasts as long as its episode, if left out."""
    classes: Classes = Field(default_factory=list)
    """The classes to tell apart. With `data` they are the table's labels, if left out."""
    unknown_classes: Classes = Field(default_factory=list)
    """Classes that sensors can see but that are in no library."""
    categories: dict[Name, Some[Name]] = Field(default_factory=dict, max_length=limits.CATEGORIES)
    """Named sets of `classes`, such as `hostile: [quad, fpv]`. They may overlap, and may name
    other categories."""
    targets: Targets = Field(default=[Target(name="target")])
    """What there is to recognise: one random target, if left out."""
    sensors: list[Sensor] = Field(min_length=1, max_length=limits.SENSORS)
    """The sensors."""
    data: Data | None = None
    """Real data, for sensors with `columns`."""
    fusion: Fusion = Fusion()
    """When it estimates, and at what risk."""
    strategies: Many[Name | Strategy] = Field(default_factory=list)
    """Presets or compositions. `run` takes the first, and `compare` all of them."""

    @classmethod
    def written_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Keys that start with `x-` only hold anchors."""
        return {key: value for key, value in given.items() if not key.startswith("x-")}

    _origin: _Origin = _Origin()

    @property
    def origin(self) -> Path | None:
        """The file that it was loaded from, also if values have been replaced since."""
        return self._origin.file

    def with_origin(self, file: Path | None) -> "Scenario":
        scenario = self.model_copy()
        scenario._origin = _Origin(file and file.absolute())
        return scenario

    @property
    def category_classes(self) -> dict[str, tuple[str, ...]]:
        """The classes of each category, in the order of `classes`."""
        within = {name: reached(self.categories, name) for name in self.categories}
        return {name: tuple(c for c in self.classes if c in within[name]) for name in within}

    @property
    def is_replay(self) -> bool:
        """Whether runs are recorded episodes."""
        return self.data is not None and self.data.time is not None
