"""The mass function: one type for a single mass or a batch, on any focal sets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from fusion_sim.belief import checks, decomposition, discounting, display, series
from fusion_sim.belief.arithmetic import LINEAR, LOG, LOG_TINY, log, log_floor
from fusion_sim.belief.frame import Frame, Hypothesis, Label
from fusion_sim.belief.log_table import (
    LogTable,
    TableRule,
    broadcast,
    common_shape,
    singletons,
    stack,
)
from fusion_sim.belief.per_class import singleton_values, sum_per_class
from fusion_sim.belief.products import intersect, unite
from fusion_sim.core import extensions
from fusion_sim.core.arrays import Floats, blank, first_to_last, last_to_first


class Mass:
    """An immutable mass function on a frame, or a batch of them.

    Parameters
    ----------
    frame : the classes.
    masses : by class or tuple of classes: numbers, or arrays that make a batch. They must be
        finite, not negative, and sum to 1 within 1e-6.

    Examples
    --------
    >>> frame = Frame(["tank", "truck", "car"])
    >>> m = Mass(frame, {"tank": 0.6, ("tank", "truck"): 0.1, frame.all: 0.3})
    >>> m & m
    Mass({tank}: 0.84, {tank, truck}: 0.07, Ω: 0.09)
    """

    def __init__(self, frame: Frame, masses: Mapping[Hypothesis, ArrayLike]) -> None:
        checks.is_frame(frame)
        if not isinstance(masses, Mapping):
            raise TypeError("masses must map sets to numbers; for arrays see Mass.from_singletons")
        sets = [frame.to_bitmask(hypothesis) for hypothesis in masses]
        checks.distinct(frame, sets)
        values = [np.asarray(value, dtype=float) for value in masses.values()]
        common_shape(*(value.shape for value in values))
        rows = checks.masses(np.array(np.broadcast_arrays(*values)))
        self.frame = frame
        self._table = LogTable(len(frame), (), log(rows)).relabel(sets).pruned()

    @staticmethod
    def _of(frame: Frame, table: LogTable) -> "Mass":
        mass = object.__new__(Mass)
        mass.frame, mass._table = frame, table
        return mass

    # Conversions

    @staticmethod
    def vacuous(frame: Frame, shape: int | tuple[int, ...] = ()) -> "Mass":
        """Total ignorance: all the mass on the frame.

        Parameters
        ----------
        frame : the classes.
        shape : of the batch.
        """
        return Mass(checks.is_frame(frame), {frame.all: np.ones(shape)})

    @staticmethod
    def from_dense(frame: Frame, masses: ArrayLike) -> "Mass":
        """From the masses of all sets.

        Parameters
        ----------
        frame : the C classes.
        masses : (..., 2**C), indexed by bitmask: bit i is class i, and index 0 the empty set.
        """
        count = checks.dense_size(checks.is_frame(frame))
        rows = checks.masses(checks.columns(masses, count, "dense masses"))
        return Mass._of(frame, LogTable(len(frame), tuple(range(count)), log(rows)).pruned())

    def to_dense(self) -> Floats:
        """The masses of all sets, shape (..., 2**C)."""
        return first_to_last(np.exp(self._table.on(tuple(range(checks.dense_size(self.frame))))))

    @staticmethod
    def from_singletons(frame: Frame, masses: ArrayLike) -> "Mass":
        """From masses on the single classes and the frame.

        Parameters
        ----------
        frame : the C classes.
        masses : (..., C + 1), the mass of each class, then that of the frame.
        """
        classes = len(checks.is_frame(frame))
        rows = checks.masses(checks.columns(masses, classes + 1, "singleton masses"))
        table = LogTable(classes, (*singletons(classes), (1 << classes) - 1), log(rows))
        return Mass._of(frame, table if classes > 1 else table.relabel(table.sets))

    def to_singletons(self) -> Floats:
        """The inverse of `from_singletons`; an error if any other set has mass."""
        classes, sets, logs = self._table
        others = [i for i, s in enumerate(sets) if s.bit_count() not in (1, classes)]
        for i in others:
            if (logs[i] > -np.inf).any():
                labels = self.frame.from_bitmask(sets[i])
                raise ValueError(f"{labels} has mass, but is neither one class nor the whole frame")
        own = singleton_values(logs, sets, classes, -np.inf)
        rest = self._table.row(self._table.omega) if classes > 1 else np.full(self.shape, -np.inf)
        return first_to_last(np.exp(np.concatenate([own, rest[None]])))

    def to_dict(self) -> dict[tuple[Label, ...], Floats]:
        """The focal sets and their masses, as the constructor takes them."""
        _, sets, logs = self._table.pruned()
        return dict(zip(map(self.frame.from_bitmask, sets), np.exp(logs), strict=True))

    @staticmethod
    def from_weights(
        frame: Frame, weights: ArrayLike, sets: Sequence[Hypothesis] | None = None
    ) -> "Mass":
        """Dempster's combination of the simple masses `m(sets[j]) = 1 − exp(−weights[..., j])`.

        Parameters
        ----------
        frame : the classes.
        weights : (..., sets). Negative ones are allowed if the result is a mass.
        sets : by default the single classes.

        Examples
        --------
        >>> Mass.from_weights(Frame(["a", "b"]), [np.log(4), 0])
        Mass({a}: 0.75, Ω: 0.25)
        """
        bitmasks = checks.weight_sets(checks.is_frame(frame), sets)
        rows = checks.weights(checks.columns(weights, len(bitmasks), "weights"))
        return Mass._of(frame, decomposition.compose(rows, bitmasks, len(frame)))

    def to_weights(self, sets: Sequence[Hypothesis] | None = None) -> Floats:
        """The inverse of `from_weights`; an error if the mass is dogmatic or needs other sets.

        Parameters
        ----------
        sets : those to give weights for; by default the single classes.
        """
        bitmasks = checks.weight_sets(self.frame, sets)
        checks.distinct(self.frame, bitmasks)
        weights = decomposition.decompose(self._table, bitmasks)
        if missing := weights.keys() - set(bitmasks):
            labels = self.frame.from_bitmask(min(missing))
            raise ValueError(f"the mass needs a weight on other sets, such as {labels}")
        return first_to_last(
            np.reshape([weights[s] for s in bitmasks], (len(bitmasks), *self.shape))
        )

    def decompose(self) -> tuple[tuple[tuple[Label, ...], ...], Floats]:
        """The canonical decomposition: the sets and weights that `from_weights` rebuilds from."""
        weights = decomposition.decompose(self._table)
        rows = np.reshape(list(weights.values()), (len(weights), *self.shape))
        return tuple(map(self.frame.from_bitmask, weights)), first_to_last(rows)

    # Set functions

    def mass(self, hypothesis: Hypothesis) -> Floats:
        """The mass of exactly this set.

        Parameters
        ----------
        hypothesis : a class, or a collection of classes; `()` is the empty set.
        """
        return np.exp(self._table.row(self.frame.to_bitmask(hypothesis)))

    def ignorance(self) -> Floats:
        """The mass on the whole frame."""
        return np.exp(self._table.row(self._table.omega))

    def belief(self, hypothesis: Hypothesis | None = None) -> Floats:
        """The mass that implies the hypothesis.

        Parameters
        ----------
        hypothesis : a class or a collection of them; if left out, each class, giving (..., C).
        """
        if hypothesis is None:
            classes, sets, logs = self._table
            return first_to_last(np.exp(singleton_values(logs, sets, classes, -np.inf)))
        a = self.frame.to_bitmask(hypothesis)
        return self._total(lambda b: b != 0 and a & b == b)

    def plausibility(self, hypothesis: Hypothesis | None = None) -> Floats:
        """The mass that allows the hypothesis.

        Parameters
        ----------
        hypothesis : a class or a collection of them; if left out, each class, giving (..., C).
        """
        if hypothesis is None:
            classes, sets, logs = self._table
            return first_to_last(
                np.minimum(sum_per_class(np.exp(logs), sets, classes, LINEAR), 1.0)
            )
        a = self.frame.to_bitmask(hypothesis)
        return self._total(lambda b: a & b != 0)

    def commonality(self, hypothesis: Hypothesis | None = None) -> Floats:
        """The mass of the sets that hold the hypothesis.

        Parameters
        ----------
        hypothesis : a class or a collection of them; if left out, each class, giving (..., C).
        """
        if hypothesis is None:
            return self.plausibility()
        a = self.frame.to_bitmask(hypothesis)
        return self._total(lambda b: a & b == a)

    def log_plausibility(self) -> Floats:
        """The logarithm of each class's plausibility, without underflow, shape (..., C)."""
        classes, sets, logs = self._table
        if sets[-1] == self._table.omega and log_floor(logs) > LOG_TINY:
            return log(self.plausibility())
        return first_to_last(np.minimum(sum_per_class(logs, sets, classes, LOG), 0.0))

    def probability(self, transform: str = "pignistic") -> Floats:
        """Class probabilities, shape (..., C).

        Parameters
        ----------
        transform : "pignistic" shares each mass equally among its classes; "plausibility" rescales
            the plausibilities, and is the transform that commutes with Dempster's rule.
        """
        if transform not in ("pignistic", "plausibility"):
            raise ValueError(f"unknown transform {transform!r}; use 'pignistic' or 'plausibility'")
        classes, sets, logs = self._table if self._table.sets[0] else self._table.normalised()
        shares = np.exp(logs)
        if transform == "pignistic":
            np.divide(shares.T, [s.bit_count() for s in sets], out=shares.T)
        scores = sum_per_class(shares, sets, classes, LINEAR)
        scores /= scores.sum(axis=0)
        return first_to_last(scores)

    def _total(self, counts: Callable[[int], bool]) -> Floats:
        rows = [i for i, bitmask in enumerate(self._table.sets) if counts(bitmask)]
        total: Floats = np.minimum(np.exp(self._table.logs[rows]).sum(axis=0), 1.0)
        return total

    # Revision

    def normalize(self) -> "Mass":
        """Remove the mass on the empty set and rescale the rest."""
        return Mass._of(self.frame, self._table.normalised())

    def condition(self, hypothesis: Hypothesis) -> "Mass":
        """Dempster's conditioning on the news that the truth is in `hypothesis`.

        Parameters
        ----------
        hypothesis : a class, or a collection of classes.
        """
        a = self.frame.to_bitmask(hypothesis)
        return Mass._of(
            self.frame, self._table.relabel([a & b for b in self._table.sets])
        ).normalize()

    def discount(self, reliability: ArrayLike) -> "Mass":
        """Keep a share of every mass and move the rest to the frame.

        Parameters
        ----------
        reliability : that share, from 0 to 1. It broadcasts against the batch.
        """
        table = discounting.discount(self._table, checks.reliability(reliability))
        return Mass._of(self.frame, table)

    def discount_by_age(self, age: ArrayLike, half_life: ArrayLike) -> "Mass":
        """Discount with the reliability 2^(−age / half_life).

        Parameters
        ----------
        age, half_life : in the same unit. Both broadcast against the batch.
        """
        return self.discount(discounting.reliability_at(age, half_life))

    def discount_by_context(self, reliabilities: Mapping[Hypothesis, ArrayLike]) -> "Mass":
        """Discount by the source's reliability given that the truth is in each class or set.

        Parameters
        ----------
        reliabilities : r by class or set A. With weight 1 − r, A joins every focal set.
        """
        contexts = [
            (self.frame.to_bitmask(context), checks.reliability(reliability))
            for context, reliability in reliabilities.items()
        ]
        if not all(context for context, _ in contexts):
            raise ValueError("a context must hold at least one class")
        return Mass._of(self.frame, discounting.discount_contexts(self._table, contexts))

    def coarsen(self, groups: Mapping[Label, Hypothesis]) -> "Mass":
        """Move to a frame of groups; a set becomes the groups that it meets.

        Parameters
        ----------
        groups : the classes of each group, by its name. Each class is in exactly one.
        """
        parts = self.frame.partition(groups.values())
        sets = [sum(1 << i for i, p in enumerate(parts) if p & s) for s in self._table.sets]
        return Mass._of(Frame(groups), self._table.relabel(sets)._replace(classes=len(parts)))

    def refine(self, frame: Frame, groups: Mapping[Label, Hypothesis]) -> "Mass":
        """Move to a finer frame; a set becomes the union of its finer classes.

        Parameters
        ----------
        frame : the finer classes.
        groups : the finer classes of each present class.
        """
        if set(groups) != set(self.frame):
            raise ValueError(f"groups must have the keys {list(self.frame)}, not {list(groups)}")
        parts = checks.is_frame(frame).partition(groups[label] for label in self.frame)
        sets = [sum(p for i, p in enumerate(parts) if s >> i & 1) for s in self._table.sets]
        return Mass._of(frame, self._table.relabel(sets)._replace(classes=len(frame)))

    # Combination

    def __and__(self, other: "Mass") -> "Mass":
        """Dempster's rule."""
        if not isinstance(other, Mass):
            return NotImplemented
        frame, tables = unpack((self, other))
        return Mass._of(frame, intersect(tables, normalise=True))

    def __or__(self, other: "Mass") -> "Mass":
        """The disjunctive rule."""
        if not isinstance(other, Mass):
            return NotImplemented
        frame, tables = unpack((self, other))
        return Mass._of(frame, unite(tables))

    def combine_along(self, axis: int = 0, rule: str = "dempster") -> "Mass":
        """Combine the items along a batch axis, which disappears.

        Parameters
        ----------
        axis : of the batch.
        rule : a name in `RULES`.
        """
        table = series.combine_along(self._table, axis, rule, self._on_tables(rule))
        return Mass._of(self.frame, table)

    def accumulate(self, axis: int = 0, rule: str = "dempster") -> "Mass":
        """Item k along the axis becomes the combination of items 0 to k.

        Parameters
        ----------
        axis : of the batch.
        rule : a name in `RULES`.
        """
        table = series.accumulate(self._table, axis, rule, self._on_tables(rule))
        return Mass._of(self.frame, table)

    def _on_tables(self, rule: str) -> TableRule:
        function = extensions.load("rule", rule)
        return lambda tables: function([Mass._of(self.frame, t) for t in tables])._table

    # Batches

    @property
    def shape(self) -> tuple[int, ...]:
        """The batch shape; () for a single mass."""
        return self._table.shape

    @staticmethod
    def stack(masses: Iterable["Mass"], axis: int = 0) -> "Mass":
        """Join masses along a new batch axis.

        Parameters
        ----------
        masses : on one frame, with shapes that broadcast.
        axis : where the new axis goes.
        """
        frame, tables = unpack(masses)
        axis = normalize_axis_index(axis, len(tables[0].shape) + 1)
        return Mass._of(frame, stack(tables, axis))

    def reshape(self, *shape: Any) -> "Mass":
        """The same items in another batch shape.

        Parameters
        ----------
        *shape : as in NumPy.
        """
        new = np.empty(self.shape, dtype=bool).reshape(*shape).shape
        logs = self._table.logs.reshape(len(self._table.sets), *new)
        return Mass._of(self.frame, self._table._replace(logs=logs))

    def __getitem__(self, index: Any) -> "Mass":
        """Index the batch axes as NumPy does."""
        index = index if isinstance(index, tuple) else (index,)
        if any(isinstance(part, str) for part in index):
            raise TypeError("indexing selects batch items; for the mass of a set use .mass(...)")
        blank(self.shape, bool)[index]  # a bad index fails here, naming batch axes only
        logs = last_to_first(first_to_last(self._table.logs)[(*index, slice(None))])
        return Mass._of(self.frame, self._table._replace(logs=logs))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single mass has no batch axis")
        return self.shape[0]

    def __iter__(self) -> Iterator["Mass"]:
        logs = self._table.logs
        return (
            Mass._of(self.frame, self._table._replace(logs=logs[:, i])) for i in range(len(self))
        )

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return display.as_text(self.frame, self._table)

    def _repr_html_(self) -> str:
        return display.as_html(self.frame, self._table)


def unpack(masses: Iterable[Mass]) -> tuple[Frame, Sequence[LogTable]]:
    """The frame that the masses share, and their tables broadcast to one shape."""
    masses = list(masses)
    if not masses:
        raise ValueError("at least one mass is needed")
    for mass in masses:
        if not isinstance(mass, Mass):
            raise TypeError(f"expected a Mass, not {type(mass).__name__}")
        if mass.frame is not masses[0].frame and mass.frame != masses[0].frame:
            raise ValueError(f"the frames differ: {masses[0].frame} and {mass.frame}")
    return masses[0].frame, broadcast([mass._table for mass in masses])


Rule: TypeAlias = Callable[[Sequence[Mass]], Mass]


def on_masses(function: TableRule) -> Rule:
    """Decorate a rule on tables of one shape, to make it a rule on masses that pickles by name."""

    @wraps(function)
    def rule(masses: Sequence[Mass]) -> Mass:
        frame, tables = unpack(masses)
        return Mass._of(frame, function(tables))

    return rule
