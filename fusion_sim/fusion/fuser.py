"""A centre following a batch of tracks: the state that lasts from one estimate to the next."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers, blank, some
from fusion_sim.core.clock import NEVER
from fusion_sim.fusion.centre import Centre, Sensors
from fusion_sim.fusion.changes import ChangeFilter, Changes, Filtered, Late
from fusion_sim.fusion.estimates import Estimates, Folded, Stretch
from fusion_sim.fusion.evidence import TIE, contour
from fusion_sim.fusion.health import Status
from fusion_sim.fusion.memory import Memory, sensors_are_to_blame
from fusion_sim.fusion.periods import Periods
from fusion_sim.fusion.steps import first_step, latch
from fusion_sim.fusion.stretches import Stretches
from fusion_sim.scenes.tracks import Swaps

UNNOTICED = 1e-8  # the chance, at each estimate, of a swap with a target that has no track


@dataclass(frozen=True)
class Findings:
    """Estimates with what is decided on them, each (tracks, steps, ...)."""

    estimates: Estimates
    in_set: Flags  # (..., classes) the hypothesis set
    came_back: Flags  # a class has just returned to it
    unknown: Flags  # the outcome "none of these classes"
    seen: Flags  # some report of the target has come


class Fuser:
    """Runs a centre's stages on the sources' memories. Decisions change only at active steps."""

    def __init__(self, centre: Centre, tracks: int) -> None:
        self.centre = centre
        self._stretches = Stretches(tracks)
        self._out = np.zeros((tracks, len(centre.frame)), bool)
        self._unknown = np.zeros(tracks, bool)
        self._seen = np.zeros((tracks, 1), bool)
        self._aside = np.zeros((tracks, len(centre.sensors)), bool)
        self._last_heard = np.full((len(centre.sensors), tracks, 1), -NEVER)
        views = list(dict.fromkeys([centre.sensors, *filter(None, centre.views)]))
        self._periods = {v: Periods(centre, v, tracks) for v in views if centre.over_periods}
        self._time = None
        if centre.mixes or (centre.changes is not None and centre.over_periods is None):
            self._time = _Time(centre, views, tracks)

    def fork(self) -> Self:
        """A copy that can go on without changing this one."""
        forked = copy(self)
        forked._stretches, forked._time = copy(self._stretches), self._time and self._time.fork()
        forked._periods = {view: copy(each) for view, each in self._periods.items()}
        return forked

    def advance(
        self,
        memories: Mapping[str, Memory],
        times: Integers,
        active: Flags,
        awaited: int = NEVER,
        swaps: Swaps | None = None,
    ) -> Findings:
        """Go on to `times`, (tracks, steps), which the sources' `memories` have just reached.

        Reports that were measured from the tick `awaited` on may be yet to come. The `track`
        of any `swaps` is a row of `times`.
        """
        centre, estimates = self.centre, self._estimates(memories, times, active, awaited, swaps)
        heard = np.logical_or.reduce([memory.heard for memory in memories.values()])
        seen = np.logical_or.accumulate(heard, axis=1) | self._seen
        self._seen, on_time = seen[:, -1:], self._on_time(memories, times)
        if centre.margins is None or not some(active):
            in_set, unknown = (_held(each, times) for each in (~self._out, self._unknown))
            return Findings(estimates, in_set, blank(times.shape, bool), unknown, seen)

        out = self._ruled_out(estimates, centre.margins, on_time, active)
        came_back = np.logical_or.reduce(_before(out, self._out) > out, axis=-1)
        unknown = blank(times.shape, bool)
        if centre.spots_strangers:
            strange = (estimates.misfit > centre.misfit_limits + TIE).all(axis=-1)
            unknown = latch(active & strange, active, self._unknown)
        self._out, self._unknown = out[:, -1], unknown[:, -1]
        return Findings(estimates, ~out, came_back, unknown, seen)

    def _estimates(
        self,
        memories: Mapping[str, Memory],
        times: Integers,
        active: Flags,
        awaited: int,
        swaps: Swaps | None,
    ) -> Estimates:
        folded, filtered = None, None
        if self._periods:
            news = {sensor: memory.news for sensor, memory in memories.items()}
            found = {v: each.advance(news, times, awaited) for v, each in self._periods.items()}
            folded = Folded(lambda view: found[view][0], found[self.centre.sensors][1])
        if self._time is not None:
            filtered = self._time.advance(memories, times, swaps)
        totals, age = self._stretches.advance(memories, active, filtered and filtered.begins)
        shared = {s: each.opinions for s, each in memories.items() if totals[s] is each.total}
        stretch = Stretch(age, filtered, self._time.views if self._time else {})
        return Estimates(self.centre, totals, stretch, folded, shared)

    def _on_time(self, memories: Mapping[str, Memory], times: Integers) -> Floats | float:
        """Only a sensor's latest looks can show a change, however many it gave before."""
        changes, coverage = self.centre.changes, self.centre.coverage
        if coverage is None or changes is None or not changes.expected:
            return 1.0
        heard = np.array([memories[sensor].heard for sensor in self.centre.sensors])
        last = np.maximum.accumulate(np.where(heard, times, self._last_heard), axis=-1)
        self._last_heard = last[..., -1:]
        return coverage.on_time(times - last)

    def _ruled_out(
        self, estimates: Estimates, margins: Floats, on_time: Floats | float, active: Flags
    ) -> Flags:
        """The risk counts a class that is ever dropped, so keeping it out costs none."""
        counts, leads = active[..., None], estimates.gap <= TIE
        stays_out, goes_out = estimates.beyond(margins, on_time)
        heard_again = self.centre.reopens or self._retrial(estimates, counts)
        returns = leads if heard_again is False else leads | (~stays_out & heard_again)
        return latch(goes_out & ~leads & counts, returns & counts, self._out)

    def _retrial(self, estimates: Estimates, counts: Flags) -> Flags | bool:
        """Classes are heard again when a new stretch begins, or a sensor comes under suspicion."""
        filtered = estimates.stretch.filtered
        anew = filtered.begins[..., None] if filtered and some(filtered.begins) else False
        if len(self.centre.views) > 1:  # what is out was ruled out without that sensor too
            return anew
        calm = estimates.suspects is None and not some(self._aside)
        if calm and all(total.erratic is None for total in estimates.totals.values()):
            return anew
        now = estimates.status == Status.ERRATIC.value
        if estimates.suspects is not None:
            now = now | np.moveaxis(estimates.suspects, 0, -1)
        was, aside = self._aside, latch(counts & now, counts, self._aside)
        self._aside = aside[:, -1]
        return np.asarray(anew | (aside > _before(aside, was)).any(axis=-1, keepdims=True))


class _Time:
    """Feeds the filter of changes with each step's evidence, as each view of the sensors has it."""

    def __init__(self, centre: Centre, views: list[Sensors], tracks: int) -> None:
        changes = centre.changes or Changes.never(len(centre.frame))
        self.centre, deciding = centre, len(views)
        if changes.expected and centre.can_leave_out and (centre.margins is None or centre.health):
            # Calibration asks how soon a change is followed while a sensor is silent, and health
            # whether a change would be seen without a sensor that is in doubt.
            views = list(dict.fromkeys([*views, *centre.each_left_out]))
        self.views = {view: place for place, view in enumerate(views)}
        self._filter = ChangeFilter(changes, tracks, len(views), deciding)
        # (views, sources) what a look counts for; the joint node is only in the first view.
        self._worth = np.zeros((len(views), len(centre.sources)))
        for index, (sensor, worth) in enumerate(centre.reliability.items()):
            self._worth[:, index] = [worth.per_look * (sensor in view) for view in views]
        if joint := centre.joint:
            self._worth[0, -1] = joint.reliability[joint.source].per_look
        self._latest = np.full((tracks, 1), NEVER)  # the last step, once a track has had a look

    def fork(self) -> Self:
        forked = copy(self)
        forked._filter = copy(self._filter)
        return forked

    def advance(
        self, memories: Mapping[str, Memory], times: Integers, swaps: Swaps | None
    ) -> Filtered:
        own = [memories[source] for source in self.centre.sources]
        to_blame = sensors_are_to_blame(memories[s].total for s in self.centre.sensors)
        gained = np.array([memory.gained(to_blame) for memory in own])
        looks, scores = gained[:, 0], gained[:, 1:]  # (sources, [classes,] tracks, steps)
        gains = (self._worth @ scores.reshape(len(own), -1)).reshape(-1, *scores.shape[1:])
        if self.centre.joint is not None:
            gains[0] = self._with_joint(own, looks, scores)

        heard = np.logical_or.reduce([memory.total.looks > 0 for memory in own])
        clock = np.concatenate([self._latest, np.where(heard, times, NEVER)], axis=1)
        self._latest, elapsed = clock[:, -1:], np.maximum(times - clock[:, :-1], 0)
        late = self._late(own, times, to_blame)
        chances = (
            swap_chances(self.centre, swaps, times, elapsed > 0) if self.centre.mixes else None
        )
        return self._filter.advance(gains.transpose(0, 2, 3, 1), times, elapsed, late, chances)

    def _with_joint(self, memories: list[Memory], looks: Floats, scores: Floats) -> Floats:
        """A sensor gives way to the joint node in the steps in which that is heard."""
        joint, alone = self.centre.joint, self._worth[0, :, None, None]
        assert joint is not None
        sound = np.logical_and.reduce([memory.total.status <= 0 for memory in memories])
        share = np.minimum(sound * looks[-1] / np.maximum(looks, 1), 1)
        together = np.array([joint.reliability[s].per_look for s in self.centre.sources])
        worth = share * together[:, None, None]
        worth[:-1] += (1 - share[:-1]) * alone[:-1]
        return np.asarray(np.einsum("stn,sctn->ctn", worth, scores))

    def _late(self, memories: list[Memory], times: Integers, to_blame: Flags | bool) -> Late | None:
        parts = []
        for memory, worth in zip(memories, self._worth.T, strict=True):
            for reports in memory.late(to_blame):
                scores = contour(self.centre.frame, reports.sets, reports.weights)
                timing = reports.track, reports.measured, reports.arrived
                parts.append(Late(*timing, worth[:, None] * scores[:, None]))
        return Late.joined(parts) if parts else None


def swap_chances(centre: Centre, swaps: Swaps | None, times: Integers, under_way: Flags) -> Floats:
    """(tracks, steps, classes) that a track took over a target of each class."""
    classes = len(centre.frame)
    chances = np.repeat(under_way[..., None] * (UNNOTICED / classes), classes, axis=-1)
    if swaps is not None:
        brought = swaps.brought
        if len(centre.views) > 1:  # the tracker's beliefs would bring a liar back in
            brought = brought.mean(axis=1, keepdims=True)
        np.add.at(chances, (swaps.track, first_step(times, swaps.track, swaps.tick)), brought)
    # A step may hold several scans, and a second swap may undo the first.
    return np.asarray(chances / (1 + chances.sum(axis=-1, keepdims=True)))


def _held(values: Flags, times: Integers) -> Flags:
    """Each track's values at all of its steps."""
    return values[:, None].repeat(times.shape[1], axis=1)


def _before(values: Flags, first: Flags) -> Flags:
    """Each step's values at the step before."""
    before = np.empty_like(values)
    before[:, 0], before[:, 1:] = first, values[:, :-1]
    return before
