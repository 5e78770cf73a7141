"""The frame of discernment: the classes, and sets of them as bitmasks."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

Label: TypeAlias = Any  # a string or a number
Hypothesis: TypeAlias = Label | Iterable[Label]


class Frame:
    """An ordered list of mutually exclusive classes.

    Parameters
    ----------
    classes : distinct labels, which are strings or numbers.

    Examples
    --------
    >>> frame = Frame(["tank", "truck", "car"])
    >>> len(frame), frame.index("car"), frame.all
    (3, 2, ('tank', 'truck', 'car'))
    """

    def __init__(self, classes: Iterable[Label]) -> None:
        if isinstance(classes, str | bytes | set | frozenset):
            raise TypeError(f"a frame needs an ordered list of classes, not {classes!r}")
        labels = tuple(c.item() if isinstance(c, np.generic) else c for c in classes)
        if not labels:
            raise ValueError("a frame needs at least one class")
        for label in labels:
            if not isinstance(label, str | int | float) or label != label:
                raise TypeError(f"a class label must be a string or a number, not {label!r}")
        if repeated := [label for label, count in Counter(labels).items() if count > 1]:
            raise ValueError(f"classes must be distinct; repeated: {repeated}")
        self._classes: tuple[Label, ...] = labels
        self._positions = {label: i for i, label in enumerate(labels)}

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of every per-class array."""
        return self._classes

    @property
    def all(self) -> tuple[Label, ...]:
        """The set of every class, Ω."""
        return self._classes

    def index(self, label: Label) -> int:
        """The position of a class.

        Parameters
        ----------
        label : one of the classes.
        """
        if label not in self._positions:
            known = reprlib.repr(list(self._classes)) if len(self) > 30 else list(self._classes)
            raise ValueError(f"unknown class {label!r}; the frame has {known}")
        return self._positions[label]

    def to_bitmask(self, hypothesis: Hypothesis) -> int:
        """A set as an integer whose bit i is class i.

        Parameters
        ----------
        hypothesis : a class, or a collection of classes.
        """
        if isinstance(hypothesis, str | bytes) or not isinstance(hypothesis, Iterable):
            return 1 << self.index(hypothesis)
        return sum({1 << self.index(label) for label in hypothesis})

    def from_bitmask(self, bitmask: int) -> tuple[Label, ...]:
        """The labels of the set bits.

        Parameters
        ----------
        bitmask : bit i is class i.
        """
        return tuple(label for i, label in enumerate(self._classes) if bitmask >> i & 1)

    def partition(self, groups: Iterable[Hypothesis]) -> list[int]:
        """The bitmasks of non-empty groups that hold each class exactly once.

        Parameters
        ----------
        groups : each a class, or a collection of classes.
        """
        parts = [self.to_bitmask(group) for group in groups]
        if 0 in parts:
            raise ValueError("a group must hold at least one class")
        for i, label in enumerate(self._classes):
            count = sum((part >> i) & 1 for part in parts)
            if count != 1:
                raise ValueError(f"class {label!r} must be in exactly one group, not {count}")
        return parts

    def __len__(self) -> int:
        return len(self._classes)

    def __iter__(self) -> Iterator[Label]:
        return iter(self._classes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self._classes == other._classes

    def __hash__(self) -> int:
        return hash(self._classes)

    def __repr__(self) -> str:
        return f"Frame({list(self._classes)!r})"
