"""Exact likelihoods under the true model: the limit that no strategy can beat.

Each report gets what it adds to the log-likelihood of those that arrived before it, so that the
centre's sums are exact at every moment.

Correlated errors are a Markov chain. A look t that arrives after its neighbours a and b therefore
adds log p(t | a) + log p(b | t) − log p(b | a).

With `spread`, the whitened looks are r = A z + e, where z ~ N(0, I) are the target's traits. Let
P = Σ AᵀA and h = Σ Aᵀr over its looks. Integrating z out adds ½ hᵀ(I + P)⁻¹h − ½ log det(I + P) to
the log-likelihood at z = 0, as in Bayesian linear regression (Bishop 2006, section 3.5.1).
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fusion_sim.core.arrays import Floats, Integers, places
from fusion_sim.core.clock import NEVER
from fusion_sim.scenario import RANDOM, Fault, RecordedSensor, SimulatedSensor, Target
from fusion_sim.world.faults import in_window
from fusion_sim.world.features import Confusion, Parametric
from fusion_sim.world.instrument import Instrument
from fusion_sim.world.looks import Looks

Model = Parametric | Confusion  # those whose likelihood is known
KNOWN_FAULTS = ("outage", "drift", "noise", "stuck", "spoof")
LEAST_CHANCE = 1e-300  # in place of 0, so that logarithms can be subtracted


def obstacle(instrument: Instrument, targets: Sequence[Target]) -> str | None:
    """Why an `Oracle` would not be exact for this sensor, if it would not."""
    sensor, model = instrument.sensor, instrument.model
    if isinstance(sensor, RecordedSensor):
        return "reads a real table, whose true model is not known"
    if not isinstance(model, Model):
        return "has a custom feature model, whose likelihood is not known"
    if isinstance(model, Parametric) and not model.is_gaussian:
        if model.correlation:
            return "has noise that is correlated but not Gaussian"
        if model.has_spread:
            return "has a spread on features that are not Gaussian"
    if isinstance(sensor.detection, dict) and not sensor.reports_silence:
        return "detects some classes more often than others, so that its silence is evidence too"
    if isinstance(sensor.range, dict):
        return "sees some classes farther than others, so that when it sees one is evidence too"
    has_range_noise = isinstance(sensor, SimulatedSensor) and sensor.range_noise
    place_matters = sensor.range or sensor.field_of_view or has_range_noise
    if place_matters and any(target.speeds_by_class for target in targets):
        return "sees some classes sooner than others, since their speeds differ"
    if sensor.reports_silence and any(0 < each.probability < 1 for each in sensor.faults):
        return "has a fault that strikes at random, and its silence is evidence"
    reasons = (_fault_obstacle(fault, model) for fault in sensor.faults)
    return next(filter(None, reasons), None)


def _fault_obstacle(fault: Fault, model: Model) -> str | None:
    if fault.kind == "wrong_target":
        return "credits reports to the wrong target"
    if fault.kind not in KNOWN_FAULTS:
        return f"has the fault {fault.kind!r}, whose likelihood is not known"
    if fault.kind != "outage" and 0 < fault.probability < 1:
        return f"has a {fault.kind} fault that strikes at random"
    if fault.classes:
        return "has a fault that strikes only some classes"
    if fault.shown == RANDOM:
        return "is spoofed as a class that is drawn at random"
    if isinstance(model, Confusion):
        if fault.kind == "spoof" and model.correlation:
            return "has a spoof on top of declarations that repeat"
    elif fault.kind == "noise" and (model.correlation or model.dof):
        return "has a noise fault on top of correlated or heavy-tailed noise"
    return None


class Oracle:
    """Says what each of a sensor's reports adds to those that arrived before it."""

    def __init__(self, instrument: Instrument, tracks: int) -> None:
        assert isinstance(instrument.model, Model)
        self.sensor, self.model = instrument.sensor, instrument.model
        self.classes, self.tracks = len(instrument.classes), tracks
        self.detection = instrument.detection[: self.classes]
        self._heard: list[Looks] = []  # those that a later one may repeat, or be correlated with
        self._sums: Floats | None = None  # by track and class: [P | h] of the looks so far

    def log_likelihoods(self, arrived: Looks, awaited: Looks) -> Floats:
        """(reports, classes) for those that have just `arrived`."""
        looks = Looks.joined([*self._heard, arrived])
        first_new = len(looks.track) - len(arrived.track)
        # A stuck sensor repeats one measurement, of which only the first copy to arrive is news.
        by_arrival = np.argsort(looks.arrived, kind="stable")
        by_arrival = by_arrival[looks.source[by_arrival] >= 0]
        measurement = looks.track * (looks.source.max(initial=0) + 1) + looks.source
        rank = np.unique(measurement[by_arrival], return_index=True)[1]
        rows = by_arrival[rank]
        news = looks[rows]  # by track, then by when the measurement was made

        model = self.model
        labels = np.where(news.spoofed[:, None] < 0, np.arange(self.classes), news.spoofed[:, None])
        chain = _Chain(news, rank, model.correlation)
        result = np.zeros((len(looks.track), self.classes))
        if isinstance(model, Confusion):
            result[rows] = chain.gains(partial(_log_chances, model, news, labels))
        else:
            noise, log_determinant = model.whiten(
                news.features - news.offset, labels, news.scale, news.added
            )
            result[rows] = chain.gains(partial(_log_densities, model, noise, labels))
            result[rows] -= log_determinant
            if model.has_spread:
                loadings = model.loadings(labels, news.scale, news.added)
                terms = chain.gains(partial(_regression_terms, loadings, noise))
                new = np.flatnonzero(rows >= first_new)
                new = new[np.argsort(rank[new])]
                result[rows[new]] += self._of_traits(news.track[new], terms[new])

        self._heard = [self._still_needed(news, awaited)]
        if self.sensor.reports_silence:
            result[first_new:] += self._of_detection(arrived)
        return result[first_new:]

    def _of_detection(self, arrived: Looks) -> Floats:
        """The log-chance that each look gives a report, or is silent, as it turned out."""
        is_silent = np.isnan(arrived.features[:, :1])
        chances = np.where(is_silent, 1 - self.detection, self.detection)
        for fault in self.sensor.faults:
            if fault.kind == "outage" and fault.probability == 1:
                chances[in_window(fault, arrived.measured)] = 1  # every class is silent
        return np.asarray(np.log(np.maximum(chances, LEAST_CHANCE)))

    def _of_traits(self, track: Integers, terms: Floats) -> Floats:
        """What integrating the traits out adds, for new looks in order of arrival."""
        if self._sums is None:
            self._sums = np.zeros((self.tracks, *terms.shape[1:]))
        # A row for each track: its sums so far, and then its new looks' terms.
        column = places(track) + 1
        table = np.zeros((self.tracks, column.max(initial=0) + 1, *terms.shape[1:]))
        table[:, 0], table[track, column] = self._sums, terms
        sums = table.cumsum(axis=1)
        self._sums = sums[:, -1].copy()
        return _log_marginal(sums[track, column]) - _log_marginal(sums[track, column - 1])

    def _still_needed(self, news: Looks, awaited: Looks) -> Looks:
        """Of the measurements before a track's earliest awaited one, only the last is kept."""
        earliest = np.full(self.tracks, NEVER)
        np.minimum.at(earliest, awaited.track, np.where(awaited.source < 0, NEVER, awaited.source))
        passed = news.source < earliest[news.track]
        next_has_passed = np.append(passed[1:] & (np.diff(news.track) == 0), False)
        return news[~(passed & next_has_passed)]


Step = Callable[[Integers, Integers, Floats], Floats]
"""A term for each of some looks, given an earlier look and the correlation between the two."""


class _Chain:
    """Measurements in order of track and time, which arrived in the order of their `rank`."""

    def __init__(self, news: Looks, rank: Integers, correlation: float) -> None:
        self.source, self.correlation = news.source, correlation
        self.index = np.arange(len(rank))
        if correlation:
            self.before = _arrived_neighbour(news.track, rank)
            from_the_end = _arrived_neighbour(news.track[::-1], rank[::-1])[::-1]
            self.late = self.index[from_the_end >= 0]  # those that a later look overtook
            self.after = len(rank) - 1 - from_the_end[self.late]

    def gains(self, step: Step) -> Floats:
        """What each measurement adds to the sum of `step` along its track."""
        if not self.correlation:
            return step(self.index, self.index, np.zeros(len(self.index)))

        def given(later: Integers, earlier: Integers) -> Floats:
            lag = np.where(earlier < 0, 1, self.source[later] - self.source[earlier])
            return step(later, earlier, np.where(earlier < 0, 0, self.correlation**lag))

        late, after = self.late, self.after
        gain = given(self.index, self.before)
        gain[late] += given(after, late) - given(after, self.before[late])
        return gain


def _log_chances(
    model: Confusion,
    news: Looks,
    labels: Integers,
    later: Integers,
    earlier: Integers,
    kept: Floats,
) -> Floats:
    """A declaration repeats the earlier one with the chance `kept`, or else is drawn anew."""
    declared = news.features.astype(np.int64)
    anew = (1 - kept[:, None]) * model.matrix[labels[later], declared[later]]
    repeated = kept[:, None] * (declared[later] == declared[earlier])
    return np.asarray(np.log(np.maximum(anew + repeated, LEAST_CHANCE)))


def _innovations(values: Floats, later: Integers, earlier: Integers, kept: Floats) -> Floats:
    """(later − ρ earlier) / sqrt(1 − ρ²), which is standard normal for noise of correlation ρ."""
    if not kept.any():
        return values[later]
    kept = kept.reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray((values[later] - kept * values[earlier]) / np.sqrt(1 - kept**2))


def _log_densities(
    model: Parametric,
    noise: Floats,
    labels: Integers,
    later: Integers,
    earlier: Integers,
    kept: Floats,
) -> Floats:
    density = model.log_density(_innovations(noise, later, earlier, kept), labels[later])
    return np.asarray(density - model.width * np.log(np.sqrt(1 - kept**2))[:, None])


def _regression_terms(
    loadings: Floats, noise: Floats, later: Integers, earlier: Integers, kept: Floats
) -> Floats:
    """Aᵀ[A | r] for each look, with what the earlier look predicts taken out of both A and r."""
    size = loadings.shape[-1]
    residuals = noise.reshape(*loadings.shape[:-1], 1)
    both = _innovations(np.concatenate([loadings, residuals], axis=-1), later, earlier, kept)
    return np.asarray(both[..., :size].mT @ both)


def _log_marginal(sums: Floats) -> Floats:
    """½ hᵀ(I + P)⁻¹h − ½ log det(I + P) from [P | h], added over the blocks."""
    precision, h = sums[..., :-1] + np.eye(sums.shape[-2]), sums[..., -1:]
    squares = (h * np.linalg.solve(precision, h)).sum(axis=(-2, -1))
    return np.asarray((squares - np.linalg.slogdet(precision).logabsdet).sum(axis=-1) / 2)


def _arrived_neighbour(track: Integers, rank: Integers) -> Integers:
    """For each item, the nearest one to its left in its track that has a lower rank, or -1."""
    index = np.arange(len(track))
    nearest = np.where(np.diff(track, prepend=-1) == 0, index - 1, -1)
    while len(index := index[(nearest[index] >= 0) & (rank[nearest[index]] > rank[index])]):
        nearest[index] = nearest[nearest[index]]  # all that it stepped over rank higher still
    return nearest
