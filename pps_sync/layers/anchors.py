"""Stores word-photos, also called anchors: Markdown notes in which an AI persona describes an
experience that it wants to remember.
"""

import builtins
import unicodedata
from itertools import count

import msgspec
from msgspec.structs import asdict

from pps_sync.errors import InvalidInput, NotFound
from pps_sync.folder.layout import path_of
from pps_sync.folder.names import check_namespace, slug
from pps_sync.formats.anchors import Anchor, read_anchor, render_anchor
from pps_sync.formats.times import local_day
from pps_sync.index.ranking.search import Ranked
from pps_sync.index.scope import Scope
from pps_sync.store.paths import note_path
from pps_sync.store.search import MAX_HITS
from pps_sync.store.store import Store

# Most characters in a title or location, so that the YAML header stays small enough to parse.
_MAX_LABEL = 10_000


class AnchorHit(Anchor, frozen=True):
    score: float
    excerpt: str  # the passage of the note that matched the query


class Resynced(msgspec.Struct, frozen=True):
    added: int
    updated: int
    removed: int
    unchanged: int
    errors: int


class Anchors:
    """Saves and finds word-photos: an AI persona's notes about its memorable experiences."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def save(
        self, title: str, content: str, *, location: str = "terminal", ns: str = "personal"
    ) -> Anchor:
        """Save `content` as a word-photo (a persona's note about a memorable experience).
        `location` says where the experience took place.

        The note always gets a new file, even if its `title` is taken.
        """
        if not title.strip() or not content.strip():
            raise InvalidInput("a word-photo needs a title and content; one of them is blank")
        if max(len(title), len(location)) > _MAX_LABEL:
            raise InvalidInput(f"keep the title and the location within {_MAX_LABEL} characters")
        store, t = self._store, self._store.clock()
        title = store.files.masked(title)  # masked first, since the title goes into the file name
        stem = path_of("anchor", check_namespace(ns), f"{local_day(t)}_{slug(title)}")
        names = (f"{stem}{f'_{n}' * (n > 1)}.{store.folder.device}.md" for n in count(1))
        with store.documents.changing("anchor", ns):
            paths = (note_path(store.folder, name, ns) for name in names)
            saved = store.documents.create(paths, render_anchor(title, content, location, t))
        return read_anchor(saved)

    def list(self, *, ns: str = "personal", limit: int | None = None) -> builtins.list[Anchor]:
        """List the newest `limit` word-photos (a persona's notes about memorable experiences).
        Notes without a date come last.
        """
        if limit is not None and limit < 0:
            raise InvalidInput(f"the number of word-photos must be 0 or more, not {limit}")
        newest = self._store.documents.newest("anchor", check_namespace(ns), limit)
        return [read_anchor(document) for document in newest]

    def search(
        self, query: str, *, limit: int = 10, ns: str = "personal"
    ) -> builtins.list[AnchorHit]:
        """Find up to `limit` word-photos (a persona's notes about memorable experiences). Each is
        ranked by the passage that best matches `query`.
        """
        scope, wanted = Scope(check_namespace(ns), ("anchor",)), limit
        while True:
            ranked = self._store.search.ranked(query, scope, wanted)
            best: dict[str, Ranked] = {}
            for hit in ranked:
                if hit.record.family == "passage":
                    best.setdefault(_composed(hit.record.original), hit)
            if len(best) >= limit or len(ranked) < wanted or wanted == MAX_HITS:
                break
            wanted = min(wanted * 4, MAX_HITS)
        return [
            AnchorHit(**asdict(read_anchor(document)), score=hit.score, excerpt=hit.excerpt)
            for hit in [*best.values()][:limit]
            if (document := self._store.documents.served_at(hit.record.path))
        ]

    def delete(self, filename: str, *, ns: str = "personal") -> str:
        """Delete a word-photo (a persona's note about a memorable experience) and its conflict
        copies. Return its path, by which `pps history` can restore it.

        `filename` is its file's name or path; ".md" may be left out.
        """
        documents = self._store.documents
        wanted = {_composed(filename), _composed(f"{filename}.md")}
        with documents.changing("anchor", check_namespace(ns)):
            for versions in documents.versions("anchor", ns):
                for file in versions:
                    if wanted & {_composed(file.path), _composed(read_anchor(file).filename)}:
                        documents.delete(versions if file is versions[0] else [file])
                        return file.path
        newest = ", ".join(anchor.filename for anchor in self.list(ns=ns, limit=5))
        raise NotFound(
            f"no word-photo has the file name {filename!r:.120}; "
            + (f"the newest are {newest}" if newest else "there are none yet")
        )

    def resync(self, *, ns: str = "personal") -> Resynced:
        """Index the word-photos (a persona's notes about memorable experiences) now, without
        waiting for background indexing, and count the files that changed.
        """
        directory, before = path_of("anchor", check_namespace(ns)), self._texts(ns)
        self._store.files.reconcile([directory])
        after, problems = self._texts(ns), self._store.files.problems()
        kept = before.keys() & after.keys()
        unchanged = sum(before[path] == after[path] for path in kept)
        return Resynced(
            added=len(after) - len(kept),
            updated=len(kept) - unchanged,
            removed=len(before) - len(kept),
            unchanged=unchanged,
            errors=len({p.path for p in problems if p.path.startswith(f"{directory}/")}),
        )

    def _texts(self, ns: str) -> dict[str, str]:
        return {
            f.path: f.text for files in self._store.documents.versions("anchor", ns) for f in files
        }


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)
