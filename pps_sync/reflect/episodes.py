"""Adds the relations in a new episode (free text for the graph) without waiting for reflection."""

from contextlib import suppress

from pps_sync.errors import FolderUnavailable
from pps_sync.formats.records import Record
from pps_sync.store.store import Store


def relate(store: Store, episode: Record) -> None:
    """Log the triplets that the offline rules find in an episode (free text for the graph).

    The episode is not marked as distilled, so reflection later finds its facts and any triplets
    missed here.
    """
    from pps_sync.reflect.distilling import Distiller
    from pps_sync.reflect.steps import as_said
    from pps_sync.reflect.writers.extractive.findings import find

    said = as_said(episode)
    distiller = Distiller(store, episode.ns or "personal", "extractive")
    if triplets := distiller.triplets(find([said]).relations, {said.id: said}):
        with suppress(FolderUnavailable):
            store.events.append(triplets, verbatim=True)
