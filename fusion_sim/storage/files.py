"""Writing a file whole or not at all, and having a folder to oneself."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fusion_sim.core.errors import InputError

LOCK = ".fusion-sim.lock"


def write_whole(path: Path, parts: Iterable[bytes]) -> Path:
    """Write beside `path` and then rename, which a crash or a full disk cannot leave half done."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with failing_as(path):
            with partial.open("wb") as file:
                file.writelines(parts)
            return partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def failing_as(path: Path) -> Iterator[None]:
    """Errors name the file that the user knows, and not a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep others out of `folder`. The system lets go of the lock if this process is killed."""
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{folder} is in use by another command; wait for it, or choose another folder"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        # Removed while it is held, so that nobody gets a lock on a file that is about to go.
        with suppress(OSError):  # Windows refuses, and there the release removes it
            (folder / LOCK).unlink()
        lock.release()
