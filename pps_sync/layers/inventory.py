"""Keeps a persona's inventory of things and places, by name and category.

A place is called a space, and is an item of the category `spaces`.
"""

from __future__ import annotations

import builtins
from collections import Counter
from contextlib import AbstractContextManager
from datetime import datetime
from difflib import get_close_matches
from itertools import count
from typing import Any

import msgspec

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import path_of
from pps_sync.folder.names import check_namespace, slug
from pps_sync.formats.header_edit import new_note
from pps_sync.formats.inventory import SPACES, Item, edit_item, name_key, read_item
from pps_sync.formats.records import Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import iso, parse_time
from pps_sync.store.documents import Versions
from pps_sync.store.store import Store

_NAMES_SUGGESTED = 20

Key = tuple[str, str]  # an item's category and name, normalised for comparison
ItemFiles = dict[Key, Versions]


class Space(msgspec.Struct, frozen=True):
    path: str
    name: str
    description: str
    emotional_quality: str | None
    visit_count: int
    last_visited: int | None


class Inventory:
    """Keeps a persona's inventory of things and places, with one Markdown file for each item. An
    item is identified by `name` and `category`, ignoring case and spacing.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def items(self, *, ns: str = "personal") -> builtins.list[Item]:
        """List every item, sorted by category and name."""
        return [read_item(files[0]) for _, files in sorted(self._files_by_item(ns).items())]

    def list(
        self, category: str | None = None, subcategory: str | None = None, *, ns: str = "personal"
    ) -> builtins.list[Item]:
        """List the items in `category` and `subcategory`. Leave either out to get all."""
        return [
            item
            for item in self.items(ns=ns)
            if (not category or item.category == name_key(category))
            and (not subcategory or name_key(item.subcategory or "") == name_key(subcategory))
        ]

    def categories(self, *, ns: str = "personal") -> dict[str, int]:
        """Count the items of each category, the largest category first."""
        return dict(Counter(item.category for item in self.items(ns=ns)).most_common())

    def get(self, name: str, category: str, *, ns: str = "personal") -> Item:
        """Return the item called `name` in `category`. Raises NotFound if there is none."""
        return read_item(_find(self._files_by_item(ns), name, category)[0])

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
        """Create the item `name` in `category`, or change the given fields of an existing one.

        `subcategory` is a finer grouping, and `description` the note's text. `attributes` holds any
        JSON values, and replaces the old ones. `emotional_quality` says how it feels to be in a
        room or place. `created` dates only a new item.
        """
        given = {
            "subcategory": subcategory,
            "attributes": attributes or None,
            "emotional_quality": emotional_quality,
        }
        values = {field: value for field, value in given.items() if value is not None}
        # Mask any secret in the name and category now, since both become part of the file's path.
        name, category = map(self._store.files.masked, (name, category))
        key, now = _key(name, category), self._store.clock()
        t = now if created is None else parse_time(created, now_ms=now)
        with self._changing(ns):
            if files := self._files_by_item(ns).get(key):
                return self._change(files[0], values, description)
            data = render_item(name, category, values, description, t)
            # The usual file name may be taken by an item whose `name` a person has since edited.
            keys = ((key[0], f"{key[1]} ({n})" if n > 1 else key[1]) for n in count(1))
            return read_item(self._store.documents.create((item_path(k, ns) for k in keys), data))

    def delete(self, name: str, category: str, *, ns: str = "personal") -> Item:
        """Remove an item's file, and its conflict copies. History keeps them."""
        with self._changing(ns):
            files = _find(self._files_by_item(ns), name, category)
            self._store.documents.delete(files)
        return read_item(files[0])

    def spaces(self, *, ns: str = "personal") -> builtins.list[Space]:
        """List the spaces (a persona's places) with their visit counts, the most visited first."""
        visits: dict[str, tuple[int, int | None]] = {}
        for visit in self._store.events.stream(check_namespace(ns), "visit"):
            key = name_key(str(visit.fields.get("space")))
            visits[key] = visits.get(key, (0, None))[0] + 1, visit.t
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
        """Log a visit to the space (a persona's place) called `name`, and return the space."""
        space = self.get(name, SPACES, ns=ns)
        self._store.events.append([{"kind": "visit", "ns": ns, "text": "", "space": space.name}])
        return space

    def update_space(
        self,
        name: str,
        *,
        description: str | None = None,
        emotional_quality: str | None = None,
        ns: str = "personal",
    ) -> Item:
        """Change the `description` or `emotional_quality` of the existing space (a persona's room
        or place) called `name`."""
        if description is None and emotional_quality is None:
            raise InvalidInput("nothing to change; give a description or an emotional quality")
        values = {} if emotional_quality is None else {"emotional_quality": emotional_quality}
        with self._changing(ns):
            space = _find(self._files_by_item(ns), name, SPACES)[0]
            return self._change(space, values, description)

    def _changing(self, ns: str) -> AbstractContextManager[None]:
        return self._store.documents.changing("inventory", check_namespace(ns))

    def _files_by_item(self, ns: str) -> ItemFiles:
        by_item: ItemFiles = {}
        documents = self._store.documents.versions("inventory", check_namespace(ns))
        for versions in sorted(documents, key=lambda versions: versions[0].copy_of is not None):
            item = read_item(versions[0])
            by_item.setdefault((item.category, name_key(item.name)), []).extend(versions)
        return by_item

    def _change(self, file: Record, values: dict[str, Any], description: str | None) -> Item:
        body = None if description is None else description.strip("\n")
        edited = self._store.documents.edit(file, lambda data: edit_item(data, file, values, body))
        return read_item(edited)


def item_path(key: Key, ns: str) -> str:
    return path_of("inventory", ns, f"{slug(key[0])}/{slug(key[1])}.md")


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


def _find(by_item: ItemFiles, name: str, category: str) -> Versions:
    key = _key(name, category)
    if key in by_item:
        return by_item[key]
    names = {k[1]: read_item(files[0]).name for k, files in by_item.items() if k[0] == key[0]}
    if nearest := get_close_matches(key[1], names, _NAMES_SUGGESTED, cutoff=0):
        remedy = f"add it, or choose from {', '.join(f'{names[n]!r:.80}' for n in nearest)}"
    elif categories := sorted({within for within, _ in by_item})[:_NAMES_SUGGESTED]:
        remedy = f"add it, or try the categories {', '.join(f'{c!r:.80}' for c in categories)}"
    else:
        remedy = "the inventory is empty, so add it first"
    raise NotFound(f"there is no {name!r:.80} in {key[0]!r:.80}; {remedy}")
