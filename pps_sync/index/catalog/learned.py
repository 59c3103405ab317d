"""Lists projects' code snapshots (the stored results of `pps learn`). Each device keeps its own for
a project, and the newest is used.
"""

from typing import NamedTuple

from pps_sync.formats.kinds import SNAPSHOT, SYMBOL
from pps_sync.formats.records import project_key
from pps_sync.index.catalog.reader import Catalog

# These SQL conditions select the records of code snapshots. They require the family `passage`, so
# that a logged event whose kind is also "snapshot" or "symbol" is never mistaken for part of a code
# snapshot.
IS_SNAPSHOT = f"kind = '{SNAPSHOT}' AND ns IS NULL AND family = 'passage'"
IS_SYMBOL = f"kind = '{SYMBOL}' AND ns IS NULL AND family = 'passage'"
_COMMITTED = "(SELECT records.*, path FROM records JOIN files ON files.id = file WHERE live)"


class Listed(NamedTuple):
    """Describes one device's code snapshot of a project. These sort by age, with the newest
    last.
    """

    learned: int
    device: str
    path: str
    project: str
    remote: str | None
    id: str  # the id of its summary record


def list_snapshots(catalog: Catalog, *, committed: bool = False) -> list[Listed]:
    """List every device's code snapshot of every project, oldest first."""
    rows = catalog.query(
        "SELECT t, json_extract(fields, '$.device'), path, title,"
        " json_extract(fields, '$.remote'), id, project"
        f" FROM {_COMMITTED if committed else 'items'} WHERE {IS_SNAPSHOT}"
    )
    return sorted(
        Listed(t, device, path, name if project_key(name) == now else now, remote, id)
        for t, device, path, name, remote, id, now in rows
    )


def answering(catalog: Catalog, *, committed: bool = False) -> dict[str, Listed]:
    """Return the code snapshot to use for each project: the newest, with ties going to the device
    whose name sorts last.
    """
    return {listed.project: listed for listed in list_snapshots(catalog, committed=committed)}
