"""Paths that stand for several files, such as `walks/{label}/*.csv`."""

import glob
import re
from pathlib import Path

from fusion_sim.core.problems import composed

_WILD = re.compile(r"(\{[^{}/]+\}|(?<![^/])\*\*/|\*+|\?)")


def expand(pattern: Path) -> dict[Path, list[tuple[str, str]]]:
    """Each file, with the name and the text of every `{name}` in its path. A `*` has no name."""
    folder = next((each for each in [pattern, *pattern.parents] if _exists(each)), Path())
    pieces = _WILD.split(pattern.relative_to(folder).as_posix())
    if len(pieces) == 1:
        return {pattern: []}
    plain, wild = pieces[::2], pieces[1::2]
    search, shape = glob.escape(plain[0]), re.escape(plain[0])
    for mark, text in zip(wild, plain[1:], strict=True):
        search += mark if mark in ("**/", "?") else "" if search.endswith("*") else "*"
        search += glob.escape(text)
        shape += {"**/": "(?:(.*)/)?", "?": "(.)"}.get(
            mark, "([^/]*)" if "*" in mark else "([^/]+?)"
        )
        shape += re.escape(text)
    found = {}
    for path in sorted(folder.glob(search)):
        inside = path.relative_to(folder)
        match = re.fullmatch(shape, inside.as_posix(), re.IGNORECASE)
        is_hidden = any(part.startswith((".", "~$")) for part in inside.parts)  # or Excel's lock
        if match and path.is_file() and not is_hidden:
            texts = map(composed, match.groups(""))
            found[path] = [(mark.strip("{}*?/"), t) for mark, t in zip(wild, texts, strict=True)]
    return found


def parts_of(path: Path) -> list[Path]:
    """The Parquet files in a folder, but for its writer's own; or else the file itself."""
    if not (_exists(path) and path.is_dir()):
        return [path]
    parts = (each for each in path.rglob("*") if each.suffix.lower() in (".parquet", ".pq"))
    return sorted(
        part
        for part in parts
        if part.is_file()
        and not any(name.startswith((".", "_")) for name in part.relative_to(path).parts)
    )


def words(path: Path) -> list[str]:
    """The words of a file's name and its folder's, but for wildcards and suffixes.

    >>> words(Path("data/Day 2/{episode}_acc.csv.gz"))
    ['day', '2', 'acc']
    """
    return re.findall(r"[^\W_]+", _WILD.sub(" ", f"{path.parent.name} {stem(path)}").casefold())


def stem(path: Path) -> str:
    """A file's name without its format."""
    return Path(path.name.removesuffix(".gz")).stem


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # reading it says why
        return False
