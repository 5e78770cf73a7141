"""The folder that results go to. Earlier results are never replaced unless that is asked for."""

import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from fusion_sim.core.errors import InputError
from fusion_sim.storage.results_folder import ResultsFolder, open_results

OUTPUTS = Path("outputs")
CHECKPOINT = ".checkpoint"


@contextmanager
def results_folder(
    out: Path | None,
    title: str,
    names: Collection[str],
    *,
    inputs: Collection[Path] = (),
    overwrite: bool = False,
    resume: bool = False,
) -> Iterator[ResultsFolder]:
    """A folder that is ours alone and writable, and that is taken back if the input proves wrong.

    `names` are those of the files that may be written. `inputs` must survive in any case.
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
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        with open_results(folder, names, inputs) as results, _advising_to_resume(folder):
            begun = (folder / CHECKPOINT).exists()
            if (results.earlier_results() or begun) and not (overwrite or (resume and begun)):
                ways = "--resume or --overwrite" if begun else "--overwrite"
                raise InputError(
                    f"{folder} holds earlier results; give another --out, or add {ways}"
                )
            yield results
    except BaseException:
        with suppress(OSError):
            for each in made:
                each.rmdir()
        raise


@contextmanager
def _advising_to_resume(folder: Path) -> Iterator[None]:
    """After a failure, say how to go on, or drop a new checkpoint that bad input left empty."""
    checkpoint = folder / CHECKPOINT
    was_there = checkpoint.exists()
    try:
        yield
    except InputError:
        if not was_there and not any(checkpoint.rglob("*.npz")):
            shutil.rmtree(checkpoint, ignore_errors=True)
        raise
    except BaseException:
        if checkpoint.exists():
            print(
                f"Finished runs are kept. To go on, add: --out {folder} --resume", file=sys.stderr
            )
        raise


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
