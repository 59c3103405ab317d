"""Searches all kinds of memory, and expands a search result with the text around it."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

import msgspec

from pps_sync.engine.public import AnyEngine, PublicEngine
from pps_sync.errors import InvalidInput, ModelUnavailable, NotFound
from pps_sync.folder.layout import is_lesson
from pps_sync.formats.kinds import LESSON, REMEMBERED
from pps_sync.formats.lessons import without_private_spans
from pps_sync.formats.records import ZONELESS, Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import ZonedTime, parse_time
from pps_sync.index.catalog.rows import project_of
from pps_sync.index.embedders.query_threads import QueryThreads
from pps_sync.index.filters import Filters
from pps_sync.index.generation import Generation
from pps_sync.index.scope import Scope
from pps_sync.store.lessons import LessonRecords

if TYPE_CHECKING:
    from pps_sync.index.embedders.rows import TokenVectors
    from pps_sync.index.ranking.best_pieces import Piece
    from pps_sync.index.ranking.pool import Meaning
    from pps_sync.index.ranking.search import Ranked

Mode = Literal["hybrid", "keyword", "vector"]
Moment = str | int | float | date | ZonedTime
# A filter on properties: a mapping, or strings of the form KEY=VALUE.
Properties = Mapping[str, object] | str | Sequence[str]

MAX_HITS = 10_000
# `warm_up` preloads the notes' passages only if there are at most this many, which is about what
# the cache of tokenised passages holds.
_WARMED = 4_000
T = TypeVar("T")

_MOST_SEARCHES = 3
_MAX_QUERY = 4_000  # characters; a longer query is cut, since the rest only makes the search slower
_SAID_ENGLISH_ONLY = "said-english-only"

log = logging.getLogger("pps_sync")

_PDF_PAGE = re.compile(r"(.+\.pdf)(?::(\d{1,9}))?", re.IGNORECASE)


class Item(msgspec.Struct, frozen=True):
    """Holds one event, fact or passage. `t` is epoch milliseconds, or None if undated."""

    id: str
    kind: str
    ns: str | None
    path: str
    line: int
    t: int | None
    title: str
    text: str


class Hit(Item, frozen=True, omit_defaults=True):
    score: float
    excerpt: str  # the part of `text` that matched, under 1,000 characters
    project: str | None
    explain: dict[str, float] | None = None  # the parts that add up to the score, on request
    # The note's time has no time zone; display it as UTC, so that it reads as written.
    zoneless: bool = False


class Detail(Item, frozen=True):
    fields: dict[str, Any]
    before: list[Item]
    after: list[Item]


def _item_fields(r: Record) -> tuple[str, str, str | None, str, int, int | None, str, str]:
    author = r.fields.get("author")
    title = r.title or (author if isinstance(author, str) else "")
    return r.id, r.kind, r.ns, r.path, r.line, r.t, title, r.text


def _is_of_a_lesson(record: Record) -> bool:
    """Tell whether a record is a lesson, or other text in a lesson's file."""
    is_passage = record.family == "passage"
    return record.kind in (LESSON, REMEMBERED) or (is_passage and is_lesson(record.path))


def _retrying_on_commit(answer: Callable[[Generation], list[T]], indices: Generation) -> list[T]:
    """Run a search, and repeat it if its results may be inconsistent.

    While another process is indexing, we keep new records in temporary tables. If that process
    commits them during our search, their row numbers change.
    """
    for _ in range(_MOST_SEARCHES):
        previewed_in = indices.catalog.overlay and indices.catalog.version()
        found = answer(indices)
        if not previewed_in or previewed_in == indices.catalog.version():
            break
    return found


def _shift(moment: Moment | None) -> int:
    return moment.shift if isinstance(moment, ZonedTime) else 0


def _listed(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return tuple(map(scrub, [given] if isinstance(given, str) else given or ()))


def _pairs(where: Properties | None) -> list[tuple[str, str]]:
    if isinstance(where, Mapping):
        parts = [(scrub(str(key)), "=", scrub(str(value))) for key, value in where.items()]
    else:
        parts = [text.partition("=") for text in _listed(where)]
    for key, sign, value in parts:
        if not (key.strip() and value.strip()) or not key.isprintable() or {'"', "\\"} & set(key):
            raise InvalidInput(
                f"cannot filter by {key + sign + value!r:.80}; give KEY=VALUE, such as status=open,"
                " with no quote or backslash in the key"
            )
    return [(key.strip(), value) for key, _, value in parts]


class Search:
    """Checks a search's arguments, runs it on the indices, and builds its hits."""

    def __init__(
        self, engine: AnyEngine, threads: QueryThreads, *, is_masking: bool = False
    ) -> None:
        self._engine, self._threads, self._is_masking = engine, threads, is_masking

    def scope(
        self,
        ns: str | None,
        kind: str | Sequence[str] | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> Scope:
        now, kinds = self._engine.clock(), _listed(kind)
        # A lesson may be stored as a file or as an event, so asking for either finds both.
        if LESSON in kinds or REMEMBERED in kinds:
            kinds = tuple(dict.fromkeys([*kinds, LESSON, REMEMBERED]))
        return Scope(
            None if ns is None else scrub(ns),
            kinds,
            None if since is None else parse_time(since, now_ms=now),
            None if until is None else parse_time(until, now_ms=now, end=True),
            shifts=(_shift(since), _shift(until)),
        )

    def filters(
        self,
        tag: str | Sequence[str] | None,
        path: str | None,
        where: Properties | None,
        author: str | None,
    ) -> Filters | None:
        """Check and parse the filters that a user gave. Returns None if there are none."""
        if not all(name.strip("#/ ") for name in _listed(tag)):
            raise InvalidInput("a tag is blank; give one such as recipes, or leave it out")
        start = scrub(path or "").replace("\\", "/")
        root = self._engine.folder.root.as_posix()
        start = f"{start}/".removeprefix(f"{root}/")[:-1].removeprefix("./").lstrip("/")
        pairs = _pairs(where) + _pairs({"author": author} if author else None)
        filters = Filters(_listed(tag), "" if start == "." else start, tuple(pairs))
        return filters if any(filters) else None

    def ranked(
        self,
        query: str,
        scope: Scope,
        limit: int,
        mode: Mode = "hybrid",
        *,
        may_embed: bool = True,
        rerank: bool = False,
    ) -> list[Ranked]:
        """Search, and return the best `limit` records with their scores.

        With `may_embed` off, no model is downloaded and no missing vectors are made.
        """
        from pps_sync.index.ranking.review import with_period_first
        from pps_sync.index.ranking.search import rank, search

        if mode not in get_args(Mode):
            raise InvalidInput(f"there is no mode {mode!r}; use hybrid, keyword or vector")
        if not 1 <= limit <= MAX_HITS:
            raise InvalidInput(f"the number of hits must be from 1 to {MAX_HITS}, not {limit}")
        text = scrub(query[:_MAX_QUERY]).strip()

        def answer(indices: Generation) -> list[Ranked]:
            within = scope.resolved(indices.catalog)
            now = self._engine.clock()
            asked = partial(search, indices, text, within, limit, now, by_wording=True)
            find = partial(asked, by_keyword=mode != "vector", by_context=mode == "hybrid")
            try:
                by_meaning = mode == "vector" or (
                    mode == "hybrid" and self._knows_language(text, indices, may_warn=may_embed)
                )
                meaning = self._meaning(indices, within, may_embed) if by_meaning else None
                is_read = rerank and (by_meaning or mode == "keyword")
                find_all = partial(find, tokenise=self._tokens if is_read else None)
                found = find_all(meaning=meaning)
                # Damaged vectors were found, so rebuild them and search again.
                if meaning and meaning.vectors.file.is_suspect:
                    found = find_all(meaning=self._meaning(indices, within, may_embed))
                hits = rank(*found, limit)
            except ModelUnavailable as error:
                if mode == "vector" or rerank:
                    raise
                self._engine.model.fail(error)
                hits = rank(*find(meaning=None), limit)
            if mode == "hybrid":
                hits = with_period_first(hits, indices.catalog, text, within, limit, now)
            return list(map(self._shown_hit, hits))

        if text and mode != "keyword":
            self._engine.model.start_loading()
        return self._engine.read(partial(_retrying_on_commit, answer)) if text else []

    def pieces(self, query: str, scope: Scope, depth: int) -> list[Piece]:
        """Return the passages that best match a prompt, without downloading or making vectors."""
        from pps_sync.index.ranking.best_pieces import best_pieces
        from pps_sync.index.ranking.search import search

        # The query is a prompt, where quotation marks do not ask for an exact phrase.
        text = re.sub('["“”]', " ", scrub(query[:_MAX_QUERY])).strip()

        def answer(indices: Generation) -> list[Piece]:
            within, meaning = scope.resolved(indices.catalog), None
            find = partial(
                search, indices, text, within, depth, self._engine.clock(), by_keyword=True
            )
            try:
                if self._knows_language(text, indices, may_warn=False):
                    meaning = self._meaning(indices, within, may_embed=False)
                return best_pieces(*find(by_context=True, meaning=meaning))
            except ModelUnavailable:
                return best_pieces(*find(by_context=True, meaning=None))

        self._engine.model.start_loading()
        found = self._engine.read(partial(_retrying_on_commit, answer)) if text else []
        # A piece is a span of the stored text, so leave out one that would have to be masked.
        return [piece for piece in found if self._shown(piece.record) == piece.record]

    def count(self, ns: str | None) -> int:
        """Count the records that a search in this namespace chooses from."""
        return self._engine.read(lambda indices: indices.keywords.count(None, ns))

    def rarities(self, words: Iterable[str], ns: str | None) -> dict[str, float]:
        """Map each word to its rarity, skipping stop words and words in fewer than two records."""
        from pps_sync.index.keywords.analysis import function_terms, word_terms

        def answer(indices: Generation) -> dict[str, float]:
            terms = {word: word_terms(word) for word in words}
            return {
                word: indices.keywords.rarity(term, ns)
                for word, its in terms.items()
                for term in its[:1]
                if term not in function_terms() and indices.keywords.count(term, ns) > 1
            }

        return self._engine.read(answer)

    def completed(self, query: str) -> str:
        """Replace the query's half-typed last word with its commonest completions."""
        from pps_sync.index.keywords.completion import completed

        return self._engine.read(lambda indices: completed(indices.keywords, scrub(query)))

    def warm_up(self) -> None:
        """Load the embedding model and, if there are few notes, their passages, so that a
        long-running process answers its first search quickly.
        """

        def load(indices: Generation) -> None:
            sql = "SELECT row FROM items WHERE kind = 'note' AND ns IS NULL AND family = 'passage'"
            rows = indices.catalog.query(f"{sql} LIMIT ?", [_WARMED + 1])
            if len(rows) <= _WARMED:
                indices.analyses.fetch([row for (row,) in rows])

        self._engine.model.start_loading()
        self._engine.read(load)

    def _tokens(self, texts: Sequence[str]) -> list[TokenVectors]:
        model = self._engine.model
        if model.embedder is None:
            raise ModelUnavailable(model.problem)
        model.embedder.fingerprint(download=True)
        if (found := model.embedder.token_vectors(texts)) is None:
            raise InvalidInput(
                f"the model {model.name} gives no vector for each token, so it cannot rerank; "
                "search without reranking, or choose a local model"
            )
        return found

    def _knows_language(self, query: str, indices: Generation, may_warn: bool) -> bool:
        """Tell whether the embedding model can read the query's language. If it cannot, search by
        meaning would return noise, and the caller uses keywords only.

        With `may_warn`, the user is warned the first time that it does not.
        """
        from pps_sync.index.keywords.query import is_english

        model = self._engine.model
        if model.embedder is None or model.embedder.is_multilingual:
            return True
        if is_english(query, indices.keywords):
            return True
        if not may_warn:
            return False
        with suppress(OSError):  # the marker file exists once the warning has been given
            (indices.directory / _SAID_ENGLISH_ONLY).touch(exist_ok=False)
            log.warning(
                "the model reads only English, so other languages are searched by keyword; "
                "`pps config model multilingual` chooses one that reads them"
            )
        return False

    def _meaning(self, indices: Generation, scope: Scope, may_embed: bool) -> Meaning | None:
        from pps_sync.index.ranking.pool import Meaning

        model = self._engine.model
        index = model.for_search(indices.whole, may_work=may_embed)
        if index is None:
            raise ModelUnavailable(model.problem)
        if model.embedder is None or not index.has_any(scope):
            return None
        return Meaning(index, model.embedder.embed_query, self._threads)

    def hits(self, ranked: list[Ranked], *, explain: bool = False) -> list[Hit]:
        return [
            Hit(
                *_item_fields(hit.record),
                hit.score,
                hit.excerpt,
                project_of(hit.record, hit.record.original),
                {name: round(part, 4) for name, part in hit.signals.items()} if explain else None,
                ZONELESS in hit.record.fields and hit.record.family == "passage",
            )
            for hit in map(self._shown_hit, ranked)
        ]

    def _shown_hit(self, hit: Ranked) -> Ranked:
        record = self._shown(hit.record)
        if record.text == hit.record.text:
            return hit._replace(record=record)
        # The excerpt may hold only a part of a secret, so cut it anew from the masked text.
        start = max(hit.record.text.find(hit.excerpt), 0)
        return hit._replace(record=record, excerpt=record.text[start : start + len(hit.excerpt)])

    def _shown(self, record: Record) -> Record:
        """Hide from an agent the secrets and private spans in a lesson, which a person's file
        holds as typed."""
        is_file = (record.family, record.kind) == ("document", LESSON)
        if is_file and isinstance(self._engine, PublicEngine):
            record = msgspec.structs.replace(record, text=without_private_spans(record.text))
        if not self._is_masking or not _is_of_a_lesson(record):
            return record
        from pps_sync.formats.privacy import mask_fields

        known = LessonRecords(self._engine).passwords_in(record.path)
        parts = {"text": record.text, "title": record.title, "fields": record.fields}
        return msgspec.structs.replace(record, **mask_fields(parts, known))

    def detail(self, id: str, context: int, ns: str | None) -> Detail:
        if context < 0:
            raise InvalidInput(f"context must be 0 or more, not {context}")
        id = scrub(id).strip()

        def answer(indices: Generation) -> Detail:
            catalog = indices.catalog
            record = catalog.get(catalog.whole_id(id)) or catalog.document(id)
            if record is None and (pdf := _PDF_PAGE.fullmatch(id)):
                page = int(pdf[2] or 1)
                record = next((r for r in catalog.in_file(pdf[1]) if r.line >= page), None)
            if record is None or not Scope(ns).admits(record):
                raise NotFound(f"nothing has the id or path {id!r}; search again for its new id")
            if record.family == "fact":
                record = catalog.merged_fact(record)
            before, after = catalog.around(record, context)
            record = self._shown(record)
            return Detail(
                *_item_fields(record),
                dict(record.fields),
                [Item(*_item_fields(r)) for r in map(self._shown, before)],
                [Item(*_item_fields(r)) for r in map(self._shown, after)],
            )

        return self._engine.read(answer)
