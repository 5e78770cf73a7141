"""What is kept of labelled runs to learn from. However long the runs, it is little."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fusion_sim.core.arrays import Integers, blank, places
from fusion_sim.fusion.evidence import at_label
from fusion_sim.fusion.learning import Moments, Trial
from fusion_sim.fusion.memory import Total
from fusion_sim.fusion.thresholds import WorstCases
from fusion_sim.nodes import FieldLooks
from fusion_sim.recogniser.loop import Key, Recogniser, play
from fusion_sim.scenes.scene import Batch, Examples, Scene
from fusion_sim.scenes.tally import Tally

BURST = 64  # looks that are kept or passed over together, so that their order still tells
AGES = np.unique(np.rint(1.2 ** np.arange(100))).astype(np.int64) - 1  # the moments of a stretch


def field_looks(examples: Examples, most: int) -> dict[str, FieldLooks]:
    """Each sensor's looks in the field runs, with every class thinned alike to `most` in all."""
    samples = {sensor: _Thinned(len(examples.classes), most) for sensor in examples.libraries}
    tracks = 0
    for batch in examples.field:
        source = batch.start()
        for scene in map(source.advance, source.schedule(stepwise=False)):
            for sensor, each in scene.observations.reports.items():
                labels = scene.truth.report_labels[sensor]
                looks = FieldLooks(tracks + each.track, labels, each.features, each.log_likelihoods)
                samples[sensor].add(looks)
        tracks += source.tracks
    return {sensor: sample.looks() for sensor, sample in samples.items()}


class _Thinned:
    def __init__(self, classes: int, most: int) -> None:
        self.most, self.stride, self.counts = most, 1, np.zeros(classes, np.int64)
        self.parts: list[tuple[FieldLooks, Integers]] = []  # with each look's burst in its class

    def add(self, looks: FieldLooks) -> None:
        bursts = (self.counts[looks.label] + places(looks.label)) // BURST
        self.counts += np.bincount(looks.label, minlength=len(self.counts))
        self.parts.append(self._kept(looks, bursts))
        if self.counts.sum() > self.most * self.stride:
            self.stride *= 2
            self.parts = [self._kept(*part) for part in self.parts]

    def looks(self) -> FieldLooks:
        looks = FieldLooks.joined([looks for looks, _ in self.parts])
        return looks[np.argsort(looks.track, kind="stable")]

    def _kept(self, looks: FieldLooks, bursts: Integers) -> tuple[FieldLooks, Integers]:
        kept = bursts % self.stride == 0
        return looks[kept], bursts[kept]


def trials(
    shared: tuple[Examples, Mapping[Key, Recogniser], int], index: int
) -> dict[Key, list[Trial]]:
    """What each recogniser held at some moments of one batch of field runs, scene by scene."""
    examples, recognisers, grace = shared
    batch, ages = examples.field[index], _Ages()
    parts: dict[Key, list[Trial]] = {key: [] for key in recognisers}
    for step in play(batch.start, recognisers):
        if step.key == next(iter(recognisers)):
            scene, (age, stretch) = step.scene, ages.advance(step.scene)
            place = np.minimum(AGES.searchsorted(age), len(AGES) - 2)
            at = scene.observations.active & (AGES[place] == age)
            moments = Moments(
                scene.truth.labels[at],
                stretch[at] * len(examples.field) + index,
                np.diff(AGES)[place[at]].astype(float),
                # Most is decided early, unless classes change.
                (1.0 + age[at]) ** (0 if examples.lifetime else -0.5),
                scene.settled(grace)[at],
                np.full(at.sum(), batch.part or 0),
            )
        totals = step.findings.estimates.totals
        parts[step.key].append(Trial(moments, {s: total[at] for s, total in totals.items()}))
    return parts


def joined(parts: Sequence[Trial]) -> Trial:
    totals = {s: Total.joined([part.totals[s] for part in parts]) for s in parts[0].totals}
    return Trial(Moments.joined([part.moments for part in parts]), totals)


class _Ages:
    """Numbers the stretches of a batch, and the estimates within each."""

    def __init__(self) -> None:
        self.seen: dict[tuple[int, int], tuple[int, int]] = {}  # its number, and estimates so far

    def advance(self, scene: Scene) -> tuple[Integers, Integers]:
        active = scene.observations.active
        keys = np.stack([active.nonzero()[0], scene.truth.changed[active]], axis=1)
        starts = np.flatnonzero(np.diff(keys, axis=0, prepend=-2).any(axis=1))
        age, stretch = np.zeros((2, len(keys)), np.int64)
        for start, stop in zip(starts, [*starts[1:], len(keys)], strict=False):
            key = tuple(keys[start].tolist())
            number, count = self.seen.get(key, (len(self.seen), 0))
            age[start:stop], stretch[start:stop] = count + np.arange(stop - start), number
            self.seen[key] = number, count + int(stop - start)
        grids = np.zeros((2, *active.shape), np.int64)
        grids[:, active] = age, stretch
        return grids[0], grids[1]


def worst_cases(
    batch: Batch, recognisers: Mapping[Key, Recogniser], grace: int
) -> dict[Key, WorstCases]:
    """The worst moments of each stretch in a batch, outside the grace after a change."""
    tallies = {key: Tally({"gap": np.maximum, "misfit": np.maximum}) for key in recognisers}
    for step in play(batch.start, recognisers):
        scene, estimates, truth = step.scene, step.findings.estimates, step.scene.truth
        settled = replace(
            scene.observations, active=scene.observations.active & scene.settled(grace)
        )
        tallies[step.key].add(
            replace(scene, observations=settled),
            situation=truth.situation,
            group=truth.group,
            gap=at_label(estimates.view_gaps, truth.labels[..., None]),
            misfit=estimates.misfit
            if estimates.centre.spots_strangers
            else blank((*truth.labels.shape, 0)),
        )
    columns = WorstCases.__dataclass_fields__
    return {
        key: WorstCases(*(tally.rows[name] for name in columns)) for key, tally in tallies.items()
    }
