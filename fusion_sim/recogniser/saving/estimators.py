"""scikit-learn's estimators that have no plain model, which skops stores without pickle."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator

from fusion_sim.core.errors import InputError
from fusion_sim.recogniser.saving.conversion import Archived, converted, is_convertible

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

# Beside what skops itself trusts: the estimators of scikit-learn, and NumPy's arrays.
ALLOWED = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
]


def dumps(estimator: BaseEstimator) -> bytes:
    import skops.io  # slow, as it imports every estimator

    try:
        data: bytes = skops.io.dumps(estimator)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{type(estimator).__name__} cannot be stored: {error}") from None
    _require_allowed(data)
    return data


def loads(data: bytes) -> object:
    if is_convertible(archived := Archived.of(data)):  # format 1 had no plain models
        return converted(archived)

    import skops.io

    _require_allowed(data)
    estimator = skops.io.loads(data, trusted=ALLOWED)
    if not all(_is_sound(tree, width) for tree, width in _trees(estimator, np.inf)):
        raise ValueError("a decision tree points outside itself")
    return estimator


def _require_allowed(data: bytes) -> None:
    import skops.io

    if others := sorted(set(skops.io.get_untrusted_types(data=data)) - set(ALLOWED)):
        raise InputError(f"a node holds {', '.join(others)}, which is not known to load safely")


def _trees(value: Any, width: float) -> Iterator[tuple["Tree", float]]:
    """Each tree within, and how many features it is given."""
    from sklearn.tree._tree import Tree  # slow to import

    if isinstance(value, Tree):
        yield value, width
    if hasattr(value, "tree_") or hasattr(value, "estimators_"):
        width = min(width, getattr(value, "n_features_in_", width))
    inner = getattr(value, "__dict__", value)
    if isinstance(inner, dict):
        inner = list(inner.values())
    elif isinstance(inner, np.ndarray) and inner.dtype == object:
        inner = list(inner.flat)
    for each in inner if isinstance(inner, list | tuple) else ():
        yield from _trees(each, width)


def _is_sound(tree: "Tree", width: float) -> bool:
    """Compiled code follows these numbers unchecked, which is why skops does not trust a tree."""
    from sklearn.tree._tree import TREE_LEAF

    if not 0 < tree.node_count <= tree.capacity:
        return False
    splits = np.flatnonzero(tree.children_left != TREE_LEAF)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    features = tree.feature[splits]
    onwards = (splits < children) & (children < tree.node_count)
    return bool(onwards.all() and ((features >= 0) & (features < width)).all())
