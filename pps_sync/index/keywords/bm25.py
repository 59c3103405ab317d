"""Computes the BM25 keyword score of each search candidate from the candidate's text.

tantivy's scores are not used, since they count deleted records, and so differ between devices that
hold the same content.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from itertools import accumulate

import msgspec

from pps_sync.formats.pieces import pieces_of
from pps_sync.formats.records import Record
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import thread_of
from pps_sync.index.keywords.analysis import phrase_terms, terms_of
from pps_sync.index.keywords.index import keyword_text, record_language, title_of

_SATURATION = 1.2
_LENGTH_EFFECT = 0.6
# the typical lengths in terms, which BM25 uses as average lengths
_USUAL_PASSAGE, _USUAL_EVENT = 120, 30
_CACHED_CHARACTERS = 10_000_000  # each cached character takes about 3 bytes, including its terms
# the cache counts each record as this many extra characters, for its memory overhead
_OVERHEAD = 900


class Analysed(msgspec.Struct, gc=False):  # thousands are cached, and would slow each collection
    """Holds a record with its search terms, for the whole text and for each chunk (piece). The
    terms are joined into strings, so that a term's frequency is a count of " term ".
    """

    record: Record
    language: str
    terms: str
    length: int  # in terms
    damping: float  # BM25's length normalisation for this record
    pieces: tuple[tuple[str, float], ...]  # the terms and the length normalisation of each chunk
    ends: tuple[int, ...]  # where each chunk ends in the record's text
    title: str  # the terms of a passage's title
    thread: int | None
    traits: dict[str, float] | None = None  # a cache of the ranking's query-independent features
    version: object = None  # the catalog's version when the record was last read

    @property
    def count_pieces(self) -> int:
        return len(self.pieces)

    def matches(self, weights: dict[str, float]) -> dict[str, float]:
        """Return the BM25 score of each query term that occurs in the record.

        `weights` maps each query term, with a space on both sides, to its inverse document
        frequency.
        """
        return _parts(self.terms, self.damping, weights)

    def matches_by_piece(self, weights: dict[str, float]) -> list[float]:
        return [sum(_parts(*piece, weights).values()) for piece in self.pieces]

    def held_by_piece(self, number: int, terms: Iterable[str]) -> list[str]:
        return [term for term in terms if term in self.pieces[number][0]]


class Phrases:
    """Tests records for phrases, whose terms depend on each record's language."""

    def __init__(self, phrases: tuple[str, ...]) -> None:
        self._phrases = phrases
        self._terms: dict[str, list[str]] = {}  # by language

    def are_in(self, analysed: Analysed) -> bool:
        if (language := analysed.language) not in self._terms:
            self._terms[language] = [_joined(phrase_terms(p, language)) for p in self._phrases]
        return all(map(analysed.terms.__contains__, self._terms[language]))


def analyse(record: Record) -> Analysed:
    is_passage, fields = record.family == "passage", record.fields
    texts = [record.text] if is_passage else pieces_of(record.text)
    ends = tuple(accumulate(map(len, texts)))
    extra = fields.get("author", fields.get("keywords"))
    texts[0] = keyword_text(title_of(record), texts[0], extra)
    language = record_language(record.kind, record.text)
    usual = _USUAL_PASSAGE if is_passage else _USUAL_EVENT
    whole, length, pieces = "", 0, []
    for text in texts:
        terms = terms_of(text, language)
        pieces.append((joined := _joined(terms), _damping(len(terms) / usual)))
        whole += joined
        length += len(terms)
    title = _joined(terms_of(record.title, language)) if is_passage else ""
    damping, thread = _damping(length / usual), thread_of(record)
    return Analysed(record, language, whole, length, damping, tuple(pieces), ends, title, thread)


def _damping(relative_length: float) -> float:
    return _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)


def _parts(terms: str, damping: float, weights: dict[str, float]) -> dict[str, float]:
    return {
        term: weight * times * (_SATURATION + 1) / (times + damping)
        for term, weight in weights.items()
        if (times := terms.count(term))
    }


class Analyses:
    """Caches the analysed records of recent searches.

    A row's content never changes, but its line and path may, so records are read again after a
    commit.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        # the cached records by row, oldest first
        self._kept: OrderedDict[int, Analysed] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def fetch(
        self, rows: list[int], is_wanted: Callable[[Record], bool] = lambda record: True
    ) -> dict[int, Analysed]:
        """Return the record and search terms of each of these catalog rows that `is_wanted`, which
        is asked about each in turn.

        Rows that are deleted, forgotten or duplicates are left out.
        """
        version, kept = self._catalog.version(), self._kept
        known = {row: old for row in rows if (old := kept.get(row)) and old.version == version}
        missing = [row for row in rows if row not in known]
        records, found = self._catalog.fetch(missing) if missing else {}, {}
        with self._lock:
            for row in rows:
                if row in known and is_wanted(known[row].record):
                    found[row] = known[row]
                elif row in records and is_wanted(records[row]):
                    found[row] = analysed = self._analysed(row, records[row])
                    analysed.record, analysed.version = records[row], version
            while self._size > _CACHED_CHARACTERS:
                self._size -= len(kept.popitem(last=False)[1].record.text) + _OVERHEAD
        return found

    def _analysed(self, row: int, record: Record) -> Analysed:
        old = self._kept.get(row)
        # Uncommitted (negative) row numbers get reused, so uncommitted rows are always analysed
        # again.
        if old and row > 0:
            return old
        self._size += len(record.text) - (len(old.record.text) if old else -_OVERHEAD)
        self._kept[row] = new = analyse(record)
        return new


def padded(term: str) -> str:
    return f" {term} "


def _joined(terms: list[str] | tuple[str, ...]) -> str:
    return f" {'  '.join(terms)} "
