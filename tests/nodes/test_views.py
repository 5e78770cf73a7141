"""The default node's second opinion on a table: taken where it helps, and only there."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fusion_sim import calibrate, load_recogniser
from fusion_sim.classify import PooledEvidentialKNN
from fusion_sim.nodes.views import shares_of

Y = np.arange(4000) % 2


def opinion(seed):
    """Exact log-likelihoods of an independent look, N(0, 1) against N(1, 1)."""
    x = Y + np.random.default_rng(seed).normal(size=len(Y))
    return np.column_stack([np.zeros(len(Y)), x - 0.5])


def test_independent_opinions_are_taken_at_their_worth():
    assert_allclose(shares_of(opinion(0), 4 * opinion(1), Y, np.arange(4000)), [1, 0.25], rtol=0.1)


@pytest.mark.parametrize("views", [opinion(0), np.roll(opinion(1), 1, axis=0)])
def test_views_that_repeat_or_mislead_are_dropped(views):
    assert_array_equal(shares_of(opinion(0), views, Y, np.arange(4000)), [1, 0])


def test_views_give_way_as_groups_run_short():
    many, three = (shares_of(opinion(0), opinion(1), Y, np.arange(4000) % n) for n in (100, 6))
    assert three[1] == pytest.approx(many[1] * (3 - 1) / 5)


def test_balanced_views_do_not_favour_the_larger_of_two_like_classes():
    X, y = np.random.default_rng(0).normal(size=(900, 2)), np.arange(600) % 6 == 0
    pooled = PooledEvidentialKNN(learn_spaces=False, balanced=True).fit(X[:600], y)
    assert pooled.predict_proba(X[600:]).mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.06)


def test_a_node_with_views_is_saved_and_says_nothing_far_away(tmp_path):
    # Each class lies on a line of its own, which hulls of neighbours see and distances do not.
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    ends = rng.normal(size=(2, 4, 6))
    X = np.einsum("ni,nif->nf", rng.normal(size=(160, 4)), ends[y])
    table = tmp_path / "planes.csv"
    np.savetxt(table, np.c_[X, y], "%g", ",", header="x0,x1,x2,x3,x4,x5,label", comments="")
    sensors = [{"name": "s", "columns": "x*"}]
    live = calibrate({"duration": 2, "data": {"file": str(table)}, "sensors": sensors}, jobs=1)
    node = live.recogniser.nodes["s"]
    assert node.views is not None
    assert not node.classify(np.full((1, 6), 1e6), {})[0].round(12).any()
    live.save(tmp_path / "planes.fsim")
    loaded = load_recogniser(tmp_path / "planes.fsim").recogniser.nodes["s"]
    assert_array_equal(loaded.classify(X, {})[0], node.classify(X, {})[0])
