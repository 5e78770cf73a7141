"""A sensor of a scenario: its feature model, its faults and its library."""

from dataclasses import replace

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.errors import InputError
from fusion_sim.scenario import (
    CustomFeatures,
    DeclaringSensor,
    FeatureSensor,
    Sensor,
    SimulatedSensor,
)
from fusion_sim.scenario.faults import PER_FEATURE
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.simulated_sensors import LIBRARY
from fusion_sim.scenes.scene import UNLABELLED, Library
from fusion_sim.world.faults import Faults
from fusion_sim.world.features import Confusion, Custom, Parametric, for_class
from fusion_sim.world.folds import Folds
from fusion_sim.world.streams import Streams


class Instrument:
    """One sensor of a scenario, fed by a feature model or by the folds of a table."""

    def __init__(self, sensor: Sensor, scenario: Scenario, folds: Folds | None) -> None:
        self.sensor, self.seed = sensor, scenario.seed
        self._is_replayed = scenario.is_replay
        self.classes = tuple(scenario.classes)
        names = (*scenario.classes, *scenario.unknown_classes)
        self.faults = Faults(sensor, scenario)
        self.detection = _by_class(sensor.detection, 1, scenario)
        self.ranges = _by_class(sensor.range or np.inf, np.inf, scenario)
        self.model: Parametric | Custom | Confusion | Folds
        if isinstance(sensor, DeclaringSensor):
            self.model = Confusion(sensor.matrix(names, self.classes), sensor.correlation)
        elif not isinstance(sensor, SimulatedSensor):
            assert folds is not None
            self.model = folds
        elif isinstance(sensor.features, CustomFeatures):
            self.model = Custom(sensor, sensor.features, names)
        else:
            self.model = Parametric(sensor, sensor.features, names)
        if isinstance(self.model, Folds):
            self.width = self.model.table.features[sensor.name].shape[1]
        else:
            self.width = self.model.width
        self.bias = sensor.bias if isinstance(sensor, FeatureSensor) else 0.0
        self._check_widths()

    def library(self, fold: int) -> Library:
        """What the sensor's node learns from."""
        sensor, model = self.sensor, self.model
        if isinstance(model, Folds):
            rows, pauses = self.training_rows(fold)
            library = self._from_table(model, fold, rows)
            if len(pauses):
                library = replace(library, pauses=self._from_table(model, fold, pauses))
            return library
        sizes = [self._library_size(name) for name in self.classes]
        samples = []
        for label, (name, size) in enumerate(zip(self.classes, sizes, strict=True)):
            streams = Streams((self.seed, "library", sensor.name), (0,), (name,))
            labels = np.full((1, 1, size), label)
            if isinstance(model, Custom | Confusion):
                samples.append(model.draw(labels, streams)[0, 0])
            else:
                noise = streams.of("noise").normal(size, self.width)
                traits = model.traits(streams, size)  # each sample is of a different target
                scale = np.ones(labels.shape)
                samples.append(model.draw(labels, streams, scale, noise, traits)[0, 0])
        spec = sensor.features if isinstance(sensor, SimulatedSensor) else None
        names = tuple(getattr(spec, "names", None) or ())
        return Library(
            np.concatenate(samples), np.repeat(np.arange(len(sizes)), sizes), None, names
        )

    def training_rows(self, fold: int) -> tuple[Integers, Integers]:
        """A table's rows that training runs show: the library's, and any pauses of a replay."""
        folds, name = self.model, self.sensor.name
        assert isinstance(folds, Folds)
        shown = folds.learned(fold) & folds.has_look[name] & self._is_replayed
        pauses = np.flatnonzero(shown & (folds.table.labels == UNLABELLED))
        return folds.library_rows(name, fold), pauses

    def _from_table(self, folds: Folds, fold: int, rows: Integers) -> Library:
        table, name = folds.table, self.sensor.name
        features, groups = folds.features(name, fold, rows), folds.groups
        groups = None if groups is None else groups[rows]
        return Library(
            features, table.labels[rows], groups, table.columns[name], features + self.bias, rows
        )

    def _library_size(self, name: str) -> int:
        """A class's samples. A number given for a group is shared among its classes."""
        if not isinstance(self.sensor, SimulatedSensor):
            return LIBRARY
        library = self.sensor.library
        size: int = for_class(library, name, self.sensor)
        if isinstance(library, int) or name in library:
            return size
        group = next(members for members in (self.sensor.groups or {}).values() if name in members)
        members = [member for member in self.classes if member in group]
        # As if the samples were dealt to the members one by one.
        return len(range(members.index(name), size, len(members)))

    def _check_widths(self) -> None:
        """How many features an extension gives is known only once it has been loaded."""
        settings: list[tuple[str, object]] = [("bias", self.bias)]
        for index, fault in enumerate(self.sensor.faults):
            for key in PER_FEATURE:
                settings.append((f"faults[{index}].{key}", getattr(fault, key)))
        for key, value in settings:
            if isinstance(value, list) and len(value) != self.width:
                raise InputError(
                    f"sensor {self.sensor.name!r}: {key} has {len(value)} numbers; expected a "
                    f"single number, or one for each of its {self.width} features"
                )


def _by_class(setting: float | dict[str, float], default: float, scenario: Scenario) -> Floats:
    """A setting's value for each of `classes` and `unknown_classes`."""
    if isinstance(setting, dict):
        return np.array(scenario.by_class(setting, default), float)
    return np.array(scenario.by_class({}, setting), float)
