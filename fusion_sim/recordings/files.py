"""From a file's bytes to its sheet, whatever its format."""

import gzip
import io
import zlib
from collections.abc import Sequence
from pathlib import Path

from fusion_sim.core import limits
from fusion_sim.core.problems import Key, refuse
from fusion_sim.recordings.delimited import read_delimited
from fusion_sim.recordings.frames import read_parquet
from fusion_sim.recordings.layout import Layout
from fusion_sim.recordings.sheet import TOO_LARGE, Sheet, Sought, folded


def read_bytes(path: Path, setting: Key = ()) -> bytes:
    """A file's content, cut just past the limit."""
    try:
        with path.open("rb") as file:
            # Asking for the limit would set that much memory aside for each of many small files.
            size = path.stat().st_size or limits.TABLE_BYTES
            return file.read(min(size, limits.TABLE_BYTES) + 1)
    except (OSError, ValueError) as error:
        refuse(path, f"cannot be read: {getattr(error, 'strerror', error)}", setting=setting)


def read_sheet(path: Path, content: bytes, layout: Layout, header: Sequence[str] | None) -> Sheet:
    """The table in a file. `header` names the columns of one that does not."""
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
    if suffix in (".parquet", ".pq"):
        return read_parquet(source, content)
    if suffix in (".xls", ".ods", ".numbers"):
        refuse(source, f"{suffix} files are not read; save it as .xlsx or as CSV")
    # New recordings may lack the label column that those for training had.
    headers = [list(header), [name for name in header if name != layout.label]] if header else []
    if suffix in (".xlsx", ".xlsm"):
        from fusion_sim.recordings.workbook import read_workbook  # slow to import

        return read_workbook(source, content, Sought(wanted, headers), layout.sheet)
    return read_delimited(source, content, Sought(wanted, headers), layout.encoding)
