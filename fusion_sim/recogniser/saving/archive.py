"""Writing and reading the archive, and refusing what is none."""

import hashlib
import io
import json
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from fusion_sim.core import limits
from fusion_sim.core.errors import InputError
from fusion_sim.core.versions import versions
from fusion_sim.recogniser.saving import format_1
from fusion_sim.recogniser.saving.values import UnknownPartError, decode, encode
from fusion_sim.storage.files import write_whole

FORMAT = 2
INDEX = "recogniser.json"

Made = TypeVar("Made")


def write(path: Path, **parts: object) -> Path:
    """The same parts give the same bytes. Only another recogniser's file is replaced."""
    require_replaceable(path)
    members = {INDEX: b""}

    def attach(suffix: str, data: bytes) -> str:
        members[name := f"{len(members)}.{suffix}"] = data
        return name

    try:
        encoded = {name: encode(part, attach) for name, part in parts.items()}
    except InputError as error:
        raise InputError(f"this recogniser cannot be saved: {error}") from None
    index = {"format": FORMAT, "versions": versions(), "parts": encoded}
    index["sha256"] = _checksum(
        encoded, (members[name] for name in sorted(members) if name != INDEX)
    )
    members[INDEX] = json.dumps(index, indent=1, allow_nan=False).encode()
    if sum(map(len, members.values())) > limits.RECOGNISER_BYTES:
        raise InputError(f"this recogniser cannot be saved: {_TOO_LARGE}")
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return write_whole(path, [buffer.getvalue()])


def digest(*parts: object) -> str:
    """The same for parts before they are written and after they are read."""
    encoded = encode(parts, lambda _, data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(json.dumps(encoded, sort_keys=True).encode()).hexdigest()


def require_replaceable(path: Path) -> None:
    """Refuse a place that has no folder, or that holds anything but a recogniser."""
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not (path.is_file() and _begins_as_one(path)):
        raise InputError(f"{path} is there already, and is no recogniser; choose another name")


def read(path: Path, make: Callable[..., Made]) -> Made:
    """What `make` makes of the parts that were written."""
    try:
        if not _begins_as_one(path):
            raise InputError(f"{path} is not a recogniser; `fusion-sim train` makes one")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        with ZipFile(path) as archive:
            return make(**_parts(archive))
    except InputError as error:
        raise InputError(f"{path} cannot be loaded: {error}") from None
    except Exception as error:  # damage can show in any reader or constructor, and in any way
        cause = "it is cut short or garbled" if isinstance(error, _GARBLED) else f"{error!r:.200}"
        raise InputError(f"{path} is damaged: {cause}. Copy or train it again") from error


_GARBLED = BadZipFile | zlib.error | EOFError | OSError
_TOO_LARGE = f"it unpacks to more than {limits.RECOGNISER_BYTES:,} bytes"


def _parts(archive: ZipFile) -> dict[str, Any]:
    if sum(each.file_size for each in archive.infolist()) > limits.RECOGNISER_BYTES:
        raise InputError(_TOO_LARGE)
    index = json.loads(archive.read(INDEX))
    try:
        if index["format"] > FORMAT:
            raise UnknownPartError(f"format {index['format']}")
        earlier = format_1.READERS if index["format"] == 1 else {}
        parts = {name: decode(part, archive.read, earlier) for name, part in index["parts"].items()}
    except UnknownPartError as error:
        raise InputError(f"it is from a newer release, with {error}; upgrade fusion-sim") from None
    attached = map(archive.read, sorted(set(archive.namelist()) - {INDEX}))
    if "sha256" in index and index["sha256"] != _checksum(index["parts"], attached):
        raise InputError("it has been changed since it was saved; copy or train it again")
    return format_1.with_coverage(parts) if earlier else parts


def _checksum(parts: object, attached: Iterable[bytes]) -> str:
    """A changed number may load and then give wrong answers, so any change is to be noticed."""
    checksum = hashlib.sha256(json.dumps(parts, sort_keys=True).encode())
    for data in attached:
        checksum.update(data)
    return checksum.hexdigest()


def _begins_as_one(path: Path) -> bool:
    """The index comes first, and a zip archive's first name is at byte 30."""
    with path.open("rb") as file:
        start = file.read(30 + len(INDEX))
    return start.startswith(b"PK") and start.endswith(INDEX.encode())
