"""The world of a scenario: it hands out libraries, and the reports of any batch of runs."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.clock import to_ticks
from fusion_sim.errors import InputError
from fusion_sim.scenario.schema import Scenario
from fusion_sim.scenario.table import Table, load_table
from fusion_sim.world import geometry, links
from fusion_sim.world.features import Parametric
from fusion_sim.world.folds import Folds
from fusion_sim.world.looks import Looks
from fusion_sim.world.oracle import log_likelihoods, obstacle
from fusion_sim.world.scene import Floats, Integers, Library, Observations, Reports, Scene, Truth
from fusion_sim.world.sensing import Instrument
from fusion_sim.world.story import Recordings, Story, invent
from fusion_sim.world.streams import Streams
from fusion_sim.world.timing import NEVER

Purpose = Literal["fit", "calibration", "evaluation"]


def build_world(scenario: Scenario) -> "World":
    """The world of a checked scenario, with its table read if it has one."""
    return World(scenario, None if scenario.data is None else load_table(scenario))


class World:
    """Targets, sensors and links. It holds its table and extensions, so it can be sent anywhere."""

    def __init__(self, scenario: Scenario, table: Table | None = None) -> None:
        self.scenario, self.table = scenario, table
        self.classes = tuple(scenario.classes)
        self._targets = {t.name: t for t in sorted(scenario.targets, key=lambda t: t.name)}
        self._folds = None if table is None else Folds(scenario, table)
        self._recordings = None
        if self._folds is not None:
            if self._folds.table.episodes is not None:
                self._recordings = Recordings(scenario, self._folds)
            self._folds.require_held_out(self._drawn_labels())
        self._instruments = {
            sensor.name: Instrument(sensor, scenario, self._folds)
            for sensor in sorted(scenario.sensors, key=lambda sensor: sensor.name)
        }

    @property
    def sensors(self) -> tuple[str, ...]:
        """The sensors' names, sorted."""
        return tuple(self._instruments)

    @property
    def n_folds(self) -> int:
        """How many sets of libraries there are: 1 without a table."""
        return 1 if self._folds is None else self._folds.count

    @property
    def episodes(self) -> tuple[str, ...] | None:
        """In a replay, the name of the episode that each run replays."""
        return None if self._recordings is None else self._recordings.names

    @property
    def changes_class(self) -> bool:
        """Whether a target can change class during a run."""
        if self._recordings is not None:
            return self._recordings.changes_class
        return any(target.changes for target in self._targets.values())

    @property
    def oracle_obstacle(self) -> str | None:
        """Why exact Bayes is not available, or None if it is."""
        if reason := next(filter(None, map(obstacle, self._instruments.values())), None):
            return reason
        return "targets change class" if self.changes_class else None

    @property
    def reports_per_run(self) -> int:
        """The most reports that can be fused in one run."""
        if self._recordings is None:
            end, rows = to_ticks(self.scenario.duration or 0), None
        else:
            end, rows = int(self._recordings.ends.max()), max(map(len, self._recordings.rows))
        looks = (
            rows if rows and sensor.period is None else end // to_ticks(sensor.period or 1)
            for sensor in self.scenario.sensors
        )
        return sum(looks) * len(self._targets)

    def fold_of(self, run: int) -> int:
        """The fold whose held-out rows an evaluation run shows."""
        if self._recordings is None:
            return run % self.n_folds
        if not 0 <= run < len(self._recordings.names):
            last = len(self._recordings.names) - 1
            raise InputError(f"there is no run {run}: the episodes are numbered 0 to {last}")
        return int(self._recordings.folds[run])

    def training_episodes(self, fold: int) -> list[int]:
        """The episodes of known classes that a fold learns from; none outside a replay."""
        if self._recordings is None:
            return []
        training = (self._recordings.folds != fold) & self._recordings.known
        return [int(episode) for episode in np.flatnonzero(training)]

    def library(self, sensor: str, fold: int = 0) -> Library:
        """The labelled samples that a sensor's node learns from."""
        return self._instruments[sensor].library(fold)

    def positions(self, target: str, ticks: ArrayLike) -> Floats | None:
        """A target's x and y at each tick, (ticks, 2), or None if it has no position."""
        return geometry.positions(self._targets[target], np.asarray(ticks))

    def observe(
        self, runs: Sequence[int], purpose: Purpose, fold: int = 0, *, oracle: bool = False
    ) -> Scene:
        """Simulate or replay `runs`. A run comes out the same in whichever batch it is.

        Runs to fit and calibrate on have random classes, training rows and no faults. With
        `oracle`, the scene has exact log-likelihoods, and faults whatever its purpose.
        """
        runs, evaluation = tuple(map(int, runs)), purpose == "evaluation"
        self._check_runs(runs, evaluation, fold)
        if oracle and self.oracle_obstacle:
            raise InputError(f"exact Bayes is not available: {self.oracle_obstacle}")
        streams = Streams((self.scenario.seed, purpose), runs, tuple(self._targets))
        if self._recordings is None:
            story = invent(self.scenario, streams, anonymous=not evaluation)
        else:
            story = self._recordings.replay(runs)
        active = story.present_at(story.due)
        due = np.maximum.accumulate(np.where(story.due < NEVER, story.due, 0), axis=1)
        deadlines = np.where(active, due[:, None], -1).max(axis=-1, initial=-1)

        reports, report_labels, fates, likelihoods = {}, {}, {}, {}
        for name, instrument in self._instruments.items():
            sensor, model = instrument.sensor, instrument.source
            looks = instrument.look(
                story, streams, fold, held_out=evaluation, faulty=evaluation or oracle
            )
            arrived, fates[name] = links.carry(
                sensor.link, looks.times, looks.seen, deadlines, streams.of("link", name)
            )
            learned = None
            if isinstance(model, Folds) and not evaluation:
                learned = model.library_rows(name, fold)
            reports[name] = _reports(looks, arrived, learned)
            report_labels[name] = story.labels_at(looks.times)[arrived < NEVER]
            if oracle and isinstance(model, Parametric):
                likelihoods[name] = log_likelihoods(
                    sensor, model, looks, arrived, len(self.classes)
                )

        times = np.repeat(due, len(self._targets), axis=0)
        observations = Observations(times, active.reshape(times.shape), reports)
        truth = self._truth(runs, story, due, report_labels, fates)
        return Scene(observations, truth, likelihoods if oracle else None)

    def _truth(
        self,
        runs: tuple[int, ...],
        story: Story,
        due: Integers,
        report_labels: dict[str, Integers],
        fates: dict[str, Integers],
    ) -> Truth:
        shape = len(runs) * len(self._targets), due.shape[1]
        return Truth(
            run=np.repeat(runs, len(self._targets)),
            target=tuple(self._targets) * len(runs),
            labels=story.labels_at(due).reshape(shape),
            changed=story.changed_at(due).reshape(shape),
            report_labels=report_labels,
            fates=fates,
            groups=None if self._recordings is None else self._recordings.groups[list(runs)],
        )

    def _check_runs(self, runs: tuple[int, ...], evaluation: bool, fold: int) -> None:
        """Refuse a batch that would show a node the rows that it is tested on."""
        if not runs or not 0 <= fold < self.n_folds:
            raise ValueError(f"expected one or more runs, and a fold below {self.n_folds}")
        if evaluation and any(self.fold_of(run) != fold for run in runs):
            raise ValueError(f"not all of the runs are held out in fold {fold}")
        if not evaluation and self._recordings and set(runs) - set(self.training_episodes(fold)):
            raise ValueError(f"not all of the runs are training episodes of fold {fold}")

    def _drawn_labels(self) -> list[int]:
        """The classes of which evaluation runs draw rows at random."""
        scenario = self.scenario
        drawn = {f.shown for sensor in scenario.sensors if sensor.columns for f in sensor.faults}
        if self._recordings is None:
            drawn |= set(scenario.classes)
            for target in scenario.targets:
                drawn |= {target.label, *(change.label for change in target.changes)}
        names = (*scenario.classes, *scenario.unknown_classes)
        return [label for label, name in enumerate(names) if name in drawn]


def _reports(looks: Looks, arrived: Integers, library_rows: Integers | None) -> Reports:
    """The looks that have `arrived`, with their places among `library_rows` if they are such."""
    fused = arrived < NEVER
    run, target, look = np.nonzero(fused)
    places = None
    if library_rows is not None and looks.rows is not None:
        places = library_rows.searchsorted(looks.rows[fused])
    track = run * fused.shape[1] + target
    return Reports(track, looks.times[run, look], arrived[fused], looks.features[fused], places)
