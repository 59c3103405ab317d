"""Adds lessons, and the records that confirm or replace them. No file is ever rewritten."""

import secrets
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from pps_sync.folder.layout import lesson_path
from pps_sync.folder.names import slug
from pps_sync.formats.credentials import mask_credentials
from pps_sync.formats.kinds import CONFIRMED, LESSON
from pps_sync.formats.lessons import ID_DIGITS, Header, checksum_of, render_lesson
from pps_sync.layers.lessons.lesson import Lesson
from pps_sync.projects.identity import safe_name
from pps_sync.store.store import Store
from pps_sync.upkeep.purge.redaction import keys_in

Event = dict[str, Any]

_WORDS_IN_NAME, _LONGEST_NAME = 6, 40


def save_lesson(
    store: Store, text: str, header: Header, *, project: str | None, ns: str, t: int
) -> tuple[str, str]:
    """Write a new lesson's file, and return the lesson's id and path."""
    id, header = new_lesson_id(), replace(header, checksum=checksum_of(text))
    path = new_lesson_path(store, text, id, project)
    store.documents.create([path], render_lesson(text, header, created=t, ns=ns))
    return id, path


def new_lesson_id() -> str:
    return secrets.token_hex(ID_DIGITS // 2)


def new_lesson_path(store: Store, text: str, id: str, project: str | None) -> str:
    """Return a path for a new lesson's file, named after its first words.

    A purge cannot remove text from a file name, so secrets and key-like words are left out.
    """
    first = [word for word in mask_credentials(text).split()[:_WORDS_IN_NAME] if not keys_in(word)]
    words = slug(" ".join(first)).partition("--")[0]
    if words == "untitled":  # the text has no Latin letter, so name the file in its own script
        words = "".join(filter(str.isalnum, "".join(first)))[: _LONGEST_NAME // 2] or LESSON
    name = f"{words[:_LONGEST_NAME].strip('-_')}.{id}.{store.home.device}.md"
    return lesson_path(project and safe_name(project), name)


def confirming(lesson: Lesson, ns: str, **fields: Any) -> Event:
    """Build the event which records that a person confirmed a lesson, or that another conversation
    gave evidence for the lesson.
    """
    where = {"project": lesson.project} if lesson.project else {}
    return {"kind": CONFIRMED, "ns": ns, "text": "", "lesson": lesson.id, **where, **fields}


def replacing(old: Lesson, ns: str, *, by: str, silences: Sequence[str] = ()) -> list[Event]:
    """Make the events that hide a lesson and its duplicates, in favour of the lesson `by`.

    `silences` has the ids of the turns that hooks must no longer quote.
    """
    removal: Event = {"kind": "forget", "ns": ns, "text": "", "by": by}
    silenced = {"silences": list(silences)} if silences else {}
    return [removal | silenced | {"target": id} for id in (old.id, *old.duplicates)]
