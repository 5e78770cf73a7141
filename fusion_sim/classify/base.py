"""What every node classifier has in common: it speaks in weights of evidence.

A mass on the singletons and the frame is carried as w_c = log((m_c + m_frame) / m_frame), an array
(n, C) of finite, non-negative numbers in `classes_` order. A row of zeros is the vacuous mass, and
Dempster's rule adds rows.

Every fitted classifier has the attribute `held_out_weights_`, (n_train, C): the weights of each
training row with itself, or its whole group, left out.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fusion_sim.belief import Frame, Mass
from fusion_sim.classify.held_out import held_out_folds
from fusion_sim.classify.validation import group_codes, require_finite
from fusion_sim.core.arrays import Floats, Integers


class EvidentialClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A scikit-learn classifier whose output is a mass function.

    A subclass writes `_fit` and `_weights`, which get checked arrays. If it can leave rows out
    cheaply it also assigns `held_out_weights_` in `_fit`; if not, that attribute is worked out by
    cross-validation when it is first read.

    Attributes
    ----------
    classes_ : (C,) the sorted labels.
    frame_ : the `Frame` of those labels, as text.
    held_out_weights_ : (n_train, C)
    """

    classes_: NDArray[Any]

    @abstractmethod
    def _fit(self, X: Floats, y: Integers, groups: Integers | None) -> None:
        """Learn from finite rows; `y` indexes `classes_`, and `groups` counts from 0."""

    @abstractmethod
    def _weights(self, X: Floats) -> Floats:
        """Weights of evidence (n, C) for finite rows."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : (n, features) finite numbers.
        y : (n,) the labels.
        groups : (n,) rows that share a value, such as a recording, are held out together. A single
            group counts as none.
        """
        rows, labels = validate_data(
            self, X, y, dtype=np.float64, order="C", copy=True, ensure_all_finite=False
        )
        require_finite(rows, getattr(self, "feature_names_in_", None))
        check_classification_targets(labels)
        self.classes_, y_index = np.unique(labels, return_inverse=True)
        self._training = rows, y_index, group_codes(groups, len(rows))
        self.__dict__.pop("held_out_weights_", None)
        self._fit(*self._training)
        return self

    @property
    def frame_(self) -> Frame:
        return Frame([str(label) for label in self.classes_])

    @cached_property
    def held_out_weights_(self) -> Floats:
        X, y, groups = self._training
        weights = np.zeros((len(X), len(self.classes_)))
        for train, test in held_out_folds(y, groups):
            if len(np.unique(y[train])) > 1:  # with nothing to tell apart, the part stays vacuous
                within = None if groups is None else groups[train]
                model = clone(self).fit(self._named(X[train]), self.classes_[y[train]], within)
                weights[np.ix_(test, np.unique(y[train]))] = model._weights(X[test])
        return weights

    def predict_weights(self, X: ArrayLike) -> Floats:
        """Weights of evidence, (n, C), in the order of `classes_`.

        Parameters
        ----------
        X : (n, features) the queries.
        """
        rows = self._checked(X)
        return self._weights(rows)

    def predict_mass(self, X: ArrayLike) -> Mass:
        """A batch of n masses on the singletons and the frame.

        Parameters
        ----------
        X : (n, features) the queries.
        """
        weights = self.predict_weights(X)
        return Mass.from_weights(self.frame_, weights)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Plausibilities scaled to sum to one, (n, C).

        These are the probabilities that Dempster's rule multiplies, and that fitting scores. For
        pignistic ones, use `predict_mass(X).probability()`.

        Parameters
        ----------
        X : (n, features) the queries.
        """
        probabilities: Floats = softmax(self.predict_weights(X), axis=1)
        return probabilities

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The label with the most evidence, (n,). A vacuous mass gives the first label.

        Parameters
        ----------
        X : (n, features) the queries.
        """
        leaders = self.predict_weights(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[leaders]
        return labels

    def _named(self, X: Floats) -> Any:
        """The rows with their column names, if they had any: a pipeline may select by name."""
        names = getattr(self, "feature_names_in_", None)
        return X if names is None else pd.DataFrame(X, columns=names)

    def _checked(self, X: ArrayLike) -> Floats:
        """Query rows as a finite array with the columns seen in `fit`."""
        names = getattr(self, "feature_names_in_", None)
        # scikit-learn's checks take longer than one query, so an array that needs none skips them.
        plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size > 0 and names is None
        if plain and hasattr(self, "classes_") and np.shape(X)[1:] == (self.n_features_in_,):
            rows = np.ascontiguousarray(X, np.float64)
        else:
            check_is_fitted(self)
            rows = validate_data(
                self, X, reset=False, dtype=np.float64, order="C", ensure_all_finite=False
            )
        require_finite(rows, names)
        return rows
