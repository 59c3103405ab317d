"""Holds the candidates of one search, each with how well its own text matches."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pps_sync.formats.pieces import pieces_of
from pps_sync.formats.records import Record
from pps_sync.index.embedders.query_threads import QueryThreads
from pps_sync.index.generation import Generation
from pps_sync.index.keywords.analysis import terms_of
from pps_sync.index.keywords.bm25 import Analysed, Phrases, padded
from pps_sync.index.keywords.query import KeywordQuery
from pps_sync.index.scope import Scope

if TYPE_CHECKING:
    from pps_sync.index.vectors.file import Vectors
    from pps_sync.index.vectors.index import VectorIndex

DATE = 0.35  # the score bonus for a record in the period that a query names

# To get a semantic score, a cosine is divided by the range of relevant cosines in that search, or
# by this value if the range is smaller. Otherwise the best of several poor matches would score 1.
_LEAST_SPREAD = 0.15
# Keyword scores are divided by the best in the search, or by this share of the summed weights of
# the query's terms if that is more. Otherwise a record with just one of the words could score 1.
_LEAST_MATCH = 0.8
_BACKGROUND = 0.45  # a cosine below this share of the best one counts as unrelated, and scores 0
# a record with no vector yet gets this share of its keyword score as its semantic score
_UNEMBEDDED = 0.8


class Meaning(NamedTuple):
    vectors: "VectorIndex"
    embed: Callable[[str], "Vectors"]
    threads: QueryThreads


class Candidate(msgspec.Struct, eq=False, gc=False):
    """Holds a record that a search is considering, with its scores. A long event scores as its
    best-matching chunk (piece) does.
    """

    row: int
    analysed: Analysed
    record: Record
    thread: int | None
    role: str
    terms: dict[str, float] = {}  # the keyword score of each query term that it has
    matches: Sequence[float] = ()  # each chunk's keyword score
    best_match: float = 0.0  # the highest of `matches`
    cosines: Sequence[float] = ()  # each chunk's cosine to the query; empty without vectors
    cosine: float | None = None  # the highest of `cosines`
    # the keyword score, the semantic score and their mean, scaled so that the search's best is 1
    keywords: float = 0.0
    meaning: float = 0.0
    own: float = 0.0
    date: float = 0.0  # how near it is to a period that the query names
    signals: dict[str, float] = {}  # the parts of its score
    features: dict[str, float] = {}  # for a turn, those that make up its "context" signal

    def match(self, weights: dict[str, float]) -> None:
        self.terms = self.analysed.matches(weights)
        self.best_match = sum(self.terms.values())
        self.matches = [self.best_match]  # each chunk's keyword score
        if self.terms and self.analysed.count_pieces > 1:
            self.matches = self.analysed.matches_by_piece({t: weights[t] for t in self.terms})
            self.best_match = max(self.matches)

    @property
    def plain_score(self) -> float:
        """Return the score from the candidate's own text and date, without its context."""
        return self.own + DATE * self.date

    @property
    def score(self) -> float:
        return round(sum(self.signals.values()), 4)


class Pool:
    def __init__(
        self, indices: Generation, query: KeywordQuery, weights: dict[str, float], scope: Scope
    ) -> None:
        self.indices, self.scope = indices, scope
        self._phrases = Phrases(query.phrases) if query.phrases else None
        self.weights = {padded(term): weight for term, weight in weights.items()}
        self.members: dict[int, Candidate] = {}
        self.best_match, self._floor, self._spread = 1.0, 0.0, 1.0
        self._meaning: tuple[VectorIndex, Vectors, Vectors] | None = None
        self.previous: dict[int, int] = {}  # maps a turn's row to the previous turn's
        self.following: dict[int, int] = {}
        # the query's terms that name a speaker, which are not matched in a turn's text
        self.names: set[str] = set()

    def neighbours(self, turn: Candidate) -> list[Candidate | None]:
        """Return a turn's four neighbours: the turns one and two places before it, then one and two
        places after it. A neighbour is None if it is not among the search's candidates."""
        back, on = self.previous.get(turn.row, 0), self.following.get(turn.row, 0)
        two_back, two_on = self.previous.get(back, 0), self.following.get(on, 0)
        member = self.members.get
        return [member(back), member(two_back), member(on), member(two_on)]

    def add(self, rows: Iterable[int], most_passages: int | None = None) -> None:
        """Add the rows that the search admits, but only the first `most_passages` from notes.

        One note counts for at most a quarter of those, so that a long one leaves room for others.
        """
        counted: Counter[str] = Counter()  # by note

        def is_wanted(record: Record) -> bool:
            if not self.scope.admits(record):
                return False
            if most_passages is None or record.kind != "note" or record.family != "passage":
                return True
            if counted.total() == most_passages:
                return False
            counted[record.path] += counted[record.path] < most_passages // 4
            return True

        new = []
        for row, analysed in self.indices.analyses.fetch(list(rows), is_wanted).items():
            if row not in self.members and (not self._phrases or self._phrases.are_in(analysed)):
                record = analysed.record
                role = str(record.fields.get("role"))
                self.members[row] = added = Candidate(row, analysed, record, analysed.thread, role)
                added.match(self.weights)
                new.append(added)
        self._ignore_names(new)
        self._compare(new)

    def use_names(self, terms: set[str]) -> None:
        """Stop counting these query terms, which are speakers' names, as keyword matches in turns.

        A query that names a speaker usually wants that speaker's turns, whereas a turn that
        contains the name mostly just greets them. The names still count if the query has no other
        terms.
        """
        self.names = terms if self.weights.keys() - terms else set()
        self._ignore_names(self.members.values())

    def _ignore_names(self, candidates: Iterable[Candidate]) -> None:
        others = {term: weight for term, weight in self.weights.items() if term not in self.names}
        for candidate in candidates if self.names else ():
            if "author" in candidate.record.fields and not self.names.isdisjoint(candidate.terms):
                candidate.match(others)

    def use_meaning(self, vectors: "VectorIndex", query: "Vectors", for_turns: "Vectors") -> None:
        self._meaning = vectors, query, for_turns
        self._compare(list(self.members.values()))

    def _compare(self, candidates: list[Candidate]) -> None:
        if self._meaning is None:
            return
        index, for_others, for_turns = self._meaning
        groups = [(candidates, for_others)]
        if for_turns is not for_others:
            groups = [
                ([c for c in candidates if c.thread is None], for_others),
                ([c for c in candidates if c.thread is not None], for_turns),
            ]
        for some, query in groups:
            if some:
                found = index.cosines([candidate.row for candidate in some], query)
                for candidate, cosines in zip(some, found, strict=True):
                    candidate.cosines, candidate.cosine = cosines, max(cosines) if cosines else None

    def normalise(self) -> None:
        """Scale each candidate's keyword and semantic scores relative to the best of the search."""
        members = self.members.values()
        best_match = max([c.best_match for c in members], default=0.0)
        self.best_match = max(best_match, _LEAST_MATCH * sum(self.weights.values())) or 1.0
        best = max([c.cosine for c in members if c.cosine is not None], default=0.0)
        self._floor = _BACKGROUND * max(best, 0.0)
        self._spread = max(best - self._floor, _LEAST_SPREAD)
        for c in members:
            c.keywords = c.best_match / self.best_match
            c.meaning = _UNEMBEDDED * c.keywords if c.cosine is None else self.scaled(c.cosine)
            c.own = (c.keywords + c.meaning) / 2

    def scaled(self, cosine: float) -> float:
        return max(cosine - self._floor, 0.0) / self._spread

    def piece_scores(self, candidate: Candidate) -> list[float]:
        """Return how well each chunk (piece) of a candidate's text matches, by keywords and meaning
        together.
        """
        both = zip_longest(candidate.matches, candidate.cosines, fillvalue=0.0)
        return [match / self.best_match + self.scaled(cosine) for match, cosine in both]

    def best_piece(self, candidate: Candidate) -> str:
        """Return the part of a candidate's text that matches best."""
        pieces = pieces_of(candidate.record.text)
        if len(pieces) == candidate.analysed.count_pieces:
            scores = self.piece_scores(candidate)
        else:  # A passage has one vector for its whole text, so choose by keywords alone.
            held = (set(terms_of(piece, candidate.analysed.language)) for piece in pieces)
            scores = [sum(self.weights.get(padded(t), 0.0) for t in terms) for terms in held]
        return pieces[scores.index(max(scores))]
