"""A library that is too large for a K-NN node is thinned, and its rows are still held out."""

import numpy as np
import pytest

from fusion_sim.classify import EvidentialKNN
from fusion_sim.nodes import library as module
from fusion_sim.parallel.workers import Workers
from fusion_sim.scenes.scene import Library


@pytest.fixture
def library(monkeypatch):
    """Groups in tight clusters whose classes are arbitrary, so only a leak can tell them."""
    monkeypatch.setattr(module, "NEIGHBOUR_ROWS", 500)
    rng, groups = np.random.default_rng(0), np.arange(2000) // 10
    features = rng.normal(size=(200, 3))[groups] + 1e-3 * rng.normal(size=(2000, 3))
    return Library(features, np.where(groups < 4, 2, groups % 2), groups, in_field=features)


def test_large_classes_are_thinned_and_rare_ones_kept(library):
    everything = EvidentialKNN(2000, alpha=1 - 1 / np.e, gamma=1e-12)  # each row weighs 1
    counts = module.fitted_on(everything, library).predict_weights(np.zeros((1, 3)))
    assert counts[0] == pytest.approx([230, 230, 40])


def test_no_row_of_a_thinned_library_is_judged_by_its_own_group(library):
    node = module.fitted_on(EvidentialKNN.textbook(1), library)
    assert node.score(library.features, library.labels) > 0.9
    weights = module.held_out_weights(node, library, 3, Workers(1))
    assert weights.any(axis=1).all()
    assert np.mean(weights.argmax(axis=1) == library.labels) < 0.6


def test_rows_are_judged_alike_in_any_chunks_and_progress_is_told(library, monkeypatch):
    node, told = module.fitted_on(EvidentialKNN.textbook(), library), []
    whole = module.held_out_weights(node, library, 3, Workers(1))
    monkeypatch.setattr(module, "JUDGED_ROWS", 100)
    workers = Workers(1, progress=lambda *said: told.append(said))
    assert (module.held_out_weights(node, library, 3, workers) == whole).all()
    assert [done for stage, done, _ in told if stage.startswith("Judging")][:16] == [*range(16)]
