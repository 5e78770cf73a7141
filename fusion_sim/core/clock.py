"""Simulated time counts whole microseconds, so that periods such as 0.1 s and 0.3 s meet."""

TICKS_PER_SECOND = 1_000_000
NEVER = 2**61  # later than any tick, with room to add delays to it


def to_ticks(seconds: float) -> int:
    """The tick nearest to a time in seconds.

    >>> 3 * to_ticks(0.1) == to_ticks(0.3)
    True
    """
    return round(seconds * TICKS_PER_SECOND)
