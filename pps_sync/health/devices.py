"""Lists the devices that have written to the folder, going by the device tags in file names."""

import builtins
import re
from collections import defaultdict

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import FACTS_DIR, LOG_DIR, WAITING, device_of
from pps_sync.store.store import Store

_GENERATED_TAG = re.compile(r".+-[0-9a-f]{4,}")


class Device(msgspec.Struct, frozen=True, kw_only=True):
    tag: str
    files: int
    events: int  # how many events the device's log files hold, including forgotten events
    first_seen: int | None  # the earliest time in its files, in epoch milliseconds
    last_seen: int | None  # when it last wrote; never later than now
    is_this_device: bool
    is_taken_over: bool  # True if it is retired, and this device now looks after its files


class Devices:
    """Lists the devices that write to the folder, and takes over the files of retired devices."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list(self) -> list[Device]:
        """List this device, then the others, the most recently seen first."""
        this, own = self._store.folder.device, self._store.files.own_tags()
        files_by_tag: dict[str, list[str]] = defaultdict(list, {tag: [] for tag in own})
        copies = self._store.files.copies()
        for path in self._store.census.paths():
            if tag := this if path.startswith(WAITING) else _writer_of(copies.get(path, path)):
                files_by_tag[tag].append(path)
        found = [
            Device(
                tag=tag,
                files=len(paths),
                events=events,
                first_seen=first and last and min(first, last),
                last_seen=last,
                is_this_device=tag == this,
                is_taken_over=tag != this and tag in own,
            )
            for tag, paths in files_by_tag.items()
            for events, first in [self._store.census.activity(paths)]
            for last in [self._last_write(paths, is_this_device=tag == this)]
        ]
        return sorted(found, key=lambda d: (not d.is_this_device, -(d.last_seen or 0), d.tag))

    def _last_write(self, paths: builtins.list[str], *, is_this_device: bool) -> int | None:
        """Estimate when a device last wrote to any of these files.

        Each file has two times, and either may be too late: its newest record may be dated in the
        future, and its modification time may be when it synced here. So the earlier of the two is
        used. For this device's own log, the modification time is exact.
        """
        last, times = None, self._store.census.last_times(paths)
        # Going from the latest, most files are too old to need a look at the disk.
        for path, stated in sorted(times.items(), key=lambda pair: -pair[1]):
            is_own_log = is_this_device and path.startswith(LOG_DIR)
            if last is None or is_own_log or stated > last:
                saved = self._store.files.saved_at(path) or stated
                written = saved if is_own_log else min(saved, stated)
                last = written if last is None else max(last, written)
        return None if last is None else min(last, self._store.clock())

    def get(self, tag: str) -> Device:
        """Return the device with this `tag` (its short name in file names). The device must be
        among the devices that `list` returns."""
        for device in self.list():
            if device.tag == tag:
                return device
        raise NotFound(f"no device {tag!r:.60} has written to this folder; see `pps devices`")

    def take_over(self, tag: str) -> None:
        """Let this device rewrite the files of the retired device `tag`. Normally only a file's own
        device removes purged text from it, which a retired device will never do.
        """
        if self.get(tag).is_this_device:
            raise InvalidInput(f"{tag} is this device; name a retired one from `pps devices`")
        self._store.files.take_over(tag)


def _writer_of(path: str) -> str | None:
    """Return the tag of the device that wrote a file, going by its name, or None.

    Outside the logs and facts only a generated tag counts, since people name notes too:
    `plans.final.md` is not from a device called final.
    """
    tag = device_of(path)
    return (
        tag
        if tag and (path.startswith((LOG_DIR, FACTS_DIR)) or _GENERATED_TAG.fullmatch(tag))
        else None
    )
