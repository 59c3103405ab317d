"""Brings the indices up to date: scan the folder, plan, then apply a batch at a time."""

import logging
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Literal

from pps_sync.engine.copies import dependent_on
from pps_sync.engine.fetching import lacking
from pps_sync.engine.plan import is_below_unreadable, plan
from pps_sync.engine.reading import Fits, Mentions, read_to_end, read_update, without_purged
from pps_sync.engine.scan import Observation, Present, locate, scan
from pps_sync.errors import IndexDamaged
from pps_sync.folder.ignore import RULE_FILES
from pps_sync.folder.layout import classify, is_note, is_pdf
from pps_sync.folder.root import Folder
from pps_sync.formats.kinds import LESSON, PROJECT_IDENTITY, PROJECT_RENAME, REMEMBERED
from pps_sync.home.files import read_names
from pps_sync.home.state import Lock
from pps_sync.index.catalog.updates import FileState, Update
from pps_sync.index.catalog.writer import Batch
from pps_sync.index.generation import Generation

if TYPE_CHECKING:
    from pps_sync.engine.keyword_worker import KeywordWorker

Progress = Callable[[str, int, int], None]  # stage, done, total
Meanwhile = Callable[[Generation], object]

# The cost of an indexing transaction, in bytes of log. The first is small, so notes are searchable
# soon. Later ones grow, since each rewrites most pages of the catalog's indices on hashed keys.
_FIRST_BATCH, _BATCH, _GROWTH = 2 << 20, 32 << 20, 1.4
_WORTH_A_WORKER = 8 << 20  # a run that costs more has a second process index its keywords
_NOTE_COST = 4  # indexing a byte of a note takes this many times as long as a byte of a log
# Indexing a byte of a (compressed) PDF takes this many times as long as a byte of a log.
_PDF_COST = 30
# The fixed cost of indexing one file, as the number of bytes of log that take as long to index.
_FILE_COST = 7 << 10
_PREVIEW_BYTES = 2 << 20
# In a hook, the keyword index is updated only once it lags by more rows than this. Until then,
# searches score the new rows directly.
_MOST_BEHIND = 50
# An interrupted run can leave a lag greater than this, which takes too long for a waiting hook.
_TOO_FAR_BEHIND = 50_000
_SCORED_DIRECTLY = 500  # with a greater lag than this, a search may miss rows
# While another process holds the index lock, we normally read unindexed logs into temporary tables
# instead of waiting. With more bytes than this to read, waiting is quicker.
_WORTH_WAITING = 48 << 20
# Even when indexing is limited to a budget, as in a hook, a log is read if it has an event that
# hides a record, saves a lesson, or identifies or renames a project.
_ALWAYS_NEEDED = [
    f'"{kind}"'.encode() for kind in ("forget", REMEMBERED, PROJECT_IDENTITY, PROJECT_RENAME)
]

WhenKeywords = Literal["now", "if far behind", "later"]

log = logging.getLogger("pps_sync")


class Reconciliation:
    """Makes one indexing pass over the whole folder, or over `paths` and the files under those
    paths."""

    def __init__(
        self,
        folder: Folder,
        indices: Generation,
        length_check: Callable[[], tuple[str, Fits] | None],
        paths: Collection[str] | None,
        remember: Callable[[list[tuple[str, bytes | None]]], None],
        mentions: Mentions,
        *,
        keywords: WhenKeywords = "now",
        may_recut: bool = True,
    ) -> None:
        self._remember, self._when_keywords = remember, keywords
        self._folder, self._indices, self._mentions = folder, indices, mentions
        catalog = indices.catalog
        self._length_check = length_check  # called only when needed, since it takes milliseconds
        self._is_first = not catalog.meta("complete")
        may_recut = (may_recut or not catalog.position().row) and self._cutter[1] is not None
        self._must_recut = may_recut and catalog.meta("cutter") != self._cutter[0]
        self._distrusted = set(paths or ())
        concerns_all = not self._distrusted.isdisjoint(("", *RULE_FILES))
        under = None if self._is_first or self._must_recut or concerns_all else paths
        self._known = catalog.files(under)
        self._seen: dict[str, Observation] = scan(folder, under)
        self.absence = folder.absence()
        if self._must_recut:
            self._distrusted |= {path for path in self._seen if is_note(path)}
        todo = plan(
            self._seen, self._known, distrusted=self._distrusted, hold_removals=bool(self.absence)
        )
        self._queue, self._drop = deque(todo.look_at), todo.drop
        if not self._is_first and (copies := dependent_on(catalog, [*self._queue, *self._drop])):
            self._seen |= scan(folder, copies - self._seen.keys())
            self._known |= catalog.files(copies)
            self._distrusted |= copies
            self._queue += sorted(copies.intersection(self._seen).difference(self._queue))
        self.in_cloud = list(lacking(self._seen, self._known))
        self._is_limited = False
        self.changed: list[str] = []
        self._troubled: list[str] = []

    @property
    def _with_keywords(self) -> bool:
        if self._when_keywords == "if far behind":
            rows = self._indices.catalog.position().row
            if min(1 + rows // 100, _MOST_BEHIND) < self._keywords_lag() <= _TOO_FAR_BEHIND:
                self._when_keywords = "now"
        return self._when_keywords == "now"

    def _keywords_lag(self) -> int:
        """Count the catalog's new and changed rows that the keyword index has yet to follow."""
        reached, goal = self._indices.keywords.position, self._indices.catalog.position()
        return abs(goal.row - reached.row) + abs(goal.seq - reached.seq)

    @cached_property
    def _cutter(self) -> tuple[str, Fits | None]:
        """Return the key and the length test by which notes are cut into passages, if available."""
        return self._length_check() or ("", None)

    def _fits(self, path: str) -> Fits | None:
        return self._cutter[1] if is_note(path) else None

    def limit(self, needed: Collection[tuple[str, bytes]], budget: int) -> tuple[int, bool]:
        """Restrict this indexing run to the `needed` files, and others that fit in `budget`.

        Returns their cost, and whether any changed file was left out.
        """
        self._is_limited = True
        chosen, cost = self._choose(needed, budget)
        if is_cut := len(chosen) < len(self._queue):
            # Some files are left out, so the index must not be marked as complete.
            self._queue, self._is_first = deque(chosen), False
        return cost, is_cut

    def _choose(self, needed: Collection[tuple[str, bytes]], budget: int) -> tuple[list[str], int]:
        """Choose which changed files to index now: all that are `needed`, and as many others as fit
        in `budget`. Return their paths and their total cost.

        Each item of `needed` is a path and a byte string. A file below that path is needed if it
        contains the byte string. The cost and the budget estimate indexing time, in bytes of log.
        """
        chosen, total, paths = [], 0, {path for path, _ in needed}
        for path in self._queue:
            cost = self._cost(path)
            if total + cost <= budget or path in paths or self._is_needed(path, needed):
                chosen.append(path)
                total += cost
        return chosen, total

    def _cost(self, path: str) -> int:
        if not isinstance(seen := self._seen[path], Present):
            return 0
        if ".jsonl" in path:
            return _FILE_COST + max(seen.size - self._known.get(path, FileState(path)).offset, 0)
        weight = _PDF_COST if is_pdf(path) else _NOTE_COST if is_note(path) else 1
        return _FILE_COST + seen.size * weight

    def run(
        self, *, wait: bool, progress: Progress | None = None, meanwhile: Meanwhile | None = None
    ) -> bool:
        """Index the changes. False if another process holds a lock and `wait` is not set.

        A long run calls `meanwhile` when the catalog is done, while the keywords still catch up.
        """
        indices = self._indices
        indices.refresh_keywords()
        total, budget = len(self._queue), _FIRST_BATCH
        with ExitStack() as cleanup:
            worker = None
            while self._queue or self._drop or self._is_first or self._must_recut:
                with _holding(self._folder, "index", wait) as is_held:
                    if not is_held:
                        return False
                    if worker is None and self._is_long() and self._with_keywords:
                        worker = cleanup.enter_context(closing(self._start_worker()))
                    self._commit_batch(budget)
                if worker is not None:
                    worker.notify()
                budget = min(int(budget * _GROWTH), _BATCH)
                if progress and total:
                    progress("Reading files", total - len(self._queue), total)
            if worker is not None:
                if meanwhile is not None:
                    meanwhile(indices)
                worker.finish()
                indices.refresh_keywords()
        self._report_trouble()
        if not self._with_keywords or not self._keywords_lag():
            return True
        with _holding(self._folder, "keywords", wait) as is_held:
            if is_held:
                indices.keywords.follow(indices.catalog)
            return is_held

    def _is_long(self) -> bool:
        return any(total > _WORTH_A_WORKER for total in accumulate(map(self._cost, self._queue)))

    def _start_worker(self) -> "KeywordWorker":
        from pps_sync.engine.keyword_worker import KeywordWorker

        return KeywordWorker(self._indices.directory, self._folder.state.directory)

    def _commit_batch(self, budget: int) -> None:
        indices, catalog = self._indices, self._indices.catalog
        # If the catalog was put back to an earlier state, as by a system backup, new rows would
        # take the numbers of rows that the keyword index still has.
        if self._with_keywords and indices.keywords.position.is_ahead_of(catalog.position()):
            raise IndexDamaged("the catalog has lost its last changes")
        with indices.writer.transaction() as batch:
            self._fill(batch, budget)

    def _fill(self, batch: Batch, budget: int) -> None:
        purged = read_names(self._folder.state.purged)
        versions: list[tuple[str, bytes | None]] = []
        if self._must_recut:
            batch.distrust_notes()
            batch.set_meta("cutter", self._cutter[0])
        while self._queue and budget > 0:
            path = self._queue.popleft()
            state, seen = batch.state_of(path), self._seen[path]
            is_done = isinstance(seen, Present) and seen.signature == (state.signature or "")
            if is_done and path not in self._distrusted:  # another process has indexed it
                continue
            update = read_update(self._folder, state, seen, self._fits(path))
            update = without_purged(update, purged)
            if update.content is not None:
                versions.append((path, update.content))
            if update.unfinished:
                self._queue.appendleft(path)
            if update.parsed is not None or update.state != state:
                budget -= _FILE_COST + self._apply(batch, update, state)
        if not self._queue:
            for path in self._still_absent():
                batch.apply(Update.removal(path))
                self.changed.append(path)
                if is_note(path):
                    versions.append((path, None))
            if self._is_first:
                batch.set_meta("complete", 1)
            self._drop, self._is_first = [], False
        self._must_recut = False
        # Save notes' versions to history before the catalog commits, so a crash loses none.
        if versions:
            self._remember(versions)

    def _apply(self, batch: Batch, update: Update, before: FileState) -> int:
        """Add an update to the batch, note what changed, and return its cost in bytes."""
        records_differ = batch.apply(update)
        after, parsed = update.state, update.parsed
        if after.trouble and after.trouble != before.trouble:
            self._troubled.append(f"{after.path or self._folder.root} {after.trouble}")
        if parsed is None or after.digest is None:
            return 0
        if records_differ or after.digest != before.digest:
            self.changed.append(after.path)
        if len(self.changed) == 1:
            self._folder.expect_files()
        if parsed.records and parsed.records[0].family == "document":
            if self._cutter[1] is None:
                # The model's tokenizer is not available yet, so the notes must be split into
                # passages again when it is.
                batch.set_meta("cutter", "")
            return after.offset * _NOTE_COST
        return after.offset - (before.offset if update.from_line > 1 else 0)

    def _still_absent(self) -> list[str]:
        """Return the files to drop that a second scan still cannot find.

        Time has passed since the first scan, and an editor may have put a file back.
        """
        if not self._drop:
            return []
        now = scan(self._folder, self._drop)
        if self._folder.absence():
            return []
        return [
            path for path in self._drop if path not in now and not is_below_unreadable(path, now)
        ]

    def _report_trouble(self) -> None:
        if self._troubled:
            more = len(self._troubled) - 1
            log.warning(self._troubled[0] + (f" ({more} more: see `pps status`)" if more else ""))

    def preview(self, needed: Collection[tuple[str, bytes]]) -> tuple[list[Update], bool]:
        """Parse changed files without taking the index lock. Return the updates, and whether any
        changed files are still unread.

        This reads every file that is `needed` (see `_choose`), and other files while that is quick.
        If the chosen logs are too large, it waits for the lock and indexes everything instead.
        """
        paths = list(self._queue) if self._is_limited else self._choose(needed, _PREVIEW_BYTES)[0]
        if sum(self._cost(path) for path in paths if ".jsonl" in path) > _WORTH_WAITING:
            return [], not self.run(wait=True)
        chosen = [
            (self._known.get(path, FileState(path)), seen)
            for path in paths
            if isinstance(seen := self._seen[path], Present)
        ]
        is_partial = any(
            isinstance(self._seen[path], Present) for path in {*self._queue} - {*paths}
        )
        is_partial |= self._with_keywords and self._keywords_lag() > _SCORED_DIRECTLY
        purged = read_names(self._folder.state.purged)
        read = (read_to_end(self._folder, old, seen, self._fits(old.path)) for old, seen in chosen)
        updates = [without_purged(update, purged) for update in read]
        return updates + [Update.removal(path) for path in self._drop], is_partial

    def _is_needed(self, path: str, needed: Collection[tuple[str, bytes]]) -> bool:
        # Even over budget, index lessons, since hooks give them to agents, and edited notes, since
        # an edit may have made one private.
        is_lesson = (place := classify(path)) is not None and place.kind == LESSON
        if self._is_limited and is_note(path) and (is_lesson or path in self._known):
            return True
        mentions = [mention for above, mention in needed if path.startswith(f"{above}/")]
        if self._is_limited and place and place.reader == "log":
            mentions += _ALWAYS_NEEDED
        if mentions and all(mentions):
            with suppress(OSError):
                return self._mentions.in_file(
                    locate(self._folder, path), self._seen[path], mentions
                )
        return bool(mentions)


@contextmanager
def _holding(folder: Folder, name: Lock, wait: bool) -> Iterator[bool]:
    """Hold a lock and yield True; or, if it is taken and `wait` is not set, yield False."""
    lock = folder.state.lock(name)
    with ExitStack() as held:
        try:
            held.enter_context(lock if wait else lock.acquire(blocking=False))
        except TimeoutError:
            yield False
        else:
            yield True
