"""Which sensors learned reliability may mute, and which it may not."""

import numpy as np
import pytest

from fusion_sim.fusion.reliability import learn_reliability


def scales(ratios, labels):
    """The scales learned from one look a track, as (tracks, sensors) log-odds of class 1."""
    scores = np.stack([np.zeros_like(ratios), ratios], axis=-1)
    learned = learn_reliability(scores, np.ones(ratios.shape), labels, np.ones(len(labels)))
    return np.array([each.scale for each in learned])


def test_a_redundant_sensor_keeps_its_share_and_a_useless_one_is_muted():
    labels = np.arange(4000) % 2
    noise = np.random.default_rng(0).normal(size=(3, 4000))
    best = 2 * (labels - 0.5) + noise[0]
    # The second is the first with more noise: exact alone, and worth nothing beside it.
    ratios = np.column_stack([2 * best, best + noise[1], noise[2]])
    assert scales(ratios, labels)[1:] == pytest.approx([1 / 3, 0], abs=0.06)


def test_a_few_tracks_hardly_set_sensors_apart():
    labels = np.arange(4) % 2
    right, wrong = scales(np.outer(labels - 0.5, [4, -4]), labels)
    assert 0.8 * right < wrong < right


def test_the_only_track_of_a_class_condemns_no_sensor():
    labels = np.array([0, 0, 0, 1])  # the last was judged by a node that knew only class 0
    assert scales(np.full((4, 1), -50.0), labels) > 0.5


def test_sensors_that_all_seem_useless_still_name_a_leader():
    labels = np.arange(400) % 2
    assert np.all(scales(np.outer(labels - 0.5, [-1, -2]), labels) > 0)
