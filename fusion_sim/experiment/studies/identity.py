"""What makes two studies the same one, as the record that a checkpoint keeps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import yaml

from fusion_sim.core.versions import versions
from fusion_sim.scenario import Scenario, ScenarioError, Strategy, dump_scenario, load_scenario

Record = dict[str, Any]  # the keys are the words for what may have changed

SOFTWARE, STRATEGIES, RUNS = "software", "choice of strategies", "number of runs"
_OPTIONS: dict[str, Any] = {"strategies": [], "runs": None, "seed": 0}  # recorded apart


@dataclass(frozen=True)
class Identity:
    """What must stay the same for finished work to be of use."""

    scenario: Scenario  # with its seed and its number of runs
    strategies: Sequence[Strategy]
    data: str  # the digest of the scenario's table, if it has one

    def record(self) -> Record:
        return {
            "scenario": dump_scenario(self.scenario.model_copy(update=_OPTIONS)),
            "data": self.data,
            "seed": str(self.scenario.seed),
            STRATEGIES: repr(self.strategies),
            RUNS: str(self.scenario.runs),
        }


def record_of(points: Sequence[Identity], grid: Mapping[str, Any] | None) -> Record:
    """The record of one comparison, or digests of those at the points of a grid."""
    records = [point.record() for point in points]
    record = records[0]
    if grid is not None:
        digests = {part: joblib.hash(repr([each[part] for each in records])) for part in record}
        record = {"grid": repr(grid)} | digests
    return record | {SOFTWARE: versions()}


def changes(earlier: Record, now: Record, study: Identity) -> list[str]:
    """The parts that the user has changed since `earlier` was recorded."""
    changed = [part for part in now if part != SOFTWARE and now[part] != earlier.get(part)]
    if earlier.get(SOFTWARE) == now[SOFTWARE]:
        return changed
    # Other software spells the same study otherwise, and none of its work is used. So a part
    # counts only if its meaning has changed, which a digest cannot show.
    names = set(re.findall(r"Strategy\(name='([^'\\]*)'", earlier.get(STRATEGIES, "")))
    excused = {
        "data": True,
        "scenario": "grid" in now or _describes(earlier.get("scenario", ""), study.scenario),
        STRATEGIES: names <= {each.name for each in study.strategies},
    }
    return [part for part in changed if not excused.get(part)]


def _describes(dump: str, scenario: Scenario) -> bool:
    """Whether a dump has all that the user wrote. Defaults may have been added or changed."""
    try:
        document = yaml.safe_load(dump)
        if not isinstance(document, dict):
            return False
        dumped = load_scenario(document).model_dump()
    except (yaml.YAMLError, ScenarioError):
        return False
    return _within(scenario.model_dump(exclude_unset=True, exclude=set(_OPTIONS)), dumped)


def _within(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _within(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_within, part, whole))
    return bool(part == whole)
