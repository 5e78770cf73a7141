"""Keeping every estimate of one run, as timelines."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fusion_sim.belief import Frame, Mass
from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.experiment.results import ClassChange, Testimony, Timeline
from fusion_sim.fusion import Evidence
from fusion_sim.fusion.evidence import contour, gaps
from fusion_sim.recogniser import Step
from fusion_sim.scenes.tally import Rows
from fusion_sim.world import World

NO_LABEL = ""


class Recorder:
    def __init__(
        self,
        classes: Sequence[str],
        sensors: Sequence[str],
        categories: Mapping[str, tuple[str, ...]],
    ) -> None:
        self.frame, self.sensors, self.categories = Frame(classes), sensors, categories
        self.fates = np.zeros((1, 1), np.int64)  # grows to (links, FATES)
        self._steps: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._of_categories: dict[str, list[Floats]] = defaultdict(list)
        self._aims: dict[str, list[Integers]] = defaultdict(list)
        self._evidence: dict[str, list[Evidence]] = defaultdict(list)

    def add(self, step: Step[Any]) -> None:
        seen, findings, estimates = step.scene.observations, step.findings, step.findings.estimates
        own_gaps = gaps(np.stack([each.contour for each in estimates.opinions.values()], axis=2))

        def of_all_sensors(values: NDArray[Any]) -> NDArray[Any]:
            """Those that the strategy does not use have no trust and no say."""
            shape = *values.shape[:2], len(self.sensors), *values.shape[3:]
            spread = np.zeros(shape, values.dtype)
            spread[:, :, [self.sensors.index(s) for s in estimates.sensors]] = values
            return spread

        for name, values in {
            "ticks": seen.times,
            "active": seen.active,
            "labels": step.scene.truth.labels,
            "belief": estimates.mass.belief(),
            "plausibility": estimates.mass.plausibility(),
            "probability": estimates.probability,
            "gap": estimates.gap,
            "in_set": findings.in_set,
            "conflict": estimates.conflict,
            "unknown": findings.unknown,
            "trust": of_all_sensors(estimates.trust),
            "status": of_all_sensors(estimates.status),
            "sensor_gap": of_all_sensors(own_gaps),
        }.items():
            self._steps[name].append(values)
        for name, members in self.categories.items():
            bounds = estimates.mass.belief(members), estimates.mass.plausibility(members)
            self._of_categories[name].append(np.stack(bounds, axis=-1))
        for sensor, aim in step.scene.truth.aims.items():
            if sensor in estimates.sensors:
                self._aims[sensor].append(aim)
        for sensor, evidence in step.evidence.items():
            if sensor in self.sensors:
                self._evidence[sensor].append(evidence)
        self.fates = self.fates + np.concatenate(list(step.scene.truth.fates.values()))

    def timelines(self, targets: Sequence[str], labels: Sequence[str]) -> list[Timeline]:
        """One for each track, given the names of the tracks and of the true labels."""
        steps = {name: np.concatenate(parts, axis=1) for name, parts in self._steps.items()}
        ticks, active, truth = (steps.pop(name) for name in ("ticks", "active", "labels"))
        names = np.array([*labels, NO_LABEL], object)
        heard = {sensor: Evidence.joined(parts) for sensor, parts in self._evidence.items()}
        categories = {name: np.hstack(parts) for name, parts in self._of_categories.items()}
        aims = {sensor: np.column_stack(parts) for sensor, parts in self._aims.items()}
        return [
            Timeline(
                target=target,
                times=ticks[track, present] / TICKS_PER_SECOND,
                truth=tuple(names[truth[track, present]]),
                changes=(),
                looks={s: _testimony(self.frame, e[e.track == track]) for s, e in heard.items()},
                positions=None,
                categories={name: each[track, present] for name, each in categories.items()},
                aims={sensor: each[track, present] for sensor, each in aims.items()},
                **{name: values[track, present] for name, values in steps.items()},
            )
            for track, (target, present) in enumerate(zip(targets, active, strict=True))
        ]


def in_world(recorder: Recorder, world: World, run: int, stretches: Rows) -> tuple[Timeline, ...]:
    """The timelines with what only a world knows: changes of class, and positions."""
    labels = [*world.classes, *world.scenario.unknown_classes]
    timelines = []
    for track, each in enumerate(recorder.timelines([t.name for t in world.targets], labels)):
        ticks = np.rint(each.times * TICKS_PER_SECOND).astype(np.int64)
        changes = class_changes(stretches, labels, np.flatnonzero(stretches["target"] == track))
        positions = world.positions(each.target, ticks, run)
        timelines.append(replace(each, changes=changes, positions=positions))
    return tuple(timelines)


def class_changes(
    stretches: Rows, labels: Sequence[str], rows: Iterable[int]
) -> tuple[ClassChange, ...]:
    """From a judge's counts, of which these `rows` are one target's."""
    changes = []
    for row in list(rows)[1:]:
        start, led = (float(stretches[name][row]) for name in ("start", "led_at"))
        delay = round(led - start, 6) if led < np.inf else None
        changes.append(ClassChange(start, labels[stretches["label"][row]], delay))
    return tuple(changes)


def _testimony(frame: Frame, reports: Evidence) -> Testimony:
    reports = reports[np.argsort(reports.measured, kind="stable")]
    return Testimony(
        reports.measured / TICKS_PER_SECOND,
        reports.arrived / TICKS_PER_SECOND,
        softmax(contour(frame, reports.sets, reports.weights), axis=-1),
        Mass.from_weights(frame, reports.weights, reports.sets).ignorance(),
    )
