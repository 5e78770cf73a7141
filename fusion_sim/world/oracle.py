"""Exact likelihoods under the true model: the limit that no strategy can beat."""

import numpy as np

from fusion_sim.scenario.sensor import Sensor
from fusion_sim.world.features import Parametric
from fusion_sim.world.folds import Folds
from fusion_sim.world.looks import Looks
from fusion_sim.world.scene import Floats, Integers
from fusion_sim.world.sensing import Instrument
from fusion_sim.world.timing import NEVER


def obstacle(instrument: Instrument) -> str | None:
    """Why `log_likelihoods` would not be exact for this sensor, if it would not."""
    reason = _obstacle(instrument)
    return reason and f"sensor {instrument.sensor.name!r} {reason}"


def _obstacle(instrument: Instrument) -> str | None:
    sensor, model = instrument.sensor, instrument.source
    if isinstance(model, Folds):
        return "reads a real table, whose true model is not known"
    if not isinstance(model, Parametric):
        return "has a custom feature model, whose likelihood is not known"
    if sensor.correlation and not model.is_gaussian:
        return "has noise that is correlated but not Gaussian"
    for fault in sensor.faults:
        if fault.kind in instrument.faults.extensions:
            return f"has the custom fault {fault.kind!r}, whose likelihood is not known"
        if fault.kind == "wrong_target":
            return "credits reports to the wrong target"
        if fault.kind != "outage" and 0 < fault.probability < 1:
            return f"has a {fault.kind} fault that strikes at random"
        if fault.kind == "noise" and (sensor.correlation or model.dof is not None):
            return "has a noise fault on top of correlated or heavy-tailed noise"
    return None


def log_likelihoods(
    sensor: Sensor, model: Parametric, looks: Looks, arrived: Integers, classes: int
) -> Floats:
    """What each report that has `arrived` adds to those before it: (reports, classes)."""
    run, target, look = np.nonzero(arrived < NEVER)
    result = np.zeros((len(run), classes))
    track, source = run * arrived.shape[1] + target, looks.source[run, target, look]
    # A stuck sensor repeats one measurement, of which only the first copy to arrive is news.
    by_arrival = np.argsort(arrived[run, target, look], kind="stable")
    by_arrival = by_arrival[source[by_arrival] >= 0]
    _, rank = np.unique((track * arrived.shape[2] + source)[by_arrival], return_index=True)
    news = by_arrival[rank]  # by track, then by when the measurement was made
    run, target, look, track, source = (a[news] for a in (run, target, look, track, source))

    spoofed = looks.spoofed[run, source][:, None]
    labels = np.where(spoofed < 0, np.arange(classes), spoofed)
    features = looks.features[run, target, look] - looks.offset[run, source]
    noise, log_determinant = model.whiten(
        features, labels, looks.scale[run, target, source], looks.added[run, source]
    )
    if not sensor.correlation:
        result[news] = model.log_density(noise, labels) - log_determinant
        return result

    def given(later: Integers, earlier: Integers) -> Floats:
        """log p(e[later] | e[earlier]), where e[later] ~ N(ρᵏ e[earlier], 1 − ρ²ᵏ) k looks on."""
        lag = np.where(earlier < 0, 1, source[later] - source[earlier])
        kept = np.where(earlier < 0, 0, sensor.correlation**lag)[:, None, None, None]
        std = np.sqrt(1 - kept**2)
        density = model.log_density((noise[later] - kept * noise[earlier]) / std, labels[later])
        return np.asarray(density - model.width * np.log(std[..., 0, 0]))

    # The noise is Markov, so putting t between a and b adds ll(t|a) + ll(b|t) − ll(b|a).
    index = np.arange(len(news))
    before = _arrived_neighbour(track, rank)
    after = _arrived_neighbour(track[::-1], rank[::-1])[::-1]
    inner = index[after >= 0]
    after = len(news) - 1 - after[inner]
    gain = given(index, before) - log_determinant
    gain[inner] += given(after, inner) - given(after, before[inner])
    result[news] = gain
    return result


def _arrived_neighbour(track: Integers, rank: Integers) -> Integers:
    """For each item, the nearest one to its left in its track that has a lower rank, or -1."""
    index = np.arange(len(track))
    nearest = np.where(np.diff(track, prepend=-1) == 0, index - 1, -1)
    while len(index := index[(nearest[index] >= 0) & (rank[nearest[index]] > rank[index])]):
        nearest[index] = nearest[nearest[index]]  # all that it stepped over rank higher still
    return nearest
