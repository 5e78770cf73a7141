"""An evidential K-NN that pools several views of the neighbourhood, in several spaces."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import compress
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.utils import check_random_state

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.embedding import (
    METRIC_FEATURES,
    METRIC_FLOOR,
    Embedding,
    content_keys,
    times,
)
from fusion_sim.classify.held_out import PARTS, held_out_folds
from fusion_sim.classify.kernel import log_loss
from fusion_sim.classify.neighbours import BLOCK, NeighbourSearch
from fusion_sim.classify.spaces import Ranks, rotated, stretched
from fusion_sim.classify.sufficiency import groups_per_class
from fusion_sim.classify.validation import (
    require_count,
    require_number,
    require_one_of,
    require_up_to,
)
from fusion_sim.classify.views import HULL_RIDGE, VIEWS, view_scores
from fusion_sim.core.arrays import Floats, Integers

POOL_ROWS = 4000  # held-out rows that the pool is fitted on, at most
QUICK_SAMPLE = 1000
QUICK_VIEWS = ("count", "hull", "blend")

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
        ranks stretched on a smaller sample; and of the views, the count, the whole hull and the
        regression. Both are several times quicker than True.
    balanced : take the library's class shares out of the evidence, as fusion needs.
    hull_ridge : the penalty on a hull's coefficients, over the neighbours' mean squared distance.
    reach_quantile : the share of held-out rows that have a neighbour within the library's reach.
    min_reach : the least reach, in standard deviations; a library of duplicates would have none.
    fade_distance, fade_power : at d reaches from the library, the evidence is divided by
        1 + (d / fade_distance)^fade_power.

    Attributes
    ----------
    view_weights_ : (spaces, views) the factors, in the orders given above.
    intercept_ : (C,) a score for each class that does not depend on the neighbours.
    reach_ : the distance that `reach_quantile` gives, in the first space.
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

    def __init__(
        self,
        n_neighbors: int = 32,
        random_state: int | None = 0,
        learn_spaces: bool | Literal["quick"] = True,
        balanced: bool = False,
        *,
        hull_ridge: float = HULL_RIDGE,
        reach_quantile: float = 0.99,
        min_reach: float = 0.25,
        fade_distance: float = 2.0,
        fade_power: float = 8.0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.learn_spaces = learn_spaces
        self.balanced = balanced
        self.hull_ridge = hull_ridge
        self.reach_quantile = reach_quantile
        self.min_reach = min_reach
        self.fade_distance = fade_distance
        self.fade_power = fade_power

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        require_count("n_neighbors", self.n_neighbors, optional=False)
        require_one_of("learn_spaces", self.learn_spaces, [True, False, "quick"])
        require_one_of("balanced", self.balanced, [True, False])
        require_up_to("reach_quantile", self.reach_quantile, 1)
        for name in "hull_ridge", "min_reach", "fade_distance", "fade_power":
            require_number(name, getattr(self, name))
        # Sorted before it is shuffled, the library does not depend on the order that it came in.
        order = check_random_state(self.random_state).permutation(np.lexsort([y, *content_keys(X)]))
        self._place = np.argsort(order)
        X, y, groups = X[order], y[order], np.arange(len(y)) if groups is None else groups[order]
        varies = np.any(X[0] != X, axis=0)
        self._columns = np.flatnonzero(varies) if varies.any() else np.array([0])
        X = X.take(self._columns, axis=1)

        self._spaces = [_Space(*plan, X, y, groups, self.n_neighbors) for plan in self._plans(X)]

        # A row whose class has no member outside its group says nothing about which view to trust.
        rows = np.flatnonzero(groups_per_class(y, groups)[y] > 1)[:POOL_ROWS]
        in_use = [self.learn_spaces != "quick" or view in QUICK_VIEWS for view in VIEWS]
        self.view_weights_ = np.tile(in_use, (len(self._spaces), 1)) * 1.0
        scores, nearest = self._views(_Space.held_out, rows)
        used = self.view_weights_ > 0
        self.view_weights_[used], self.intercept_ = _fit_pool(scores[..., used.ravel()], y[rows])
        if self.balanced:
            self.intercept_ -= np.log(np.bincount(y))
        reach = float(np.quantile(nearest, self.reach_quantile)) if len(rows) else 1.0
        self.reach_ = max(reach, self.min_reach)
        self._pool_rows = rows
        self._pool_judged = self._pooled(scores, nearest)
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
            views = self._views(_Space.held_out, rows)
            scores[rows], familiarity[rows] = self._pooled(*views)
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
            scores[rows], familiarity[rows] = self._pooled(*self._views(_Space.scores, X[rows]))
        return scores, familiarity

    def _weights(self, X: Floats) -> Floats:
        return weights_of(*self.judge(X))

    def _views(
        self, score: Callable[..., tuple[Floats, Floats]], rows: Floats | Integers
    ) -> tuple[Floats, Floats]:
        """The views of all spaces side by side, and the nearest distances in the first.

        `score` is a method of `_Space` that takes `rows`. Views whose factor is zero are skipped.
        """
        scores = np.zeros((len(rows), len(self.classes_), *self.view_weights_.shape))
        for place, space in enumerate(self._spaces):
            wanted = list(compress(VIEWS, self.view_weights_[place]))
            if place == 0:
                scores[:, :, place], nearest = score(space, rows, wanted, self.hull_ridge)
            elif wanted:
                scores[:, :, place], _ = score(space, rows, wanted, self.hull_ridge)
        return scores.reshape(*scores.shape[:2], self.view_weights_.size), nearest

    def _batches(self, rows: Integers) -> list[Integers]:
        size = max(4 * BLOCK // (len(self.classes_) * self.view_weights_.size), 1)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _pooled(self, scores: Floats, nearest: Floats) -> tuple[Floats, Floats]:
        total = scores @ self.view_weights_.ravel() + self.intercept_
        with np.errstate(divide="ignore"):  # 1 / (1 + ratio^power), without overflow
            log_ratio = np.log(nearest / (self.fade_distance * self.reach_))
        familiarity = expit(-self.fade_power * log_ratio)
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

    def scores(self, X: Floats, wanted: list[str], ridge: float) -> tuple[Floats, Floats]:
        queries = _mapped(self.prepare(X), self.linear)
        return view_scores(self.search, self.y, queries, self.k, None, wanted, ridge)

    def held_out(self, rows: Integers, wanted: list[str], ridge: float) -> tuple[Floats, Floats]:
        scores, nearest = np.empty((len(rows), self.y.max() + 1, len(VIEWS))), np.empty(len(rows))
        for test, linear in self.parts:
            search = NeighbourSearch(_mapped(self.points, linear), self.groups)
            among = np.isin(rows, test)
            queries, groups = search.library[rows[among]], self.groups[rows[among]]
            scores[among], nearest[among] = view_scores(
                search, self.y, queries, self.k, groups, wanted, ridge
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


def _fit_pool(scores: Floats, y: Integers) -> tuple[Floats, Floats]:
    """The non-negative factor of each view, and the intercepts, of least log-loss.

    They have a unit normal prior, which is centred on an equal say for all standardised views.
    """
    n, n_classes, n_views = scores.shape
    if n == 0:
        return np.full(n_views, 1 / n_views), np.zeros(n_classes)
    table = (scores - scores.mean(axis=1, keepdims=True)).transpose(1, 0, 2).reshape(-1, n_views)
    spread = table.std(axis=0).clip(0.01)
    table /= spread
    start = np.append(np.full(n_views, 1 / n_views), np.zeros(n_classes))

    def objective(values: Floats) -> tuple[float, Floats]:
        total = (table @ values[:n_views]).reshape(n_classes, n) + values[n_views:, None]
        losses, by_total = log_loss(total, y)
        gradient = np.append(by_total.ravel() @ table, by_total.sum(axis=1))
        moved = values - start
        return losses.sum() + moved @ moved / 2, gradient + moved

    bounds = [(0, None)] * n_views + [(None, None)] * n_classes
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10).x
    return best[:n_views] / spread, best[n_views:]
