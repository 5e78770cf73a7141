"""The rows that training takes from a table that has more than it can use.

Every training row is classified by nodes that lack it, which is most of a large table's time. More
rows than the budget add next to nothing, unless they are of a rare class or a sparse sensor.
"""

from collections.abc import Iterable

import numpy as np

from fusion_sim.core.arrays import Flags, Integers, places

RARE = 1 / 3  # of an even share of the budget: no class is thinned to fewer rows


def thinned(
    labels: Integers,
    offers: Iterable[Flags],
    units: Integers,
    groups: Integers,
    most_rows: int,
    least_cases: int,
    rng: np.random.Generator,
) -> Flags:
    """Which rows are kept. Those with one value of `units`, such as an episode, stay together.

    Each of the `offers` is the rows that one node could learn from. It keeps `most_rows` of them,
    drawn at random, and more where a class is rare. So that margins can be calibrated, each class
    also keeps `least_cases` of its units and of its `groups`, or all that it has.
    """
    shuffled = np.argsort(rng.permutation(units.max() + 1)[units], kind="stable")
    is_kept = np.zeros(units.max() + 1, bool)
    for offer in offers:
        rows = shuffled[offer[shuffled]]
        least_rows = RARE * most_rows / (labels[rows].max(initial=0) + 1)
        is_kept[units[rows[:most_rows]]] = True
        is_kept[units[rows[places(labels[rows]) < least_rows]]] = True
        for cases in (units, groups):
            class_and_case = labels[rows] * (cases.max() + 1) + cases[rows]
            firsts = rows[np.sort(np.unique(class_and_case, return_index=True)[1])]
            is_kept[units[firsts[places(labels[firsts]) < least_cases]]] = True
    return np.asarray(is_kept[units])
