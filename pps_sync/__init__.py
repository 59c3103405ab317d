"""Long-term memory for AI agents and people, kept as plain files in a synced folder.

The public surface is what this module names, `pps_sync.errors`, and what `Memory` hands out.
"""

from pps_sync.errors import PpsError

TYPE_CHECKING = False  # `typing` would take a tenth of a hook's time to import
if TYPE_CHECKING:
    from pps_sync.memory import Memory
    from pps_sync.store.search import Hit

__all__ = ["Hit", "Memory", "PpsError"]

_HOMES = {"Hit": "pps_sync.store.search", "Memory": "pps_sync.memory"}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `pps --help` and shell completion need no index library.
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'pps_sync' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
