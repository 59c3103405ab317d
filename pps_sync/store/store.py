"""Defines the store of one folder, through which every layer reads and writes."""

import os
from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from pps_sync.engine.engine import Engine
from pps_sync.engine.public import AnyEngine, PublicEngine
from pps_sync.folder.root import Folder
from pps_sync.home import Home
from pps_sync.home.clock import Clock
from pps_sync.index.catalog.public import ANY_AGENT, Viewer
from pps_sync.index.embedders.query_threads import QueryThreads
from pps_sync.store.census import Census
from pps_sync.store.documents import Documents
from pps_sync.store.events import Events
from pps_sync.store.files import Files
from pps_sync.store.lessons import LessonRecords
from pps_sync.store.search import Search
from pps_sync.store.turns import Turns

if TYPE_CHECKING:
    from pps_sync.index.generation import Generation
    from pps_sync.index.graph.follower import Graphs
    from pps_sync.index.graph.graph import TextureGraph
    from pps_sync.store.meanings import Meanings

T = TypeVar("T")


class Store:
    """Groups the reads and writes of one folder by subject.

    It is safe to share between threads, and the next read sees what was written.
    """

    cwd = ""  # where a user's relative paths start; empty for this process's working directory

    def __init__(self, folder: Folder, home: Home, clock: Clock) -> None:
        # Only the unrestricted store has this; an `AgentStore` does not.
        self.indexer = Engine(folder, home, clock)
        self.home = home
        self._query_threads = QueryThreads()
        self._attach(self.indexer, whole=self)
        self.indexer.before_indexing = self.events.deliver_waiting

    def _attach(self, engine: AnyEngine, whole: "Store") -> None:
        # The unrestricted store, which includes private notes. Use it for maintenance such as
        # purging, and never to answer an agent.
        self.whole = whole
        self.engine, self.clock = engine, engine.clock
        self.folder, self.settings, self.state = engine.folder, engine.settings, engine.folder.state
        self.model = engine.model
        # Secrets are masked only in text that an agent writes, and in lessons that it reads.
        is_masking = self is not whole and self.settings.mask_credentials
        self.files = Files(engine, is_masking=is_masking)
        self.documents = Documents(engine, self.files)
        self.events = Events(engine, is_masking=is_masking)
        self.turns = Turns(engine)
        self.lessons = LessonRecords(engine)
        self.search = Search(engine, whole._query_threads, is_masking=is_masking)
        self.census = Census(engine, self.documents)

    @cached_property
    def public(self) -> "Store":
        """Return a view of this store without the private notes. It is used for everything that is
        shown to an agent or sent to an LLM.
        """
        return AgentStore(self) if self is self.whole else self

    def in_directory(self, cwd: str) -> "Store":
        """Return a view of this store that resolves a user's relative paths against `cwd`, for
        answering on behalf of a process in that working directory.
        """
        view = copy(self)
        view.cwd = cwd
        if self is self.whole:
            view.whole = view
            vars(view).pop("public", None)
        return view

    def absolute(self, path: str | os.PathLike[str]) -> str:
        """Expand `~` in a path that a user gave, and resolve a relative path against `cwd`."""
        return os.path.join(self.cwd, os.path.expanduser(path))

    def observer(self) -> "Store":
        """Open a second store on the same folder, whose reads never write to it.

        An ordinary read first moves into the folder any events that were queued while it was
        unavailable.
        """
        other = Store(self.whole.folder, self.home, self.clock)
        other.indexer.progress = self.whole.indexer.progress
        other.indexer.before_indexing = lambda: False
        return other if self is self.whole else other.public

    def progress(self, stage: str, done: int, total: int) -> None:
        if report := self.whole.indexer.progress:
            report(stage, done, total)

    def close(self) -> None:
        self.whole.indexer.close()
        self.whole._query_threads.close()

    @cached_property
    def meanings(self) -> "Meanings":
        from pps_sync.store.meanings import Meanings

        return Meanings(self.engine)

    @cached_property
    def _graphs(self) -> "Graphs":
        from pps_sync.index.graph.follower import Graphs

        return Graphs()

    def graph(self, ns: str, question: "Callable[[TextureGraph], T]") -> T:
        """Call `question` with a namespace's knowledge graph, holding off updates meanwhile."""

        def answer(indices: "Generation") -> T:
            with self._graphs.current(indices.catalog, ns) as graph:
                return question(graph)

        return self.engine.read(answer)


class AgentStore(Store):
    """Shares another store's indices, and leaves out of every read the records that `viewer` may
    not see."""

    def __init__(self, store: Store, viewer: Viewer = ANY_AGENT) -> None:
        self.cwd = store.cwd
        self.home = store.home
        self._attach(PublicEngine(store.whole.indexer, viewer), whole=store.whole)
