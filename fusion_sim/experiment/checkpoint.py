"""Finished blocks on disk, so that a broken study can go on where it stopped."""

import io
import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from fusion_sim.errors import InputError
from fusion_sim.experiment.evaluation import Outcome
from fusion_sim.storage import write_whole


class Checkpoint:
    """A folder of plain arrays and JSON, never pickles. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def claim(self, study: dict[str, str], resume: bool) -> None:
        """Start on `study`, or refuse to resume from the work of a different one."""
        earlier = self.load_json("study") if resume else None
        if earlier is None:
            self._clear()  # whose work it is, is not known
            self.save_json("study", study)
        elif changed := [part for part in study if study[part] != earlier.get(part)]:
            raise InputError(f"cannot resume: the {changed[0]} changed since the study began")

    def part(self, name: str) -> "Checkpoint":
        return Checkpoint(None if self.folder is None else self.folder / name)

    def load_json(self, name: str) -> Any:
        try:
            return json.loads(self._read(f"{name}.json"))
        except ValueError:  # not there, or damaged: the work is done again
            return None

    def save_json(self, name: str, content: Any) -> None:
        self._write(f"{name}.json", json.dumps(content).encode())

    def load_block(self, index: int) -> Outcome | None:
        try:
            with np.load(io.BytesIO(self._read(f"block-{index}.npz"))) as arrays:
                return Outcome(**arrays)
        except (BadZipFile, EOFError, ValueError):
            return None

    def save_block(self, index: int, outcome: Outcome) -> None:
        if self.folder is not None:
            buffer = io.BytesIO()
            np.savez_compressed(buffer, **vars(outcome))
            self._write(f"block-{index}.npz", buffer.getvalue())

    def _clear(self) -> None:
        if self.folder is not None:
            for part in (self.folder, *self.folder.glob("point-*")):
                for file in (*part.glob("block-*.npz"), *part.glob("fold-*.json")):
                    file.unlink()

    def _read(self, name: str) -> bytes:
        if self.folder is None or not (self.folder / name).exists():
            return b""
        return (self.folder / name).read_bytes()

    def _write(self, name: str, content: bytes) -> None:
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole(self.folder / name, [content])
