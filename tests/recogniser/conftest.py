import numpy as np
import pandas as pd
import pytest

CLASSES = np.array(["boat", "buoy", "seal"])


def _takes(count, seed):
    """Takes of 8 s at 5 Hz, in which `echo` tells a boat, and `hum` a seal."""
    take, row = np.divmod(np.arange(count * 40), 40)
    noise = np.random.default_rng(seed).normal(size=(2, len(take)))
    echo, hum = 1.8 * np.array([take % 3 == 0, take % 3 == 2]) + noise
    columns = {"take": take, "ms": 5000 + row * 200, "echo": echo, "hum": hum}
    return pd.DataFrame(columns | {"label": CLASSES[take % 3]}).round(4)


@pytest.fixture(scope="session")
def recorded():
    """Makes a scenario that replays made-up takes."""

    def make(sonar=None, ear=None, **fusion):
        node = {"node": {"classifier": "textbook"}}
        data = {"file": _takes(18, 0), "episode": "take", "time": "ms", "time_unit": "ms"}
        return {
            "data": data | {"folds": 2, "missing": [-99]},
            "sensors": [
                {"name": "sonar", "columns": "echo", **node, **(sonar or {})},
                {"name": "ear", "columns": "hum", **node, **(ear or {})},
            ],
            "fusion": {"risk": 0.2, **fusion},
        }

    return make


@pytest.fixture
def takes():
    return _takes


@pytest.fixture
def new():
    """A boat, a buoy and a seal with no labels, whose columns come in another order."""
    return _takes(3, 1)[["hum", "ms", "echo", "take"]]
