import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def rows():
    """Three classes of unequal sizes, each of which stands out in one column."""
    labels = np.repeat([0, 1, 2], [30, 20, 10])
    x = np.random.default_rng(0).normal(size=(60, 3)) + 2.5 * np.eye(3)[labels]
    return pd.DataFrame(x, columns=["x", "y [m]", "z"]).assign(label=np.array([*"abc"])[labels])


@pytest.fixture(scope="session")
def one_look(rows, tmp_path_factory):
    """Makes a scenario on those rows, or on others, with more keys of `data`."""

    def make(table=None, **data):
        file = tmp_path_factory.mktemp("table") / "rows.csv"
        (rows if table is None else table).to_csv(file, index=False)
        sensor = {"name": "each", "columns": "*", "per_column": True}
        return {"data": {"file": str(file), **data}, "sensors": [sensor]}

    return make
