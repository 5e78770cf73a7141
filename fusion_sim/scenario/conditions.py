"""The scenario as it is in each of its conditions, and what a condition may change."""

from collections.abc import Iterator

from fusion_sim.core import limits
from fusion_sim.core.problems import Findings, Key, ScenarioError, listed
from fusion_sim.scenario.aims import ANY_ONE_DOWN, Condition
from fusion_sim.scenario.checking import distinct
from fusion_sim.scenario.faults import Fault
from fusion_sim.scenario.overrides import with_values
from fusion_sim.scenario.recorded_sensors import RecordedSensor
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import Sensor

AS_WRITTEN = "as written"

# A condition changes the world. Every other key shapes the recogniser, or how it is judged.
_OF_THE_WORLD = ("sensors", "targets", "traffic")
_OF_ANY_SENSOR = ("range", "detection", "position", "waypoints", "field_of_view", "link", "faults")
_OF_A_MODEL = ("features", "confusion", "correlation", "bias", "range_noise", "jitter", "clutter")


def name_as_written(scenario: Scenario) -> str:
    """What the scenario itself is called among its conditions: as the first that sets nothing."""
    listed_ones = (each for each in scenario.conditions if isinstance(each, Condition))
    return next((each.name for each in listed_ones if not each.set), AS_WRITTEN)


def other_conditions(scenario: Scenario) -> dict[str, Scenario]:
    """By name, the scenario in each condition but the one in which it is written."""
    others: dict[str, Scenario] = {}
    for condition in scenario.conditions:
        if not isinstance(condition, Condition):
            others |= {_down(each): with_outage(scenario, each) for each in scenario.sensors}
        elif condition.name != name_as_written(scenario):
            others[condition.name] = _in(scenario, condition)
    return others


def _in(scenario: Scenario, condition: Condition) -> Scenario:
    changed = with_values(scenario.model_copy(update={"conditions": []}), condition.set)
    # Decisions are not told of a change in the traffic.
    return changed.model_copy(update={"priors": scenario.priors})


def _down(sensor: Sensor) -> str:
    return f"{sensor.name} down"


def with_outage(scenario: Scenario, sensor: Sensor) -> Scenario:
    """The scenario with one of its sensors down from start to end."""
    down = sensor.model_copy(update={"faults": [*sensor.faults, Fault(kind="outage")]})
    sensors = [down if each is sensor else each for each in scenario.sensors]
    return scenario.model_copy(update={"sensors": sensors, "conditions": []})


def check_conditions(scenario: Scenario) -> Findings:
    """All that is wrong with the conditions of a scenario that is otherwise sound."""
    names: list[tuple[Key, str]] = []
    if name_as_written(scenario) == AS_WRITTEN and not _lists_itself(scenario):
        names.append((("conditions",), AS_WRITTEN))
    for index, condition in enumerate(scenario.conditions):
        key = ("conditions", index)
        if isinstance(condition, Condition):
            names.append((key, condition.name))
            yield from (((*key, "set"), problem) for problem in _problems(scenario, condition))
        else:
            names += [(key, _down(sensor)) for sensor in scenario.sensors]
    yield from distinct("condition", names)
    if len(names) > limits.CONDITIONS:
        count = f"{len(names):,} of them, with one for each sensor under {ANY_ONE_DOWN},"
        yield ("conditions",), f"{count} are more than the limit of {limits.CONDITIONS}"


def _lists_itself(scenario: Scenario) -> bool:
    return any(isinstance(each, Condition) and not each.set for each in scenario.conditions)


def _problems(scenario: Scenario, condition: Condition) -> Iterator[str]:
    if barred := [key for key in condition.set if key.split(".")[0] not in _OF_THE_WORLD]:
        yield f"{listed(barred)} cannot differ by condition; {listed(_OF_THE_WORLD)} can"
        return
    try:
        changed = _in(scenario, condition)
    except ScenarioError as error:
        yield from (": ".join(filter(None, [each.key, each.message])) for each in error.problems)
        return
    if _kinds(changed) != _kinds(scenario):
        yield "every condition has the same sensors; to lose one, give it the fault 'outage'"
        return
    for written, sensor in zip(scenario.sensors, changed.sensors, strict=True):
        yield from _of_sensor(written, sensor)


def _kinds(scenario: Scenario) -> list[tuple[str, type]]:
    return [(sensor.name, type(sensor)) for sensor in scenario.sensors]


def _of_sensor(written: Sensor, sensor: Sensor) -> Iterator[str]:
    is_recorded = isinstance(sensor, RecordedSensor)
    free = _OF_ANY_SENSOR if is_recorded else _OF_ANY_SENSOR + _OF_A_MODEL
    for key, value in sensor:
        if key not in free and value != getattr(written, key):
            allowed = listed([each for each in free if hasattr(sensor, each)])
            yield f"sensors.{sensor.name}.{key} cannot differ by condition; {allowed} can"
    added = [fault for fault in sensor.faults if fault not in written.faults]
    if is_recorded and any(fault.kind != "outage" for fault in added):
        yield f"{sensor.name} is recorded, so the only fault that a condition can add is 'outage'"
