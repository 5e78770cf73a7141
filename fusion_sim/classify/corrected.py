"""The method of Guan, Zhao and Liu (2019): evidential K-NN, corrected cluster by cluster."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.utils.validation import check_consistent_length, column_or_1d

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.contextual_correction import ContextualCorrection
from fusion_sim.classify.correction import Correction, row_shares
from fusion_sim.classify.held_out import balanced_groups
from fusion_sim.classify.kernel import log_loss
from fusion_sim.classify.knn import EvidentialKNN
from fusion_sim.classify.linear_correction import LinearCorrection
from fusion_sim.classify.log_correction import LogCorrection
from fusion_sim.classify.validation import group_codes, require_count, require_one_of
from fusion_sim.core.arrays import Floats, Integers

CORRECTIONS: dict[str, type[Correction]] = {
    "log": LogCorrection,
    "linear": LinearCorrection,
    "contextual": ContextualCorrection,
}
CLUSTER_LADDER = (1, 2, 4, 8, 16)
FEW_NEIGHBOURS = 10  # up to here a left-out row is simply replaced by the next nearest
ROWS_PER_CLUSTER = 100  # the least, on average, when the number of clusters is learned


class CorrectedEvidentialKNN(EvidentialClassifier):
    """`EvidentialKNN`, followed by a correction matrix for each cluster of the library.

    The matrices are fitted on held-out weights of the library, or by `fit_correction` on field
    data, and each is kept only if it helps. `CorrectedEvidentialKNN.paper` is the published method.

    Parameters
    ----------
    n_neighbors, alpha, gamma, standardize, power : as for `EvidentialKNN`.
    n_clusters : k-means clusters; if left out, doubled for as long as held-out log-loss falls.
    correction : "log" for `LogCorrection`, or "linear" for the paper's `LinearCorrection`.
    keep : a matrix stays if it improves "held_out_loss" (cross-validated log-loss), or, as in
        the paper, the "fitted_accuracy" of the rows that it was fitted on.
    balanced : weigh the classes equally in the correction, as evidence for fusion should.
    random_state : the seed of k-means.

    Attributes
    ----------
    knn_ : the fitted `EvidentialKNN`, which gives the weights before correction.
    reference_distances_ : (C,)
    cluster_centers_ : (clusters, features) in the space of `knn_.metric_`.
    corrections_ : for each cluster its `Correction`, or None if that did not help.
    held_out_weights_ : of the rows that the corrections were last fitted on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> CorrectedEvidentialKNN().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        alpha: float | None = None,
        gamma: ArrayLike | None = None,
        standardize: bool = True,
        power: float = 2,
        n_clusters: int | None = None,
        correction: Literal["log", "linear"] = "log",
        keep: Literal["held_out_loss", "fitted_accuracy"] = "held_out_loss",
        balanced: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.gamma = gamma
        self.standardize = standardize
        self.power = power
        self.n_clusters = n_clusters
        self.correction = correction
        self.keep = keep
        self.balanced = balanced
        self.random_state = random_state

    @classmethod
    def paper(cls, n_clusters: int = 10, n_neighbors: int = 5) -> Self:
        """The published method: 0.95·exp(−d / reference distance), then αP in each cluster.

        Parameters
        ----------
        n_clusters : k-means clusters, each with its own P.
        n_neighbors : K.
        """
        return cls(
            n_neighbors,
            alpha=0.95,
            gamma="reference",
            power=1,
            n_clusters=n_clusters,
            correction="linear",
            keep="fitted_accuracy",
        )

    def fit_correction(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Refit the matrices on labelled field rows, none of them in the library, which stays.

        Parameters
        ----------
        X, y, groups : the field rows, as for `fit`.
        """
        rows, labels = self._checked(X), column_or_1d(y).tolist()
        check_consistent_length(rows, labels)
        column = {label: c for c, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels if label not in column]:
            raise ValueError(f"y has {unknown[0]!r}, which is not a library class: {list(column)}")
        y_index = np.array([column[label] for label in labels])
        self._fit_matrices(rows, self.knn_._weights(rows), y_index, group_codes(groups, len(rows)))
        return self

    def correct(self, X: ArrayLike, weights: ArrayLike) -> Floats:
        """Apply to each row's weights the matrix of the cluster in which the row lies.

        Parameters
        ----------
        X : (n, features) the rows.
        weights : (n, C) their weights before correction.
        """
        rows = self._checked(X)
        check_consistent_length(rows, weights)
        return self._corrected(rows, np.array(weights, dtype=np.float64))

    @property
    def reference_distances_(self) -> Floats:
        return self.knn_.reference_distances_

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        require_count("n_clusters", self.n_clusters)
        require_one_of("correction", self.correction, list(CORRECTIONS))
        require_one_of("keep", self.keep, ["held_out_loss", "fitted_accuracy"])
        require_one_of("balanced", self.balanced, [True, False])
        knn = EvidentialKNN(self.n_neighbors, self.alpha, self.gamma, self.standardize, self.power)
        if self.n_neighbors is None or self.n_neighbors > FEW_NEIGHBOURS:
            groups = balanced_groups(y, groups)
        self.knn_ = knn.fit(X, y, groups)
        self._fit_matrices(X, knn.held_out_weights_, y, groups)

    def _weights(self, X: Floats) -> Floats:
        return self._corrected(X, self.knn_._weights(X))

    def _fit_matrices(
        self, X: Floats, weights: Floats, y: Integers, groups: Integers | None
    ) -> None:
        library = self.knn_.metric_(self._training[0])
        distinct = len(np.unique(library, axis=0))
        ladder = [n for n in CLUSTER_LADDER if n == 1 or n * ROWS_PER_CLUSTER <= len(X)]
        shares, least = row_shares(y, self.balanced), np.inf
        cautious = self.knn_.sufficiency_ < 1  # the library decides: clusters lack classes anyway
        for n_clusters in [self.n_clusters] if self.n_clusters else ladder:
            from sklearn.cluster import KMeans  # slow to import

            k_means = KMeans(min(n_clusters, distinct), n_init=1, random_state=self.random_state)
            centres = k_means.fit(library).cluster_centers_
            cluster = self._cluster(X, centres)
            corrections: list[Correction | None] = [None] * len(centres)
            held_out = weights.copy()
            for c in np.unique(cluster):
                rows = cluster == c
                correction = CORRECTIONS[self.correction](self.balanced, cautious)
                within = None if groups is None else groups[rows]
                if self._helps(correction, weights[rows], y[rows], within, shares[rows]):
                    corrections[c], held_out[rows] = correction, correction.held_out_weights_
            loss = float(log_loss(held_out.T, y)[0] @ shares)
            if loss > 0.98 * least:  # picking what helps in each cluster flatters more clusters
                break
            least = loss
            self.cluster_centers_, self.corrections_ = centres, corrections
            self.held_out_weights_ = held_out

    def _helps(
        self,
        correction: Correction,
        weights: Floats,
        y: Integers,
        groups: Integers | None,
        shares: Floats,
    ) -> bool:
        """Fit the correction on one cluster's rows, and say whether it improves them."""
        if self.keep == "held_out_loss" and groups is not None and np.ptp(groups) == 0:
            return False  # no other group to try it on
        correction.fit(weights, y, groups, shares)
        if self.keep == "fitted_accuracy":
            before, after = (
                w.argmax(axis=1) != y for w in (weights, correction.transform(weights))
            )
        else:
            before, after = (log_loss(w.T, y)[0] for w in (weights, correction.held_out_weights_))
        return bool(after @ shares < before @ shares - 1e-12)

    def _cluster(self, X: Floats, centres: Floats) -> Integers:
        nearest: Integers = cdist(self.knn_.metric_(X), centres, "sqeuclidean").argmin(axis=1)
        return nearest

    def _corrected(self, X: Floats, weights: Floats) -> Floats:
        cluster = self._cluster(X, self.cluster_centers_)
        for c, correction in enumerate(self.corrections_):
            if correction is not None:
                weights[cluster == c] = correction.transform(weights[cluster == c])
        return weights
