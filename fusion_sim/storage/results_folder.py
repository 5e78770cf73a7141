"""A folder that holds the old result or the new one, and never loses a file of the user's."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from fusion_sim.core.errors import InputError
from fusion_sim.core.versions import versions
from fusion_sim.storage.files import failing_as, locked, write_whole

Contents = Iterable[tuple[str, Iterable[bytes]]]  # each file's name and bytes

MANIFEST = ".fusion-sim.json"
_STAGE = ".fusion-sim.stage"


class ResultsFolder:
    """A file is replaced only if the folder's manifest shows that it is as we wrote it.

    On that condition, earlier files with one of `names` also go if the new result has none such.
    A `*` in a name stands for any text. `inputs` stay in any case. Use `open_results`, which holds
    the folder's lock.
    """

    def __init__(self, path: Path, names: Collection[str], inputs: Collection[Path]) -> None:
        self.path, self.inputs = path, inputs
        self._new, self._old = path / _STAGE / "new", path / _STAGE / "old"
        self._settle()
        self._written = _listed(path, "earlier") | _listed(path, "latest")
        matching = {own for own in self._written if any(fnmatchcase(own, each) for each in names)}
        self.names = matching | {name for name in names if "*" not in name}

    def earlier_results(self, also: Collection[str] = ()) -> list[Path]:
        """The files that a new result would displace. Raises if one must be kept."""
        paths = [self.path / name for name in sorted({*self.names, *also})]
        paths = [path for path in paths if os.path.lexists(path)]
        for path in filter(Path.exists, paths):
            if any(each.exists() and each.samefile(path) for each in self.inputs):
                raise InputError(
                    f"{path} is an input, and results would replace it; choose another folder"
                )
        if foreign := [str(path) for path in paths if not self._may_go(path)]:
            raise InputError(
                f"results would displace {', '.join(foreign)}, which fusion-sim has no record of "
                "writing or which changed since; move that away, or choose another folder"
            )
        return paths

    def write(self, contents: Contents) -> list[Path]:
        """Make all the files aside, and only then exchange them for the earlier ones."""
        try:
            self._new.mkdir(parents=True)
            self._old.mkdir()
            digests = {}
            for name, parts in contents:
                with failing_as(self.path / name):
                    digests[name] = _digest(write_whole(self._new / name, parts))
            displaced = self.earlier_results(also=digests)  # the user has had time for changes
            stays = self._written.keys() - {*self.names, *digests}
            kept = {name: self._written[name] for name in sorted(stays)}
            manifest = {"format": 1, "versions": versions(), "latest": digests, "earlier": kept}
            with failing_as(self.path / MANIFEST):
                write_whole(self._new / MANIFEST, [json.dumps(manifest, indent=2).encode()])
            for path in displaced:
                with failing_as(path):
                    path.replace(self._old / path.name)
            for name in (*digests, MANIFEST):  # the last move completes the exchange
                with failing_as(self.path / name):
                    (self._new / name).replace(self.path / name)
        finally:
            self._settle()
        return [self.path / name for name in digests]

    def _may_go(self, path: Path) -> bool:
        return path.is_file() and _digest(path) == self._written.get(path.name)

    def _settle(self) -> None:
        """Undo an exchange that a failure or a kill cut short, and clear the stage."""
        if (self._new / MANIFEST).exists():
            for name, digest in _listed(self._new, "latest").items():
                path, staged = self.path / name, self._new / name
                if not staged.exists() and path.is_file() and _digest(path) == digest:
                    path.replace(staged)
            for path in self._old.iterdir():
                if not os.path.lexists(self.path / path.name):
                    path.replace(self.path / path.name)
            (self._new / MANIFEST).unlink()
        shutil.rmtree(self._new.parent, ignore_errors=True)


@contextmanager
def open_results(
    path: Path, names: Collection[str], inputs: Collection[Path] = ()
) -> Iterator[ResultsFolder]:
    """An existing folder, to which no other command can write meanwhile."""
    if not path.is_dir():
        raise InputError(f"{path} is not a folder")
    with locked(path):
        yield ResultsFolder(path, names, inputs)


def _listed(folder: Path, result: str) -> dict[str, str]:
    """The digests by file name in a manifest, of the latest result or of those beside it."""
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes())[result])
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
