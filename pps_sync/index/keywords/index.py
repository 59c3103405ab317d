"""Keeps the tantivy index, which finds candidates and counts terms. bm25.py scores them.

Code symbols have their own text field and pseudo-namespace. That keeps them out of other counts and
searches without the cost of a filter.
"""

import errno
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from operator import itemgetter
from pathlib import Path

import tantivy
from tantivy import DocAddress, Document, FieldType, Occur, Query

from pps_sync.errors import IndexDamaged, PpsError
from pps_sync.formats.kinds import SYMBOL
from pps_sync.formats.records import Record
from pps_sync.formats.times import MIN_TIME
from pps_sync.home.files import retry_while_busy
from pps_sync.index.catalog.learned import IS_SYMBOL, answering
from pps_sync.index.catalog.reader import Catalog, Position
from pps_sync.index.catalog.rows import Row, is_dated_by_day, key_of
from pps_sync.index.keywords.analysis import new_analyzer, phrase_terms, prepare
from pps_sync.index.keywords.languages import ENGLISH, language_of
from pps_sync.index.keywords.query import KeywordQuery
from pps_sync.index.keywords.verify import remove_uncommitted_deletions, verify_segments
from pps_sync.index.scope import Scope

_ROWS_AT_ONCE = 1_000

# The errors that tantivy gives for missing or garbled files. Any other error is not treated as
# damage to the index.
_DAMAGE = re.compile(
    r"^PanicException|corrupt|incompatible|does ?not ?exist|schema does not match|deserializ"
    r"|UnexpectedEof|InvalidData|Failed to open file for read",
    re.IGNORECASE,
)
_SYSTEM_ERROR = re.compile(r"(?:os error|Os \{ code:) (\d+)")
_NO_NAMESPACE = "/"
_NO_PROJECT = 0
_CODE, _CODE_OWNER = "code", "/code"
# How far this index has caught up with the catalog is stored as a document with this row number, so
# that it is committed together with the data.
_POSITION_ROW = 0
# The time given to undated records. tantivy tests a time range much faster if every document has a
# time.
_NO_TIME = MIN_TIME - 1
_COMMON = 10_000  # for a term in more records than this, its rarity is estimated and not counted
# To stay quick, a filtered search first looks only at records with one of the query's rarest terms.
# It takes as many terms as have this many postings (term-record pairs) in total. The commoner terms
# add to those records' scores, but bring in no more records.
_POSTINGS_READ = 60_000
_MOST_TIED = 4_000

_LIVE = """
    SELECT row, key, family, kind, ns, project, t,
           CASE WHEN kind = 'message' AND json_type(fields, '$.title') = 'text'
                THEN json_extract(fields, '$.title') ELSE title END, text,
           coalesce(json_extract(fields, '$.author'), json_extract(fields, '$.keywords'))
    FROM records WHERE live AND
"""
_SEARCHABLE = f"{_LIVE} vector_key IS NOT NULL AND"
_LISTED = "(SELECT value FROM json_each(?))"


def keyword_text(title: str, text: str, extra: object) -> str:
    """Return the text that a record is indexed by. `extra` is an author, or a note's keywords."""
    return f"{title}\n{extra}\n{text}" if isinstance(extra, str) else f"{title}\n{text}"


def title_of(record: Record) -> str:
    """Return a record's title. A conversation's first message has the conversation's title."""
    named = record.fields.get("title") if record.kind == "message" else None
    return named if isinstance(named, str) else record.title


def record_language(kind: str, text: str) -> str:
    """Return the language in which a whole record is stemmed."""
    return ENGLISH if kind == SYMBOL else language_of(text)


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("row", indexed=True, fast=True)
    builder.add_integer_field("t", fast=True)
    builder.add_integer_field("day", fast=True)  # in place of `t`, for a note dated by day
    builder.add_integer_field("project", indexed=True)
    builder.add_integer_field("key", fast=True)
    builder.add_text_field("ns", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("kind", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("language", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("text", tokenizer_name="pps")
    builder.add_text_field(_CODE, tokenizer_name="pps")
    builder.add_integer_field("position", stored=True)
    builder.add_integer_field("snapshots", stored=True)
    return builder.build()


class Keywords:
    def __init__(self, directory: Path) -> None:
        self._directory, self._meta = directory, directory / "meta.json"
        self._schema = _schema()
        self._committed: bytes | None = None
        self._counts: dict[tuple[str | None, str | None], int] = {}
        self._languages: dict[str, int] | None = None
        self._held: dict[tuple[str, str | None], bool] = {}
        self.position = Position()
        # a hash of the code snapshots whose symbols are indexed, if any
        self._snapshots: list[int] = []
        verify_segments(directory)
        retry_while_busy(self._open)
        self.refresh()

    def _open(self) -> None:
        with self._guard():
            self._index = tantivy.Index(self._schema, str(self._directory))
            self._index.register_tokenizer("pps", new_analyzer())
            self._index.config_reader("manual")

    def close(self) -> None:
        """Unmap the index's files, which tantivy does when its objects are deleted."""
        del self._index, self._searcher

    @staticmethod
    def create(directory: Path) -> None:
        directory.mkdir()
        try:
            tantivy.Index(_schema(), str(directory))
        except ValueError as error:
            raise OSError(str(error)) from error

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # a Rust panic is not an Exception
            code = _errno_of(error)
            if code == errno.ENOSPC or "StorageFull" in str(error):
                raise PpsError(f"{self._directory}: the disk is full; free some space") from error
            if code == errno.EACCES:  # on Windows, while another process replaces or reads a file
                raise PermissionError(code, str(error)) from error
            if code == errno.ENOENT or _DAMAGE.search(repr(error)):
                raise IndexDamaged(f"the keyword index: {error}") from error
            if code:  # such as a read-only disk: even a reader takes a lock
                raise OSError(code, os.strerror(code)) from error
            raise

    def refresh(self) -> None:
        """Reload the index, to see the changes that any process has committed."""
        retry_while_busy(self._refresh)

    def _refresh(self) -> None:
        with self._guard():
            committed = self._meta.read_bytes()
            if committed == self._committed:
                return
            self._index.reload()
            searcher = self._index.searcher()
            found = searcher.search(self._term("row", _POSITION_ROW), 1).hits
            saved = searcher.doc(found[0][1]).to_dict() if found else {}
            self.position = Position(*saved.get("position", ()))
            self._snapshots = saved.get("snapshots", [])
            self._languages = None
            deletions = (segment["deletes"] or {} for segment in json.loads(committed)["segments"])
            self._deleted = sum(each.get("num_deleted_docs", 0) for each in deletions)
            self._searcher, self._committed = searcher, committed
            self._counts, self._held = {}, {}

    def drop_deleted(self, catalog: Catalog) -> None:
        """Rewrite each index segment that contains a deleted record, since tantivy would otherwise
        keep that record's words on disk.

        The caller holds the keywords lock, and has called `follow`.
        """
        searcher, rows = self._searcher, set()
        with self._guard():
            hits = searcher.search(self._term("row", _POSITION_ROW), 1).hits
            current = [(address.segment_ord, address.doc) for _, address in hits]
            for number, segment in enumerate(json.loads(self._committed or b"")["segments"]):
                size = segment["max_doc"]
                deleted = (segment["deletes"] or {}).get("num_deleted_docs", 0)
                # Most segments end with a deleted bookkeeping document, which recorded the index's
                # position in the catalog. It has no text, so its deletion does not count.
                (last,) = searcher.fast_field_values("row", [DocAddress(number, size - 1)])
                if deleted > (last == _POSITION_ROW and (number, size - 1) not in current):
                    addresses = [DocAddress(number, doc) for doc in range(size)]
                    rows.update(searcher.fast_field_values("row", addresses))
        if rows:  # Reindexing the rows empties the segment, and tantivy then deletes its files.
            self.follow(catalog, again=[int(row) for row in rows if row])

    def follow(self, catalog: Catalog, again: Sequence[int] = ()) -> None:
        """Catch up with the catalog, and reindex the rows in `again`.

        The caller holds the keywords lock. Another process may commit to the catalog meanwhile.
        """
        retry_while_busy(lambda: self._follow(catalog, again))

    def _follow(self, catalog: Catalog, again: Sequence[int]) -> None:
        self._refresh()
        # Anything committed after this point is among the next call's changes.
        with catalog.consistent():
            goal, changed = catalog.position(), catalog.changed_since(self.position)
            if self.position == goal and not again:
                return
            if again and changed is not None:
                changed = sorted({*changed, *again})
            snapshots = sorted(s.path for s in answering(catalog, committed=True).values())
        if self.position.is_ahead_of(goal):
            raise IndexDamaged("the catalog has lost its last changes")
        # Otherwise a power cut could keep our commit and undo the catalog's, and new rows would
        # take the numbers of rows that we have indexed.
        catalog.make_durable()
        is_little = changed is not None and len(changed) + goal.row - self.position.row < 1_000
        remove_uncommitted_deletions(self._directory)
        # A writer's start-up time grows with its heap, so use a small heap for a small update.
        with self._guard():
            writer = self._index.writer(heap_size=(16 if is_little else 128) * 10**6, num_threads=1)
            try:
                self._write(writer, catalog, changed, goal, snapshots)
                writer.commit()
            except BaseException:
                # Shut the writer down, so that tantivy releases its lock file and a retry can take
                # it. Garbage collection would not, since the exception's traceback still refers to
                # the writer.
                with suppress(ValueError):
                    writer.rollback()
                    writer.wait_merging_threads()
                raise
            writer.wait_merging_threads()
        verify_segments(self._directory, remember=True)
        self.refresh()

    def _write(
        self,
        writer: tantivy.IndexWriter,
        catalog: Catalog,
        changed: list[int] | None,
        to: Position,
        snapshots: list[str],
    ) -> None:
        start = self.position.row
        if changed is None:
            writer.delete_documents_by_query(Query.all_query())
            changed, start = [], 0
        writer.delete_documents_by_query(
            Query.term_set_query(self._schema, "row", [_POSITION_ROW, *changed])
        )
        self._add(writer, catalog.query(f"{_SEARCHABLE} row IN {_LISTED}", [str(changed)]))
        for first in range(start, to.row, _ROWS_AT_ONCE):
            last = min(first + _ROWS_AT_ONCE, to.row)
            self._add(writer, catalog.query(f"{_SEARCHABLE} row > ? AND row <= ?", [first, last]))
        answers = [key_of("\0".join(snapshots))] if snapshots else []
        if answers != self._snapshots:
            writer.delete_documents_by_query(self._term("ns", _CODE_OWNER))
            start = 0
        for path in snapshots:
            self._add(writer, _symbols(catalog, path, changed, start, to.row), _CODE)
        position = {"row": _POSITION_ROW, "t": _NO_TIME, "position": list(to), "snapshots": answers}
        writer.add_document(Document.from_dict(position, self._schema))

    @staticmethod
    def _add(writer: tantivy.IndexWriter, rows: list[Row], field: str = "text") -> None:
        no_namespace = _CODE_OWNER if field == _CODE else _NO_NAMESPACE
        for row, key, family, kind, ns, project, t, title, text, extra in rows:
            document = Document()
            document.add_integer("row", row)
            document.add_integer("key", key)
            document.add_integer("project", _project_code(project))
            document.add_text("kind", kind)
            document.add_text("ns", no_namespace if ns is None else ns)
            language = record_language(kind, text)
            if field != _CODE:
                document.add_text("language", language)
            document.add_text(field, prepare(keyword_text(title, text, extra), language))
            document.add_integer("t", _NO_TIME if t is None or is_dated_by_day(family, t) else t)
            # A note's time may have no zone, in which case it is compared with local time and not
            # UTC. So index it for both kinds of range; `Scope.admits` applies the right one later.
            if t is not None and family == "passage":
                document.add_integer("day", t)
            writer.add_document(document)

    def count(self, term: str | None, ns: str | None) -> int:
        """Count the live records in `ns` that have a term, or all of them if `term` is None."""
        counts = self._counts
        if (term, ns) not in counts:
            # Records with no namespace count too. Count them separately from those in `ns`, since
            # one query for "the term, and either namespace" would visit every record of `ns`.
            owners: Iterable[str | None] = [None] if ns is None else {ns, _NO_NAMESPACE}
            with self._guard():
                counts[term, ns] = sum(self._count(text=term, ns=owner) for owner in owners)
        return counts[term, ns]

    def holds(self, term: str, language: str | None = None) -> bool:
        """Return whether any live record, or any of that language, holds the term."""
        held = self._held
        if (term, language) not in held:
            held[term, language] = self._holds(term, language)
        return held[term, language]

    def _holds(self, term: str, language: str | None) -> bool:
        with self._guard():
            if not (held_by := self._searcher.doc_freq("text", term)):
                return False
            # Try to decide from counts alone, since a search visits every record that has the term.
            others = sum(n for code, n in self.languages().items() if language not in (code, None))
            if held_by > others + self._deleted:
                return True
            wanted = [Query.term_query(self._schema, "text", term, "basic")]
            wanted += [self._term("language", language)] if language else []
            both = Query.boolean_query([(Occur.Must, query) for query in wanted])
            return bool(self._searcher.search(both, 1, count=False).hits)

    def languages(self) -> dict[str, int]:
        """Return the number of live records in each language."""
        if self._languages is None:
            with self._guard():
                listed = dict(self._searcher.terms_with_prefix("language", ""))
                live = {code: self._count(language=code) for code in listed if code != ENGLISH}
            live[ENGLISH] = self._count() - sum(live.values())  # quicker than counting them
            self._languages = {code: live[code] for code in sorted(live) if live[code]}
        return self._languages

    def _count(self, **values: str | None) -> int:
        wanted = [
            (Occur.Must, Query.term_query(self._schema, field, value, "basic"))
            for field, value in values.items()
            if value is not None
        ]
        if not wanted:
            return max(0, self._all_but_symbols() - 1)
        found = self._searcher.search(Query.boolean_query(wanted), 1, True, "row")
        return int(found.count)  # type: ignore[attr-defined]

    def _all_but_symbols(self) -> int:
        if self._snapshots and (None, _CODE_OWNER) not in self._counts:
            with self._guard():
                self._counts[None, _CODE_OWNER] = self._count(ns=_CODE_OWNER)
        return self._searcher.num_docs - self._counts.get((None, _CODE_OWNER), 0)

    def rarity(self, term: str, ns: str | None) -> float:
        """Return a term's BM25 inverse document frequency over the records that still exist.
        tantivy's own figure also counts deleted records."""
        with self._guard():
            held_by = self._searcher.doc_freq("text", term)
        # An exact count would be too slow. Round the estimate, so that deleted records seldom
        # change it.
        if held_by > _COMMON:
            return max(round(4 * _idf(held_by, self._all_but_symbols())) / 4, 0.1)
        return _idf(self.count(term, ns) if held_by else 0, self.count(None, ns))

    def terms_from(self, prefix: str, limit: int) -> list[str]:
        """Return the commonest terms that start with `prefix`."""
        with self._guard():
            found = self._searcher.terms_with_prefix("text", prefix, limit=limit)
        return [term for term, _ in found]

    def candidates(
        self, weights: dict[str, float], query: KeywordQuery, scope: Scope, limit: int
    ) -> list[int]:
        """Return the rows that best match the weighted terms and contain all the query's
        phrases.
        """
        rows = self._best("text", weights, query, scope, limit)
        if SYMBOL in scope.kinds:
            rows += self._best(_CODE, weights, query, scope._replace(ns=None, kinds=()), limit)
        return rows

    def _best(
        self, field: str, weights: dict[str, float], query: KeywordQuery, scope: Scope, limit: int
    ) -> list[int]:
        searcher = self._searcher
        with self._guard():
            held = {term: n for term in weights if (n := searcher.doc_freq(field, term))}
            if not held:
                return []
            terms = []
            for term in sorted(held, key=lambda term: (held[term], term)):
                boost = weights[term] / _idf(held[term], searcher.num_docs)
                terms.append((Occur.Should, Query.boost_query(self._term(field, term), boost)))
            required = self._filters(scope) + [self._phrase(field, w) for w in query.phrases]
            spans, is_filtered = self._spans(scope), bool(required) or scope.is_timed
            # tantivy skips low-scoring records only in an unfiltered union. So with a filter, first
            # require one of the rare terms, and use all terms only if that finds too few.
            rare = max(1, sum(n <= _POSTINGS_READ for n in accumulate(sorted(held.values()))))
            for leading in dict.fromkeys((rare if is_filtered else len(terms), len(terms))):
                wanted = Query.boolean_query(terms[:leading])
                options = (
                    [
                        Query.boolean_query(
                            [(Occur.Must, wanted), *required, *span, *terms[leading:]]
                        )
                        for span in spans
                    ]
                    if is_filtered
                    else [wanted]
                )
                hits = _best_of_any(searcher, options, 2 * limit)
                if len(hits) >= limit:
                    break
            if len(hits) == 2 * limit and hits[-1][0] == hits[limit - 1][0]:
                hits = _best_of_any(searcher, options, max(_MOST_TIED, 2 * limit))
            addresses = [address for _, address in hits]
            rows = searcher.fast_field_values("row", addresses)
            moments, days = (searcher.fast_field_values(name, addresses) for name in ("t", "day"))
            times = [day if t == _NO_TIME else t for t, day in zip(moments, days, strict=True)]
            keys = searcher.fast_field_values("key", addresses)
        # tantivy breaks ties by arrival order, which differs between devices; we take the newest.
        order = sorted(range(len(hits)), key=lambda i: (-hits[i][0], -(times[i] or 0), keys[i]))
        return [int(rows[i] or 0) for i in order[:limit]]

    def _term(self, field: str, value: str | int) -> Query:
        option = "freq" if field in ("text", _CODE) else "basic"
        return Query.term_query(self._schema, field, value, option)

    def _phrase(self, field: str, phrase: str) -> tuple[Occur, Query]:
        readings = {phrase_terms(phrase, code) for code in (ENGLISH, *self.languages())}
        options = [
            Query.phrase_query(self._schema, field, list(words))
            if len(words) > 1
            else self._term(field, words[0])
            for words in readings
            if words
        ]
        return _unscored(Query.boolean_query([(Occur.Should, option) for option in options]))

    def _spans(self, scope: Scope) -> list[list[tuple[Occur, Query]]]:
        """Return the filters of each way in which a record can be within the scope's times.

        A search for each is three times as quick as one search for their union.
        """
        if not scope.is_timed:
            return [[]]
        return [
            [_unscored(Query.range_query(self._schema, field, FieldType.Integer, *span))]
            for field, span in (("t", scope.span), ("day", scope.day_span))
        ]

    def _filters(self, scope: Scope) -> list[tuple[Occur, Query]]:
        """Return the scope's filters, other than those of time."""
        filters = []
        if scope.ns is not None:
            filters.append(self._any_of("ns", (scope.ns, _NO_NAMESPACE)))
        if scope.kinds:
            filters.append(self._any_of("kind", scope.kinds))
        if scope.projects:
            filters.append(self._any_of("project", map(_project_code, scope.projects)))
        if scope.selection is not None:
            chosen = Query.term_set_query(self._schema, "row", scope.selection.rows)
            filters.append(_unscored(chosen))
        if scope.hidden:
            hidden = Query.term_set_query(self._schema, "row", list(scope.hidden))
            filters.append((Occur.MustNot, hidden))
        return filters

    def _any_of(self, field: str, values: Iterable[str | int]) -> tuple[Occur, Query]:
        options = [(Occur.Should, self._term(field, value)) for value in values]
        return _unscored(Query.boolean_query(options))


def _best_of_any(
    searcher: tantivy.Searcher, queries: list[Query], count: int
) -> list[tuple[float, DocAddress]]:
    """Return the `count` best hits of the queries together, each document once."""
    hits = {
        (address.segment_ord, address.doc): (score, address)
        for query in queries
        for score, address in searcher.search(query, count, count=False).hits
    }
    return sorted(hits.values(), key=itemgetter(0), reverse=True)[:count]


def _errno_of(error: BaseException) -> int | None:
    """Return an error's errno. tantivy quotes the OS error code, which on Windows is not an
    errno.
    """
    if isinstance(error, OSError):
        return error.errno
    found = _SYSTEM_ERROR.search(str(error))
    return OSError(int(found[1]), "", None, int(found[1])).errno if found else None


def _symbols(catalog: Catalog, path: str, changed: list[int], after: int, last: int) -> list[Row]:
    """Return the new and changed symbol rows of one code snapshot."""
    own = f"{_LIVE} {IS_SYMBOL} AND file = (SELECT id FROM files WHERE path = ?)"
    if after:  # Search by row number, or each logged event would cause a scan of every symbol.
        own = own.replace("FROM records", "FROM records NOT INDEXED")
    new = catalog.query(f"{own} AND row > ? AND row <= ?", [path, after, last])
    if not (after and changed):
        return new
    return new + catalog.query(f"{own} AND row IN {_LISTED}", [path, str(changed)])


def _project_code(project: str | None) -> int:
    return _NO_PROJECT if project is None else key_of(project)


def _unscored(query: Query) -> tuple[Occur, Query]:
    return Occur.Must, Query.const_score_query(query, 0.0)


def _idf(held_by: int, total: int) -> float:
    return math.log(1 + (max(total - held_by, 0) + 0.5) / (held_by + 0.5))
