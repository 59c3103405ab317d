"""Records which project each directory was stored as when `pps learn` read it on this device. The
paths are kept locally and never sync.
"""

from pathlib import Path

import msgspec

from pps_sync.home.files import write_atomically
from pps_sync.projects.identity import Identity


class _LearnedAs(msgspec.Struct):
    name: str
    remote: str | None


class LearnedPaths:
    def __init__(self, file: Path) -> None:
        self._file = file

    def name_at(self, identity: Identity) -> str | None:
        """Return the project name that `pps learn` last used for this directory, or None if there
        is none or the directory's remote has changed.
        """
        place = self._load().get(_key(identity))
        return place.name if place and place.remote in (None, identity.remote) else None

    def remember(self, identity: Identity, name: str) -> None:
        """Record that `pps learn` stored this directory as the project `name`. The caller must hold
        the "learn" lock.
        """
        places, place = self._load(), _LearnedAs(name, identity.remote)
        if places.get(_key(identity)) != place:
            write_atomically(self._file, msgspec.json.encode(places | {_key(identity): place}))

    def _load(self) -> dict[str, _LearnedAs]:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=dict[str, _LearnedAs])
        except (OSError, msgspec.DecodeError, ValueError):
            return {}


def _key(identity: Identity) -> str:
    return identity.root.as_uri()  # ASCII, whatever bytes the path has
