"""Categories: named sets of classes, which may name each other."""

from collections.abc import Mapping, Sequence

ANY = "any"  # stands for all the classes, where masses are read


def reached(categories: Mapping[str, Sequence[str]], name: str) -> set[str]:
    """Every name that a category leads to. Its own is among them only if it contains itself.

    >>> sorted(reached({"air": ["drone", "bird"], "drone": ["quad"]}, "air"))
    ['bird', 'drone', 'quad']
    """
    found: set[str] = set()
    waiting = [name]
    while waiting:
        new = set(categories.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found
