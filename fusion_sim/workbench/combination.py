"""The fused masses after 2, 3, … n sources under each rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from fusion_sim.belief import Mass, Rule, TooLargeError
from fusion_sim.core import extensions
from fusion_sim.core.errors import InputError
from fusion_sim.workbench.sources import MAX_SETS, Sources, set_name

CLASSIC_RULES = ("dempster", "yager", "dubois_prade", "pcr6", "murphy", "deng")


@dataclass(frozen=True)
class Combination:
    """`masses` has a row for each rule and number of sources with a result, and a column a set."""

    classes: tuple[str, ...]
    masses: pd.DataFrame
    notes: list[str]

    def largest(self, count: int) -> pd.DataFrame:
        """The columns of the sets that reach the largest masses, in their usual order."""
        return self.masses.loc[:, self.masses.max().rank(method="first", ascending=False) <= count]


def combine_sources(sources: Sources, rules: Sequence[str] = ()) -> Combination:
    """By default under the classic rules and the user's own. A rule that fails leaves a note."""
    own = [name for name in extensions.names("rule") if name not in extensions.BUILT_IN["rule"]]
    functions = {name: extensions.load("rule", name) for name in rules or (*CLASSIC_RULES, *own)}
    rows, failures = {}, []
    for name, function in functions.items():
        for count in range(2, len(sources.masses) + 1):
            try:
                rows[name, count] = _fused(function, sources.masses[:count])
            except ValueError as error:  # total conflict, a dogmatic mass, or too many sets
                failures.append(f"{name} has no result from {count} sources on: {error}.")
                break
    if not rows:
        raise InputError(" ".join(failures))
    frame = sources.masses[0].frame
    used = set().union(*rows.values(), *(mass.to_dict() for mass in sources.masses))
    sets = sorted(used, key=lambda labels: (len(labels), [*map(frame.index, labels)]))
    masses = pd.DataFrame(
        [[row.get(labels, 0.0) for labels in sets] for row in rows.values()],
        pd.MultiIndex.from_tuples(rows, names=["rule", "sources"]),
        pd.Index([set_name(frame, labels) for labels in sets], name="set"),
    )
    return Combination(frame.classes, masses, [*sources.notes, *failures])


def _fused(rule: Rule, masses: list[Mass]) -> dict[tuple[str, ...], float]:
    fused = rule(masses).to_dict()
    if len(fused) > MAX_SETS:
        raise TooLargeError(f"it has more than {MAX_SETS:,} sets")
    return {labels: float(value) for labels, value in fused.items()}
