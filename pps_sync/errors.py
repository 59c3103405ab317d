"""Failures that a user can act on. Each message names the place and the remedy."""


def adding_extra(name: str) -> str:
    """The remedy for a missing extra. `pip install` would miss a tool's own environment."""
    command = f"uv tool install --python 3.13 '.[{name}]'"
    return f"install pps-sync again with its `{name}` extra, as with `{command}` in its clone"


class PpsError(Exception):
    """The base of every error that pps-sync raises on purpose."""


class InvalidInput(PpsError, ValueError):
    """An argument or setting cannot be used as given."""


class NotFound(PpsError, LookupError):
    """No memory, note or folder has that name."""


class FolderUnavailable(PpsError):
    """The folder cannot be written: it is unmounted, read-only, full or of a newer format."""


class FileChanged(PpsError):
    """Raised when a file has changed since it was read, and so was not overwritten."""


class ModelUnavailable(PpsError):
    """The embedding model cannot be loaded. Keyword search does not need it."""


class IndexDamaged(PpsError):
    """A local index failed a check. The engine catches this and rebuilds."""


class LockHeld(PpsError):
    """Another device or process holds a lock that the work needs."""


class DeadlineExceeded(PpsError):
    """The process that asked for some work has stopped waiting, and does that work itself."""


class WriterFailed(PpsError):
    """An LLM refused, was cut off or did not reply as asked. Nothing was marked as done."""


class WriterUnavailable(WriterFailed):
    """An LLM cannot be reached or used at all just now, so other requests would fail too."""
