"""Reads from a client's own files when it last began a conversation, and in which version.

No client is started for this.
"""

import os
import re
import shutil
import sqlite3
from contextlib import closing, suppress
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

from pps_sync.agents.clients.known import hooked
from pps_sync.agents.clients.machine import Machine
from pps_sync.agents.clients.records import Said
from pps_sync.formats.loose_json import decoded, text_at
from pps_sync.reflect.writers.backends.base import DIRECTORY_PREFIX

# The client versions that we test against, as tests/clients/package.json installs them.
TESTED = {
    "claude-code": ("2.1.358",),
    "codex": ("0.177.3",),
    "gemini-cli": ("0.72.0",),
    "opencode": ("1.19.5", "2.2.5"),
}
_TRANSCRIPTS = {  # Cursor is left out, since its transcripts have no exact times.
    "claude-code": "*/*.jsonl",
    "codex": "sessions/*/*/*/*.jsonl",
    "gemini-cli": "tmp/*/chats/session-*",
}
_VERSION = re.compile(rb'"(?:cli_)?version": ?"(\d+\.\d+\.\d+)')
_FILES_READ, _HEAD_BYTES = 3, 1 << 18


class LastUse(NamedTuple):
    began: int = 0
    version: str | None = None


def last_use(client: str, machine: Machine) -> LastUse:
    """Return when the newest conversation began, and in which version. Read errors are ignored."""
    found: list[LastUse] = []
    with suppress(OSError, sqlite3.Error):
        if client == "opencode":
            found = _in_database(hooked(client).history(machine))
        elif client in _TRANSCRIPTS:
            files = hooked(client).history(machine).glob(_TRANSCRIPTS[client])
            newest = nlargest(_FILES_READ, filter(Path.is_file, files), key=os.path.getmtime)
            found = [_in_transcript(client, file) for file in newest]
    last = max(found, key=lambda use: use.began, default=LastUse())
    return last._replace(version=_gemini_version(machine)) if client == "gemini-cli" else last


def newest_tested_before(client: str, version: str) -> str | None:
    """Return the last client version that we tested, if the installed `version` is newer.

    Otherwise return None. Tested versions with a higher major number than `version` are ignored.
    """

    def numbers(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", text)[:3]]

    earlier = [one for one in TESTED[client] if numbers(one)[:1] <= numbers(version)[:1]]
    return earlier[-1] if earlier and numbers(version) > numbers(earlier[-1]) else None


def _in_transcript(client: str, file: Path) -> LastUse:
    transcript = hooked(client).read_live(file, file.stem)
    if DIRECTORY_PREFIX in transcript.cwd:  # our own call of an LLM, for which no hook runs
        return LastUse()
    with file.open("rb") as opened:
        version = _VERSION.search(opened.read(_HEAD_BYTES))
    turns = (record for record in transcript.records if isinstance(record, Said))
    began = next((turn.t for turn in turns if turn.role == "user" and turn.text), None)
    return LastUse(began or 0, version and version[1].decode())


def _in_database(file: Path) -> list[LastUse]:
    found = []
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as database:
        for sessions, messages in (("session", "message"), ("session_v2", "session_message")):
            sql = f"""SELECT time_created, version FROM {sessions} AS s
                WHERE parent_id IS NULL AND NOT instr(directory, ?)
                AND EXISTS (SELECT 1 FROM {messages} WHERE session_id = s.id)
                ORDER BY time_created DESC LIMIT 1"""
            # The database may lack the tables of this OpenCode version.
            with suppress(sqlite3.OperationalError):
                found += [LastUse(*row) for row in database.execute(sql, [DIRECTORY_PREFIX])]
    return found


def _gemini_version(machine: Machine) -> str | None:
    """Read Gemini CLI's version from its installed package, since its chats do not record it."""
    if program := shutil.which("gemini", path=machine.environment.get("PATH", "")):
        on_windows = Path(program).parent / "node_modules/@google/gemini-cli"
        for package in (on_windows, *Path(program).resolve().parents):
            with suppress(OSError):
                fields = decoded((package / "package.json").read_text("utf-8", "replace"))
                if text_at(fields, "name") == "@google/gemini-cli":
                    return text_at(fields, "version")
    return None
