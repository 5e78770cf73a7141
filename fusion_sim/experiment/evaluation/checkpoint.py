"""Finished blocks on disk, so that a broken study can go on where it stopped."""

import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import joblib
import numpy as np

from fusion_sim.core.errors import InputError
from fusion_sim.core.versions import versions
from fusion_sim.experiment.evaluation.blocks import Outcome
from fusion_sim.scenario import Scenario, Strategy, dump_scenario
from fusion_sim.storage.files import locked, write_whole
from fusion_sim.world import World

Identity = dict[str, Any]  # what makes two studies the same; a key is the word for what changed

_SOFTWARE = "software"
_RECORD = "study.json"
_WORK = re.compile(r"block-\d+\.npz|fold-\d+\.json")
_STAMP = "fusion_sim_study"
_REDONE = (
    "The study was begun with another version of fusion-sim, NumPy, SciPy or scikit-learn, "
    "so all of its runs were made again."
)


@dataclass(frozen=True)
class Checkpoint:
    """A folder of plain arrays and JSON, never pickles. With no folder, nothing is kept.

    Each file is stamped with its study and its own name, and any other counts as missing.
    """

    folder: Path | None = None
    stamp: str = ""
    notes: tuple[str, ...] = ()  # for the reader of the result

    def part(self, index: int) -> "Checkpoint":
        """For one of a study's several plans, such as a point of a sweep."""
        name = f"point-{index}"
        return replace(self, folder=self.folder and self.folder / name, stamp=self._stamp(name))

    def load_json(self, name: str) -> Any:
        kept = _json(self.folder / f"{name}.json") if self.folder else {}
        return kept["content"] if kept.get(_STAMP) == self._stamp(name) else None

    def save_json(self, name: str, content: Any) -> None:
        if self.folder is not None:
            stamped = {_STAMP: self._stamp(name), "content": content}
            _write(self.folder / f"{name}.json", json.dumps(stamped).encode())

    def load_block(self, index: int) -> Outcome | None:
        if self.folder is None:
            return None
        try:
            with np.load(io.BytesIO((self.folder / f"block-{index}.npz").read_bytes())) as file:
                arrays = dict(file)
            return Outcome(**arrays) if arrays.pop(_STAMP) == self._stamp(index) else None
        except (FileNotFoundError, BadZipFile, zlib.error, EOFError, ValueError, LookupError):
            return None  # not there, or damaged: the work is done again

    def save_block(self, index: int, outcome: Outcome) -> None:
        if self.folder is not None:
            buffer = io.BytesIO()
            arrays: dict[str, Any] = vars(outcome) | {_STAMP: self._stamp(index)}
            np.savez_compressed(buffer, **arrays)
            _write(self.folder / f"block-{index}.npz", buffer.getvalue())

    def _stamp(self, name: str | int) -> str:
        return f"{self.stamp}/{name}"


def identity_of(world: World, scenario: Scenario, strategies: Sequence[Strategy]) -> Identity:
    """What must stay the same for finished work to be of use."""
    recorded_apart: dict[str, Any] = {"strategies": [], "runs": None, "seed": 0}
    return {
        "scenario": dump_scenario(scenario.model_copy(update=recorded_apart)),
        "data": "" if world.table is None else world.table.digest,
        "seed": str(scenario.seed),
        "choice of strategies": repr(strategies),
        "number of runs": str(scenario.runs),
    }


@contextmanager
def open_checkpoint(
    folder: str | PathLike[str] | None, resume: bool, identity: Identity
) -> Iterator[Checkpoint]:
    """Hold `folder` for one study. Unless that is resumed, earlier work in it is cleared."""
    if folder is None:
        yield Checkpoint()
        return
    folder, record = Path(folder), identity | {_SOFTWARE: versions()}
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        earlier = _json(folder / _RECORD)
        if _SOFTWARE not in earlier:
            _refuse_strangers(folder)
            resume = False
        if resume:
            _require_the_same_study(earlier, record)
        redone = resume and earlier[_SOFTWARE] != record[_SOFTWARE]
        if redone or not resume:
            for file in _work(folder):
                file.unlink()
            _write(folder / _RECORD, json.dumps(record).encode())
        stamp = joblib.hash(json.dumps([record, list(Outcome.__dataclass_fields__)]))
        yield Checkpoint(folder, stamp, (_REDONE,) if redone else ())


def _require_the_same_study(earlier: Identity, now: Identity) -> None:
    parts = [part for part in now | earlier if part != _SOFTWARE]
    changed = [part for part in parts if now.get(part) != earlier.get(part)]
    if changed and earlier[_SOFTWARE] != now[_SOFTWARE]:
        raise InputError(
            "cannot resume: the study was begun with other versions of the software, and is not "
            "recorded as this one is; start afresh with --overwrite, or in Python resume=False"
        )
    if changed:
        raise InputError(f"cannot resume: the {changed[0]} changed since the study began")


def _refuse_strangers(folder: Path) -> None:
    """With no record, only a stamp shows that files of these names are a study's."""
    files = [*folder.glob(_RECORD), *_work(folder)]
    if files and not any(_STAMP in _json(file) for file in files):
        raise InputError(
            f"{files[0]} is not known to be fusion-sim's, and the checkpoint would replace it; "
            "move it away, or choose another folder"
        )


def _work(folder: Path) -> list[Path]:
    files = [*folder.glob("*"), *folder.glob("point-*/*")]
    return sorted(file for file in files if _WORK.fullmatch(file.name))


def _json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    write_whole(path, [content])
