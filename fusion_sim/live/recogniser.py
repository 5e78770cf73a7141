"""A recogniser on looks of your own."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from fusion_sim.belief import Mass
from fusion_sim.core.arrays import Flags, Floats
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import listed
from fusion_sim.fusion.evidence import signatures
from fusion_sim.live.centre import LiveCentre
from fusion_sim.live.dispatcher import Dispatcher
from fusion_sim.live.features import Features, Reader, many_rows, one_row
from fusion_sim.live.inbox import Report
from fusion_sim.live.times import Time, tick_of, ticks_of
from fusion_sim.recogniser import saving
from fusion_sim.recogniser.decision import Decider, Decision
from fusion_sim.recogniser.loop import Recogniser
from fusion_sim.recogniser.provenance import Provenance
from fusion_sim.recogniser.recognition import Recognition, Recordings


class LiveRecogniser(LiveCentre):
    """A live centre with the nodes that it was calibrated for: it takes looks as well as masses.

    Get one from `calibrate` or `load_recogniser`.

    Parameters
    ----------
    recogniser : the fitted nodes and centre.
    period : as for `LiveCentre`.
    notes : remarks from training, for the user to read.
    provenance : the scenario that it was trained on, which says how to read recordings.
    """

    def __init__(
        self,
        recogniser: Recogniser,
        period: float | None,
        notes: tuple[str, ...] = (),
        provenance: Provenance | None = None,
    ) -> None:
        sets = {sensor: node.sets for sensor, node in recogniser.nodes.items()}
        super().__init__(recogniser.centre, sets, period, recogniser.joint)
        self.recogniser, self.notes = recogniser, notes
        self.period, self.provenance = period, provenance
        self._dispatcher = Dispatcher(recogniser)

    def classify(self, sensor: str, features: Features) -> tuple[Mass, Floats]:
        """A node's report on one look: its mass, and its misfit to each class.

        Parameters
        ----------
        sensor, features : as for `observe`.
        """
        (weights,), (misfit,), *_ = self._read(sensor, features, one_row)
        sets = self.recogniser.nodes[sensor].sets
        return Mass.from_weights(self.centre.frame, weights, sets), misfit

    def observe(self, sensor: str, target: Hashable, time: Time, features: Features) -> bool:
        """Classify a look and push the report. Returns whether it counts.

        Parameters
        ----------
        sensor, target, time : as for `push`.
        features : numbers in the sensor's order. Those of a dict, a series or a data frame's one
            row are matched by name, and any that the sensor does not read are passed over. A sensor
            with `confusion` takes the name of the class that it declares.
        """
        look = (each[0] for each in self._read(sensor, features, one_row))
        sets = self.recogniser.nodes[sensor].sets
        return self._take(target, [Report(tick_of(time), sensor, sets, *look)])[0]

    def observe_many(
        self, sensor: str, targets: Iterable[Hashable], times: Iterable[Time], features: Features
    ) -> Flags:
        """`observe` for n looks of one sensor, classified at once. Returns which were counted.

        If any look is refused, none is taken.

        Parameters
        ----------
        sensor : the sensor's name.
        targets, times : (n,) one of each for every look.
        features : (n, features), or by name a data frame, a dict of columns or a list of dicts.
        """
        weights, *others = self._read(sensor, features, many_rows)
        ticks, rows_of = ticks_of(times), defaultdict(list)
        if isinstance(targets, str) or not isinstance(targets, Iterable):
            raise InputError(f"targets must name one for each look, not be {targets!r}")
        targets = targets.tolist() if isinstance(targets, np.ndarray) else list(targets)
        if not len(targets) == len(ticks) == len(weights):
            counts = f"{len(targets)} targets, {len(ticks)} times and {len(weights)} rows"
            raise InputError(f"each look needs a target, a time and features; found {counts}")
        sets = self.recogniser.nodes[sensor].sets
        reports = list(map(Report, ticks, repeat(sensor), repeat(sets), weights, *others))
        for row, target in enumerate(targets):
            rows_of[target].append(row)
        counted = np.zeros(len(reports), bool)
        for target, rows in rows_of.items():
            counted[rows] = self._take(target, [reports[row] for row in rows])
        return counted

    def next_look(self, sensor: str, targets: Iterable[Hashable], time: Time) -> list[Hashable]:
        """Where should this sensor look? Returns the most urgent targets, up to its capacity.

        The sensor is taken to obey. Ask before each look.

        Parameters
        ----------
        sensor : the name of one with a `capacity`.
        targets : those in its sight, whether or not any sensor has reported them yet.
        time : of the look.
        """
        self._require(sensor)
        if self.centre.tasking is None or sensor not in self.centre.tasking.mounts:
            raise InputError(
                f"sensor {sensor!r} has no `capacity`, or the strategy does not use it"
            )
        if isinstance(targets, str) or not isinstance(targets, Iterable):
            raise InputError(f"targets must be a list of those in sight, not {targets!r}")
        tick = tick_of(time)
        return self._dispatcher.choose(sensor, {t: self._gap(t, tick) for t in targets}, tick)

    def decide(self, target: Hashable, time: Time | None = None) -> Decision:
        """The decision of least expected cost, under the scenario's `costs` and `priors`.

        It lies within the hypothesis set. Only stated `costs` may overrule that, and then its
        `overrules` is true and its `reason` says why. A target that has not been seen, or is "none
        of these classes", gets "(undecided)".

        Parameters
        ----------
        target, time : as for `estimate`.
        """
        if self.provenance is None:
            raise InputError("only a recogniser from `calibrate` knows the costs")
        decider, estimate = Decider.of(self.provenance.scenario), self.estimate(target, time)
        answerable = target in self._tracks and not estimate.unknown
        return decider.decision(estimate.mass, estimate.hypotheses, answerable=answerable)

    def drop(self, target: Hashable) -> None:
        super().drop(target)
        self._dispatcher.drop(target)

    def _gap(self, target: Hashable, tick: int) -> Floats:
        """At the last estimate before a tick, which is what directed sensors in calibration."""
        if target not in self._tracks:
            return np.zeros(len(self.centre.frame))
        period = self._period or 1
        latest = max((tick - 1) // period * period, self._tracks[target].inbox.clock)
        _, found = self._findings(target, latest / TICKS_PER_SECOND)
        return np.asarray(found.estimates.gap[0, -1])

    def recognise(self, recordings: Recordings) -> pd.DataFrame:
        """The timeline of new recordings, with the columns of timeline.csv. An episode is a target.

        They are read as those for training were, and need no labels. Live targets are not touched.

        Parameters
        ----------
        recordings : a path, a pattern or a data frame; a list of them; or a dict of them by sensor.
        """
        recognition = self.read(recordings)
        for note in recognition.notes:
            warnings.warn(note, stacklevel=2)
        return recognition.timeline()

    def read(self, recordings: Recordings) -> Recognition:
        """Recordings as episodes that are ready to be played.

        Parameters
        ----------
        recordings : as for `recognise`.
        """
        if self.provenance is None:
            raise InputError("only a recogniser from `calibrate` knows how to read recordings")
        return Recognition.of(self.recogniser, self.provenance, recordings)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the file that `load_recogniser` reads, without the live targets.

        Parameters
        ----------
        path : an earlier recogniser there is replaced, but never any other file.
        """
        return saving.write(
            Path(path),
            recogniser=self.recogniser,
            period=self.period,
            notes=self.notes,
            provenance=self.provenance,
        )

    def __repr__(self) -> str:
        classes = listed(self.centre.frame.classes, 6)
        return f"<LiveRecogniser of {classes}, from the sensors {listed(self.sensors, 6)}>"

    def _read(
        self, sensor: str, features: Features, rows: Callable[[Features, Reader], Floats]
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """The looks' weights, misfits, signatures and features."""
        self._require(sensor)
        node = self.recogniser.nodes[sensor]
        assert isinstance(node, Reader)
        try:
            looks = rows(features, node)
            return *node.classify(looks, {}), signatures(looks), looks.copy()
        except (TypeError, ValueError) as error:
            raise InputError(f"sensor {sensor!r}: {error}") from None


def load_recogniser(path: str | os.PathLike[str]) -> LiveRecogniser:
    """The recogniser that `save` or `fusion-sim train` wrote. No code in the file is ever run.

    Parameters
    ----------
    path : the file.
    """
    return saving.read(Path(path), LiveRecogniser)
