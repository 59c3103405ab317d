"""The writer that this device's settings name."""

from pps_sync.engine.engine import Engine
from pps_sync.reflect.writers.base import Writer


def make_writer(engine: Engine) -> Writer:
    """Loads no model and opens no connection; the first call does."""
    if engine.settings.writer == "extractive":
        from pps_sync.reflect.writers.extractive.writer import ExtractiveWriter

        return ExtractiveWriter(engine.model.embedder)
    from pps_sync.reflect.writers.llm import llm_writer

    return llm_writer(engine.settings)
