"""The centre without the simulator: push reports as they come, and read estimates at any time."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import Frame, Mass
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.fusion.accumulation import Forgetting
from fusion_sim.fusion.centre import Centre
from fusion_sim.fusion.evidence import Sets, singletons
from fusion_sim.fusion.health import Status
from fusion_sim.fusion.live import Estimate
from fusion_sim.fusion.memory import Memory
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.fusion.tracker import Findings, Tracker
from fusion_sim.live.inbox import Inbox, Report
from fusion_sim.live.times import Time, tick_of

DOUBT_OF_CERTAINTY = 1e-12  # left on the frame by a mass with none, so total conflict is survived
MOST_WAITING = 4096  # reports of a target that nobody reads, before they are fused unasked
QUIET_STEPS = 1000  # of a silence that are stepped through; after them, only its last
BACKLOG_PERIODS = 3  # so many periods' worth of late reports earn a step of their own
FADED = 5  # half-lives


@dataclass
class _Track:
    """A batch of one."""

    inbox: Inbox
    memories: dict[str, Memory]
    tracker: Tracker
    decided: int = -NEVER  # the set has had its steps up to this tick
    overdue: int = 0  # reports from before that tick which have come since


class LiveCentre:
    """Fuses reports in any order, in bounded time and memory per report.

    `calibrate(scenario)` gives one with a calibrated hypothesis set. `LiveCentre.plain`
    gives Dempster's rule alone, whose set is always the whole frame.

    Parameters
    ----------
    centre : the fitted parts that fuse.
    sets : by sensor, the sets of classes that it mostly speaks of. It may name more sensors than
        the centre uses, whose reports are passed over.
    period : seconds between changes of the set. Without one, it changes at each time of a report.

    Examples
    --------
    >>> frame = Frame(["tank", "truck"])
    >>> centre = LiveCentre.plain(frame, ["radar", "camera"])
    >>> report = Mass(frame, {"tank": 0.5, frame.all: 0.5})
    >>> [centre.push(sensor, "t1", 1.0, report) for sensor in ("radar", "camera", "radar")]
    [True, True, False]
    >>> round(float(centre.estimate("t1").mass.belief("tank")), 6)
    0.75
    """

    def __init__(
        self, centre: Centre, sets: Mapping[str, Sets] | None = None, period: float | None = None
    ) -> None:
        if centre.over_periods is not None:
            raise InputError("a live centre needs `order: time_first`: a fold keeps all its past")
        self.centre, self.sensors = centre, sorted({*(sets or ()), *centre.sensors})
        self._sets = {s: (sets or {}).get(s, singletons(centre.frame)) for s in centre.sensors}
        self._period = period and to_ticks(period)
        half_life, window = centre.forgetting.half_life, centre.forgetting.window
        spans = [window, half_life and FADED * half_life]
        self._leap = min(
            [max(centre.horizon, self._period or 0), *map(to_ticks, filter(None, spans))]
        )
        periods = centre.horizon / self._period + 1 if self._period else np.inf
        rates = (max(most / periods, 1) for _, most in centre.usual.values())
        self._backlog = BACKLOG_PERIODS * sum(rates) or np.inf
        most = max((most for _, most in centre.usual.values()), default=0)
        self._busiest = [s for s, (_, own) in centre.usual.items() if own >= 0.9 * most]
        self._tracks: dict[Hashable, _Track] = {}

    @classmethod
    def plain(
        cls,
        frame: Frame,
        sensors: Sequence[str],
        *,
        half_life: float | None = None,
        window: float | None = None,
    ) -> "LiveCentre":
        """Dempster's rule on the masses as they are given, with forgetting if asked for.

        Parameters
        ----------
        frame : the classes.
        sensors : the names of those that will report.
        half_life : seconds in which a report's weight of evidence halves.
        window : seconds after which a report no longer counts.
        """
        for name, seconds in {"half_life": half_life, "window": window}.items():
            if seconds is not None and not 0 < seconds < NEVER / TICKS_PER_SECOND:
                raise InputError(f"{name} must be a number of seconds above 0, not {seconds}")
        worth = dict.fromkeys(sensors, Reliability())
        return cls(Centre(frame, worth, forgetting=Forgetting(half_life, window)))

    def push(
        self,
        sensor: str,
        target: Hashable,
        time: Time,
        mass: Mass,
        misfit: ArrayLike | None = None,
    ) -> bool:
        """Take a report, and return whether it counts.

        A second report with the same sensor, target and time is a duplicate, and does not.

        Parameters
        ----------
        sensor : the sensor's name.
        target : any hashable name of a target.
        time : when it was measured: seconds, or a timestamp.
        mass : one mass on the centre's frame.
        misfit : (classes,) from a calibrated node. Without it, the sensor's health is not watched,
            and the outcome is never "none of these classes".
        """
        centre, frame = self.centre, self.centre.frame
        self._require(sensor)
        if mass.frame != frame or mass.shape != ():
            raise InputError(f"a report is one mass on {frame}, not {mass.shape} on {mass.frame}")
        if mass.ignorance() == 0:
            mass = mass.discount(1 - DOUBT_OF_CERTAINTY)
        focal, weights = mass.decompose()
        worth = replace(centre.reliability.get(sensor, Reliability()), discount=1.0)
        weakened = centre.forgetting.half_life is not None or worth != Reliability()
        if weakened and weights.min(initial=0) < -1e-9:
            raise InputError(
                "this mass is no combination of simple support functions, so it cannot be weakened "
                "by a half-life or a learned reliability; use a window and fixed reliability"
            )
        strangeness = np.zeros(len(frame)) if misfit is None else np.array(misfit, float)
        if strangeness.shape != (len(frame),) or not np.isfinite(strangeness).all():
            raise InputError(f"misfit must be {len(frame)} finite numbers, one per class")
        sets = tuple(tuple(members) for members in focal)
        return self._take(target, [Report(tick_of(time), sensor, sets, weights, strangeness)])[0]

    def estimate(
        self, target: Hashable, time: Time | None = None, *, final: bool = True
    ) -> Estimate:
        """What the reports measured by a time say of a target.

        Parameters
        ----------
        target : any hashable name of a target.
        time : by default that of the target's latest report. It cannot go back past reports that
            are already fused.
        final : if false, more reports of that very time may come, and the set waits for those
            of the sensors that report most often.
        """
        tick, track, found = self._findings(target, time, final=final)
        last = found.estimates
        kept = zip(self.centre.frame.classes, found.in_set[0, -1], strict=True)
        statuses = zip(last.sensors, last.status[0, -1].tolist(), strict=True)
        return Estimate(
            tick / TICKS_PER_SECOND,
            last.mass[0, -1],
            tuple(str(label) for label, is_in in kept if is_in),
            float(last.conflict[0, -1]),
            bool(found.unknown[0, -1]),
            dict(zip(last.sensors, last.trust[0, -1].tolist(), strict=True)),
            {sensor: Status(status).name.lower() for sensor, status in statuses if status},
            not track.tracker.in_time(last, np.array([[tick]]))[0, -1],
        )

    def drop(self, target: Hashable) -> None:
        """Free all that is held about a target that has gone.

        Parameters
        ----------
        target : its name.
        """
        self._tracks.pop(target, None)

    def _findings(
        self, target: Hashable, time: Time | None, *, final: bool
    ) -> tuple[int, _Track, Findings]:
        track = self._tracks.get(target) or self._new_track()
        now, certain = track.inbox.present()
        tick = now if time is None else tick_of(time)
        if tick < track.inbox.clock:
            raise InputError(
                f"cannot estimate at {time} s: a report measured at "
                f"{track.inbox.clock / TICKS_PER_SECOND} s is already fused"
            )
        if time is None and (ahead := track.inbox.waiting) and ahead[-1].tick > now:
            stamp = f"{ahead[-1].sensor!r} on {target!r} at {ahead[-1].tick / TICKS_PER_SECOND} s"
            warnings.warn(f"the report of {stamp} is far ahead, and waits till then", stacklevel=3)
        decides = final or all(track.inbox.has_reached(s, tick) for s in self._busiest)
        if tick <= certain:
            found = self._advance(track, tick, decides=decides)
        else:
            # Reports from before this time may be still to come, so the memory must not move on.
            if certain > track.inbox.clock:
                self._advance(track, certain, decides=True)
            if tick - certain > self._leap:  # nor the set, on the word of one time stamp
                track = replace(track, tracker=copy(track.tracker))
            forks = {sensor: each.fork() for sensor, each in track.memories.items()}
            found = self._find(track, tick, forks, decides=decides)
        return tick, track, found

    def _require(self, sensor: str) -> None:
        if sensor not in self.sensors:
            raise InputError(f"unknown sensor {sensor!r}; expected one of {self.sensors}")

    def _new_track(self) -> _Track:
        centre = self.centre
        memories = {s: Memory(centre.frame, centre.retention(s), 1) for s in centre.sensors}
        return _Track(
            Inbox(self._sets, len(centre.frame), self._leap), memories, Tracker(centre, 1)
        )

    def _take(self, target: Hashable, reports: Sequence[Report]) -> list[bool]:
        """Which of one sensor's reports are counted."""
        if (sensor := reports[0].sensor) not in self._sets:
            return [False] * len(reports)
        track = self._tracks[target] = self._tracks.get(target) or self._new_track()
        inbox, first = track.inbox, min(report.tick for report in reports)
        faded = inbox.clock - first >= self._leap and self.centre.forgetting != Forgetting()
        if faded or first < inbox.forgotten(sensor):
            late = f"reports of {sensor!r} on {target!r} are so far behind the others"
            warnings.warn(f"{late} that they count for little or nothing", stacklevel=3)
        before, taken = len(inbox.waiting), inbox.put(reports)
        track.overdue += sum(report.tick < track.decided for report in compress(reports, taken))
        if len(inbox.waiting) // MOST_WAITING > before // MOST_WAITING:
            # The other sensors' batches over the same time may be yet to come.
            until = min(inbox.present()[1], first - 1 if len(reports) > 1 else NEVER)
            if until > inbox.clock:
                self._advance(track, until)
        return taken

    def _advance(self, track: _Track, until: int, *, decides: bool = False) -> Findings:
        found = self._find(track, until, track.memories, decides=decides)
        track.inbox.clear(until)
        return found

    def _find(
        self, track: _Track, until: int, memories: dict[str, Memory], *, decides: bool
    ) -> Findings:
        """Step through the set's times, and end with an estimate at `until`.

        A step at that very tick is left for later, unless this one `decides`.
        """
        news, steps = track.inbox.evidence(until), self._steps(track, until, decides=decides)
        track.overdue *= not steps
        times = np.array([steps if steps[-1:] == [until] else [*steps, until]], np.int64)
        for sensor, memory in memories.items():
            memory.advance(news[sensor], times)
        found = track.tracker.advance(memories, times, (np.arange(times.size) < len(steps))[None])
        track.decided = max(track.decided, int(track.tracker.decided[0]))
        return found

    def _steps(self, track: _Track, until: int, *, decides: bool) -> list[int]:
        """The ticks at which the set is yet to change, in order."""
        clock, ticks = track.inbox.clock, track.inbox.arrivals(until)
        if period := self._period:
            begun = min(ticks, default=until + 1) if clock == -NEVER else clock
            if track.decided == -NEVER and begun == 0:
                track.decided = 0  # as in a replay, a look at 0 opens the first period
            periods = range(-(-begun // period), until // period + 1)
            numbers = {
                *(-(-tick // period) for tick in ticks),
                *periods[:QUIET_STEPS],
                *periods[-1:],
            }
            ticks = [number * period for number in numbers]
        else:  # the step of the latest report may have been left for later
            ticks.append(track.inbox.newest_fused)
        earliest = max(track.decided + 1, clock)
        steps = {tick for tick in ticks if earliest <= tick < until + decides}
        if decides and track.overdue >= self._backlog:  # the clock has run ahead of the reports
            steps.add(until)
        return sorted(steps)
