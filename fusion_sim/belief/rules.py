"""The rules of combination, by name."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from fusion_sim.belief import evidence, redistribution
from fusion_sim.belief.arithmetic import Array, log
from fusion_sim.belief.lattice import small_lattice
from fusion_sim.belief.mass import Mass, unpack
from fusion_sim.belief.measures import distance_sums
from fusion_sim.belief.products import (
    from_log_commonalities,
    intersect,
    log_commonalities,
    unite,
    with_conflict,
)
from fusion_sim.belief.table import Table, all_sets

Rule: TypeAlias = Callable[[Sequence[Mass]], Mass]

RULES: dict[str, Rule] = {}


def combine(masses: Iterable[Mass], rule: str = "dempster") -> Mass:
    """Combine any number of sources, whose batch shapes broadcast, by a rule of `RULES`.

    >>> from fusion_sim.belief import Frame
    >>> frame = Frame(["a", "b"])
    >>> combine([Mass(frame, {"a": 1}), Mass(frame, {"a": 0.2, "b": 0.8})], rule="yager")
    Mass({a}: 0.2, Ω: 0.8)
    """
    return find_rule(rule)(list(masses))


def register_rule(name: str, function: Rule) -> None:
    """Make a function of a sequence of masses available wherever a rule is named."""
    if not isinstance(name, str) or not callable(function):
        raise TypeError("register_rule takes a name and a function of a sequence of masses")
    if isinstance(RULES.get(name), _BuiltIn):
        raise ValueError(f"{name!r} is a built-in rule; choose another name")
    RULES[name] = function


def find_rule(name: str) -> Rule:
    if name not in RULES:
        raise ValueError(f"unknown rule {name!r}; the rules are {', '.join(RULES)}")
    return RULES[name]


class _BuiltIn:
    """A rule on tables, as a rule on masses."""

    def __init__(self, on_tables: Callable[[Sequence[Table]], Table]) -> None:
        self._on_tables = on_tables

    def __call__(self, masses: Sequence[Mass]) -> Mass:
        frame, tables = unpack(masses)
        return Mass._of(frame, self._on_tables(tables))


def _dempster(tables: Sequence[Table]) -> Table:
    return intersect(tables, normalise=True)


def _conjunctive(tables: Sequence[Table]) -> Table:
    return with_conflict(intersect(tables, normalise=False))


def _yager(tables: Sequence[Table]) -> Table:
    return with_conflict(intersect(tables, normalise=False), on=tables[0].omega)


def _cautious(tables: Sequence[Table]) -> Table:
    """Denœux's rule for sources that share evidence: the largest weight on each set."""
    lattice = evidence.lattice_of(all_sets(tables), tables[0].classes, "average")
    weights = reduce(np.maximum, (evidence.weights_on(table, lattice) for table in tables))
    return evidence.mass_on(weights, lattice)


def _average(tables: Sequence[Table]) -> Table:
    return _mixture(tables, np.full(len(tables), 1 / len(tables)))


def _murphy(tables: Sequence[Table]) -> Table:
    return _dempster_of_copies(_average(tables), len(tables))


def _deng(tables: Sequence[Table]) -> Table:
    """Murphy's rule with each source weighted by its similarity, 1 − distance, to the rest."""
    support = len(tables) - 1 - distance_sums(tables)
    support = np.where(support.sum(axis=0) > 1e-12, support, 1.0)  # none is supported: all alike
    return _dempster_of_copies(_mixture(tables, support / support.sum(axis=0)), len(tables))


def _pcr6_sequential(tables: Sequence[Table]) -> Table:
    return reduce(lambda a, b: redistribution.pcr6((a, b)), tables)


def _dubois_prade_sequential(tables: Sequence[Table]) -> Table:
    return reduce(lambda a, b: redistribution.dubois_prade((a, b)), tables)


def _mixture(tables: Sequence[Table], shares: Array) -> Table:
    sets = all_sets(tables)
    terms = (table.on(sets) + share for table, share in zip(tables, log(shares), strict=True))
    return Table(tables[0].classes, sets, reduce(np.logaddexp, terms))


def _dempster_of_copies(table: Table, copies: int) -> Table:
    lattice = small_lattice(table.sets, table.classes)
    if lattice is None:
        return _dempster([table] * copies)
    return from_log_commonalities(copies * log_commonalities(table, lattice), lattice).normalised()


RULES.update(
    dempster=_BuiltIn(_dempster),
    conjunctive=_BuiltIn(_conjunctive),
    disjunctive=_BuiltIn(unite),
    yager=_BuiltIn(_yager),
    dubois_prade=_BuiltIn(redistribution.dubois_prade),
    dubois_prade_sequential=_BuiltIn(_dubois_prade_sequential),
    pcr6=_BuiltIn(redistribution.pcr6),
    pcr6_sequential=_BuiltIn(_pcr6_sequential),
    cautious=_BuiltIn(_cautious),
    average=_BuiltIn(_average),
    murphy=_BuiltIn(_murphy),
    deng=_BuiltIn(_deng),
)
