"""A centre following a batch of tracks: the state that lasts from one estimate to the next."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers, blank, some
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.fusion.centre import Centre, Estimates
from fusion_sim.fusion.evidence import TIE
from fusion_sim.fusion.health import Status
from fusion_sim.fusion.memory import Memory
from fusion_sim.fusion.periods import Periods
from fusion_sim.fusion.steps import latch

PATIENCE = TICKS_PER_SECOND  # with sensors that have said less than they usually have by then


@dataclass(frozen=True)
class Findings:
    """Estimates with what is decided on them, each (tracks, steps, ...)."""

    estimates: Estimates
    in_set: Flags  # (..., classes) the hypothesis set
    came_back: Flags  # a class has just returned to it
    unknown: Flags  # the outcome "none of these classes"


class Tracker:
    """Decisions change only at active steps, so reading between them adds no risk.

    Unless sensors come first, a shallow copy is a fork.
    """

    def __init__(self, centre: Centre, tracks: int) -> None:
        self.centre = centre
        self.decided = np.full(tracks, -NEVER)  # each track's latest decision
        self._began = np.full(tracks, NEVER)  # and its first
        self._asked = np.full(tracks, NEVER)  # its first active step
        self._out = np.zeros((tracks, len(centre.frame)), bool)
        self._unknown = np.zeros(tracks, bool)
        self._erratic = np.zeros((tracks, len(centre.sensors)), bool)
        views = [centre.sensors]
        if centre.margins is not None:
            views += filter(None, centre.set_rule.views(centre.sensors))
        self._periods = {v: Periods(centre, v, tracks) for v in views if centre.over_periods}

    def advance(
        self, memories: Mapping[str, Memory], times: Integers, active: Flags, awaited: int = NEVER
    ) -> Findings:
        """Go on to `times`, (tracks, steps), which the sensors' `memories` have just reached."""
        centre, totals = self.centre, {s: memory.total for s, memory in memories.items()}
        folded = {
            view: each.advance({s: memory.news for s, memory in memories.items()}, times, awaited)
            for view, each in self._periods.items()
        }
        shared = {sensor: memory.opinions for sensor, memory in memories.items()}
        estimates = Estimates(centre, totals, folded.__getitem__ if folded else None, shared)
        if some(active):
            active = self._once_complete(estimates, times, active)
            self.decided = np.maximum(self.decided, np.where(active, times, -NEVER).max(axis=1))
        if centre.margins is None or not some(active):
            in_set, unknown = (_held(each, times) for each in (~self._out, self._unknown))
            return Findings(estimates, in_set, blank(times.shape, bool), unknown)

        out = self._ruled_out(estimates, centre.margins, times, active)
        came_back = np.logical_or.reduce(_before(out, self._out) > out, axis=-1)
        unknown = blank(times.shape, bool)
        if centre.spots_strangers:
            strange = (estimates.misfit > centre.misfit_limits + TIE).all(axis=-1)
            unknown = latch(active & strange, active, self._unknown)
        self._out, self._unknown = out[:, -1], unknown[:, -1]
        return Findings(estimates, ~out, came_back, unknown)

    def in_time(self, estimates: Estimates, times: Integers) -> Flags:
        """Whether a class may still be ruled out at `times`, (tracks, steps).

        It is looks that bring risk, so a silence or a wrong time stamp does not use up the horizon.
        """
        centre, totals = self.centre, estimates.totals
        old = times - self._began[:, None] >= centre.horizon
        if not centre.usual or not some(old):
            return np.asarray(~old)
        few = [totals[sensor].heard <= most for sensor, (_, most) in centre.usual.items()]
        return np.asarray(~old | np.array(few).all(axis=0))

    def _once_complete(self, estimates: Estimates, times: Integers, active: Flags) -> Flags:
        """Margins that were set on all the sensors' first looks are too tight for a few of them."""
        if not (usual := self.centre.usual):
            return active
        self._asked = _first(self._asked, times, active)
        if not some(patient := times - self._asked[:, None] < PATIENCE):
            return active
        short = [estimates.totals[s].looks < 0.9 * n for s, (n, _) in usual.items()]
        return np.asarray(active & ~(patient & np.array(short).any(axis=0)))

    def _ruled_out(
        self, estimates: Estimates, margins: Floats, times: Integers, active: Flags
    ) -> Flags:
        """The risk counts a class that is ever dropped, so keeping it out costs none."""
        centre, counts = self.centre, active[..., None]
        leads = estimates.gap <= TIE
        behind = (estimates.view_gaps > margins + TIE).all(axis=-2) & ~leads
        self._began = _first(self._began, times, active)
        in_time = active & self.in_time(estimates, times)
        heard_again = centre.reopens or self._retrial(estimates, counts)
        returns = leads if heard_again is False else leads | (~behind & heard_again)
        return latch(behind & in_time[..., None], returns & counts, self._out)

    def _retrial(self, estimates: Estimates, counts: Flags) -> Flags | bool:
        """When a sensor is set aside, classes that went on its word are heard again."""
        if not some(self._erratic) and all(t.erratic is None for t in estimates.totals.values()):
            return False
        was, now = self._erratic, estimates.status == Status.ERRATIC.value
        erratic = latch(counts & now, counts, was)
        self._erratic = erratic[:, -1]
        return np.asarray((erratic > _before(erratic, was)).any(axis=-1, keepdims=True))


def _first(known: Integers, times: Integers, active: Flags) -> Integers:
    """Each track's first active time, which is `known` unless that is NEVER."""
    if not some(known == NEVER):
        return known
    return np.asarray(np.minimum(known, np.where(active, times, NEVER).min(axis=1)))


def _held(values: Flags, times: Integers) -> Flags:
    """Each track's values at all of its steps."""
    return values[:, None].repeat(times.shape[1], axis=1)


def _before(values: Flags, first: Flags) -> Flags:
    """Each step's values at the step before."""
    before = np.empty_like(values)
    before[:, 0], before[:, 1:] = first, values[:, :-1]
    return before
