"""Imports the Pattern Persistence System's (PPS's) inventory: a persona's items, and the rooms and
places (spaces) that it visits.

PPS treats `Robe` and `robe` as two items and keeps spaces in two tables. Such rows are merged.
"""

from collections import defaultdict
from pathlib import Path

from pps_sync.errors import InvalidInput
from pps_sync.formats.events import derived_id
from pps_sync.formats.inventory import SPACES, UNSORTED, name_key
from pps_sync.formats.text import decode_text
from pps_sync.layers.inventory import Inventory, Key, item_path, render_item
from pps_sync.store.store import Store
from pps_sync.transfer.importers.entries import NO_TIME, Entry, File, Found, Skip
from pps_sync.transfer.importers.pps.install import Owners
from pps_sync.transfer.importers.reading.database import Database, Row
from pps_sync.transfer.importers.reading.files import copy_text

TABLES = ("inventory", "spaces")

_KIND = "inventory items"
_MOST_VISITS = 100_000  # a higher visit count for one room or place is taken to be wrong


class InventoryCollector:
    """Gathers the rows of all databases, so that all rows for one item become one file."""

    def __init__(self, store: Store) -> None:
        self._inventory = Inventory(store)
        self._rows: dict[str, dict[Key, list[Row]]] = {}
        self._with_database: set[str] = set()

    def take(self, db: Database, default_ns: str, owners: Owners) -> Found:
        for table in TABLES:
            for row in db.rows(table):
                category = SPACES if table == "spaces" else name_key(row.text("category"))
                key = category or UNSORTED, name_key(row.text("name"))
                if not key[1]:
                    yield Skip(_KIND, "no name", db.place(table, row.get("id")))
                    continue
                ns = owners.of_row(row.text("entity_path"), default_ns)
                self._rows.setdefault(ns, defaultdict(list))[key].append(row)
                self._with_database.add(ns)
                yield from _visits(row, ns)

    def take_mirror(self, file: Path, where: str, ns: str) -> Found:
        """Read one of the Markdown files in which PPS mirrors its inventory database. Call this
        after reading the databases.

        If the namespace has rows from a database, the mirror only supplies the missing description
        of a room or place (space).
        """
        found = copy_text(_KIND, file, "", where)
        if isinstance(found, Skip):
            yield found
            return
        row = _mirrored(decode_text(found.files[0].data).text)
        key = name_key(row.text("category") or file.parent.name), name_key(row.text("name"))
        by_key = self._rows.setdefault(ns, defaultdict(list))
        if ns in self._with_database:
            is_bare = key in by_key and not any(each.text("description") for each in by_key[key])
            if key[0] == SPACES and is_bare and row["description"]:
                by_key[key].append(Row(description=row["description"]))
            else:
                yield Skip("other files", "mirrors the inventory's database", where)
        elif key[1]:
            by_key[key].append(row)
        else:
            yield Skip(_KIND, "no name", where)

    def entries(self) -> Found:
        for ns, by_key in self._rows.items():
            items = self._inventory.items(ns=ns)
            held = {(item.category, name_key(item.name)): item.path for item in items}
            for key, rows in by_key.items():
                where, counts = "/".join(key), {_KIND: len(rows)}
                try:
                    file = File(held.get(key) or item_path(key, ns), _render(key[0], rows))
                except InvalidInput:
                    yield Skip(_KIND, "over the limits of a note", where, len(rows))
                else:
                    yield Entry(_KIND, files=[file], where=where, rows=counts or None)


def _mirrored(text: str) -> Row:
    """Parse a mirror file. Its header is not YAML: each value is simply the rest of its line."""
    header, _, body = text.replace("\r\n", "\n").removeprefix("---\n").partition("\n---")
    pairs = (line.partition(":") for line in header.split("\n"))
    values = {key.strip(): value.strip() for key, _, value in pairs}
    unquoted = {k: v[1:-1] if v[:1] == v[-1:] == '"' else v for k, v in values.items()}
    return Row(unquoted, description=body.strip("\n"))


def _render(category: str, rows: list[Row]) -> bytes:
    def joined(column: str, separator: str) -> str:
        return separator.join(dict.fromkeys(filter(None, (row.text(column) for row in rows))))

    values = {
        "subcategory": joined("subcategory", ", "),
        "attributes": {k: v for row in rows for k, v in row.mapping("attributes").items()},
        "emotional_quality": joined("emotional_quality", ", "),
    }
    times = filter(None, (row.time("first_seen") or row.time("created_at") for row in rows))
    given = {key: value for key, value in values.items() if value}
    name, description = rows[0].text("name"), joined("description", "\n\n")
    return render_item(name, category, given, description, min(times, default=None))


def _visits(row: Row, ns: str) -> Found:
    """Yield an event for each of a persona's visits to a room or place (space). The source has only
    a count and the last visit's time, so all the events get that time.
    """
    name, t, count = row.text("name").strip(), row.time("last_visited"), row.number("visit_count")
    count = max(int(count), 0)
    if t is None or count > _MOST_VISITS:
        yield Skip("visits", NO_TIME if t is None else "too many to be true", name, count)
        return
    for number in range(count):
        id = derived_id(ns, "pps", "visit", name, str(number))
        event = {"t": t, "kind": "visit", "ns": ns, "text": "", "id": id, "space": name}
        yield Entry("visits", [event])
