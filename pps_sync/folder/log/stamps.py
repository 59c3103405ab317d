"""Assigns timestamps to new events, so that sorting by time gives the order of writing.

Events written within one millisecond, or given the same time by their caller, would otherwise tie.
So each is moved 1 ms past the one before. The last times used are saved in a local file, so that
this works across processes.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from pps_sync.home.files import write_atomically

_CLOCK_RESET_MS = 3_600_000
_REMEMBERED_TIMES = 256


class Stamps(msgspec.Struct):
    last_live: int | None = None
    # For recent events whose caller supplied a time: maps that time to the last timestamp assigned
    # for it, oldest first.
    recent: dict[int, int] = {}

    @classmethod
    def load(cls, path: Path) -> "Stamps":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError, ValueError):
            return cls()

    def save(self, path: Path) -> None:
        # if saving fails, events of the same millisecond may sort out of order, but none is lost
        with suppress(OSError):
            write_atomically(path, msgspec.json.encode(self), durable=False)

    def live(self, now: int) -> int:
        """Return the timestamp for an event that happens now: `now`, or 1 ms after the previous
        event if the clock has not moved past it.

        If the previous event is over an hour ahead, its time came from a wrong clock and is
        ignored.
        """
        if self.last_live is not None and now <= self.last_live <= now + _CLOCK_RESET_MS:
            now = self.last_live + 1
        self.last_live = now
        return now

    def explicit(self, asked: int) -> int:
        """Return the timestamp for an event whose caller supplied the time `asked`: that time, or
        the next free millisecond if a recent event already has it.
        """
        given = asked
        if self.recent:
            last_asked, last_given = next(reversed(self.recent.items()))
            if last_asked <= asked <= last_given:
                given = last_given + 1
        given = max(given, self.recent.pop(asked, asked - 1) + 1)
        self.recent[asked] = given
        if len(self.recent) > _REMEMBERED_TIMES:
            del self.recent[next(iter(self.recent))]
        return given
