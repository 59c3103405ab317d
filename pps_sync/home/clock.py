"""The time, as something that can be passed in."""

import time
from collections.abc import Callable

Clock = Callable[[], int]


def system_clock() -> int:
    """Epoch milliseconds."""
    return time.time_ns() // 1_000_000
