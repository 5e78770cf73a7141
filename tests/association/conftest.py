"""Two boats that meet and part, seen by sensors that do not say which is which."""

import pytest

from fusion_sim import calibrate

CLASSES = ["tug", "skiff", "ketch"]


def boat(name, side):
    legs = [(0, -100, 80 * side), (12, 0, side), (16, 30, side), (36, 200, 160 * side)]
    return {"name": name, "waypoints": [{"time": t, "position": [x, y]} for t, x, y in legs]}


@pytest.fixture(scope="session")
def meeting():
    radar = {"name": "radar", "position": [0, -500], "range": 900, "detection": 0.9}
    radar |= {"measures": {"range": 5, "bearing": 0.5}, "clutter": 1, "confusion": 0.7}
    ear = {"name": "ear", "position": [-400, 0], "period": 2, "confusion": 0.7}
    return {
        "duration": 36,
        "classes": CLASSES,
        "targets": [boat("port", 1) | {"class": "tug"}, boat("starboard", -1) | {"class": "ketch"}],
        "sensors": [radar, ear | {"measures": {"bearing": 1}, "clutter": 0.3}],
        "fusion": {"period": 1, "calibration_runs": 120, "process_noise": 2},
    }


@pytest.fixture(scope="session")
def trained(meeting):
    return calibrate(meeting, jobs=1)
