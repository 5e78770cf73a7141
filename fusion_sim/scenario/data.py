"""The `data` section of a scenario: a real table, and how it is read."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from fusion_sim.recordings.layout import Hertz, TimeUnit, known_zone
from fusion_sim.scenario.fields import (
    NUMBER,
    WHOLE,
    Count,
    Many,
    Name,
    Positive,
    Probability,
    Section,
    Some,
    Text,
)

Rate = Annotated[Hertz, NUMBER]
TRAIN = "train"
SPLIT_PARTS = (TRAIN, "test")


def _codec(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; expected one such as utf-8 or gbk") from None
    return name


class Corruption(Section):
    """Test rows that are spoilt on purpose. Training and calibration never see them so."""

    wrong_class: Probability = 0
    """The share of rows in which one sensor, drawn at random, shows a row of another class."""
    noisy: Probability = 0
    """The share of rows in which some sensors, drawn at random, get Gaussian noise."""
    noise: Positive = 0.5
    """Its standard deviation, as a share of each column's range."""
    noisy_sensors: Count | None = None
    """How many sensors get it. Half of them, if left out."""


class Data(Section):
    """A real table that feeds the sensors: a `file`, a `dataset`, or each sensor's own `file`."""

    shorthand = "file"

    file: Path | None = None
    """A CSV (also gzipped), .xlsx or Parquet file, or a folder of Parquet files, relative to the
    scenario file. A pattern such as `walks/{label}/*.csv` stands for several."""
    dataset: Literal["digits", "iris", "wine", "breast_cancer"] | None = None
    """A table that comes with scikit-learn. Its label column is `label`."""
    label: Name = "label"
    """The column with the true class."""
    labels: Path | None = None
    """In its place, a table of intervals with the columns `start`, `end` (exclusive), the label,
    and the episode if there is one."""
    labels_header: Some[Name] | None = None
    """The names of its columns, if it has no header. Three are `start`, `end` and the label."""
    labels_unit: TimeUnit | Literal["samples"] | None = None
    """The unit of its `start` and `end`, if that is not `time_unit`. `samples` count from 0, at
    the `rate`."""
    default_label: Name | None = None
    """The label of rows that have none, such as those of a file with no interval."""
    folds: Annotated[int, Field(ge=2), WHOLE] = 5
    """The rows are split into this many parts. A run uses one, and its nodes learn the rest."""
    repeats: Annotated[int, Field(ge=1, le=100), WHOLE] = 1
    """How many times the folds are dealt, on a table whose rows are each tested once."""
    training_rows: Annotated[int, Field(ge=100), WHOLE] = 60_000
    """From a table with more, training takes a random sample of about this many rows, in whole
    episodes. Rare classes keep their rows, and each class the episodes that the risk needs."""
    split: Name | None = None
    """In place of folds, for such a table: a column that says `train` or `test`."""
    corruption: Corruption | None = None
    """For such a table: test rows with a sensor that shows a wrong class, or with noise."""
    group: Name | None = None
    """A column whose equal values, such as one person's rows, stay in the same part."""
    episode: Name | None = None
    """The column that names recordings. Each is replayed as one run. If left out, each file of
    a pattern is one, or else each stretch of one label."""
    time: Name | Annotated[list[Name], Field(min_length=1)] | None = None
    """For a replay: the column with numbers, times of day or ISO 8601 timestamps, or a list such
    as `[date, time]`, which is joined with spaces. An episode starts at its first row."""
    rate: Rate | None = None
    """Rows a second, in place of `time`."""
    time_unit: TimeUnit | None = None
    """The unit of times that are numbers: `s`, if left out."""
    time_format: Name | None = None
    """A strftime pattern for times in any other form, such as `%d/%m/%Y %H:%M`."""
    time_zone: Annotated[Name, AfterValidator(known_zone)] | None = None
    """The zone of timestamps that have none, such as `Europe/London`, so that daylight saving is
    read rightly."""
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
