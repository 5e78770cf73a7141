"""The part of each running total that has come since the track's present stretch began."""

from collections.abc import Hashable, Mapping
from copy import copy

import numpy as np

from fusion_sim.core.arrays import Flags, Floats, blank, some
from fusion_sim.fusion.accumulation import Accumulator, Fading, widened
from fusion_sim.fusion.memory import Memory, Total


class Stretches:
    """Subtracts from each total what it held when the stretch began. A shallow copy is a fork."""

    def __init__(self, tracks: int) -> None:
        self._age = np.zeros((tracks, 1))
        self._at_start: dict[Hashable, Floats] = {}  # (tracks, columns), of totals that had a start
        self._largest: dict[str, Accumulator] = {}

    def advance(
        self, memories: Mapping[str, Memory], active: Flags, begins: Flags | None
    ) -> tuple[dict[str, Total], Floats]:
        """Each source's total, and the stretch's age, (tracks, steps).

        The age counts the estimates that had a report, as it is looks that bring risk. Where a
        stretch `begins`, its looks are those after that step.
        """
        heard = np.logical_or.reduce([memory.heard for memory in memories.values()])
        age = self._age + (active & heard).cumsum(axis=1)
        self._age = age[:, -1:]
        totals = {source: memory.total for source, memory in memories.items()}
        if begins is None:
            return totals, age
        largest = self._largest_weights(memories, begins)
        if not self._at_start and not some(begins):
            return totals, age

        latest = np.maximum.accumulate(begins * np.arange(1, begins.shape[1] + 1), axis=1)
        start = np.arange(len(begins))[:, None], latest
        earlier, self._at_start = self._at_start, {}

        def since(key: Hashable, values: Floats) -> Floats:
            before = widened(earlier.get(key, blank(values[:, 0].shape)), values.shape[2])
            at_start = np.concatenate([before[:, None], values], axis=1)[start]
            self._at_start[key] = at_start[:, -1]
            return np.asarray(values - at_start)

        for source, total in totals.items():
            weights = np.maximum(since((source, "weights"), total.weights), 0)
            looks = since((source, "looks"), total.looks[..., None])
            misfit, suspect = since((source, "misfit"), total.misfit), total.suspect
            if total.has_suspect:  # what is withdrawn may be from before the stretch
                most = np.concatenate([looks, np.full_like(misfit, np.inf), weights], axis=-1)
                suspect = np.minimum(since((source, "suspect"), suspect), most)
            weights = largest.get(source, weights)
            totals[source] = Total(
                total.sets, weights, looks[..., 0], misfit, total.status, suspect
            )
        return totals, since("age", age[..., None])[..., 0]

    def _largest_weights(self, memories: Mapping[str, Memory], begins: Flags) -> dict[str, Floats]:
        """A maximum cannot be subtracted from, so under the cautious rule it is taken anew."""
        largest, earlier, self._largest = {}, self._largest, {}
        for source, memory in memories.items():
            if not memory.accumulation.adds:
                own = copy(earlier.get(source)) or Accumulator(Fading(), adds=False)
                news = memory.news
                largest[source] = own.advance(news, news.weights, memory.times, cleared=begins)
                self._largest[source] = own
        return largest
