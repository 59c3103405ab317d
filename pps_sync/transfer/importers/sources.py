"""Lists the import sources, and detects which one a path holds."""

import logging
from pathlib import Path

from pps_sync.errors import NotFound, PpsError
from pps_sync.folder.durable import is_evicted
from pps_sync.transfer.importers import (
    chat_export,
    claude_code,
    client_folders,
    in_memoria,
    markdown,
    mcp_memory,
    opencode,
    pps,
    unseen,
)
from pps_sync.transfer.importers.entries import Source

# The first source that recognises a path reads it. Markdown is last because nearly any directory
# holds some.
SOURCES: tuple[Source, ...] = (
    opencode,
    in_memoria,
    pps,
    unseen,
    mcp_memory,
    client_folders.CODEX,
    client_folders.GEMINI_CLI,
    client_folders.CURSOR,
    claude_code,
    chat_export,
    markdown,
)

_KNOWN = (
    "a PPS install or database, an Unseen folder, in-memoria.db, the history of Claude Code, "
    "Codex, Gemini CLI, OpenCode or Cursor, a Claude or ChatGPT export, the MCP memory server's "
    "JSONL, or Markdown"
)

log = logging.getLogger("pps_sync")


def holds_conversations(client: str, path: Path) -> bool:
    return any(client == source.NAME and source.recognises(path) for source in SOURCES)


def recognise(path: Path) -> Source:
    if is_evicted(path):
        raise PpsError(f"{path} is only in the cloud; download it, then try again")
    if not path.exists():
        raise NotFound(f"there is no {path}; check the path")
    if path.suffix in chat_export.UNFINISHED:
        raise PpsError(f"{path} is an unfinished download; let it finish, or download it again")
    if path.is_file() and not path.stat().st_size:
        raise PpsError(f"{path} is empty; download or copy it again")
    found = (source for source in SOURCES if source.recognises(path))
    source = next(found, None)
    if source is None:
        raise PpsError(f"{path} is not recognised; give {_KNOWN}")
    if path.is_dir() and (others := [other.NAME for other in found if other is not markdown]):
        log.warning(
            "%s is read as %s, and also holds %s; to import that, give its own file or folder",
            *(path, source.NAME, " and ".join(others)),
        )
    return source
