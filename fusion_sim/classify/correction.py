"""What the corrections have in common: they map weights of evidence to better ones."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fusion_sim.classify.sufficiency import ENOUGH_GROUPS, groups_per_class, sufficiency
from fusion_sim.classify.validation import group_codes, require_count
from fusion_sim.core.arrays import Floats, Integers


class Correction(BaseEstimator, ABC):  # type: ignore[misc]
    """A map from weights (n, C) to weights (n, C), fitted on labelled ones; zero stays zero.

    Parameters
    ----------
    balanced : weigh the classes equally, so that the output is a likelihood, free of the class
        shares of the rows that it was fitted on. Fusion needs that, or it counts the shares
        again at every look.
    cautious : fall back to the weights as they came, as independent groups run short.
    enough_groups : the groups, or rows, of a class from which a cautious correction counts in full.

    Attributes
    ----------
    held_out_weights_ : (n, C) the fitted rows, each corrected by a fit that did not see its part.
    sufficiency_ : the corrected weights' share of the output; the rest is the weights as they came.
    class_factors_ : (C,) on that rest. If `balanced`, they take the class shares out of it.
    """

    held_out_weights_: Floats
    class_factors_: Floats | float = 1.0

    def __init__(
        self, balanced: bool = True, cautious: bool = True, *, enough_groups: int = ENOUGH_GROUPS
    ) -> None:
        self.balanced = balanced
        self.cautious = cautious
        self.enough_groups = enough_groups

    @abstractmethod
    def _fit(self, weights: Floats, y: Integers, groups: Integers | None, shares: Floats) -> Floats:
        """Learn the map, and return each row as corrected by a fit without its part."""

    @abstractmethod
    def _transform(self, weights: Floats) -> Floats: ...

    def fit(
        self,
        weights: ArrayLike,
        y_index: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from labelled weights.

        Parameters
        ----------
        weights : (n, C), of rows that their classifier has not seen.
        y_index : (n,) the column of each row's true class. Not every class need occur.
        groups : (n,) rows that share a value are held out together.
        sample_weight : (n,) how much each row counts, in place of what `balanced` would say.
        """
        require_count("enough_groups", self.enough_groups, optional=False)
        checked, y = _checked(weights), np.asarray(y_index)
        if checked.ndim != 2 or len(checked) == 0:
            raise ValueError(f"weights must be (rows, classes) with some rows, not {checked.shape}")
        n, n_classes = checked.shape
        if y.shape != (n,) or y.dtype.kind not in "iu" or y.min() < 0 or y.max() >= n_classes:
            raise ValueError(f"y_index must be {n} integers from 0 to {n_classes - 1}")
        y = y.astype(np.intp)
        shares = row_shares(y, self.balanced)
        if sample_weight is not None:
            shares = np.asarray(sample_weight, dtype=np.float64)
            if shares.shape != (n,) or not np.all((shares > 0) & (shares < np.inf)):
                raise ValueError(f"sample_weight must be {n} positive numbers")
        self.n_classes_ = n_classes
        codes = group_codes(groups, n)
        counts = groups_per_class(y, codes)
        self.sufficiency_ = sufficiency(y, codes, self.enough_groups) if self.cautious else 1.0
        self.class_factors_ = _evening_factors(checked, y) if self.balanced else 1.0
        # A class of one group was held out whole, so its rows show only how its absence looks.
        used = (counts[y] > 1) | (not self.cautious) | (counts.max() == 1)
        within = None if codes is None else codes[used]
        held_out = np.empty_like(checked)
        held_out[used] = self._fit(
            checked[used], y[used], within, shares[used] / shares[used].sum()
        )
        held_out[~used] = self._transform(checked[~used])
        self.held_out_weights_ = self._blended(held_out, checked)
        return self

    def transform(self, weights: ArrayLike) -> Floats:
        """Corrected weights, (..., C).

        Parameters
        ----------
        weights : (..., C) as the node gave them.
        """
        if not hasattr(self, "n_classes_"):  # scikit-learn's check takes longer than one row does
            check_is_fitted(self)
        checked = _checked(weights)
        if checked.shape[-1:] != (self.n_classes_,):
            raise ValueError(f"weights must be (..., {self.n_classes_}), not {checked.shape}")
        corrected = self._transform(checked.reshape(-1, self.n_classes_))
        return self._blended(corrected.reshape(checked.shape), checked)

    def _blended(self, corrected: Floats, weights: Floats) -> Floats:
        if self.sufficiency_ == 1:
            return corrected
        plain = weights * self.class_factors_
        return self.sufficiency_ * corrected + (1 - self.sufficiency_) * plain


def _evening_factors(weights: Floats, y: Integers) -> Floats:
    """They raise a rare class's typical weight towards that of the commonest, and average 1.

    Neighbours grow with a class's rows, so none is raised by more than its rows fall short.
    """
    rows, typical = np.bincount(y, minlength=weights.shape[1]), row_shares(y, True) @ weights
    most = np.where(rows > 0, rows.max() / np.maximum(rows, 1), 1)
    factors = np.clip(typical[rows.argmax()] / np.maximum(typical, 1e-9), 1, most)
    return np.asarray(factors / factors.mean())


def row_shares(y: Integers, balanced: bool) -> Floats:
    """How much each row counts in a mean loss; they sum to one."""
    shares: Floats = 1 / np.bincount(y)[y] if balanced else np.ones(len(y))
    return shares / float(shares.sum())


def train_shares(shares: Floats, y: Integers, train: Integers) -> Floats:
    """The shares of a part's training rows, scaled so that classes keep their proportions."""
    kept = y[train]
    scaled: Floats = shares[train] * np.bincount(y, shares)[kept]
    scaled /= np.bincount(kept, shares[train])[kept]
    return scaled / float(scaled.sum())


def _checked(weights: ArrayLike) -> Floats:
    array = np.asarray(weights, dtype=np.float64)
    if array.size and not 0 <= array.min() <= array.max() < np.inf:
        raise ValueError("weights of evidence must be finite and not negative")
    return array
