"""How recordings are laid out: all that reading them needs to know, as plain data."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

TimeUnit = Literal["ns", "us", "ms", "s", "min", "h", "day"]
ROLES = ("label", "group", "episode", "time")  # the columns that no sensor reads


class Feed(BaseModel, frozen=True, extra="forbid"):
    """What one sensor reads. The keys are those of a scenario's sensor."""

    name: str
    columns: tuple[str, ...]

    @property
    def slots(self) -> list[str]:
        """What its columns are called among the rows of all sensors."""
        return [f"{self.name}\0{column}" for column in self.columns]


class Layout(BaseModel, frozen=True, extra="forbid"):
    """The keys are those of a scenario's `data`."""

    sensors: tuple[Feed, ...]
    file: Path | None = None
    dataset: str | None = None
    label: str | None = None
    group: str | None = None
    episode: str | None = None
    time: str | None = None
    time_unit: TimeUnit | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None

    @property
    def roles(self) -> dict[str, str]:
        """By role, the column that has it."""
        return {role: name for role in ROLES if (name := getattr(self, role))}
