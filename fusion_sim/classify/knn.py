"""The evidential K-nearest-neighbour rule (Denœux 1995; Zouhal and Denœux 1998)."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.embedding import METRIC_FLOOR, Embedding, content_keys
from fusion_sim.classify.held_out import numbered_as_met
from fusion_sim.classify.kernel import FADED, LOSSES, TEXTBOOK_ALPHA, TEXTBOOK_K, Kernel, KernelGoal
from fusion_sim.classify.neighbours import NeighbourSearch
from fusion_sim.classify.scales import reference_distances
from fusion_sim.classify.sufficiency import ENOUGH_GROUPS, sufficiency
from fusion_sim.classify.tuning import TrainingSet, Tuner
from fusion_sim.classify.validation import (
    require,
    require_count,
    require_number,
    require_one_of,
    require_up_to,
)
from fusion_sim.classify.whole import WholeLibrary
from fusion_sim.core.arrays import Floats, Integers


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
    max_neighbors : the largest K that is tried; the others are its halves. If it is chosen, and the
        library has at most `max_rows`, every row is a neighbour.
    max_alpha : the largest learned α, so that one neighbour cannot settle the class.
    min_decay : the least learned γ·d^power at the typical K-th neighbour, so that a query far from
        the library gets no evidence.
    gamma_spread : the prior's standard deviation of a class's log γ about the mean of all classes.
    min_gain : the share of the held-out loss that a learned metric, ranks or a smaller K must save,
        over and above one standard error.
    min_skewness : ranks are tried in place of z-scores if some feature is at least this skewed.
    metric_floor : in a learned metric, the weight of a direction that tells nothing of the class.
        One that tells all weighs 1 more.
    enough_groups : the independent groups, or rows, of a class from which learning counts in full.
    max_rows : bounds the time of learning. Metrics are compared on a library of about so many rows,
        and a quarter as many held-out rows are scored.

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
        *,
        max_neighbors: int = 300,
        max_alpha: float = 0.99,
        min_decay: float = 0.5,
        gamma_spread: float = 0.5,
        min_gain: float = 0.005,
        min_skewness: float = 1.0,
        metric_floor: float = METRIC_FLOOR,
        enough_groups: int = ENOUGH_GROUPS,
        max_rows: int = 4000,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.gamma = gamma
        self.standardize = standardize
        self.power = power
        self.loss = loss
        self.max_neighbors = max_neighbors
        self.max_alpha = max_alpha
        self.min_decay = min_decay
        self.gamma_spread = gamma_spread
        self.min_gain = min_gain
        self.min_skewness = min_skewness
        self.metric_floor = metric_floor
        self.enough_groups = enough_groups
        self.max_rows = max_rows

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
        keys = content_keys(X)
        self._column = numbered_as_met(y, np.lexsort(keys))
        order = np.lexsort([y if groups is None else groups, self._column[y], *keys])
        self._place = np.argsort(order)
        units = self._place if groups is None else numbered_as_met(groups, order)[groups]
        plain = Embedding.z_scored(X[order]) if self.standardize else Embedding.raw(X)
        self.sufficiency_ = sufficiency(y, groups, self.enough_groups) if self._learns_all else 1.0
        refill = self.n_neighbors is None and self.sufficiency_ > 0
        X, y = X[order], self._column[y][order]
        library = TrainingSet(X, y, units[order], refill, plain, plain(X))

        learns_metric = self.standardize and self.gamma is None and self.loss == "log"
        if learns_metric and self.sufficiency_ > 0:
            library = self._tuner(gamma=None).with_best_metric(library)
        self._library, self._labels = library, library.y
        self.metric_ = library.metric()
        self._search = NeighbourSearch(self.metric_(library.X))
        self.__dict__.pop("_reference", None)
        self._kernel = self._learned_kernel().drawn_to_textbook(self.sufficiency_)
        self.__dict__.pop("_whole", None)
        _ = self._whole  # made now, since predicting may change no attribute
        self.n_neighbors_ = min(self._kernel.k, len(y))
        self.power_ = self._kernel.power
        self.alpha_ = self._kernel.alpha
        self.gamma_ = self._kernel.gamma[self._column]

    def _tuner(self, gamma: Floats | None) -> Tuner:
        goal = KernelGoal(
            self.alpha,
            gamma,
            self.power,
            LOSSES[self.loss],
            self.max_alpha,
            self.min_decay,
            self.gamma_spread,
        )
        return Tuner(
            goal,
            self.n_neighbors,
            int(self.max_neighbors),
            self.min_gain,
            self.min_skewness,
            self.metric_floor,
            self.max_rows,
        )

    def _learned_kernel(self) -> Kernel:
        """If no row can be held out, K and α are the textbook's, and γ is the "reference"."""
        gamma, kernel = self._given_gamma(), None
        if self.n_neighbors is None or self.alpha is None or gamma is None:
            may_take_all = self.sufficiency_ == 1
            kernel = self._tuner(gamma).best_kernel(self._library, may_take_all)
        if kernel is not None:
            return kernel
        gamma = self._reference**-self.power if gamma is None else gamma
        k, alpha = self.n_neighbors or TEXTBOOK_K, self.alpha or TEXTBOOK_ALPHA
        return Kernel(k, alpha, gamma, self.power)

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
        for name in "max_neighbors", "enough_groups", "max_rows":
            require_count(name, getattr(self, name), optional=False)
        require_up_to("max_alpha", self.max_alpha, 1)
        require_up_to("min_decay", self.min_decay, FADED)
        for name in "gamma_spread", "metric_floor":
            require_number(name, getattr(self, name))
        for name in "min_gain", "min_skewness":
            require_number(name, getattr(self, name), positive=False)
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
        return reference_distances(self._search.library, self._library.y, self._library.groups)

    @property
    def reference_distances_(self) -> Floats:
        return self._reference[self._column]

    @cached_property
    def held_out_weights_(self) -> Floats:
        library, kernel = self._library, self._kernel
        y, groups = library.y, library.groups
        weights = np.empty((len(y), len(self.classes_)))
        for part, points in library.parts():
            if (whole := self._whole_library(points)) is not None:
                factors = library.refill_factors(part) if library.refill else 1.0
                weights[part] = factors * whole.weights(points[part], (groups, groups[part]))
            else:
                for rows, found in library.neighbours(points, kernel.k, part):
                    weights[rows] = kernel.weights(found, y)
        return weights[np.ix_(self._place, self._column)]

    @cached_property
    def _whole(self) -> WholeLibrary | None:
        return self._whole_library(self._search.library)

    def _whole_library(self, points: Floats) -> WholeLibrary | None:
        """The quick form of the rule, if it serves. A γ that is given keeps all its digits."""
        if self.gamma is None and WholeLibrary.serves(points, self._labels, self._kernel):
            return WholeLibrary(points, self._labels, self._kernel)
        return None

    def _weights(self, X: Floats) -> Floats:
        if self._whole is not None:
            return self._whole.weights(self.metric_(X)).take(self._column, axis=1)
        weights = np.empty((len(X), len(self.classes_)))
        with np.errstate():  # restores the buffer size
            np.setbufsize(256)  # NumPy copies what it broadcasts over lines shorter than this
            for rows, found in self._search.blocks(self.metric_(X), self._kernel.k):
                weights[rows] = self._kernel.weights(found, self._labels)
        return weights.take(self._column, axis=1)
