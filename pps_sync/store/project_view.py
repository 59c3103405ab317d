"""Restricts the store to the records that an agent in one project may see."""

from typing import cast

from pps_sync.index.catalog.public import Reach, Viewer
from pps_sync.index.scope import Scope
from pps_sync.store.store import AgentStore, Store


class ProjectView(AgentStore):
    """Shows the store to an agent that works in one project. It hides private notes, as
    `Store.public` does, and also the records of other projects.

    See `Viewer` for the meaning of `reach`.
    """

    def __init__(self, store: Store, project: str | None, reach: Reach = "asked") -> None:
        project = project and store.census.current_name(project)
        super().__init__(store, Viewer(project, reach))
        self.project = project


def project_for(store: Store, ns: str) -> str | None:
    """Return the project to which this store restricts reads and writes in `ns`, if any."""
    is_kept = isinstance(store, ProjectView) and not store.turns.is_persona(ns)
    return cast(ProjectView, store).project if is_kept else None


def narrowed(store: Store, scope: Scope) -> Scope:
    """Return the search scope limited to the agent's project and to records of no project, so that
    hits from other projects do not use up the search's limit.
    """
    return scope._replace(project=project_for(store, scope.ns or ""), or_no_project=True)
