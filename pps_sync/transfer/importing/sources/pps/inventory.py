"""PPS's inventory and spaces. It keeps `Robe` and `robe` apart, and spaces in two tables."""

from collections import defaultdict

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput
from pps_sync.formats.events import derived_id
from pps_sync.formats.inventory import SPACES, UNSORTED, name_key
from pps_sync.layers.inventory import Inventory, Key, item_path, render_item
from pps_sync.transfer.importing.entries import NO_TIME, Entry, File, Found, Skip
from pps_sync.transfer.importing.reading.database import Database, Row
from pps_sync.transfer.importing.sources.pps.install import Owners

TABLES = ("inventory", "spaces")

_KIND = "inventory items"
_MOST_VISITS = 100_000  # of one space


class Shelves:
    """Gathers the rows of all databases, so that those of one item become one file."""

    def __init__(self, engine: Engine) -> None:
        self._inventory = Inventory(engine)
        self._rows: dict[str, dict[Key, list[Row]]] = {}

    def holds(self, ns: str) -> bool:
        return ns in self._rows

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
                yield from _visits(row, ns)

    def entries(self) -> Found:
        for ns, shelf in self._rows.items():
            items = self._inventory.items(ns=ns)
            held = {(item.category, name_key(item.name)): item.path for item in items}
            for key, rows in shelf.items():
                where, counts = "/".join(key), {_KIND: len(rows)}
                try:
                    file = File(held.get(key) or item_path(key, ns), _render(key[0], rows))
                except InvalidInput:
                    yield Skip(_KIND, "over the limits of a note", where, len(rows))
                else:
                    yield Entry(_KIND, files=[file], where=where, rows=counts)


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
    """Only the last visit's time is known, so all get it."""
    name, t, count = row.text("name").strip(), row.time("last_visited"), row.number("visit_count")
    count = max(int(count), 0)
    if t is None or count > _MOST_VISITS:
        yield Skip("visits", NO_TIME if t is None else "too many to be true", name, count)
        return
    for number in range(count):
        id = derived_id(ns, "pps", "visit", name, str(number))
        event = {"t": t, "kind": "visit", "ns": ns, "text": "", "id": id, "space": name}
        yield Entry("visits", [event])
