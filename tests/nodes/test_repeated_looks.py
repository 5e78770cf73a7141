"""A look that comes again is classified once, and gets the weights that it would get alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusion_sim.classify import EvidentialKNN
from fusion_sim.nodes.node import raw_weights


@pytest.mark.parametrize("offset", [0, 1e20], ids=["plain", "one column drowns the other"])
def test_repeated_looks_keep_their_own_weights(offset):
    rng = np.random.default_rng(0)
    library = np.column_stack([np.full(40, offset), rng.normal(size=40)])
    knn = EvidentialKNN.textbook(standardize=False).fit(library, (library[:, 1] > 0).astype(int))
    looks = library[rng.integers(0, 40, 300)]
    assert_allclose(raw_weights(knn, looks, 2), [knn.predict_weights([x])[0] for x in looks])
