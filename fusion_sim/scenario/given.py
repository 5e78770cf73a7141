"""Sensors that give evidence directly: their keys as numbers and sets, and what must hold."""

from collections.abc import Mapping, Sequence

import numpy as np

from fusion_sim.core.arrays import Floats
from fusion_sim.core.problems import Findings, Key, listed, quoted
from fusion_sim.scenario.categories import ANY
from fusion_sim.scenario.checking import among, check, left_out
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.sensor import Sensor

ROUNDING = 0.02  # by which a row of a confusion matrix may miss 1
_NEED_FEATURES = ("library", "bias", "correlation", "range_noise", "groups", "node", "window")


def confusion_matrix(sensor: Sensor, true: Sequence[str], classes: Sequence[str]) -> Floats:
    """P(declared | true), (true, classes). With one number, errors are spread evenly."""
    if isinstance(confusion := sensor.confusion, dict):
        matrix = np.array([[confusion[row].get(name, 0) for name in classes] for row in true])
        return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))
    assert confusion is not None
    is_right = np.array([[row == name for name in classes] for row in true])
    known = np.where(is_right, confusion, (1 - confusion) / (len(classes) - 1))
    return np.where(is_right.any(axis=1, keepdims=True), known, 1 / len(classes))


def named_sets(
    classes: Sequence[str], categories: Mapping[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    """The classes that each key of `masses` stands for."""
    return {ANY: tuple(classes), **categories, **{name: (name,) for name in classes}}


@check
def check_given(key: Key, sensor: Sensor, scenario: Scenario) -> Findings:
    """All that is wrong with a sensor that has `confusion` or `masses`."""
    if sensor.confusion is None and sensor.masses is None:
        return
    reason = f"a sensor with {'masses' if sensor.confusion is None else 'confusion'!r}"
    yield from left_out(key, sensor, _NEED_FEATURES, f"for {reason}, which has no features")
    for index, fault in enumerate(sensor.faults):
        if fault.kind in ("drift", "noise"):
            message = f"{fault.kind!r} acts on features, and {reason} has none; 'spoof' misleads it"
            yield (*key, "faults", index, "kind"), message
        elif fault.kind == "stuck" and fault.value is not None:
            message = f"{reason} sticks at its last look; to choose the class, use 'spoof'"
            yield (*key, "faults", index, "value"), message
    if isinstance(sensor.confusion, dict) and scenario.classes:
        yield from _confusion((*key, "confusion"), sensor.confusion, scenario)
    if sensor.masses:
        yield from _masses((*key, "masses"), sensor.masses, scenario)


def _confusion(key: Key, rows: dict[str, dict[str, float]], scenario: Scenario) -> Findings:
    true = [*scenario.classes, *scenario.unknown_classes]
    for name, row in rows.items():
        yield from among((*key, name), "class", name, true)
        for declared in row:
            yield from among((*key, name, declared), "declared class", declared, scenario.classes)
        if abs((total := sum(row.values())) - 1) > ROUNDING + 1e-9:
            yield (*key, name), f"expected probabilities that sum to 1; these sum to {total:.4g}"
    if missing := [name for name in true if name not in rows]:
        yield key, f"expected a row for every true class; there is none for {listed(missing)}"


def _masses(key: Key, columns: dict[str, str], scenario: Scenario) -> Findings:
    valid = named_sets(scenario.classes, scenario.category_classes)
    owners: dict[str, str] = {}
    for name, column in columns.items():
        if scenario.classes:
            yield from among((*key, name), "class or category", name, valid)
        if (owner := owners.setdefault(column, name)) != name:
            yield (*key, name), f"the column {quoted(column)} already holds {quoted(owner)}"
