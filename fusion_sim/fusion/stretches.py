"""The part of each running total that has come since the track's present stretch began."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, blank, first_to_last, last_to_first, some
from fusion_sim.fusion.accumulation import Accumulator, Fading, widened
from fusion_sim.fusion.memory import Memory, Total
from fusion_sim.fusion.steps import Forkable


class Stretches(Forkable):
    """Subtracts from each total what it held when the stretch began."""

    def __init__(self) -> None:
        self._at_start: dict[Hashable, Floats] = {}  # (tracks, columns), of sums that had a start
        self._largest: dict[str, Accumulator] = {}

    def advance(self, memories: Mapping[str, Memory], begins: Flags) -> dict[str, Total]:
        """Each source's total. Where a stretch `begins`, its looks are those after that step."""
        subtracts, totals = self._at_start or some(begins), {}
        for source, memory in memories.items():
            total = self._since(source, memory.total, begins) if subtracts else memory.total
            if not memory.accumulation.adds:
                total = total.with_weights(self._largest_weights(source, memory, begins))
            totals[source] = total
        return totals

    def _since(self, source: str, whole: Total, begins: Flags) -> Total:
        total = replace(whole, sums=self._less_start((source, "sums"), whole.sums, begins))
        np.maximum(total.weights, 0, out=total.weights)
        if not whole.has_suspect:
            return total
        # What is withdrawn may be from before the stretch, whose own sums are the most that can go.
        most = total.sums.copy("K")
        most[..., 1 : total.first_weight] = np.inf  # misfit has either sign
        suspect = self._less_start((source, "suspect"), whole.suspect, begins)
        return replace(total, suspect=np.minimum(suspect, most))

    def _less_start(self, key: Hashable, sums: Floats, begins: Flags) -> Floats:
        tracks, steps, width = sums.shape
        at_start = widened(self._at_start.get(key, blank((tracks, width))), width)[:, None]
        if some(begins):
            latest = np.maximum.accumulate(begins * np.arange(1, steps + 1), axis=1)
            cells = latest + np.arange(tracks)[:, None] * (steps + 1)
            by_column = last_to_first(np.concatenate([at_start, sums], axis=1))
            at_start = first_to_last(by_column.reshape(width, -1).take(cells, axis=1))
            self._at_start = self._at_start | {key: at_start[:, -1].copy()}
        return np.subtract(sums, at_start, out=np.empty_like(sums))

    def _largest_weights(self, source: str, memory: Memory, begins: Flags) -> Floats:
        """A maximum cannot be subtracted from, so under the cautious rule it is taken anew."""
        largest = self._largest.get(source, Accumulator(Fading(), adds=False)).fork()
        self._largest = self._largest | {source: largest}
        return largest.advance(memory.news, memory.news.weights, memory.times, cleared=begins)
