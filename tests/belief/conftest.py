import numpy as np
import pytest

from fusion_sim.belief import Frame, Mass


@pytest.fixture
def frame():
    return Frame(["tank", "truck", "car"])


@pytest.fixture
def m(frame):
    return Mass(frame, {"tank": 0.6, ("tank", "truck"): 0.1, frame.all: 0.3})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["singletons", "groups", "sparse", "dense"])
def draw(request, rng):
    """Draws non-dogmatic masses on four classes, on each kind of focal sets in turn."""
    frame = Frame(list("abcd"))

    def random_mass(*shape):
        sets = {
            "singletons": [1, 2, 4, 8],
            "groups": [1, 2, 4, 8, 3, 6],
            "sparse": rng.choice(np.arange(1, 15), 3, replace=False).tolist(),
            "dense": list(range(1, 15)),
        }[request.param]
        dense = np.zeros((*shape, 16))
        dense[..., [*sets, 15]] = rng.dirichlet(np.ones(len(sets) + 1), shape)
        return Mass.from_dense(frame, dense)

    return random_mass
