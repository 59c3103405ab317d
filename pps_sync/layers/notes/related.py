"""Finds the notes that are about the same things as a given note."""

import math
import re
from collections import Counter
from pathlib import Path

import numpy as np

from pps_sync.errors import InvalidInput
from pps_sync.formats.kinds import KINDS
from pps_sync.formats.links import plain_text
from pps_sync.formats.records import Record
from pps_sync.index.ranking.search import Ranked
from pps_sync.index.scope import Scope
from pps_sync.index.vectors.file import Vectors
from pps_sync.layers.notes.links import Links
from pps_sync.store.search import MAX_HITS, Hit
from pps_sync.store.store import Store

_NOTE_KINDS = ("note", *(name for name, kind in KINDS.items() if kind.home))
# A related note's score is its cosine similarity to the given note, plus these weights for shared
# keywords and for a link between the two notes.
_WORDS, _LINK = 0.25, 0.1
_MOST_PASSAGES, _COMMONEST_WORDS, _QUERY_WORDS = 200, 300, 20
_PASSAGES_PER_NOTE = 12  # how many candidate passages to fetch for each related note wanted
_LONGEST_EXCERPT = 999


def related_notes(store: Store, note: str | Path, limit: int, ns: str | None) -> list[Hit]:
    """Return one search result for each related note, with that note's passage that is most like
    `note`."""
    if not 1 <= limit <= MAX_HITS:
        raise InvalidInput(f"the number of hits must be from 1 to {MAX_HITS}, not {limit}")
    links = Links(store).of(str(note), ns=ns)
    own = store.documents.passages(links.path, _MOST_PASSAGES)
    if not own:
        return []
    scope = Scope(ns, _NOTE_KINDS)
    depth = min(max(limit, 10) * _PASSAGES_PER_NOTE + len(own), MAX_HITS)
    by_words = store.search.ranked(_keyword_query(store, own, ns), scope, depth, "keyword")
    store.meanings.catch_up()
    centroid = _centroid(store, own)
    linked = {link.path for link in links.links} | {link.source for link in links.backlinks}
    near = [] if centroid is None else store.meanings.nearest(centroid, scope, depth)

    candidates: dict[str, Record] = {}
    for record in (*near, *(hit.record for hit in by_words)):
        if record.family == "passage" and record.original != own[0].original:
            candidates.setdefault(record.original, record)
    for path in sorted(filter(None, linked - {links.path}))[:depth]:
        for record in store.documents.passages(path, 1):
            candidates.setdefault(record.original, record)
    candidates.pop(own[0].original, None)
    words: dict[str, float] = {}
    for hit in by_words:
        if hit.record.original in candidates:
            words.setdefault(hit.record.original, hit.score)
    most = max(words.values(), default=1.0)

    ranked = []
    for path, record in candidates.items():
        other = _centroid(store, store.documents.passages(record.path, _MOST_PASSAGES) or [record])
        signals = {
            "meaning": 0.0 if centroid is None or other is None else float(centroid @ other),
            "keywords": _WORDS * words.get(path, 0.0) / most,
            "linked": _LINK * (record.path in linked),
        }
        score = sum(signals.values())
        ranked.append(Ranked(record, score, signals, score, record.text[:_LONGEST_EXCERPT]))
    ranked.sort(key=lambda hit: (-hit.score, hit.record.path))
    return store.search.hits(ranked[:limit])


def _keyword_query(store: Store, passages: list[Record], ns: str | None) -> str:
    """Build a query from the words that the note uses often, and other notes seldom."""
    text = "\n".join(f"{passage.title}\n{plain_text(passage.text)}" for passage in passages)
    counts = dict(
        Counter(re.findall(r"[^\W\d_]{2,30}", text.lower())).most_common(_COMMONEST_WORDS)
    )
    rarity = store.search.rarities(counts, ns)
    best = sorted(rarity, key=lambda word: (-rarity[word] * math.sqrt(counts[word]), word))
    return " ".join(best[:_QUERY_WORDS])


def _centroid(store: Store, passages: list[Record]) -> Vectors | None:
    """Return the normalised mean vector of a note's passages, or None if none has a vector."""
    made = [vectors for vectors in store.meanings.of_records(passages) if vectors is not None]
    if not made:
        return None
    total: Vectors = np.concatenate(made).astype(np.float32).sum(axis=0)
    return total / np.float32(np.linalg.norm(total) or 1.0)
