"""The joint node: three classifiers that fail in different ways, weighed on held-out rows.

A pooled K-NN suits features that vary smoothly, and extra trees (Geurts, Ernst and Wehenkel 2006)
those that are few, coarse or mostly useless. With little data, linear discriminants beat both. So

    flexible = a · K-NN + b · trees,    score = share · flexible + (1 − share) · c · linear,

where each term is a log-likelihood. The factors a, b and c minimise the held-out log-loss, under a
normal prior around ½, ½ and 1. The share is the chance that the flexible scores are the better.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.correction import row_shares
from fusion_sim.classify.discriminant import Discriminant, held_out_discriminant
from fusion_sim.classify.embedding import METRIC_FEATURES, Embedding
from fusion_sim.classify.held_out import dealt, effective_cases, gain_in_errors
from fusion_sim.classify.kernel import log_loss
from fusion_sim.classify.plain_models import Forest
from fusion_sim.classify.pooled import PooledEvidentialKNN, weights_of
from fusion_sim.classify.sufficiency import groups_per_class
from fusion_sim.classify.validation import require, require_count, require_up_to
from fusion_sim.core.arrays import Floats, Integers

PARTS = 5  # each tree is grown without one of them
LEAF_SHARES = 50_000  # the most that a tree holds, about: its leaves times the classes


class EvidentialEnsemble(EvidentialClassifier):
    """A pooled K-NN, extra trees and linear discriminants, weighed by their held-out log-loss.

    All classes count alike, so its weights are log-likelihoods that need no correction. Beyond the
    reach of the library, the mass moves to the frame.

    Parameters
    ----------
    knn : parameters of the `PooledEvidentialKNN`, which otherwise has K = 24 and its quick spaces.
    n_trees : how many trees are grown; 0 leaves them out.
    tree_floor : this much probability is spread over the classes, so that the trees veto none.
    linear_floor : the least likelihood that the discriminants give a class, over the best one's.
    spread : the standard deviation of the prior on each classifier's factor.
    random_state : the seed of the trees and of the K-NN.

    Attributes
    ----------
    factors_ : (3,) what the scores of the K-NN, the trees and the discriminants count for.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> EvidentialEnsemble().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        knn: Mapping[str, Any] | None = None,
        n_trees: int = 100,
        tree_floor: float = 0.2,
        linear_floor: float = 1e-6,
        spread: float = 0.25,
        random_state: int | None = 0,
    ) -> None:
        self.knn = knn
        self.n_trees = n_trees
        self.tree_floor = tree_floor
        self.linear_floor = linear_floor
        self.spread = spread
        self.random_state = random_state

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        if self.n_trees != 0:
            require_count("n_trees", self.n_trees, optional=False)
        require_up_to("tree_floor", self.tree_floor, 1)
        require_up_to("linear_floor", self.linear_floor, 1)
        require_up_to("spread", self.spread, 100)
        require(isinstance(self.knn, Mapping | None), "knn", self.knn, "a map of parameters")
        groups = np.arange(len(y)) if groups is None else groups
        self.knn_ = PooledEvidentialKNN(24, self.random_state, "quick", balanced=True)
        self.knn_.set_params(**(self.knn or {}))
        by_knn, familiarity = self.knn_.fit(X, y, groups).held_out_judged_
        held_out = np.stack([by_knn, 0 * by_knn, 0 * by_knn])
        self.trees_ = self.discriminant_ = None
        if self.n_trees:
            self.trees_, held_out[1] = Trees.grown(
                X, y, groups, self.n_trees, self.tree_floor, self.random_state
            )
        if X.shape[1] <= METRIC_FEATURES:
            self.discriminant_ = Discriminant.fitted(X, y, len(self.classes_), self.linear_floor)
            held_out[2] = held_out_discriminant(X, y, groups, self.linear_floor)
        # A row whose class has no member outside its group says nothing about whom to trust.
        telling = groups_per_class(y, groups)[y] > 1
        self.factors_ = self._weighed(held_out[:, telling], y[telling], groups[telling])
        self.held_out_weights_ = self._summed(held_out, familiarity)

    def _weighed(self, scores: Floats, y: Integers, groups: Integers) -> Floats:
        """From each classifier's held-out scores, (3, rows, classes)."""
        by_class = np.ascontiguousarray(scores.swapaxes(1, 2))
        importance = row_shares(y, balanced=True) if len(y) else np.zeros(0)
        # Rows of one class in one group share their errors, and count as one case.
        cases = importance * len(np.unique(groups * len(self.classes_) + y))
        flexible, flexible_loss = _factors(by_class[:2], y, cases, self.spread)
        if self.discriminant_ is None:
            return np.append(flexible, 0)
        linear, linear_loss = _factors(by_class[2:], y, cases, self.spread)
        # Each factor that was fitted on these very rows is charged one unit of log-loss (Akaike).
        fitted = np.count_nonzero(self.knn_.view_weights_) + 1
        charge = fitted / max(effective_cases(np.bincount(y)), 1)
        share = ndtr(
            gain_in_errors(linear_loss - flexible_loss - charge, groups, importance * len(y))
        )
        return np.append(share * flexible, (1 - share) * linear)

    def _weights(self, X: Floats) -> Floats:
        by_knn, familiarity = self.knn_.judge(X)
        others = (each(X) if each else 0 * by_knn for each in (self.trees_, self.discriminant_))
        return self._summed(np.stack([by_knn, *others]), familiarity)

    def _summed(self, scores: Floats, familiarity: Floats) -> Floats:
        return weights_of((self.factors_[:, None, None] * scores).sum(axis=0), familiarity)


def _factors(scores: Floats, y: Integers, cases: Floats, spread: float) -> tuple[Floats, Floats]:
    """The factors on `scores`, (classifiers, classes, rows), and each row's loss under them."""
    even = np.full(len(scores), 1 / len(scores))

    def objective(factors: Floats) -> tuple[float, Floats]:
        losses, by_score = log_loss(np.tensordot(factors, scores, 1), y)
        moved = (factors - even) / spread
        gradient = np.tensordot(scores, by_score * cases) + moved / spread
        return losses @ cases + moved @ moved / 2, gradient

    best = minimize(objective, even, jac=True, bounds=[(0, None)] * len(even), tol=1e-9).x
    return best, log_loss(np.tensordot(best, scores, 1), y)[0]


@dataclass(frozen=True)
class Trees:
    """Extra trees that give log-likelihoods."""

    z_scores: Embedding  # as trees compare in single precision
    columns: Integers  # in an order that does not depend on the table's
    forest: Forest
    rows: Integers  # (classes,) in the library
    floor: float

    @classmethod
    def grown(
        cls, X: Floats, y: Integers, groups: Integers, count: int, floor: float, seed: int | None
    ) -> tuple[Self, Floats]:
        """With each row's scores by the trees that were grown without its part."""
        from sklearn.tree import ExtraTreeClassifier  # slow, and of no use without a table

        z_scores, rows = Embedding.z_scored(X), np.bincount(y)
        points = z_scores(X)
        # By the variance of their class means; equal for any order of rows, classes and columns.
        means = np.eye(len(rows))[y].T @ points / rows[:, None]
        columns = np.lexsort([np.abs(points).mean(axis=0).round(9), means.var(axis=0).round(9)])
        points = np.asfortranarray(points[:, columns], np.float32)

        part, random = dealt(y, groups, PARTS), np.random.RandomState(seed)
        parts, leaf = part.max() + 1, 1 + len(y) * len(rows) // LEAF_SHARES
        shares, trees = np.zeros((len(y), len(rows))), []
        for number in range(parts):
            left_out = (part == number) & (parts > 1)
            queries = np.ascontiguousarray(points[left_out])
            for _ in range(number, count, parts):
                tree = ExtraTreeClassifier(min_samples_leaf=leaf, random_state=random)
                trees.append(tree.fit(points, y, 1.0 - left_out, check_input=False).tree_)
                shares[left_out] += trees[-1].value[trees[-1].apply(queries), 0]
        tables = [(each.__getstate__()["nodes"], each.value[:, 0]) for each in trees]
        grown = cls(z_scores, columns, Forest.of(len(columns), tables), rows, floor)
        return grown, grown._scores(shares)

    def __call__(self, X: Floats) -> Floats:
        return self._scores(self.forest.predict_proba(self.z_scores(X)[:, self.columns]))

    def _scores(self, shares: Floats) -> Floats:
        likelihoods = shares / self.rows + np.finfo(float).tiny  # of a row that no tree judged
        likelihoods /= likelihoods.sum(axis=1, keepdims=True)
        return np.asarray(np.log(likelihoods + self.floor / len(self.rows)))
