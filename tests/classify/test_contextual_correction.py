"""Learned contextual discounting, against a search and the discounted mass itself."""

import numpy as np
import pytest

from fusion_sim.belief import Frame, Mass
from fusion_sim.classify.contextual_correction import ContextualCorrection


def test_its_rates_are_the_least_squares_ones_and_its_weights_the_discounted_plausibilities():
    rng, frame = np.random.default_rng(0), Frame(range(3))
    y = rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    said = np.where((y == 2) & (rng.random(600) < 0.5), 0, y)  # it often overlooks the last class
    weights = 3 * np.eye(3)[said] + rng.random((600, 3))
    masses, correction = Mass.from_weights(frame, weights), ContextualCorrection().fit(weights, y)

    rates = np.linspace(0, 1, 1001)[:, None, None]
    errors = (1 - rates * (1 - masses.plausibility()) - np.eye(3)[y]) ** 2
    best = (errors / np.bincount(y)[y, None]).sum(axis=1).argmin(axis=0) / 1000
    assert correction.reliability_ == pytest.approx(best, abs=1e-3) and best[2] < 0.9

    discounted = masses.discount_by_context(dict(enumerate(correction.reliability_)))
    corrected = Mass.from_weights(frame, correction.transform(weights))
    assert corrected.probability("plausibility") == pytest.approx(
        discounted.probability("plausibility")
    )
    assert not correction.transform(np.zeros(3)).any()
