"""Tracks: the promise and the sets in several geometries, and the speed against Stone Soup.

Run it as `python benchmarks/tracks.py [geometries] [constants] [speed] [scale]`.
Times are the processor's.
"""

import sys
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from unittest.mock import patch

import numpy as np
import pandas as pd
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

from fusion_sim import compare, load_scenario, with_values
from fusion_sim.association import pairing, rules, scanners, tracker
from fusion_sim.core.clock import TICKS_PER_SECOND
from fusion_sim.scenes.scene import Reports
from fusion_sim.world import build_world

NOISE = 10
SHOWN = ["true_class_lost", "accuracy", "final_set_size", "swapped", "tracked", "false_tracks"]


def boats(*routes):
    """Each route is a list of (time, x, y)."""
    return [
        {
            "name": f"boat{number}",
            "waypoints": [{"time": t, "position": [x, y]} for t, x, y in route],
        }
        for number, route in enumerate(routes)
    ]


def mirrored(route):
    return boats(route, [(t, x, -y) for t, x, y in route])


# Each has the sensors of `crossing`, with false bearings too. The boats part by 65 s of the 90.
GEOMETRIES = {
    "parallel": mirrored([(0, -450, 10), (65, 200, 10), (90, 400, 190)]),
    "overtaking": boats([(0, -500, 0), (90, 580, 0)], [(0, -220, 8), (90, 230, 8)]),
    "meeting and parting": mirrored([(0, -300, 400), (60, 0, 2), (90, 200, 250)]),
    "four at one point": boats(
        [(0, -400, 0), (50, 0, 0), (90, 0, 320)],
        [(0, 400, 0), (50, 0, 0), (90, 0, -320)],
        [(0, 0, 400), (50, 0, 0), (90, 320, 0)],
        [(0, 0, -400), (50, 0, 0), (90, -320, 0)],
    ),
}


def geometries():
    crossing = load_scenario("crossing")
    scenarios = {"crossing": crossing} | {
        name: with_values(crossing, {"targets": targets, "sensors.hydrophone.clutter": 0.5})
        for name, targets in GEOMETRIES.items()
    }
    for name, scenario in scenarios.items():
        result = compare(scenario, runs=1000 if name == "crossing" else 500, jobs=1)
        means = result.metrics.pivot(index="strategy", columns="metric", values="mean")[SHOWN]
        verdicts = result.promise.set_index("strategy")["verdict"]
        print(f"{name}\n{means.round(3).assign(promise=verdicts).to_string()}", flush=True)


CHANGES = {f"targets.{name}.changes": [{"time": 30}] for name in ("north", "south")}
SHARP = {"sensors.radar.features.std": [1, 1.5], "sensors.radar.clutter": 30}
RADAR_ALONE = {"sensors.camera.period": 90, "sensors.hydrophone.period": 90}  # one last look
# Worlds that strain a tracker, as changes to `crossing`.
STRAINS = {
    "no clutter": {"sensors.radar.clutter": 0},
    "heavy clutter": {"sensors.radar.clutter": 60, "sensors.hydrophone.clutter": 1},
    "side by side from the start": {"targets": GEOMETRIES["parallel"]},
    "changes of class": CHANGES,
    "changes, seen by one sharp sensor in clutter": CHANGES | SHARP | RADAR_ALONE,
    "side by side, sharp looks and clutter": {"targets": GEOMETRIES["parallel"]} | SHARP,
}
AT_STAKE = ["true_class_lost", "step_accuracy", "time_to_single", *SHOWN[3:]]
# Each constant at a value that switches its part off; or where none does, on either side.
VARIANTS = [
    ("DOUBT", 1e-100),
    ("WRONG_CLASS", 1e-100),
    ("UNPROVEN", 0),
    ("UNPROVEN", 1e100),
    ("HOPELESS", -np.inf),
    ("SWAP_REACH", 3),
    ("GATE", 3),
    ("GATE", 5),
    ("NEAR", 3),
    ("NEAR", 8),
]


def measured_with(scenario, changed):
    """The default strategy's metrics, with some of the tracker's constants changed."""
    with ExitStack() as patches:
        for module in (pairing, rules, scanners, tracker):
            for name in changed.keys() & vars(module):
                patches.enter_context(patch.object(module, name, changed[name]))
        result = compare(scenario, ["dempster"], runs=200, jobs=1)
    return result.metrics.set_index("metric")["mean"][AT_STAKE]


def constants():
    """What each of the tracker's constants earns. Every variant meets the same runs."""
    crossing = with_values(load_scenario("crossing"), {"fusion.calibration_runs": 200})
    for world, values in STRAINS.items():
        scenario = with_values(crossing, values)
        rows = {"as it is": measured_with(scenario, {})}
        for name, value in VARIANTS:
            rows[f"{name} = {value:g}"] = measured_with(scenario, {name: value})
        print(f"{world}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


def traffic(targets, duration=60):
    """Boats on straight courses, with as much sea and as much clutter for each however many."""
    side = 300 * targets**0.5
    place, velocity = ({"between": [-most, most]} for most in (side, 7))
    means = {"runner": [5, 11], "trawler": [13, 18], "yacht": [8, 13], "ferry": [20, 35]}
    radar = {"name": "radar", "measures": {"position": NOISE}, "range": 1.5 * side + 700}
    radar |= {"detection": 0.9, "clutter": targets / 2, "features": {"mean": means, "std": [6, 10]}}
    boat = {"name": "boat", "count": targets, "position": [place] * 2, "velocity": [velocity] * 2}
    return {"duration": duration, "classes": list(means), "targets": [boat], "sensors": [radar]}


def scans(scenario, run):
    """A run's reports, true and false."""
    seen = build_world(load_scenario(scenario)).observe([run], "evaluation").observations
    return Reports.joined([seen.reports["radar"], seen.clutter["radar"]])


def stone_soup(reports):
    """Seconds that its nearest-neighbour tracker takes."""
    model = LinearGaussian(4, (0, 2), NOISE**2 * np.eye(2))
    motion = linear.CombinedLinearGaussianTransitionModel([linear.ConstantVelocity(0.5)] * 2)
    updater, tentative = KalmanUpdater(model), UpdateTimeStepsDeleter(2)
    hypothesiser = DistanceHypothesiser(KalmanPredictor(motion), updater, Mahalanobis(), 4)
    associator, prior = GNNWith2DAssignment(hypothesiser), np.diag([0, 25, 0, 25])
    initiator = MultiMeasurementInitiator(
        GaussianState(np.zeros(4), prior), tentative, associator, updater, model, min_points=3
    )
    detections = []
    for tick in np.unique(reports.measured).tolist():
        when = datetime(2025, 1, 1) + timedelta(seconds=tick / TICKS_PER_SECOND)
        points = reports.measurement[reports.measured == tick, 2:]
        detections.append((when, {Detection(p, when, measurement_model=model) for p in points}))
    start = time.process_time()
    list(MultiTargetTracker(initiator, UpdateTimeStepsDeleter(5), detections, associator, updater))
    return time.process_time() - start


def study(scenario, runs):
    """Seconds that a whole comparison of the default takes, with its training and calibration."""
    start = time.process_time()
    compare(scenario, ["dempster"], runs=runs, jobs=1)
    return time.process_time() - start


def speed():
    """Only the reports of a study's evaluation runs are counted, though it tracks many more."""
    for targets, runs in ((3, 1000), (10, 1000)):
        scenario = traffic(targets)
        reports = [scans(scenario, run) for run in range(3)]
        count = sum(len(each.track) for each in reports)
        theirs = sum(map(stone_soup, reports)) / count
        ours = study(scenario, runs) / (runs * count / len(reports))
        times = f"Stone Soup {theirs * 1e6:.0f} µs a report, a study {ours * 1e6:.1f} µs"
        print(f"{targets} targets: {times}, {theirs / ours:.0f} times as quick", flush=True)


def scale():
    """With the same numbers of runs, so that only the targets grow."""
    earlier = None
    for targets in (10, 100, 1000):
        seconds = study(traffic(targets, 30) | {"fusion": {"calibration_runs": 20}}, runs=20)
        ratio = f", {seconds / earlier:.1f} times as long" if earlier else ""
        print(f"{targets} targets: {seconds:.2f} s{ratio}", flush=True)
        earlier = seconds


if __name__ == "__main__":
    compare(traffic(2, 5), ["dempster"], runs=5, jobs=1)  # so that no import is timed
    for part in (geometries, constants, speed, scale):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
