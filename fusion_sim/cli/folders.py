"""The folder that results go to. Earlier results are never replaced unless that is asked for."""

import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from fusion_sim.errors import InputError

OUTPUTS = Path("outputs")
CHECKPOINT = ".checkpoint"


@contextmanager
def results_folder(
    out: Path | None,
    title: str,
    files: Collection[str] | None,
    *,
    inputs: Collection[Path] = (),
    overwrite: bool = False,
    resume: bool = False,
) -> Iterator[Path]:
    """A folder that is known to be writable, and that is taken back if the input proves wrong.

    `files` are the names that may be written; None means any. `inputs` must survive in any case.
    """
    if overwrite and resume:
        raise InputError("--overwrite starts afresh and --resume goes on; choose one")
    stem = re.sub(r"[^\w-]+", "_", title).strip("_-")[-60:]  # a name is text, never a path
    if out is None and resume:
        out = _latest(stem)
    folder = out or OUTPUTS
    try:
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        if out is None:
            folder = _new(stem)
            made.insert(0, folder)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    checkpoint = folder / CHECKPOINT
    was_there = checkpoint.exists()
    _protect(folder, files, inputs, may_replace=overwrite or (resume and was_there))
    try:
        yield folder
    except BaseException as error:
        if isinstance(error, InputError) and not was_there and not any(checkpoint.rglob("*.npz")):
            shutil.rmtree(checkpoint, ignore_errors=True)
        if checkpoint.exists() and not isinstance(error, InputError):
            print(
                f"Finished runs are kept. To go on, add: --out {folder} --resume", file=sys.stderr
            )
        with suppress(OSError):
            for each in made:
                each.rmdir()
        raise


def _protect(
    folder: Path, files: Collection[str] | None, inputs: Collection[Path], may_replace: bool
) -> None:
    there = [p for p in folder.iterdir() if files is None or p.name in (*files, CHECKPOINT)]
    for path in there:
        if any(each.exists() and path.exists() and each.samefile(path) for each in inputs):
            raise InputError(f"{path} is an input, and results would replace it; change --out")
    if there and not may_replace:
        ways = "--resume or --overwrite" if folder / CHECKPOINT in there else "--overwrite"
        raise InputError(f"{folder} holds earlier results; give another --out, or add {ways}")


def _new(stem: str) -> Path:
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    OUTPUTS.mkdir(exist_ok=True)
    for attempt in count(1):
        folder = OUTPUTS / (name if attempt == 1 else f"{name}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _latest(stem: str) -> Path:
    studies = list(OUTPUTS.glob(f"{stem}-{'[0-9]' * 8}-*/{CHECKPOINT}"))
    if not studies:
        raise InputError(f"{OUTPUTS}/ has no such study to resume; give its folder with --out")
    return max(studies, key=lambda path: path.stat().st_mtime_ns).parent
