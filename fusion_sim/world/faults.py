"""What goes wrong with a sensor, and when."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fusion_sim.core import extensions
from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.scenario import Fault, Sensor
from fusion_sim.world.looks import Looks
from fusion_sim.world.streams import Streams

# Faults act in the order of the signal's path, and in the file's order within one stage.
STAGES = {"spoof": 0, "outage": 1, "drift": 2, "noise": 2, "stuck": 4, "wrong_target": 5}
EXTENSION_STAGE = 3

Strike = tuple[Fault, Flags, Streams]  # the looks that it strikes, (runs, looks), and its own luck


class Faults:
    """One sensor's faults. A fault strikes a look as a whole, at all targets alike."""

    def __init__(self, sensor: Sensor, classes: tuple[str, ...]) -> None:
        self.sensor, self.classes = sensor.name, classes
        self.faults = sorted(sensor.faults, key=lambda f: STAGES.get(f.kind, EXTENSION_STAGE))
        kinds = {fault.kind for fault in self.faults} - STAGES.keys()
        self.extensions = {kind: extensions.load("fault", kind) for kind in sorted(kinds)}
        for fault in self.faults:
            if extension := self.extensions.get(fault.kind):
                title = f"sensor {self.sensor!r}: fault {fault.kind!r}"
                extensions.require_parameters(title, extension, 3, fault.parameters)

    def spoofed(self, times: Integers, strikes: list[Strike]) -> Integers:
        """The class that each look shows in place of the true one, or -1."""
        shown = np.full(times.shape, -1)
        for fault, struck, _ in strikes:
            if fault.kind == "spoof":
                shown[struck] = self.classes.index(fault.shown)
        return shown

    def apply(
        self, looks: Looks, present: Flags, strikes: list[Strike], repeated: dict[int, Looks]
    ) -> None:
        """Let every fault but spoofing act on looks at the targets that are `present`.

        `repeated` keeps, from one call to the next, the look that each `stuck` fault would repeat.
        """
        for index, (fault, struck, own) in enumerate(strikes):
            match fault.kind:
                case "spoof":
                    pass
                case "outage":
                    looks.seen &= ~struck[:, None]
                case "drift":
                    _drift(looks, struck, fault)
                case "noise":
                    _add_noise(looks, struck, fault, own)
                case "stuck" if fault.value is not None:
                    looks.features[struck[:, None] & looks.seen] = fault.value
                    looks.source[struck[:, None] & looks.seen] = -1
                case "stuck":
                    repeated[index] = _stick(looks, struck, repeated.get(index))
                case "wrong_target":
                    _miscredit(looks, struck, present)
                case _:
                    self._extend(looks, struck, fault, own)

    def strikes(self, times: Integers, streams: Streams) -> Iterator[Strike]:
        earlier: Counter[str] = Counter()
        for fault in self.faults:
            own = streams.of("fault", fault.kind, earlier[fault.kind])
            earlier[fault.kind] += 1
            end = NEVER if fault.end is None else to_ticks(fault.end)
            struck = (to_ticks(fault.start) <= times) & (times < end)
            if fault.probability < 1:
                chance = own.of("strikes").shared().uniform(times.shape[1])
                struck &= chance[:, 0] < fault.probability
            yield fault, struck, own

    def _extend(self, looks: Looks, struck: Flags, fault: Fault, streams: Streams) -> None:
        """`fault(rng, features, seconds, **parameters)` gives new features; NaN for no report."""
        for (run, target), rng in zip(np.ndindex(looks.seen.shape[:2]), streams, strict=True):
            chosen = struck[run] & looks.seen[run, target]
            if not chosen.any():
                continue
            before = looks.features[run, target, chosen]
            seconds = looks.measured[run, target, chosen] / TICKS_PER_SECOND
            after = self.extensions[fault.kind](rng, before, seconds, **fault.parameters)
            after = np.asarray(after, dtype=float)
            if after.shape != before.shape or np.isinf(after).any():
                raise InputError(
                    f"sensor {self.sensor!r}: fault {fault.kind!r} must return finite numbers or "
                    f"NaN in the shape that it was given, {before.shape}; it gave {after.shape}"
                )
            looks.features[run, target, chosen] = after
            looks.seen[run, target, chosen] = ~np.isnan(after).any(axis=1)


def _drift(looks: Looks, struck: Flags, fault: Fault) -> None:
    ticks = np.where(struck[:, None], looks.measured - to_ticks(fault.start), 0)
    offset = (ticks / TICKS_PER_SECOND)[..., None] * np.array(fault.rate)
    looks.features += offset
    looks.offset += offset


def _add_noise(looks: Looks, struck: Flags, fault: Fault, streams: Streams) -> None:
    std = struck[:, None, :, None] * np.array(fault.std)
    looks.features += std * streams.normal(*looks.features.shape[2:])
    looks.added += std**2


def _stick(looks: Looks, struck: Flags, earlier: Looks | None) -> Looks:
    """Repeat the last sound look, which may be the `earlier` one, and return the latest."""
    if earlier is None:
        earlier = replace(looks[:, :, :1], seen=np.zeros_like(looks.seen[:, :, :1]))
    both = Looks.joined([earlier, looks], axis=2)
    stuck = np.pad(struck, [(0, 0), (1, 0)])[:, None] & both.seen
    run, target, index = np.ix_(*map(range, stuck.shape))
    sound = np.maximum.accumulate(np.where(both.seen & ~stuck, index, 0), axis=-1)
    # A sensor that has had no sound look yet sticks at its first one.
    sound = np.maximum(sound, both.seen.argmax(axis=-1, keepdims=True))
    shown = both[run, target, np.where(stuck, sound, index)[..., 1:]]
    for part in ("features", "source", "spoofed", "scale", "offset", "added"):
        setattr(looks, part, getattr(shown, part))
    return both[run, target, sound[..., -1:]]


def _miscredit(looks: Looks, struck: Flags, present: Flags) -> None:
    """Each target present gets the report on the next one by name, and the last the first's."""
    count = present.shape[1]
    own = np.arange(count)[:, None]
    # Going round twice makes "the next one present" a running minimum from the far end.
    twice = np.where(np.tile(present, (1, 2, 1)), np.arange(2 * count)[:, None], 2 * count)
    following = np.minimum.accumulate(twice[:, ::-1], axis=1)[:, ::-1][:, 1 : count + 1] % count
    donor = np.where(struck[:, None] & present, following, own)
    looks.features = np.take_along_axis(looks.features, donor[..., None], axis=1)
    looks.seen = np.take_along_axis(looks.seen, donor, axis=1)
