"""The paper's seven data sets, from a folder or from OpenML, and the way they are halved."""

import socket
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import StandardScaler

from fusion_sim.core.arrays import Floats, Integers
from fusion_sim.core.errors import InputError

LEAST_ROWS = 40  # fewer leave too little for five neighbours and the SVM's three folds
SILENT_SECONDS = 60  # before a download is given up


class CatalogueEntry(NamedTuple):
    name: str
    openml_id: int
    openml_rows: int
    features: int
    classes: int
    creators: str
    doi: str

    @property
    def file(self) -> str:
        return f"{self.name.lower().replace('-', '_')}.csv"


SOURCES = (
    CatalogueEntry("Satimage", 182, 6430, 36, 6, "Srinivasan", "C55887"),
    CatalogueEntry("Sonar", 40, 208, 60, 2, "Sejnowski, Gorman", "C5T01Q"),
    CatalogueEntry(
        "Vehicle",
        54,
        846,
        18,
        4,
        "Mowforth, Shepherd, Siebert (Turing Institute, Glasgow)",
        "C5HG6N",
    ),
    CatalogueEntry("Page", 30, 5473, 10, 5, "Malerba", "C5J590"),
    CatalogueEntry("Vowel", 307, 990, 10, 11, "Deterding, Niranjan, Robinson", "C58P4S"),
    CatalogueEntry(
        "Wine-red", 40691, 1599, 11, 6, "Cortez, Cerdeira, Almeida, Matos, Reis", "C56S3T"
    ),
    CatalogueEntry(
        "Segment", 36, 2310, 19, 7, "Vision Group, University of Massachusetts", "C5P01G"
    ),
)


class Rows(NamedTuple):
    X: Floats
    y: Integers

    def take(self, index: Integers) -> "Rows":
        return Rows(self.X[index], self.y[index])


@dataclass(frozen=True)
class DataSet:
    source: CatalogueEntry
    rows: Rows

    def halves(self, split: int) -> tuple[Rows, Rows]:
        """The training and test halves of a numbered split, z-scored on the training half."""
        splitter = StratifiedShuffleSplit(split + 1, test_size=0.5, random_state=0)
        train, test = map(self.rows.take, list(splitter.split(*self.rows))[split])
        scaled = StandardScaler().fit(train.X).transform
        return Rows(scaled(train.X), train.y), Rows(scaled(test.X), test.y)


def load(folder: Path | None) -> list[DataSet]:
    """All seven sets, from the CSV files in `folder`, or from OpenML if that is None."""
    if folder is None:
        return [_fetch(source) for source in SOURCES]
    if missing := [source.file for source in SOURCES if not (folder / source.file).is_file()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}")
    return [_read(source, folder / source.file) for source in SOURCES]


def _read(source: CatalogueEntry, path: Path) -> DataSet:
    try:
        table = pd.read_csv(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {str(error).strip()}") from None
    if table.columns[-1] != "label":
        raise InputError(f"{path} needs a header whose last column is 'label'")
    return _checked(source, table.iloc[:, :-1], table["label"], str(path))


def _fetch(source: CatalogueEntry) -> DataSet:
    origin = f"{source.name} (OpenML id {source.openml_id})"
    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(SILENT_SECONDS)  # fetch_openml takes no timeout
    try:
        fetched = fetch_openml(data_id=source.openml_id, as_frame=True, n_retries=1)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"cannot download {origin}: {error}. If you are offline, give --data a folder with "
            f"{', '.join(each.file for each in SOURCES)}"
        ) from None
    finally:
        socket.setdefaulttimeout(usual)
    features = fetched.data
    if source.name == "Vowel":  # its first columns tell who spoke, and are not measurements
        features = features.iloc[:, -source.features :]
    if len(features) != source.openml_rows:
        raise InputError(f"{origin} has {len(features)} rows, not {source.openml_rows}")
    return _checked(source, features, fetched.target, origin)


def _checked(
    source: CatalogueEntry, features: pd.DataFrame, labels: pd.Series, origin: str
) -> DataSet:
    X = features.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64)
    if X.shape[1] != source.features:
        raise InputError(f"{origin} has {X.shape[1]} features, not {source.features}")
    if len(X) < LEAST_ROWS:
        raise InputError(f"{origin} has {len(X)} rows; the experiments need {LEAST_ROWS}")
    if len(bad := np.argwhere(~np.isfinite(X))):
        row, name = bad[0, 0] + 1, features.columns[bad[0, 1]]
        raise InputError(f"{origin} has no finite number in data row {row}, column {name!r}")
    if labels.isna().any():
        raise InputError(f"{origin} has no label in data row {labels.isna().argmax() + 1}")
    names, y, counts = np.unique(labels.tolist(), return_inverse=True, return_counts=True)
    if len(names) != source.classes:
        raise InputError(f"{origin} has {len(names)} classes, not {source.classes}")
    if counts.min() < 2:
        rare = str(names[counts.argmin()])
        raise InputError(f"{origin} has one row of class {rare!r}, which cannot be halved")
    return DataSet(source, Rows(X, y))
