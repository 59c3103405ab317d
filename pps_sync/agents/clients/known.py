"""The clients, and what the module of each one gives. A module is imported when it is needed."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from pps_sync.errors import InvalidInput

if TYPE_CHECKING:
    from pps_sync.agents.clients.launch import Json, Launch, Machine
    from pps_sync.agents.clients.records import Call, Client, Said, Transcript

DEFAULT = "claude-code"
HOOKED = (DEFAULT, "codex", "gemini-cli", "opencode", "cursor")
NAMES = (*HOOKED, "claude-desktop")


class Connectable(Protocol):
    CLIENT: Client
    NEEDS: str  # what the person has to do once the settings are written

    def is_installed(self, machine: Machine) -> bool: ...

    def settings(self, machine: Machine, launch: Launch) -> dict[Path, Json]:
        """Our entries, by the file that they belong in. The server's file comes first."""


class Hooked(Connectable, Protocol):
    def history(self, machine: Machine) -> Path:
        """Where its conversations are, as `pps import` takes them."""

    def read_call(self, fields: Json) -> Call | None:
        """Read a hook's JSON; None for a call that is not to be answered.

        `pps hook` adds the field `hook_environment`, with the variables in cli/hook_call.py.
        """

    def answer(self, call: Call, context: str) -> str:
        """What the hook prints, within the client's limit. `context` may be empty."""

    def read_prompt(self, prompt: str, session: str, prompt_id: str | None = None) -> Said:
        """What a prompt hook is told of, as the transcript will give it."""

    def read_live(self, file: Path, session: str) -> Transcript:
        """The conversation that a hook is called for, as far as it is written."""


def connectable(name: str) -> Connectable:
    return cast(Connectable, _module(name, NAMES))


def hooked(name: str) -> Hooked:
    return cast(Hooked, _module(name, HOOKED))


def _module(name: str, among: tuple[str, ...]) -> object:
    if name not in among:
        raise InvalidInput(f"{name!r} is not a known client; give one of {', '.join(among)}")
    return import_module(f"pps_sync.agents.clients.{name.replace('-', '_')}")
