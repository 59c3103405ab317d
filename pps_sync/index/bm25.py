"""Scores candidates from their own text, so that a score never depends on the index's history."""

from pps_sync.formats.records import Record
from pps_sync.index.analysis import KeywordQuery, terms_of
from pps_sync.index.keywords import keyword_text

_SATURATION = 1.2
_LENGTH_EFFECT = 0.6
_USUAL_PASSAGE, _USUAL_EVENT = 120, 30  # terms
_CACHED_CHARACTERS = 8_000_000


class Scorer:
    def __init__(self) -> None:
        self._cache: dict[int, tuple[str, int]] = {}
        self._cached = 0

    def _terms(self, row: int, record: Record) -> tuple[str, int]:
        """The record's terms as one string, in which " term " can be counted, and their number."""
        found = self._cache.get(row)
        if found is None:
            extra = record.fields.get("author", record.fields.get("keywords"))
            terms = terms_of(keyword_text(record.title, record.text, extra))
            found = _joined(terms), len(terms)
            if self._cached > _CACHED_CHARACTERS:
                self._cache, self._cached = {}, 0
            if row > 0:  # the numbers of uncommitted rows are used again
                self._cache[row] = found
                self._cached += len(found[0]) + 200
        return found

    def score(self, row: int, record: Record, weights: dict[str, float]) -> float:
        text, length = self._terms(row, record)
        usual = _USUAL_PASSAGE if record.family == "passage" else _USUAL_EVENT
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / usual)
        total = 0.0
        for term, weight in weights.items():
            if times := text.count(f" {term} "):
                total += weight * times * (_SATURATION + 1) / (times + damping)
        return total

    def has_phrases(self, row: int, record: Record, query: KeywordQuery) -> bool:
        return all(_joined(phrase) in self._terms(row, record)[0] for phrase in query.phrases)


def _joined(terms: list[str] | tuple[str, ...]) -> str:
    return f" {'  '.join(terms)} "
