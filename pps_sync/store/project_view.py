"""The store as an agent in one project sees it."""

from typing import cast

from pps_sync.engine.engine import Engine
from pps_sync.engine.public import PublicEngine
from pps_sync.index.catalog.public import Reach, Viewer
from pps_sync.store.store import Store


class ProjectView(Store):
    """Hides all that `Store.public` does, and other projects' words. `Viewer` explains `reach`."""

    def __init__(self, store: Store, project: str | None, reach: Reach = "asked") -> None:
        engine = PublicEngine(store.whole.engine, Viewer(project, reach))
        self._attach(cast(Engine, engine), whole=store.whole)
