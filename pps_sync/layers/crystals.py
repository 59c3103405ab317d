"""Stores a namespace's crystals: rolling summaries from which an agent starts a conversation.

Each crystal summarises a stretch of turns, has a number, and names the crystal before it. That
series is called the chain.
"""

from __future__ import annotations

import builtins
import logging
from collections.abc import Sequence

import msgspec

from pps_sync.errors import FolderUnavailable, InvalidInput, NotFound, PpsError
from pps_sync.folder.layout import path_of
from pps_sync.folder.names import check_namespace, is_namespace
from pps_sync.formats import crystals as chains
from pps_sync.formats.crystals import Versions
from pps_sync.formats.front_matter import split_front_matter
from pps_sync.formats.header_edit import new_note
from pps_sync.formats.records import Problem, Record
from pps_sync.formats.text import scrub
from pps_sync.formats.times import iso
from pps_sync.formats.tokens import count_tokens
from pps_sync.store.coverage import Coverage
from pps_sync.store.project_view import project_for
from pps_sync.store.store import Store

WINDOW = 4

_TURNS_AT_ONCE = 5_000
_MAX_CLOCK_SKEW_MS = (
    30 * 86_400_000
    # A timestamp more than this far in the future is taken for a wrong date, not for clock skew.
)

log = logging.getLogger("pps_sync")


class Crystal(msgspec.Struct, frozen=True):
    path: str
    filename: str
    number: int | None  # None if neither the file's name nor its text gives a number
    content: str
    t: int | None
    tokens: int
    # The file names of the crystals (rolling summaries) that come just before this crystal.
    previous: list[str]
    writer: str | None
    # True unless this crystal (rolling summary) is among the newest WINDOW, whichever directory its
    # file is in.
    archived: bool = False


def chain_breaks(store: Store) -> list[Problem]:
    """Report each crystal (numbered rolling summary) whose file is missing, in any namespace."""
    spaces = filter(is_namespace, store.census.namespaces(["crystal"]))
    return [problem for ns in spaces for problem in Crystals(store).chain_problems(ns=ns)]


class Crystals:
    """Reads and adds crystals: numbered summaries of a persona's conversations, each building on
    the last. An agent reads the newest few when it starts a conversation.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def recent(self, *, ns: str = "personal", count: int = WINDOW) -> builtins.list[Crystal]:
        """List the newest `count` crystals (rolling summaries), oldest first."""
        if count < 0:
            raise InvalidInput(f"count is {count}; give 0 or more")
        chain = self._chain(ns)
        return self._read(chain, max(0, len(chain) - count))

    def list(self, *, ns: str = "personal") -> builtins.list[Crystal]:
        """List every crystal (rolling summary) of the namespace, oldest first."""
        return self._read(self._chain(ns), 0)

    def next_number(self, *, ns: str = "personal") -> int:
        """Return the number that the namespace's next crystal (rolling summary) will get."""
        return self._next_number(self._whole_chain(ns), ns)

    def chain_problems(self, *, ns: str = "personal") -> builtins.list[Problem]:
        """Report each crystal (rolling summary) missing from the numbered series."""
        return chains.breaks(self._whole_chain(ns))

    def add(
        self,
        content: str,
        *,
        ns: str = "personal",
        turns: Sequence[Record] | None = None,
        writer: str = "agent",
    ) -> Crystal:
        """Save `content` as the next crystal (rolling summary), and archive the older ones.

        `turns` are marked as summarised by it; by default, all turns that no crystal has summarised
        yet. `writer` says who wrote it. A crystal that an agent writes in a project belongs to that
        project.
        """
        if not content.strip():
            raise InvalidInput("the crystal is empty; give its text")
        store = self._store
        with store.documents.changing("crystal", check_namespace(ns)):
            chain = self._whole_chain(ns)
            number, previous = self._next_number(chain, ns), chains.heads(chain)
            t, device = store.clock(), store.folder.device
            name = chains.file_name(number, device)
            path = path_of("crystal", ns, f"current/{name}")
            header = {"number": number, "created": iso(t), "previous": previous}
            header |= {"writer": writer, "device": device}
            if project := project_for(store, ns):
                header["project"] = project
            if ahead := self._time_ahead(t, chain, ns):
                header["after"] = iso(ahead)
            data = new_note(header, content)
            store.documents.create([path], data)
            self._cover(ns, path, turns)
            for versions in chain[: 1 - WINDOW]:
                self._archive(versions, ns)
        content = scrub(content)
        return Crystal(path, name, number, content, t, count_tokens(content), previous, writer)

    def delete_newest(self, *, ns: str = "personal") -> Crystal:
        """Delete the newest crystal (rolling summary), so that its turns will be summarised again.

        Its text stays in this device's history.
        """
        store = self._store
        with store.documents.changing("crystal", check_namespace(ns)):
            chain = self._chain(ns)
            highest = max((versions[0].number or 0 for versions in chain), default=0)
            if self._next_number(chain, ns) > max(highest, 0) + 1:
                raise FolderUnavailable(
                    "the newest crystal cannot be read on this device, or is hidden from this "
                    "agent; download it, then run `pps crystal delete`"
                )
            if not chain:
                raise NotFound("there is no crystal to delete")
            (newest,) = self._read(chain, len(chain) - 1)
            store.events.require_whole("covered")
            # Mark the turns as unsummarised before deleting the file. If the deletion then fails,
            # they are summarised twice, which is better than never.
            Coverage(store, ns, "crystal").undo(chain[-1][0].first_name)
            store.documents.delete([file.record for file in chain[-1]])
        return newest

    def _chain(self, ns: str) -> builtins.list[Versions]:
        documents = self._store.documents.versions("crystal", check_namespace(ns))
        return chains.build_chain(file for versions in documents for file in versions)

    def _whole_chain(self, ns: str) -> builtins.list[Versions]:
        """List all the crystals (rolling summaries) in order, including any that are hidden from
        agents, so that a new crystal never reuses a hidden one's number.
        """
        return Crystals(self._store.whole)._chain(ns)

    def _read(self, chain: Sequence[Versions], start: int) -> builtins.list[Crystal]:
        crystals = []
        for at, (file, *_) in enumerate(chain[start:], start):
            content, writer = split_front_matter(file.record.text).body, file.meta.get("writer")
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
        """Return the number for the next crystal (rolling summary): one more than the highest in
        use, counting unreadable files too."""
        read = {file.path for versions in chain for file in versions}
        unread = set(self._store.files.below(path_of("crystal", ns))) - read
        numbers = [versions[0].number for versions in chain]
        numbers += [chains.number_in(p.rpartition("/")[2]) for p in unread if chains.is_in_chain(p)]
        return max([0, *filter(None, numbers)]) + 1

    def _time_ahead(self, t: int, chain: Sequence[Versions], ns: str) -> int | None:
        """Return the latest time after `t` of any text that a new summary may quote, or None.

        Such a time exists only if some device's clock is wrong. The new crystal (rolling summary)
        records that time. Otherwise the crystal would seem older than the text that it quotes, and
        a purge of that text would skip it.
        """
        times = [chains.time_reached(versions[0].record) for versions in chain[-WINDOW:]]
        times.append(self._store.events.last_said(ns, (t + 1, t + _MAX_CLOCK_SKEW_MS)) or t)
        return max((time for time in times if t < time <= t + _MAX_CLOCK_SKEW_MS), default=None)

    def _cover(self, ns: str, path: str, turns: Sequence[Record] | None) -> None:
        is_projects = project_for(self._store, ns) is not None
        coverage = Coverage(self._store, ns, "crystal", with_projects=is_projects)
        if turns is not None:
            coverage.mark(path, turns)
            return
        self._store.events.require_whole()
        since = None
        for _ in range(0, coverage.count_due(), _TURNS_AT_ONCE):
            if batch := coverage.due(since=since, limit=_TURNS_AT_ONCE):
                coverage.mark(path, batch)
                since = batch[-1].t

    def _archive(self, versions: Versions, ns: str) -> None:
        """Move the files of an old crystal (rolling summary) from current/ to archived/.

        This only tidies the folder: crystals are read from both directories.
        """
        store = self._store.whole
        sources = [file for file in versions if file.is_in_current]
        try:
            if len(sources) == len(versions):
                for file in sources:
                    store.files.move(file.path, path_of("crystal", ns, f"archived/{file.filename}"))
            elif sources and len({file.record.text for file in versions}) == 1:
                store.documents.delete([file.record for file in sources])
        except PpsError as error:
            log.warning("an old crystal stays in current/: %s", error)
