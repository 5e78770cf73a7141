import socket
from types import SimpleNamespace
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedShuffleSplit

from fusion_sim.core.errors import InputError
from fusion_sim.paper import datasets
from fusion_sim.paper.datasets import SOURCES, load


@pytest.fixture
def openml(monkeypatch, blobs):
    """A stand-in for OpenML: its tables by id, which a test may spoil."""
    tables = {source.openml_id: blobs(source, source.openml_rows) for source in SOURCES}
    tables[307].insert(0, "Sex", pd.Categorical(["Male", "Female"] * 495))
    tables[307].insert(0, "Speaker_Number", pd.Categorical(np.arange(990) // 66))

    def fetch(*, data_id, **_):
        table = tables[data_id]
        return SimpleNamespace(data=table.iloc[:, :-1], target=table.label.astype("category"))

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    return tables


def test_openml_gives_seven_sets_without_the_speakers(openml):
    sets = {data.source.name: data.rows for data in load(None)}
    assert len(sets) == 7
    assert sets["Satimage"].X.shape == (6430, 36)
    np.testing.assert_array_equal(sets["Vowel"].X, openml[307].filter(regex=r"^f\d"))


@pytest.mark.parametrize(
    ("part", "message"),
    [(np.s_[1:], "207 rows, not 208"), (np.s_[:, 1:], "59 features, not 60")],
)
def test_a_download_of_another_shape_is_refused(openml, part, message):
    openml[40] = openml[40].iloc[part]
    with pytest.raises(InputError, match=rf"Sonar \(OpenML id 40\) has {message}"):
        load(None)


@pytest.mark.parametrize("error", [URLError("no route"), TimeoutError("timed out")])
def test_being_offline_points_to_the_data_option(monkeypatch, error):
    def fetch(**_):
        raise error

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    with pytest.raises(InputError, match=r"cannot download Satimage.*offline.*--data.*wine_red"):
        load(None)


def test_a_silent_server_is_given_up_on(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def fetch(**_):
            with socket.create_connection(server.getsockname()) as connection:
                assert connection.gettimeout() is not None, "it would wait for ever"
                connection.recv(1)

        monkeypatch.setattr(datasets, "fetch_openml", fetch)
        monkeypatch.setattr(datasets, "SILENT_SECONDS", 0.05)
        with pytest.raises(InputError, match="timed out"):
            load(None)
    assert socket.getdefaulttimeout() is None


def test_every_missing_file_is_named(folder):
    (folder / "page.csv").unlink()
    (folder / "vowel.csv").unlink()
    with pytest.raises(InputError, match=r"lacks page\.csv, vowel\.csv"):
        load(folder)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.rename(columns={"label": "class"}), "last column is 'label'"),
        (lambda t: t.drop(columns="f0"), "17 features, not 18"),
        (lambda t: t[:0], "0 rows"),
        (lambda t: t.assign(f3=t.f3.astype(object).mask(t.index == 4, "?")), "row 5, column 'f3'"),
        (lambda t: t.assign(label=t.label.mask(t.index == 1)), "no label in data row 2"),
        (lambda t: t.replace("c3", "c2"), "3 classes, not 4"),
        (lambda t: t[(t.label != "c0") | (t.index == 0)], "one row of class 'c0'"),
        (lambda t: pd.DataFrame(), "cannot read"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(folder, spoil, message):
    path = folder / "vehicle.csv"
    spoil(pd.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(InputError, match=message) as caught:
        load(folder)
    assert "vehicle.csv" in str(caught.value)


def test_halves_follow_the_protocol_and_are_scaled_by_the_training_half(folder):
    data = load(folder)[0]
    X, y = data.rows
    first, second = list(StratifiedShuffleSplit(5, test_size=0.5, random_state=0).split(X, y))[3]
    _, test = data.halves(3)
    np.testing.assert_allclose(test.X, (X[second] - X[first].mean(axis=0)) / X[first].std(axis=0))
    np.testing.assert_array_equal(test.y, y[second])
