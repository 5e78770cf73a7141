"""What must hold where sensors measure the places of targets."""

from fusion_sim.core.problems import Findings, Key, listed
from fusion_sim.scenario.checking import check, left_out
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import Sensor

_FORMS = (["position"], ["range", "bearing"], ["bearing"])


@check
def check_tracking(scenario: Scenario) -> Findings:
    """All that is wrong with `measures` and `clutter`."""
    for index, sensor in enumerate(scenario.sensors):
        yield from _measures(("sensors", index), sensor, scenario)
    if not scenario.has_tracks:
        reason = "unless a sensor has 'measures'"
        yield from left_out(("fusion",), scenario.fusion, ["process_noise"], reason)
    elif not scenario.is_replay:
        yield from _can_be_tracked(scenario)


@check
def _measures(key: Key, sensor: Sensor, scenario: Scenario) -> Findings:
    if sensor.measures is None:
        yield from left_out(key, sensor, ["clutter"], "without 'measures'")
        return
    given = [name for name in ("position", "range", "bearing") if getattr(sensor.measures, name)]
    if scenario.is_replay:
        yield (*key, "measures"), "the targets of a replay have no place to measure"
    elif given not in _FORMS:
        expected = "expected 'position', or 'range' and 'bearing', or 'bearing' alone"
        yield (*key, "measures"), f"{expected}; found {listed(given) or 'none of them'}"
    elif sensor.clutter and sensor.range is None and given != ["bearing"]:
        yield (*key, "clutter"), "is spread over the sensor's 'range', so that must be given"
    if sensor.reports_silence:
        message = "a look that detects nothing has no place, so it cannot go with 'measures'"
        yield (*key, "silence"), message


@check
def _can_be_tracked(scenario: Scenario) -> Findings:
    if placeless := [target.name for target in scenario.targets if not target.has_place]:
        message = "a sensor has 'measures', so each target needs a position, waypoints or a route"
        yield ("targets",), f"{message}; there is none for {listed(placeless)}"
    if scenario.duration and 3 * (scenario.fusion.period or 1) > scenario.duration:
        message = "the tracker learns how targets move from where they are at each estimate"
        yield ("fusion", "period"), f"must be at most a third of the duration, as {message}"
    searching = [sensor.measures for sensor in scenario.sensors if sensor.capacity is None]
    if not any(each is None or each.position or each.range for each in searching):
        message = "no sensor can find a target, as bearings start no tracks"
        yield ("sensors",), f"{message} and a sensor with a 'capacity' is pointed only at tracks"
