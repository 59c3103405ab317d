"""Times that keep one writer's events in the order they were given."""

from contextlib import suppress
from pathlib import Path

import msgspec

from pps_sync.home.files import write_atomically

_CLOCK_RESET_MS = 3_600_000
_REMEMBERED_TIMES = 256


class Stamps(msgspec.Struct):
    last_live: int | None = None
    recent: dict[int, int] = {}  # a time asked for -> the last one given for it, oldest first

    @classmethod
    def load(cls, path: Path) -> "Stamps":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError, ValueError):
            return cls()

    def save(self, path: Path) -> None:
        with suppress(OSError):  # only the order within a millisecond is at stake
            write_atomically(path, msgspec.json.encode(self), durable=False)

    def live(self, now: int) -> int:
        """A time for a new event: `now`, or just after the last one if the clock has not passed it.

        A last time that is far ahead came from a wrong clock, and is ignored.
        """
        if self.last_live is not None and now <= self.last_live <= now + _CLOCK_RESET_MS:
            now = self.last_live + 1
        self.last_live = now
        return now

    def explicit(self, asked: int) -> int:
        """The time asked for, or the next free millisecond after it."""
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
