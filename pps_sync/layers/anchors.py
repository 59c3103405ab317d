"""Word-photos: moments worth keeping whole, one Markdown file each."""

import builtins
import unicodedata
from itertools import count

import msgspec
from msgspec.structs import asdict

from pps_sync.engine.engine import Engine
from pps_sync.errors import FileChanged, InvalidInput, NotFound
from pps_sync.folder.copy_names import certain_original
from pps_sync.folder.durable import is_evicted
from pps_sync.folder.names import check_namespace, slug
from pps_sync.formats.anchors import Anchor, read_anchor, render_anchor
from pps_sync.formats.notes import parse_note
from pps_sync.formats.times import local_day
from pps_sync.home.locking import os_lock
from pps_sync.index.scope import Scope
from pps_sync.layers.notes.notes import check_indexable
from pps_sync.store.paths import note_path, read_note
from pps_sync.store.search import MAX_HITS, Search

_MAX_LABEL = 10_000  # characters; keeps the header well within what is read as one
_OWN = "family = 'document' AND kind = 'anchor' AND ns = ?"


class AnchorHit(Anchor, frozen=True):
    score: float


class Resynced(msgspec.Struct, frozen=True):
    added: int
    updated: int
    removed: int
    unchanged: int
    errors: int


class Anchors:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def save(
        self, title: str, content: str, *, location: str = "terminal", ns: str = "personal"
    ) -> Anchor:
        """Always a new file, even under a title that is taken."""
        if not title.strip() or not content.strip():
            raise InvalidInput("a word-photo needs a title and content; one of them is blank")
        if max(len(title), len(location)) > _MAX_LABEL:
            raise InvalidInput(f"keep the title and the location within {_MAX_LABEL} characters")
        folder, t = self._engine.folder, self._engine.clock()
        data = render_anchor(title, content, location, t)
        check_indexable("the word-photo", data)
        stem = f"{_directory(ns)}/{local_day(t)}_{slug(title)}"
        with os_lock(folder.state / "anchors.lock"):
            for number in count(1):
                name = f"{stem}{f'_{number}' if number > 1 else ''}.{folder.device}.md"
                path = note_path(folder, name, ns)
                if not is_evicted(folder.root / path) and not (folder.root / path).exists():
                    break
            self._engine.write_file(path, data, expected=None)
        document = parse_note(data, path=path, original=path, kind="anchor", ns=ns).records[0]
        document.path = path
        return read_anchor(document)

    def list(self, *, ns: str = "personal", limit: int | None = None) -> builtins.list[Anchor]:
        """Newest first by the date in the file; the undated come last."""
        if limit is not None and limit < 0:
            raise InvalidInput(f"the number of word-photos must be 0 or more, not {limit}")
        originals = self._originals()
        most = -1 if limit is None else min(limit, 2**62) + len(originals)
        documents = self._engine.select(
            f"{_OWN} ORDER BY t DESC, path DESC LIMIT ?", [check_namespace(ns), most]
        )
        spare = self._spare_copies(originals, ns)
        return [read_anchor(d) for d in documents if d.path not in spare][:limit]

    def search(
        self, query: str, *, limit: int = 10, ns: str = "personal"
    ) -> builtins.list[AnchorHit]:
        """One hit for each word-photo, scored by its best passage."""
        scope, originals = Scope(check_namespace(ns), ("anchor",)), self._originals()
        wanted = limit
        while True:
            ranked = Search(self._engine).ranked(query, scope, wanted)
            best: dict[str, tuple[str, float]] = {}
            for hit in ranked:
                if hit.record.family == "passage":
                    path = hit.record.path
                    best.setdefault(originals.get(path, _composed(path)), (path, hit.score))
            if len(best) >= limit or len(ranked) < wanted or wanted == MAX_HITS:
                break
            wanted = min(wanted * 4, MAX_HITS)
        scores = dict([*best.values()][:limit])
        documents = self._engine.select(
            f"{_OWN} AND path IN (SELECT value FROM json_each(?))",
            [ns, msgspec.json.encode([*scores]).decode()],
        )
        found = {document.path: read_anchor(document) for document in documents}
        return [
            AnchorHit(**asdict(found[path]), score=score)
            for path, score in scores.items()
            if path in found
        ]

    def delete(self, filename: str, *, ns: str = "personal") -> str:
        """Remove it with its conflict copies. Returns the path by which history restores it."""
        self._engine.touch([_directory(ns)])
        paths = sorted(self._checksums(ns))
        wanted = {_composed(filename), _composed(f"{filename}.md")}
        named = [p for p in paths if wanted & {_composed(p), _composed(p.split("/", 4)[-1])}]
        if not named:
            newest = ", ".join(anchor.filename for anchor in self.list(ns=ns, limit=5))
            raise NotFound(
                f"no word-photo has the file name {filename!r:.120}; "
                + (f"the newest are {newest}" if newest else "there are none yet")
            )
        for path in paths:
            if named[0] in (path, certain_original(path)):
                data = read_note(self._engine.folder, path)
                if data is None:
                    raise FileChanged(f"{path} has just been moved or deleted; list them again")
                self._engine.remove_file(path, expected=data)
        return named[0]

    def resync(self, *, ns: str = "personal") -> Resynced:
        """Look at the files again now, without waiting for a watcher."""
        before = self._checksums(ns)
        self._engine.reconcile([_directory(ns)])
        after = self._checksums(ns)
        problems = self._engine.read(lambda indices: indices.catalog.problems())
        kept = before.keys() & after.keys()
        unchanged = sum(before[path] == after[path] for path in kept)
        return Resynced(
            added=len(after) - len(kept),
            updated=len(kept) - unchanged,
            removed=len(before) - len(kept),
            unchanged=unchanged,
            errors=len({p.path for p in problems if p.path.startswith(f"{_directory(ns)}/")}),
        )

    def _checksums(self, ns: str) -> dict[str, int]:
        sql = f"SELECT path, checksum FROM items WHERE {_OWN}"
        return {row[0]: row[1] for row in self._engine.query(sql, [check_namespace(ns)])}

    def _originals(self) -> dict[str, str]:
        rows = self._engine.query("SELECT path, original FROM files WHERE original IS NOT NULL")
        return {row[0]: row[1] for row in rows}

    def _spare_copies(self, originals: dict[str, str], ns: str) -> set[str]:
        """A conflict copy is listed only while it stands in for a missing original."""
        paths = self._checksums(ns).keys() if originals else set()
        listed = {_composed(path) for path in paths}
        spare = set()
        for path in sorted(originals.keys() & paths):
            if originals[path] in listed:
                spare.add(path)
            listed.add(originals[path])
        return spare


def _directory(ns: str) -> str:
    return f"entities/{check_namespace(ns)}/memories/word_photos"


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)
