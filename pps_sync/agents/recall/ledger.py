"""Records which memories the hooks have given to agents, in one local file for each
conversation."""

import logging
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from pps_sync.agents.recall.lines import Item

_SESSIONS_KEPT = 500

log = logging.getLogger("pps_sync")


class Telling(msgspec.Struct, frozen=True):
    """Records the memories that one hook call gave to an agent."""

    t: int
    session: str
    ns: str
    project: str | None
    # "prompt", "action", "failure", "subagent", or how the session began: startup, resume, fork,
    # clear or compact.
    occasion: str
    items: list[Item] = msgspec.field(name="parts")
    opening: str = ""  # the lines above the items
    agent: str = ""  # the sub-agent that received the items, if it was not the main agent
    known: list[str] = []  # lessons that were left out because the agent has them from elsewhere
    is_reset: bool = False  # the agent lost its context here, as in a compaction

    @property
    def text(self) -> str:
        """Return the text for the agent, without the items that have been forgotten."""
        lines, section = [], ""
        for item in self.items:
            if item.text is not None:
                lines += [f"\n## {item.section}"] * (item.section != section) + [item.text]
                section = item.section
        return "\n".join([self.opening, *lines]).strip() if lines else ""


class Ledger:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def add(self, telling: Telling) -> None:
        """Append a record of the items that a hook gave an agent. If the write fails, the only harm
        is that the agent may be given an item twice."""
        file = self._file(telling.session)
        try:
            if not file.exists():
                self._directory.mkdir(exist_ok=True)
                for old in self._files()[:-_SESSIONS_KEPT]:
                    old.unlink(missing_ok=True)
            with file.open("ab") as stream:
                stream.write(b"\n" + msgspec.json.encode(telling))
        except OSError as error:
            log.warning("cannot note in %s what the agent was told (%s)", file, error.strerror)

    def read(self, session: str | None) -> list[Telling]:
        """List the records of the items that hooks gave to one conversation, oldest first. With
        None, list the records of every conversation."""
        found = []
        for file in self._files() if session is None else [self._file(session)]:
            with suppress(FileNotFoundError):
                for line in file.read_bytes().split(b"\n"):
                    # Skip a line that a crash left incomplete.
                    with suppress(msgspec.DecodeError, ValueError):
                        found.append(msgspec.json.decode(line, type=Telling))
        return sorted(found, key=lambda telling: telling.t)

    def _file(self, session: str) -> Path:
        return self._directory / f"{sha256(session.encode()).hexdigest()[:24]}.jsonl"

    def _files(self) -> list[Path]:
        return sorted(self._directory.glob("*.jsonl"), key=lambda file: file.stat().st_mtime_ns)
