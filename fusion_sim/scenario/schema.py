"""A scenario: the classes, the targets, the sensors and the fusion centre."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from fusion_sim import limits
from fusion_sim.recordings.layout import TimeUnit
from fusion_sim.scenario.aims import Costs, Requirement
from fusion_sim.scenario.categories import reached
from fusion_sim.scenario.fields import (
    ONE_OR_MORE,
    WHOLE,
    Many,
    Name,
    Positive,
    Section,
    Some,
    Span,
    Text,
)
from fusion_sim.scenario.sensor import Sensor
from fusion_sim.scenario.strategy import Fusion, Strategy
from fusion_sim.scenario.target import Target

Classes = Annotated[list[Name], Field(max_length=limits.CLASSES), ONE_OR_MORE]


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
    distance_unit: Name | None = None
    """What positions and ranges are measured in, such as `m`. It only labels maps and axes."""
    classes: Classes = Field(default_factory=list)
    """The classes to tell apart. With `data` they are the table's labels, if left out."""
    unknown_classes: Classes = Field(default_factory=list)
    """Classes that sensors can see but that are in no library."""
    categories: dict[Name, Some[Name]] = Field(default_factory=dict, max_length=limits.CATEGORIES)
    """Named sets of `classes`, such as `hostile: [quad, fpv]`. They may overlap, and may name
    other categories."""
    priors: dict[Name, Positive] = Field(default_factory=dict)
    """How common each class is, in any unit: for drawn classes and for `costs`. All alike, if left
    out."""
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
    requirements: list[Requirement] = Field(default_factory=list, max_length=limits.REQUIREMENTS)
    """What must be declared in time, and how surely."""
    costs: Costs | None = None
    """What decisions cost. With this or `priors`, results have the decision of least expected
    cost."""
    curves_from: Literal["start", "appearance"] = "start"
    """Whether a comparison's curves count time from the start of a run, or from when each target
    appears."""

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
        return {name: self.classes_of(name) for name in self.categories}

    def classes_of(self, name: str) -> tuple[str, ...]:
        """A category's classes, or a class alone."""
        within = reached(self.categories, name)
        return tuple(each for each in self.classes if each in within) or (name,)

    def by_class(self, values: Mapping[str, float], default: float) -> list[float]:
        """For `classes` and `unknown_classes`, the value of the narrowest name that holds each."""
        widest_first = sorted(values, key=lambda n: (n in self.classes, -len(self.classes_of(n))))
        own = {each: values[name] for name in widest_first for each in self.classes_of(name)}
        return [own.get(each, default) for each in (*self.classes, *self.unknown_classes)]

    @property
    def population(self) -> tuple[Target, ...]:
        """The targets one by one, with every `count` written out, in order of name."""
        copies = (
            target.model_copy(update={"name": name, "count": None})
            for target in self.targets
            for name in target.names
        )
        return tuple(sorted(copies, key=lambda target: target.name))

    @property
    def target_count(self) -> int:
        return sum(target.count or 1 for target in self.targets)

    @property
    def is_replay(self) -> bool:
        """Whether runs are recorded episodes."""
        return self.data is not None and self.data.time is not None
