"""The candidates of one search, each with how well its own text matches."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from pps_sync.index.generation import Generation
from pps_sync.index.keywords.bm25 import Analysed, padded
from pps_sync.index.keywords.query import KeywordQuery
from pps_sync.index.scope import Scope

if TYPE_CHECKING:
    from pps_sync.index.vectors.file import Vectors
    from pps_sync.index.vectors.index import VectorIndex

_LEAST_SPREAD = 0.15  # of cosines; a set of equally poor matches is not stretched to look good
_LEAST_MATCH = 0.8  # of the whole query; nor is a match of a stray word or two
_BACKGROUND = 0.45  # unrelated text's cosine, as a share of the best one's
_UNEMBEDDED = 0.8  # a record with no vector is credited this share of its keyword match


class Meaning(NamedTuple):
    vectors: "VectorIndex"
    embed: Callable[[str], "Vectors"]


class Candidate:
    def __init__(self, row: int, analysed: Analysed, terms: dict[str, float]) -> None:
        self.row, self.analysed, self.record, self.terms = row, analysed, analysed.record, terms
        self.thread = analysed.thread
        self.cosine: float | None = None
        self.keywords = self.meaning = 0.0  # 1 for the best of the search
        self.signals: dict[str, float] = {}  # the parts of its score

    @property
    def own(self) -> float:
        return (self.keywords + self.meaning) / 2


class Pool:
    def __init__(
        self, indices: Generation, query: KeywordQuery, weights: dict[str, float], scope: Scope
    ) -> None:
        self.indices, self.query, self.scope = indices, query, scope
        self.weights = {padded(term): weight for term, weight in weights.items()}
        self.members: dict[int, Candidate] = {}
        self.best_match = 1.0
        self._meaning: tuple[VectorIndex, Vectors] | None = None

    def add(self, rows: Iterable[int]) -> None:
        found = self.indices.analyses.fetch([row for row in rows if row not in self.members])
        new = [
            Candidate(row, analysed, analysed.matches(self.weights))
            for row, analysed in found.items()
            if self.scope.admits(analysed.record) and analysed.has_phrases(self.query)
        ]
        self.members |= {candidate.row: candidate for candidate in new}
        self._compare(new)

    def use_meaning(self, vectors: "VectorIndex", query: "Vectors") -> None:
        self._meaning = vectors, query
        self._compare(list(self.members.values()))

    def _compare(self, candidates: list[Candidate]) -> None:
        if self._meaning is not None and candidates:
            index, query = self._meaning
            found = index.cosines([candidate.row for candidate in candidates], query)
            for candidate, cosines in zip(candidates, found, strict=True):
                candidate.cosine = max(cosines, default=None)

    def normalise(self) -> None:
        members = self.members.values()
        best_match = max((sum(c.terms.values()) for c in members), default=0.0)
        self.best_match = max(best_match, _LEAST_MATCH * sum(self.weights.values())) or 1.0
        best = max((c.cosine for c in members if c.cosine is not None), default=0.0)
        floor = _BACKGROUND * max(best, 0.0)
        spread = max(best - floor, _LEAST_SPREAD)
        for candidate in members:
            candidate.keywords = sum(candidate.terms.values()) / self.best_match
            if candidate.cosine is None:
                candidate.meaning = _UNEMBEDDED * candidate.keywords
            else:
                candidate.meaning = max(candidate.cosine - floor, 0.0) / spread
