"""Any scikit-learn classifier as a node."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fusion_sim.classify.base import EvidentialClassifier
from fusion_sim.classify.validation import require_up_to
from fusion_sim.core.arrays import Floats, Integers


class ProbabilityAdapter(EvidentialClassifier):
    """Turns `predict_proba` into masses whose plausibilities are in the same proportions.

    The weights are w_c = log(p_c / min p): the least evidence that gives those proportions. Equal
    probabilities are vacuous. A query far from the library is not, unless the estimator says so.

    Parameters
    ----------
    estimator : an unfitted classifier with `predict_proba`. It gets `groups` if its `fit` names
        that argument.
    floor : smaller probabilities are raised to this, so that one look cannot veto a class for good.

    Attributes
    ----------
    estimator_ : the fitted clone.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> node = ProbabilityAdapter(DecisionTreeClassifier(), floor=0.01)
    >>> node.fit([[0], [1]], ["car", "tank"]).predict_mass([[1]]).to_singletons().round(2)
    array([[0.  , 0.99, 0.01]])
    """

    def __init__(self, estimator: Any, floor: float = 1e-6) -> None:
        self.estimator = estimator
        self.floor = floor

    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(f"{self.estimator!r} has no predict_proba, so it cannot be a node")
        require_up_to("floor", self.floor, 0.5)
        takes_groups = groups is not None and has_fit_parameter(self.estimator, "groups")
        extra = {"groups": groups} if takes_groups else {}
        self.estimator_ = clone(self.estimator).fit(self._named(X), self.classes_[y], **extra)

    def _weights(self, X: Floats) -> Floats:
        probabilities = np.asarray(self.estimator_.predict_proba(self._named(X)), dtype=np.float64)
        if not np.isfinite(probabilities).all():
            raise ValueError(f"{self.estimator!r} gave probabilities that are not finite")
        logs = np.log(np.maximum(probabilities, self.floor))
        weights: Floats = logs - logs.min(axis=1, keepdims=True)
        return weights
