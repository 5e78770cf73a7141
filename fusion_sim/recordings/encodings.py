"""From bytes to text. A file of numbers has too few letters to tell its encoding by itself."""

import codecs
import math
from collections.abc import Callable, Iterable

from charset_normalizer import CharsetMatch, from_bytes

from fusion_sim.core.problems import refuse

_ENCODINGS = ["utf_8", "gb2312", "gb18030", "cp1252"]  # as Excel saves in China and the West
_MARKS = {codecs.BOM_UTF8: "utf_8", codecs.BOM_UTF16_LE: "utf_16", codecs.BOM_UTF16_BE: "utf_16"}
_RARE = 0.6  # added to the oddness of a reading with characters that GB 2312 lacks
_BETWEEN_CELLS = bytes.maketrans(b',;\t\r"', b"\n" * 5)
_MOST_CELLS = 2_000


def shared_by(contents: Iterable[bytes]) -> str | None:
    """The encoding of all these files, from their cells that are not ASCII."""
    cells: dict[bytes, None] = {}
    lasts = []  # of each file, which may have been cut short within a character
    for content in contents:
        if len(cells) < _MOST_CELLS and not content.isascii() and not _mark_of(content):
            *found, last = content.translate(_BETWEEN_CELLS).split(b"\n")
            lasts.append(last)
            cells |= dict.fromkeys(cell for cell in found if not cell.isascii())
    cells = cells or dict.fromkeys(lasts)
    # Cells do not look like prose, so no reading is ruled out as odd.
    readings = from_bytes(b"\n".join(cells), cp_isolation=_ENCODINGS, threshold=math.inf)
    best = min(readings, key=_oddness, default=None)
    return None if best is None or not cells else best.encoding.replace("gb2312", "gb18030")


def decoded(
    source: str, content: bytes, stated: str | None, shared: Callable[[], str | None]
) -> str:
    """A file's text, in the encoding that is stated, or that it says, or that all files share."""
    encoding = stated or _mark_of(content) or ("ascii" if content.isascii() else None)
    encoding = encoding or shared() or shared_by([content])  # a pipe is not among the files
    if encoding is None:
        refuse(source, "not text in UTF-8, UTF-16, GBK or Windows-1252; set data.encoding")
    try:
        # This decoder holds back a last character that was cut short.
        return codecs.getincrementaldecoder(encoding)().decode(content).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        reason = (
            "which data.encoding says that it is"
            if stated
            else "as the other files are; set data.encoding"
        )
        refuse(source, f"not {encoding} text, {reason}", line)


def _mark_of(content: bytes) -> str | None:
    """The encoding that a byte order mark states."""
    return next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)


def _oddness(reading: CharsetMatch) -> float:
    """Valid UTF-8 always wins. An accent before a letter also reads as a rare Chinese character."""
    if "utf_8" in reading.could_be_from_charset:
        return -1
    return reading.chaos + _RARE * (reading.could_be_from_charset == ["gb18030"])
