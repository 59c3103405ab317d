"""Recognises files that a cloud client has evicted, so that their content is only in the cloud.
Opening such a file can block for ever."""

import os

_MACOS_DATALESS = 0x40000000
_WINDOWS_RECALL = 0x400000 | 0x40000 | 0x1000  # on data access, on open, offline


def is_evicted(info: os.stat_result) -> bool:
    """Return whether a file or folder is listed here but has its content only in the cloud."""
    return bool(
        getattr(info, "st_flags", 0) & _MACOS_DATALESS
        or getattr(info, "st_file_attributes", 0) & _WINDOWS_RECALL
    )


def evicted_name(name: str) -> str | None:
    """Return the name of the evicted file that a placeholder replaces, or None for other names."""
    if name.endswith(".icloud") and name.startswith("."):
        return name[1 : -len(".icloud")]
    if name.endswith((".nextcloud", ".owncloud")):
        return name.rpartition(".")[0]
    return None


def placeholder_names(name: str) -> tuple[str, ...]:
    return (f".{name}.icloud", f"{name}.nextcloud", f"{name}.owncloud")
