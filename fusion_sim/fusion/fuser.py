"""A centre following a batch of tracks: the state that lasts from one estimate to the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers, blank, some
from fusion_sim.core.clock import NEVER
from fusion_sim.fusion.centre import Centre, Sensors
from fusion_sim.fusion.changes import ChangeFilter, Changes, Filtered, Late
from fusion_sim.fusion.estimates import Estimates, Folded, Stretch, giving_way
from fusion_sim.fusion.evidence import TIE, contour
from fusion_sim.fusion.health import Status
from fusion_sim.fusion.memory import Memory, any_heard, sensors_are_to_blame
from fusion_sim.fusion.periods import Periods
from fusion_sim.fusion.steps import Forkable, count_since, first_step, latch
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


class Fuser(Forkable):
    """Runs a centre's stages on the sources' memories. Decisions change only at active steps."""

    def __init__(self, centre: Centre, tracks: int) -> None:
        self.centre = centre
        self._stretches = Stretches()
        self._age = np.zeros(tracks)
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
        forked = super().fork()
        forked._stretches, forked._time = self._stretches.fork(), self._time and self._time.fork()
        forked._periods = {view: each.fork() for view, each in self._periods.items()}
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
        centre, heard = self.centre, any_heard(memories.values())
        seen = np.logical_or.accumulate(heard, axis=1) | self._seen
        self._seen = seen[:, -1:]
        totals, filtered = {source: memory.total for source, memory in memories.items()}, None
        if self._time is not None:
            filtered = self._time.advance(memories, times, seen, swaps)
            totals = self._stretches.advance(memories, filtered.begins)
        # It is looks that bring risk, so a stretch ages only at estimates that had a report.
        age = count_since(active & heard, filtered and filtered.begins, self._age)
        self._age = age[:, -1]
        stretch = Stretch(age, filtered, self._time.views if self._time else {})
        estimates = Estimates(centre, totals, stretch, self._folded(memories, times, awaited))

        on_time = self._on_time(memories, times)
        out, came_back = self._ruled_out(estimates, on_time, active)
        unknown = self._strangers(estimates, active)
        self._out, self._unknown = out[:, -1], unknown[:, -1]
        return Findings(estimates, ~out, came_back, unknown, seen)

    def _folded(
        self, memories: Mapping[str, Memory], times: Integers, awaited: int
    ) -> Folded | None:
        if not self._periods:
            return None
        news = {sensor: memory.news for sensor, memory in memories.items()}
        found = {view: each.advance(news, times, awaited) for view, each in self._periods.items()}
        return Folded(lambda view: found[view][0], found[self.centre.sensors][1])

    def _on_time(self, memories: Mapping[str, Memory], times: Integers) -> Floats | float:
        """(sensors, tracks, steps) from 1 to 0 as a sensor falls silent, if changes are expected.

        Only a sensor's latest looks can show a change, however many it gave before.
        """
        changes, coverage = self.centre.changes, self.centre.coverage
        if coverage is None or changes is None or not changes.expected:
            return 1.0
        heard = np.array([memories[sensor].heard for sensor in self.centre.sensors])
        last = np.maximum.accumulate(np.where(heard, times, self._last_heard), axis=-1)
        self._last_heard = last[..., -1:]
        return coverage.on_time(times - last)

    def _ruled_out(
        self, estimates: Estimates, on_time: Floats | float, active: Flags
    ) -> tuple[Flags, Flags]:
        """The classes that are out, (tracks, steps, classes), and the steps at which one returns.

        A class stays out until it leads or is heard again. That adds nothing to the risk, which
        already counts a true class that is dropped even once.
        """
        if (margins := self.centre.margins) is None or not some(active):
            return _held(self._out, active), blank(active.shape, bool)
        counts, leads = active[..., None], estimates.gap <= TIE
        heard_again = self.centre.reopens or self._retrial(estimates, counts)
        if heard_again is False and not some(leads == self._out[:, None]):
            return ~leads, blank(active.shape, bool)  # the set is down to leaders that still lead
        stays_out, goes_out = estimates.beyond(margins, on_time)
        returns = leads if heard_again is False else leads | (~stays_out & heard_again)
        out = latch(goes_out & ~leads & counts, returns & counts, self._out)
        return out, np.logical_or.reduce(_before(out, self._out) > out, axis=-1)

    def _strangers(self, estimates: Estimates, active: Flags) -> Flags:
        """(tracks, steps) where the target is none of the classes."""
        centre = self.centre
        if centre.margins is None or not some(active) or not centre.spots_strangers:
            return _held(self._unknown, active)
        strange = np.logical_and.reduce(estimates.misfit > centre.misfit_limits + TIE, axis=-1)
        return latch(active & strange, active, self._unknown)

    def _retrial(self, estimates: Estimates, counts: Flags) -> Flags | bool:
        """Classes are heard again when a new stretch begins, or a sensor comes under suspicion."""
        filtered = estimates.stretch.filtered
        anew = filtered.begins[..., None] if filtered and some(filtered.begins) else False
        if len(self.centre.views) > 1:  # each class that is out went without the suspect too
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


class _Time(Forkable):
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
        # (views, sources) what a look counts for, where no joint node is heard.
        self._worth = np.zeros((len(views), len(centre.sources)))
        for index, (sensor, worth) in enumerate(centre.reliability.items()):
            self._worth[:, index] = [worth.per_look * (sensor in view) for view in views]
        if joint := centre.joint:
            self._together = np.array([joint.reliability[s].per_look for s in centre.sources])
        self._latest = np.full((tracks, 1), NEVER)  # the last step, once a track has had a look

    def fork(self) -> Self:
        forked = super().fork()
        forked._filter = self._filter.fork()
        return forked

    def advance(
        self, memories: Mapping[str, Memory], times: Integers, seen: Flags, swaps: Swaps | None
    ) -> Filtered:
        centre, own = self.centre, [memories[source] for source in self.centre.sources]
        to_blame = sensors_are_to_blame([memories[sensor].total for sensor in centre.sensors])
        clock = np.concatenate([self._latest, np.where(seen, times, NEVER)], axis=1)
        self._latest, elapsed = clock[:, -1:], np.maximum(times - clock[:, :-1], 0)
        chances = swap_chances(centre, swaps, times, elapsed > 0) if centre.mixes else None
        gained = [memory.gained(to_blame) for memory in own]
        with_joint = self._with_joint(own, gained) if centre.joint else None
        gains = self._gains(own, gained, with_joint)
        late = self._late(own, times, to_blame, with_joint)
        return self._filter.advance(gains, times, elapsed, late, chances)

    def _with_joint(self, memories: list[Memory], gained: list[Floats]) -> Floats:
        """(sources, tracks, steps) what a look that arrives counts for in the first view."""
        looks = np.array([sums[..., 0] for sums in gained])
        sound = np.logical_and.reduce([memory.total.status <= 0 for memory in memories])
        alone, together = self._worth[0, :-1, None, None], self._together[:, None, None]
        return giving_way(alone, together, looks, sound)

    def _gains(
        self, memories: list[Memory], gained: list[Floats], with_joint: Floats | None
    ) -> Floats:
        """(views, steps, classes, tracks) the log-likelihoods that each step brings."""
        by_source = []
        for memory, sums in zip(memories, gained, strict=True):
            weights = sums[..., memory.total.first_weight :]
            by_source.append(contour(memory.frame, memory.total.sets, weights).transpose(1, 2, 0))
        scores = np.array(by_source)
        gains = self._worth.dot(scores.reshape(len(scores), -1)).reshape(-1, *scores.shape[1:])
        if with_joint is not None:
            gains[0] = np.einsum("stn,snct->nct", with_joint, scores)
        return np.asarray(gains)

    def _late(
        self,
        memories: list[Memory],
        times: Integers,
        to_blame: Flags | bool,
        with_joint: Floats | None,
    ) -> Late | None:
        """The parts of those gains that belong to earlier steps."""
        parts = []
        for index, memory in enumerate(memories):
            for reports in memory.late(to_blame):
                worth = np.tile(self._worth[:, index], (len(reports.track), 1))
                if with_joint is not None:
                    step = first_step(times, reports.track, reports.arrived)
                    step = np.minimum(step, times.shape[1] - 1)
                    worth[:, 0] = with_joint[index, reports.track, step]
                scores = contour(self.centre.frame, reports.sets, reports.weights)
                timing = reports.track, reports.measured, reports.arrived
                parts.append(Late(*timing, worth[..., None] * scores[:, None]))
        return Late.joined(parts) if parts else None


def swap_chances(centre: Centre, swaps: Swaps | None, times: Integers, under_way: Flags) -> Floats:
    """(tracks, steps, classes) that a track took over a target of each class."""
    classes = len(centre.frame)
    chances = np.repeat(under_way[..., None] * (UNNOTICED / classes), classes, axis=-1)
    if swaps is not None:
        brought = swaps.brought
        if len(centre.views) > 1:
            # The tracker's beliefs rest on all sensors, and no view may depend on one it omits.
            brought = brought.mean(axis=1, keepdims=True)
        np.add.at(chances, (swaps.track, first_step(times, swaps.track, swaps.tick)), brought)
    # A step may hold several scans, and a second swap may undo the first.
    return np.asarray(chances / (1 + chances.sum(axis=-1, keepdims=True)))


def _held(values: Flags, active: Flags) -> Flags:
    """Each track's values at all of its steps."""
    return values[:, None].repeat(active.shape[1], axis=1)


def _before(values: Flags, first: Flags) -> Flags:
    """Each step's values at the step before."""
    before = np.empty_like(values)
    before[:, 0], before[:, 1:] = first, values[:, :-1]
    return before
