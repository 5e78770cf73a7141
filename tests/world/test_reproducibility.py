"""Random numbers depend on the seed, the purpose, the run and names, and on nothing else."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from fusion_sim.scenes.scene import Reports
from fusion_sim.world.streams import Streams

BUSY = {
    "features": {
        "mean": {"a": [0, 0], "b": [3, -1], "c": [1, 1]},
        "covariance": [[2, 0.7], [0.7, 1]],
    },
    "jitter": 0.4,
    "correlation": 0.6,
    "detection": 0.8,
    "range_noise": {"reference": 3, "exponent": 1.3},
    "faults": [{"kind": "stuck", "start": 7}, {"kind": "outage", "probability": 0.1}],
    "link": {
        "jitter": 2,
        "loss": 0.1,
        "duplicate": 0.3,
        "bandwidth": 2,
        "burst": {"every": 5, "length": 1},
    },
}
DIFFERING = {
    "features": {"mean": {"a": [0, 0], "b": [3, -1], "c": [-2, 4]}, "spread": 1},
    "waypoints": [
        {"time": 0, "position": [0, 0]},
        {"time": {"between": [5, 9]}, "position": [4, 4]},
    ],
}
REPEATING = {"features": None, "confusion": 0.6, "correlation": 0.7, "link": BUSY["link"]}
TARGETS = [{"name": "p", "position": [9, 9], "velocity": [-1, 0]}, {"name": "q", "appears": 3}]


def features(world, purpose="evaluation"):
    """The features of `eye` in a few runs, by run, target and time."""
    scene = world.observe(range(5), purpose)
    reports, truth = scene.observations.reports["eye"], scene.truth
    return {
        (truth.run[track], truth.target[track], tick): tuple(values)
        for track, tick, values in zip(
            reports.track, reports.measured, reports.features, strict=True
        )
    }


@pytest.mark.parametrize("eye", [BUSY, BUSY | DIFFERING, REPEATING])
def test_a_run_is_the_same_in_any_batch_and_after_pickling(simulate, by_run, eye):
    world = simulate(eye, targets=TARGETS)
    together = by_run(world.observe(range(12), "evaluation", oracle=True))
    copy, apart = pickle.loads(pickle.dumps(world)), {}
    for batch in ([5], [11, 0, 3], [1, 2, 4, 6, 7, 8, 9, 10]):
        apart |= by_run(copy.observe(batch, "evaluation", oracle=True))
    assert apart == together


def test_the_order_of_the_file_does_not_matter(simulate, by_run):
    others = [{"name": "ear"}, {"name": "nose", "period": 2}]
    one = simulate(BUSY, others, targets=TARGETS).observe(range(3), "evaluation")
    two = simulate(BUSY, others[::-1], targets=TARGETS[::-1]).observe(range(3), "evaluation")
    assert by_run(one) == by_run(two)


@pytest.mark.parametrize(
    "change",
    [
        {"others": [{"name": "another"}]},
        {"targets": [{"name": "before"}, {"name": "target"}]},
        {"duration": 25},
    ],
)
def test_additions_leave_the_other_looks_alone(simulate, change):
    eye = {"correlation": 0.5, "detection": 0.7, "link": {"loss": 0.2}}
    assert features(simulate(eye)).items() <= features(simulate(eye, **change)).items()


def test_more_loss_loses_the_same_reports_and_more(simulate):
    some, more = (features(simulate({"link": {"loss": loss}})) for loss in (0.2, 0.5))
    assert more.items() < some.items() < features(simulate()).items()


def test_seeds_purposes_and_libraries_share_no_numbers(simulate):
    world = simulate()
    looks = [features(world, purpose) for purpose in ("fit", "calibration", "evaluation")]
    looks.append(features(simulate(seed=1)))
    values = [list(each.values()) for each in looks] + [world.library("eye", 0).features]
    assert len(np.unique(np.concatenate(values))) == np.concatenate(values).size


def test_streams_do_not_depend_on_the_hash_seed():
    code = "import sys; from fusion_sim.world.streams import Streams; "
    code += "print(Streams((1, 'radar'), (4,), ('t',)).uniform(1).item())"
    environment = {**os.environ, "PYTHONHASHSEED": "123"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert float(printed) == Streams((1, "radar"), (4,), ("t",)).uniform(1).item()


@pytest.mark.parametrize("reports_per_scene", [1, 14])
@pytest.mark.parametrize("jitter", [0.4, 2.5])
@pytest.mark.parametrize("eye", [BUSY, BUSY | DIFFERING, REPEATING])
def test_a_run_is_the_same_scene_by_scene(simulate, monkeypatch, reports_per_scene, jitter, eye):
    world = simulate(eye | {"jitter": jitter}, targets=TARGETS, duration=40)
    wholes = [world.observe([run], "evaluation", oracle=True) for run in range(6)]
    monkeypatch.setattr("fusion_sim.world.world.SCENE_REPORTS", reports_per_scene)
    for run, whole in enumerate(wholes):
        source = world.start([run], "evaluation", oracle=True)
        scenes = [source.advance(until) for until in source.schedule(stepwise=False)]
        assert len(scenes) >= 6
        joined = Reports.joined([scene.observations.reports["eye"] for scene in scenes])
        joined = vars(joined[np.lexsort((joined.measured, joined.track))])
        for name, values in vars(whole.observations.reports["eye"]).items():
            expected = None if values is None else pytest.approx(values, rel=1e-12)
            assert joined[name] == expected, name
        assert (sum(scene.truth.fates["eye"] for scene in scenes) == whole.truth.fates["eye"]).all()
        active = np.hstack([scene.observations.active for scene in scenes])
        assert (active == whole.observations.active).all()
