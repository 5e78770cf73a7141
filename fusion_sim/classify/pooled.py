"""An evidential K-NN that pools several views of the neighbourhood, in several spaces."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import compress
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtr
from sklearn.utils import check_random_state

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.discriminant import Discriminant, held_out_discriminant
from fusion_sim.classify.embedding import METRIC_FEATURES, METRIC_FLOOR, Embedding, times
from fusion_sim.classify.held_out import PARTS, gain_in_errors, held_out_folds
from fusion_sim.classify.kernel import log_loss
from fusion_sim.classify.neighbours import BLOCK, NeighbourSearch
from fusion_sim.classify.spaces import Ranks, rotated, stretched
from fusion_sim.classify.sufficiency import groups_per_class, sufficiency
from fusion_sim.classify.validation import require_count, require_one_of
from fusion_sim.classify.views import VIEWS, view_scores
from fusion_sim.core.arrays import Floats, Integers

POOL_ROWS = 4000  # held-out rows that the pool is fitted on, at most
POOL_PULL = 0.1  # towards equal say for all views
QUICK_SAMPLE = 1000
MIN_REACH = 0.25  # standard deviations; a library of duplicates would otherwise reach nowhere

Learner = Callable[[Floats, Integers, Integers], Floats]


class PooledEvidentialKNN(EvidentialClassifier):
    """Evidence from five views of the K nearest rows, in each of four spaces.

    For each class, the views are the distance to its nearest member, its count, the distances to
    the affine hulls of its nearest three and of all its members, and a local linear regression.
    The spaces are the z-scores, and three learned by neighbourhood components analysis: stretched
    z-scores, stretched ranks, and a full linear map. Each view is a source of evidence. Dempster's
    rule adds their weights, each scaled by a non-negative factor that is fitted by held-out
    log-loss. Beyond the reach of the library, the mass moves to the frame.

    Parameters
    ----------
    n_neighbors : K, the size of the neighbourhood that the views share.
    random_state : the seed that deals rows into parts, samples them and breaks ties of distance.
    learn_spaces : False keeps to the z-scores. "quick" takes two spaces: Fisher's discriminant, and
        ranks stretched on a smaller sample. Both are several times quicker than True.
    balanced : take the library's class shares out of the evidence, as fusion needs.
    linear : average with linear discriminants, by the chance that they are the better.

    Attributes
    ----------
    view_weights_ : (spaces, views) the factors, in the orders given above.
    discriminant_, linear_weight_ : the linear discriminants or None, and their factor.
    intercept_ : (C,) a score for each class that does not depend on the neighbours.
    reach_ : the distance, in the first space, within which 99% of held-out rows have a neighbour.
        Evidence is halved at twice that distance.
    held_out_judged_ : what `judge` gives for each training row, with its group left out.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> pooled = PooledEvidentialKNN().fit(X[::2], y[::2])
    >>> pooled.score(X[1::2], y[1::2]) > 0.9
    True
    >>> pooled.predict_mass([[50, 50, 50, 50]]).to_singletons().round(3)
    array([[0., 0., 0., 1.]])
    """

    discriminant_: Discriminant | None = None
    linear_weight_ = 0.0

    def __init__(
        self,
        n_neighbors: int = 32,
        random_state: int | None = 0,
        learn_spaces: bool | Literal["quick"] = True,
        balanced: bool = False,
        linear: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.learn_spaces = learn_spaces
        self.balanced = balanced
        self.linear = linear

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        require_count("n_neighbors", self.n_neighbors, optional=False)
        require_one_of("learn_spaces", self.learn_spaces, [True, False, "quick"])
        require_one_of("balanced", self.balanced, [True, False])
        require_one_of("linear", self.linear, [True, False])
        # Sorted before it is shuffled, the library does not depend on the order that it came in.
        order = check_random_state(self.random_state).permutation(np.lexsort([y, *X.T[::-1]]))
        self._place = np.argsort(order)
        X, y, groups = X[order], y[order], np.arange(len(y)) if groups is None else groups[order]
        varies = np.any(X[0] != X, axis=0)
        self._columns = np.flatnonzero(varies) if varies.any() else np.array([0])
        X = X.take(self._columns, axis=1)

        self._spaces = [_Space(*plan, X, y, groups, self.n_neighbors) for plan in self._plans(X)]

        # A row whose class has no member outside its group says nothing about which view to trust.
        rows = np.flatnonzero(groups_per_class(y, groups)[y] > 1)[:POOL_ROWS]
        scores, nearest = _joined([space.held_out(rows) for space in self._spaces])
        factors, self.intercept_ = _fit_pool(scores, y[rows])
        self.discriminant_, self._held_out_linear = None, np.zeros((len(y), 1))
        if self.linear and X.shape[1] <= METRIC_FEATURES:
            held_out, self.discriminant_ = (
                held_out_discriminant(X, y, groups),
                Discriminant.fitted(X, y, len(self.classes_)),
            )
            pooled = scores @ factors + self.intercept_
            share, factor = _beside_linear(
                pooled, len(factors), held_out[rows], y[rows], groups[rows]
            )
            self.linear_weight_ = (1 - share) * (1 + sufficiency(y, groups) * (factor - 1))
            self.intercept_ = share * self.intercept_ + (1 - share) * np.log(np.bincount(y))
            factors, self._held_out_linear = share * factors, held_out
        if self.balanced:
            self.intercept_ -= np.log(np.bincount(y))
        self.view_weights_ = factors.reshape(-1, len(VIEWS))
        self.reach_ = max(float(np.quantile(nearest, 0.99)), MIN_REACH) if len(rows) else 1.0
        self._pool_rows = rows
        self._pool_judged = self._pooled(scores, nearest, self._held_out_linear[rows])
        self.__dict__.pop("held_out_judged_", None)

    def _plans(self, X: Floats) -> list[tuple[Callable[[Floats], Floats], Learner | None]]:
        """The first space must keep far queries far, which ranks do not."""
        z_scores = Embedding.z_scored(X)
        if not self.learn_spaces:
            return [(z_scores, None)]
        ranks = Ranks.of(X)
        if self.learn_spaces == "quick":
            return [(z_scores, _fisher), (ranks, partial(stretched, sample=QUICK_SAMPLE))]
        return [(z_scores, None), (z_scores, stretched), (ranks, stretched), (z_scores, rotated)]

    @cached_property
    def held_out_judged_(self) -> tuple[Floats, Floats]:
        n = len(self._place)
        scores, familiarity = np.empty((n, len(self.classes_))), np.empty(n)
        scores[self._pool_rows], familiarity[self._pool_rows] = self._pool_judged
        for rows in self._batches(np.setdiff1d(self._place, self._pool_rows)):
            views = _joined([space.held_out(rows) for space in self._spaces])
            scores[rows], familiarity[rows] = self._pooled(*views, self._held_out_linear[rows])
        return scores[self._place], familiarity[self._place]

    @cached_property
    def held_out_weights_(self) -> Floats:
        return weights_of(*self.held_out_judged_)

    def judge(self, X: Floats) -> tuple[Floats, Floats]:
        """The pooled scores (n, C), and each row's familiarity (n,): 1 near the library, 0 far off.

        Parameters
        ----------
        X : (n, features) an array of finite numbers, which is not checked.
        """
        X = X.take(self._columns, axis=1)
        scores, familiarity = np.empty((len(X), len(self.classes_))), np.empty(len(X))
        for rows in self._batches(np.arange(len(X))):
            linear = self.discriminant_(X[rows]) if self.discriminant_ else 0.0
            scores[rows], familiarity[rows] = self._pooled(*self._views(X[rows]), linear)
        return scores, familiarity

    def _weights(self, X: Floats) -> Floats:
        return weights_of(*self.judge(X))

    def _views(self, X: Floats) -> tuple[Floats, Floats]:
        """As `_joined` gives them, but skipping the views and spaces whose factors are zero."""
        scores = np.zeros((len(X), len(self.classes_), *self.view_weights_.shape))
        for place, space in enumerate(self._spaces):
            wanted = list(compress(VIEWS, self.view_weights_[place]))
            if place == 0:
                scores[:, :, place], nearest = space.scores(X, wanted)
            elif wanted:
                scores[:, :, place], _ = space.scores(X, wanted)
        return scores.reshape(*scores.shape[:2], -1), nearest

    def _batches(self, rows: Integers) -> list[Integers]:
        size = max(4 * BLOCK // (len(self.classes_) * self.view_weights_.size), 1)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _pooled(
        self, scores: Floats, nearest: Floats, linear: Floats | float
    ) -> tuple[Floats, Floats]:
        total = scores @ self.view_weights_.ravel() + self.linear_weight_ * linear + self.intercept_
        with np.errstate(divide="ignore"):  # 1 / (1 + (nearest / (2·reach))⁸), without overflow
            familiarity = expit(-8 * np.log(nearest / (2 * self.reach_)))
        return total, familiarity


def weights_of(scores: Floats, familiarity: Floats) -> Floats:
    """Weights of evidence: each class's lead over the last, damped where the row is unfamiliar."""
    weights: Floats = (scores - scores.min(axis=1, keepdims=True)) * familiarity[:, None]
    return weights


class _Space:
    """The library under `prepare`, followed by the linear map that `learn` gives, if any.

    Rows look better in a space that was learned from them, and the pool would trust it too much.
    So a held-out row is seen in a space learned without its part.
    """

    def __init__(
        self,
        prepare: Callable[[Floats], Floats],
        learn: Learner | None,
        X: Floats,
        y: Integers,
        groups: Integers,
        k: int,
    ) -> None:
        self.prepare, self.y, self.groups, self.k = prepare, y, groups, min(k, len(y))
        self.points = points = prepare(X)
        self.linear = np.ones(X.shape[1])
        self.parts = [(np.arange(len(y)), self.linear)]
        if learn is not None and len(y) > 1:
            self.linear = learn(points, y, groups)
            self.parts = [
                (test, learn(points[train], y[train], groups[train]))
                for train, test in held_out_folds(np.zeros_like(y), groups, PARTS)
            ]
        self.search = NeighbourSearch(_mapped(points, self.linear))

    def scores(self, X: Floats, wanted: list[str]) -> tuple[Floats, Floats]:
        queries = _mapped(self.prepare(X), self.linear)
        return view_scores(self.search, self.y, queries, self.k, wanted=wanted)

    def held_out(self, rows: Integers) -> tuple[Floats, Floats]:
        scores, nearest = np.empty((len(rows), self.y.max() + 1, len(VIEWS))), np.empty(len(rows))
        for test, linear in self.parts:
            search = NeighbourSearch(_mapped(self.points, linear), self.groups)
            among = np.isin(rows, test)
            scores[among], nearest[among] = view_scores(
                search, self.y, search.library[rows[among]], self.k, self.groups[rows[among]]
            )
        return scores, nearest


def _fisher(points: Floats, y: Integers, _groups: Integers) -> Floats:
    if points.shape[1] > METRIC_FEATURES:
        return np.ones(points.shape[1])
    rotation = Embedding.raw(points).discriminant(points, y, METRIC_FLOOR).rotation
    assert rotation is not None
    return rotation


def _mapped(points: Floats, linear: Floats) -> Floats:
    return points * linear if linear.ndim == 1 else times(points, linear)


def _joined(spaces: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The views of all spaces side by side, and the nearest distances in the first."""
    return np.concatenate([scores for scores, _ in spaces], axis=2), spaces[0][1]


def _beside_linear(
    pooled: Floats, views: int, linear: Floats, y: Integers, groups: Integers
) -> tuple[float, float]:
    """The chance that `pooled` scores beat the best multiple of `linear` ones, and that multiple.

    Each view's factor was fitted on these very rows, and is charged one unit for that (Akaike).
    """
    (factor,), intercepts = _fit_pool(linear[..., None], y)
    plain, own = (log_loss(each.T.copy(), y)[0] for each in (factor * linear + intercepts, pooled))
    return float(ndtr(gain_in_errors(plain - own - views / max(len(y), 1), groups))), float(factor)


def _fit_pool(scores: Floats, y: Integers) -> tuple[Floats, Floats]:
    """The non-negative factor of each view, and the intercepts, of least penalised log-loss."""
    n, n_classes, n_views = scores.shape
    if n == 0:
        return np.full(n_views, 1 / n_views), np.zeros(n_classes)
    table = (scores - scores.mean(axis=1, keepdims=True)).transpose(1, 0, 2).reshape(-1, n_views)
    spread = table.std(axis=0).clip(0.01)
    table /= spread
    start = np.append(np.full(n_views, 1 / n_views), np.zeros(n_classes))
    pull = np.append(np.full(n_views, POOL_PULL * n_views), np.ones(n_classes))

    def objective(values: Floats) -> tuple[float, Floats]:
        total = (table @ values[:n_views]).reshape(n_classes, n) + values[n_views:, None]
        losses, by_total = log_loss(total, y)
        gradient = np.append(by_total.ravel() @ table, by_total.sum(axis=1))
        moved = values - start
        return losses.sum() + pull @ moved**2 / 2, gradient + pull * moved

    bounds = [(0, None)] * n_views + [(None, None)] * n_classes
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10).x
    return best[:n_views] / spread, best[n_views:]
