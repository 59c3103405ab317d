"""The writer that this device's settings name."""

from pps_sync.reflect.writers.base import Writer
from pps_sync.store.store import Store


def make_writer(store: Store) -> Writer:
    """The writer that the settings name. It loads and connects only at its first call."""
    if store.settings.writer == "extractive":
        return offline_writer(store)
    from pps_sync.reflect.writers.llm import llm_writer

    return llm_writer(store.settings)


def offline_writer(store: Store) -> Writer:
    from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

    return ExtractiveWriter(store.model.embedder)
