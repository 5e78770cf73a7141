"""The errors that a caller may want to catch by name."""

import numpy as np
from numpy.typing import ArrayLike

_ITEMS_SHOWN = 10


class TotalConflictError(ValueError):
    """No class is plausible to every source, so the result cannot be normalised.

    Parameters
    ----------
    where : true for the items of the batch at fault. The attribute `items` lists their indices.
    """

    def __init__(self, where: ArrayLike = True) -> None:
        self.where = np.asarray(where, dtype=bool)
        super().__init__(self.where)

    @property
    def items(self) -> list[tuple[int, ...]]:
        return [tuple(index) for index in np.argwhere(self.where).tolist()]

    def __str__(self) -> str:
        return (
            f"total conflict{in_items(self.where)}: all the mass is on the empty set; "
            "discount the sources, or use a rule that keeps conflict, such as 'yager'"
        )


class TooLargeError(ValueError):
    """The exact result needs too many focal sets.

    Parameters
    ----------
    reason : which limit was passed.
    alternative : a rule to use instead, if there is one; kept as the attribute of this name.
    """

    def __init__(self, reason: str, alternative: str | None = None) -> None:
        super().__init__(reason, alternative)
        self.reason = reason
        self.alternative = alternative

    def __str__(self) -> str:
        advice = f"; use the rule {self.alternative!r} instead" if self.alternative else ""
        return self.reason + advice


def in_items(where: ArrayLike) -> str:
    """The phrase that locates a fault in a batch; empty for a single mass."""
    if np.ndim(where) == 0:
        return ""
    found = np.argwhere(where)
    shown = [str(i[0] if len(i) == 1 else tuple(i)) for i in found[:_ITEMS_SHOWN].tolist()]
    more = f" and {len(found) - len(shown)} more" if len(found) > len(shown) else ""
    return f" in batch item{'s' if len(found) > 1 else ''} {', '.join(shown)}{more}"
