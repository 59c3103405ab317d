"""Builds triplets: the events that each store one subject-relation-object statement of the
knowledge graph, such as "Ana LIVES_IN Lisbon".
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from pps_sync.errors import InvalidInput
from pps_sync.formats.text import scrub

ALIAS_PREDICATES = frozenset({"ALIAS_OF", "SAME_AS", "ALSO_KNOWN_AS"})


def triplet_event(
    subject: str,
    predicate: str,
    object: str,
    *,
    ns: str = "personal",
    text: str | None = None,
    subject_type: str | None = None,
    object_type: str | None = None,
    events: Sequence[str] = (),
    writer: str | None = None,
    supersedes: Sequence[str] = (),
    id: str | None = None,
    t: int | None = None,
) -> dict[str, Any]:
    """Build the log event for a subject-relation-object statement (triplet) of the knowledge graph.
    If `text` is not given, the three parts are joined into a sentence.
    """
    subject, object, relation = subject.strip(), object.strip(), upper_snake(predicate)
    if not subject or not object:
        raise InvalidInput("the subject or the object is blank; give both")
    if not relation:
        raise InvalidInput(f"{predicate!r:.60} is not a relationship; use words, as in LIVES_IN")
    text = (text or "").strip() or sentence(subject, relation, object)
    event: dict[str, Any] = {"kind": "triplet", "ns": ns, "text": text}
    event |= {"subject": subject, "predicate": relation, "object": object}
    optional = {
        "subject_type": subject_type,
        "object_type": object_type,
        "events": list(events),
        "writer": writer,
        "supersedes": list(supersedes),
        "id": id,
    }
    event |= {name: value for name, value in optional.items() if value}
    return event if t is None else event | {"t": t}


def sentence(subject: str, predicate: str, object: str) -> str:
    return f"{subject} {predicate.lower().replace('_', ' ')} {object}"


def upper_snake(words: str) -> str:
    """Spell a predicate in capitals: `lives in`, `lives-in` and `livesIn` all give LIVES_IN."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", words)).upper()
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in spaced)
    return "_".join("".join(kept).split())


def name_key(name: str) -> str:
    """Normalise a name for comparison, ignoring case, spacing and Unicode form."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", scrub(name)).casefold())
    return " ".join(name.lower().split())
