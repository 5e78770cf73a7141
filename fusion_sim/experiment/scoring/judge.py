"""Judging findings against the truth, as the scenes go by. This is the only use of its labels.

A `Judge` counts what happens in each stretch of one class, and `metrics` makes metrics of that.
"""

from collections.abc import Sequence

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.experiment.scoring.signals import of_one_look
from fusion_sim.experiment.scoring.tracking import TrackJudge
from fusion_sim.fusion import TOTAL_CONFLICT, Findings
from fusion_sim.fusion.evidence import at_label, leaders
from fusion_sim.recogniser.decision import Decider
from fusion_sim.recogniser.following import Tracks
from fusion_sim.scenario import Requirement, Scenario
from fusion_sim.scenes.scene import UNLABELLED, Scene
from fusion_sim.scenes.tally import KEYS, Rows, Tally, reduced
from fusion_sim.world import zones
from fusion_sim.world.course import Course

TIED, NONE_OF_THESE = -1, -2  # decisions that are no class
DECLARATION = ("label", "in_time", "reached", "time", "range", "x", "y", "false")

_SUMS = ("steps", "credit", "brier", "conflicts", "settled", "lost", "lost_settled", "alarms")
_TIMES = ("single_at", "alone_at", "led_at", "last_at")
_REDUCTIONS = {  # any other count keeps its last value
    **dict.fromkeys((*_SUMS, "returns", "false_switches", "changes", "delays"), np.add),
    **dict.fromkeys(("start", "clock_start", "single_at", "alone_at", "led_at"), np.minimum),
}


class Judge:
    """Follows one recogniser through a batch of runs. A `brief` one counts only the headlines."""

    def __init__(
        self, scenario: Scenario, courses: Sequence[Course], *, brief: bool = False
    ) -> None:
        self.scenario, self.brief, self.tally = scenario, brief, Tally(_REDUCTIONS)
        self.decider = Decider.of(scenario) if scenario.costs or scenario.priors else None
        self.declarations = [Declarations(r, scenario, courses) for r in scenario.requirements]
        tracks = len(courses) * len(courses[0].appears)
        self._clock = LabelledClock(tracks)
        self._leader = np.full(tracks, TIED)  # the latest class to lead on its own
        self._tracker = TrackJudge(scenario, tracks) if scenario.has_tracks and not brief else None

    def add(self, scene: Scene, findings: Findings, tracks: Tracks | None = None) -> None:
        if self._tracker is not None:
            self._tracker.add(scene, tracks)
        truth, estimates = scene.truth, findings.estimates
        known = (truth.labels >= 0) & (truth.labels < len(self.scenario.classes))
        labels, shares = np.where(known, truth.labels, 0), leaders(estimates.score)
        credit = at_label(shares, labels) * known  # 1 if the true class leads; a tie shares it
        sizes, lost = findings.in_set.sum(axis=-1), known & ~at_label(findings.in_set, labels)
        settled = known & scene.settled(to_ticks(self.scenario.fusion.grace))
        start = np.maximum(truth.stay[:, :1], truth.changed)
        now, clock_start = self._clock.advance(scene, start)
        counts = {
            "steps": known,
            "settled": settled,
            "credit": credit,
            "last_credit": credit,
            "lost": lost,
            "lost_settled": lost & settled,
            "start": start / TICKS_PER_SECOND,
            "clock_start": clock_start,
            "single_at": np.where(sizes == 1, now, np.inf),
            "alone_at": np.where((sizes == 1) & ~lost, now, np.inf),
        }
        if not self.brief:
            probability = estimates.probability
            squares = np.einsum("...c,...c->...", probability, probability)
            leader = np.where(shares.max(axis=-1) == 1, shares.argmax(axis=-1), TIED)
            switches = self._switches(np.where(scene.observations.active, leader, TIED))
            counts |= self._decisions(scene, findings) | {
                "brier": known * (squares - 2 * at_label(probability, labels) + 1),
                "conflicts": estimates.conflict >= TOTAL_CONFLICT,
                "alarms": findings.unknown & settled,
                "returns": findings.came_back,
                "false_switches": switches & known & (leader != labels),
                "led_at": np.where(np.where(known, credit == 1, findings.unknown), now, np.inf),
                "last_at": now,
                "size": sizes,
                "decision": np.where(findings.unknown, NONE_OF_THESE, leader),
            }
            if self.scenario.is_one_look:
                counts |= of_one_look(scene, estimates)
        self.tally.add(scene, **counts)
        for each in self.declarations:
            each.add(scene, findings)

    def rows(self) -> Rows:
        """One for each stretch. Its track's declarations are in columns such as `in_time:0`.

        A time less its row's `start` is the labelled time that had passed in the stretch by then.
        """
        rows = {
            name: column if name in KEYS else column.astype(float)
            for name, column in self.tally.rows.items()
        }
        track, clock_start = rows["track"], rows.pop("clock_start")
        is_last = np.diff(track, append=-1) != 0
        rows["end"] = np.where(is_last, self._clock.end[track], np.roll(clock_start, -1))
        paused_before = rows["start"] - clock_start
        for name in rows.keys() & {*_TIMES, "end"}:
            rows[name] = rows[name] + paused_before
        if self._tracker is not None:
            rows |= {name: column[track] for name, column in self._tracker.columns().items()}
        for index, each in enumerate(self.declarations):
            rows |= {f"{name}:{index}": column[track] for name, column in each.columns().items()}
        return rows

    def _switches(self, leader: Integers) -> Flags:
        """Where the lead passes from one class to another. A tie in between changes nothing."""
        leaders = np.column_stack([self._leader, leader])
        latest = np.maximum.accumulate((leaders != TIED) * np.arange(leaders.shape[1]), axis=1)
        held = np.take_along_axis(leaders, latest, axis=1)
        self._leader = held[:, -1]
        return np.asarray((held[:, 1:] != held[:, :-1]) & (held[:, :-1] != TIED))

    def _decisions(self, scene: Scene, findings: Findings) -> Rows:
        if self.decider is None:
            return {}
        estimates = findings.estimates
        action = self.decider.decide(
            estimates.mass, findings.unknown | ~findings.seen, findings.in_set
        )
        if self.scenario.costs is None:
            return {"action": action}
        return {
            "action": action,
            "cost": self.decider.costs[scene.truth.labels, action],
            "overruled": self.decider.overrules(action, findings.in_set),
        }


def by_target(rows: Rows) -> Rows:
    """The rows of stretches, joined for each track."""
    return reduced(rows, ["track"], _REDUCTIONS)


class LabelledClock:
    """A clock for each track that stands still while a recording has no label.

    No answer can be right or wrong in such a pause, so it is no part of the time to an answer.
    """

    def __init__(self, tracks: int) -> None:
        self.end = np.zeros(tracks)  # what it shows when the track ends, in seconds
        # In ticks: the latest estimate, the latest with no label, and the length of all pauses.
        self._latest, self._latest_pause, self._paused = np.zeros((3, tracks, 1), np.int64)

    def advance(self, scene: Scene, start: Integers) -> tuple[Floats, Floats]:
        """The seconds that it shows at each estimate, and a bound on those at the tick `start`.

        The least such bound over the estimates of a stretch is exact.
        """
        times, unlabelled = scene.observations.times, scene.truth.labels == UNLABELLED
        paused, latest_pause = self._paused, self._latest_pause
        if unlabelled.any():
            steps = np.diff(times, axis=1, prepend=self._latest)
            paused = paused + np.cumsum(steps * unlabelled, axis=1)
            latest_pause = np.maximum.accumulate(np.maximum(times * unlabelled, latest_pause), 1)
        if times.size:
            self._latest, self._paused = times[:, -1:], paused[:, -1:]
            self._latest_pause = latest_pause[:, -1:]
        self.end = (scene.truth.stay[:, 1] - self._paused[:, 0]) / TICKS_PER_SECOND
        at_start = np.maximum(start, latest_pause) - paused
        return (times - paused) / TICKS_PER_SECOND, at_start / TICKS_PER_SECOND


class Declarations:
    """One requirement in a batch of runs.

    A target is declared while its set lies in `declare`, unless it is "none of these classes".
    """

    def __init__(self, requirement: Requirement, scenario: Scenario, courses: Sequence[Course]):
        self.courses = courses
        labels = [*scenario.classes, *scenario.unknown_classes]
        self.belongs = np.isin(labels, scenario.classes_of(requirement.declare))
        self.outside = ~self.belongs[: len(scenario.classes)]
        self.sites = [place for sensor in scenario.sensors for place in sensor.places]
        self.zone = requirement.before
        self.deadline = np.column_stack([_deadline(requirement, each) for each in courses]).ravel()
        self.label = np.full(self.deadline.shape, UNLABELLED)  # at the last estimate in time
        self.in_time = np.zeros(self.deadline.shape, bool)  # whether that one declared it
        self.first = np.full(self.deadline.shape, NEVER)  # declaration, in time or not
        self.first_is_false = np.zeros(self.deadline.shape, bool)
        self.stay = np.zeros((len(self.deadline), 2), np.int64)

    def add(self, scene: Scene, findings: Findings) -> None:
        times, labels, self.stay = scene.observations.times, scene.truth.labels, scene.truth.stay
        tracks, counted = np.arange(len(times)), scene.observations.active & (labels != UNLABELLED)
        declared = counted & ~findings.in_set[..., self.outside].any(axis=-1) & ~findings.unknown
        first, is_first = (tracks, declared.argmax(axis=1)), self.first == NEVER
        is_first &= declared.any(axis=1)
        self.first = np.where(is_first, times[first], self.first)
        self.first_is_false |= is_first & ~self.belongs[labels[first]]
        # With no estimate by its deadline, a target has the class that it is first seen with.
        is_new = (self.label == UNLABELLED) & counted.any(axis=1)
        self.label = np.where(is_new, labels[tracks, counted.argmax(axis=1)], self.label)
        early = counted & (times <= self.deadline[:, None])
        last, has_one = (tracks, -1 - early[:, ::-1].argmax(axis=1)), early.any(axis=1)
        self.label = np.where(has_one, labels[last], self.label)
        self.in_time = np.where(has_one, declared[last], self.in_time)

    def columns(self) -> Rows:
        """`DECLARATION` by track. Time, range and place are of the first declaration, or NaN."""
        ever = self.first < NEVER
        places = np.where(ever[:, None], self._places(self.first * ever), np.nan)
        values = (
            self.label,
            self.in_time,
            self.deadline <= self.stay[:, 1],
            np.where(ever, (self.first - self.stay[:, 0]) / TICKS_PER_SECOND, np.nan),
            self._ranges(places),
            *places.T,
            self.first_is_false | (self.in_time & ~self.belongs[self.label]),
        )
        return dict(zip(DECLARATION, values, strict=True))

    def _ranges(self, places: Floats) -> Floats:
        """From the zone, or else the nearest sensor. Past a line or an outline it is negative."""
        if self.zone is None:
            return np.asarray(np.linalg.norm(places[:, None] - self.sites, axis=-1).min(axis=1))
        is_past = (self.first > self.deadline) & bool(self.zone.outline)
        return np.where(is_past, -1, 1) * zones.distance(places, self.zone)

    def _places(self, ticks: Integers) -> Floats:
        places = np.full((len(ticks), 2), np.nan)
        for index, course in enumerate(self.courses):
            own = slice(index, None, len(self.courses))
            if (found := course.positions(ticks[own, None])) is not None:
                places[own] = found[:, 0]
        return places


def _deadline(requirement: Requirement, course: Course) -> Integers:
    """(runs,) NEVER for a target that stays out of the zone."""
    if requirement.within is not None:
        return course.appears + to_ticks(requirement.within)
    if (zone := requirement.before) is None or course.path is None:
        return np.full_like(course.appears, NEVER)
    seconds = zones.reaches(course.path, zone, course.appears / TICKS_PER_SECOND)
    return np.asarray(np.rint(np.minimum(seconds * TICKS_PER_SECOND, NEVER)), np.int64)
