"""The centre without the simulator: push reports as they come, and read estimates at any time."""

import heapq
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import Frame, Mass
from fusion_sim.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.errors import InputError
from fusion_sim.fusion.centre import Centre, Estimates
from fusion_sim.fusion.evidence import Floats, singletons
from fusion_sim.fusion.memory import Total, retained, statistic
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.scenario.strategy import Forgetting, filled_in

REMEMBERED_TIMES = 4096  # per sensor and target, to recognise duplicates
DOUBT_OF_CERTAINTY = 1e-12  # left on the frame by a mass with none, so total conflict is survived


@dataclass(frozen=True)
class Estimate:
    """What the centre makes of one target at one time."""

    time: float
    mass: Mass
    hypotheses: tuple[str, ...]  # the hypothesis set
    conflict: float
    unknown: bool  # "none of these classes"
    trust: dict[str, float]  # by sensor


@dataclass(frozen=True, order=True)
class _Entry:
    """One report, or several merged, as it stood at `tick`."""

    tick: int
    weights: dict[tuple[str, ...], float] = field(compare=False)
    looks: float = field(compare=False)
    misfit: Floats = field(compare=False)


@dataclass
class _Channel:
    """What is held of one sensor's reports about one target."""

    entries: list[_Entry] = field(default_factory=list)  # a heap; merged unless there is a window
    seen: set[int] = field(default_factory=set)
    seen_heap: list[int] = field(default_factory=list)

    def is_new(self, tick: int) -> bool:
        """Note a report's time. One older than all that are remembered might be a duplicate."""
        full = len(self.seen) >= REMEMBERED_TIMES
        if tick in self.seen or (full and tick < self.seen_heap[0]):
            return False
        if full:
            self.seen.remove(heapq.heappop(self.seen_heap))
        self.seen.add(tick)
        heapq.heappush(self.seen_heap, tick)
        return True


class LiveCentre:
    """Fuses reports in any order, in constant time and memory per report.

    `calibrate(scenario)` gives one with a calibrated hypothesis set. `LiveCentre.plain`
    gives Dempster's rule alone, whose set is always the whole frame.

    >>> frame = Frame(["tank", "truck"])
    >>> centre = LiveCentre.plain(frame, ["radar", "camera"])
    >>> report = Mass(frame, {"tank": 0.5, frame.all: 0.5})
    >>> [centre.push(sensor, "t1", 1.0, report) for sensor in ("radar", "camera", "radar")]
    [True, True, False]
    >>> round(float(centre.estimate("t1").mass.belief("tank")), 6)
    0.75
    """

    def __init__(self, centre: Centre, sensors: Sequence[str] = ()) -> None:
        """`sensors` may name more than the strategy uses: their reports are then passed over."""
        if centre.strategy.order != "time_first":
            raise InputError("a live centre needs `order: time_first`: a fold keeps all its past")
        self.centre = centre
        self.sensors = sorted({*sensors, *centre.reliability})
        self._channels: dict[Hashable, dict[str, _Channel]] = {}
        self._latest: dict[Hashable, int] = {}

    @classmethod
    def plain(
        cls,
        frame: Frame,
        sensors: Sequence[str],
        *,
        half_life: float | None = None,
        window: float | None = None,
    ) -> "LiveCentre":
        """Dempster's rule on the masses as they are given, with forgetting if asked for."""
        strategy = filled_in("dempster").model_copy(update={"reliability": "none"})
        forgetting = Forgetting(half_life=half_life, window=window)
        return cls(Centre(frame, strategy, dict.fromkeys(sensors, Reliability()), forgetting))

    def push(
        self,
        sensor: str,
        target: Hashable,
        time: float,
        mass: Mass,
        misfit: ArrayLike | None = None,
    ) -> bool:
        """Take a report measured at `time` seconds. Returns False if it was not counted.

        A second report with the same sensor, target and time is a duplicate. `misfit` (classes,)
        comes from a calibrated node; without it, the outcome is never "none of these classes".
        """
        if sensor not in self.sensors:
            raise InputError(f"unknown sensor {sensor!r}; expected one of {self.sensors}")
        entry = self._entry(sensor, time, mass, misfit)
        channel = self._channels.setdefault(target, {}).setdefault(sensor, _Channel())
        if sensor not in self.centre.reliability or not channel.is_new(entry.tick):
            return False
        latest = self._latest[target] = max(entry.tick, self._latest.get(target, entry.tick))
        heapq.heappush(channel.entries, entry)
        if self.centre.forgetting.window is None:
            channel.entries = [self._merged(channel.entries, latest)]
        while channel.entries and self._expired(channel.entries[0], latest):
            heapq.heappop(channel.entries)
        return True

    def estimate(self, target: Hashable, time: float | None = None) -> Estimate:
        """The estimate at `time`: that of the target's latest report, or a later one."""
        latest = self._latest.get(target)
        tick = (latest or 0) if time is None else _tick(time)
        if latest is not None and tick < latest:
            raise InputError(
                f"cannot estimate at {time} s: a report measured at "
                f"{latest / TICKS_PER_SECOND} s is already fused"
            )
        totals = {sensor: self._total(target, sensor, tick) for sensor in self.centre.reliability}
        fused = Estimates(self.centre, totals)
        labels = self.centre.frame.classes
        return Estimate(
            tick / TICKS_PER_SECOND,
            fused.mass,
            tuple(str(label) for label, kept in zip(labels, fused.in_set, strict=True) if kept),
            float(fused.conflict),
            bool(fused.unknown),
            dict(zip(fused.sensors, fused.trust.tolist(), strict=True)),
        )

    def drop(self, target: Hashable) -> None:
        """Free all that is held about a target that has gone."""
        self._channels.pop(target, None)
        self._latest.pop(target, None)

    def _entry(self, sensor: str, time: float, mass: Mass, misfit: ArrayLike | None) -> _Entry:
        frame = self.centre.frame
        if mass.frame != frame or mass.shape != ():
            raise InputError(f"a report is one mass on {frame}, not {mass.shape} on {mass.frame}")
        if mass.ignorance() == 0:
            mass = mass.discount(1 - DOUBT_OF_CERTAINTY)
        focal, weights = mass.decompose()
        sets = tuple(tuple(members) for members in focal)
        sets, weights = statistic(frame, sets, weights, self.centre.accumulation)
        worth = replace(self.centre.reliability.get(sensor, Reliability()), discount=1.0)
        if weights.min(initial=0) < -1e-9 and (
            self.centre.forgetting.half_life is not None or worth != Reliability()
        ):
            raise InputError(
                "this mass is no combination of simple support functions, so it cannot be weakened "
                "by a half-life or a learned reliability; use a window and fixed reliability"
            )
        strangeness = np.zeros(len(frame)) if misfit is None else np.array(misfit, float)
        if strangeness.shape != (len(frame),) or not np.isfinite(strangeness).all():
            raise InputError(f"misfit must be {len(frame)} finite numbers, one per class")
        return _Entry(_tick(time), dict(zip(sets, weights.tolist(), strict=True)), 1, strangeness)

    def _expired(self, entry: _Entry, tick: int) -> bool:
        window = self.centre.forgetting.window
        return window is not None and tick - entry.tick >= to_ticks(window)

    def _merged(self, entries: list[_Entry], tick: int) -> _Entry:
        """The entries as one, aged to `tick`."""
        ages = np.array([tick - entry.tick for entry in entries], np.int64)
        kept = retained(ages, self.centre.forgetting)
        aged = list(zip(kept.tolist(), entries, strict=True))
        join = max if self.centre.accumulation == "cautious" else math.fsum
        sets = dict.fromkeys(members for entry in entries for members in entry.weights)
        return _Entry(
            tick,
            {each: join([k * entry.weights.get(each, 0.0) for k, entry in aged]) for each in sets},
            sum(k * entry.looks for k, entry in aged),
            sum((k * entry.misfit for k, entry in aged), np.zeros(len(self.centre.frame))),
        )

    def _total(self, target: Hashable, sensor: str, tick: int) -> Total:
        channel = self._channels.get(target, {}).get(sensor, _Channel())
        held = self._merged([e for e in channel.entries if not self._expired(e, tick)], tick)
        weights = dict.fromkeys(singletons(self.centre.frame), 0.0) | held.weights
        return Total(
            tuple(weights), np.array(list(weights.values())), np.array(held.looks), held.misfit
        )


def _tick(time: float) -> int:
    if not math.isfinite(time):
        raise InputError(f"time must be a finite number of seconds, not {time}")
    return to_ticks(time)
