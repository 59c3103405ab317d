"""Resolves the project name or path that a search is limited to. The project need not have been
read by `pps learn`.
"""

import logging
import os
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.formats.records import project_key
from pps_sync.formats.text import scrub
from pps_sync.projects.identity import projects_called
from pps_sync.projects.lookup import Lookup
from pps_sync.projects.snapshots import Snapshots
from pps_sync.store.store import Store

log = logging.getLogger("pps_sync")


def resolve_project(store: Store, given: str | Path) -> str:
    """Return the project that a search should be limited to. `given` is a project's name, the name
    without its `owner--` prefix, or a path in its repository.

    A name that matches no project is returned with a logged warning, since it may be mistyped.
    """
    name = project_key(scrub(str(given)).strip())
    if not name:
        raise InvalidInput("the project's name is blank; give one, or leave it out")
    if isinstance(given, str):
        names = store.census.projects()
        ending = projects_called(store, name, names)
        if len(ending) > 1:
            raise InvalidInput(
                f"{given!r:.80} could mean {' or '.join(ending)}; give the whole name"
            )
        if ending:
            return ending[0]
        if not ({"/", "\\"} & set(given) or os.path.exists(store.absolute(given))):
            known = f"; there are {', '.join(names):.300}" if names else ""
            log.warning("nothing belongs to a project %.80r so far%s", given, known)
            return name
    return Lookup(store, Snapshots(store)).find(Path(given), create=True, or_only=False)
