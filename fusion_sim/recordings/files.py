"""From a file's bytes to its sheet, whatever its format."""

import gzip
import io
import zlib
from pathlib import Path

from fusion_sim import limits
from fusion_sim.problems import refuse
from fusion_sim.recordings.delimited import read_delimited
from fusion_sim.recordings.layout import Layout
from fusion_sim.recordings.sheet import TOO_LARGE, Sheet, folded, from_records


def read_bytes(path: Path) -> bytes:
    """A file's content, cut just past the limit."""
    try:
        with path.open("rb") as file:
            return file.read(limits.TABLE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        refuse(path, f"cannot be read: {reason}", setting=("data", "file"))


def read_sheet(path: Path, content: bytes, layout: Layout) -> Sheet:
    """The table in a file."""
    source, suffix = str(path), path.suffix.lower()
    names = [*layout.roles.values(), *(name for feed in layout.sensors for name in feed.columns)]
    wanted = set(map(folded, names))
    if suffix == ".gz":
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.TABLE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            refuse(source, f"cannot be unpacked as gzip: {error}")
    if len(content) > limits.TABLE_BYTES:
        refuse(source, TOO_LARGE.format(limits.TABLE_BYTES))
    if suffix in (".xlsx", ".xlsm"):
        from fusion_sim.recordings.workbook import read_workbook  # slow to import

        return read_workbook(source, content, wanted, layout.sheet)
    return read_delimited(source, content, wanted)


def read_dataset(name: str) -> Sheet:
    """A table that comes with scikit-learn."""
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    rows = [
        [*map(repr, row), str(bunch.target_names[label])]
        for row, label in zip(bunch.data.tolist(), bunch.target, strict=True)
    ]
    return from_records(name, enumerate([[*map(str, bunch.feature_names), "label"], *rows], 1))
