"""The devices that have written to the folder, as their files' names tell."""

import re
from collections import defaultdict

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import WAITING, device_of
from pps_sync.index.catalog.reader import Catalog

_GENERATED_TAG = re.compile(r".+-[0-9a-f]{4,}")


class Device(msgspec.Struct, frozen=True, kw_only=True):
    tag: str
    files: int
    events: int  # in its own log files, forgotten ones included
    first_seen: int | None  # the earliest time in its files, in epoch milliseconds
    last_seen: int | None
    is_this_device: bool
    is_taken_over: bool  # by this device


class Devices:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def list(self) -> list[Device]:
        """This device, then the others, the most recently seen first."""
        this, own = self._engine.folder.device, self._engine.own_tags()

        def describe(catalog: Catalog, tag: str, files: list[int]) -> Device:
            events, first, last = catalog.query(
                "SELECT count(DISTINCT CASE family WHEN 'event' THEN key END), min(t), max(t)"
                " FROM records WHERE file IN (SELECT value FROM json_each(?))",
                [str(files)],
            )[0]
            return Device(
                tag=tag,
                files=len(files),
                events=events,
                first_seen=first,
                last_seen=last,
                is_this_device=tag == this,
                is_taken_over=tag != this and tag in own,
            )

        def answer(catalog: Catalog) -> list[Device]:
            files_by_tag: dict[str, list[int]] = defaultdict(list, {tag: [] for tag in own})
            with catalog.consistent():
                for file, path in catalog.query("SELECT id, coalesce(original, path) FROM files"):
                    if tag := this if path.startswith(f"{WAITING}/") else _writer_of(path):
                        files_by_tag[tag].append(file)
                return [describe(catalog, tag, files) for tag, files in files_by_tag.items()]

        found = self._engine.read(lambda indices: answer(indices.catalog))
        return sorted(found, key=lambda d: (not d.is_this_device, -(d.last_seen or 0), d.tag))

    def get(self, tag: str) -> Device:
        for device in self.list():
            if device.tag == tag:
                return device
        raise NotFound(f"no device {tag!r:.60} has written to this folder; see `pps devices`")

    def take_over(self, tag: str) -> None:
        """Treat a retired device's files as ours, so that `Memory.upkeep` purges them too."""
        if self.get(tag).is_this_device:
            raise InvalidInput(f"{tag} is this device; name a retired one from `pps devices`")
        self._engine.take_over(tag)


def _writer_of(path: str) -> str | None:
    """People name notes too, and `plans.final.md` is not from a device called final."""
    tag = device_of(path)
    return tag if tag and (path.startswith("memory/") or _GENERATED_TAG.fullmatch(tag)) else None
