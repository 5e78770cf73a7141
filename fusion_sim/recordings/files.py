"""From a file's bytes to its sheet, whatever its format."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from fusion_sim.core import limits
from fusion_sim.core.problems import Key, refuse
from fusion_sim.recordings import encodings
from fusion_sim.recordings.delimited import read_delimited
from fusion_sim.recordings.frames import read_parquet, read_parquet_folder
from fusion_sim.recordings.layout import Layout
from fusion_sim.recordings.paths import parts_of
from fusion_sim.recordings.sheet import TOO_LARGE, Sheet, Sought, folded

_PARQUET, _WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")


class Files:
    """Files that are read together, and so have one encoding."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    def sheet(self, path: Path, layout: Layout, header: Sequence[str] | None) -> Sheet:
        """The table in one of them. `header` names the columns of one that does not."""
        source, suffix = str(path), path.suffix.lower()
        if path.is_dir():
            return read_parquet_folder(path)
        content = _unpacked(path)
        if suffix in _PARQUET:
            return read_parquet(source, content)
        if suffix in (".xls", ".ods", ".numbers"):
            refuse(source, f"{suffix} files are not read; save it as .xlsx or as CSV")
        names = [*layout.roles.values(), *layout.time_columns]
        names += [name for feed in layout.sensors for name in (*feed.columns, *feed.where)]
        # New recordings may lack the label column that those for training had.
        headers = (
            [list(header), [name for name in header if name != layout.label]] if header else []
        )
        sought = Sought(set(map(folded, names)), headers)
        if suffix in _WORKBOOKS:
            from fusion_sim.recordings.workbook import read_workbook  # slow to import

            return read_workbook(source, content, sought, layout.sheet)
        text = encodings.decoded(source, content, layout.encoding, lambda: self._encoding)
        return read_delimited(source, text, sought)

    @cached_property
    def _encoding(self) -> str | None:
        return encodings.shared_by(self._texts())

    def _texts(self) -> Iterator[bytes]:
        for path in self.paths:
            if path.is_file() and path.suffix.lower() not in (*_PARQUET, *_WORKBOOKS):
                yield _unpacked(path)


def fingerprint(path: Path, setting: Key) -> bytes:
    """A digest of a file's or a folder's content, which can change and keep its size and time."""
    digest = hashlib.sha256()
    try:
        for part in parts_of(path):
            with part.open("rb") as file:
                digest.update(str(part).encode(errors="replace"))
                while file.tell() <= limits.TABLE_BYTES and (block := file.read(2**18)):
                    digest.update(block)
    except (OSError, ValueError) as error:
        refuse(path, f"cannot be read: {getattr(error, 'strerror', error)}", setting=setting)
    return digest.digest()


def size_of(path: Path) -> int:
    """Roughly the bytes of text that a file holds, to read small files together."""
    is_packed = path.suffix.lower() in (".gz", *_PARQUET, *_WORKBOOKS)
    return path.stat().st_size * (4 if is_packed else 1) if path.is_file() else limits.TABLE_BYTES


def _unpacked(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # Asking for the limit would set that much memory aside for each of many small files.
            size = path.stat().st_size or limits.TABLE_BYTES
            content = file.read(min(size, limits.TABLE_BYTES) + 1)
    except (OSError, ValueError) as error:
        refuse(path, f"cannot be read: {getattr(error, 'strerror', error)}")
    if path.suffix.lower() == ".gz":
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.TABLE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            refuse(path, f"cannot be unpacked as gzip: {error}")
    if len(content) > limits.TABLE_BYTES:
        refuse(path, TOO_LARGE.format(limits.TABLE_BYTES))
    return content
