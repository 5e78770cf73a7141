"""Fitted models as plain arrays, which predict without the library that fitted them.

Each checks its arrays when it is made, since they may come from a file.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logsumexp, softmax

from fusion_sim.core.arrays import Floats, Integers

_LEAF = -1  # scikit-learn has this in place of a child
_WALKS = 1 << 14  # pairs of a row and a tree that are walked together, so as to stay in the cache
_STRIDE = 4  # levels that are descended between two searches for the walks that have ended


class PlainModel(ABC):
    """What `ProbabilityAdapter` needs of a fitted estimator."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many features it reads."""

    @abstractmethod
    def _probabilities(self, rows: Floats) -> Floats:
        """(rows, classes)"""

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = np.asarray(X, np.float64)
        if rows.shape[1:] != (self.width,):
            raise ValueError(f"a model of {self.width} feature(s) was given {rows.shape[1:]}")
        return self._probabilities(rows)


@dataclass(frozen=True, eq=False, repr=False)
class Scaled(PlainModel):
    """A model that reads (x − mean) / scale."""

    mean: Floats  # (features,)
    scale: Floats
    model: PlainModel

    def __post_init__(self) -> None:
        _require_numbers((self.model.width,), self.mean, self.scale)
        _require(bool((self.scale > 0).all()), "a scale is not positive")

    @property
    def width(self) -> int:
        return len(self.mean)

    def _probabilities(self, rows: Floats) -> Floats:
        return self.model.predict_proba((rows - self.mean) / self.scale)


@dataclass(frozen=True, eq=False, repr=False)
class Linear(PlainModel):
    """The softmax of linear scores. A single score is the log-odds of the second of two classes."""

    weights: Floats  # (scores, features)
    intercept: Floats  # (scores,)
    one_against_rest: bool = False  # each score is its class's log-odds against all the others

    def __post_init__(self) -> None:
        _require_numbers((len(self.weights), self.width), self.weights)
        _require_numbers((len(self.weights),), self.intercept)

    @property
    def width(self) -> int:
        return int(self.weights.shape[-1])

    def _probabilities(self, rows: Floats) -> Floats:
        scores = rows @ self.weights.T + self.intercept
        if len(self.weights) == 1:
            second = expit(scores)
            return np.hstack([1 - second, second])
        if self.one_against_rest:
            scores = -np.logaddexp(0, -scores)  # the log of each one's probability
        return np.asarray(softmax(scores, axis=1))


@dataclass(frozen=True, eq=False, repr=False)
class Gaussians(PlainModel):
    """Naive Bayes: within a class, the features are normal and independent."""

    means: Floats  # (classes, features)
    variances: Floats
    priors: Floats  # (classes,)

    def __post_init__(self) -> None:
        _require_numbers((len(self.means), self.width), self.means, self.variances)
        _require_numbers((len(self.means),), self.priors)
        _require(bool((self.variances > 0).all()), "a variance is not positive")
        _require(bool((self.priors >= 0).all() and self.priors.any()), "the priors are no shares")

    @property
    def width(self) -> int:
        return int(self.means.shape[-1])

    def _probabilities(self, rows: Floats) -> Floats:
        densities = [
            -0.5 * np.log(2 * np.pi * variance).sum()
            - 0.5 * ((rows - mean) ** 2 / variance).sum(axis=1)
            for mean, variance in zip(self.means, self.variances, strict=True)
        ]
        with np.errstate(divide="ignore"):
            joint = np.log(self.priors) + np.array(densities).T
        return np.asarray(np.exp(joint - logsumexp(joint, axis=1, keepdims=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Forest(PlainModel):
    """The mean of decision trees, whose nodes are numbered through all of them."""

    features: int
    roots: Integers  # (trees,)
    children: Integers  # (nodes, 2) where to go up to the threshold, and above it. A leaf stays.
    feature: Integers  # (nodes,)
    threshold: Floats  # (nodes,)
    shares: Floats  # (nodes, classes) the probabilities at a leaf

    def __post_init__(self) -> None:
        nodes = len(self.shares)
        _require_numbers((nodes, self.shares.shape[-1]), self.shares)
        _require_numbers((nodes,), self.threshold)
        _require_indices((max(len(self.roots), 1),), self.roots, nodes)
        _require_indices((nodes, 2), self.children, nodes)
        _require_indices((nodes,), self.feature, self.features)
        onwards = self.children - np.arange(nodes)[:, None]
        ends = (onwards > 0).all(axis=1) | (onwards == 0).all(axis=1)
        _require(bool(ends.all()), "a decision tree goes round in a circle")
        _require(bool((self.shares >= 0).all()), "a leaf has a negative share")

    @classmethod
    def of(cls, features: int, trees: Sequence[tuple[NDArray[Any], Floats]]) -> Self:
        """From each tree's table of nodes, as scikit-learn has it, and their shares."""
        tables, shares = zip(*trees, strict=True)
        sizes = np.array([len(each) for each in tables], np.int64)
        roots, nodes = sizes.cumsum() - sizes, np.concatenate(tables)
        is_leaf = (nodes["left_child"] == _LEAF)[:, None]
        children = np.column_stack([nodes["left_child"], nodes["right_child"]])
        children = children + roots.repeat(sizes)[:, None]
        return cls(
            features=features,
            roots=roots,
            children=np.where(is_leaf, np.arange(len(nodes))[:, None], children),
            feature=np.where(is_leaf[:, 0], 0, nodes["feature"]).astype(np.int64),
            threshold=nodes["threshold"].copy(),
            shares=np.concatenate(shares) * is_leaf,  # zeros take no room in the file
        )

    @property
    def width(self) -> int:
        return self.features

    def _probabilities(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            narrow = rows.astype(np.float32)  # as the trees saw their training rows
        total = np.zeros((len(rows), self.shares.shape[1]))
        for start in range(0, len(rows), _WALKS):
            some = slice(start, start + _WALKS)
            together = _WALKS // len(narrow[some])
            for first in range(0, len(self.roots), together):
                leaves = self._leaves(narrow[some], self.roots[first : first + together])
                total[some] += self.shares.take(leaves, axis=0).sum(axis=0)
        return total / len(self.roots)

    def _leaves(self, rows: NDArray[np.float32], roots: Integers) -> Integers:
        """(trees, rows) where each row ends in each tree."""
        values, children = rows.ravel(), self.children.ravel()
        node = roots.repeat(len(rows))
        row_start = np.tile(np.arange(len(rows)) * self.features, len(roots))
        leaves, walks = np.empty_like(node), np.arange(len(node))
        while len(walks):
            for _ in range(_STRIDE):
                above = values.take(row_start + self.feature.take(node)) > self.threshold.take(node)
                before, node = node, children.take(2 * node + above)
            leaves[walks] = node
            moving = np.flatnonzero(node != before)
            walks, node, row_start = walks.take(moving), node.take(moving), row_start.take(moving)
        return leaves.reshape(len(roots), len(rows))


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _require_numbers(shape: tuple[int, ...], *arrays: Floats) -> None:
    for each in arrays:
        _require(each.shape == shape and each.size > 0, "a model's arrays do not fit together")
        _require(bool(np.isfinite(each).all()), "a model holds a number that is not finite")


def _require_indices(shape: tuple[int, ...], indices: Integers, count: int) -> None:
    _require(indices.shape == shape and indices.dtype == np.int64, "a tree's arrays do not fit")
    _require(
        bool(((indices >= 0) & (indices < count)).all()), "a decision tree points outside itself"
    )
