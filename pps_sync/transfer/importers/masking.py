"""Masks the secrets in imported events, facts and files, and keeps them out of ids too."""

import json
import logging
import re
from contextlib import suppress

from pps_sync.agents.capture.frozen import outline
from pps_sync.errors import PpsError
from pps_sync.formats.events import derived_id
from pps_sync.formats.facts import fact_id, fact_record_id
from pps_sync.formats.privacy import mask_fields, mask_note
from pps_sync.store.store import Store
from pps_sync.transfer.importers.entries import Entry, Event, File

_HASH_OF_TEXT = re.compile(r"e[0-9a-f]{20}")  # the id of a line that had none of its own

log = logging.getLogger("pps_sync")


def masked(entry: Entry, store: Store) -> Entry:
    """Return an import entry with the secrets in its events, facts and files masked.

    An id that was computed from the unmasked text is replaced too. The old id is kept in `aliases`,
    so that an item imported earlier under that id is not imported again.
    """
    if entry.is_masked:
        return entry
    is_on = store.settings.mask_credentials
    aliases, events, facts = [*entry.aliases], [], []
    for event in entry.events:
        clean = mask_fields(event) if is_on else event
        if other := _id_without_secrets(clean):
            aliases += [event["id"], other]
        events.append(clean | {"id": other} if other and clean != event else clean)
    for dated in entry.facts:
        fact = mask_fields(dated.fact) if is_on else dated.fact
        if fact != dated.fact:  # a fact's id is made from its text, so it must change too
            aliases.append(fact_record_id(dated.ns, fact["id"]))
            fact["id"] = fact_id(*(str(fact.get(key)) for key in ("type", "subject", "value")))
        facts.append(dated._replace(fact=fact))
    files = [_masked_file(file, store) if is_on else file for file in entry.files]
    return entry._replace(events=events, facts=facts, files=files, aliases=aliases)


def _id_without_secrets(event: Event) -> str | None:
    """Return a replacement id for an imported event whose id is a hash of its unmasked text, since
    that hash could be used to test guesses at a secret.

    Return None if the event's id is not derived from its text.
    """
    if event["kind"] == "triplet":
        parts = (str(event.get(key)) for key in ("subject", "predicate", "object", "text"))
        return derived_id(event["ns"], "masked", *parts)
    if _HASH_OF_TEXT.fullmatch(event["id"]):
        key = str(event["t"]), event["kind"], outline(event["text"])
        return derived_id(event["ns"], "outline", *key)
    return None


def _masked_file(file: File, store: Store) -> File:
    if file.path.endswith(".jsonl"):
        data = b"\n".join(map(_masked_line, file.data.split(b"\n")))
    elif file.path.lower().endswith((".md", ".markdown", ".txt")):
        data = mask_note(file.data, b"")
    else:
        return file
    # Reading the folder's copy fails if the path is not usable. Ignore that here, since `Stage`
    # reports it later.
    with suppress(PpsError, UnicodeEncodeError):
        if data == file.data or store.folder.read(file.path) == file.data:
            return file
    log.warning("secrets are masked in the copy %s; the original is unchanged", file.path)
    return File(file.path, data)


def _masked_line(line: bytes) -> bytes:
    with suppress(ValueError, RecursionError):
        if isinstance(record := json.loads(line), dict) and (new := mask_fields(record)) != record:
            return json.dumps(new, separators=(",", ":")).encode()
    return line
