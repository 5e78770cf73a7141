"""What must hold across the keys of a sensor."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from fusion_sim.core import extensions, limits
from fusion_sim.core.problems import Findings, Key, listed, nearest, quoted, unknown
from fusion_sim.recordings import Table
from fusion_sim.scenario.checking import among, check, distinct, left_out
from fusion_sim.scenario.faults import EXTENSION_FAULT, FAULT_KINDS, PER_FEATURE, Fault
from fusion_sim.scenario.fields import AlreadyReported
from fusion_sim.scenario.recorded_sensors import ColumnsSensor, RecordedSensor
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import FeatureSensor, Sensor
from fusion_sim.scenario.simulated_sensors import (
    FEATURE_MODELS,
    CustomFeatures,
    DeclaringSensor,
    Gaussian,
    Mixture,
    SimulatedSensor,
)
from fusion_sim.scenario.table_checks import check_recorded
from fusion_sim.scenario.target import RANDOM
from fusion_sim.scenario.target_checks import covers, in_order

ROUNDING = 0.02  # by which a row of a confusion matrix may miss 1


@check
def check_sensors(scenario: Scenario, table: Table | None) -> Findings:
    """All that is wrong with the sensors."""
    sensors = list(enumerate(scenario.sensors))
    yield from distinct("sensor", ((("sensors", i, "name"), s) for i, s in sensors))
    for index, sensor in sensors:
        key, width = ("sensors", index), _width(sensor, table)
        if isinstance(sensor, RecordedSensor):
            yield from check_recorded(key, sensor, scenario)
        else:
            yield from _outside_replay(key, sensor, scenario)
        if isinstance(sensor, FeatureSensor):
            yield from _groups((*key, "groups"), sensor, scenario)
            yield from _length((*key, "bias"), getattr(sensor, "bias", 0), width)
        if isinstance(sensor, SimulatedSensor):
            yield from _custom_features(key, sensor)
            yield from _features((*key, "features"), sensor, scenario, width)
            yield from _library((*key, "library"), sensor, scenario)
        if isinstance(sensor, DeclaringSensor):
            yield from _confusion((*key, "confusion"), sensor, scenario)
        yield from _faults((*key, "faults"), sensor, scenario, width)
        yield from _geometry(key, sensor, scenario)
        yield from _attention(key, sensor, scenario)
        yield from _link((*key, "link"), sensor)


def _parts(key: Key, setting: Any) -> list[tuple[Key, Any]]:
    """A setting that is given once or by class, as its values with their keys."""
    if isinstance(setting, dict):
        return [((*key, name), value) for name, value in setting.items()]
    return [(key, setting)]


def _means(key: Key, features: Gaussian | Mixture) -> Iterator[tuple[Key, Any]]:
    if isinstance(features, Gaussian):
        yield from _parts((*key, "mean"), features.mean)
        return
    for where, modes in _parts((*key, "modes"), features.modes):
        for index, mode in enumerate(modes):
            yield (*where, index, "mean"), mode.mean


def _width(sensor: Sensor, table: Table | None) -> int | None:
    """How many features the sensor has. Where means differ, the commonest length counts."""
    with suppress(AlreadyReported):
        if isinstance(sensor, SimulatedSensor) and not isinstance(sensor.features, CustomFeatures):
            means = [mean for _, mean in _means((), sensor.features)]
            return Counter(map(len, means)).most_common(1)[0][0] if means else None
        if isinstance(sensor, ColumnsSensor) and table and sensor.name in table.columns:
            return len(table.columns[sensor.name])
    return None


def _length(key: Key, value: Any, width: int | None) -> Findings:
    if width and isinstance(value, list) and len(value) != width and math.nan not in value:
        yield key, f"expected one per feature, a list of {width}; found a list of {len(value)}"


@check
def _outside_replay(key: Key, sensor: Sensor, scenario: Scenario) -> Findings:
    if scenario.is_replay and hasattr(sensor, sensor.kind_key):
        yield (*key, sensor.kind_key), "in a replay, every sensor reads 'columns' or 'masses'"


@check
def _custom_features(key: Key, sensor: SimulatedSensor) -> Findings:
    if not isinstance(sensor.features, CustomFeatures):
        return
    models = [*FEATURE_MODELS, *extensions.names("feature_model")]
    if sensor.features.model in models:
        reason = "for an extension's features, whose noise is its own"
        yield from left_out(key, sensor, ("correlation", "range_noise"), reason)
    else:
        yield (*key, "features", "model"), unknown("model", sensor.features.model, models)


@check
def _confusion(key: Key, sensor: DeclaringSensor, scenario: Scenario) -> Findings:
    rows = sensor.confusion
    if not isinstance(rows, dict) or not scenario.classes:
        return
    true = [*scenario.classes, *scenario.unknown_classes]
    for name, row in rows.items():
        yield from among((*key, name), "class", name, true)
        for declared in row:
            yield from among((*key, name, declared), "declared class", declared, scenario.classes)
        if abs((total := sum(row.values())) - 1) > ROUNDING + 1e-9:
            yield (*key, name), f"expected probabilities that sum to 1; these sum to {total:.4g}"
    if missing := [name for name in true if name not in rows]:
        yield key, f"expected a row for every true class; there is none for {listed(missing)}"


@check
def _groups(key: Key, sensor: FeatureSensor, scenario: Scenario) -> Findings:
    if sensor.groups is None or not scenario.classes:
        return
    valid = dict.fromkeys([*scenario.classes, *scenario.unknown_classes])
    group_of: dict[str, str] = {}
    for group, members in sensor.groups.items():
        if group in valid and group not in members:
            yield (*key, group), "a group may not have the name of a class that is outside it"
        for index, name in enumerate(members):
            yield from among((*key, group, index), "class", name, valid)
            if name in group_of:
                yield (*key, group, index), f"{quoted(name)} is already in {quoted(group_of[name])}"
            group_of[name] = group
    if missing := [name for name in scenario.classes if name not in group_of]:
        yield key, f"every class must be in a group; none holds {listed(missing)}"
    elif len({group_of[name] for name in scenario.classes}) < 2:
        yield key, "expected at least two groups of known classes, for the sensor to tell apart"
    else:
        for group in sensor.groups.keys() - {group_of[name] for name in scenario.classes}:
            yield (*key, group), "a group must hold at least one of 'classes'"


@check
def _covers(key: Key, setting: Any, sensor: FeatureSensor, classes: list[str]) -> Findings:
    """A setting by class names only classes and groups, and leaves no class out."""
    if not isinstance(setting, dict) or not classes:
        return
    groups = sensor.groups or {}
    valid = dict.fromkeys([*classes, *groups])
    covered = {member for name in setting for member in (name, *groups.get(name, ()))}
    strange = [name for name in setting if name not in valid]
    for name in strange:
        yield (*key, name), unknown("class or group" if groups else "class", name, valid)
    covered |= {nearest(name, valid) or name for name in strange}
    missing = [name for name in classes if name not in covered]
    if missing:
        yield key, f"expected a value for every class; there is none for {listed(missing)}"


@check
def _features(key: Key, sensor: SimulatedSensor, scenario: Scenario, width: int | None) -> Findings:
    features = sensor.features
    if not isinstance(features, Gaussian | Mixture):
        return
    for where, mean in _means(key, features):
        yield from _length(where, mean, width)
    for name in ("std", "spread"):
        for where, deviation in _parts((*key, name), getattr(features, name)):
            yield from _length(where, deviation, width)
    if features.covariance is not None:
        if "std" in features.model_fields_set:
            yield (*key, "std"), "expected either 'std' or 'covariance', found both"
        for where, matrix in _parts((*key, "covariance"), features.covariance):
            yield from _covariance(where, matrix, width)
    yield from _length((*key, "names"), features.names, width)
    if isinstance(features.names, list):
        yield from distinct("feature", (((*key, "names"), name) for name in features.names))
    classes = [*scenario.classes, *scenario.unknown_classes] if scenario.classes else []
    for name in ("mean", "modes", "std", "covariance", "spread"):
        yield from _covers((*key, name), getattr(features, name, None), sensor, classes)


def _covariance(key: Key, rows: list[list[float]], width: int | None) -> Findings:
    width = width or len(rows)
    if len(rows) != width or any(len(row) != width for row in rows):
        yield key, f"expected {width} rows of {width} numbers, one per feature"
        return
    matrix = np.array(rows)
    if np.isnan(matrix).any():
        return
    if not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
        yield key, "expected a symmetric matrix"
        return
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        smallest = np.linalg.eigvalsh(matrix)[0]
        yield key, f"expected a positive definite matrix; this has an eigenvalue of {smallest:.3g}"


@check
def _library(key: Key, sensor: SimulatedSensor, scenario: Scenario) -> Findings:
    library = sensor.library
    yield from _covers(key, library, sensor, scenario.classes)
    if isinstance(library, dict):
        total = sum(library.values())
        for group, members in (sensor.groups or {}).items():
            if library.get(group, len(members)) < len(members):
                yield (*key, group), "expected at least one sample for each class of the group"
    else:
        total = library * len(scenario.classes)
    if total > limits.LIBRARY_SAMPLES:
        yield key, f"more samples in all than the limit of {limits.LIBRARY_SAMPLES:,} per sensor"


@check
def _faults(key: Key, sensor: Sensor, scenario: Scenario, width: int | None) -> Findings:
    for index, fault in enumerate(sensor.faults):
        yield from _window((*key, index), fault)
        yield from _fault((*key, index), fault, scenario)
        yield from _struck_classes((*key, index, "classes"), fault, scenario)
        if not isinstance(sensor, FeatureSensor):
            yield from _without_features((*key, index), fault, sensor)
        for name in PER_FEATURE:
            yield from _length((*key, index, name), getattr(fault, name, None), width)


@check
def _struck_classes(key: Key, fault: Fault, scenario: Scenario) -> Findings:
    if fault.classes and scenario.classes:
        valid = [*scenario.classes, *scenario.unknown_classes, *scenario.categories]
        for index, name in enumerate(fault.classes):
            yield from among((*key, index), "class or category", name, valid)


@check
def _without_features(key: Key, fault: Fault, sensor: Sensor) -> Findings:
    which = f"a sensor with {sensor.kind_key!r}"
    if FAULT_KINDS.get(fault.kind, EXTENSION_FAULT).needs_features:
        message = f"{fault.kind!r} acts on features, and {which} has none; 'spoof' misleads it"
        yield (*key, "kind"), message
    elif fault.kind == "stuck" and fault.value is not None:
        yield (*key, "value"), f"{which} sticks at its last look; to choose the class, use 'spoof'"


@check
def _window(key: Key, fault: Fault) -> Findings:
    if fault.end is not None and fault.end <= fault.start:
        yield (*key, "end"), f"expected a time after the start, {fault.start:g} s"


@check
def _fault(key: Key, fault: Fault, scenario: Scenario) -> Findings:
    # Finding extensions is slow, so it comes second.
    added = [] if fault.kind in FAULT_KINDS else extensions.names("fault")
    if fault.kind not in (*FAULT_KINDS, *added):
        yield (*key, "kind"), unknown("fault", fault.kind, [*FAULT_KINDS, *added])
        return
    own = FAULT_KINDS.get(fault.kind, EXTENSION_FAULT)
    of_any_kind = {name for kind in (*FAULT_KINDS.values(), EXTENSION_FAULT) for name in kind.keys}
    others = sorted(of_any_kind - set(own.keys))
    yield from left_out(key, fault, others, f"for a fault of kind {quoted(fault.kind)}")
    for name in own.required:
        if getattr(fault, name) is None:
            written = Fault.model_fields[name].alias or name
            yield (*key, written), f"missing; a fault of kind {quoted(fault.kind)} needs it"
    if fault.kind == "wrong_target" and scenario.target_count < 2:
        yield (*key, "kind"), "'wrong_target' needs at least two targets"
    if fault.kind == "spoof" and scenario.classes:
        classes = [*scenario.classes, *scenario.unknown_classes]
        yield from among((*key, "as"), "class", fault.shown, [*classes, RANDOM])


@check
def _geometry(key: Key, sensor: Sensor, scenario: Scenario) -> Findings:
    if not any(target.has_place for target in scenario.targets):
        names = ["waypoints", "range", "field_of_view"]
        if isinstance(sensor, SimulatedSensor) and not isinstance(sensor.features, CustomFeatures):
            names.append("range_noise")
        reason = "unless a target has a 'position', 'waypoints' or a 'route'"
        yield from left_out(key, sensor, names, reason)
    if sensor.waypoints:
        yield from left_out(key, sensor, ["position"], "together with 'waypoints'")
        yield from in_order(key, sensor, "waypoints")
    if isinstance(sensor.range, dict):
        classes = [*scenario.classes, *scenario.unknown_classes]
        yield from covers((*key, "range"), sensor.range, classes, scenario)


@check
def _attention(key: Key, sensor: Sensor, scenario: Scenario) -> Findings:
    if sensor.capacity is None:
        yield from left_out(key, sensor, ["slew"], "without a 'capacity'")
    if isinstance(sensor.detection, dict):
        yield from covers((*key, "detection"), sensor.detection, (), scenario)
    elif sensor.reports_silence:
        yield (*key, "silence"), "has no effect unless 'detection' is given by class"


@check
def _link(key: Key, sensor: Sensor) -> Findings:
    if sensor.link.bandwidth is None:
        yield from left_out(key, sensor.link, ["queue"], "without a 'bandwidth'")
