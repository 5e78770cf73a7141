"""A rule written for single masses gives on a batch what it gives on each item."""

import math

import numpy as np
import pytest

from fusion_sim import InputError
from fusion_sim.belief import Mass, TotalConflictError, combine, conflict, weighted_average
from fusion_sim.core import extensions


@pytest.fixture
def own():
    yield (
        lambda function, masses: (
            extensions.register("rule", "own", function) or combine(masses, "own")
        )
    )
    extensions.unregister("rule", "own")


def branching(masses):
    return combine(masses, "yager" if conflict(masses) > 0.3 else "dempster")


def with_floats(masses):
    return weighted_average(masses, [math.exp(-float(m.ignorance())) for m in masses])


def reducing(masses):
    """Raises nothing on a batch, but takes the maximum over all of it."""
    return combine([m.discount(np.max(m.plausibility())) for m in masses])


def catching(masses):
    try:
        return combine(masses)
    except TotalConflictError:
        return combine(masses, "average")


def assert_item_by_item(found, function, masses):
    for index in np.ndindex(found.shape):
        expected = function([m[index] for m in masses])
        np.testing.assert_allclose(found[index].to_dense(), expected.to_dense(), atol=1e-12)


@pytest.mark.parametrize("function", [branching, with_floats, reducing])
def test_rules_for_one_mass(own, draw, function):
    masses = [draw(2, 3), draw(2, 3)]
    found = own(function, masses)
    assert found.shape == (2, 3)
    assert_item_by_item(found, function, masses)


def test_mixing_is_found_where_the_checked_item_hides_it(own, frame):
    masses = [Mass(frame, {"tank": [0.6, 0], "car": [0.2, 0], frame.all: [0.2, 1]})] * 2
    assert_item_by_item(own(reducing, masses), reducing, masses)


def test_one_conflicting_item_does_not_change_the_rest(own, frame):
    masses = [
        Mass(frame, {"tank": [1, 0.6], frame.all: [0, 0.4]}),
        Mass(frame, {"car": [1, 0.5], frame.all: [0, 0.5]}),
    ]
    assert_item_by_item(own(catching, masses), catching, masses)


def test_total_conflict_names_its_items(own, frame):
    masses = [Mass(frame, {"tank": 1}), Mass(frame, {"car": [0.5, 1, 1], "tank": [0.5, 0, 0]})]
    with pytest.raises(TotalConflictError) as caught:
        own(lambda ms: combine([m.discount(float(m.belief(frame.all))) for m in ms]), masses)
    assert caught.value.items == [(1,), (2,)]


def test_a_batched_rule_is_not_called_for_each_item(own, frame):
    calls = []
    own(lambda masses: calls.append(1) or combine(masses), [Mass.vacuous(frame, 1000)] * 2)
    assert len(calls) < 10


def test_a_rule_that_needs_a_batch(own, draw):
    mass = draw(4)
    found = own(lambda masses: masses[0].discount(np.full(len(masses[0]), 0.5)), [mass])
    np.testing.assert_allclose(found.to_dense(), mass.discount(0.5).to_dense())


def test_a_rule_must_return_a_mass(own, m):
    with pytest.raises(InputError, match=r"'own' must return a Mass .* not dict"):
        own(lambda masses: masses[0].to_dict(), [m[None]])
