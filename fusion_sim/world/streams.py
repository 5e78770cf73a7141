"""Random numbers that depend on names and run numbers, and on nothing else.

Philox is a counter-based generator: the names give its key, and the run and target its counter.
Each stream fills one array whose first axis is time, so a longer run starts with the same numbers.
"""

import hashlib
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fusion_sim.core.arrays import Floats, Integers

_ANY_SEED = np.random.SeedSequence(0)  # for a generator whose state is about to be replaced


def _words(*names: str | int) -> list[int]:
    """Two 64-bit words that stand for `names` in every process."""
    digest = hashlib.blake2b(json.dumps(names).encode(), digest_size=16).digest()
    return [int.from_bytes(half, "little") for half in (digest[:8], digest[8:])]


def generator(*names: str | int) -> np.random.Generator:
    """The one stream called `names`."""
    return np.random.default_rng(_words(*names))


def _copy_of(rng: np.random.Generator) -> np.random.Generator:
    """Several times quicker than `deepcopy`, which first gathers entropy for a seed."""
    bits: np.random.BitGenerator = np.random.Philox(_ANY_SEED)
    bits.state = rng.bit_generator.state
    return np.random.Generator(bits)


@dataclass(frozen=True)
class Streams:
    """A family of streams, one for each run or each track of a batch.

    >>> pair, alone = Streams((7,), (0, 1), ("a",)), Streams((7,), (1,), ("a",))
    >>> bool((pair.of("loss").uniform(3)[1] == alone.of("loss").uniform(3)[0]).all())
    True
    """

    names: tuple[str | int, ...]
    runs: tuple[int, ...]
    targets: tuple[str, ...]
    # If given, streams go on from draw to draw. If not, each draw starts at their beginning.
    opened: dict[object, list[np.random.Generator]] | None = None

    def of(self, *names: str | int) -> "Streams":
        """An independent family for a part of this component."""
        return replace(self, names=self.names + names)

    def shared(self) -> "Streams":
        """A family with one stream per run, for what befalls all targets alike."""
        return replace(self, targets=("",))

    def only(self, target: str) -> "Streams":
        """The streams of one of the targets."""
        return replace(self, targets=(target,))

    def lasting(self) -> "Streams":
        """Streams that give the same numbers at every draw, for what a target keeps for good."""
        return replace(self, opened=None)

    def __iter__(self) -> Iterator[np.random.Generator]:
        """Each track's generator in turn. It is valid until the next is taken."""
        if self.opened is None:
            return self._rewound()
        if (key := (self.names, self.targets)) not in self.opened:
            self.opened[key] = list(map(_copy_of, self._rewound()))
        return iter(self.opened[key])

    def _rewound(self) -> Iterator[np.random.Generator]:
        # Rewinding one generator is several times quicker than seeding one per track.
        rng = np.random.Generator(np.random.Philox(_ANY_SEED))
        bits = rng.bit_generator
        counter = [0, 0, 0, 0]  # NumPy reads lists here in a third of the time that arrays take
        state = dict(bits.state, buffer=[0, 0, 0, 0])
        state["state"] = {"key": _words(*self.names), "counter": counter}
        targets = [_words(target)[0] for target in self.targets]
        for run in self.runs:
            for target in targets:
                counter[2:] = run, target
                bits.state = state
                yield rng

    def uniform(self, *shape: int) -> Floats:
        """Numbers in [0, 1), shaped (runs, targets, *shape)."""
        return self._filled(np.random.Generator.random, shape)

    def normal(self, *shape: int) -> Floats:
        """Standard normal numbers, shaped (runs, targets, *shape)."""
        return self._filled(np.random.Generator.standard_normal, shape)

    def chisquare(self, dof: float, *shape: int) -> Floats:
        """Chi-squared numbers, shaped (runs, targets, *shape)."""
        draws = np.array([rng.chisquare(dof, shape) for rng in self])
        return draws.reshape(len(self.runs), len(self.targets), *shape)

    def uniform_at(self, instants: Integers) -> Floats:
        """Numbers in [0, 1), (runs, targets, instants), the same for whoever asks of an instant."""
        seeds = _first_numbers(self.lasting()).view(np.uint64)
        # Output number `instant` of SplitMix64, which needs none of the outputs before it.
        bits = seeds + instants.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
        return np.asarray(((bits ^ bits >> 31) >> 11) / 2.0**53)

    def _filled(self, draw: Callable[..., object], shape: tuple[int, ...]) -> Floats:
        numbers = np.empty((len(self.runs) * len(self.targets), math.prod(shape)))
        for rng, of_track in zip(self, numbers, strict=True):
            draw(rng, out=of_track)
        return numbers.reshape(len(self.runs), len(self.targets), *shape)


@lru_cache(maxsize=8)
def _first_numbers(streams: Streams) -> Floats:
    """Kept, since every sensor that reads a table asks for the same."""
    return streams.uniform(1)
