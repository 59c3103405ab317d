"""The store of one folder: what every layer is handed."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

from pps_sync.engine.engine import Engine
from pps_sync.folder.root import Folder
from pps_sync.home import Home
from pps_sync.home.clock import Clock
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
    """Safe to share between threads. What is written is seen by the next read."""

    def __init__(self, folder: Folder, home: Home, clock: Clock) -> None:
        self._attach(Engine(folder, home, clock), whole=self)
        self.engine.before_indexing = self.events.deliver_waiting

    def _attach(self, engine: Engine, whole: "Store") -> None:
        self.whole = whole  # with private notes too: for upkeep, never for an answer
        self.engine, self.home, self.clock = engine, engine.home, engine.clock
        self.folder, self.settings, self.state = engine.folder, engine.settings, engine.folder.state
        self.model = engine.model
        is_masking = self is not whole and self.settings.mask_credentials  # an agent is asking
        self.files = Files(engine, is_masking=is_masking)
        self.documents = Documents(engine, self.files)
        self.events = Events(engine, is_masking=is_masking)
        self.turns = Turns(engine)
        self.lessons = LessonRecords(engine)
        self.search = Search(engine)
        self.census = Census(engine, self.documents)

    @cached_property
    def public(self) -> "Store":
        """The store that agents and writers are handed, in which private notes do not exist."""
        from pps_sync.engine.public import PublicEngine

        if self is not self.whole:
            return self
        public = Store.__new__(Store)
        public._attach(cast(Engine, PublicEngine(self.engine)), whole=self)
        return public

    def observer(self) -> "Store":
        """A second store on the same folder, whose reads do not even deliver waiting events."""
        other = Store(self.whole.folder, self.home, self.clock)
        other.engine.progress, other.engine.before_indexing = self.engine.progress, lambda: False
        return other if self is self.whole else other.public

    def progress(self, stage: str, done: int, total: int) -> None:
        if self.engine.progress:
            self.engine.progress(stage, done, total)

    def close(self) -> None:
        self.engine.close()

    @cached_property
    def meanings(self) -> "Meanings":
        from pps_sync.store.meanings import Meanings

        return Meanings(self.engine)

    @cached_property
    def _graphs(self) -> "Graphs":
        from pps_sync.index.graph.follower import Graphs

        return Graphs()

    def graph(self, ns: str, question: "Callable[[TextureGraph], T]") -> T:
        """Answer from a namespace's graph of names, which stays still meanwhile."""

        def answer(indices: "Generation") -> T:
            with self._graphs.current(indices.catalog, ns) as graph:
                return question(graph)

        return self.engine.read(answer)
