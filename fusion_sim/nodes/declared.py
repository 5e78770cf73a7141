"""The node of a sensor that declares a class, with a known confusion matrix."""

from dataclasses import dataclass

import numpy as np

from fusion_sim.belief import Frame
from fusion_sim.core.arrays import Floats
from fusion_sim.core.errors import InputError
from fusion_sim.core.problems import unknown
from fusion_sim.fusion.evidence import singletons
from fusion_sim.nodes.given import DOUBT, GivenNode


@dataclass(frozen=True, eq=False)
class DeclaredNode(GivenNode):
    """A look's one feature is the number of the class that is declared."""

    table: Floats  # (declared, classes) the weights of each declaration
    is_exact: bool  # whether they are log-likelihoods, which no correction can better

    @classmethod
    def exact(cls, frame: Frame, confusion: Floats) -> "DeclaredNode":
        """Plausibilities in proportion to P(declared | class), the matrix's column."""
        logs = np.log(np.maximum(confusion.T, DOUBT))
        table = logs - logs.min(axis=1, keepdims=True)
        return cls(frame, singletons(frame), ("declared",), table, is_exact=True)

    @classmethod
    def textbook(cls, frame: Frame, confusion: Floats) -> "DeclaredNode":
        """m(declared) is the sensor's accuracy on that class, and the frame has the rest."""
        table = np.diag(-np.log(np.maximum(1 - confusion.diagonal(), DOUBT)))
        return cls(frame, singletons(frame), ("declared",), table, is_exact=False)

    def number_of(self, declared: str) -> int:
        if declared not in self.frame.classes:
            raise InputError(unknown("class", declared, list(map(str, self.frame))))
        return self.frame.index(declared)

    def given(self, features: Floats) -> Floats:
        if features.shape[1] != 1 or not np.isin(features, np.arange(len(self.frame))).all():
            raise InputError(
                f"a look of a sensor with 'confusion' is one of the classes {list(self.frame)}, "
                "or its number from 0"
            )
        return self.table[features[:, 0].astype(np.int64)]
