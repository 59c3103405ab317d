"""The crystal chain: a namespace's history, a stretch of turns at a time."""

from __future__ import annotations

import builtins
import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager

import msgspec

from pps_sync.engine.engine import Engine
from pps_sync.errors import FolderUnavailable, InvalidInput, NotFound, PpsError
from pps_sync.folder.names import check_namespace
from pps_sync.formats import crystals as chains
from pps_sync.formats.crystals import CrystalFile, Versions
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.header_edit import new_note
from pps_sync.formats.records import Problem, Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import iso
from pps_sync.formats.tokens import count_tokens
from pps_sync.home.locking import os_lock
from pps_sync.store.coverage import Coverage

WINDOW = 4

_TURNS_AT_ONCE = 5_000
_FILES = """
    SELECT id, path, (SELECT original FROM files WHERE files.path = items.path), t, title,
    json_extract(fields, '$.meta') FROM items
    WHERE family = 'document' AND kind = 'crystal' AND ns = ?
"""

log = logging.getLogger("pps_sync")


class Crystal(msgspec.Struct, frozen=True):
    path: str
    filename: str
    number: int | None  # None for a freely named file that states none
    content: str
    t: int | None
    tokens: int
    previous: list[str]  # file names
    writer: str | None
    archived: bool = False  # beyond the window, whichever folder holds the file


class Crystals:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def recent(self, *, ns: str = "personal", count: int = WINDOW) -> builtins.list[Crystal]:
        """The newest crystals, oldest first."""
        if count < 0:
            raise InvalidInput(f"count is {count}; give 0 or more")
        chain = self._chain(ns)
        return self._read(chain, max(0, len(chain) - count))

    def list(self, *, ns: str = "personal") -> builtins.list[Crystal]:
        """Every crystal, oldest first."""
        return self._read(self._chain(ns), 0)

    def next_number(self, *, ns: str = "personal") -> int:
        return self._next_number(self._chain(ns), ns)

    def chain_problems(self, *, ns: str = "personal") -> builtins.list[Problem]:
        return chains.breaks(self._chain(ns))

    def add(
        self,
        content: str,
        *,
        ns: str = "personal",
        turns: Sequence[Record] | None = None,
        writer: str = "agent",
    ) -> Crystal:
        """Save the next crystal. It covers `turns`: by default, all that no crystal has yet."""
        if not content.strip():
            raise InvalidInput("the crystal is empty; give its text")
        engine = self._engine
        with self._changing(ns):
            chain = self._chain_on_disk(ns)
            number, previous = self._next_number(chain, ns), chains.heads(chain)
            t, device = engine.clock(), engine.folder.device
            name = chains.file_name(number, device)
            path = f"{_directory(ns)}/current/{name}"
            header = {"number": number, "created": iso(t), "previous": previous}
            data = new_note(header | {"writer": writer, "device": device}, content)
            engine.write_file(path, data, expected=None)
            self._cover(ns, path, turns)
            for versions in chain[: 1 - WINDOW]:
                self._archive(versions, ns)
        content = scrub(content)
        return Crystal(path, name, number, content, t, count_tokens(content), previous, writer)

    def delete_newest(self, *, ns: str = "personal") -> Crystal:
        """Remove the last crystal. History keeps its text, and its turns are due again."""
        engine = self._engine
        with self._changing(ns):
            chain = self._chain_on_disk(ns)
            highest = max((versions[0].number or 0 for versions in chain), default=0)
            if self._next_number(chain, ns) > max(highest, 0) + 1:
                raise FolderUnavailable(
                    "the newest crystal cannot be read on this device; download it, then try again"
                )
            if not chain:
                raise NotFound("there is no crystal to delete")
            (newest,) = self._read(chain, len(chain) - 1)
            held = {file.path: engine.folder.read(file.path) for file in chain[-1]}
            # Coverage first: if the removal fails, turns are summarised twice, and none is skipped.
            Coverage(engine, ns, "crystal").undo(chain[-1][0].first_name)
            for path, data in held.items():
                if data is not None:
                    engine.remove_file(path, expected=data)
        return newest

    def _changing(self, ns: str) -> AbstractContextManager[object]:
        return os_lock(self._engine.folder.state / f"crystals.{check_namespace(ns)}.lock")

    def _chain_on_disk(self, ns: str) -> builtins.list[Versions]:
        self._engine.touch([_directory(ns)])
        return self._chain(ns)

    def _chain(self, ns: str) -> builtins.list[Versions]:
        rows = self._engine.query(_FILES, [check_namespace(ns)])
        files = [
            CrystalFile(id, path, original or path, t, title, msgspec.json.decode(meta or "{}"))
            for id, path, original, t, title, meta in rows
            if chains.is_in_chain(original or path)
        ]
        return chains.build_chain(files, self._text)

    def _text(self, id: str) -> str:
        record = self._engine.get(id)
        return record.text if record else ""

    def _read(self, chain: Sequence[Versions], start: int) -> builtins.list[Crystal]:
        crystals = []
        for at, (file, *_) in enumerate(chain[start:], start):
            content, writer = split_front_matter(self._text(file.id)).body, file.meta.get("writer")
            crystal = Crystal(
                path=file.path,
                filename=file.filename,
                number=file.number,
                content=content,
                t=file.t,
                tokens=count_tokens(content),
                previous=file.previous,
                writer=writer if isinstance(writer, str) else None,
                archived=at < len(chain) - WINDOW,
            )
            crystals.append(crystal)
        return crystals

    def _next_number(self, chain: Sequence[Versions], ns: str) -> int:
        """A file that is evicted, or otherwise unread, still holds its number."""
        unread = self._engine.query(
            "SELECT path FROM files WHERE path > ?1 || '/' AND path < ?1 || '0' AND digest IS NULL",
            [_directory(ns)],
        )
        numbers = [versions[0].number for versions in chain]
        numbers += [
            chains.number_in(path.rpartition("/")[2])
            for (path,) in unread
            if chains.is_in_chain(path)
        ]
        return max([0, *filter(None, numbers)]) + 1

    def _cover(self, ns: str, path: str, turns: Sequence[Record] | None) -> None:
        coverage = Coverage(self._engine, ns, "crystal")
        if turns is not None:
            coverage.mark(path, turns)
            return
        since = None
        for _ in range(0, coverage.count_due(), _TURNS_AT_ONCE):
            if batch := coverage.due(since=since, limit=_TURNS_AT_ONCE):
                coverage.mark(path, batch)
                since = batch[-1].t

    def _archive(self, versions: Versions, ns: str) -> None:
        """Only tidiness: the window does not depend on where a file is."""
        engine = self._engine
        sources = [file for file in versions if file.is_in_current]
        try:
            if len(sources) == len(versions):
                for file in sources:
                    engine.move_file(file.path, f"{_directory(ns)}/archived/{file.filename}")
            elif sources and len({engine.folder.read(file.path) for file in versions}) == 1:
                for file in sources:
                    engine.remove_file(file.path, expected=engine.folder.read(versions[-1].path))
        except PpsError as error:
            log.warning("an old crystal stays in current/: %s", error)


def _directory(ns: str) -> str:
    return f"entities/{ns}/crystals"
