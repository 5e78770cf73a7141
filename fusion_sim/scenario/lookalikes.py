"""Characters that look like YAML's own but are not, as a Chinese keyboard types them."""

import re
import unicodedata

_PLAIN = dict(
    zip("：，、－＃．［］【】｛｝“”０１２３４５６７８９", ':,,-#.[][]{}""0123456789', strict=True)
)
_PLAIN |= {"\u3000": " ", "\u00a0": " "}


def lookalike(line: str) -> str:
    """Advice on the first such character outside quotes and comments, if there is one.

    >>> lookalike("period：2")
    "this line has a full-width colon (U+FF1A); type ':' in its place"
    """
    for character in re.sub(r"\"[^\"]*\"|'[^']*'|(^| )#.*", "", line):
        if character in _PLAIN:
            name = re.sub(
                "fullwidth|ideographic", "full-width", unicodedata.name(character).lower()
            )
            plain = _PLAIN[character]
            return f"this line has a {name} (U+{ord(character):04X}); type {plain!r} in its place"
    return ""
