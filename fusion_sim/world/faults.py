"""What goes wrong with a sensor, and when. `scenario/faults.py` has the keys of each kind."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fusion_sim.core import extensions
from fusion_sim.core.arrays import Flags, Integers
from fusion_sim.core.clock import NEVER, TICKS_PER_SECOND, to_ticks
from fusion_sim.core.errors import InputError
from fusion_sim.scenario import RANDOM, Fault, Scenario, Sensor
from fusion_sim.world.looks import Looks
from fusion_sim.world.streams import Streams


@dataclass(frozen=True)
class Strike:
    """One fault in a span of looks. The arrays are (runs, targets, looks)."""

    fault: Fault
    struck: Flags  # the looks that it affects
    in_sight: Flags  # whether the sensor can see the target
    streams: Streams  # its own random numbers


Action = Callable[[Looks, Strike, Looks | None], Looks | None]
"""Changes looks in place. What it returns is passed to it again with the next span."""


def _withhold(looks: Looks, strike: Strike, _: Looks | None) -> None:
    looks.seen &= ~strike.struck


def _drift(looks: Looks, strike: Strike, _: Looks | None) -> None:
    ticks = np.where(strike.struck, looks.measured - to_ticks(strike.fault.start), 0)
    offset = (ticks / TICKS_PER_SECOND)[..., None] * np.array(strike.fault.rate)
    looks.features += offset
    looks.offset += offset


def _add_noise(looks: Looks, strike: Strike, _: Looks | None) -> None:
    std = strike.struck[..., None] * np.array(strike.fault.std)
    looks.features += std * strike.streams.normal(*looks.features.shape[2:])
    looks.added += std**2


def _stick(looks: Looks, strike: Strike, earlier: Looks | None) -> Looks | None:
    """Repeat a value, or the last sound look, which may be the `earlier` one. Return that look."""
    if strike.fault.value is not None:
        looks.features[strike.struck & looks.seen] = strike.fault.value
        looks.source[strike.struck & looks.seen] = -1
        return None
    if earlier is None:
        earlier = replace(looks[:, :, :1], seen=np.zeros_like(looks.seen[:, :, :1]))
    both = Looks.joined([earlier, looks], axis=2)
    stuck = np.pad(strike.struck, [(0, 0), (0, 0), (1, 0)]) & both.seen
    run, target, index = np.ix_(*map(range, stuck.shape))
    sound = np.maximum.accumulate(np.where(both.seen & ~stuck, index, 0), axis=-1)
    # A sensor that has had no sound look yet sticks at its first one.
    sound = np.maximum(sound, both.seen.argmax(axis=-1, keepdims=True))
    shown = both[run, target, np.where(stuck, sound, index)[..., 1:]]
    for part in ("features", "source", "spoofed", "scale", "offset", "added"):
        setattr(looks, part, getattr(shown, part))
    return both[run, target, sound[..., -1:]]


def _miscredit(looks: Looks, strike: Strike, _: Looks | None) -> None:
    """Each target in sight gets the report on the next one by name, and the last the first's."""
    swapped = strike.struck & strike.in_sight
    count = swapped.shape[1]
    # With the targets listed twice over, "the next one" is a running minimum from the far end.
    twice = np.where(np.tile(swapped, (1, 2, 1)), np.arange(2 * count)[:, None], 2 * count)
    from_here_on = np.minimum.accumulate(twice[:, ::-1], axis=1)[:, ::-1]
    following = from_here_on[:, 1 : count + 1] % count
    donor = np.where(swapped, following, np.arange(count)[:, None])
    looks.features = np.take_along_axis(looks.features, donor[..., None], axis=1)
    looks.seen = np.take_along_axis(looks.seen, donor, axis=1)


def _extend(title: str, extension: Any, looks: Looks, strike: Strike, _: Looks | None) -> None:
    """`extension(rng, features, seconds, **parameters)` gives new features; NaN for no report."""
    for (run, target), rng in zip(np.ndindex(looks.seen.shape[:2]), strike.streams, strict=True):
        chosen = strike.struck[run, target] & looks.seen[run, target]
        if not chosen.any():
            continue
        before = looks.features[run, target, chosen]
        seconds = looks.measured[run, target, chosen] / TICKS_PER_SECOND
        after = np.asarray(extension(rng, before, seconds, **strike.fault.parameters), dtype=float)
        if after.shape != before.shape or np.isinf(after).any():
            raise InputError(
                f"{title} must return finite numbers or NaN in the shape that it was given, "
                f"{before.shape}; it gave {after.shape}"
            )
        looks.features[run, target, chosen] = after
        looks.seen[run, target, chosen] = ~np.isnan(after).any(axis=1)


# By kind: its stage along the signal's path, and what it does. Within a stage, faults act in the
# file's order. A spoof comes before them all, since it decides which class the looks are drawn for.
ACTIONS: dict[str, tuple[int, Action]] = {
    "outage": (1, _withhold),
    "drift": (2, _drift),
    "noise": (2, _add_noise),
    "stuck": (4, _stick),
    "wrong_target": (5, _miscredit),
}
EXTENSION_STAGE = 3


def in_window(fault: Fault, ticks: Integers) -> Flags:
    """Which ticks lie from a fault's start until its end."""
    end = NEVER if fault.end is None else to_ticks(fault.end)
    return (to_ticks(fault.start) <= ticks) & (ticks < end)


class _Injected:
    """One fault of a sensor. It strikes a look as a whole, at all targets of its classes alike."""

    def __init__(self, fault: Fault, number: int, scenario: Scenario) -> None:
        """`number` counts the sensor's faults of this kind, and keys the random numbers."""
        self.fault, self.number = fault, number
        named = scenario.by_class(dict.fromkeys(fault.classes or (), 1), 0)
        self._affects = np.array([*named, 0], bool)  # by class; the last is for unlabelled rows

    def strike(
        self, times: Integers, labels: Integers, in_sight: Flags, streams: Streams
    ) -> Strike:
        """For looks at `times`, (runs, looks), at targets of these `labels`."""
        fault, own = self.fault, streams.of("fault", self.fault.kind, self.number)
        struck = in_window(fault, times)[:, None]
        if fault.probability < 1:
            struck &= own.of("strikes").shared().uniform(times.shape[1]) < fault.probability
        if fault.classes:
            struck = struck & self._affects[labels]
        return Strike(fault, np.broadcast_to(struck, labels.shape), in_sight, own)


class Faults:
    """One sensor's faults."""

    def __init__(self, sensor: Sensor, scenario: Scenario) -> None:
        self._known = len(scenario.classes)
        self._names = (*scenario.classes, *scenario.unknown_classes)
        self._spoofs: list[_Injected] = []
        staged: list[tuple[int, Action, _Injected]] = []
        earlier: Counter[str] = Counter()
        for fault in sensor.faults:
            injected = _Injected(fault, earlier[fault.kind], scenario)
            earlier[fault.kind] += 1
            if fault.kind == "spoof":
                self._spoofs.append(injected)
            else:
                stage, action = ACTIONS.get(fault.kind) or _extension(sensor, fault)
                staged.append((stage, action, injected))
        staged.sort(key=lambda each: each[0])
        self.actions = [(action, injected) for _, action, injected in staged]

    def spoofed(
        self, times: Integers, labels: Integers, in_sight: Flags, streams: Streams
    ) -> Integers:
        """The class that each look shows in place of the true one, or -1."""
        spoofed = np.full(labels.shape, -1)
        for spoof in self._spoofs:
            strike = spoof.strike(times, labels, in_sight, streams)
            spoofed = np.where(strike.struck, self._shown(strike, labels), spoofed)
        return spoofed

    def _shown(self, strike: Strike, labels: Integers) -> Integers | int:
        if strike.fault.shown != RANDOM:
            return self._names.index(strike.fault.shown)
        luck = strike.streams.of("shown").lasting().uniform(1)
        is_known = (labels >= 0) & (labels < self._known)
        drawn = (luck * (self._known - is_known)).astype(np.int64)
        return np.asarray(drawn + (is_known & (drawn >= labels)))  # passing over the true class

    def apply(
        self, looks: Looks, in_sight: Flags, streams: Streams, carried: dict[int, Looks | None]
    ) -> None:
        """Let every fault but a spoof act. `carried` holds what each keeps from span to span."""
        for index, (action, injected) in enumerate(self.actions):
            strike = injected.strike(looks.measured[:, 0], looks.label, in_sight, streams)
            carried[index] = action(looks, strike, carried.get(index))


def _extension(sensor: Sensor, fault: Fault) -> tuple[int, Action]:
    extension = extensions.load("fault", fault.kind)
    title = f"sensor {sensor.name!r}: fault {fault.kind!r}"
    extensions.require_parameters(title, extension, 3, fault.parameters)
    return EXTENSION_STAGE, partial(_extend, title, extension)
