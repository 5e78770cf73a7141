import numpy as np
import pandas as pd
import pytest

from fusion_sim.paper.datasets import SOURCES


def _blobs(source, rows):
    """A table with the columns and classes of a real set."""
    random = np.random.default_rng(source.openml_id)
    y = np.arange(rows) % source.classes
    X = random.normal(size=(source.classes, source.features))[y] * 0.6
    X += random.normal(size=X.shape)
    return pd.DataFrame(X).add_prefix("f").assign(label=[f"c{c}" for c in y])


@pytest.fixture(scope="session")
def blobs():
    return _blobs


@pytest.fixture
def folder(tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    for source in SOURCES:
        _blobs(source, 66).to_csv(data / source.file, index=False)
    return data


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(
        "fusion_sim.paper.datasets.fetch_openml", lambda **_: pytest.fail("tried to download")
    )
