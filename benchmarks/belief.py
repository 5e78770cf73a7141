"""Combinations per second, beside the other Python libraries.

    python benchmarks/belief.py        (needs the dependency group `benchmark`)

Exits with 1 if a ratio misses its target. The method is described in docs/belief.md.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import evidencelib
import numpy as np
import pybelief
import pyds
from evtools.combinations import dempster
from evtools.dsvector import DSVector
from threadpoolctl import threadpool_limits

from fusion_sim.belief import Frame, Mass, combine, dsmp

ROUNDS = 7


class Peer(NamedTuple):
    name: str
    build: Callable[[Mass], Any]
    read: Callable[[Any, tuple[str, ...]], float]


class Case(NamedTuple):
    name: str
    ours: Callable[..., Any]  # of the sources
    theirs: Callable[..., Any]
    peer: Peer
    target: float
    items: int
    peer_items: int  # a peer takes one item at a time, so a sample gives its rate
    classes: int = 3
    sources: int = 2
    dense: bool = False
    batched: bool = True


def as_sets(mass: Mass) -> dict[frozenset[str], float]:
    return {frozenset(labels): float(value) for labels, value in mass.to_dict().items()}


PYBELIEF = Peer(
    "pybelief",
    lambda m: pybelief.MassFunction(m.frame.classes, named_focal_elements=as_sets(m)),
    lambda m, labels: m[frozenset(labels)],
)
EVTOOLS = Peer(
    "evtools-dst",
    lambda m: DSVector.from_dense(list(m.frame), m.to_dense()),
    lambda m, labels: m[frozenset(labels)],
)
PYDS = Peer(
    "py_dempster_shafer",
    lambda m: pyds.MassFunction(as_sets(m)),
    lambda m, labels: m[frozenset(labels)],
)
evidencelib_frame = cache(evidencelib.Frame.dst)  # its sources must share one frame object
EVIDENCELIB = Peer(
    "evidencelib",
    lambda m: evidencelib_frame(m.frame.classes).mass(
        {"|".join(labels): float(value) for labels, value in m.to_dict().items()}
    ),
    lambda m, labels: m[labels[0]] if isinstance(m, dict) else m.mass("|".join(labels)),
)


def five_sources(rule: str, dense: bool) -> Case:
    return Case(
        f"`{rule}`, 10,000 cases of 5 sources, 3 classes, "
        + ("dense" if dense else "singletons plus frame"),
        lambda *masses: combine(masses, rule),
        getattr(evidencelib.MassFunction, rule),
        EVIDENCELIB,
        target=50,
        items=10_000,
        peer_items=2 if dense else 20,
        sources=5,
        dense=dense,
    )


CASES = [
    Case(
        "`dempster`, 100,000 pairs, singletons plus frame, 6 classes",
        Mass.__and__,
        pybelief.MassFunction.combine_dempster,
        PYBELIEF,
        target=50,
        items=100_000,
        peer_items=3000,
        classes=6,
    ),
    Case(
        "`dempster`, 1,000 dense pairs, 10 classes",
        Mass.__and__,
        lambda a, b: dempster(a, b, method="dense"),
        EVTOOLS,
        target=30,
        items=1000,
        peer_items=20,
        classes=10,
        dense=True,
    ),
    Case(
        "`dempster`, one pair at a time, 6 classes",
        Mass.__and__,
        pyds.MassFunction.__and__,
        PYDS,
        target=0.5,
        items=2000,
        peer_items=2000,
        classes=6,
        batched=False,
    ),
    *(
        five_sources(r, dense)
        for r in ("pcr5", "pcr5_plus", "pcr6_plus")
        for dense in (False, True)
    ),
    Case(
        "`dsmp`, 10,000 dense masses, 3 classes",
        dsmp,
        evidencelib.MassFunction.dsmp,
        EVIDENCELIB,
        target=50,
        items=10_000,
        peer_items=500,
        sources=1,
        dense=True,
    ),
]


def random_masses(case: Case, rng: np.random.Generator) -> Mass:
    frame = Frame([f"c{i}" for i in range(case.classes)])
    if case.dense:
        nonempty = rng.dirichlet(np.ones(2**case.classes - 1), case.items)
        return Mass.from_dense(frame, np.pad(nonempty, ((0, 0), (1, 0))))
    return Mass.from_singletons(frame, rng.dirichlet(np.ones(case.classes + 1), case.items))


def rate(function: Callable[..., Any], calls: list[Any]) -> float:
    """Calls per second of processor time."""
    start = time.process_time()
    for sources in calls:
        function(*sources)
    return len(calls) / (time.process_time() - start)


def measure(case: Case) -> tuple[float, float, list[float]]:
    """Our median rate, the peer's, and the ratio in each round."""
    rng = np.random.default_rng(0)
    sources = [random_masses(case, rng) for _ in range(case.sources)]
    ours = [sources] if case.batched else list(zip(*sources, strict=True))
    theirs = [[case.peer.build(mass[i]) for mass in sources] for i in range(case.peer_items)]

    found, expected = case.ours(*sources)[0], case.theirs(*theirs[0])
    if isinstance(found, np.ndarray):  # probabilities
        found = Mass.from_singletons(sources[0].frame, [*found, 0])
    for labels, value in found.to_dict().items():
        np.testing.assert_allclose(value, case.peer.read(expected, labels), rtol=0, atol=1e-9)

    per_call = case.items / len(ours)
    rounds = [(per_call * rate(case.ours, ours), rate(case.theirs, theirs)) for _ in range(ROUNDS)]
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
