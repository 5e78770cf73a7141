"""The evidential K-nearest-neighbour rule (Denœux 1995; Zouhal and Denœux 1998)."""

from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.embedding import Embedding
from fusion_sim.classify.kernel import LOSSES
from fusion_sim.classify.neighbours import NeighbourSearch
from fusion_sim.classify.scales import reference_distances
from fusion_sim.classify.sufficiency import sufficiency
from fusion_sim.classify.tuning import TrainingSet, Tuner
from fusion_sim.classify.validation import require, require_count, require_one_of, require_up_to
from fusion_sim.classify.whole import WholeLibrary
from fusion_sim.core.arrays import Floats, Integers

REFERENCE_ROWS = 400  # are enough for reference distances that only guide a learned γ
METRIC_SUFFICIENCY = 0.4  # with fewer groups, a standard error cannot tell which metric is better


class EvidentialKNN(EvidentialClassifier):
    """Each of the K nearest rows gives its class the mass α·exp(−γ_class·d^power).

    The rest of its mass is on the frame, and Dempster's rule combines the K of them. Whichever of
    `n_neighbors`, `alpha` and `gamma` is left out is learned from held-out rows. If all three are,
    on standardised features, the rule falls back to `textbook` as independent groups run short.

    Parameters
    ----------
    n_neighbors : K. Rows tied at the K-th distance share the last places.
    alpha : the mass given by a neighbour at distance zero, in (0, 1].
    gamma : a positive number, one per class in `classes_` order, or "reference" for
        1 / (the class's reference distance)^power.
    standardize : True z-scores the features and, if `gamma` is learned by log-loss, also learns a
        metric where that does clearly better. False keeps raw Euclidean distances.
    power : 2 as in Zouhal and Denœux, or 1 as in equation 3 of Guan, Zhao and Liu.
    loss : what learning minimises: "log", or Zouhal's "squared" error.

    Attributes
    ----------
    n_neighbors_, alpha_, gamma_, power_ : the values in use; `gamma_` is (C,).
    sufficiency_ : the share of what was learned in those values; the rest is the textbook's.
    metric_ : maps features to the space in which distances are Euclidean.
    reference_distances_ : (C,) in that space.

    Examples
    --------
    >>> knn = EvidentialKNN(n_neighbors=1, alpha=0.8, gamma=1.0, standardize=False)
    >>> knn = knn.fit([[0.0], [3.0]], ["car", "tank"])
    >>> knn.predict_mass([[3.0], [50.0]]).to_singletons().round(2)
    array([[0. , 0.8, 0.2],
           [0. , 0. , 1. ]])
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        alpha: float | None = None,
        gamma: ArrayLike | None = None,
        standardize: bool = True,
        power: float = 2,
        loss: Literal["log", "squared"] = "log",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.gamma = gamma
        self.standardize = standardize
        self.power = power
        self.loss = loss

    @classmethod
    def textbook(cls, n_neighbors: int = 5, standardize: bool = True) -> Self:
        """Equation 3 of Guan, Zhao and Liu: a neighbour gives 0.95·exp(−d).

        Parameters
        ----------
        n_neighbors : K.
        standardize : z-score the features.
        """
        return cls(n_neighbors, alpha=0.95, gamma=1.0, standardize=standardize, power=1)

    @classmethod
    def zouhal(cls, n_neighbors: int = 5, standardize: bool = True) -> Self:
        """Zouhal and Denœux's rule: 0.95·exp(−γ_class·d²), with γ fitted by squared error.

        Parameters
        ----------
        n_neighbors : K.
        standardize : z-score the features.
        """
        return cls(n_neighbors, alpha=0.95, standardize=standardize, loss="squared")

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        self._check_parameters()
        # Rows and classes are put in an order of the data's own, so that neither the order in
        # which they came nor their names can sway the parts, the sums or the optimiser.
        self._column = _numbered_as_met(y, np.lexsort(X.T[::-1]))
        order = np.lexsort([y if groups is None else groups, self._column[y], *X.T[::-1]])
        self._place = np.argsort(order)
        units = self._place if groups is None else _numbered_as_met(groups, order)[groups]
        plain = Embedding.z_scored(X[order]) if self.standardize else Embedding.raw(X)
        self.sufficiency_ = sufficiency(y, groups) if self._learns_all else 1.0
        refill = self.n_neighbors is None and self.sufficiency_ > 0
        library = TrainingSet(X[order], self._column[y][order], units[order], plain, refill)

        learns_metric = self.standardize and self.gamma is None and self.loss == "log"
        learns_metric &= self.sufficiency_ >= METRIC_SUFFICIENCY
        tuner = Tuner(library, self.n_neighbors, self.alpha, None, self.power, LOSSES[self.loss])
        library, self._shrinkage = tuner.best_metric() if learns_metric else (library, None)
        self._library, self._labels = library, library.y
        self.metric_ = library.metric(self._shrinkage)
        self._search = NeighbourSearch(self.metric_(library.X))
        self.__dict__.pop("_reference", None)
        scales = self._reference if self.gamma is None else None
        tuner = replace(tuner, library=library, gamma=self._given_gamma())
        kernel = tuner.best_kernel(self._shrinkage, scales, may_take_all=self.sufficiency_ == 1)
        self._kernel = kernel.drawn_to_textbook(self.sufficiency_)
        self.__dict__.pop("_whole", None)
        _ = self._whole  # made now, since predicting may change no attribute
        self.n_neighbors_ = min(self._kernel.k, len(y))
        self.power_ = self._kernel.power
        self.alpha_ = self._kernel.alpha
        self.gamma_ = self._kernel.gamma[self._column]

    @property
    def _learns_all(self) -> bool:
        """Whether the whole kernel is left to learning, on the z-scores that the textbook has."""
        given = self.n_neighbors, self.alpha, self.gamma
        return self.standardize and all(each is None for each in given)

    def _check_parameters(self) -> None:
        require_count("n_neighbors", self.n_neighbors)
        if self.alpha is not None:
            require_up_to("alpha", self.alpha, 1)
        require_up_to("power", self.power, 2)
        require_one_of("standardize", self.standardize, [True, False])
        require_one_of("loss", self.loss, list(LOSSES))
        gamma, n_classes = np.asarray(self.gamma), len(self.classes_)
        numbers = gamma.dtype.kind in "iuf" and np.all((gamma > 0) & (gamma < np.inf))
        require(
            gamma.tolist() in (None, "reference")
            or (numbers and gamma.shape in ((), (n_classes,))),
            "gamma",
            self.gamma,
            f"a positive number, one for each of the {n_classes} classes, or 'reference'",
        )

    def _given_gamma(self) -> Floats | None:
        if self.gamma is None:
            return None
        if isinstance(self.gamma, str):
            return self._reference**-self.power
        gamma = np.full(len(self.classes_), self.gamma, dtype=np.float64)
        return gamma[np.argsort(self._column)]

    @cached_property
    def _reference(self) -> Floats:
        library, most = self._library, REFERENCE_ROWS if self._learns_all else None
        return reference_distances(self._search.library, library.y, library.groups, most)

    @property
    def reference_distances_(self) -> Floats:
        return self._reference[self._column]

    @cached_property
    def held_out_weights_(self) -> Floats:
        y = self._library.y
        weights = np.empty((len(y), len(self.classes_)))
        for rows, found in self._library.held_out(
            self._shrinkage, self._kernel.k, np.arange(len(y))
        ):
            weights[rows] = self._kernel.weights(found, y)
        return weights[np.ix_(self._place, self._column)]

    @cached_property
    def _whole(self) -> WholeLibrary | None:
        parts = self._search.library, self._labels, self._kernel
        return WholeLibrary(*parts) if WholeLibrary.serves(*parts) else None

    def _weights(self, X: Floats) -> Floats:
        if self._whole is not None:
            return self._whole.weights(self.metric_(X)).take(self._column, axis=1)
        weights = np.empty((len(X), len(self.classes_)))
        with np.errstate():  # restores the buffer size
            np.setbufsize(256)  # NumPy copies what it broadcasts over lines shorter than this
            for rows, found in self._search.blocks(self.metric_(X), self._kernel.k):
                weights[rows] = self._kernel.weights(found, self._labels)
        return weights.take(self._column, axis=1)


def _numbered_as_met(codes: Integers, order: Integers) -> Integers:
    """A new number for each code: its rank by first appearance among the rows in `order`."""
    first = np.unique(codes[order], return_index=True)[1]
    return np.argsort(np.argsort(first))
