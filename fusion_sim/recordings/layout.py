"""How recordings are laid out: all that reading them needs to know, as plain data."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat

from fusion_sim.core import limits
from fusion_sim.core.clock import TICKS_PER_SECOND

TimeUnit = Literal["ns", "us", "ms", "s", "min", "h", "day"]
FeatureSet = Literal["basic", "full"]
ROLES = ("label", "group", "episode", "split")  # with the time, the columns that no sensor reads
NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})


def known_zone(name: str) -> str:
    """The name of a time zone, if it is one."""
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        message = f"unknown time zone {name!r}; expected one such as Europe/London"
        raise ValueError(message) from None
    return name


_Seconds = Annotated[float, Field(ge=1 / TICKS_PER_SECOND, le=limits.SECONDS)]
Hertz = Annotated[float, Field(ge=1 / limits.SECONDS, le=TICKS_PER_SECOND)]


class Sampling(BaseModel, frozen=True, extra="forbid"):
    """How often a sensor was sampled in the recordings that were learned from."""

    rate: Hertz  # in the median episode
    slowest: Hertz  # in the slowest episode
    fill: Annotated[float, Field(gt=0, le=1)] = 1  # the share of a window that usually has samples


class Feed(BaseModel, frozen=True, extra="forbid"):
    """What one sensor reads. The keys before `holds_masses` are those of a scenario's sensor."""

    name: str
    columns: tuple[str, ...]
    file: Path | None = None
    header: tuple[str, ...] | None = None
    where: dict[str, str] = {}
    rate: Hertz | None = None
    window: _Seconds | None = None
    step: _Seconds | None = None
    window_features: str | None = None
    holds_masses: bool = False  # whether its columns are those of `masses`, and no patterns
    dropped: tuple[str, ...] = ()  # columns that were too often empty to be read
    marks: tuple[str, ...] = ()  # words that told the path of its file from those of the others
    feature_set: FeatureSet = "basic"  # of its windows; a saved recogniser keeps its own
    sampling: Sampling | None = None  # unknown to recognisers of the first release
    fills: bool = False  # whether a look may have empty cells; never in the first release
    medians: tuple[FiniteFloat, ...] = ()  # that then stand in, once it has been trained

    @property
    def slots(self) -> list[str]:
        """What its columns are called among the rows of all sensors."""
        return [f"{self.name}\0{column}" for column in self.columns]


class Layout(BaseModel, frozen=True, extra="forbid"):
    """The keys are those of a scenario's `data`."""

    sensors: tuple[Feed, ...]
    file: Path | None = None
    dataset: str | None = None
    labels: Path | None = None
    labels_header: tuple[str, ...] | None = None
    labels_unit: TimeUnit | Literal["samples"] | None = None
    header: tuple[str, ...] | None = None
    label: str | None = None
    default_label: str | None = None
    group: str | None = None
    episode: str | None = None
    split: str | None = None
    time: str | tuple[str, ...] | None = None
    rate: Hertz | None = None
    time_unit: TimeUnit | None = None
    time_format: str | None = None
    time_zone: Annotated[str, AfterValidator(known_zone)] | None = None
    missing: tuple[str, ...] | dict[str, tuple[str, ...]] = ()
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    classes: tuple[str, ...] = ()  # labels that stand, though they look as if they meant "empty"
    pieces: int | None = None  # that one long recording is cut into, if not one for each label

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def roles(self) -> dict[str, str]:
        """By role, the column that has it."""
        return {role: name for role in ROLES if (name := getattr(self, role))}

    @property
    def time_columns(self) -> tuple[str, ...]:
        """The columns that together give a row's time."""
        return (self.time,) if isinstance(self.time, str) else self.time or ()

    @property
    def is_timed(self) -> bool:
        """Whether rows have times, from columns or from a rate."""
        return bool(self.time or self.rate or any(feed.rate for feed in self.sensors))

    def rate_of(self, feed: Feed) -> float | None:
        """A sensor's rows a second, where they are counted in place of reading their times."""
        return feed.rate or self.rate

    @property
    def files(self) -> list[Path]:
        """The paths and patterns of the sensors' tables, each once."""
        return [*dict.fromkeys(filter(None, [self.file, *(feed.file for feed in self.sensors)]))]

    def codes(self, column: str) -> list[str]:
        """The values that mean "empty" in a column."""
        by_column = self.missing if isinstance(self.missing, dict) else {"*": self.missing}
        return [code for name in by_column if names(name, column) for code in by_column[name]]

    def is_no_label(self, cell: str) -> bool:
        """Whether a cell of the label column leaves its row without a label."""
        is_empty = cell.lower() in NOT_AVAILABLE or cell in self.codes(self.label or "")
        return is_empty and cell not in self.classes


def names(pattern: str, column: str) -> bool:
    """Whether a name or a glob stands for this column."""
    pattern, column = pattern.casefold(), column.casefold()
    return pattern == column or fnmatchcase(column, pattern)
