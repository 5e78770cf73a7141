"""The looks of every sensor, as arrays."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusion_sim.core.arrays import Flags, Floats, Integers
from fusion_sim.recordings.empty_cells import are_looks
from fusion_sim.recordings.layout import Feed, Layout


class Spells(NamedTuple):
    """Where each label begins, to the raw sample, in order of episode and time."""

    episodes: Integers
    times: Floats
    labels: Integers


@dataclass(frozen=True)
class Table:
    """The rows of the scenario's classes and those with no label, in the order of their file."""

    features: dict[str, Floats]  # by sensor, (rows, columns); NaN for an empty cell
    columns: dict[
        str, tuple[str, ...]
    ]  # by sensor, as the header spells them, or a window's features
    labels: Integers  # (rows,) index into `label_names`, or -1 for no label
    label_names: tuple[str, ...]  # `classes + unknown_classes`
    groups: Integers | None  # (rows,) index into `group_names`; copies of an episode share one
    group_names: tuple[str, ...]
    episodes: Integers | None  # (rows,) index into `episode_names`
    episode_names: tuple[str, ...]
    times: Floats | None  # (rows,) seconds from the episode's first row
    lines: Integers  # (rows,) where each is in the file
    digest: str = ""  # of the values, so the same however the file was saved
    left_out: dict[str, int] = field(default_factory=dict)  # rows of other labels, by label
    copies: tuple[tuple[str, ...], ...] = ()  # sets of episodes that are copies of each other
    unused: dict[str, dict[str, int]] = field(default_factory=dict)  # rows, by sensor and reason
    layout: Layout | None = None  # how to read new recordings in the same way
    notes: tuple[str, ...] = ()  # on what the reader left out or decided by itself
    spells: Spells | None = None  # of a table with times
    split: NDArray[np.str_] | None = None  # (rows,) the part of a fixed split, in lower case

    def feed(self, sensor: str) -> Feed | None:
        """How a sensor was read, if that is known."""
        feeds = self.layout.sensors if self.layout else ()
        return next((feed for feed in feeds if feed.name == sensor), None)

    def has_look(self, sensor: str) -> Flags:
        """The rows in which a sensor reports."""
        return are_looks(np.isnan(self.features[sensor]), self.feed(sensor))

    def select(self, classes: Sequence[str]) -> "Table":
        """A copy with only the rows of these classes, whose labels index them, and of none."""
        index = {name: i for i, name in enumerate(classes)}
        relabelled = np.array([index.get(name, -1) for name in self.label_names] + [-1])
        labels = relabelled[self.labels]
        kept = (labels >= 0) | (self.labels < 0)
        counts = np.bincount(self.labels[~kept], minlength=len(self.label_names))
        unused = {name: dict(self.unused.get(name, {})) for name in self.features}
        for name in self.features:
            if others := int(self.has_look(name)[~kept].sum()):
                unused[name]["with a label that is not a class"] = others

        def renumbered(codes: Integers | None, names: Sequence[str]) -> tuple[Any, tuple[str, ...]]:
            if codes is None:
                return None, ()
            present, renumbering = np.unique(codes[kept], return_inverse=True)
            return renumbering.astype(np.int64), tuple(names[code] for code in present)

        groups, group_names = renumbered(self.groups, self.group_names)
        episodes, episode_names = renumbered(self.episodes, self.episode_names)
        spells = self.spells
        if spells is not None:
            numbers = {name: number for number, name in enumerate(episode_names)}
            owners = np.array([numbers.get(name, -1) for name in self.episode_names])
            own = owners[spells.episodes] >= 0
            spells = Spells(
                owners[spells.episodes[own]], spells.times[own], relabelled[spells.labels[own]]
            )
        chosen = replace(
            self,
            spells=spells,
            features={name: values[kept] for name, values in sorted(self.features.items())},
            columns=dict(sorted(self.columns.items())),
            labels=labels[kept].astype(np.int64),
            label_names=tuple(classes),
            groups=groups,
            group_names=group_names,
            episodes=episodes,
            episode_names=episode_names,
            times=None if self.times is None else self.times[kept],
            lines=self.lines[kept],
            split=None if self.split is None else self.split[kept],
            unused=unused,
            left_out={name: int(n) for name, n in zip(self.label_names, counts, strict=True) if n},
        )
        return replace(chosen, digest=chosen._digest())

    def _digest(self) -> str:
        shapes = {name: values.shape for name, values in self.features.items()}
        digest = hashlib.sha256(repr((shapes, self.label_names, self.episode_names)).encode())
        columns = self.labels, self.groups, self.episodes, self.times
        for array in (*self.features.values(), *columns, *(self.spells or ())):
            digest.update(b"-" if array is None else array.tobytes())
        digest.update(b"" if self.split is None else self.split.tobytes())
        return digest.hexdigest()
