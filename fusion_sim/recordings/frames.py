"""Tables that come as data frames: from Python, Parquet or scikit-learn."""

import atexit
import hashlib
import io
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fusion_sim.core import limits
from fusion_sim.core.problems import refuse
from fusion_sim.recordings.paths import parts_of
from fusion_sim.recordings.sheet import TOO_MANY, Sheet, tidy


def from_frame(source: str, frame: pd.DataFrame) -> Sheet:
    """The sheet of a data frame. An index that has a name is a column, and rows count from 1."""
    frame = _with_index(frame)
    if frame.empty:
        refuse(source, "has no rows")
    columns = [column for _, column in frame.items()]
    return Sheet(source, [tidy(str(name)) for name in frame], columns, range(1, len(frame) + 1))


def read_parquet(source: str, content: bytes) -> Sheet:
    """The table in a Parquet file."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        is_large = file.metadata.num_rows * file.metadata.num_columns > limits.TABLE_CELLS
        frame = None if is_large else file.read(use_pandas_metadata=True).to_pandas()
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        refuse(source, f"cannot be read as Parquet: {error}")
    if frame is None:
        refuse(source, TOO_MANY.format(limits.TABLE_CELLS))
    return from_frame(source, frame)


def read_parquet_folder(folder: Path) -> Sheet:
    """The table in a folder of Parquet files. Folders such as `label=car` give columns."""
    import pyarrow.dataset
    import pyarrow.parquet

    if not (parts := [str(part) for part in parts_of(folder)]):
        refuse(
            folder, f"is a folder with no Parquet files; give a pattern, as in {folder.name}/*.csv"
        )
    try:
        # Names in folders stay as they are spelt, and parts may differ in their columns and types.
        folders = (name for part in parts for name in Path(part).relative_to(folder).parts[:-1])
        keys = dict.fromkeys(name.partition("=")[0] for name in folders if "=" in name)
        stored = pyarrow.unify_schemas(
            list(map(pyarrow.parquet.read_schema, parts)), promote_options="permissive"
        )
        for key in keys:
            if key not in stored.names:
                stored = stored.append(pyarrow.field(key, pyarrow.string()))
        dataset = pyarrow.dataset.dataset(
            parts,
            stored,
            partitioning=pyarrow.dataset.partitioning(
                pyarrow.schema(map(stored.field, keys)), flavor="hive"
            ),
            partition_base_dir=str(folder),
        )
        is_large = dataset.count_rows() * len(dataset.schema) > limits.TABLE_CELLS
        frame = None if is_large else dataset.to_table().to_pandas()
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        refuse(folder, f"cannot be read as Parquet: {error}")
    if frame is None:
        pattern = "/".join([folder.name, *(f"{key}={{{key}}}" for key in keys), "*.parquet"])
        fix = f"to read it a few files at a time, give a pattern such as {pattern}"
        refuse(folder, f"{TOO_MANY.format(limits.TABLE_CELLS)}; {fix}")
    return replace(from_frame(str(folder), frame), is_ordered=False)


def read_dataset(name: str) -> Sheet:
    """A table that comes with scikit-learn."""
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    return from_frame(name, bunch.data.assign(label=bunch.target_names[bunch.target]))


def as_file(frame: pd.DataFrame) -> Path:
    """A private file of a data frame's values, for a scenario to name until this program ends."""
    frame = _with_index(frame).rename(columns=str)
    if not frame.columns.is_unique:
        refuse(
            "the data frame",
            f"has two columns called {frame.columns[frame.columns.duplicated()][0]!r}",
        )
    mixed = [name for name, kind in frame.dtypes.items() if kind.kind in "Oc"]
    content = frame.astype(dict.fromkeys(mixed, "string")).to_parquet(index=False)
    path = _folder() / f"data-frame-{hashlib.sha256(content).hexdigest()[:12]}.parquet"
    path.write_bytes(content)
    return path


@cache
def _folder() -> Path:
    folder = TemporaryDirectory(prefix="fusion-sim-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(levels) if levels else frame
