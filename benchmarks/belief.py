"""Dempster combinations per second, beside the other Python libraries.

    python benchmarks/belief.py        (needs the dependency group `benchmark`)

Exits with 1 if a ratio misses its target. The method is described in docs/belief.md.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pybelief
import pyds
from evtools.combinations import dempster
from evtools.dsvector import DSVector
from threadpoolctl import threadpool_limits

from fusion_sim.belief import Frame, Mass

ROUNDS = 7


class Peer(NamedTuple):
    name: str
    build: Callable[[Mass], Any]
    combine: Callable[[Any, Any], Any]
    read: Callable[[Any, tuple[str, ...]], float]


class Case(NamedTuple):
    name: str
    classes: int
    pairs: int
    dense: bool
    batched: bool
    peer: Peer
    peer_pairs: int  # a peer combines one pair at a time, so a sample gives its rate
    target: float


def as_sets(mass: Mass) -> dict[frozenset[str], float]:
    return {frozenset(labels): float(value) for labels, value in mass.to_dict().items()}


PYBELIEF = Peer(
    "pybelief",
    lambda m: pybelief.MassFunction(m.frame.classes, named_focal_elements=as_sets(m)),
    lambda a, b: a.combine_dempster(b),
    lambda m, labels: m[frozenset(labels)],
)
EVTOOLS = Peer(
    "evtools-dst",
    lambda m: DSVector.from_dense(list(m.frame), m.to_dense()),
    lambda a, b: dempster(a, b, method="dense"),
    lambda m, labels: m[frozenset(labels)],
)
PYDS = Peer(
    "py_dempster_shafer",
    lambda m: pyds.MassFunction(as_sets(m)),
    lambda a, b: a & b,
    lambda m, labels: m[frozenset(labels)],
)
CASES = [
    Case(
        "100,000 pairs, singletons plus frame, 6 classes",
        6,
        100_000,
        False,
        True,
        PYBELIEF,
        3000,
        50,
    ),
    Case("1,000 dense pairs, 10 classes", 10, 1000, True, True, EVTOOLS, 20, 30),
    Case("one pair at a time, 6 classes", 6, 2000, False, False, PYDS, 2000, 0.5),
]


def random_masses(case: Case, rng: np.random.Generator) -> Mass:
    frame = Frame([f"c{i}" for i in range(case.classes)])
    if case.dense:
        nonempty = rng.dirichlet(np.ones(2**case.classes - 1), case.pairs)
        return Mass.from_dense(frame, np.pad(nonempty, ((0, 0), (1, 0))))
    return Mass.from_singletons(frame, rng.dirichlet(np.ones(case.classes + 1), case.pairs))


def rate(combine: Callable[[Any, Any], Any], pairs: list[tuple[Any, Any]]) -> float:
    """Calls per second of processor time."""
    start = time.process_time()
    for a, b in pairs:
        combine(a, b)
    return len(pairs) / (time.process_time() - start)


def measure(case: Case) -> tuple[float, float, list[float]]:
    """Our median rate, the peer's, and the ratio in each round."""
    rng = np.random.default_rng(0)
    left, right = random_masses(case, rng), random_masses(case, rng)
    ours = [(left, right)] * 3 if case.batched else list(zip(left, right, strict=True))
    peer = case.peer
    theirs = [(peer.build(left[i]), peer.build(right[i])) for i in range(case.peer_pairs)]

    expected = peer.combine(*theirs[0])
    for labels, value in (left & right)[0].to_dict().items():
        np.testing.assert_allclose(value, peer.read(expected, labels), rtol=0, atol=1e-9)

    per_call = case.pairs if case.batched else 1
    rounds = [
        (per_call * rate(Mass.__and__, ours), rate(peer.combine, theirs)) for _ in range(ROUNDS)
    ]
    our_rate, peer_rate = np.median(rounds, axis=0)
    return our_rate, peer_rate, [a / b for a, b in rounds]


def main() -> int:
    print("| case | ours per second | peer | peer per second | ratio (range) | target |")
    print("|---|---|---|---|---|---|")
    missed = False
    for case in CASES:
        ours, theirs, ratios = measure(case)
        ratio = statistics.median(ratios)
        missed |= ratio < case.target
        print(
            f"| {case.name} | {ours:,.0f} | {case.peer.name} | {theirs:,.0f} "
            f"| {ratio:.1f} ({min(ratios):.1f} to {max(ratios):.1f}) | {case.target} |"
        )
    return int(missed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
