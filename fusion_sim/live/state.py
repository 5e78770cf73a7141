"""The file that carries live tracks over a restart: a line that says what it is, and one of JSON.

It holds the attributes of this package's own objects, so only the release that wrote it reads it,
for the same recogniser. Reading makes those objects without running any of their code.
"""

import hashlib
import json
import sys
from array import array
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import is_dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from fusion_sim.core.errors import InputError
from fusion_sim.core.versions import versions
from fusion_sim.recordings.layout import Sampling
from fusion_sim.storage.files import write_whole

_BEGINNING = b'{"fusion-sim state": '
_PACKAGES = tuple(
    f"fusion_sim.{name}."
    for name in ("association", "fusion", "live", "recogniser", "recordings", "scenes")
)
_COLLECTIONS = {each.__name__: each for each in (list, tuple, set, frozenset)}


class StateFile:
    """Writes and reads the state of the recogniser with this `identity`.

    The `fixed` objects belong to the recogniser, and a state refers to them by their number.
    """

    def __init__(self, identity: str, fixed: object) -> None:
        self.identity, self._fixed = identity, _parts_of(fixed)
        self._numbers = {id(part): number for number, part in enumerate(self._fixed)}

    def content(self, state: Mapping[str, Any]) -> bytes:
        """The bytes of the file."""
        body = json.dumps(self._encode(dict(state)), separators=(",", ":")).encode()
        about = {
            "fusion-sim state": versions()["fusion-sim"],
            "recogniser": self.identity,
            "sha256": hashlib.sha256(body).hexdigest(),
        }
        return json.dumps(about).encode() + b"\n" + body

    def read(self, path: Path) -> dict[str, Any]:
        """The state that `content` was given."""
        require_replaceable(path)
        afresh = "to start afresh, delete it or choose another name"
        try:
            first, _, body = path.read_bytes().partition(b"\n")
            about = json.loads(first)
            if about["fusion-sim state"] != versions()["fusion-sim"]:
                raise InputError(f"{path} is from another release of fusion-sim; {afresh}")
            if about["recogniser"] != self.identity:
                raise InputError(f"{path} holds the tracks of another recogniser; {afresh}")
            if about["sha256"] != hashlib.sha256(body).hexdigest():
                raise ValueError("its checksum is wrong")
            return dict(self._decode(json.loads(body)))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            raise InputError(f"{path} is damaged; {afresh}") from None

    def _encode(self, value: Any) -> Any:
        """Plain values are themselves, and anything else is [kind, content]."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._numbers:
            return ["fixed", self._numbers[id(value)]]
        match value:
            case np.generic():
                return self._encode(value.item())
            case np.ndarray() if value.dtype.kind in "biuf":
                return [
                    "numpy",
                    [value.dtype.str, value.shape, b64encode(value.tobytes()).decode()],
                ]
            case array():
                return ["array", b64encode(np.array(value, "<i8").tobytes()).decode()]
            case Sampling():
                return ["sampling", value.model_dump()]
            case dict():
                return [
                    "dict",
                    [[self._encode(key), self._encode(each)] for key, each in value.items()],
                ]
            case _ if type(value) in _COLLECTIONS.values():
                return [type(value).__name__, list(map(self._encode, value))]
        kind = f"{type(value).__module__}:{type(value).__qualname__}"
        if not kind.startswith(_PACKAGES):
            raise InputError(
                f"cannot save {value!r:.60}; name targets by text, numbers or tuples of them"
            )
        if isinstance(value, Enum):
            return [kind, value.name]
        if isinstance(value, tuple):
            return [kind, list(map(self._encode, value))]
        return [kind, {name: self._encode(each) for name, each in vars(value).items()}]

    def _decode(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, content = value
        match kind:
            case "fixed":
                return self._fixed[content]
            case "numpy":
                return np.frombuffer(b64decode(content[2]), content[0]).reshape(content[1]).copy()
            case "array":
                return array(
                    "q", np.frombuffer(b64decode(content), "<i8").astype(np.int64).tobytes()
                )
            case "sampling":
                return Sampling(**content)
            case "dict":
                return {self._decode(key): self._decode(each) for key, each in content}
            case _ if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](map(self._decode, content))
        module, name = kind.split(":")
        cls = vars(sys.modules[module])[name]
        if not isinstance(cls, type) or not cls.__module__.startswith(_PACKAGES):
            raise ValueError(f"{kind} is no part of a state")
        if issubclass(cls, Enum):
            return cls[content]
        if issubclass(cls, tuple):
            return tuple.__new__(cls, map(self._decode, content))
        made = object.__new__(cls)
        vars(made).update({name: self._decode(each) for name, each in content.items()})
        return made


def write(path: Path, content: bytes) -> Path:
    """A kill leaves the earlier state or this one, whole. No other kind of file is replaced."""
    require_replaceable(path)
    return write_whole(path, [content])


def require_replaceable(path: Path) -> None:
    """Refuse a place that has no folder, or that holds anything but a state or an empty file."""
    if not path.parent.is_dir():
        raise InputError(f"cannot keep a state in {path}: there is no folder {path.parent}")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_BEGINNING)) in (_BEGINNING, b""):
                return
    if path.exists():
        raise InputError(f"{path} is there already, and is no state; choose another name")


def _parts_of(whole: object) -> list[object]:
    """The objects within, in an order that depends only on where they are."""
    if isinstance(whole, Mapping):
        return [part for key in sorted(whole) for part in _parts_of(whole[key])]
    if isinstance(whole, list | tuple):
        return [part for each in whole for part in _parts_of(each)]
    if whole is None or isinstance(whole, bool | int | float | str | np.ndarray | np.generic):
        return []
    if is_dataclass(whole):
        return [whole, *_parts_of([getattr(whole, name) for name in whole.__dataclass_fields__])]
    return [whole]
