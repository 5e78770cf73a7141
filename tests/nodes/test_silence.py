"""A sensor's silence counts for the classes that it seldom detects."""

import numpy as np
import pytest

from fusion_sim import calibrate, compare, load_recogniser
from fusion_sim.belief import Mass
from fusion_sim.live.stream import StreamFollower

DETECTION = np.array([0.1, 0.5, 0.9])
BY_GROUP = {"groups": {"ab": ["a", "b"], "c": ["c"]}, "features": {"mean": {"ab": 0, "c": 3}}}


def dark(**eye):
    detection = dict(zip("abc", DETECTION.tolist(), strict=True))
    sensor = {"name": "eye", "detection": detection, "silence": "evidence", **eye}
    fusion = {"calibration_runs": 200, "field_looks": 600}
    return {"duration": 12, "classes": list("abc"), "sensors": [sensor], "fusion": fusion}


def odds(live, look):
    node = live.recogniser.nodes["eye"]
    (weights,), _ = node.classify(np.array([[look]], float), {})
    plausibility = Mass.from_weights(node.frame, weights, node.sets).plausibility()
    return plausibility / plausibility[0]


def test_a_saved_node_gives_the_likelihoods_of_a_declaration_and_of_silence(tmp_path):
    live = load_recogniser(calibrate(dark(confusion=0.8), jobs=1).save(tmp_path / "eye"))
    assert odds(live, None) == pytest.approx((1 - DETECTION) / 0.9)
    assert odds(live, 1) == pytest.approx(DETECTION * [0.1, 0.8, 0.1] / 0.01)


def test_detection_tells_apart_the_classes_of_one_group():
    live = calibrate(dark(**BY_GROUP, library=40), jobs=1)
    assert odds(live, 0.0)[1] == pytest.approx(5)


def test_silence_alone_is_as_good_as_exact_bayes():
    result = compare(dark(confusion=1 / 3), ["dempster", "oracle"], 300, jobs=1)
    accuracy = result.metrics.query("metric == 'accuracy'").set_index("strategy")["mean"]
    assert accuracy["dempster"] == pytest.approx(accuracy["oracle"], abs=0.01)
    assert accuracy["oracle"] > 0.85


def test_an_outage_makes_every_target_look_dark():
    scenario = dark(confusion=0.8, faults=["outage"])
    confusion = compare(scenario, ["dempster"], 30, jobs=1).confusion["dempster"]
    assert confusion["a"].sum() == 30


def test_silence_counts_live_and_in_a_stream():
    live = calibrate(dark(confusion=0.8), jobs=1)
    for time in range(1, 41):
        live.observe("eye", "t", time, None)
    assert live.estimate("t").hypotheses == ("a",)
    assert live.observe("eye", "u", 1, "b")
    follower = StreamFollower(live)
    for time in range(40):
        (answer,) = follower.take({"sensor": "eye", "time": time, "features": None})
    assert answer["hypotheses"] == ("a",)
