"""Adds the relations in a new episode (free text for the graph) without waiting for reflection."""

from contextlib import suppress

from pps_sync.errors import FolderUnavailable
from pps_sync.formats.records import Record
from pps_sync.store.store import Store


def relate(store: Store, episode: Record) -> None:
    """Extract triplets (subject-relation-object statements) from a text that was just added to the
    knowledge graph (an episode), and log them. It uses patterns, not an LLM.

    The episode is not marked as processed, so background reflection later reads it too, for facts
    and for triplets that the patterns missed.
    """
    from pps_sync.reflect.distilling import Distiller
    from pps_sync.reflect.steps import as_said
    from pps_sync.reflect.writers.extractive.findings import find

    said = as_said(episode)
    distiller = Distiller(store, episode.ns or "personal", "extractive")
    if triplets := distiller.triplets(find([said]).relations, {said.id: said}):
        with suppress(FolderUnavailable):
            store.events.append(triplets, verbatim=True)
