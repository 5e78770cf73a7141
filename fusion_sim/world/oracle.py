"""Exact likelihoods under the true model: the limit that no strategy can beat."""

import numpy as np

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.clock import NEVER
from fusion_sim.scenario import RecordedSensor, Sensor
from fusion_sim.world.faults import STAGES
from fusion_sim.world.features import Confusion, Parametric
from fusion_sim.world.looks import Looks

Model = Parametric | Confusion  # those whose likelihood is known


def obstacle(sensor: Sensor, model: object) -> str | None:
    """Why an `Oracle` would not be exact for this sensor, if it would not."""
    if isinstance(sensor, RecordedSensor):
        return "reads a real table, whose true model is not known"
    if not isinstance(model, Model):
        return "has a custom feature model, whose likelihood is not known"
    if isinstance(model, Parametric) and model.correlation and not model.is_gaussian:
        return "has noise that is correlated but not Gaussian"
    if isinstance(sensor.detection, dict):
        return "detects some classes more often than others, so that its silence is evidence too"
    for fault in sensor.faults:
        if fault.kind not in STAGES:
            return f"has the custom fault {fault.kind!r}, whose likelihood is not known"
        if fault.kind == "wrong_target":
            return "credits reports to the wrong target"
        if fault.kind != "outage" and 0 < fault.probability < 1:
            return f"has a {fault.kind} fault that strikes at random"
        if (
            fault.kind == "noise"
            and isinstance(model, Parametric)
            and (model.correlation or model.dof)
        ):
            return "has a noise fault on top of correlated or heavy-tailed noise"
    return None


class Oracle:
    """Says what each of a sensor's reports adds to those that arrived before it."""

    def __init__(self, sensor: Sensor, model: Model, classes: int, tracks: int) -> None:
        self.sensor, self.model, self.classes, self.tracks = sensor, model, classes, tracks
        self._heard: list[Looks] = []  # those that a later one may repeat, or be correlated with

    def log_likelihoods(self, arrived: Looks, awaited: Looks) -> Floats:
        """(reports, classes) for those that have just `arrived`."""
        looks = Looks.joined([*self._heard, arrived])
        # A stuck sensor repeats one measurement, of which only the first copy to arrive is news.
        by_arrival = np.argsort(looks.arrived, kind="stable")
        by_arrival = by_arrival[looks.source[by_arrival] >= 0]
        measurement = looks.track * (looks.source.max(initial=0) + 1) + looks.source
        rank = np.unique(measurement[by_arrival], return_index=True)[1]
        news = looks[by_arrival[rank]]  # by track, then by when the measurement was made
        result = np.zeros((len(looks.track), self.classes))
        result[by_arrival[rank]] = _gains(self.model, news, rank, self.classes)

        earliest = np.full(self.tracks, NEVER)
        np.minimum.at(earliest, awaited.track, np.where(awaited.source < 0, NEVER, awaited.source))
        passed = news.source < earliest[news.track]
        self._heard = [news[~(np.append(passed[1:] & (np.diff(news.track) == 0), False) & passed)]]
        return result[len(looks.track) - len(arrived.track) :]


def _gains(model: Model, news: Looks, rank: Integers, classes: int) -> Floats:
    """What each measurement adds to those of its track with a lower `rank`."""
    track, source = news.track, news.source
    labels = np.where(news.spoofed[:, None] < 0, np.arange(classes), news.spoofed[:, None])
    if isinstance(model, Confusion):
        return model.log_likelihoods(news.features, labels)
    noise, log_determinant = model.whiten(
        news.features - news.offset, labels, news.scale, news.added
    )
    if not model.correlation:
        return model.log_density(noise, labels) - log_determinant

    def given(later: Integers, earlier: Integers) -> Floats:
        """log p(e[later] | e[earlier]), where e[later] ~ N(ρᵏ e[earlier], 1 − ρ²ᵏ) k looks on."""
        lag = np.where(earlier < 0, 1, source[later] - source[earlier])
        kept = np.where(earlier < 0, 0, model.correlation**lag)[:, None, None, None]
        std = np.sqrt(1 - kept**2)
        density = model.log_density((noise[later] - kept * noise[earlier]) / std, labels[later])
        return np.asarray(density - model.width * np.log(std[..., 0, 0]))

    # The noise is Markov, so putting t between a and b adds ll(t|a) + ll(b|t) − ll(b|a).
    index = np.arange(len(track))
    before = _arrived_neighbour(track, rank)
    after = _arrived_neighbour(track[::-1], rank[::-1])[::-1]
    inner = index[after >= 0]
    after = len(track) - 1 - after[inner]
    gain = given(index, before) - log_determinant
    gain[inner] += given(after, inner) - given(after, before[inner])
    return gain


def _arrived_neighbour(track: Integers, rank: Integers) -> Integers:
    """For each item, the nearest one to its left in its track that has a lower rank, or -1."""
    index = np.arange(len(track))
    nearest = np.where(np.diff(track, prepend=-1) == 0, index - 1, -1)
    while len(index := index[(nearest[index] >= 0) & (rank[nearest[index]] > rank[index])]):
        nearest[index] = nearest[nearest[index]]  # all that it stepped over rank higher still
    return nearest
