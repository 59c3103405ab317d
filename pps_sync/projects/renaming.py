"""Renames and joins projects. It logs one event, and rewrites nothing that is stored."""

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.formats.kinds import PROJECT_IDENTITY, PROJECT_RENAME
from pps_sync.formats.records import project_key
from pps_sync.formats.text import scrub
from pps_sync.projects.identity import safe_name
from pps_sync.store.store import Store


class Renamed(msgspec.Struct, frozen=True):
    old: str
    new: str
    joined: bool  # whether `new` was a project already


def rename(store: Store, old: str, new: str) -> Renamed:
    """Call the project `old` by the name `new`, or make the two one if `new` exists."""
    store.events.require_whole(PROJECT_IDENTITY, PROJECT_RENAME)
    registry, known = store.census.registry(), store.census.projects()
    old = registry.current(project_key(old) or "")
    if old not in known:
        raise NotFound(f"there is no project {old!r:.80}; `pps project list` gives the names")
    if not new.strip("/ \t\r\n"):
        raise InvalidInput("the new name is blank; give one")
    typed = project_key(scrub(new).strip())
    new = typed if typed in known else safe_name(new)
    if (holder := registry.current(new)) not in (new, old):
        raise InvalidInput(
            f"{new} is a former name of {holder}; give {holder} to join the two, or another name"
        )
    done = Renamed(old, new, new != old and new in known)
    if new != old:
        # Renames are replayed in order of time, so this one must be dated after the last. If that
        # came from a device whose clock is ahead, date this one 1 ms after it.
        when = {"t": registry.last_rename + 1} if registry.last_rename >= store.clock() else {}
        event = {"kind": PROJECT_RENAME, "project": new, "was": old, "joined": done.joined}
        store.events.append([event | when])
    return done
