"""Imports the folder of a Pattern Persistence System persona (entity). Only notes are copied, so
that access tokens kept there never reach the synced folder.
"""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from pps_sync.agents.capture import frozen
from pps_sync.agents.capture.frozen import both_ids
from pps_sync.folder.layout import MARKDOWN, classify, entity_path, is_config_or_cache
from pps_sync.formats.events import derived_id
from pps_sync.formats.json_lines import as_text
from pps_sync.formats.privacy import Passwords
from pps_sync.formats.times import stored_time
from pps_sync.transfer.importers.entries import NO_TEXT, NO_TIME, Context, Entry, Found, Skip
from pps_sync.transfer.importers.pps import edges
from pps_sync.transfer.importers.pps.install import DATABASES
from pps_sync.transfer.importers.pps.inventory import InventoryCollector
from pps_sync.transfer.importers.reading.files import (
    as_markdown,
    copy_text,
    obstacle,
    skip_file,
    walk,
)
from pps_sync.transfer.importers.reading.lines import NOT_JSON, objects_in

_KINDS = {
    "anchor": "word-photos",
    "crystal": "crystals",
    "journal": "journals",
    "inventory": "inventory items",
}
_MIRROR = "inventory_mirror/"


def read(
    entity: Path, parts: Iterable[str], ns: str, context: Context, collector: InventoryCollector
) -> Found:
    store = context.store
    ours = store.folder.root, store.home.path
    for file in (file for part in parts for file in walk(entity / part, avoid=ours)):
        inside = file.relative_to(entity).as_posix()
        where, target = f"{entity.name}/{inside}", entity_path(ns, inside)
        is_journal = inside.startswith("journals/") and not file.name.startswith("diagnostic_")
        if _is_read_elsewhere(file, inside):
            continue
        if file.name.endswith("_token"):
            yield Skip("other files", "a token, which is never copied", where)
        elif is_config_or_cache(target):
            yield skip_file(file, where, "PPS's settings or cache")
        elif is_journal and file.suffix == ".jsonl" and not obstacle(file):
            yield from _journal(file, where, ns, context)
        elif file.suffix.lower() not in MARKDOWN and not (is_journal and file.suffix == ".txt"):
            yield skip_file(file, where, "not a note")
        elif inside.startswith(_MIRROR):
            yield from collector.take_mirror(file, where, ns)
        else:
            if inside.startswith("crystals/current/"):
                # PPS moves a crystal (rolling summary) to archived/ as newer ones arrive. If our
                # folder already has this one archived, do not add it again as current.
                archived = target.replace("/crystals/current/", "/crystals/archived/", 1)
                target = archived if (store.folder.root / archived).exists() else target
            place = classify(target := as_markdown(target))
            yield copy_text(_KINDS.get(place.kind if place else "", "notes"), file, target, where)


def _is_read_elsewhere(file: Path, inside: str) -> bool:
    name = inside.removeprefix("data/").removesuffix("-wal").removesuffix("-shm")
    return name in DATABASES or edges.has_export_name(file)


def _journal(file: Path, where: str, ns: str, context: Context) -> Found:
    """Import a JSON Lines journal, written by a background process of the Pattern Persistence
    System, as one event for each entry.

    It is not copied as a file, because it keeps growing, and with events a later import adds only
    the new entries.
    """
    kind = "journal entries"
    occurrences: Counter[tuple[str, str]] = Counter()
    passwords = Passwords()
    for number, line in objects_in(file):
        if line is None:
            yield Skip(kind, NOT_JSON, f"{where}:{number}")
            continue
        t = stored_time(line.get("timestamp"))
        parts = (as_text(line.get(key) or "").strip() for key in ("context", "response"))
        text = "\n\n".join(filter(None, parts))
        if t is None or not text:
            yield Skip(kind, NO_TIME if t is None else NO_TEXT, f"{where}:{number}")
            continue
        plain, masked = frozen.mask_credentials(text), passwords.mask(text)
        # The entry's id is derived from its time and text. The file's name is left out, since each
        # background process's journal has the same name.
        key = str(t), plain
        occurrences[key] += 1
        outlined = str(t), f"outline {frozen.outline(text)}"
        occurrences[outlined] += 1
        keys = [(*one, str(occurrences[one])) for one in (key, outlined)]
        ids_in = partial(_journal_ids, keys[0], keys[1])
        ids = ids_in(ns)
        id = ids[0] if masked == plain else ids[-1]
        text = masked if context.store.settings.mask_credentials else text
        event = {"t": t, "kind": "note", "ns": ns, "text": text, "id": id, "channel": "journal"}
        elsewhere = context.elsewhere(ids_in)
        yield Entry(
            kind,
            [event],
            where=f"{where}:{number}",
            aliases=ids,
            elsewhere=elsewhere,
            is_masked=True,
        )


def _journal_ids(by_words: tuple[str, ...], by_outline: tuple[str, ...], ns: str) -> list[str]:
    """Return every event id under which a journal entry may be stored.

    The first two are derived from the entry's text (`by_words`). The last is derived from
    `by_outline`, and is used when the text holds a secret that a hash must not reveal.
    """
    first, last = (derived_id(ns, "pps", "journal", *key) for key in (by_words, by_outline))
    return [*both_ids(ns, first), last]
