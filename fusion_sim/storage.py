"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: Path, parts: Iterable[bytes]) -> Path:
    """Write beside `path` and then rename, which a crash or a full disk cannot leave half done."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines(parts)
        return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
