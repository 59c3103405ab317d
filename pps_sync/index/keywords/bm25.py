"""Scores candidates from their own text, so that a score never depends on the index's history."""

from collections.abc import Iterable

from pps_sync.formats.pieces import pieces_of
from pps_sync.formats.records import Record
from pps_sync.index.catalog.reader import Catalog
from pps_sync.index.catalog.rows import thread_of
from pps_sync.index.keywords.analysis import terms_of
from pps_sync.index.keywords.index import keyword_text, record_language, title_of
from pps_sync.index.keywords.query import KeywordQuery

_SATURATION = 1.2
_LENGTH_EFFECT = 0.6
_USUAL_PASSAGE, _USUAL_EVENT = 120, 30  # terms
_CACHED_CHARACTERS = 10_000_000  # each takes about 3 bytes, with its terms
_OVERHEAD = 900  # what the objects of one record take, counted in such characters


class Analysed:
    """A record with its terms as strings, in which " term " can be counted: whole, and by piece."""

    def __init__(self, record: Record) -> None:
        extra = record.fields.get("author", record.fields.get("keywords"))
        first, *rest = [record.text] if record.family == "passage" else pieces_of(record.text)
        self.language = language = record_language(record.kind, record.text)
        texts = keyword_text(title_of(record), first, extra), *rest
        pieces = [terms_of(text, language) for text in texts]
        usual = _USUAL_PASSAGE if record.family == "passage" else _USUAL_EVENT
        self.record, self.length = record, sum(map(len, pieces))
        self._pieces = [(_joined(terms), _damping(len(terms) / usual)) for terms in pieces]
        self.terms = "".join(terms for terms, _ in self._pieces)
        self.title = _joined(terms_of(record.title, language)) if record.family == "passage" else ""
        self.thread = thread_of(record)
        self.traits: dict[str, float] | None = None  # what the ranking has worked out about it
        self._damping = _damping(self.length / usual)

    @property
    def count_pieces(self) -> int:
        return len(self._pieces)

    def matches(self, weights: dict[str, float]) -> dict[str, float]:
        """BM25's part for each term that it holds. The keys of `weights` come from `padded`."""
        return _parts(self.terms, self._damping, weights)

    def matches_by_piece(self, weights: dict[str, float]) -> list[float]:
        return [sum(_parts(*piece, weights).values()) for piece in self._pieces]

    def held_by_piece(self, number: int, terms: Iterable[str]) -> list[str]:
        return [term for term in terms if term in self._pieces[number][0]]

    def has_phrases(self, query: KeywordQuery) -> bool:
        return all(_joined(phrase) in self.terms for phrase in query.phrases_in(self.language))


def _damping(relative_length: float) -> float:
    return _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)


def _parts(terms: str, damping: float, weights: dict[str, float]) -> dict[str, float]:
    return {
        term: weight * times * (_SATURATION + 1) / (times + damping)
        for term, weight in weights.items()
        if (times := terms.count(term))
    }


class Analyses:
    """Keeps the records of recent searches. A row's content never changes, but its place may."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._kept: dict[int, Analysed] = {}
        self._current: dict[int, Analysed] = {}  # checked since the catalog last changed
        self._size = 0
        self._version: object = None

    def fetch(self, rows: list[int]) -> dict[int, Analysed]:
        """Those of the rows that are live."""
        version = self._catalog.version()
        if self._size > _CACHED_CHARACTERS:
            self._kept = dict(list(self._kept.items())[len(self._kept) // 2 :])  # the newer half
            self._size = sum(len(each.record.text) + _OVERHEAD for each in self._kept.values())
            self._version = None
        if version != self._version:
            self._current, self._version = {}, version
        kept, current = self._kept, self._current
        if missing := [row for row in rows if row not in current]:
            for row, record in self._catalog.fetch(missing).items():
                if row > 0 and row in kept:  # the numbers of uncommitted rows are used again
                    kept[row].record = record
                else:
                    kept[row] = Analysed(record)
                    self._size += len(record.text) + _OVERHEAD
                current[row] = kept[row]
        return {row: current[row] for row in rows if row in current}


def padded(term: str) -> str:
    return f" {term} "


def _joined(terms: list[str] | tuple[str, ...]) -> str:
    return f" {'  '.join(terms)} "
