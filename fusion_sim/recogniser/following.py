"""A centre with a tracker in a batch of runs, whose findings are those of each target's track.

The centre keeps a *lane* for each confirmed track, and sees no target. The truth is used for two
things only. It says whose track a lane is, for calibration and metrics to follow. And it is what a
sensor without `measures` knows: its report goes to the track of its target.

Such a sensor also finds targets that have no track. So each target has a lane of its own too, which
hears only those sensors, and stands in while it has no track.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusion_sim.association.pairing import Pairing
from fusion_sim.belief import Mass
from fusion_sim.core.arrays import Flags, Floats, Integers, in_ranges
from fusion_sim.fusion import Centre, Estimates, Evidence, Findings, Fuser, Memory
from fusion_sim.fusion.centre import Sensors
from fusion_sim.fusion.changes import Filtered
from fusion_sim.fusion.estimates import Folded, Stretch
from fusion_sim.fusion.memory import Total
from fusion_sim.recogniser.associating import Associated, Associator
from fusion_sim.scenes.scene import Reports, Scene
from fusion_sim.scenes.tracks import Swaps, TrackPicture

Heard = dict[str, Evidence]  # by sensor


@dataclass(frozen=True)
class Tracks:
    """The tracks of one scene, and whose they are."""

    of_targets: Integers  # (targets, steps) the number of each one's track, or 0
    found: Flags  # (targets,) whether a sensor can be pointed at it, by the end
    picture: TrackPicture  # at every step
    target: Integers  # (rows of the picture,) or -1
    in_set: Flags  # (rows, classes)
    unknown: Flags  # (rows,)
    swaps: Swaps | None
    reports: dict[str, Reports]  # by sensor with `measures`; `track` is a track's number, or 0


class _Bank:
    """Some lanes. A centre's state cannot grow, so later tracks get further banks."""

    def __init__(self, centre: Centre, first: int, size: int) -> None:
        self.first, self.size, self.fuser = first, size, Fuser(centre, size)
        self.memories = {s: Memory(centre.frame, centre.retention(s), size) for s in centre.sources}

    def advance(self, heard: Heard, swaps: Swaps | None, times: Integers, awaited: int) -> Findings:
        """From evidence and swaps about all lanes."""
        times = np.repeat(times[None], self.size, axis=0)
        for source, memory in self.memories.items():
            memory.advance(self._own(heard[source]), times)
        active = np.ones(times.shape, bool)
        return self.fuser.advance(self.memories, times, active, awaited, swaps and self._own(swaps))

    def _own(self, rows: Any) -> Any:
        rows = replace(rows, track=rows.track - self.first)
        return rows[(rows.track >= 0) & (rows.track < self.size)]


class Follower:
    """Track n has lane n. A target's own lane is below 1, and is 0 if no sensor names targets."""

    def __init__(self, centre: Centre, run: Integers) -> None:
        """`run`, (targets,), is the place of each one's run in the batch."""
        assert centre.tracking is not None
        self.centre, self.run = centre, run
        self._associator, self._pairing = Associator(centre, int(run[-1]) + 1), Pairing(run)
        self._scanners = [s for s in centre.tracking.scanners if s != centre.failed]
        self._naming = [s for s in centre.sensors if s not in centre.tracking.scanners]
        self._naming = [s for s in self._naming if s != centre.failed]
        self._own_lane = -np.arange(len(run)) * bool(self._naming)
        self._banks: list[_Bank] = []
        self._lanes_end = int(self._own_lane.min())
        self._named: dict[str, list[Evidence]] = {sensor: [] for sensor in self._naming}
        self._were_paired, self._reached = np.zeros(0, np.int64), -1
        self._found_by_name = np.zeros(len(run), bool)

    def advance(
        self, scene: Scene, reports: Mapping[str, Reports], heard: Heard, clutter: Heard
    ) -> tuple[Heard, Findings, Tracks]:
        """From the evidence of the `reports` and of the clutter, to that of each target's track."""
        seen, places = scene.observations, scene.truth.places
        assert places is not None
        times, sent, scans = seen.times[0], {}, {}
        for sensor in (s for s in self._scanners if s in heard):
            sent[sensor] = self._anonymous(reports[sensor], seen.clutter.get(sensor))
            evidence = self._anonymous(heard[sensor], clutter.get(sensor))
            scans[sensor] = evidence, np.asarray(sent[sensor].measurement)
        associated = self._associator.advance(scans, times)

        of_targets, targets = np.zeros(seen.times.shape, np.int64), []
        for step, picture in enumerate(associated.pictures):
            rows = self._pairing.advance(picture, places[:, step], seen.active[:, step])
            paired = np.flatnonzero(rows >= 0)
            of_targets[paired, step] = picture.track[rows[paired]]
            targets.append(np.full(len(picture.track), -1))
            targets[-1][rows[paired]] = paired
        picture = TrackPicture.joined(associated.pictures)

        of_lanes = {source: heard[source][:0] for source in self.centre.sources}
        of_lanes |= associated.evidence | self._by_name(heard, of_targets, times)
        lanes = self._fused(of_lanes, associated, times, seen.awaited)
        findings = lanes.at(np.where(of_targets, of_targets, self._own_lane[:, None]))
        tracks = Tracks(
            of_targets,
            (of_targets[:, -1] > 0) | self._found_by_name,
            picture,
            np.concatenate(targets),
            *lanes.sets_at(picture.track, times.searchsorted(picture.tick)),
            associated.swaps,
            {s: replace(each, track=associated.taken_by[s]) for s, each in sent.items()},
        )
        credited = {s: _of_targets(e, of_targets, times) for s, e in associated.evidence.items()}
        return heard | credited, findings, tracks

    def _anonymous(self, true: Any, false: Any) -> Any:
        """Reports or their evidence, with their runs in place of their targets, and the clutter."""
        true = replace(true, track=self.run[true.track])
        return true if false is None else true.joined([true, false])

    def _by_name(self, heard: Heard, of_targets: Integers, times: Integers) -> Heard:
        """What sensors without `measures` say, by lane. A new track gets all they have said."""
        if not self._naming:
            return {}
        target, step = np.nonzero(of_targets)
        numbers = of_targets[target, step]
        order = np.argsort(step, kind="stable")
        first = order[np.unique(numbers[order], return_index=True)[1]]
        first = first[~np.isin(numbers[first], self._were_paired)]
        self._were_paired = np.concatenate([self._were_paired, numbers[first]])
        pointed, of_lanes = self.centre.tasking.mounts if self.centre.tasking else (), {}
        for sensor in self._naming:
            news, said = heard[sensor], self._named[sensor]
            said.append(news)
            self._found_by_name[news.track] |= sensor not in pointed
            number = of_targets[news.track, times.searchsorted(news.arrived)]
            parts = [replace(news, track=self._own_lane[news.track])]
            if len(first):
                said[:] = [Evidence.joined(said)]
                before = np.append(self._reached, times)[step[first]]
                parts.append(_caught_up(said[0], target[first], numbers[first], before))
            parts.append(replace(news, track=number)[number > 0])
            joined = Evidence.joined(parts)
            of_lanes[sensor] = joined[np.argsort(joined.track, kind="stable")]
        self._reached = int(times[-1])
        return of_lanes

    def _fused(
        self, heard: Heard, associated: Associated, times: Integers, awaited: int
    ) -> "_Lanes":
        end = self._associator.tracker.confirmed + 1
        if end > self._lanes_end:
            # A scene of one step is followed by many more, whose tracks should need few banks.
            size = max(end - self._lanes_end, 2 * len(self.run) * (len(times) == 1))
            self._banks.append(_Bank(self.centre, self._lanes_end, size))
            self._lanes_end += size
        found = [bank.advance(heard, associated.swaps, times, awaited) for bank in self._banks]
        lanes = _Lanes(self._banks, found)
        wanted = np.array([0, end, *self._associator.numbers.values()])
        self._banks = [b for b in self._banks if np.any((wanted - b.first) // b.size == 0)]
        return lanes


class _Lanes:
    """The findings of all banks, from which a lane is picked at each step."""

    def __init__(self, banks: Sequence[_Bank], findings: Sequence[Findings]) -> None:
        self.findings = findings
        self.lanes = np.concatenate([bank.first + np.arange(bank.size) for bank in banks])

    def sets_at(self, lane: Integers, step: Integers) -> tuple[Flags, Flags]:
        cells = self.lanes.searchsorted(lane), step
        in_set = np.concatenate([each.in_set for each in self.findings])
        return in_set[cells], np.concatenate([each.unknown for each in self.findings])[cells]

    def at(self, lane: Integers) -> Findings:
        """For lanes, (targets, steps)."""
        cells = self.lanes.searchsorted(lane), np.arange(lane.shape[1])

        def picked(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
            return np.asarray(np.concatenate(parts)[cells])

        def of_views(parts: Sequence[Floats]) -> Floats:
            return np.asarray(np.concatenate(parts, axis=1)[:, *cells])

        estimates = [each.estimates for each in self.findings]
        centre, stretch, filtered = estimates[0].centre, estimates[0].stretch, None
        totals = {s: Total.joined([e.totals[s] for e in estimates])[cells] for s in centre.sensors}
        if stretch.filtered is not None:
            *by_view, begins = zip(*(e.stretch.filtered or () for e in estimates), strict=True)
            kept, changed, prior = map(of_views, by_view)
            filtered = Filtered(kept, changed, prior, picked(begins))
        stretch = Stretch(picked([e.stretch.age for e in estimates]), filtered, stretch.views)
        folded, folds = None, [each.folded for each in estimates if each.folded]
        if folds:
            conflict = picked([each.conflict for each in folds])
            folded = Folded(lambda view: _mass_at(folds, view, *cells), conflict)
        decided = ("in_set", "came_back", "unknown", "seen")
        return Findings(
            Estimates(centre, totals, stretch, folded),
            **{name: picked([getattr(each, name) for each in self.findings]) for name in decided},
        )


def _mass_at(folds: Sequence[Folded], view: Sensors, row: Integers, step: Integers) -> Mass:
    """Masses can only be stacked, so each bank gives one for every cell, and one is kept."""
    sizes = np.array([len(each.conflict) for each in folds])
    firsts = np.cumsum(sizes) - sizes
    of_banks = [
        each.mass(view)[np.clip(row - first, 0, size - 1), step]
        for each, first, size in zip(folds, firsts, sizes, strict=True)
    ]
    bank = firsts.searchsorted(row, "right") - 1
    return Mass.stack(of_banks)[bank, np.arange(len(row))[:, None], step]


def _caught_up(said: Evidence, target: Integers, number: Integers, until: Integers) -> Evidence:
    """For each track, all that had arrived about its target by a tick, as arriving just after."""
    said = said[np.argsort(said.track, kind="stable")]
    track, row = in_ranges(
        said.track.searchsorted(target), said.track.searchsorted(target, "right")
    )
    own = said[row]
    then = until[track] + 1
    return replace(own, track=number[track], measured=then, arrived=then)[own.arrived < then]


def _of_targets(evidence: Evidence, of_targets: Integers, times: Integers) -> Evidence:
    """The evidence about tracks that were a target's when it arrived, as about that target."""
    owner = np.full((max(of_targets.max(), evidence.track.max(initial=0)) + 1, len(times)), -1)
    owner[of_targets, np.arange(len(times))] = np.arange(len(of_targets))[:, None]
    target = owner[evidence.track, times.searchsorted(evidence.arrived)]
    return replace(evidence, track=target)[target >= 0]
