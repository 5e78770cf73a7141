"""Recognising targets that a Stone Soup tracker finds, so that no report need say whose it is.

Three aircraft fly through clutter. A detection has a position, and the strength of its echo in
`metadata`. The tracker decides which detections belong together, and the recogniser what each track
is. Run it with `python examples/stone_soup.py`, after `pip install stonesoup`.

The margins here are calibrated as if every report named its target, so the risk does not cover the
tracker's mistakes. These aircraft stay far apart. If two tracks swapped, each would keep the
other's class for some time. Where targets meet, give the sensor `measures` and use `live.scan`,
whose margins are calibrated through its own tracker: see docs/tracks.md.
"""

from collections import Counter
from datetime import datetime, timedelta

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.types.update import Update
from stonesoup.updater.kalman import KalmanUpdater

from fusion_sim import calibrate

ECHOES = {"bird": -20, "drone": -14, "jet": -8}  # dB
ECHO_NOISE, POSITION_NOISE, SCANS = 5, 2, 25
ROUTES = {"bird": [(0, 0), (8, 2)], "drone": [(0, 300), (10, -3)], "jet": [(-400, 600), (30, 0)]}
RADAR = LinearGaussian(ndim_state=4, mapping=(0, 2), noise_covar=POSITION_NOISE**2 * np.eye(2))


def scans(rng):
    """Each second's detections: one of each aircraft, and one of nothing."""
    for second in range(SCANS):
        time = datetime(2025, 6, 1, 12) + timedelta(seconds=second)
        things = [
            (np.add(start, np.multiply(velocity, second)), ECHOES[kind])
            for kind, (start, velocity) in ROUTES.items()
        ]
        things.append((rng.uniform(-2000, 2000, 2), -25))
        detections = {
            Detection(
                rng.normal(place, POSITION_NOISE),
                timestamp=time,
                measurement_model=RADAR,
                metadata={"echo": rng.normal(echo, ECHO_NOISE)},
            )
            for place, echo in things
        }
        yield time, detections


def tracker(detector):
    motion = CombinedLinearGaussianTransitionModel([ConstantVelocity(0.1)] * 2)
    updater, deleter = KalmanUpdater(RADAR), UpdateTimeStepsDeleter(3)
    associator = GNNWith2DAssignment(
        DistanceHypothesiser(KalmanPredictor(motion), updater, Mahalanobis(), missed_distance=4)
    )
    prior = GaussianState([0, 0, 0, 0], np.diag([0, 20**2, 0, 20**2]))
    initiator = MultiMeasurementInitiator(
        prior, deleter, associator, updater, measurement_model=RADAR, min_points=3
    )
    return MultiTargetTracker(initiator, deleter, detector, associator, updater)


def recognised(live, tracker):
    """After each scan, every track with its estimate. This is all that joins the two."""
    read = Counter()  # by track, how many of its states: a new track arrives with several
    for time, tracks in tracker:
        for track in tracks:
            for state in track.states[read[track.id] :]:
                if isinstance(state, Update):
                    detection = state.hypothesis.measurement
                    live.observe("radar", track.id, detection.timestamp, detection.metadata)
            read[track.id] = len(track.states)
        for ended in read.keys() - {track.id for track in tracks}:
            live.drop(ended)
            del read[ended]
        yield {track: live.estimate(track.id, time) for track in tracks}


def main():
    features = {"names": ["echo"], "mean": ECHOES, "std": ECHO_NOISE}
    scenario = {
        "duration": SCANS,
        "classes": list(ECHOES),
        "sensors": [{"name": "radar", "library": 100, "features": features}],
        "fusion": {"calibration_runs": 300},
    }
    *_, last = recognised(calibrate(scenario, jobs=1), tracker(scans(np.random.default_rng(0))))
    for track in sorted(last, key=lambda track: track.state_vector[2]):
        east, north = track.state_vector[[0, 2], 0]
        print(f"the track at ({east:.0f}, {north:.0f}) is {' or '.join(last[track].hypotheses)}")


if __name__ == "__main__":
    main()
