"""The tracker against Stone Soup, the pairing against motmetrics, and closed forms."""

from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pytest

from fusion_sim.association import kalman
from fusion_sim.association.assignment import best_pairs, pair_chances, within_boxes
from fusion_sim.association.pairing import NEAR, Pairing
from fusion_sim.association.rules import by_position
from fusion_sim.association.scanners import GATE, Scanner
from fusion_sim.association.tracker import Scan, Tracker, Tracking, discounted
from fusion_sim.core.clock import TICKS_PER_SECOND, to_ticks
from fusion_sim.scenes.tracks import TrackPicture

HITS = 3  # the reports that confirm a track where there is no clutter
NOISE, SPEED, PROCESS_NOISE = 3.0, 12.0, 0.5
SCANNER = Scanner(position=NOISE, detection=0.95, period=TICKS_PER_SECOND)
PLAIN = Tracking({"radar": SCANNER}, by_position, False, SPEED, 0, PROCESS_NOISE)


def take(tracker, seconds, points, arrived=None, sensor="radar"):
    zeros = np.zeros(len(points), int)
    measurement = np.column_stack([zeros, zeros, points])
    ticks = zeros + to_ticks(seconds), zeros + to_ticks(arrived or seconds)
    tracker.take(sensor, Scan(zeros, *ticks, measurement, zeros[:, None] * 1.0), np.ones((1, 1)))


def stone_soup(scans):
    """After each scan, the states of its confirmed tracks."""
    from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
    from stonesoup.deleter.time import UpdateTimeStepsDeleter
    from stonesoup.hypothesiser.distance import DistanceHypothesiser
    from stonesoup.initiator.simple import MultiMeasurementInitiator
    from stonesoup.measures import Mahalanobis
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.models.transition import linear
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.tracker.simple import MultiTargetTracker
    from stonesoup.types.detection import Detection
    from stonesoup.types.state import GaussianState
    from stonesoup.updater.kalman import KalmanUpdater

    model = LinearGaussian(4, (0, 2), NOISE**2 * np.eye(2))
    axes = [linear.ConstantVelocity(PROCESS_NOISE)] * 2
    predictor = KalmanPredictor(linear.CombinedLinearGaussianTransitionModel(axes))
    updater = KalmanUpdater(model)
    associator = GNNWith2DAssignment(DistanceHypothesiser(predictor, updater, Mahalanobis(), GATE))
    tentative, confirmed = (
        UpdateTimeStepsDeleter(SCANNER.patience(confirmed=each) // TICKS_PER_SECOND)
        for each in (False, True)
    )
    prior = GaussianState(np.zeros(4), np.diag([0, 1, 0, 1]) * (SPEED / 2) ** 2)
    initiator = MultiMeasurementInitiator(
        prior, tentative, associator, updater, measurement_model=model, min_points=HITS
    )
    times = [datetime(2025, 1, 1) + timedelta(seconds=second) for second in range(len(scans))]
    detections = [
        (time, {Detection(point, timestamp=time, measurement_model=model) for point in points})
        for time, points in zip(times, scans, strict=True)
    ]
    for _, tracks in MultiTargetTracker(initiator, confirmed, detections, associator, updater):
        yield sorted(track.state_vector[[0, 2, 1, 3], 0].tolist() for track in tracks)


@pytest.mark.parametrize("seed", range(3))
def test_by_position_the_tracks_are_those_of_stone_soup(seed):
    pytest.importorskip("stonesoup")
    rng, scans = np.random.default_rng(seed), []
    velocities = np.array([[8, 2], [8, -2], [0, 7]])
    for second in range(24):  # all three are in one place at 10 s, and the last leaves at 15 s
        places = ((second - 10) * velocities)[: 3 if second < 15 else 2]
        seen = rng.normal(places, NOISE)[(rng.random(len(places)) < 0.9) | (second < HITS)]
        scans.append(np.vstack([seen, rng.uniform(-300, 300, (2, 2))]))
    tracker, counts = Tracker(PLAIN, 1, 1), []
    for second, theirs in enumerate(stone_soup(scans)):
        take(tracker, second, scans[second])
        picture = tracker.picture(to_ticks(second) + 1)  # just after, when tracks have been ended
        ours = sorted(np.hstack([picture.position, picture.velocity]).tolist())
        assert np.array(ours) == pytest.approx(np.array(theirs), abs=1e-4)
        counts.append(len(ours))
    assert (counts[0], max(counts), counts[-1]) == (0, 3, 2)


@pytest.mark.parametrize("seed", range(4))
def test_targets_are_paired_as_motmetrics_pairs_them(seed):
    motmetrics = pytest.importorskip("motmetrics")
    rng, theirs = np.random.default_rng(seed), motmetrics.MOTAccumulator()
    pairing, ours = Pairing(np.zeros(5, int)), set()
    places, tracks = rng.normal(0, 4, (5, 2)), rng.normal(0, 4, (7, 2))
    for step in range(30):
        places, tracks = (0.9 * each + rng.normal(0, 2, each.shape) for each in (places, tracks))
        present, numbers = rng.random(5) < 0.9, np.flatnonzero(rng.random(7) < 0.8) + 1
        own, spread = tracks[numbers - 1], np.tile(np.eye(2), (len(numbers), 1, 1))
        rows = pairing.advance(
            TrackPicture(0 * numbers, numbers, numbers, own, own, spread), places, present
        )
        ours |= {(step, target, numbers[row]) for target, row in enumerate(rows) if row >= 0}
        distance = np.linalg.norm(places[present, None] - own, axis=-1)
        distance[distance > NEAR] = np.nan
        theirs.update(np.flatnonzero(present), numbers, distance, frameid=step)
    events = theirs.mot_events.reset_index()
    pairs = events[events["Type"].isin(["MATCH", "SWITCH"])]
    assert ours == set(zip(pairs["FrameId"], pairs["OId"], pairs["HId"], strict=True))
    assert (events["Type"] == "SWITCH").sum() > 10


def test_the_best_pairs_and_the_boxes_are_those_of_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(30):
        left, right = np.nonzero(rng.random((3, 4)) < 0.7)
        gain, best = rng.normal(1, 1, len(left)), 0
        for own in map(np.array, product([False, True], repeat=len(left))):
            if len(set(left[own])) == len(set(right[own])) == own.sum():
                best = max(best, gain[own].sum())
        assert gain[best_pairs(left, right, gain)].sum() == pytest.approx(best)

        (centres, points), runs = rng.normal(size=(2, 12, 2)), rng.integers(3, size=(2, 12))
        reach = rng.random((12, 2)) * 2
        inside = (abs(points - centres[:, None]) <= reach[:, None]).all(axis=-1)
        expected = np.argwhere(inside & (runs[0, :, None] == runs[1]))
        found = np.column_stack(within_boxes(runs[0], centres, reach, runs[1], points))
        assert sorted(found.tolist()) == expected.tolist()


def test_two_tracks_share_two_reports_by_the_odds_of_the_two_assignments():
    odds = 1e9 * np.array([3.0, 1, 2, 4])
    chances = pair_chances(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), odds)
    assert chances == pytest.approx(np.array([12, 2, 2, 12]) / 14)


def test_without_process_noise_a_late_report_counts_as_a_punctual_one():
    points = np.random.default_rng(0).normal(np.arange(8)[:, None] * [5, 2], NOISE)
    pictures = []
    for order in ([0, 1, 2, 3, 4, 5, 6, 7], [0, 1, 2, 4, 6, 3, 7, 5]):
        tracker = Tracker(Tracking({"radar": SCANNER}, speed=SPEED), 1, 1)
        for second, arrived in zip(order, np.maximum.accumulate(order), strict=True):
            take(tracker, second, points[[second]], arrived)
        pictures.append(tracker.picture(to_ticks(7)))
    assert pictures[1].position == pytest.approx(pictures[0].position)
    assert pictures[1].spread == pytest.approx(pictures[0].spread)


def test_bearings_move_a_track_across_their_line_and_start_none():
    ear = Scanner(bearing=0.01, period=TICKS_PER_SECOND)
    tracker = Tracker(Tracking({"radar": SCANNER, "ear": ear}), 1, 1)
    bearings = np.array([[np.nan, np.degrees(np.arctan2(-2, 1000)) % 360], [np.nan, 90]])
    for second in range(4):
        take(tracker, second, bearings, sensor="ear")
    assert tracker.started == 0
    for second in range(4, 7):
        take(tracker, second, [[0, 1000]])
    take(tracker, 7, bearings, sensor="ear")
    assert tracker.picture(to_ticks(7)).position == pytest.approx(np.array([[-2, 1000]]), abs=0.05)


def test_a_place_from_range_and_bearing_has_the_errors_that_it_claims():
    rng, scanner = np.random.default_rng(0), Scanner(range=5, bearing=2)
    measured = rng.normal([10_000, 30], [5, 2], (4000, 2))
    places = scanner.places(scanner.measurements(measured))
    errors = kalman.Normals(places.mean - [5000, 10_000 * 0.75**0.5], places.covariance)
    assert 1.2 < kalman.squared_distance(errors).mean() < 2.1  # 2 if exact; less is cautious


def test_a_discounted_report_is_the_mixture_of_itself_and_one_that_says_nothing():
    weights = np.log([[9.0, 1], [9, 1], [9, 1]])
    odds = np.exp(discounted(weights, np.eye(2), np.array([0, 0.5, 1])) @ [1, -1])
    assert odds == pytest.approx([9, (0.9 + 0.5) / (0.1 + 0.5), 1])
