"""The tracker: it starts, confirms, follows and ends tracks, in many runs at once.

Each scan's reports are assigned to the confirmed tracks, and what is left to the tentative ones.
A report that is still left starts a track. A track's score is the log-likelihood ratio of a target
against clutter (Sittler 1964), and decides whether it is confirmed.

An assignment may be wrong, and a tracker that `hedges` allows for that in two ways. A track's
evidence is the mixture of all the reports that could be its own. And tracks that could have
exchanged their targets mix their beliefs by that chance (Shin, Guibas and Zhao 2003). The
centre has no belief in a tentative track to mix, so that one's evidence is discounted instead.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fusion_sim.association import kalman
from fusion_sim.association.assignment import best_pairs, pair_chances, within_boxes
from fusion_sim.association.kalman import Normals
from fusion_sim.association.rules import Candidates, Rule, aided
from fusion_sim.association.scanners import GATE, Scanner
from fusion_sim.core.arrays import Columns, Flags, Floats, Integers, some
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND
from fusion_sim.core.errors import InputError
from fusion_sim.scenes.tracks import Swaps, TrackPicture

# The score that confirms a track: about one false report in 10,000 gets so far. It takes three
# reports or more, as the first scores nothing and each other less than GATE² / 2.
CONFIRMED = math.log(1e4)
HOPELESS = math.log(1e-2)  # the score at which a track is given up
UNPROVEN = 100.0  # the odds against a tentative track being a target's, at a score of 0
DOUBT = 1e-3  # of a track's belief is spread over all classes at each report, so that it can change
SWAP_REACH = 5.0  # standard deviations between two tracks, beyond which they cannot have swapped


@dataclass(frozen=True)
class Tracking:
    """A tracker's settings.

    Parameters
    ----------
    scanners : the sensors that it hears, by name.
    rule : what it gains to give a report to a track.
    hedges : whether class evidence allows for wrong assignments and swaps.
    speed : the highest that targets have.
    turn : the largest sudden change in their velocity.
    process_noise : see `kalman`.
    """

    scanners: Mapping[str, Scanner]
    rule: Rule = aided
    hedges: bool = True
    speed: float = 0.0
    turn: float = 0.0
    process_noise: float = 0.0

    def with_sensors(self, sensors: Mapping[str, object]) -> "Tracking":
        return replace(self, scanners={s: e for s, e in self.scanners.items() if s in sensors})


@dataclass(frozen=True)
class Scan(Columns):
    """One sensor's reports from one look in each of some runs. Times are ticks."""

    run: Integers  # (reports,)
    measured: Integers
    arrived: Integers
    measurement: Floats  # (reports, 4) see `scanners`
    weights: Floats  # (reports, sets) of evidence, on sets of classes that do not overlap


@dataclass(frozen=True)
class ScanOutcome:
    """What became of a scan. Every track has a serial; once confirmed, it also has a number."""

    serial: Integers  # (reports,) of the track that took or started from it, or -1
    weights: Floats  # (reports, sets) the evidence for that track
    tentative: Flags  # (reports,) whether it was so until then
    confirmed: Integers  # (tracks, 3) the serial, the number and the tick of each that just was
    doubts: Floats  # (tracks,) the chance that each of those changed its target while tentative
    swaps: Swaps | None


@dataclass
class _Tracks(Columns):
    run: Integers
    serial: Integers
    number: Integers  # from 1, or 0 while it is tentative
    tick: Integers  # of the state
    mean: Floats
    covariance: Floats
    belief: Floats  # (tracks, classes) a rough one, which serves only association
    unswapped: Floats  # the chance that it has had the same target all along
    hits: Integers
    score: Floats
    last_hit: Integers  # when that report was measured
    expires: Integers

    @property
    def states(self) -> Normals:
        return Normals(self.mean, self.covariance)


@dataclass(frozen=True)
class _Pairs(Columns):
    """Tracks and reports that are within the gate."""

    track: Integers
    report: Integers
    innovation: Floats
    covariance: Floats
    slope: Floats
    distance: Floats
    ratio: Floats  # the report's density if it is the track's, over that if it is not


class Tracker:
    """Takes scans in the order in which they arrive, however late they are."""

    def __init__(self, tracking: Tracking, runs: int, classes: int) -> None:
        self.tracking, self.runs, self.classes = tracking, runs, classes
        self.started = self.confirmed = 0  # how many tracks have been
        none = np.zeros(0, np.int64)
        self._tracks = self._new(none, none, none, Normals(np.zeros((0, 2)), np.zeros((0, 2, 2))))

    @property
    def tentative(self) -> Integers:
        """The serials of the tracks that may yet be confirmed."""
        return np.compress(self._tracks.number == 0, self._tracks.serial)

    @property
    def numbers(self) -> dict[int, int]:
        """Those of the confirmed tracks that may go on, by serial."""
        tracks = self._tracks[self._tracks.number > 0]
        return dict(zip(tracks.serial.tolist(), tracks.number.tolist(), strict=True))

    def end_all(self) -> None:
        self._tracks = self._tracks[:0]

    def end_overdue(self, tick: int) -> None:
        """End the tracks that have waited too long for a report, even if no scan has had any."""
        self._tracks = self._tracks[self._tracks.expires >= tick]

    def picture(self, tick: int) -> TrackPicture:
        """The confirmed tracks at a time."""
        tracks = self._tracks[(self._tracks.number > 0) & (self._tracks.expires >= tick)]
        seconds = (tick - tracks.tick) / TICKS_PER_SECOND
        states = kalman.predicted(tracks.states, seconds, self.tracking.process_noise)
        places, ticks = kalman.places(states), np.full(len(seconds), tick)
        velocity = kalman.velocities(states).mean
        return TrackPicture(
            tracks.run, tracks.number, ticks, places.mean, velocity, places.covariance
        )

    def take(self, sensor: str, scan: Scan, holds: Floats, worth: float = 1.0) -> ScanOutcome:
        """Go on by a scan that has reports.

        `holds`, (sets, classes), says which classes are in each set, and a look's evidence counts
        for `worth`.
        """
        scanner, hedges = self.tracking.scanners[sensor], self.tracking.hedges
        measured, arrived = np.full((2, self.runs), -NEVER)
        measured[scan.run] = scan.measured
        np.maximum.at(arrived, scan.run, scan.arrived)
        tracks, age, places = self._brought_to(measured, arrived)
        swaps = self._mix(tracks, arrived) if hedges and scanner.searches else None

        pairs = _gated(scanner, tracks.run, places, scan)
        odds = pairs.ratio * scanner.detection / (1 - scanner.detection)
        likelihoods = _likelihoods(worth * scan.weights @ holds)[pairs.report]
        known = Candidates(sensor, pairs.distance, odds, tracks.belief[pairs.track], likelihoods)
        chosen, possible = _assigned(pairs, self._gains(known), tracks.number > 0, scanner)
        weights = scan.weights
        if hedges:
            weights = _hedged(weights, holds, pairs[possible], odds[possible], chosen[possible])

        pairs = pairs[chosen]
        self._update(tracks, pairs, age)
        serial = np.full(len(scan.run), -1)
        serial[pairs.report] = tracks.serial[pairs.track]
        tentative = np.ones(len(scan.run), bool)
        tentative[pairs.report] = tracks.number[pairs.track] == 0
        confirmed, fed = np.zeros((0, 3), np.int64), pairs.track
        if scanner.searches:
            confirmed = self._score(tracks, pairs, scan, scanner)
            left = scan[serial < 0]
            expires = left.arrived + scanner.patience(confirmed=False)
            new = self._new(left.run, left.measured, expires, scanner.places(left.measurement))
            fed = np.concatenate([fed, len(tracks.run) + np.arange(len(new.run))])
            reports = np.concatenate([pairs.report, np.flatnonzero(serial < 0)])
            serial[serial < 0], tracks = new.serial, _Tracks.joined([tracks, new])
        else:
            reports = pairs.report
        belief = tracks.belief[fed] * _likelihoods(worth * weights[reports] @ holds)
        belief /= belief.sum(axis=1, keepdims=True)
        tracks.belief[fed] = (1 - DOUBT) * belief + DOUBT / self.classes
        self._tracks = tracks
        doubts = 1 - tracks.unswapped[tracks.serial.searchsorted(confirmed[:, 0])]
        return ScanOutcome(serial, weights, tentative, confirmed, doubts, swaps)

    def _brought_to(self, measured: Integers, arrived: Integers) -> tuple[_Tracks, Floats, Normals]:
        """The tracks that last until each run's scan, the scan's age for them, and their places."""
        tracks = self._tracks[self._tracks.expires >= arrived[self._tracks.run]]
        noise, scanned = self.tracking.process_noise, measured[tracks.run] > -NEVER
        seconds = scanned * (measured[tracks.run] - tracks.tick) / TICKS_PER_SECOND
        states = kalman.predicted(tracks.states, np.maximum(seconds, 0), noise)
        tracks.mean, tracks.covariance = states.mean, states.covariance
        tracks.tick = np.maximum(tracks.tick, measured[tracks.run])
        age = np.maximum(-seconds, 0)
        then = kalman.predicted(states, -age, noise) if some(age) else states
        return tracks, age, kalman.places(then)

    def _gains(self, candidates: Candidates) -> Floats:
        count = len(candidates.distance)
        gains = np.asarray(self.tracking.rule(candidates), float)
        if gains.shape != (count,) or not (gains < np.inf).all():
            raise InputError(f"a rule of association must give a number for each of {count} pairs")
        return gains

    def _mix(self, tracks: _Tracks, arrived: Integers) -> Swaps | None:
        """Mix the beliefs of the tracks that could have exchanged their targets.

        Two could as far as they may be in one place, with velocities that a turn would exchange.
        That takes two reports each. Returns the swaps of confirmed tracks.
        """
        own = np.flatnonzero((tracks.hits > 1) & (arrived[tracks.run] > -NEVER))
        run, states = tracks.run[own], tracks.states[own]
        # Of two tracks, the vaguer has at least half of their variance, and so finds the other.
        vagueness = np.einsum("nii->n", kalman.places(states).covariance)
        reach = np.repeat(SWAP_REACH * np.sqrt(2 * vagueness)[:, None], 2, axis=1)
        one, other = within_boxes(run, states.mean[:, :2], reach, run, states.mean[:, :2])
        rank = np.argsort(np.argsort(vagueness, kind="stable"))
        one, other = one[rank[one] > rank[other]], other[rank[one] > rank[other]]
        if not len(one):
            return None
        first, second = states[one], states[other]
        apart = Normals(first.mean - second.mean, first.covariance + second.covariance)
        apart.covariance[:, 2:, 2:] += self.tracking.turn**2 * np.eye(2)
        squared = kalman.squared_distance(kalman.places(apart))
        squared += kalman.squared_distance(kalman.velocities(apart))
        one, other = own[np.concatenate([one, other])], own[np.concatenate([other, one])]
        is_real = np.where(tracks.number > 0, 1, 1 / (1 + UNPROVEN * np.exp(-tracks.score)))
        odds = np.tile(np.exp(-squared / 2), 2) * is_real[other]
        chance = odds / (1 + np.bincount(one, odds)[one])
        brought = chance[:, None] * tracks.belief[other]
        kept = 1 - np.bincount(one, chance, len(tracks.run))
        tracks.belief *= kept[:, None]
        tracks.unswapped *= kept
        np.add.at(tracks.belief, one, brought)
        swaps = Swaps(tracks.number[one], tracks.number[other], arrived[tracks.run[one]], brought)
        return swaps[swaps.track > 0]

    def _update(self, tracks: _Tracks, pairs: _Pairs, age: Floats) -> None:
        innovations, at = Normals(pairs.innovation, pairs.covariance), pairs.track
        states = kalman.updated(tracks.states[at], innovations, pairs.slope, age[at])
        tracks.mean[at], tracks.covariance[at] = states.mean, states.covariance

    def _score(self, tracks: _Tracks, pairs: _Pairs, scan: Scan, scanner: Scanner) -> Integers:
        """Count the hits, and the looks that were missed before them. Returns those confirmed."""
        at, measured, arrived = pairs.track, scan.measured[pairs.report], scan.arrived[pairs.report]
        missed = np.maximum(np.rint((measured - tracks.last_hit[at]) / scanner.period) - 1, 0)
        gained = np.log(scanner.detection * pairs.ratio) + missed * np.log1p(-scanner.detection)
        tracks.score[at] = score = np.minimum(tracks.score[at] + gained, 2 * CONFIRMED)
        tracks.hits[at] += 1
        tracks.last_hit[at] = np.maximum(tracks.last_hit[at], measured)
        ready = (tracks.number[at] == 0) & (score >= CONFIRMED)
        numbers = self.confirmed + 1 + np.arange(np.count_nonzero(ready))
        tracks.number[at[ready]], self.confirmed = numbers, self.confirmed + len(numbers)
        patience = np.where(
            tracks.number[at], scanner.patience(confirmed=True), scanner.patience(confirmed=False)
        )
        expires = np.maximum(tracks.expires[at], arrived + patience)
        tracks.expires[at] = np.where(score > HOPELESS, expires, arrived - 1)
        return np.column_stack([tracks.serial[at[ready]], numbers, arrived[ready]])

    def _new(self, run: Integers, tick: Integers, expires: Integers, places: Normals) -> _Tracks:
        count, states = len(run), kalman.started(places, self.tracking.speed / 2)
        self.started += count
        return _Tracks(
            run=run,
            serial=np.arange(self.started - count, self.started),
            number=np.zeros(count, np.int64),
            tick=tick,
            mean=states.mean,
            covariance=states.covariance,
            belief=np.full((count, self.classes), 1 / self.classes),
            unswapped=np.ones(count),
            hits=np.ones(count, np.int64),
            score=np.zeros(count),
            last_hit=tick,
            expires=expires,
        )


def _gated(scanner: Scanner, run: Integers, places: Normals, scan: Scan) -> _Pairs:
    track, report, innovations, slope = scanner.compared(run, places, scan.run, scan.measurement)
    squared = kalman.squared_distance(innovations)
    peak = kalman.determinant(2 * np.pi * innovations.covariance) ** -0.5
    # Even without clutter a report may be of a new target: that is as likely as the gate's edge.
    ratio = np.exp(-squared / 2) / (scanner.clutter / peak + math.exp(-(GATE**2) / 2))
    mean, covariance = innovations.mean, innovations.covariance
    return _Pairs(track, report, mean, covariance, slope, np.sqrt(squared), ratio)[
        squared < GATE**2
    ]


def _assigned(
    pairs: _Pairs, gains: Floats, confirmed: Flags, scanner: Scanner
) -> tuple[Flags, Flags]:
    """The pairs that are chosen, and those that could have been. Confirmed tracks choose first."""
    first = confirmed[pairs.track]
    chosen = best_pairs(pairs.track, pairs.report, np.where(first, gains, 0))
    if not scanner.searches:
        return chosen, first
    second = ~first & (np.bincount(pairs.report, chosen)[pairs.report] == 0)
    chosen |= best_pairs(pairs.track, pairs.report, np.where(second, gains, 0))
    return chosen, first | second


def _hedged(weights: Floats, holds: Floats, pairs: _Pairs, odds: Floats, chosen: Flags) -> Floats:
    """The weights, with each chosen report's replaced by the mixture of those near its track.

    The chances go by position alone, or else a track would pick the reports that bear it out.
    """
    chances = pair_chances(pairs.track, pairs.report, odds)
    own = chances[:, None] * _ratios(weights[pairs.report], holds)
    missed = 1 - np.bincount(pairs.track, chances)
    mixed = np.column_stack([missed + np.bincount(pairs.track, column) for column in own.T])
    hedged = weights.copy()
    hedged[pairs.report[chosen]] = _weights(mixed[pairs.track[chosen]])
    return hedged


def discounted(weights: Floats, holds: Floats, doubts: Floats) -> Floats:
    """The weights of reports that are of another target by the chances `doubts`, (reports,)."""
    rows, weights = doubts > 0, weights.copy()
    doubt = doubts[rows, None]
    weights[rows] = _weights((1 - doubt) * _ratios(weights[rows], holds) + doubt)
    return weights


def _ratios(weights: Floats, holds: Floats) -> Floats:
    """Each set's likelihood over that of a class drawn at random. The last column is the frame."""
    with_frame = np.column_stack([weights, np.zeros(len(weights))])
    likelihoods = np.exp(with_frame - with_frame.max(axis=1, keepdims=True))
    return np.asarray(likelihoods / (likelihoods[:, :-1] @ holds).mean(axis=1, keepdims=True))


def _weights(ratios: Floats) -> Floats:
    return np.asarray(np.log(ratios[:, :-1]) - np.log(ratios[:, -1:]))


def _likelihoods(scores: Floats) -> Floats:
    """From log-likelihoods, (reports, classes), scaled to a mean of 1."""
    likelihoods = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(likelihoods / likelihoods.mean(axis=1, keepdims=True))
