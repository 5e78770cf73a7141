"""What is kept of labelled field runs to learn from. However long the runs, it is little."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fusion_sim.core.arrays import Columns, Flags, Floats, Integers, places
from fusion_sim.core.clock import NEVER
from fusion_sim.fusion.evidence import Evidence
from fusion_sim.fusion.memory import Total, any_heard
from fusion_sim.fusion.steps import count_since, first_step
from fusion_sim.fusion.stretches import Stretches
from fusion_sim.nodes import FieldLooks
from fusion_sim.recogniser.joining import Join, Joiner
from fusion_sim.recogniser.loop import Key, Recogniser, Step, play
from fusion_sim.scenes.scene import UNLABELLED, Examples, Scene
from fusion_sim.scenes.tally import Tally

BURST = 64  # looks that are kept or passed over together, so that their order still tells
AGES = np.unique(np.rint(1.2 ** np.arange(100)))  # of a stretch, at which its totals are kept


def field_looks(examples: Examples, joins: Sequence[Join], most: int) -> dict[str, FieldLooks]:
    """Each source's looks in the field runs, with every class thinned alike to `most` in all."""
    sources = [*examples.libraries, *(join.name for join in joins)]
    samples = {source: _Thinned(len(examples.classes) + 1, most) for source in sources}
    tracks = 0
    for batch in examples.field:
        source, joiners = batch.start(), {join.name: Joiner(join) for join in joins}
        for scene in map(source.advance, source.schedule(stepwise=False)):
            seen, truth = scene.observations, scene.truth
            heard = {s: (each, truth.report_labels[s]) for s, each in seen.reports.items()}
            for name, joiner in joiners.items():
                each = joiner.advance(seen.reports, seen.times[:, -1], seen.awaited)
                step = first_step(seen.times, each.track, each.measured)
                heard[name] = each, truth.labels[each.track, step]
            for name, (each, labels) in heard.items():
                looks = FieldLooks(tracks + each.track, labels, each.features, each.log_likelihoods)
                samples[name].add(looks)
        tracks += source.tracks
    return {name: sample.looks() for name, sample in samples.items()}


class _Thinned:
    """Keeps every n-th burst of each class's looks, and doubles n when they pass `most`."""

    def __init__(self, classes: int, most: int) -> None:
        self.most, self.stride, self.counts = most, 1, np.zeros(classes, np.int64)
        self.parts: list[tuple[FieldLooks, Integers]] = []  # with each look's burst in its class

    def add(self, looks: FieldLooks) -> None:
        kinds = looks.label - UNLABELLED
        bursts = (self.counts[kinds] + places(kinds)) // BURST
        self.counts += np.bincount(kinds, minlength=len(self.counts))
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


@dataclass(frozen=True)
class Sampled(Columns):
    """Some of the estimates of field runs, closer together early in a stretch."""

    label: Integers
    stretch: Integers  # (estimates, 3) its batch, its track, and when it began
    group: Integers  # see `Truth`
    age: Floats  # of the stretch, in estimates
    steps: Floats  # how many estimates it stands for


@dataclass(frozen=True)
class Survey:
    """What the field runs show: enough to try any centre that remembers alike."""

    sampled: Sampled
    totals: dict[str, Total]  # by source, of its reports on each true stretch
    changes: Floats  # (from, to) how often the class changed
    ticks: Floats  # (classes,) spent in each, without pauses that have no label
    longest: int  # ticks of a stretch

    @classmethod
    def joined(cls, parts: Sequence["Survey"]) -> "Survey":
        return cls(
            Sampled.joined([each.sampled for each in parts]),
            {s: Total.joined([each.totals[s] for each in parts]) for s in parts[0].totals},
            np.sum([each.changes for each in parts], axis=0),
            np.sum([each.ticks for each in parts], axis=0),
            max(each.longest for each in parts),
        )


def surveys(
    shared: tuple[Examples, Mapping[Key, Recogniser], int], batch: int
) -> dict[Key, Survey]:
    """What each recogniser's memories held in one batch of field runs."""
    examples, recognisers, grace = shared
    surveyors: dict[Key, _Surveyor] = {}
    for step in play(examples.field[batch].start, recognisers):
        if step.key not in surveyors:
            surveyors[step.key] = _Surveyor(len(step.scene.truth.labels), batch, grace)
        surveyors[step.key].add(step)
    return {key: each.survey(len(examples.classes)) for key, each in surveyors.items()}


def _hears_of_earlier_class(news: Evidence, scene: Scene) -> Flags:
    """(tracks, steps) where a late report comes that was measured before the stretch began."""
    times = scene.observations.times
    step = np.minimum(first_step(times, news.track, news.arrived), times.shape[1] - 1)
    stale = news.measured < scene.truth.changed[news.track, step]
    hears = np.zeros(times.shape, bool)
    hears[news.track[stale], step[stale]] = True
    return hears


class _Surveyor:
    """Keeps the totals of each true stretch at some of its `AGES`, and the stretches' lengths."""

    def __init__(self, tracks: int, batch: int, grace: int) -> None:
        self.batch, self.grace = batch, grace
        self.stretches: dict[str, Stretches] = defaultdict(Stretches)  # by source
        self.changed, self.age = np.full((tracks, 1), -1), np.zeros((tracks, 1))
        self.lengths, self.time = Tally({"ticks": np.add}), np.full((tracks, 1), NEVER)
        self.parts: list[tuple[Sampled, dict[str, Total]]] = []

    def add(self, step: Step[Key]) -> None:
        scene, seen, truth = step.scene, step.scene.observations, step.scene.truth
        self.lengths.add(scene, ticks=np.maximum(np.diff(seen.times, prepend=self.time), 0))
        self.time = seen.times[:, -1:]
        begins = np.diff(truth.changed, prepend=self.changed) > 0
        self.changed = truth.changed[:, -1:]

        reported = seen.active & any_heard(step.memories.values())
        age = count_since(reported, begins, self.age[:, 0])
        place = np.minimum(AGES.searchsorted(age), len(AGES) - 2)
        just_reached = (AGES[place] == age) & (np.diff(age, prepend=self.age) != 0)
        self.age = age[:, -1:]
        at = just_reached & (truth.labels != UNLABELLED)
        if step.findings.estimates.centre.forgets:  # it is never told where a stretch begins
            totals = {source: memory.total for source, memory in step.memories.items()}
            at &= scene.settled(self.grace)
        else:
            totals = self._of_true_stretches(step, begins)
        track = at.nonzero()[0]
        stretch = np.column_stack([np.full_like(track, self.batch), track, truth.changed[at]])
        sampled = Sampled(
            truth.labels[at], stretch, truth.group[at], age[at], np.diff(AGES)[place[at]]
        )
        self.parts.append((sampled, {source: total[at] for source, total in totals.items()}))

    def _of_true_stretches(self, step: Step[Key], begins: Flags) -> dict[str, Total]:
        """A source's total also starts anew at a late report about the class before."""
        totals: dict[str, Total] = {}
        for source, memory in step.memories.items():
            anew = begins | _hears_of_earlier_class(memory.news, step.scene)
            totals |= self.stretches[source].advance({source: memory}, anew)
        return totals

    def survey(self, classes: int) -> Survey:
        rows, changes = self.lengths.rows, np.zeros((classes, classes))
        labels, ticks = rows["label"], rows["ticks"]
        followed = np.flatnonzero(np.diff(rows["track"]) == 0)
        np.add.at(changes, (labels[followed], labels[followed + 1]), 1)
        np.fill_diagonal(changes, 0)
        samples, totals = zip(*self.parts, strict=True)
        return Survey(
            Sampled.joined(samples),
            {source: Total.joined([each[source] for each in totals]) for source in totals[0]},
            changes,
            np.bincount(labels, ticks, classes).astype(float),
            int(ticks.max(initial=0)),
        )
