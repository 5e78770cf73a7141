"""With few independent groups, what is learned gives way to the plain method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fusion_sim.classify import EvidentialKNN, LinearCorrection, LogCorrection

both = pytest.mark.parametrize("kind", [LogCorrection, LinearCorrection])


def episodes(labels, spacing=1.0, length=30):
    groups = np.repeat(np.arange(len(labels)), length)
    y = np.asarray(labels)[groups]
    return spacing * y[:, None] + np.random.default_rng(0).normal(size=(len(y), 2)), y, groups


def test_with_one_episode_of_a_class_the_node_is_the_textbook():
    X, y, groups = episodes([0, 0, 0, 1])
    learned, plain = (knn.fit(X, y, groups) for knn in (EvidentialKNN(), EvidentialKNN.textbook()))
    assert_allclose(learned.predict_weights(X + 0.1), plain.predict_weights(X + 0.1))
    assert_allclose(learned.held_out_weights_, plain.held_out_weights_)


def test_k_leaves_the_textbook_step_by_step_as_episodes_are_added():
    ks = [EvidentialKNN().fit(*episodes([0, 1] * n, 0.3)).n_neighbors_ for n in range(1, 7)]
    assert ks[0] == 5
    assert ks[1] < 15
    assert ks[-1] >= 100
    assert np.all(np.diff(ks) > 0)


def test_one_rare_class_does_not_stop_learning():
    assert EvidentialKNN().fit(*episodes([0, 1] * 6 + [2])).sufficiency_ == 1


def test_values_that_are_given_stay_however_few_the_episodes():
    knn = EvidentialKNN(n_neighbors=9).fit(*episodes([0, 1]))
    assert (knn.n_neighbors_, knn.power_) == (9, 2)


def test_a_held_out_episode_does_not_find_its_own_class_short():
    X, y, groups = episodes([0, 1] * 6, spacing=0.0)
    weights = EvidentialKNN().fit(X, y, groups).held_out_weights_
    own_share = weights[np.arange(len(y)), y].sum() / weights.sum()
    assert own_share == pytest.approx(1 / 2, abs=0.015)  # short of an episode, it would be 5 / 11


@both
@pytest.mark.parametrize(("count", "reversed_"), [(1, False), (2, False), (6, True)])
def test_it_takes_several_episodes_to_reverse_a_node(kind, count, reversed_):
    _, y, groups = episodes([0, 1] * count)
    correction = kind().fit(4 * np.eye(2)[1 - y], y, groups)
    assert correction.transform([4.0, 0.0]).argmax() == reversed_


@both
def test_a_class_of_one_episode_is_not_learned_as_the_lack_of_its_evidence(kind):
    _, y, groups = episodes([0, 1] * 6 + [2])
    held_out = 3 * np.eye(3)[y % 2]  # without its episode, class 2 is taken for class 0
    corrected = kind().fit(held_out, y, groups).transform(3 * np.eye(3))
    assert_array_equal(corrected.argmax(axis=1), [0, 1, 2])
    assert corrected[0, 2] < corrected[0, 0] / 10


def test_a_rare_class_leads_where_it_should_after_a_cautious_correction():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [490, 10])
    density = np.exp(-((rng.normal(3.0 * y)[:, None] - [0, 3]) ** 2) / 2)
    corrected = LogCorrection().fit(density * [49, 1], y).transform([[49 * 0.2, 0.9]])
    assert corrected.argmax() == 1


def test_ten_independent_rows_of_each_class_are_enough_to_learn_a_metric():
    rng, y = np.random.default_rng(0), np.arange(420) % 2
    X = rng.normal(size=(420, 1)) * 10 + rng.normal(size=(420, 2)) * 0.2 + np.outer(y, [1, -1])
    learned = EvidentialKNN().fit(X[:20], y[:20])
    plain = EvidentialKNN.textbook().fit(X[:20], y[:20])
    assert learned.metric_.rotation is not None
    assert learned.score(X[20:], y[20:]) > plain.score(X[20:], y[20:]) + 0.1
