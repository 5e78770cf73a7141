"""What a recogniser keeps of its training, so that it needs neither scenario nor table again."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from fusion_sim.recordings import Layout
from fusion_sim.scenario import Scenario

Section = TypeVar("Section", bound=BaseModel)


@dataclass(frozen=True)
class Provenance:
    scenario: Scenario  # for the record: its files are never opened
    strategy: str
    calibration: dict[str, object]
    layout: Layout | None  # how its recordings were read, if it had any


def without_folders(scenario: Scenario) -> Scenario:
    """The scenario with paths that say nothing of where it was, since a recogniser is handed on."""
    home = (scenario.origin.parent if scenario.origin else Path()).resolve()

    def shortened(section: Section) -> Section:
        paths = {
            key: path.relative_to(home) if path.is_relative_to(home) else Path(path.name)
            for key, path in section
            if isinstance(path, Path)
        }
        return section.model_copy(update=paths)

    data, sensors = scenario.data and shortened(scenario.data), map(shortened, scenario.sensors)
    return scenario.model_copy(update={"data": data, "sensors": list(sensors)})
