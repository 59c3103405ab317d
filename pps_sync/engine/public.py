"""Gives an agent a view of the folder and its indices without the records that the agent is not
allowed to see."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from pps_sync.engine.engine import Engine
from pps_sync.errors import InvalidInput
from pps_sync.folder.copy_names import certain_original
from pps_sync.folder.layout import is_note
from pps_sync.folder.root import Folder
from pps_sync.folder.spelling import folded
from pps_sync.formats.private_mark import is_private_file
from pps_sync.formats.records import Record
from pps_sync.index.catalog.public import ANY_AGENT, Viewer
from pps_sync.index.catalog.rows import Row
from pps_sync.index.generation import Generation

T = TypeVar("T")


class PublicEngine:
    """Answers an agent's reads from an engine's indices, without what is hidden from that agent.

    It has only the members that are written out here. So a method that is added to `Engine` is
    closed to agents until someone adds it here too, and mypy reports each use of it in the store.
    """

    def __init__(self, engine: Engine, viewer: Viewer = ANY_AGENT) -> None:
        self._engine, self._viewer = engine, viewer
        self.folder = _PublicFolder(engine.folder, self)
        self.clock, self.settings, self.model = engine.clock, engine.settings, engine.model
        # An agent's save of a note must add to the version history and consult the list of private
        # notes, so both are shared. `Memory` does not let an agent read the history itself.
        self.versions, self.private_list = engine.versions, engine.private_list
        # These methods only steer indexing and return no stored content, so they are safe for
        # agents.
        self.touch, self.request_scan, self.scrub = engine.touch, engine.request_scan, engine.scrub
        self.deferring_keywords = engine.deferring_keywords
        self.within_budget = engine.within_budget

    @property
    def is_partial(self) -> bool:
        return self._engine.is_partial

    def reconcile(self, paths: Collection[str] | None = None) -> None:
        """Index these paths, but do not return which changed: that could name private notes."""
        self._engine.reconcile(paths)

    def read(self, question: Callable[[Generation], T]) -> T:
        def answer(indices: Generation) -> T:
            with indices.public(self._engine.private_list.current(), self._viewer) as public:
                return question(public)

        return self._engine.read(answer)

    def select(self, where: str, parameters: Sequence[Any] = ()) -> list[Record]:
        return self.read(lambda indices: indices.catalog.select(where, parameters))

    def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[Row]:
        return self.read(lambda indices: indices.catalog.query(sql, parameters))

    def is_private(self, path: str, data: bytes) -> bool:
        """Tell whether a file is private, and so hidden from agents.

        It checks `data`, the bytes just read, since the index may not know yet that the note was
        marked private.
        """
        if not is_note(path):
            return False
        if self._engine.private_list.current().match(path) or is_private_file(data):
            return True
        self._engine.touch({path, certain_original(path)})
        return folded(path) in map(folded, self.read(lambda indices: indices.catalog.hidden))


# The store reads from either the full engine or an agent's restricted view of the engine.
AnyEngine = Engine | PublicEngine


class _PublicFolder(Folder):
    """Shows the folder to an agent: a private note reads as missing and cannot be changed.

    Its name still counts as taken.
    """

    def __init__(self, whole: Folder, engine: PublicEngine) -> None:
        super().__init__(whole.root, whole.state.directory, whole.device)
        self.state, self._engine = whole.state, engine

    def read(self, rel: str) -> bytes | None:
        data = super().read(rel)
        return None if data is None or self._engine.is_private(rel, data) else data

    def write(self, rel: str, data: bytes, *, expected: bytes | None) -> None:
        self._refuse_private(rel)
        super().write(rel, data, expected=expected)

    def remove(self, rel: str, *, expected: bytes | None) -> None:
        self._refuse_private(rel)
        super().remove(rel, expected=expected)

    def move(self, src: str, dst: str) -> None:
        self._refuse_private(src)
        super().move(src, dst)

    def _refuse_private(self, rel: str) -> None:
        data = super().read(rel) if is_note(rel) else None
        if data is not None and self._engine.is_private(rel, data):
            raise InvalidInput(
                f"{rel} is hidden from agents, so it was not changed; use another note"
            )
