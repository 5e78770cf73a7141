"""Live features as the rows that a node reads. Those with names are matched by name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fusion_sim.core.arrays import Floats
from fusion_sim.core.problems import listed
from fusion_sim.nodes import ClassifierNode, DeclaredNode, GivenNode, Node, SummedNode
from fusion_sim.nodes.silence import SilenceNode

Features: TypeAlias = ArrayLike | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Reader: TypeAlias = ClassifierNode | SummedNode | GivenNode | SilenceNode


class Raw(NamedTuple):
    """Stands for the node where the values are the raw samples of a window."""

    names: tuple[str, ...]


def one_row(features: Features, node: Reader | Raw) -> Floats:
    """(1, features) from numbers, a dict, a series or a data frame's one row."""
    if isinstance(features, pd.DataFrame):
        if len(features) != 1:
            raise ValueError(f"a look is one row, not {len(features)}")
        features = features.iloc[0]
    if isinstance(features, pd.Series) and _has_names(features.index, node.names):
        features = features.to_dict()
    values = by_name(features, node.names) if isinstance(features, Mapping) else features
    if values is None and isinstance(node, SilenceNode):
        values = [np.nan] * max(len(node.names), 1)
    return numbers(values, node).reshape(1, -1)


def many_rows(features: Features, node: Reader | Raw) -> Floats:
    """(looks, features) from an array, a data frame, a dict of columns or a list of dicts."""
    if isinstance(features, list | tuple) and features and isinstance(features[0], Mapping):
        features = dict(pd.DataFrame(features).items())
    if isinstance(features, pd.DataFrame) and _has_names(features.columns, node.names):
        features = dict(features.items())
    if isinstance(features, Mapping):
        return numbers(by_name(features, node.names), node).T
    rows = numbers(features, node)
    return rows[:, None] if rows.ndim == 1 else rows


def by_name(features: Mapping[str, Any], names: Sequence[str]) -> list[Any]:
    """The values of `names`. Others are passed over."""
    if not names:
        raise ValueError("its features have no names; give a list, or name them in the scenario")
    # As in a table's header, spaces around a name do not count, nor does case where it need not.
    given = {str(key).strip().casefold(): value for key, value in features.items()} | dict(features)
    keys = [name if name in given else name.casefold() for name in names]
    if missing := [name for name, key in zip(names, keys, strict=True) if key not in given]:
        raise ValueError(
            f"the features lack {listed(missing)}; found {listed(list(map(str, features)))}"
        )
    return [given[key] for key in keys]


def numbers(values: Any, node: Node | Raw) -> Floats:
    """A sensor with `confusion` may give a class by its name."""
    node = node.inner if isinstance(node, SilenceNode) else node
    if isinstance(node, DeclaredNode):
        values = np.frompyfunc(lambda v: node.number_of(v) if isinstance(v, str) else v, 1, 1)(
            np.asarray(values, object)
        )
    return np.asarray(values, float)


def _has_names(labels: pd.Index, names: Sequence[str]) -> bool:
    return bool(names) and any(isinstance(label, str) for label in labels)
