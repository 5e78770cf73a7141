"""What must hold where a table has no `duration`, so that each of its rows is tested once."""

import numpy as np

from fusion_sim.core.problems import Findings, Key, quoted
from fusion_sim.recordings import Table
from fusion_sim.scenario.checking import check, left_out
from fusion_sim.scenario.data import SPLIT_PARTS, TRAIN, Corruption, Data
from fusion_sim.scenario.recorded_sensors import MassesSensor, RecordedSensor
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import Sensor

_ONE_LOOK = "without a 'duration', as each row is then one look"
_OF_RUNS = ("targets", "requirements", "conditions", "curves_from", "curve_panels")
_OF_FUSION = ("grace", "dwell", "forgetting", "calibration_runs")


@check
def check_one_look(scenario: Scenario, table: Table | None) -> Findings:
    """Keys that need time, where there is none; and those for one look, where there is time."""
    if (data := scenario.data) is None:
        return
    if not scenario.is_one_look:
        reason = "unless each row is tested once; leave out 'duration', 'episode' and 'time'"
        yield from left_out(("data",), data, ["repeats", "split", "corruption"], reason)
        return
    yield from left_out((), scenario, _OF_RUNS, _ONE_LOOK)
    yield from left_out(("fusion",), scenario.fusion, _OF_FUSION, _ONE_LOOK)
    if scenario.fusion.period != 1:
        yield ("fusion", "period"), f"has no effect {_ONE_LOOK}"
    for index, sensor in enumerate(scenario.sensors):
        yield from _sensor(("sensors", index), sensor)
    if data.corruption is not None:
        yield from _corruption(("data", "corruption"), data.corruption, scenario)
    if data.split is not None:
        yield from left_out(("data",), data, ["folds", "repeats", "group"], "beside 'split'")
        yield from _split(data, scenario, table)


@check
def _sensor(key: Key, sensor: Sensor) -> Findings:
    if not isinstance(sensor, RecordedSensor) and hasattr(sensor, sensor.kind_key):
        yield (*key, sensor.kind_key), "a sensor that reads no table needs a 'duration'"
    if sensor.period != 1:
        yield (*key, "period"), f"has no effect {_ONE_LOOK}"
    yield from left_out(key, sensor, ["phase", "jitter", "capacity"], _ONE_LOOK)
    yield from left_out((*key, "link"), sensor.link, ["delay", "jitter", "bandwidth"], _ONE_LOOK)
    for index, fault in enumerate(sensor.faults):
        yield from left_out((*key, "faults", index), fault, ["start", "end"], _ONE_LOOK)


@check
def _corruption(key: Key, corruption: Corruption, scenario: Scenario) -> Findings:
    if not corruption.noisy:
        yield from left_out(key, corruption, ["noise", "noisy_sensors"], "without 'noisy'")
        return
    with_features = sum(not isinstance(sensor, MassesSensor) for sensor in scenario.sensors)
    if not with_features:
        yield (*key, "noisy"), "needs a sensor with 'columns', as masses take no noise"
    elif (corruption.noisy_sensors or 0) > with_features:
        yield (*key, "noisy_sensors"), f"expected at most {with_features}, the sensors with columns"


@check
def _split(data: Data, scenario: Scenario, table: Table | None) -> Findings:
    if table is None or table.split is None:
        return
    key, expected = ("data", "split"), " or ".join(map(repr, SPLIT_PARTS))
    labelled = table.labels >= 0
    for row in np.flatnonzero(labelled & ~np.isin(table.split, SPLIT_PARTS))[:1]:
        found = quoted(str(table.split[row]))
        yield key, f"expected {expected}, found {found} on line {table.lines[row]} of the table"
        return
    trained = {table.label_names[i] for i in table.labels[labelled & (table.split == TRAIN)]}
    for name in scenario.classes:
        if name in table.label_names and name not in trained:
            yield key, f"no row of class {quoted(name)} is marked {TRAIN!r}"
    if (table.split[labelled] == TRAIN).all():
        yield key, f"no row of the column {quoted(data.split)} is marked 'test'"
