"""Recurrences along steps, against plain loops."""

import numpy as np
import pytest

from fusion_sim.fusion.steps import count_since, latch


@pytest.mark.parametrize("shape", [(3, 1), (3, 2), (4, 33), (4, 70, 3)])
def test_a_latch_keeps_its_latest_switch(shape):
    on, off = np.random.default_rng(0).random((2, *shape)) < 0.05
    flag = before = np.random.default_rng(1).random(on[:, 0].shape) < 0.5
    found = latch(on, off, before)
    for step in range(shape[1]):
        flag = on[:, step] | (flag & ~off[:, step])
        assert (found[:, step] == flag).all()


def test_a_count_begins_again_after_each_restart():
    counted, restarts = np.random.default_rng(0).random((2, 4, 40)) < [[[0.7]], [[0.1]]]
    count = before = np.arange(4.0)
    found = count_since(counted, restarts, before)
    for step in range(40):
        count = (count + counted[:, step]) * ~restarts[:, step]
        assert (found[:, step] == count).all()
