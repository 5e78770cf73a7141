"""What is worked out from weights alone, against the same done on masses."""

import numpy as np
import pytest

from fusion_sim.belief import Frame, Mass, combine, conflict
from fusion_sim.fusion.combiners import Dempster, Opinion, conflict_between

FRAME = Frame(["a", "b", "c", "d"])
SETS = {
    "classes": (("a",), ("b",), ("c",), ("d",)),
    "groups that leave a class out": (("a", "c"), ("d",)),
    "the whole frame": (FRAME.all,),
    "overlapping": (("a", "b"), ("b", "c")),
}


@pytest.mark.parametrize("sets", SETS.values(), ids=SETS)
@pytest.mark.parametrize("size", [0, 1e-6, 1, 3000])
@pytest.mark.parametrize("discount", [1.0, 0.98, 0.0, np.array([1, 0.5, 0, 1 - 1e-9, 1])])
def test_dempsters_rule_on_discounted_opinions(sets, size, discount):
    weights = size * np.random.default_rng(0).exponential(1, (3, 5, len(sets)))
    masses = [Mass.from_weights(FRAME, each, sets) for each in weights]
    expected = combine(each.discount(discount) for each in masses)
    opinions = [Opinion(FRAME, sets, each, discount) for each in weights]
    fused = Dempster(opinions)

    assert opinions[0].log_plausibility == pytest.approx(masses[0].log_plausibility(), abs=1e-10)
    assert fused.mass.to_dense() == pytest.approx(expected.to_dense(), abs=1e-10)
    assert np.diff(fused.score) == pytest.approx(np.diff(expected.log_plausibility()), abs=1e-9)
    assert conflict_between(opinions) == pytest.approx(conflict(masses), abs=1e-10)


@pytest.mark.parametrize("size", [0.3, 40, 1e6])
def test_sensors_that_speak_for_one_class_have_no_conflict_at_all(size):
    weights = size * np.random.default_rng(0).random((3, 50, 1)) * [0, 1, 0, 0]
    assert not conflict_between([Opinion(FRAME, SETS["classes"], w, 1.0) for w in weights]).any()
