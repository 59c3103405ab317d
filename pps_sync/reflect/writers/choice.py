"""Builds the writer that reflection uses, either an LLM or the offline rules, from the `writer`
setting."""

from pps_sync.reflect.writers.backends.base import Backend
from pps_sync.reflect.writers.base import Writer
from pps_sync.reflect.writers.spending import Metered
from pps_sync.store.store import Store


def is_agent(writer: str) -> bool:
    """Tell whether a value of the setting `writer` names the user's own agent clients."""
    return writer.strip().partition(":")[0] == "agent"


def make_writer(store: Store) -> Writer:
    """Make the object that writes facts and summaries, by LLM or by offline rules, as the setting
    `writer` says. No connection is opened until it is first used.

    With the setting `agent`, this is the offline writer. An agent client writes only lessons, so
    that it is never sent notes, or chats that took place elsewhere.
    """
    if store.settings.writer == "extractive" or is_agent(store.settings.writer):
        return offline_writer(store)
    from pps_sync.reflect.writers.llm import llm_writer

    return llm_writer(store.settings, wrap=lambda backend: Metered(backend, store))


def lessons_backend(store: Store, client: str) -> Backend | None:
    """Make the LLM for a conversation that took place in `client`. None if it cannot be run."""
    if not is_agent(store.settings.writer):
        from pps_sync.reflect.writers.llm import named_backend

        return Metered(named_backend(store.settings), store)
    from pps_sync.reflect.writers.backends.agent import AgentClient, can_run

    chosen = store.settings.writer.strip().partition(":")[2] or client
    return Metered(AgentClient(chosen, store.settings), store) if can_run(chosen) else None


def offline_writer(store: Store) -> Writer:
    from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

    return ExtractiveWriter(store.model.embedder)
