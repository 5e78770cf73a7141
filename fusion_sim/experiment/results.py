"""What experiments return, and what reports are drawn from. Times are seconds."""

from dataclasses import dataclass, field

import pandas as pd

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.core.problems import listed
from fusion_sim.experiment.display import Brief, Pictured
from fusion_sim.scenario import Scenario


@dataclass(frozen=True)
class Testimony:
    """What one sensor said about one target, in order of measurement."""

    measured: Floats  # (reports,)
    arrived: Floats  # (reports,)
    support: Floats  # (reports, classes) each report's plausibilities, scaled to sum to one
    ignorance: Floats  # (reports,) each report's mass on the whole frame


@dataclass(frozen=True)
class ClassChange:
    time: float
    label: str  # the new true class
    delay: float | None  # until it led, or was "none of these classes" if unknown; None if never


@dataclass(frozen=True)
class Segment:
    """A stretch of a recording, as judged in hindsight."""

    start: float
    end: float
    label: str  # its class, or "(none of these)" or "(tie)"
    steps: slice  # its part of the timeline's arrays

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Association:
    """Which track a target had, and so whose estimates its timeline shows."""

    track: Integers  # (steps,) its number, or 0 for none
    swap_chance: Floats  # (steps,) as the tracker saw it, that it just took over another's target
    other: Integers  # (steps,) the track that it most likely did so from, or 0


@dataclass(frozen=True, repr=False)
class Timeline(Brief):
    """The estimates for one target, over the steps at which it was present."""

    target: str
    times: Floats  # (steps,)
    truth: tuple[str, ...]  # (steps,) the true class, which may be an unknown one; "" if not known
    changes: tuple[ClassChange, ...]
    belief: Floats  # (steps, classes)
    plausibility: Floats  # (steps, classes)
    probability: Floats  # (steps, classes) pignistic
    gap: Floats  # (steps, classes) how far a class's log-plausibility is behind the leader's
    in_set: Flags  # (steps, classes)
    conflict: Floats  # (steps,) between the sensors' accumulated evidence
    unknown: Flags  # (steps,) the outcome "none of these classes"
    trust: Floats  # (steps, sensors) 1 where the other sensors give no reason to doubt it
    status: Integers  # (steps, sensors) a `fusion.Status`: why a sensor is set aside, or 0
    sensor_gap: Floats  # (steps, sensors, classes) `gap` in each sensor's accumulated evidence
    looks: dict[str, Testimony]  # by sensor
    positions: Floats | None  # (steps, 2), if the target has a place
    categories: dict[str, Floats] = field(default_factory=dict)  # (steps, 2) belief, plausibility
    aims: dict[str, Integers] = field(default_factory=dict)  # by tasked sensor: (steps,) an `Aim`
    association: Association | None = None  # where a simulated run had a tracker
    # Only from `recognise`:
    hindsight: Floats | None = None  # (steps, classes) probabilities given the whole recording
    segments: tuple[Segment, ...] = ()

    def _about(self) -> str:
        return f"{self.target!r}, {len(self.times):,} estimates"


@dataclass(frozen=True, repr=False)
class Run(Pictured):
    """One run under one strategy."""

    scenario: Scenario
    strategy: str
    number: int | None  # with the scenario's seed, it identifies the run; None from `recognise`
    episode: str | None  # for a replay
    classes: tuple[str, ...]
    sensors: tuple[str, ...]
    timelines: tuple[Timeline, ...]
    thresholds: Floats | None  # (classes,) the `gap` past which a class goes, if that is the rule
    metrics: pd.DataFrame  # as `Comparison.runs`, without `strategy` and `run`
    reports: pd.DataFrame  # indexed by sensor: sent, fused, lost, dropped, duplicate, in_transit
    calibration: dict[str, object]  # what was learned, ready for JSON
    notes: tuple[str, ...]  # sentences that the reader should see
    declarations: pd.DataFrame = field(default_factory=pd.DataFrame)  # as a comparison's
    # From `recognise` on labelled recordings: each metric's mean, and `hindsight_accuracy`
    scores: dict[str, float] = field(default_factory=dict)
    # With a tracker: time, track, target ("" while it is nobody's), x, y, vx, vy, hypotheses
    tracks: pd.DataFrame = field(default_factory=pd.DataFrame)
    # In a simulation, what that was sent: time, sensor, track (0 if none took it), x, y, bearing.
    # A report has a bearing only if it has no place, and then x and y are the sensor's.
    scans: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def is_recognition(self) -> bool:
        """Whether it is of new recordings, from `recognise`."""
        return any(each.hindsight is not None for each in self.timelines)

    def _about(self) -> str:
        targets = listed([each.target for each in self.timelines], 3)
        return f"{self.scenario.name!r} under {self.strategy!r}, with {targets}"


@dataclass(frozen=True)
class Lead:
    """The first strategy of a ranking less the second, on the same runs, with a 95% interval."""

    leader: str
    runner_up: str
    metric: str  # the headline, or a requirement that sets them apart
    mean: float
    low: float
    high: float
    within_noise: bool


@dataclass(frozen=True, repr=False)
class Comparison(Pictured):
    """Several strategies on the same runs. `low` and `high` bound a 95% interval.

    The metrics are the keys of `fusion_sim.experiment.METRICS`; those that do not apply to the
    scenario are absent.
    """

    scenario: Scenario
    classes: tuple[str, ...]
    n_runs: int
    baseline: str  # the strategy that differences are taken from
    ranking: tuple[str, ...]  # the strategies, best first
    # strategy, run, target, truth, decision, a column per metric, and start. A row is a target,
    # or in recordings whose label changes a stretch of one class. On real data, also any episode,
    # group and fold.
    runs: pd.DataFrame
    metrics: pd.DataFrame  # strategy, metric, mean, low, high
    by_class: pd.DataFrame  # strategy, class, metric, mean, low, high
    by_target: pd.DataFrame  # strategy, target, metric, mean, low, high
    promise: pd.DataFrame  # strategy, verdict (kept, broken or unproven), reason
    differences: pd.DataFrame  # strategy, metric, mean, low, high, within_noise; minus `baseline`
    curves: pd.DataFrame  # strategy, time, metric (one of `curves.CURVES`), mean, low, high
    confusion: dict[str, pd.DataFrame]  # by strategy: counts, true class by final decision
    # sensor, case (one of `ablation.CASES`), metric, mean, low, high, and
    # change, change_low, change_high: the paired difference from `baseline` with all its sensors
    sensors: pd.DataFrame
    # strategy, run, target, truth, decision, step_accuracy, lost, seed, command
    worst: pd.DataFrame
    reports: pd.DataFrame  # as in `Run`, summed over runs
    calibration: dict[str, dict[str, object]]  # by strategy
    notes: tuple[str, ...]
    timelines: pd.DataFrame | None = None  # strategy, run and timeline.csv's columns, if asked for
    # strategy, requirement, and `requirements.RESULTS` in the worst condition; see `Standing`
    requirements: pd.DataFrame = field(default_factory=pd.DataFrame)
    # strategy, requirement, run, target, truth, belongs, in_time, reached, time, range, x, y, false
    declarations: pd.DataFrame = field(default_factory=pd.DataFrame)
    lead: Lead | None = None  # if there are two strategies to rank
    unit: str = "run"  # what intervals count as independent: run, row, episode or group
    n_units: int | None = None  # how many of those the runs showed, on real data
    # strategy, and a row for each of any conditions and requirements; see `Standing.table`
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)

    def _about(self) -> str:
        return f"{listed(self.ranking, 4)} on {self.n_runs:,} runs of {self.scenario.name!r}"


@dataclass(frozen=True, repr=False)
class Sweep(Pictured):
    """A comparison at each point of a grid."""

    scenario: Scenario
    keys: tuple[str, ...]
    # a column per key, then strategy, metric, mean, low, high, runs, and lower_bound: whether the
    # mean is only that, as some targets never came down to one class
    table: pd.DataFrame
    notes: tuple[str, ...]
    requirements: pd.DataFrame = field(default_factory=pd.DataFrame)  # the keys, and a comparison's
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)  # likewise

    def _about(self) -> str:
        return f"{self.scenario.name!r} over {listed(self.keys, 3)}"
