"""Things and places, by name and category. A space is an item of the category `spaces`."""

from __future__ import annotations

import builtins
from collections import Counter, defaultdict
from contextlib import AbstractContextManager
from datetime import datetime
from difflib import get_close_matches
from itertools import count
from typing import Any

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.errors import FileChanged, FolderUnavailable, InvalidInput, NotFound
from pps_sync.folder.names import check_namespace, slug
from pps_sync.formats.header_edit import new_note
from pps_sync.formats.inventory import SPACES, Item, edit_item, name_key, read_item
from pps_sync.formats.notes import parse_note
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import iso, parse_time
from pps_sync.home.locking import os_lock

_NAMES_SUGGESTED = 20
_DOCUMENTS = "family = 'document' AND kind = 'inventory' AND ns = ?"
_COPIES = "SELECT path, original FROM files WHERE original IS NOT NULL"
_VISITS = """
    SELECT json_extract(fields, '$.space'), count(*), max(t) FROM items
    WHERE kind = 'visit' AND ns = ? AND family = 'event' GROUP BY 1
"""

Key = tuple[str, str]  # the category and the name, as they are compared
Shelf = dict[Key, list[Item]]  # each item's files; the first is the one that counts


class Space(msgspec.Struct, frozen=True):
    path: str
    name: str
    description: str
    emotional_quality: str | None
    visit_count: int
    last_visited: int | None


class Inventory:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def items(self, *, ns: str = "personal") -> builtins.list[Item]:
        """All of them, by category and name."""
        return [files[0] for _, files in sorted(self._shelf(ns).items())]

    def list(
        self, category: str | None = None, subcategory: str | None = None, *, ns: str = "personal"
    ) -> builtins.list[Item]:
        return [
            item
            for item in self.items(ns=ns)
            if (not category or item.category == name_key(category))
            and (not subcategory or name_key(item.subcategory or "") == name_key(subcategory))
        ]

    def categories(self, *, ns: str = "personal") -> dict[str, int]:
        """How many items each has, largest first."""
        return dict(Counter(item.category for item in self.items(ns=ns)).most_common())

    def get(self, name: str, category: str, *, ns: str = "personal") -> Item:
        return _find(self._shelf(ns), name, category)[0]

    def add(
        self,
        name: str,
        category: str,
        *,
        subcategory: str | None = None,
        description: str | None = None,
        attributes: dict[str, Any] | None = None,
        emotional_quality: str | None = None,
        created: str | int | datetime | None = None,
        ns: str = "personal",
    ) -> Item:
        """Create an item, or change the given fields of one. `created` dates only a new one."""
        given = {
            "subcategory": subcategory,
            "attributes": attributes or None,
            "emotional_quality": emotional_quality,
        }
        values = {field: value for field, value in given.items() if value is not None}
        key, now = _key(name, category), self._engine.clock()
        t = now if created is None else parse_time(created, now_ms=now)
        with self._changing(ns):
            if files := self._shelf(ns, from_disk=True).get(key):
                return self._change(files[0], values, description, ns)
            data = render_item(name, category, values, description, t)
            path = self._free_path(key, ns)
            self._engine.write_file(path, data, expected=None)
            return read_item(_document(data, path, ns))

    def delete(self, name: str, category: str, *, ns: str = "personal") -> Item:
        """Remove an item's file, and its conflict copies. History keeps them."""
        with self._changing(ns):
            files = _find(self._shelf(ns, from_disk=True), name, category)
            held = {file.path: self._bytes(file.path) for file in files}
            for path, data in held.items():
                self._engine.remove_file(path, expected=data)
        return files[0]

    def spaces(self, *, ns: str = "personal") -> builtins.list[Space]:
        """The most visited first."""
        visits: dict[str, tuple[int, int | None]] = {}
        for name, times, last in self._engine.query(_VISITS, [check_namespace(ns)]):
            earlier, latest = visits.get(key := name_key(str(name)), (0, None))
            visits[key] = earlier + times, max(last, latest or last)
        spaces = [
            Space(
                item.path,
                item.name,
                item.description,
                item.emotional_quality,
                *visits.get(name_key(item.name), (0, None)),
            )
            for item in self.list(SPACES, ns=ns)
        ]
        return sorted(spaces, key=lambda space: -space.visit_count)

    def enter_space(self, name: str, *, ns: str = "personal") -> Item:
        """Log a visit, and give the space."""
        space = self.get(name, SPACES, ns=ns)
        self._engine.append([{"kind": "visit", "ns": ns, "text": "", "space": space.name}])
        return space

    def update_space(
        self,
        name: str,
        *,
        description: str | None = None,
        emotional_quality: str | None = None,
        ns: str = "personal",
    ) -> Item:
        """As `add`, for a space that must exist already."""
        if description is None and emotional_quality is None:
            raise InvalidInput("nothing to change; give a description or an emotional quality")
        values = {} if emotional_quality is None else {"emotional_quality": emotional_quality}
        with self._changing(ns):
            space = _find(self._shelf(ns, from_disk=True), name, SPACES)[0]
            return self._change(space, values, description, ns)

    def _changing(self, ns: str) -> AbstractContextManager[object]:
        return os_lock(self._engine.folder.state / f"inventory.{check_namespace(ns)}.lock")

    def _shelf(self, ns: str, *, from_disk: bool = False) -> Shelf:
        if from_disk:
            self._engine.touch([f"entities/{ns}/inventory"])
        records = self._engine.select(_DOCUMENTS, [check_namespace(ns)])
        originals = self._originals()
        keys: dict[str, Key] = {}
        shelf: Shelf = defaultdict(builtins.list)
        for record in sorted(records, key=lambda r: (r.path in originals, r.path)):
            item = read_item(record)
            original = originals.get(item.path, item.path)
            shelf[keys.setdefault(original, (item.category, name_key(item.name)))].append(item)
        return dict(shelf)

    def _originals(self) -> dict[str, str]:
        return dict(self._engine.query(_COPIES))

    def _change(self, item: Item, values: dict[str, Any], description: str | None, ns: str) -> Item:
        data = self._bytes(item.path)
        body = None if description is None else description.strip("\n")
        edited = edit_item(data, _document(data, item.path, ns), values, body)
        if edited == data:
            return item
        # Where only a conflict copy is left, it stays as it is and the change takes the real name.
        path = self._originals().get(item.path, item.path)
        self._engine.write_file(path, edited, expected=data if path == item.path else None)
        return read_item(_document(edited, path, ns))

    def _bytes(self, path: str) -> bytes:
        data = self._engine.folder.read(path)
        if data is None:
            raise FileChanged(f"{path} was just moved or removed; try again")
        return data

    def _free_path(self, key: Key, ns: str) -> str:
        """The usual name may be held by an item that a person has since renamed inside."""
        category, name = key
        names = (f"{name} ({n})" if n > 1 else name for n in count(1))
        paths = (item_path((category, each), ns) for each in names)
        return next(path for path in paths if self._engine.folder.read(path) is None)


def item_path(key: Key, ns: str) -> str:
    return f"entities/{ns}/inventory/{slug(key[0])}/{slug(key[1])}.md"


def render_item(
    name: str, category: str, values: dict[str, Any], description: str | None, created: int | None
) -> bytes:
    header = {"name": scrub(name).strip(), "category": _key(name, category)[0], **values}
    body = (description or "").strip("\n")
    dated = {} if created is None else {"created": iso(created)}
    return new_note(header | dated, f"{body}\n" if body else "")


def _key(name: str, category: str) -> Key:
    key = name_key(scrub(category)), name_key(scrub(name))
    if not all(key):
        raise InvalidInput(f"the {'name' if key[0] else 'category'} is empty; give one")
    return key


def _find(shelf: Shelf, name: str, category: str) -> list[Item]:
    key = _key(name, category)
    if key in shelf:
        return shelf[key]
    names = {other: files[0].name for (within, other), files in shelf.items() if within == key[0]}
    if nearest := get_close_matches(key[1], names, _NAMES_SUGGESTED, cutoff=0):
        remedy = f"add it, or choose from {', '.join(f'{names[n]!r:.80}' for n in nearest)}"
    elif categories := sorted({within for within, _ in shelf})[:_NAMES_SUGGESTED]:
        remedy = f"add it, or try the categories {', '.join(f'{c!r:.80}' for c in categories)}"
    else:
        remedy = "the inventory is empty, so add it first"
    raise NotFound(f"there is no {name!r:.80} in {key[0]!r:.80}; {remedy}")


def _document(data: bytes, path: str, ns: str) -> Record:
    parsed = parse_note(data, path=path, original=path, kind="inventory", ns=ns)
    if not parsed.records:
        raise FolderUnavailable(f"{path} {parsed.problems[0].message}")
    return msgspec.structs.replace(parsed.records[0], path=path)
