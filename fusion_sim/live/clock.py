"""One target's clock in a stream: from each row's time to ticks since the target's first."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fusion_sim.live.records import Values
from fusion_sim.recordings.times import DAY, MIDNIGHT, Form, Time, unfolded

REMEMBERED_ROWS = 256  # of each sensor, to know a repeat


@dataclass
class Series:
    """One sensor's rows."""

    latest: int | None = None
    step: int = 0  # to the latest
    count: int = 0  # of all its rows, where they are counted in place of timed
    unlike: int = 0  # steps in a row at a rate that training's cannot match
    silence: float = 0  # the ticks for which other rows have gone on since the latest
    recent: list[int] = field(default_factory=list)  # hashes of the latest rows

    def repeats(self, tick: int, values: Values) -> bool:
        """Whether this very row has come lately."""
        return (
            self.latest is not None and tick <= self.latest and hash((tick, values)) in self.recent
        )

    def note(self, tick: int, values: Values) -> None:
        """Take a row."""
        self.recent.append(hash((tick, values)))
        del self.recent[:-REMEMBERED_ROWS]
        if self.latest is None or tick >= self.latest:
            self.latest, self.step = tick, 0 if self.latest is None else tick - self.latest


@dataclass
class Clock:
    """Windows and fusion periods count from the origin, as they do from a file's first row."""

    origin: int
    form: Form | None  # of its first time
    now: int = 0  # the latest tick
    series: dict[str, Series] = field(default_factory=dict)  # by sensor

    def tick(self, time: Time, sensors: Iterable[str]) -> int:
        """The tick of a row of these sensors. It may be past midnight, or in a repeated hour."""
        tick = time.tick - self.origin
        if time.form is Form.OF_DAY and 0 <= time.tick < DAY:
            today = (self.origin + self.now) // DAY
            step = tick + today * DAY - self.now
            return tick + DAY * max(today + (step < -MIDNIGHT) - (step > MIDNIGHT), 0)
        if time.fold:
            own = next((self.series[name] for name in sensors if name in self.series), Series())
            previous = self.now if own.latest is None else own.latest
            later = unfolded(tick, time.fold, previous, own.step)
            return tick + time.fold if later is None else later
        return tick
