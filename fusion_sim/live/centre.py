"""The centre without the simulator: push reports as they come, and read estimates at any time."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.belief import Frame, Mass
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.fusion.accumulation import Fading
from fusion_sim.fusion.centre import Centre
from fusion_sim.fusion.changes import LATENESS
from fusion_sim.fusion.evidence import Sets, singletons
from fusion_sim.fusion.fuser import Findings, Fuser
from fusion_sim.fusion.live import Estimate
from fusion_sim.fusion.memory import Memory
from fusion_sim.fusion.reliability import Reliability
from fusion_sim.live.inbox import Inbox, Report
from fusion_sim.live.times import PLAIN, Time, tick_of
from fusion_sim.nodes.given import DOUBT
from fusion_sim.recogniser.joining import Joiner
from fusion_sim.recogniser.loop import JointNode
from fusion_sim.scenes.schedule import QUIET_STEPS
from fusion_sim.scenes.tracks import Swaps

MOST_WAITING = 4096  # reports of a target that nobody reads, before they are fused unasked
MOST_OPEN = 64  # reports that are fused again at every read, before their step is closed
FADED = 5  # half-lives


@dataclass(frozen=True)
class _Fused:
    """A batch of one, as it stands at a tick."""

    tick: int
    memories: dict[str, Memory]
    fuser: Fuser
    joiner: Joiner | None


@dataclass
class _Track:
    """The latest step stays open, as more reports of its time may come: a read does it again."""

    inbox: Inbox
    closed: _Fused
    open: _Fused | None = None  # the latest step that was read, if no report has come for it since
    # The memories of the latest read, of the sensors that have sent nothing since.
    unchanged: dict[str, Memory] = field(default_factory=dict)


class LiveCentre:
    """Fuses reports in any order, in bounded time and memory per report. Threads may share it.

    `calibrate(scenario)` gives one with a calibrated hypothesis set. `LiveCentre.plain`
    gives Dempster's rule alone, whose set is always the whole frame.

    Parameters
    ----------
    centre : the fitted parts that fuse.
    sets : by sensor, the sets of classes that it mostly speaks of. It may name more sensors than
        the centre uses, whose reports are passed over.
    period : seconds between changes of the set. Without one, it changes at each time of a report.
    joint : a node that reads several sensors' features, if the centre hears one.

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
        self,
        centre: Centre,
        sets: Mapping[str, Sets] | None = None,
        period: float | None = None,
        joint: JointNode | None = None,
    ) -> None:
        sets, self.centre, self._joint = sets or {}, centre, joint
        heard = {*centre.sensors}
        if joint is not None:
            heard = (heard | {*joint.join.members}) - {joint.join.name}
        self.sensors = sorted({*sets, *heard})
        self._sets = {s: sets.get(s, singletons(centre.frame)) for s in sorted(heard)}
        self._period = period and to_ticks(period)
        half_life, window = centre.forgetting.half_life, centre.forgetting.window
        longest = centre.coverage.ticks if centre.coverage else NEVER
        spans = map(to_ticks, filter(None, [window, half_life and FADED * half_life]))
        self._leap = min([max(longest, self._period or 0), *spans])
        self._tracks: dict[Hashable, _Track] = {}
        self._layout = PLAIN  # in which times are written
        self._lock = RLock()  # held while any track is read or changed

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=RLock())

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
        return cls(Centre(frame, worth, forgetting=Fading(half_life, window)))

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
            mass = mass.discount(1 - DOUBT)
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
        if sensor not in centre.sensors:
            return False
        sets = tuple(tuple(members) for members in focal)
        with self._lock:
            report = Report(self._tick(target, time), sensor, sets, weights, strangeness)
            return self._take(target, [report])[0]

    def estimate(
        self, target: Hashable, time: Time | None = None, *, final: bool = True
    ) -> Estimate:
        """What the reports measured by a time say of a target.

        Parameters
        ----------
        target : any hashable name of a target.
        time : by default that of the target's latest report. It cannot go back past reports that
            are already fused.
        final : makes no difference, as the set is decided again if more reports of that time come.
        """
        with self._lock:
            tick, found = self._findings(target, time)
        return Estimate._of(tick / TICKS_PER_SECOND, found)

    def drop(self, target: Hashable) -> None:
        """Free all that is held about a target that has gone.

        Parameters
        ----------
        target : its name.
        """
        with self._lock:
            self._tracks.pop(target, None)

    def _tick(self, target: Hashable, time: Time) -> int:
        track = self._tracks.get(target)
        return tick_of(time, self._layout, track.inbox.latest if track else None)

    def _fused_until(self, target: Hashable) -> int:
        """The tick before which there can be no estimate."""
        return self._tracks[target].inbox.clock if target in self._tracks else -NEVER

    def _copy_of(self, target: Hashable) -> _Track | None:
        """A track as it stands, to go back to."""
        track = self._tracks.get(target)
        return track and replace(track, inbox=deepcopy(track.inbox))

    def _restore(self, target: Hashable, track: _Track | None) -> None:
        self._tracks.pop(target, None)
        if track is not None:
            self._tracks[target] = track

    def _findings(self, target: Hashable, time: Time | None) -> tuple[int, Findings]:
        track = self._tracks.get(target) or self._new_track()
        now, certain = track.inbox.present()
        tick = now if time is None else self._tick(target, time)
        if tick < track.inbox.clock:
            raise InputError(
                f"cannot estimate at {time} s: a report measured at "
                f"{track.inbox.clock / TICKS_PER_SECOND} s is already fused"
            )
        if time is None and (ahead := track.inbox.waiting) and ahead[-1].tick > now:
            stamp = f"{ahead[-1].sensor!r} on {target!r} at {ahead[-1].tick / TICKS_PER_SECOND} s"
            warnings.warn(f"the report of {stamp} is far ahead, and waits till then", stacklevel=3)
        self._close(track, before=min(certain, tick))
        steps = self._steps(track, tick)
        fused, found = self._fuse(track, steps, tick)
        track.unchanged = {s: memory for s, memory in fused.memories.items() if s in self._sets}
        if steps[-1:] == [tick]:
            track.open = fused
            if tick <= certain and len(track.inbox.waiting) > MOST_OPEN:
                self._close(track, before=tick + 1)
        return tick, found

    def _require(self, sensor: str) -> None:
        if sensor not in self.sensors:
            raise InputError(f"unknown sensor {sensor!r}; expected one of {self.sensors}")

    def _new_track(self) -> _Track:
        centre = self.centre
        memories = {s: Memory(centre.frame, centre.retention(s), 1) for s in centre.sources}
        joiner = Joiner(self._joint.join) if self._joint else None
        inbox = Inbox(self._sets, len(centre.frame), self._leap)
        return _Track(inbox, _Fused(-NEVER, memories, Fuser(centre, 1), joiner))

    def _take(self, target: Hashable, reports: Sequence[Report]) -> list[bool]:
        """Which of one sensor's reports are counted."""
        if (sensor := reports[0].sensor) not in self._sets:
            return [False] * len(reports)
        track = self._tracks[target] = self._tracks.get(target) or self._new_track()
        inbox, first = track.inbox, min(report.tick for report in reports)
        faded = inbox.clock - first >= self._leap and self.centre.forgets
        if faded or first < inbox.forgotten(sensor):
            late = f"reports of {sensor!r} on {target!r} are so far behind the others"
            warnings.warn(f"{late} that they count for little or nothing", stacklevel=3)
        before, taken = len(inbox.waiting), inbox.put(reports)
        track.unchanged = {s: memory for s, memory in track.unchanged.items() if s != sensor}
        if track.open is not None and first <= track.open.tick:
            track.open = None
        if len(inbox.waiting) // MOST_WAITING > before // MOST_WAITING:
            # The other sensors' batches over the same time may be yet to come.
            self._close(track, before=min(inbox.present()[1], first if len(reports) > 1 else NEVER))
        return taken

    def _take_swaps(self, target: Hashable, swaps: Swaps) -> None:
        track = self._tracks[target]
        own, earlier = replace(swaps, track=0 * swaps.track), track.inbox.swaps
        track.inbox.swaps, track.open = Swaps.joined([earlier, own]) if earlier else own, None

    def _close(self, track: _Track, before: int) -> None:
        """Make the steps before a tick final."""
        if track.open is not None and track.open.tick < before:
            track.closed, track.open, track.unchanged = track.open, None, {}
            track.inbox.clear(track.closed.tick)
        steps = [step for step in self._steps(track, before - 1) if step > track.closed.tick]
        if steps:
            track.closed, track.unchanged = self._fuse(track, steps, steps[-1])[0], {}
            track.inbox.clear(track.closed.tick)

    def _fuse(self, track: _Track, steps: list[int], until: int) -> tuple[_Fused, Findings]:
        """Go on from a copy of what is closed, through `steps`, to an estimate at `until`."""
        closed, inbox = track.closed, track.inbox
        times = np.array([steps if steps[-1:] == [until] else [*steps, until]], np.int64)
        awaited = until - LATENESS * (self._period or TICKS_PER_SECOND)
        joiner, of_joint = closed.joiner and copy(closed.joiner), {}
        if self._joint is not None and joiner is not None:
            join = self._joint.join
            looks = {s: inbox.looks(s, until, width) for s, width in join.members.items()}
            joined = joiner.advance(looks, times[:, -1], awaited)
            of_joint[join.name] = self._joint.node.evidence(joined, {})
        memories = {}
        for source, before in closed.memories.items():
            memory = track.unchanged.get(source)
            if memory is None or memory.times.tolist() != times.tolist():
                memory = before.fork()
                memory.advance(of_joint.get(source) or inbox.evidence(source, until), times)
            memories[source] = memory
        fuser = closed.fuser.fork()
        swaps = inbox.swaps and inbox.swaps[inbox.swaps.tick <= until]
        active = (np.arange(times.size) < len(steps))[None]
        found = fuser.advance(memories, times, active, awaited, swaps)
        return _Fused(until, memories, fuser, joiner), found

    def _steps(self, track: _Track, until: int) -> list[int]:
        """The ticks at which the set is yet to change, in order.

        If there is none but late reports are waiting, the last step is taken once more.
        """
        clock, ticks = track.inbox.clock, track.inbox.arrivals(until)
        has_late = ticks[:1] == [clock]
        if period := self._period:
            begun = min(ticks, default=until + 1) if clock == -NEVER else clock
            if clock == -NEVER and begun == 0:
                clock = 0  # as in a replay, a look at 0 opens the first period
            periods = range(-(-begun // period), until // period + 1)
            numbers = {
                *(-(-tick // period) for tick in ticks),
                *periods[:QUIET_STEPS],
                *periods[-1:],
            }
            ticks = [number * period for number in numbers]
        return sorted({tick for tick in ticks if clock < tick <= until}) or [clock] * has_late
