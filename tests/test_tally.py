from itertools import groupby, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from fusion_sim.scenes.tally import Tally


@pytest.mark.parametrize("share_active", [0, 0.3, 1])
@pytest.mark.parametrize("cuts", [[0, 20], [0, 3, 4, 15, 20], range(21)])
def test_rows_are_those_of_a_plain_loop_however_the_steps_are_cut(cuts, share_active):
    rng = np.random.default_rng(0)
    active, flags = rng.random((2, 6, 20)) < [[[share_active]], [[0.5]]]
    changed, pairs = (rng.random((6, 20)) < 0.2).cumsum(axis=1), rng.normal(size=(6, 20, 2))
    tally = Tally({"count": np.add, "most": np.maximum})
    for start, end in pairwise(cuts):
        span = np.s_[:, start:end]
        truth = SimpleNamespace(labels=changed[span] % 3, changed=changed[span])
        scene = SimpleNamespace(truth=truth, observations=SimpleNamespace(active=active[span]))
        tally.add(scene, count=flags[span], most=pairs[span], last=pairs[span][..., 0])

    expected = []
    for (track, change), cells in groupby(np.argwhere(active), lambda c: (c[0], changed[*c])):
        steps = [step for _, step in cells]
        most, last = pairs[track, steps].max(axis=0).tolist(), pairs[track, steps[-1], 0]
        expected.append((track, change, flags[track, steps].sum(), most, last))
    columns = (tally.rows[name].tolist() for name in ("track", "changed", "count", "most", "last"))
    assert list(zip(*columns, strict=True)) == expected
